//! Rules that SPIRV-Tools 2026.4 enforces and the bundled version does not, as far as damaged
//! modules have shown them. Those on pointers are in `analysis::legality`.

use crate::diag::{Diagnostic, Result};
use crate::ir::opcodes::{is_integer_comparison, is_integer_operation, is_logical_operation};
use crate::ir::{
    Capability, Chain, DebugOp, Decoration, Defs, ExtSet, FunctionExt, Id, Index, Instruction, InstructionExt, Op,
    Operand, StorageClass, Type,
};
use rustc_hash::FxHashMap;
use spirv::MemorySemantics;

/// `DebugTypeMatrix`.
const LAST_DEBUG_INSTRUCTION_OF_100: u32 = 108;

pub fn check(index: &Index) -> Result<()> {
    let module = index.module;
    let is_vulkan = !module.is_kernel() && !module.declares(Capability::Linkage);
    let mut extents = FxHashMap::default();
    let outside = module.ext_inst_imports.iter().chain(&module.entry_points).chain(&module.types_global_values);
    let mut broken = outside.filter_map(|inst| {
        Some((inst, global(index, inst).or_else(|| is_vulkan.then(|| vulkan_global(index, inst, &mut extents))?)?))
    });
    let in_functions = || {
        module
            .functions
            .iter()
            .find_map(|function| function.body().find_map(|inst| Some((inst, local(index, inst, is_vulkan)?))))
    };
    match broken.next().or_else(|| line_past_source(index)).or_else(in_functions) {
        Some((inst, rule)) => {
            Err(Diagnostic::bad_input("invalid", format!("the result is not valid: {rule}")).at(index.locate(inst)))
        }
        None => Ok(()),
    }
}

/// In a kernel's debug information, a line number follows the source that it is in.
fn line_past_source<'m>(index: &Index<'m>) -> Option<(&'m Instruction, &'static str)> {
    let mut lengths = FxHashMap::default();
    let mut debug =
        index.module.types_global_values.iter().filter(|inst| index.ext_set(inst) == Some(ExtSet::KernelDebugInfo));
    let found = debug.find(|inst| {
        if let Some(text) = index.def(inst.id_at(3)).filter(|_| index.debug_op(inst) == Some(DebugOp::Source)) {
            lengths.insert(inst.id(), text.text_at(0).split('\n').count());
        }
        let is_past = |position| {
            lengths
                .get(&inst.id_at(position))
                .zip(inst.literal_at(position + 1))
                .is_some_and(|(&length, line)| line as usize > length)
        };
        index.debug_op(inst) != Some(DebugOp::CompilationUnit) && (2..inst.operands.len()).any(is_past)
    });
    found.map(|inst| (inst, "a line number lies past the end of its source text"))
}

fn scalar_of(index: &Index, ty: Id) -> Type {
    match index.kind(ty) {
        Type::Vector { element, .. } => index.kind(element),
        kind => kind,
    }
}

fn global(index: &Index, inst: &Instruction) -> Option<&'static str> {
    if inst.op() == Op::ExtInstImport {
        let name = inst.text_at(0);
        let is_numbered =
            name.rsplit('.').next().is_some_and(|version| version.parse::<u32>().is_ok_and(|version| version >= 100));
        return (ExtSet::named(&name) == ExtSet::ShaderDebugInfo && !is_numbered)
            .then_some("the debug information's name must end in its version");
    }
    if inst.is_extended() && inst.literal_at(1) > Some(LAST_DEBUG_INSTRUCTION_OF_100) {
        let is_first_version = index.def(inst.id_at(0))?.text_at(0) == "NonSemantic.Shader.DebugInfo.100";
        return is_first_version.then_some("the debug instruction is newer than its set's version");
    }
    let op = (inst.op() == Op::SpecConstantOp).then(|| inst.operation().0)?;
    let types = || inst.ids_from(0).map(|id| index.type_of(id));
    let is_integer = |ty| matches!(scalar_of(index, ty), Type::Int { .. });
    let is_bool = |ty| scalar_of(index, ty) == Type::Bool;
    let is_pointer = |ty| matches!(index.op_of(ty), Op::TypePointer | Op::TypeUntypedPointerKHR);
    let fits = match op {
        _ if is_integer_operation(op) || matches!(op, Op::SConvert | Op::UConvert) => {
            is_integer(inst.ty()) && types().all(is_integer)
        }
        _ if is_integer_comparison(op) => is_bool(inst.ty()) && types().all(is_integer),
        _ if is_logical_operation(op) => is_bool(inst.ty()) && types().all(is_bool),
        Op::Select => types().take(1).all(is_bool) && types().skip(1).all(|ty| ty == inst.ty()),
        Op::PtrCastToGeneric | Op::GenericCastToPtr => {
            let is_generic = |ty| index.def(ty).and_then(|ty| ty.class_at(0)) == Some(StorageClass::Generic);
            let fits = |ty, generic| is_pointer(ty) && is_generic(ty) == generic;
            fits(inst.ty(), op == Op::PtrCastToGeneric) && types().all(|ty| fits(ty, op == Op::GenericCastToPtr))
        }
        _ => Chain::of(inst).is_none_or(|chain| {
            is_pointer(inst.ty()) && is_pointer(index.type_of(chain.base)) && types().skip(1).all(is_integer)
        }),
    };
    (!fits).then_some("the types do not fit the specialization constant's operation")
}

