//! The state of the function at hand, its values and its variables.

use super::forms::Forms;
use super::plan::Plan;
use super::value::{Choice, Located, Native, Value, deferred_image};
use crate::analysis::flow::{Instance, Node, Origin};
use crate::analysis::logical::{Place, RootId, Source};
use crate::diag::{Diagnostic, Result};
use crate::edit::{Body, Editor};
use crate::ir::{Chain, Decoration, Defs, Id, Ids, Instruction, InstructionExt, Op, Operand, is_cast, is_chain};
use crate::repair::carriers::{Carriers, Port};
use crate::repair::lowering::Lowering;
use crate::repair::values::Values;
use bumpalo::Bump;

/// Without an instance, it rewrites the module-scope variables.
pub struct Rewriter<'e, 'p, 'i, 'm> {
    pub plan: &'p Plan<'p, 'i, 'm>,
    pub forms: Forms,
    pub body: Body<'e, 'i, 'm>,
    pub instance: Option<Instance>,
    values: Values<Value<'p, 'm>>,
    pub arena: &'p Bump,
    /// By origin: the choices of a pointer that has no other.
    pub only_choices: &'p [Choice],
}

impl<'e, 'p, 'i, 'm> Rewriter<'e, 'p, 'i, 'm> {
    pub fn new(plan: &'p Plan<'p, 'i, 'm>, arena: &'p Bump, editor: &'e mut Editor<'i, 'm>) -> Self {
        let mut body = Body::new(editor);
        body.loads_only_descriptors = plan.request.rules.is_strict();
        let only = |number| Choice { origin: Origin(number as u32), case: 0 };
        let only_choices = arena.alloc_slice_fill_with(plan.origins.places.bound(), only);
        Self { plan, forms: Forms::new(plan), body, instance: None, values: Values::default(), arena, only_choices }
    }

    #[inline(always)]
    pub fn node(&self, value: Id) -> Option<Node> {
        self.plan.origins.flow.node(self.instance, value)
    }

    #[inline]
    pub fn stored_type(&mut self, ty: Id, first: Option<Node>) -> Result<Id> {
        self.forms.stored_type(self.plan, self.body.editor, ty, first)
    }

