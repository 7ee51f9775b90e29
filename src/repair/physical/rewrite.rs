//! The state of the function at hand, its variables, aggregates and parameters.

use super::plan::{Encoding, Plan};
use super::pointer::Form;
use crate::analysis::NearMap;
use crate::analysis::flow::{Instance, Node, Site};
use crate::analysis::physical::Classes;
use crate::diag::{Diagnostic, Result};
use crate::edit::{Body, Editor};
use crate::ir::opcodes::is_integer_comparison;
use crate::ir::{
    Chain, Defs, Id, IdMap, Ids, Instruction, InstructionExt, Op, Operand, StorageClass, Type, id_operands,
    instruction, is_cast,
};
use crate::repair::carriers::{Carriers, Port};
use crate::repair::lowering::Lowering;
use crate::repair::values::Values;

/// Without an instance, it rewrites the module-scope constants and variables.
pub struct Rewriter<'e, 'p, 'i, 'm> {
    pub plan: &'p Plan<'p, 'i, 'm>,
    pub body: Body<'e, 'i, 'm>,
    pub instance: Option<Instance>,
    /// The pointers that are no longer as declared.
    forms: Values<Form>,
    /// What has become of declared types, or 0; and of pointer types in each class.
    pub settled_types: IdMap<Id>,
    pub types_in_class: NearMap<StorageClass, Id>,
}

impl<'e, 'p, 'i, 'm> Rewriter<'e, 'p, 'i, 'm> {
    pub fn new(plan: &'p Plan<'p, 'i, 'm>, editor: &'e mut Editor<'i, 'm>) -> Self {
        let (forms, settled_types, types_in_class) = Default::default();
        Self { plan, body: Body::new(editor), instance: None, forms, settled_types, types_in_class }
    }

    pub fn globals(&mut self) -> Result<()> {
        let index = self.body.editor.index;
        for inst in index
            .module
            .types_global_values
            .iter()
            .filter(|inst| inst.is_variable() || inst.op().is_constant() || inst.op() == Op::Undef)
        {
            if self.is_affected(inst) {
                self.rewrite(inst).map_err(|error| error.at(index.quote(inst)))?;
            }
        }
        Ok(())
    }

    pub fn node(&self, value: Id) -> Option<Node> {
        self.plan.origins.flow.node(self.instance, value)
    }

    pub fn is_open(&self, ty: Id) -> bool {
        self.plan.is_open(ty)
    }

    pub fn declared(&self, value: Id) -> Id {
        self.body.editor.index.type_of(value)
    }

    pub fn classes(&self, value: Id) -> Classes {
        self.node(value).map_or_else(Classes::default, |node| self.plan.origins.classes(node))
    }

    #[inline(always)]
    fn defined(&self, value: Id) -> Option<Form> {
        self.forms.get(&self.plan.origins.flow, value).copied()
    }

    #[inline(always)]
    pub fn is_rewritten(&self, value: Id) -> bool {
        self.node(value).is_some() && (self.defined(value).is_some() || self.is_open(self.declared(value)))
    }

    #[inline]
    fn is_affected(&self, inst: &Instruction) -> bool {
        let holds_open = |ty| self.body.editor.index.pointer(ty).is_some_and(|pointer| self.is_open(pointer.pointee));
        let converted_to = || self.body.editor.index.pointer(inst.ty()).map(|pointer| pointer.class);
        self.is_open(inst.ty())
            || inst.ids_from(0).any(|id| self.is_rewritten(id))
            || match inst.operation().0 {
                Op::Variable | Op::UntypedVariableKHR => holds_open(inst.ty()),
                Op::Store => holds_open(self.declared(inst.id_at(0))),
                Op::ConvertUToPtr | Op::Bitcast => inst.ids_from(0).any(|id| {
                    self.classes(id).needs_tag() || converted_to().is_some_and(|class| self.may_have_tag(id, class))
                }),
                _ => false,
            }
    }

    #[inline(always)]
    pub fn form(&mut self, value: Id) -> Result<Form> {
        self.defined(value).map_or_else(|| self.declared_form(value), Ok)
    }

