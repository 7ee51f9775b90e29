//! Offsets that leave their array. SPIR-V forbids them, but clspv takes a private variable for flat memory,
//! and reaches any of its numbers from the first.

use super::rewrite::Rewriter;
use crate::analysis::TypeSet;
use crate::analysis::logical::{Place, Step};
use crate::diag::Result;
use crate::edit::{self, Editor};
use crate::ir::{
    Chain, Decoration, Defs, FunctionExt, Id, IdMap, Index, Instruction, InstructionExt, Module, Op, Type, id_operands,
    instruction,
};
use rustc_hash::FxHashMap;

/// The types that are a run of numbers of one width, and so have no gaps, each with that width and how many there are.
struct Runs(FxHashMap<Id, (u32, u64)>);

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
        Self(runs)
    }

    fn count(&self, ty: Id) -> Option<u64> {
        Some(self.0.get(&ty)?.1)
    }

    /// How many numbers lie before a part.
    fn start(&self, index: &Index, ty: Id, part: u32) -> Option<u64> {
        match index.kind(ty) {
            Type::Struct { .. } => (0..part).map(|member| self.count(index.part(ty, member)?)).sum(),
            _ => self.count(index.part(ty, 0)?)?.checked_mul(part.into()),
        }
    }

    /// The indices of the number at `position`, if that is a `wanted`.
    fn path(&self, index: &Index, mut ty: Id, mut position: u64, wanted: Id) -> Option<Vec<u32>> {
        let mut path = Vec::new();
        while let Some(first) = index.part(ty, 0) {
            let mut part = 0;
            if index.op_of(ty) == Op::TypeStruct {
                while let Some(rest) = position.checked_sub(self.count(index.part(ty, part)?)?) {
                    (position, part) = (rest, part + 1);
                }
            } else {
                (part, position) = ((position / self.count(first)?).try_into().ok()?, position % self.count(first)?);
            }
            path.push(part);
            ty = index.part(ty, part)?;
        }
        (ty == wanted).then_some(path)
    }
}

/// The plain access chain for a constant offset from a constant place, if it goes beyond an array or a member.
fn resolve(editor: &mut Editor, runs: &Runs, inst: &Instruction) -> Option<Instruction> {
    let index = editor.index;
    let offset = Chain::of(inst).filter(|chain| chain.indices().next().is_none())?;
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
pub fn resolve_constants(module: &mut Module) -> Result<()> {
    let code = || module.functions.iter().flat_map(FunctionExt::body);
    let is_offset = |inst: &&Instruction| matches!(inst.op(), Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
    if !code().any(|inst| is_offset(&inst)) {
        return Ok(());
    }
    let index = Index::new(module);
    // Whatever else takes the pointer may need it as it is: the end of an array is not the start of what follows.
    let mut is_passed_on = IdMap::<bool>::new(module.header.bound);
    for inst in code().filter(|inst| !index.is_informative(inst)) {
        let accessed = usize::from(matches!(inst.op(), Op::Load | Op::Store));
        inst.ids_from(accessed).for_each(|id| is_passed_on[id] = true);
    }
    let (runs, mut editor) = (Runs::new(&index), Editor::new(&index));
    let offsets = code().filter(is_offset).filter(|inst| !is_passed_on[inst.id()]);
    let chains: FxHashMap<_, _> =
        offsets.filter_map(|inst| Some((inst.id(), vec![resolve(&mut editor, &runs, inst)?]))).collect();
    editor.finish()?.apply(module);
    edit::replace_instructions(module, chains);
    Ok(())
}

impl Rewriter<'_, '_, '_, '_> {
    /// The lengths of the arrays that a place ends in, outermost first, as far as they lie gapless in one another.
    /// The first length is 0, since nothing carries out of it.
    pub fn gapless_arrays(&self, place: &Place) -> Vec<u32> {
        let index = self.body.editor.index;
        if !place.array.is_some_and(|array| self.plan.offset_arrays.contains(&array)) {
            return Vec::new();
        }
        let stride = |array| index.literal(array, Decoration::ArrayStride);
        let (mut ty, mut lengths, mut outer) = (self.plan.origins.places.root(place.root).ty, Vec::new(), None);
        for &step in &place.path {
            let is_array = step == Step::Index && matches!(index.kind(ty), Type::Array { .. });
            let fills = |&length: &u32| {
                outer.is_some_and(|outer| stride(outer) == stride(ty).map(|own| own.wrapping_mul(length)))
            };
            match index.part_count(ty).filter(|&length| is_array && length > 0).filter(fills) {
                Some(length) => lengths.push(length),
                None => lengths = Vec::from_iter(is_array.then_some(0)),
            }
            outer = is_array.then_some(ty);
            ty = index.part(ty, if let Step::Member(member) = step { member } else { 0 }).unwrap_or(0);
        }
        lengths
    }

    /// Carries an offset that has run over the end of a row into the indices before it.
    pub fn carry(&mut self, indices: &mut [Id], lengths: &[u32]) {
        let editor = &*self.body.editor;
        let is_within =
            |(&index, &length): (&Id, &u32)| editor.integer(index).is_some_and(|index| index < length.into());
        if indices.iter().zip(lengths).skip(1).all(is_within) {
            return;
        }
        let (uint, mut flat) = (self.body.editor.uint_type(), self.as_uint(indices[0]));
        for (&index, &length) in indices.iter().zip(lengths).skip(1) {
            let (index, length) = (self.as_uint(index), self.body.editor.uint(length));
            let rows = self.body.apply(Op::IMul, uint, [flat, length]);
            flat = self.body.apply(Op::IAdd, uint, [rows, index]);
        }
        for (index, &length) in indices.iter_mut().zip(lengths).skip(1).rev() {
            let length = self.body.editor.uint(length);
            *index = self.body.apply(Op::UMod, uint, [flat, length]);
            flat = self.body.apply(Op::UDiv, uint, [flat, length]);
        }
        indices[0] = flat;
    }
}
