//! Runs an instruction on whichever place its pointers and handles stand for.

use super::rewrite::Rewriter;
use super::value::{Choice, Located, Native, Value};
use crate::analysis::flow::Origin;
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, ExtSet, Id, Ids, Instruction, InstructionExt, Op, StorageClass, Type, Use, pointer_use};
use crate::repair::lowering::value_type;
use smallvec::SmallVec;

type Arm<'a, 'p, R> = &'a mut dyn FnMut(&mut R, &Located<'p>) -> Result<Ids>;

/// An operand that is one pointer or handle.
#[derive(Clone, Copy)]
struct Operand<'p> {
    id: Id,
    value: Located<'p>,
    writes: bool,
}

/// Whether an instruction takes derivatives, and so must not come under a new branch.
fn takes_derivatives(inst: &Instruction) -> bool {
    inst.class.opname.ends_with("ImplicitLod") || matches!(inst.op(), Op::ImageQueryLod | Op::ImageSampleFootprintNV)
}

impl<'p, 'm> Rewriter<'_, 'p, '_, 'm> {
    /// The places that an access can be meant for: not null, and not read-only if it writes.
    fn targets(&self, value: &Located<'p>, writes: bool) -> impl Iterator<Item = Choice> + use<'p> {
        let (places, is_real) = (&self.plan.origins.places, value.is_real);
        let is_usable =
            move |choice: &Choice| places.get(choice.origin).map_or(is_real, |place| !(writes && place.read_only));
        value.choices.iter().copied().filter(is_usable)
    }

    #[inline]
    pub fn forks(&self, value: &Located<'p>, writes: bool) -> bool {
        value.choices.len() > 1 && self.targets(value, writes).nth(1).is_some()
    }

    /// Runs `arm` for the place that `value` points to, and gives its result, if it has one of type `ty`.
    #[inline(always)]
    pub fn dispatch(
        &mut self,
        value: &Located<'p>,
        writes: bool,
        ty: Option<Id>,
        mut arm: impl FnMut(&mut Self, &Located<'p>) -> Result<Option<Id>>,
    ) -> Result<Option<Id>> {
        if value.choices.len() == 1 && self.targets(value, writes).next().is_some() {
            return arm(self, value);
        }
        let mut arm = |this: &mut Self, place: &Located<'p>| Ok(Ids::from_slice(arm(this, place)?.as_slice()));
        Ok(self.dispatch_many(value, writes, ty.as_slice(), &mut arm)?.first().copied())
    }

    /// The same with results of these types.
    #[inline(never)]
    pub fn dispatch_many(
        &mut self,
        value: &Located<'p>,
        writes: bool,
        types: &[Id],
        arm: Arm<'_, 'p, Self>,
    ) -> Result<Ids> {
        match (self.targets(value, writes).next(), value.tag) {
            (None, _) => Ok(types.iter().map(|&ty| self.body.editor.undef(ty)).collect()),
            (_, Some(tag)) if self.forks(value, writes) => self.branch(tag, value, writes, types, arm),
            (Some(only), _) => arm(self, &self.narrowed(value, only.origin)),
        }
    }

    fn branch(
        &mut self,
        tag: Id,
        value: &Located<'p>,
        writes: bool,
        types: &[Id],
        arm: Arm<'_, 'p, Self>,
    ) -> Result<Ids> {
        let widened: SmallVec<[(Id, Option<Op>); 2]> = types.iter().map(|&ty| self.widened(ty)).collect();
        let mut fork = self.body.fork(tag, &self.targets(value, writes).map(|choice| choice.case).collect::<Ids>());
        for choice in self.targets(value, writes) {
            self.body.enter(&fork);
            let results = arm(self, &self.narrowed(value, choice.origin))?;
            let results = results
                .into_iter()
                .zip(&widened)
                .map(|(result, &(wide, op))| op.map_or(result, |op| self.body.apply(op, wide, [result])))
                .collect();
            self.body.leave(&mut fork, results);
            self.body.editor.check_growth()?;
        }
        let phis = self.body.join(fork, &widened.iter().map(|wide| wide.0).collect::<Ids>());
        Ok(phis
            .into_iter()
            .zip(types)
            .zip(widened)
            .map(|((phi, &ty), (_, op))| op.map_or(phi, |op| self.body.apply(op, ty, [phi])))
            .collect())
    }

    /// A type that can pass through a phi in place of `ty`, and the conversion each way if it differs.
    fn widened(&mut self, ty: Id) -> (Id, Option<Op>) {
        let editor = &mut *self.body.editor;
        let (scalar, count) =
            if let Type::Vector { element, count } = editor.kind(ty) { (element, count) } else { (ty, 1) };
        let (wide, op) = match editor.kind(scalar) {
            _ if !self.forms.storage_only.contains(ty) => return (ty, None),
            Type::Int { signed, .. } => (editor.int_type(32, signed), if signed { Op::SConvert } else { Op::UConvert }),
            Type::Float { .. } => {
                (editor.intern(Op::TypeFloat, None, vec![crate::ir::Operand::LiteralBit32(32)]), Op::FConvert)
            }
            _ => return (ty, None),
        };
        (if count > 1 { editor.vector_type(wide, count) } else { wide }, Some(op))
    }

    /// The pointers and handles that an instruction uses, those behind deferred images included.
    fn operands(&mut self, inst: &Instruction, found: &mut Vec<Operand<'p>>) -> Result<()> {
        for (position, id) in (0..inst.operands.len()).map(|position| (position, inst.id_at(position))) {
            if self.node(id).is_none() || found.iter().any(|known| known.id == id) {
                continue;
            }
            match self.value(id)? {
                Value::One(value) => found.push(Operand {
                    id,
                    value,
                    writes: pointer_use(self.body.editor, inst, position) == Use::Write,
                }),
                Value::Deferred(_) if found.len() > 16 => {
                    return Err(Diagnostic::limit("an image is made from more than 16 others"));
                }
                Value::Deferred(recipe) => self.operands(recipe, found)?,
                Value::Aggregate(aggregate) if aggregate.ty == self.body.editor.index.type_of(id) => {}
                Value::Aggregate(_) => {
                    return Err(Diagnostic::unsupported(
                        "unknown-use",
                        format!("Op{} takes a composite that holds pointers", inst.class.opname),
                    ));
                }
            }
        }
        Ok(())
    }

    /// Any other instruction with pointer or handle operands.
    pub fn access(&mut self, inst: &'m Instruction) -> Result<()> {
        let mut operands = Vec::new();
        self.operands(inst, &mut operands)?;
        let node = self.node(inst.id());
        if matches!(inst.op(), Op::SampledImage | Op::Image)
            && node.is_some()
            && operands.iter().any(|operand| operand.value.native.is_none())
        {
            let recipe = |id| if let Some(&Value::Deferred(recipe)) = self.defined(id) { Some(recipe) } else { None };
            if inst.ids_from(0).filter_map(recipe).any(|inner| inner.ids_from(0).any(|id| recipe(id).is_some())) {
                return Err(Diagnostic::limit("a chosen image is remade more than twice before it is used"));
            }
            self.define(inst.id(), Value::Deferred(inst));
            return Ok(());
        }
        let forks = operands.iter().any(|operand| self.forks(&operand.value, operand.writes));
        if forks && (node.is_some() || inst.op() == Op::FunctionCall) {
            let error = Diagnostic::unsupported(
                "unknown-use",
                format!("Op{} cannot take a pointer that is chosen at run time", inst.class.opname),
            );
            return Err(error.with_notes(
                operands
                    .iter()
                    .filter_map(|operand| self.node(operand.id))
                    .flat_map(|node| self.plan.origins.trails(node)),
            ));
        }
        let result = self.each_combination(inst, &mut operands, 0, value_type(self.body.editor, inst), forks)?;
        if let Some(result) = result.filter(|&result| result != inst.id()) {
            self.body.define_as(inst.id(), inst.ty(), result);
        }
        if let Some(node) = node {
            let native = Native { id: inst.id(), ty: inst.ty() };
            let origin = self.plan.origins.flow.graph.origins(node).first().copied().unwrap_or(Origin::NULL);
            let value = if self.plan.origins.flow.is_aggregate(inst.ty()) {
                Value::Aggregate(native)
            } else {
                Value::One(Located { native: Some(native), ..self.at(origin) })
            };
            self.define(inst.id(), value);
        }
        Ok(())
    }

    /// Settles the operands from `next` on, then emits the instruction.
    fn each_combination(
        &mut self,
        inst: &'m Instruction,
        operands: &mut [Operand<'p>],
        next: usize,
        ty: Option<Id>,
        forks: bool,
    ) -> Result<Option<Id>> {
        let Some(Operand { value, writes, .. }) = operands.get(next).copied() else {
            let result = inst.result_id.map(|id| if forks { self.body.editor.fresh_like(id) } else { id });
            self.emit_settled(inst, operands, result)?;
            return Ok(result.filter(|_| ty.is_some()));
        };
        let mut arm = |this: &mut Self, place: &Located<'p>| {
            operands[next].value = *place;
            let results = this.each_combination(inst, operands, next + 1, ty, forks);
            operands[next].value = value;
            results
        };
        if !takes_derivatives(inst) || !self.forks(&value, false) {
            return self.dispatch(&value, writes, ty, arm);
        }
        // Sampling has no effects, so every candidate is sampled, and only the results are chosen among.
        let mut sampled = Vec::new();
        for choice in self.targets(&value, false) {
            if self.plan.origins.places.get(choice.origin).is_some_and(|place| place.has_dynamic_descriptor) {
                return Err(Diagnostic::unsupported(
                    "divergent-derivative",
                    "a resource that is both chosen and indexed at run time is sampled with implicit derivatives",
                )
                .with_help("choose the index instead of the resource, or give explicit gradients"));
            }
            sampled.push(arm(self, &self.narrowed(&value, choice.origin))?);
        }
        let mut sampled = sampled.into_iter();
        self.dispatch(&value, false, ty, |_, _| Ok(sampled.next().flatten()))
    }

    /// Emits an instruction whose operands each have one place. Says whether any is non-uniform.
    fn emit_settled(&mut self, inst: &'m Instruction, operands: &[Operand<'p>], result: Option<Id>) -> Result<bool> {
        let index = self.body.editor.index;
        let mut settled = Instruction { result_id: result, ..inst.copied() };
        let (mut non_uniform, mut class) = (false, None);
        for id in settled.operands.iter_mut().filter_map(crate::ir::Operand::id_ref_any_mut) {
            let declared = index.type_of(*id);
            if let Some(&Value::Deferred(recipe)) = self.defined(*id) {
                *id = self.body.editor.fresh_like(recipe.id());
                if self.emit_settled(recipe, operands, Some(*id))? {
                    non_uniform = true;
                    self.body.mark_non_uniform(*id);
                }
            } else if let Some(Operand { value, .. }) = operands.iter().find(|operand| operand.id == *id) {
                non_uniform |= self.is_non_uniform(value);
                *id = if index.kind(declared) == Type::Handle {
                    self.handle(value)?
                } else {
                    let address = self.address(value)?;
                    class = self.body.editor.pointer(address.ty).map(|pointer| pointer.class);
                    self.check_operand(inst, address, declared)?
                };
            }
        }
        match class {
            Some(StorageClass::Function | StorageClass::Private | StorageClass::PushConstant | StorageClass::Input)
                if inst.is_atomic() && self.plan.request.rules.is_strict() =>
            {
                super::atomics::emulate(&mut self.body, &settled)?
            }
            _ => self.body.push(settled),
        }
        Ok(non_uniform)
    }

    /// Refuses a pointer that the instruction cannot take in place of the `declared` one.
    fn check_operand(&self, inst: &Instruction, address: Native, declared: Id) -> Result<Id> {
        let editor = &*self.body.editor;
        let (found, wanted) = (editor.pointer(address.ty), editor.pointer(declared));
        let class = found.map(|pointer| pointer.class);
        let why = match inst.op() {
            Op::FunctionCall if address.ty != declared => "an import's signature is fixed",
            Op::ExtInst
                if editor.ext_set(inst) == Some(ExtSet::Glsl)
                    && pointer_use(editor, inst, 2) == Use::Read
                    && class != Some(StorageClass::Input) =>
            {
                "only an Input variable can be interpolated"
            }
            Op::ArrayLength => return Ok(address.id),
            _ if found.map(|pointer| pointer.pointee) != wanted.map(|pointer| pointer.pointee) => {
                "it points to another type"
            }
            _ => return Ok(address.id),
        };
        Err(Diagnostic::unsupported(
            "unknown-use",
            format!(
                "Op{} cannot take this {:?} pointer: {why}",
                inst.class.opname,
                class.unwrap_or(StorageClass::Generic)
            ),
        ))
    }
}
