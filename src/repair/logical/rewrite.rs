//! The state of one function while it is written, its variables and its parameters.

use super::forms::Forms;
use super::plan::Plan;
use super::value::{Located, Native, Value};
use crate::analysis::flow::{Instance, Node, Origin, Role};
use crate::analysis::logical::{RootId, Shape, Source};
use crate::diag::{Diagnostic, Result};
use crate::edit::{Body, Editor};
use crate::ir::{
    Chain, Decoration, Defs, Id, Ids, Instruction, InstructionExt, Op, Operand, Pointer, ScratchMap, is_cast, is_chain,
};
use crate::repair::carriers::{Carrier, Carriers};
use crate::repair::lowering::Lowering;
use bumpalo::Bump;
use smallvec::smallvec;

pub struct Rewriter<'e, 'p, 'i, 'm> {
    pub plan: &'p Plan<'p, 'i, 'm>,
    pub forms: &'e mut Forms,
    pub body: Body<'e, 'i, 'm>,
    pub instance: Option<Instance>,
    pub values: &'e mut ScratchMap<Value<'p, 'm>>,
    pub arena: &'p Bump,
}

impl<'e, 'p, 'i, 'm> Rewriter<'e, 'p, 'i, 'm> {
    pub fn new(
        plan: &'p Plan<'p, 'i, 'm>,
        forms: &'e mut Forms,
        values: &'e mut ScratchMap<Value<'p, 'm>>,
        arena: &'p Bump,
        editor: &'e mut Editor<'i, 'm>,
        instance: Option<Instance>,
    ) -> Self {
        values.clear();
        let mut body = Body::new(editor);
        body.loads_only_descriptors = plan.request.rules.is_strict();
        Self { plan, forms, body, instance, values, arena }
    }

    #[inline(always)]
    pub fn node(&self, value: Id) -> Option<Node> {
        self.plan.origins.flow.node(self.instance, value)
    }

    pub fn stored_type(&mut self, ty: Id, first: Option<Node>) -> Result<Id> {
        self.forms.stored_type(self.plan, self.body.editor, ty, first)
    }

    /// The variable or parameter that a root is.
    pub fn base(&mut self, id: RootId) -> Result<Native> {
        let root = self.plan.origins.places.root(id);
        let is_in_scope = root.owner.is_none_or(|owner| Some(owner) == self.instance);
        if let Some(base) = self.forms.bases[id.number()].filter(|_| is_in_scope) {
            return Ok(base);
        }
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

    #[inline]
    pub fn value(&mut self, id: Id) -> Result<Value<'p, 'm>> {
        let mut value = match self.values.get(id) {
            Some(&value) => value,
            None => self.outside_value(id)?,
        };
        if let Value::One(pointer) = &mut value
            && self.body.editor.index.has(id, Decoration::NonUniform)
        {
            pointer.is_non_uniform = true;
        }
        Ok(value)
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
        Ok(match (def.operation().0, origin.and_then(|origin| self.plan.origins.places.get(origin))) {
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
                self.advance(def, &mut value)?;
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
        })
    }

    #[inline(always)]
    pub fn one(&mut self, id: Id) -> Result<Located<'p>> {
        match self.values.get(id) {
            Some(&Value::One(value)) if self.body.editor.index.decorations(id).is_empty() => Ok(value),
            _ => self.other_one(id),
        }
    }