    fn declared_form(&mut self, value: Id) -> Result<Form> {
        let (declared, index) = (self.declared(value), self.body.editor.index);
        match index.pointer(declared) {
            Some(_) if matches!(index.op_of(value), Op::ConstantNull | Op::Undef) => Ok(Form::Null),
            Some(pointer) if !self.is_open(declared) => {
                let is_certain = index.op_of(value) == Op::Variable;
                Ok(Form::Typed { id: value, ty: self.settled(declared), class: pointer.class, nullable: !is_certain })
            }
            Some(_) => Err(Diagnostic::bad_input(
                "undefined-id",
                format!("{} is used before it is defined", index.label(value)),
            )),
            None => Err(Diagnostic::bad_input("type-mismatch", format!("{} is not a pointer", index.label(value)))),
        }
    }

    /// Any value, as the type that it is declared with.
    pub fn as_declared(&mut self, value: Id, declared: Id) -> Result<Id> {
        if !self.is_rewritten(value) {
            return Ok(value);
        }
        let (form, ty) = (self.form(value)?, self.settled(declared));
        Ok(self.typed(form, ty))
    }

    /// Emits an operation; at module scope, as a specialization constant.
    pub fn put(&mut self, op: Op, ty: Id, id: Id, operands: Vec<Operand>) -> Id {
        if self.instance.is_none() {
            return self.put_global(op, ty, id, operands);
        }
        self.body.push(instruction(op, Some(ty), Some(id), operands));
        id
    }

    #[cold]
    fn put_global(&mut self, op: Op, ty: Id, id: Id, mut operands: Vec<Operand>) -> Id {
        let is_definition = op.is_constant() || op == Op::Variable;
        operands.splice(..0, (!is_definition).then_some(Operand::LiteralSpecConstantOpInteger(op)));
        self.body.editor.define(instruction(
            if is_definition { op } else { Op::SpecConstantOp },
            Some(ty),
            Some(id),
            operands,
        ))
    }

    pub fn compute(&mut self, op: Op, ty: Id, operands: &[Id]) -> Id {
        let id = self.body.editor.fresh();
        self.put(op, ty, id, id_operands(operands.iter().copied()))
    }

    /// Makes `value` an instruction's result.
    pub fn define(&mut self, inst: &Instruction, value: Id) {
        let ty = self.settled(inst.ty());
        match self.body.editor.def(value).cloned() {
            _ if self.instance.is_some() => self.body.define_as(inst.id(), ty, value),
            Some(def) if def.op().is_constant() => {
                self.body.editor.define(Instruction { result_id: inst.result_id, ..def });
            }
            _ => drop(self.put(Op::Bitcast, ty, inst.id(), id_operands([value]))),
        }
    }

    /// Makes a pointer an instruction's result.
    pub fn define_pointer(&mut self, inst: &Instruction, form: Form) {
        if !self.is_open(inst.ty()) {
            let ty = self.settled(inst.ty());
            let typed = self.typed(form, ty);
            return self.define(inst, typed);
        }
        let classes = self.classes(inst.id());
        let form = match form {
            Form::Typed { id, ty, class, .. } => Form::Typed { id, ty, class, nullable: classes.nullable },
            other => other,
        };
        self.forms.insert(&self.plan.origins.flow, inst.id(), form);
    }

    fn variable(&mut self, inst: &'m Instruction) -> Result<()> {
        let Some(pointer) = self.body.editor.index.pointer(inst.ty()) else { return Ok(()) };
        let content = self.plan.origins.content(self.instance, inst.id()).filter(|_| self.is_open(pointer.pointee));
        // A variable that holds pointers of one class says so in its type.
        let pointee = match content.map(|node| self.plan.encoding(node)) {
            Some(Encoding::Plain(class)) => self.in_class(pointer.pointee, class),
            _ => self.settled(pointer.pointee),
        };
        let ty = self.body.editor.pointer_type_like(inst.ty(), crate::ir::Pointer { pointee, ..pointer });
        let mut operands = inst.copied().operands;
        if let Some(value) =
            inst.initializer().filter(|&value| self.is_rewritten(value) || self.is_open(pointer.pointee))
        {
            let (instance, form) = (self.instance.take(), self.form(value));
            let transit =
                self.plan.origins.in_transit(Site { instance, inst }, value).filter(|_| self.is_open(pointer.pointee));
            let stored = form.map(|form| self.as_bits(form, pointer.pointee, transit, pointee));
            self.instance = instance;
            operands[1] = Operand::IdRef(stored?);
        }
        self.put(Op::Variable, ty, inst.id(), operands);
        if self.is_open(inst.ty()) || ty != self.settled(inst.ty()) {
            self.forms.insert(
                &self.plan.origins.flow,
                inst.id(),
                Form::Typed { id: inst.id(), ty, class: pointer.class, nullable: false },
            );
        }
        Ok(())
    }

