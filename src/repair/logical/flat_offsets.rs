//! Offsets that reach another member. SPIR-V forbids them, but clspv takes a struct for flat memory, and reaches any
//! of its numbers from the first. Each load and store through one gets a plain access chain, or a branch to one per member.

use super::runs::Runs;
use crate::analysis::TypeSet;
use crate::diag::Result;
use crate::edit::{Body, Editor, Plan, Rewritten};
use crate::ir::{
    Chain, Decoration, Defs, FunctionExt, Id, Ids, Index, Instruction, InstructionExt, Op, Operand, Pointer,
    StorageClass, id_operands, instruction,
};
use crate::profile::Rules;
use rustc_hash::FxHashMap;

/// An offset from a number that a plain access chain points to.
struct Offset {
    base: Id,
    /// What the base points to.
    whole: Pointer,
    /// The type that each index of that chain goes into, and the index.
    steps: Vec<(Id, Id)>,
    by: Id,
    /// The base and indices of the number that it reaches, and its type, if they are constant.
    reached: Option<(Ids, Id)>,
}

struct Resolver<'a> {
    runs: Runs,
    storage_only: TypeSet,
    rules: &'a Rules,
}

/// A load or store that is being written.
#[derive(Clone, Copy)]
struct Access<'m> {
    inst: &'m Instruction,
    class: StorageClass,
    /// The type of the value.
    ty: Id,
}