/// `extents` gathers, for each type with explicit layout, the bytes that it spans at least.
fn vulkan_global(index: &Index, inst: &Instruction, extents: &mut FxHashMap<Id, u64>) -> Option<&'static str> {
    let id = inst.id();
    let extent = |ty| extents.get(&ty).copied().unwrap_or(0);
    let spans = match (inst.op(), index.kind(id)) {
        (Op::EntryPoint, _) => {
            let is_bound = |id| {
                [Decoration::DescriptorSet, Decoration::Binding].iter().all(|&decoration| index.has(id, decoration))
                    || index.built_in(id).is_some()
            };
            let is_resource = |id| {
                index.pointer_of(id).is_some_and(|pointer| {
                    matches!(
                        pointer.class,
                        StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant
                    )
                })
            };
            return inst
                .ids_from(2)
                .any(|id| is_resource(id) && !is_bound(id))
                .then_some("a listed resource needs DescriptorSet and Binding");
        }
        (Op::Variable, _)
            if inst.class_at(0) == Some(StorageClass::Input)
                && index.built_in(id) == Some(spirv::BuiltIn::LocalInvocationIndex) =>
        {
            return index
                .pointer(inst.ty())
                .filter(|pointer| !matches!(index.kind(pointer.pointee), Type::Int { bits: 32, .. }))
                .and(Some("LocalInvocationIndex must be a 32-bit integer"));
        }
        (Op::TypeImage, _) if let Some(&Operand::ImageFormat(format)) = inst.operands.get(6) => {
            use spirv::ImageFormat::{R64ui, Rgba32i, Unknown};
            let fits = match index.kind(inst.id_at(0)) {
                Type::Int { bits, .. } => format >= Rgba32i && (format >= R64ui) == (bits == 64),
                _ => format < Rgba32i,
            };
            return (format != Unknown && !fits).then_some("an image's format does not fit its sampled type");
        }
        (_, Type::Int { bits, .. } | Type::Float { bits }) => u64::from(bits / 8),
        (_, Type::Vector { element, count }) => extent(element).saturating_mul(count.into()),
        (_, Type::Array { element, .. }) => {
            let stride = u64::from(index.literal(id, Decoration::ArrayStride)?);
            if stride < extent(element) {
                return Some("an array's stride is smaller than its element");
            }
            (stride * u64::from(index.part_count(id)?.saturating_sub(1))).saturating_add(extent(element))
        }
        (_, Type::Struct { .. }) => {
            let offsets = index.decorations(id).iter().filter(|applied| applied.decoration == Decoration::Offset);
            offsets
                .filter_map(|offset| {
                    Some(extent(index.part(id, offset.member?)?).saturating_add(offset.literal()?.into()))
                })
                .max()?
        }
        _ => return None,
    };
    extents.insert(id, spans);
    None
}

#[inline]
fn local(index: &Index, inst: &Instruction, is_vulkan: bool) -> Option<&'static str> {
    match inst.op() {
        Op::LifetimeStart | Op::LifetimeStop => {
            let class = index.def(index.type_of(inst.id_at(0))).and_then(|ty| ty.class_at(0));
            (class != Some(StorageClass::Function)).then_some("a lifetime marker takes a Function pointer")
        }
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
            (!matches!(index.kind(index.type_of(inst.id_at(1))), Type::Int { .. }))
                .then_some("a pointer is offset by an integer")
        }
        Op::AccessChain | Op::InBoundsAccessChain if is_vulkan => {
            let is_negative = |id| {
                index.signed_integer(id).is_some_and(|value| value < 0)
                    && matches!(index.kind(index.type_of(id)), Type::Int { signed: true, .. })
            };
            inst.ids_from(1).any(is_negative).then_some("a constant index cannot be negative")
        }
        op if is_vulkan && op as u32 >= Op::ControlBarrier as u32 => {
            let semantics = inst.operands.iter().filter(|operand| matches!(operand, Operand::IdMemorySemantics(_)));
            let mut masks = semantics
                .filter_map(|operand| index.integer(operand.id_ref_any()?))
                .map(|bits| MemorySemantics::from_bits_retain(bits as u32));
            let orders = MemorySemantics::ACQUIRE | MemorySemantics::RELEASE | MemorySemantics::ACQUIRE_RELEASE;
            let classes = MemorySemantics::UNIFORM_MEMORY
                | MemorySemantics::WORKGROUP_MEMORY
                | MemorySemantics::IMAGE_MEMORY
                | MemorySemantics::OUTPUT_MEMORY;
            masks.find_map(|mask| match () {
                () if mask.contains(MemorySemantics::SEQUENTIALLY_CONSISTENT) => {
                    Some("Vulkan has no sequentially consistent order")
                }
                () if mask.intersects(orders) != mask.intersects(classes) => {
                    Some("memory semantics name both an order and a kind of memory, or neither")
                }
                () => None,
            })
        }
        _ => None,
    }
}