    #[inline(never)]
    fn other_one(&mut self, id: Id) -> Result<Located<'p>> {
        match self.value(id)? {
            Value::One(value) => Ok(value),
            Value::Aggregate(_) => Err(Diagnostic::bad_input(
                "type-mismatch",
                format!("{} is not a pointer", self.body.editor.index.label(id)),
            )),
            Value::Deferred(_) => Err(Diagnostic::unsupported(
                "unknown-origin",
                "an image that is made from a chosen resource cannot be passed on",
            )),
        }
    }

    fn variable(&mut self, inst: &'m Instruction) -> Result<Instruction> {
        let origin = self.plan.origins.flow.origins(self.instance, inst.id()).first().copied().unwrap_or(Origin::NULL);
        let native = self.address(&self.at(origin))?;
        self.values.insert(inst.id(), Value::One(Located { native: Some(native), ..self.at(origin) }));
        let mut variable = Instruction { result_type: Some(native.ty), ..inst.clone() };
        if let Some((initializer, pointer)) = inst.initializer().zip(self.body.editor.pointer(native.ty)) {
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
        Ok(())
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
            .filter(|place| value.choices.len() == 1 && !value.is_real && place.path.is_empty())?;
        self.base(place.root).ok().map(|base| base.id)
    }

    /// The parameter that stands for a variable, if `node` is one.
    fn formal(&self, node: Node) -> Option<(Origin, RootId)> {
        let graph = &self.plan.origins.flow.graph;
        let origin = graph.origins(node).first().copied().filter(|_| graph.info(node).role == Role::Direct)?;
        Some((origin, self.plan.origins.places.get(origin)?.root))
    }

    /// Declarations are assumed not to alias, so what a parameter could alias must now say so itself.
    fn inherit_aliased(&mut self, parameter: Id, node: Node) {
        let index = self.body.editor.index;
        for root in self
            .plan
            .places(node)
            .map(|place| self.plan.origins.places.root(place.root))
            .filter(|_| index.has(parameter, Decoration::Aliased))
        {
            if root.owner.is_none() && !index.has(root.id, Decoration::Restrict) {
                self.body.editor.flag(root.id, Decoration::Aliased);
            }
        }
    }
}