impl Resolver<'_> {
    /// An offset that may go beyond an array or a member, and can be followed there.
    fn offset(&self, editor: &mut Editor, inst: &Instruction) -> Option<Offset> {
        let index = editor.index;
        let chain = Chain::of(inst).filter(|chain| !chain.has_indices())?;
        let from = Chain::of(index.def(chain.base)?).filter(|chain| chain.element.is_none())?;
        let whole = index.pointer_of(from.base)?;
        let (mut ty, mut steps) = (whole.pointee, Vec::new());
        for value in from.indices() {
            steps.push((ty, value));
            ty = index.part(ty, index.integer(value).unwrap_or(0).try_into().ok()?)?;
        }
        let number = self.runs.get(ty).filter(|_| index.part(ty, 0).is_none())?;
        let is_laid_out = self.runs.laid_out.contains(whole.pointee);
        let stride = index.literal(index.type_of(chain.base), Decoration::ArrayStride);
        if index.pointer(inst.ty())?.pointee != ty || is_laid_out && stride.is_some_and(|own| own != number.bytes) {
            return None;
        }
        let mut offset = Offset { base: from.base, whole, steps, by: chain.offset(index)?, reached: None };
        offset.reached = self.reached(editor, &offset);
        let may_stay = self.rules.may_vary(whole.class) && index.pointer(inst.ty())?.class == whole.class;
        let can_follow = match offset.reached {
            _ if may_stay && is_laid_out => false,
            Some((_, found)) => found == ty || ![found, ty].iter().any(|&ty| self.storage_only.contains(ty)),
            None => !may_stay && !self.storage_only.contains(whole.pointee) && self.needs_branches(index, &offset),
        };
        can_follow.then_some(offset)
    }

    /// Where a constant offset from a constant place leads, unless that is in the same array.
    fn reached(&self, editor: &mut Editor, offset: &Offset) -> Option<(Ids, Id)> {
        let index = editor.index;
        let mut position = index.signed_integer(offset.by)?;
        for (level, &(outer, value)) in offset.steps.iter().enumerate().rev() {
            let count = self.runs.get(outer)?.count;
            position =
                position.checked_add(self.runs.start(index, outer, index.integer(value)?.try_into().ok()?)?.into())?;
            if let Some(position) = u32::try_from(position).ok().filter(|&position| position < count) {
                if level + 1 == offset.steps.len() && index.op_of(outer) != Op::TypeStruct {
                    return None;
                }
                let (path, ty) = self.runs.path(index, outer, position)?;
                let kept = offset.steps[..level].iter().map(|step| step.1);
                let path = path.into_iter().map(|part| editor.uint(part));
                return Some(([offset.base].into_iter().chain(kept).chain(path).collect(), ty));
            }
        }
        None
    }

    /// Whether a run-time offset starts at a member, or at a struct's first number, in a variable that is all one run.
    /// Any other stays in its array.
    fn needs_branches(&self, index: &Index, offset: &Offset) -> bool {
        let is_struct = |ty| index.op_of(ty) == Op::TypeStruct;
        let mut from_the_start = offset.steps.iter().rev().take_while(|step| index.integer(step.1) == Some(0));
        index.op_of(offset.base) == Op::Variable
            && index.integer(offset.by).is_none()
            && self.runs.get(offset.whole.pointee).is_some()
            && (offset.steps.last().is_some_and(|step| is_struct(step.0))
                || from_the_start.any(|step| is_struct(step.0) && index.part_count(step.0) > Some(1)))
    }

    fn count(&self, body: &mut Body, ty: Id) -> Id {
        body.editor.uint(self.runs.get(ty).map_or(1, |run| run.count))
    }

    /// The position that an offset reaches, among all the numbers of its variable.
    fn position(&self, body: &mut Body, offset: &Offset) -> Id {
        let (index, uint) = (body.editor.index, body.editor.uint_type());
        let mut position = body.as_uint(offset.by);
        for &(ty, value) in &offset.steps {
            let before = match index.integer(value).and_then(|part| self.runs.start(index, ty, part as u32)) {
                Some(0) => continue,
                Some(start) => body.editor.uint(start),
                None => {
                    let factors = [body.as_uint(value), self.count(body, index.part(ty, 0).unwrap_or(0))];
                    body.apply(Op::IMul, uint, factors)
                }
            };
            position = body.apply(Op::IAdd, uint, [position, before]);
        }
        position
    }

    /// Accesses the number at `position` in the `ty` that the base and indices in `chain` lead to.
    fn descend(&self, body: &mut Body, access: Access, chain: &[Id], ty: Id, position: Id) -> Result<Ids> {
        let (index, uint) = (body.editor.index, body.editor.uint_type());
        let longer = |more| [chain, &[more]].concat();
        let Some(element) = index.part(ty, 0) else { return Ok(emit(body, access, chain, ty)) };
        let Some(starts) = self.runs.starts(ty) else {
            if index.part(element, 0).is_none() {
                return Ok(emit(body, access, &longer(position), element));
            }
            let count = self.count(body, element);
            let [row, rest] = [Op::UDiv, Op::UMod].map(|op| body.apply(op, uint, [position, count]));
            return self.descend(body, access, &longer(row), element, rest);
        };
        let (bool, mut member) = (body.editor.bool(), body.editor.uint(0));
        if starts.len() == 1 {
            return self.descend(body, access, &longer(member), element, position);
        }
        for (number, &start) in (0..).zip(starts).skip(1) {
            let [number, start] = [number, start].map(|value| body.editor.uint(value));
            let has_begun = body.apply(Op::UGreaterThanEqual, bool, [position, start]);
            member = body.apply(Op::Select, uint, [has_begun, number, member]);
        }
        let mut fork = body.fork(member, &Ids::from_iter(0..starts.len() as u32));
        for (number, &start) in (0..).zip(starts) {
            body.enter(&fork);
            let (part, [number, before]) =
                (index.part(ty, number).unwrap_or(0), [number, start].map(|value| body.editor.uint(value)));
            let needs_position = start > 0 && index.part(part, 0).is_some();
            let within = if needs_position { body.apply(Op::ISub, uint, [position, before]) } else { position };
            let results = self.descend(body, access, &longer(number), part, within)?;
            body.leave(&mut fork, results);
            body.editor.check_growth()?;
        }
        Ok(body.join(fork, access.inst.result_type.as_slice()))
    }

    fn rewrite(&self, body: &mut Body, inst: &Instruction, offset: &Offset) -> Result<()> {
        let (index, whole) = (body.editor.index, offset.whole);
        let access = Access { inst, class: whole.class, ty: inst.result_type.unwrap_or(index.type_of(inst.id_at(1))) };
        let results = match &offset.reached {
            Some((chain, ty)) => emit(body, access, chain, *ty),
            None => {
                let position = self.position(body, offset);
                self.descend(body, access, &[offset.base], whole.pointee, position)?
            }
        };
        results.into_iter().for_each(|loaded| body.define_as(inst.id(), inst.ty(), loaded));
        Ok(())
    }
}