    /// A pointer as a value of type `ty` in memory or in an aggregate, encoded as at `node`.
    pub fn as_bits(&mut self, form: Form, declared: Id, node: Option<Node>, ty: Id) -> Id {
        let class = self.body.editor.pointer(ty).map(|pointer| pointer.class);
        let own = if let Form::Typed { class, .. } = form { class } else { StorageClass::CrossWorkgroup };
        let encoding = node.map_or(Encoding::Plain(class.unwrap_or(own)), |node| self.plan.encoding(node));
        match class {
            Some(class) if encoding == Encoding::Plain(class) => self.typed(form, ty),
            Some(_) => {
                let bits = self.encode(form, declared, encoding);
                self.compute(Op::ConvertUToPtr, ty, &[bits])
            }
            None => self.encode(form, declared, encoding),
        }
    }

    /// Builds an aggregate, or puts a value into one.
    fn construct(&mut self, inst: &'m Instruction) -> Result<()> {
        let (flow, (op, operands)) = (&self.plan.origins.flow, inst.operation());
        let mut operands = operands.to_vec();
        let literals: Vec<u32> = (0..inst.operands.len()).filter_map(|position| inst.literal_at(position)).collect();
        for (number, id) in (0..).zip(operands.iter_mut().filter_map(Operand::id_ref_any_mut)) {
            let path = if op == Op::CompositeInsert { literals.clone() } else { vec![number] };
            if let Some((declared, slot)) =
                flow.slots.descend(flow.index, inst.ty(), path.into_iter()).filter(|_| self.is_rewritten(*id))
            {
                let (form, ty) = (self.form(*id)?, self.settled(declared));
                let node = self.node(inst.id()).map(|first| first.slot(slot)).filter(|_| self.is_open(declared));
                *id = self.as_bits(form, declared, node, ty);
            }
        }
        self.put(op, inst.ty(), inst.id(), operands);
        Ok(())
    }

    fn extract(&mut self, inst: &'m Instruction) -> Result<()> {
        let (flow, composite) = (&self.plan.origins.flow, inst.ids_from(0).next().unwrap_or(0));
        let slot = flow.slots.descend(
            flow.index,
            self.declared(composite),
            (0..inst.operands.len()).filter_map(|position| inst.literal_at(position)),
        );
        let (Some((_, slot)), Some(first)) = (slot, self.node(composite)) else {
            return Err(Diagnostic::bad_input("type-mismatch", "the composite holds no such pointer"));
        };
        let (ty, id, integer) = (self.settled(inst.ty()), self.body.editor.fresh(), self.integer_type());
        self.put(Op::CompositeExtract, ty, id, inst.operation().1.to_vec());
        let bits = if ty == integer { id } else { self.compute(Op::ConvertPtrToU, integer, &[id]) };
        let form = self.decode(bits, self.classes(inst.id()), inst.ty(), self.plan.encoding(first.slot(slot)));
        self.define_pointer(inst, form);
        Ok(())
    }

    #[inline(always)]
    fn rewrite(&mut self, inst: &'m Instruction) -> Result<()> {
        match inst.op() {
            Op::Load | Op::Store if self.instance.is_some() => self.access(inst),
            _ => self.rewrite_other(inst),
        }
    }

