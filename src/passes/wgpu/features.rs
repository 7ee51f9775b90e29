//! Capabilities and extensions: refuses by name those that wgpu lacks, and drops those that are idle.

use super::resources;
use super::rewrite::{Plan, code};
use super::values::Numbers;
use crate::diag::{Diagnostic, Result};
use crate::edit;
use crate::ir::{
    Capability, Decoration, Defs, Id, Index, Instruction, InstructionExt, Module, Op, Operand, StorageClass, Type,
};
use crate::passes::Context;
use rustc_hash::FxHashSet;
use spirv::{BuiltIn, ExecutionModel, GlslStd450Op};

/// Whether naga's strict mode takes a capability.
fn is_known(capability: Capability) -> bool {
    use Capability::*;
    #[rustfmt::skip]
    const KNOWN: &[Capability] = &[
        Shader, Matrix, Geometry, VulkanMemoryModel, MultiView, ClipDistance, CullDistance, SampleRateShading,
        DerivativeControl, FragmentBarycentricKHR, Float16, Float64, Int64, Int64Atomics, AtomicFloat32AddEXT,
        Image1D, Sampled1D, ImageCubeArray, SampledCubeArray, ImageQuery, StorageImageExtendedFormats,
        StorageImageMultisample, StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess,
        RuntimeDescriptorArray, UniformBufferArrayDynamicIndexing, StorageBufferArrayDynamicIndexing,
        GroupNonUniform, GroupNonUniformArithmetic, GroupNonUniformBallot, GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative, GroupNonUniformVote,
    ];
    KNOWN.contains(&capability)
}

const KNOWN_EXTENSIONS: &[&str] = &[
    "SPV_EXT_descriptor_indexing",
    "SPV_EXT_shader_atomic_float_add",
    "SPV_KHR_16bit_storage",
    "SPV_KHR_fragment_shader_barycentric",
    "SPV_KHR_multiview",
    "SPV_KHR_storage_buffer_storage_class",
    "SPV_KHR_vulkan_memory_model",
];

/// The refusal of something that wgpu cannot take from SPIR-V.
pub fn missing(feature: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::unsupported("wgpu-feature", format!("wgpu cannot take {feature}"))
}

fn describe(capability: Capability) -> String {
    use Capability::*;
    let words = match capability {
        InputAttachment => "input attachments",
        PhysicalStorageBufferAddresses => "buffer device addresses",
        SparseResidency => "sparse textures",
        MinLod => "a minimum level of detail",
        ImageGatherExtended => "texel offsets that are not one constant",
        SampledBuffer | ImageBuffer => "texel buffers",
        FragmentShadingRateKHR => "variable shading rates",
        RayQueryKHR | RayTracingKHR => "ray tracing",
        UntypedPointersKHR | DescriptorHeapEXT => "descriptor heaps and untyped pointers",
        InterpolationFunction => "interpolation functions",
        DrawParameters => "draw parameters",
        Linkage => "imports and exports",
        _ => return format!("the {capability:?} capability"),
    };
    format!("{words} (capability {capability:?})")
}

/// Changes nothing. It comes early, so that no rewrite meets what it does not understand.
pub fn refuse_missing(index: &Index, _: &mut Context) -> Plan {
    let module = index.module;
    refuse_entry_points(index)?;
    let is_foreign = |inst: &Instruction| matches!(inst.operands[..], [Operand::Capability(it)] if !is_known(it));
    let may_lack_capability = module.capabilities.iter().any(is_foreign);
    let refuse = |inst| {
        if may_lack_capability {
            refuse_needs(module, inst)?;
        }
        refuse_instruction(index, inst)?;
        resources::refuse_image_use(index, inst)
    };
    let modes = module.memory_model.iter().chain(&module.execution_modes);
    let declarations = modes.chain(&module.annotations).chain(&module.types_global_values);
    for inst in declarations.chain(code(module)) {
        refuse(inst).map_err(|error| error.at(index.locate(inst)))?;
    }
    Ok(None)
}

/// Refuses an instruction whose opcode or operands need a capability that naga lacks.
fn refuse_needs(module: &Module, inst: &Instruction) -> Result<()> {
    refuse_capabilities(module, inst.class.capabilities)?;
    let mut literals = inst.operands.iter().filter(|operand| operand.id_ref_any().is_none());
    literals.try_for_each(|operand| refuse_capabilities(module, &operand.required_capabilities()))
}

/// Refuses unless naga knows one of the `alternatives`.
fn refuse_capabilities(module: &Module, alternatives: &[Capability]) -> Result<()> {
    let declared = alternatives.iter().find(|&&capability| module.declares(capability));
    match declared.filter(|_| !alternatives.iter().any(|&capability| is_known(capability))) {
        Some(&capability) => Err(missing(describe(capability))),
        None => Ok(()),
    }
}

fn holds_position(index: &Index, variable: Id) -> bool {
    let mut decorations = index.decorations(variable).iter().chain(index.decorations(index.pointee(variable)));
    decorations.any(|applied| applied.arguments() == [Operand::BuiltIn(BuiltIn::Position)])
}