/// Loads or stores the `found` that a base and indices lead to, and gives what was loaded.
fn emit(body: &mut Body, Access { inst, class, ty }: Access, chain: &[Id], found: Id) -> Ids {
    let (address, pointer) = (body.editor.fresh_like(inst.id_at(0)), body.editor.pointer_type(class, found));
    body.push(instruction(Op::AccessChain, Some(pointer), Some(address), id_operands(chain.iter().copied())));
    let index = body.editor.index;
    if index.def(inst.id_at(0)).is_some_and(|offset| index.has(offset.id_at(0), Decoration::NonUniform)) {
        body.mark_non_uniform(address);
    }
    let mut operands = inst.operands.clone();
    operands[0] = Operand::IdRef(address);
    if inst.op() == Op::Load {
        let loaded = body.emit(Op::Load, found, operands);
        return Ids::from_slice(&[body.bitcast(loaded, found, ty)]);
    }
    operands[1] = Operand::IdRef(body.bitcast(inst.id_at(1), ty, found));
    body.push(instruction(Op::Store, None, None, operands));
    Ids::new()
}

/// Resolves the offsets that are only loaded from or stored to.
pub fn resolve(index: &Index, rules: &Rules) -> Plan {
    let is_offset = |op| matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
    let starts_at_a_chain =
        |inst: &&Instruction| matches!(index.op_of(inst.id_at(0)), Op::AccessChain | Op::InBoundsAccessChain);
    let mut candidates = index.code_with(is_offset).filter(starts_at_a_chain).peekable();
    if candidates.peek().is_none() {
        return Ok(None);
    }
    let resolver = Resolver { runs: Runs::new(index), storage_only: TypeSet::storage_only(index), rules };
    let mut editor = Editor::new(index);
    let mut offsets: FxHashMap<Id, Offset> =
        candidates.filter_map(|inst| Some((inst.id(), resolver.offset(&mut editor, inst)?))).collect();
    // Whatever else takes the pointer may need it as it is: the end of an array is not the start of what follows.
    let code = if offsets.is_empty() { &[] } else { &index.module.functions[..] };
    for inst in code.iter().flat_map(FunctionExt::body).filter(|inst| !index.is_informative(inst)) {
        let moved = match inst.op() {
            Op::Load => inst.ty(),
            Op::Store => index.type_of(inst.id_at(1)),
            _ => 0,
        };
        let is_access = index.pointer_of(inst.id_at(0)).is_some_and(|pointer| pointer.pointee == moved);
        inst.ids_from(is_access.into()).for_each(|id| drop(offsets.remove(&id)));
    }
    if offsets.is_empty() {
        return Ok(None);
    }
    let is_involved = |inst: &Instruction| inst.ids_from(0).chain(inst.result_id).any(|id| offsets.contains_key(&id));
    // What is left out is the offset itself, and debug information on it.
    let rewrite = |body: &mut Body, inst: &Instruction| match offsets.get(&inst.id_at(0)) {
        Some(offset) => resolver.rewrite(body, inst, offset),
        None => Ok(()),
    };
    Rewritten::by_instruction(editor, is_involved, rewrite)?.plan()
}