    fn rewrite_other(&mut self, inst: &'m Instruction) -> Result<()> {
        let first = inst.ids_from(0).next().unwrap_or(0);
        match inst.operation().0 {
            Op::Variable => self.variable(inst),
            Op::ConstantNull | Op::Undef => Ok(()),
            _ if let Some(chain) = Chain::of(inst) => self.chain(inst, chain),
            op if is_cast(op) || matches!(op, Op::ConvertPtrToU | Op::ConvertUToPtr) => {
                if [first, inst.id()]
                    .iter()
                    .all(|&id| !matches!(self.body.editor.index.kind(self.declared(id)), Type::Pointer(_)))
                {
                    self.put(op, inst.ty(), inst.id(), id_operands([first]));
                    return Ok(());
                }
                self.convert(inst, first)
            }
            Op::CompositeConstruct | Op::CompositeInsert | Op::ConstantComposite | Op::SpecConstantComposite => {
                self.construct(inst)
            }
            Op::CompositeExtract => self.extract(inst),
            _ if self.instance.is_none() => Err(Diagnostic::unsupported(
                "initializer",
                "this constant uses a Generic pointer in a way that cannot be rewritten",
            )),
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => self.compare(inst),
            Op::GenericPtrMemSemantics => self.memory_semantics(inst),
            _ => self.access(inst),
        }
    }
}

impl<'e, 'i: 'e, 'm: 'i> Lowering<'e, 'i, 'm> for Rewriter<'e, '_, 'i, 'm> {
    fn body(&mut self) -> &mut Body<'e, 'i, 'm> {
        &mut self.body
    }

    fn enter(&mut self, instance: Instance) {
        self.instance = Some(instance);
        self.forms.enter(&self.plan.origins.flow, instance);
    }

    fn carriers(&mut self, node: Node, ty: Id) -> Result<Carriers> {
        let classes = self.plan.origins.classes(node);
        Ok(match classes.only() {
            _ if !self.is_open(ty) => Carriers::Itself(self.settled(ty)),
            Some(class) => Carriers::Itself(self.in_class(ty, class)),
            None if classes.is_mixed() => Carriers::TagAndAddress { integer: self.integer_type() },
            None => Carriers::NONE,
        })
    }

    fn split(&mut self, value: Id, port: &Port, parts: &mut Ids) -> Result<()> {
        match port.carriers {
            Carriers::Itself(_) if !self.is_open(port.declared) => parts.push(self.as_declared(value, port.declared)?),
            Carriers::Itself(ty) => parts.push(self.form(value).map(|form| self.typed(form, ty))?),
            Carriers::TagAndAddress { .. } => parts.extend_from_slice(&self.form(value).map(|form| self.tagged(form))?),
            _ => {}
        }
        Ok(())
    }

    fn bind(&mut self, value: Id, port: &Port, parts: &[Id]) -> Result<()> {
        let classes = self.plan.origins.classes(port.node);
        let form = match (parts, classes.only()) {
            _ if !self.is_open(port.declared) => return Ok(()),
            (&[id], Some(class)) => Form::Typed { id, ty: port.carriers.ty(0), class, nullable: classes.nullable },
            (&[tag, address], _) => Form::Tagged { tag, address, classes },
            _ => Form::Null,
        };
        self.forms.insert(&self.plan.origins.flow, value, form);
        Ok(())
    }

    fn is_optional(&self, inst: &Instruction) -> bool {
        inst.op() == Op::ConvertPtrToU
    }

    fn is_sound(&mut self, inst: &'m Instruction) -> Result<bool> {
        let has_tag = |id| self.node(id).is_some_and(|node| self.plan.encoding(node) == Encoding::Tagged);
        Ok(!self.is_affected(inst) && !inst.ids_from(0).any(has_tag))
    }

    fn instruction(&mut self, inst: &'m Instruction, _: Option<Node>) -> Result<()> {
        let compares_integers = inst.op() == Op::ISub || is_integer_comparison(inst.op());
        match () {
            () if self.is_affected(inst) => return self.rewrite(inst),
            () if compares_integers
                && let Some(operands) = self.untagged_pair(inst)?.or_else(|| self.pair_with_named(inst)) =>
            {
                self.put(inst.op(), inst.ty(), inst.id(), id_operands(operands));
            }
            () if inst.op() == Op::BitwiseXor
                && let Some(operands) = self.pair_with_named(inst) =>
            {
                self.put(inst.op(), inst.ty(), inst.id(), id_operands(operands));
            }
            () => self.body.push(inst.copied()),
        }
        Ok(())
    }
}