impl<'e, 'i: 'e, 'm: 'i> Lowering<'e, 'i, 'm> for Rewriter<'e, '_, 'i, 'm> {
    fn body(&mut self) -> &mut Body<'e, 'i, 'm> {
        &mut self.body
    }

    fn into_body(self) -> Body<'e, 'i, 'm> {
        self.body
    }

    fn carriers(&mut self, node: Node, ty: Id) -> Result<Carriers> {
        let places = &self.plan.origins.places;
        let (mut carriers, shape) = if let Some((origin, root)) = self.formal(node) {
            let (root, indices) = (places.root(root), places.get(origin).map_or(0, |place| place.indices));
            let Pointer { class, pointee } = self.forms.pointer(self.plan, self.body.editor, root.whole)?;
            let ty = if root.source == Source::HandleParameter {
                pointee
            } else {
                self.body.editor.pointer_type_like(ty, Pointer { class, pointee })
            };
            (
                smallvec![Carrier { ty, suffix: (origin != root.whole).then_some(".base") }],
                Shape { tagged: false, indices },
            )
        } else if self.plan.origins.flow.is_aggregate(ty) || !self.plan.is_lowered(node) {
            return Ok(smallvec![Carrier { ty: self.stored_type(ty, Some(node))?, suffix: None }]);
        } else {
            (Carriers::new(), Forms::own_shape(self.plan, node))
        };
        for number in 0..shape.len() {
            carriers.push(Carrier {
                ty: self.body.editor.uint_type(),
                suffix: Some(if shape.tagged && number == 0 { ".tag" } else { ".index" }),
            });
        }
        Ok(carriers)
    }

    fn split(&mut self, value: Id, node: Node, ty: Id) -> Result<Ids> {
        let (places, carriers) = (&self.plan.origins.places, self.carriers(node, ty)?);
        let Some((origin, root)) = self.formal(node) else {
            return match carriers[..] {
                [Carrier { ty, suffix: None }] => Ok(smallvec![self.stored(value, Some(node), ty)?]),
                _ => self.one(value).and_then(|value| self.integers(&value, Forms::own_shape(self.plan, node))),
            };
        };
        let argument = self.one(value)?;
        if places.root(root).source == Source::HandleParameter {
            return Ok(smallvec![self.handle(&argument)?]);
        }
        let Some(place) = places
            .get(argument.origin())
            .filter(|place| !argument.is_real && (origin != places.root(root).whole || place.path.is_empty()))
        else {
            return Ok(smallvec![self.native_as(&argument, carriers[0].ty)?]);
        };
        let base = match argument.native.filter(|_| places.root(place.root).source == Source::Opaque) {
            Some(native) => native,
            None => self.base(place.root)?,
        };
        if base.ty != carriers[0].ty {
            return Err(Diagnostic::unsupported(
                "type-mismatch",
                "the argument's pointer type is a duplicate of the parameter's, with other decorations",
            ));
        }
        Ok([base.id]
            .into_iter()
            .chain(self.integers(&argument, Shape { tagged: false, indices: carriers.len() as u32 - 1 })?)
            .collect())
    }

    fn bind(&mut self, value: Id, node: Node, ty: Id, ids: &[Id]) -> Result<()> {
        let carriers = self.carriers(node, ty)?;
        let bound = match (self.formal(node), &carriers[..]) {
            (Some((origin, root)), &[Carrier { ty, suffix }, ..]) => {
                let base = Native { id: ids[0], ty };
                self.forms.bases[root.number()] = Some(base);
                // Two parts of one variable were distinct; two parameters for all of it are not.
                if suffix.is_some()
                    && self.instance.is_some_and(|own| {
                        self.plan
                            .origins
                            .flow
                            .function(own)
                            .parameters
                            .iter()
                            .filter(|other| self.node(other.id()).is_some())
                            .count()
                            > 1
                    })
                {
                    self.body.editor.flag(base.id, Decoration::Aliased);
                }
                Value::One(Located {
                    native: suffix.is_none().then_some(base),
                    indices: self.arena.alloc_slice_copy(&ids[1..]),
                    ..self.at(origin)
                })
            }
            (None, &[Carrier { ty: stored, suffix: None }]) if self.plan.origins.flow.is_aggregate(ty) => {
                Value::Aggregate(Native { id: ids[0], ty: stored })
            }
            (None, [Carrier { suffix: None, .. }]) => Value::One(self.real(node, ids[0])?),
            _ => {
                self.inherit_aliased(value, node);
                Value::One(self.of_integers(node, Forms::own_shape(self.plan, node), ids))
            }
        };
        self.values.insert(value, bound);
        Ok(())
    }

    fn is_sound(&mut self, inst: &'m Instruction) -> Result<bool> {
        self.is_plainly_right(inst)
    }

    fn instruction(&mut self, inst: &'m Instruction, result: Option<Node>) -> Result<()> {
        if result.is_none() && !inst.ids_from(0).any(|id| self.node(id).is_some()) {
            self.body.push(inst.clone());
            return Ok(());
        }
        let is_aggregate = result.is_some() && self.plan.origins.flow.is_aggregate(inst.ty());
        match (inst.op(), result) {
            (Op::Variable, _) => self.variable(inst).map(|variable| self.body.push(variable)),
            (Op::Undef, _) => Ok(()),
            (Op::CompositeConstruct | Op::CompositeInsert | Op::CompositeExtract | Op::CopyLogical, _) => {
                self.composite(inst)
            }
            (Op::CopyObject, _) if self.plan.origins.flow.is_aggregate(inst.ty()) => self.composite(inst),
            (Op::CopyObject, Some(node)) if self.node(inst.id_at(0)).is_none() => self.view(inst, node),
            (op, Some(node))
                if !is_aggregate
                    && (op == Op::ImageTexelPointer
                        || is_cast(op) && self.node(inst.id_at(0)).is_some()
                        || is_chain(op)) =>
            {
                self.derive(inst, node)
            }
            (Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff, _) => self.compare(inst),
            (Op::Load, _) if self.node(inst.id_at(0)).is_some() => self.load(inst),
            (Op::Store, _) if self.node(inst.id_at(0)).is_some() => self.store(inst),
            (Op::CopyMemory, _) if inst.ids_from(0).take(2).all(|id| self.node(id).is_some()) => self.copy_memory(inst),
            _ if self.body.editor.is_informative(inst) => self.mention(inst),
            _ => self.access(inst),
        }
    }
}