    #[inline(always)]
    pub fn place(&self, origin: Origin) -> Result<&'p Place> {
        self.plan.origins.places.get(origin).ok_or_else(|| Diagnostic::internal("null has no address"))
    }

    /// The variable or parameter that a root is.
    #[inline]
    pub fn base(&mut self, id: RootId) -> Result<Native> {
        let is_in_scope = self.plan.origins.places.root(id).owner.is_none_or(|owner| Some(owner) == self.instance);
        match self.forms.bases[id.number()] {
            Some(base) if is_in_scope => Ok(base),
            _ => self.first_base(id, is_in_scope),
        }
    }

    fn first_base(&mut self, id: RootId, is_in_scope: bool) -> Result<Native> {
        let root = self.plan.origins.places.root(id);
        if root.source != Source::Variable || !is_in_scope {
            return Err(Diagnostic::unsupported(
                "unknown-origin",
                format!("{} cannot be named here", self.body.editor.index.label(root.id)),
            ));
        }
        let pointer = self.forms.pointer(self.plan, self.body.editor, root.whole)?;
        let ty = self.body.editor.pointer_type_like(self.body.editor.index.type_of(root.id), pointer);
        Ok(*self.forms.bases[id.number()].insert(Native { id: root.id, ty }))
    }

    /// What an instruction has made of an id so far.
    #[inline(always)]
    pub fn defined(&self, id: Id) -> Option<&Value<'p, 'm>> {
        self.values.get(&self.plan.origins.flow, id)
    }

    #[inline(always)]
    pub fn define(&mut self, id: Id, value: Value<'p, 'm>) {
        if let Some(Value::One(pointer)) = self.values.insert(&self.plan.origins.flow, id, value)
            && self.plan.has_non_uniform
        {
            pointer.is_non_uniform |= self.body.editor.index.has(id, Decoration::NonUniform);
        }
    }

    #[inline]
    pub fn value(&mut self, id: Id) -> Result<Value<'p, 'm>> {
        match self.defined(id) {
            Some(&value) => Ok(value),
            None => self.outside_value(id),
        }
    }

    /// One that no instruction of this function has given.
    #[inline(never)]
    fn outside_value(&mut self, id: Id) -> Result<Value<'p, 'm>> {
        let flow = &self.plan.origins.flow;
        let (Some(def), Some(node)) = (flow.index.get(id), self.node(id)) else {
            return Err(Diagnostic::bad_input(
                "type-mismatch",
                format!("{} is not a logical pointer", flow.index.label(id)),
            ));
        };
        let origin = flow.graph.origins(node).first().copied();
        let is_global = flow.graph.info(node).owner.is_none();
        let mut value = match (def.operation().0, origin.and_then(|origin| self.plan.origins.places.get(origin))) {
            _ if flow.is_aggregate(def.ty()) && (is_global || def.op() == Op::Undef) => {
                Value::Aggregate(self.constant(def, node)?)
            }
            (Op::Undef, _) => Value::One(Located::default()),
            _ if !is_global => {
                return Err(Diagnostic::bad_input(
                    "undefined-id",
                    format!("{} is used before it is defined", flow.index.label(id)),
                ));
            }
            (Op::ConstantNull, _) => Value::One(self.at(Origin::NULL)),
            (Op::Variable, Some(place)) => {
                Value::One(Located { native: Some(self.base(place.root)?), ..self.at(origin.unwrap_or(Origin::NULL)) })
            }
            (op, _) if is_cast(op) => self.value(def.ids_from(0).next().unwrap_or(0))?,
            _ if let Some(chain) = Chain::of(def) => {
                let mut value = self.one(chain.base)?;
                self.advance(def, Some(chain), &mut value)?;
                Value::One(value)
            }
            _ if def.op() == Op::SpecConstantOp => {
                let message = format!("{} is a pointer that depends on specialization", flow.index.label(id));
                return Err(Diagnostic::unsupported("unknown-origin", message));
            }
            _ => Value::One(Located {
                native: Some(Native { id, ty: def.ty() }),
                ..self.at(origin.unwrap_or(Origin::NULL))
            }),
        };
        if let Value::One(pointer) = &mut value {
            pointer.is_non_uniform |= flow.index.has(id, Decoration::NonUniform);
        }
        Ok(value)
    }

    #[inline(always)]
    pub fn one(&mut self, id: Id) -> Result<Located<'p>> {
        let made = match self.defined(id) {
            Some(Value::One(value)) => value,
            _ => self.other_one(id)?,
        };
        Ok(*made)
    }

    #[inline(never)]
    fn other_one(&mut self, id: Id) -> Result<&'p Located<'p>> {
        match self.value(id)? {
            Value::One(value) => Ok(self.arena.alloc(value)),
            Value::Aggregate(_) => Err(Diagnostic::bad_input(
                "type-mismatch",
                format!("{} is not a pointer", self.body.editor.index.label(id)),
            )),
            Value::Deferred(_) => Err(deferred_image()),
        }
    }

    fn variable(&mut self, inst: &'m Instruction) -> Result<Instruction> {
        let origin = self.plan.origins.flow.origins(self.instance, inst.id()).first().copied().unwrap_or(Origin::NULL);
        let native = self.base(self.place(origin)?.root)?;
        self.define(inst.id(), Value::One(Located { native: Some(native), ..self.at(origin) }));
        let mut variable = inst.copied().retyped(native.ty);
        if let Some(initializer) = inst.initializer()
            && let Some(pointer) = self.body.editor.pointer(native.ty)
        {
            let stored = self.stored(initializer, self.plan.origins.places.cells(origin), pointer.pointee)?;
            if self.body.editor.def(stored).is_none() {
                return Err(Diagnostic::unsupported(
                    "initializer",
                    "the initializer cannot be rewritten as a constant",
                )
                .with_help("store the value at the start of the function instead"));
            }
            variable.operands[1] = Operand::IdRef(stored);
        }
        Ok(variable)
    }

    pub fn global_variable(&mut self, inst: &'m Instruction) -> Result<()> {
        let variable = if inst.op() == Op::Variable { self.variable(inst)? } else { return Ok(()) };
        if (variable.result_type, &variable.operands) != (inst.result_type, &inst.operands) {
            self.body.editor.define(variable);
        }
        self.body.clear();
        Ok(())
    }

    #[inline(never)]
    fn rarer_instruction(&mut self, inst: &'m Instruction, result: Option<Node>) -> Result<()> {
        match (inst.op(), result) {
            (Op::Variable, _) => self.variable(inst).map(|variable| self.body.push(variable)),
            (Op::Undef, _) => Ok(()),
            (Op::CompositeConstruct | Op::CompositeInsert | Op::CompositeExtract | Op::CopyLogical, _) => {
                self.composite(inst)
            }
            (Op::CopyObject, _) if self.plan.origins.flow.is_aggregate(inst.ty()) => self.composite(inst),
            (Op::CopyObject, Some(node)) if self.node(inst.id_at(0)).is_none() => self.view(inst, node),
            (op, Some(node))
                if self.plan.origins.flow.slots.is_leaf(inst.ty())
                    && (op == Op::ImageTexelPointer || is_cast(op) && self.node(inst.id_at(0)).is_some()) =>
            {
                self.derive(inst, node)
            }
            (Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff, _) => self.compare(inst),
            (Op::CopyMemory, _) if inst.ids_from(0).take(2).all(|id| self.node(id).is_some()) => self.copy_memory(inst),
            _ if self.body.editor.is_informative(inst) => self.mention(inst),
            _ => self.access(inst),
        }
    }

    /// Debug information can name a whole variable or a real pointer. Otherwise the variable that
    /// it describes is left without a location, as after optimization.
    fn mention(&mut self, inst: &'m Instruction) -> Result<()> {
        let mut kept = inst.clone();
        let is_declaration = self.body.editor.debug_op(inst) == Some(crate::ir::DebugOp::Declare);
        for id in kept.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
            if self.node(*id).is_none() {
                continue;
            }
            let is_parameter = self.body.editor.op_of(*id) == Op::FunctionParameter;
            *id = match self.value(*id) {
                Ok(Value::Aggregate(found)) => found.id,
                Ok(Value::One(Located { native: Some(native), .. }))
                    if native.id == *id
                        && (!is_declaration || is_parameter || self.body.editor.op_of(*id) == Op::Variable) =>
                {
                    *id
                }
                Ok(Value::One(value)) if let Some(whole) = self.whole_variable(&value).filter(|_| is_declaration) => {
                    whole
                }
                _ => return Ok(()),
            };
        }
        self.body.push(kept);
        Ok(())
    }

    fn whole_variable(&mut self, value: &Located<'p>) -> Option<Id> {
        let place = self
            .plan
            .origins
            .places
            .get(value.origin())
            .filter(|place| value.choices.len() == 1 && !value.is_real && place.is_whole())?;
        self.base(place.root).ok().map(|base| base.id)
    }
}