fn refuse_entry_points(index: &Index) -> Result<()> {
    let mut functions = FxHashSet::default();
    for entry in index.module.entries() {
        use ExecutionModel::{Fragment, GLCompute, Vertex};
        let refusal = match entry.operands.first() {
            Some(Operand::ExecutionModel(stage)) if !matches!(stage, Vertex | Fragment | GLCompute) => {
                missing(format_args!("{stage:?} shaders"))
            }
            Some(Operand::ExecutionModel(Vertex)) if !entry.ids_from(2).any(|id| holds_position(index, id)) => {
                missing("vertex shaders that output no position")
            }
            _ if !functions.insert(entry.id_at(1)) => missing("one function as several entry points"),
            _ => continue,
        };
        return Err(refusal.at(index.quote(entry)));
    }
    if functions.is_empty() { Err(missing("a module without entry points")) } else { Ok(()) }
}

fn refuse_instruction(index: &Index, inst: &Instruction) -> Result<()> {
    use BuiltIn::*;
    use GlslStd450Op::{InterpolateAtCentroid, InterpolateAtOffset, InterpolateAtSample};
    let class = inst.class_at(0).filter(|_| inst.is_variable());
    let feature = match (inst.op(), inst.operands.last()) {
        (
            _,
            Some(Operand::BuiltIn(
                built_in @ (SampleMask | SamplePosition | HelperInvocation | Layer | SubgroupEqMask | SubgroupGeMask
                | SubgroupGtMask | SubgroupLeMask | SubgroupLtMask),
            )),
        ) => format!("the {built_in:?} built-in"),
        (_, Some(Operand::LiteralBit32(1..))) if inst.decoration() == Some(Decoration::Component) => {
            "inputs and outputs that start within a location (the Component decoration)".into()
        }
        _ if matches!(class, Some(StorageClass::Uniform | StorageClass::StorageBuffer))
            && matches!(index.kind(index.pointee(inst.id())), Type::Array { .. }) =>
        {
            "arrays of buffers".into()
        }
        _ if inst.decoration() == Some(Decoration::FPRoundingMode) => "a choice of rounding mode".into(),
        _ if class == Some(StorageClass::Workgroup) && inst.initializer().is_some() => {
            "initializers of Workgroup variables".into()
        }
        (Op::TypeImage, _) if inst.operands.contains(&Operand::Dim(spirv::Dim::DimBuffer)) => {
            describe(Capability::SampledBuffer)
        }
        (Op::AtomicFAddEXT, _) if index.bits(inst.ty()) != 32 => "atomics on floats that are not 32 bits wide".into(),
        (Op::TypeStruct, None) => "structs without members".into(),
        (Op::TypeVector, _) if !(2..=4).contains(&index.lanes(inst.id())) => "vectors of this length".into(),
        (Op::TypeInt | Op::TypeFloat, _) if !matches!(index.bits(inst.id()), 8 | 16 | 32 | 64) => {
            "numbers of this width".into()
        }
        _ if matches!(index.glsl_op(inst), Some(InterpolateAtCentroid | InterpolateAtOffset | InterpolateAtSample)) => {
            describe(Capability::InterpolationFunction)
        }
        _ => return Ok(()),
    };
    Err(missing(feature))
}

pub fn drop_unused(module: &mut Module, context: &mut Context) -> Result<bool> {
    // These enable no instruction of their own, so only the validator knows whether they are used.
    for capability in [Capability::VulkanMemoryModelDeviceScope, Capability::WorkgroupMemoryExplicitLayoutKHR] {
        refuse_capabilities(module, &[capability])?;
    }
    let has_type =
        |op, bits| module.types_global_values.iter().any(|ty| ty.op() == op && ty.literal_at(0) == Some(bits));
    let (has_halves, has_longs) = (has_type(Op::TypeFloat, 16), has_type(Op::TypeInt, 64));
    if has_halves {
        refuse_capabilities(module, &[Capability::StorageInputOutput16])?;
    }
    let is_idle = |capability| match capability {
        Capability::StorageBuffer16BitAccess | Capability::UniformAndStorageBuffer16BitAccess => !has_halves,
        _ => !is_known(capability),
    };
    let before = (module.capabilities.clone(), module.extensions.len());
    edit::drop_capabilities(module, is_idle);
    if has_halves {
        require(module, Capability::Float16);
    }
    if has_longs && !module.declares(Capability::Int64) {
        context.log.notice("the bits of doubles pass through 64-bit integers, which need wgpu's SHADER_INT64".into());
        require(module, Capability::Int64);
    }
    module.extensions.retain(|inst| KNOWN_EXTENSIONS.contains(&&*inst.text_at(0)));
    Ok(module.capabilities != before.0 || module.extensions.len() != before.1)
}

pub fn require(module: &mut Module, capability: Capability) {
    if !module.declares(capability) {
        module.capabilities.push(crate::ir::instruction(Op::Capability, None, None, vec![capability.into()]));
    }
}
