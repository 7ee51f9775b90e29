//! Constant offsets that reach another member. SPIR-V forbids them, but clspv takes a private variable for flat memory,
//! and reaches any of its numbers from the first.

use crate::analysis::TypeSet;
use crate::edit::{self, Editor, Plan};
use crate::ir::{
    Chain, Defs, FunctionExt, Id, IdMap, Index, Instruction, InstructionExt, Op, Type, id_operands, instruction,
};
use rustc_hash::FxHashMap;

/// The types that are a run of numbers of one width, and so have no gaps, each with that width and how many there are.
struct Runs {
    all: FxHashMap<Id, (u32, u64)>,
    /// For such a struct, how many lie before each member.
    starts: FxHashMap<Id, Vec<u64>>,
}

impl Runs {
    fn new(index: &Index) -> Self {
        let (mut runs, laid_out) = (FxHashMap::<Id, (u32, u64)>::default(), TypeSet::laid_out(index));
        for ty in index.module.types_global_values.iter().filter(|ty| !laid_out.contains(ty.id())) {
            let run = match index.kind(ty.id()) {
                Type::Int { bits, .. } | Type::Float { bits } => Some((bits, 1)),
                Type::Vector { count: 3, .. } => None,
                Type::Array { element, .. } | Type::Vector { element, .. } => (runs.get(&element))
                    .zip(index.part_count(ty.id()))
                    .and_then(|(&(bits, count), length)| Some((bits, count.checked_mul(length.into())?))),
                // A vector's alignment could leave a gap.
                Type::Struct { .. } => (ty.ids_from(0))
                    .map(|member| {
                        runs.get(&member).copied().filter(|_| index.op_of(index.innermost(member)) != Op::TypeVector)
                    })
                    .reduce(|a, b| {
                        a.zip(b).filter(|(a, b)| a.0 == b.0).and_then(|(a, b)| Some((a.0, a.1.checked_add(b.1)?)))
                    })
                    .flatten(),
                _ => None,
            };
            runs.extend(run.filter(|&(_, count)| count > 0).map(|run| (ty.id(), run)));
        }
        let structs = runs.keys().filter_map(|&ty| index.def(ty)).filter(|ty| ty.op() == Op::TypeStruct);
        let starts_of = |ty: &Instruction| {
            let before = |sum: &mut u64, member| Some(std::mem::replace(sum, *sum + runs[&member].1));
            (ty.id(), ty.ids_from(0).scan(0, before).collect())
        };
        Self { starts: structs.map(starts_of).collect(), all: runs }
    }

    fn count(&self, ty: Id) -> Option<u64> {
        Some(self.all.get(&ty)?.1)
    }

    /// How many numbers lie before a part.
    fn start(&self, index: &Index, ty: Id, part: u32) -> Option<u64> {
        match index.kind(ty) {
            Type::Struct { .. } => self.starts.get(&ty)?.get(part as usize).copied(),
            _ => self.count(index.part(ty, 0)?)?.checked_mul(part.into()),
        }
    }

    /// The indices of the number at `position`, if that is a `wanted`.
    fn path(&self, index: &Index, mut ty: Id, mut position: u64, wanted: Id) -> Option<Vec<u32>> {
        let mut path = Vec::new();
        while let Some(first) = index.part(ty, 0) {
            let part = match self.starts.get(&ty) {
                Some(starts) => starts.partition_point(|&start| start <= position) as u32 - 1,
                None => (position / self.count(first)?).try_into().ok()?,
            };
            position -= self.start(index, ty, part)?;
            path.push(part);
            ty = index.part(ty, part)?;
        }
        (ty == wanted).then_some(path)
    }
}

/// The plain access chain for a constant offset from a constant place, if it goes beyond an array or a member.
fn resolve(editor: &mut Editor, runs: &Runs, inst: &Instruction) -> Option<Instruction> {
    let index = editor.index;
    let offset = Chain::of(inst).filter(|chain| !chain.has_indices())?;
    let from = Chain::of(index.def(offset.base)?).filter(|chain| chain.element.is_none())?;
    let mut position = index.signed_integer(offset.offset(index)?)?;
    let (mut ty, mut steps) = (index.pointer_of(from.base)?.pointee, Vec::new());
    for value in from.indices() {
        steps.push((ty, value));
        ty = index.part(ty, index.integer(value).unwrap_or(0).try_into().ok()?)?;
    }
    let innermost = steps.len();
    while let Some((outer, value)) = steps.pop() {
        let count = runs.count(outer).filter(|_| index.part(ty, 0).is_none())?;
        position =
            position.checked_add_unsigned(runs.start(index, outer, index.integer(value)?.try_into().ok()?)?)?;
        if let Some(position) = u64::try_from(position).ok().filter(|&position| position < count) {
            if steps.len() + 1 == innermost && index.op_of(outer) != Op::TypeStruct {
                return None;
            }
            let path = runs.path(index, outer, position, ty)?.into_iter().map(|part| editor.uint(part));
            let operands = [from.base].into_iter().chain(steps.into_iter().map(|step| step.1)).chain(path);
            return Some(instruction(Op::AccessChain, inst.result_type, inst.result_id, id_operands(operands)));
        }
    }
    None
}

/// Resolves the constant offsets that are only loaded from or stored to.
pub fn resolve_constants(index: &Index) -> Plan {
    let module = index.module;
    let offsets = index.code_with(|op| matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain));
    let mut offsets = offsets.filter(|inst| index.op_of(inst.id_at(1)) == Op::Constant).peekable();
    if offsets.peek().is_none() {
        return Ok(None);
    }
    // Whatever else takes the pointer may need it as it is: the end of an array is not the start of what follows.
    let mut is_passed_on = IdMap::<bool>::new(module.header.bound);
    for inst in module.functions.iter().flat_map(FunctionExt::body).filter(|inst| !index.is_informative(inst)) {
        let accessed = usize::from(matches!(inst.op(), Op::Load | Op::Store));
        inst.ids_from(accessed).for_each(|id| is_passed_on[id] = true);
    }
    let (runs, mut editor) = (Runs::new(index), Editor::new(index));
    let offsets = offsets.filter(|inst| !is_passed_on[inst.id()]);
    let chains: FxHashMap<_, _> =
        offsets.filter_map(|inst| Some((inst.id(), vec![resolve(&mut editor, &runs, inst)?]))).collect();
    edit::replace_instructions(editor, chains)
}