impl<'e, 'i: 'e, 'm: 'i> Lowering<'e, 'i, 'm> for Rewriter<'e, '_, 'i, 'm> {
    fn body(&mut self) -> &mut Body<'e, 'i, 'm> {
        &mut self.body
    }

    fn enter(&mut self, instance: Instance) {
        self.instance = Some(instance);
        self.values.enter(&self.plan.origins.flow, instance);
    }

    fn carriers(&mut self, node: Node, ty: Id) -> Result<Carriers> {
        self.carriers_of(node, ty)
    }

    fn split(&mut self, value: Id, port: &Port, parts: &mut Ids) -> Result<()> {
        self.split_at(value, port, parts)
    }

    fn bind(&mut self, value: Id, port: &Port, parts: &[Id]) -> Result<()> {
        self.bind_at(value, port, parts)
    }

    fn is_optional(&self, inst: &Instruction) -> bool {
        let flow = &self.plan.origins.flow;
        flow.slots.is_leaf(inst.ty()) && self.node(inst.id()).is_some_and(|node| !self.plan.is_real(node))
    }

    fn distinction(&self) -> Vec<u32> {
        self.instance.map_or(Vec::new(), |instance| self.plan.chosen_buffers(instance))
    }

    fn is_sound(&mut self, inst: &'m Instruction) -> Result<bool> {
        self.is_plainly_right(inst)
    }

    #[inline]
    fn instruction(&mut self, inst: &'m Instruction, result: Option<Node>) -> Result<()> {
        match (inst.op(), result) {
            (Op::Load, _) if self.node(inst.id_at(0)).is_some() => self.load(inst, result),
            (Op::Store, _) if self.node(inst.id_at(0)).is_some() => self.store(inst),
            (op, Some(node)) if is_chain(op) && self.plan.origins.flow.slots.is_leaf(inst.ty()) => {
                self.derive(inst, node)
            }
            (_, None) if !inst.ids_from(0).any(|id| self.node(id).is_some()) => {
                self.body.push(inst.copied());
                Ok(())
            }
            _ => self.rarer_instruction(inst, result),
        }
    }
}
