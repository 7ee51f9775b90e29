//! Structs and arrays that hold pointers, as values and as constants.

use super::rewrite::Rewriter;
use super::value::{Native, Value, deferred_image};
use crate::analysis::flow::Node;
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, Id, Ids, Instruction, InstructionExt, Op, Operand};

impl<'p, 'm> Rewriter<'_, 'p, '_, 'm> {
    pub fn constant(&mut self, def: &'m Instruction, first: Node) -> Result<Native> {
        let ty = self.stored_type(def.ty(), Some(first))?;
        let id = match def.op() {
            _ if let Some(&known) = self.forms.constants.get(&def.id()) => known,
            Op::Undef => self.body.editor.undef(ty),
            Op::ConstantNull => self.body.editor.null(ty),
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let parts = self.stored_parts(def, first)?;
                let id = if ty == def.ty() && def.ids_from(0).eq(parts.iter().copied()) {
                    def.id()
                } else {
                    self.body.composite(ty, &parts)
                };
                self.forms.constants.extend(self.body.editor.op_of(id).is_constant().then_some((def.id(), id)));
                id
            }
            _ => {
                return Err(Diagnostic::unsupported(
                    "unknown-origin",
                    "this constant holds pointers in a way that cannot be rewritten",
                )
                .at(self.body.editor.index.quote(def)));
            }
        };
        Ok(Native { id, ty })
    }

    /// The constituents of a composite whose first node is `first`.
    fn stored_parts(&mut self, inst: &Instruction, first: Node) -> Result<Ids> {
        let flow = &self.plan.origins.flow;
        self.body.editor.check_growth()?;
        let mut parts = Ids::new();
        for (number, value) in (0..).zip(inst.ids_from(0)) {
            let ty = flow.index.part(inst.ty(), number).unwrap_or(0);
            let node = (flow.slots.width(ty) > 0).then(|| first.slot(flow.slots.offset(inst.ty(), number)));
            let wanted = self.stored_type(ty, node)?;
            parts.push(self.stored(value, node, wanted)?);
        }
        Ok(parts)
    }

    /// Any value as a `wanted`, which is the new type of what has its first node at `node`.
    #[inline]
    pub fn stored(&mut self, value: Id, node: Option<Node>, wanted: Id) -> Result<Id> {
        match node {
            None => self.body.convert(value, self.body.editor.index.type_of(value), wanted),
            Some(node) => self.stored_pointers(value, node, wanted),
        }
    }

    fn stored_pointers(&mut self, value: Id, node: Node, wanted: Id) -> Result<Id> {
        match self.value(value)? {
            Value::Aggregate(found) => self.body.convert(found.id, found.ty, wanted),
            Value::One(pointer) => self.pack(&pointer, node),
            Value::Deferred(_) => Err(deferred_image()),
        }
    }

    /// Records an instruction's result, given in its stored form.
    #[inline]
    pub fn define_stored(&mut self, inst: &Instruction, node: Option<Node>, ty: Id, stored: Id) -> Result<()> {
        let is_leaf = self.plan.origins.flow.slots.is_leaf(inst.ty());
        let keeps_id = node.is_none_or(|node| !is_leaf || !self.plan.is_lowered(node));
        if keeps_id && stored != inst.id() {
            self.body.define_as(inst.id(), ty, stored);
        }
        let value = match node {
            None => return Ok(()),
            Some(node) if is_leaf => Value::One(self.unpack(if keeps_id { inst.id() } else { stored }, node)?),
            Some(_) => Value::Aggregate(Native { id: inst.id(), ty }),
        };
        self.define(inst.id(), value);
        Ok(())
    }

    pub fn composite(&mut self, inst: &'m Instruction) -> Result<()> {
        let (flow, node) = (&self.plan.origins.flow, self.node(inst.id()));
        let ty = self.stored_type(inst.ty(), node)?;
        let path = || (0..inst.operands.len()).filter_map(|position| inst.literal_at(position));
        let mut operands = inst.copied().operands;
        match (inst.op(), node) {
            (Op::CompositeConstruct, Some(first)) => operands
                .iter_mut()
                .zip(&self.stored_parts(inst, first)?)
                .for_each(|(old, &new)| *old = Operand::IdRef(new)),
            (Op::CompositeInsert, Some(first))
                if let Some((part, slot)) = flow.slots.descend(flow.index, inst.ty(), path()) =>
            {
                let part_node = (flow.slots.width(part) > 0).then(|| first.slot(slot));
                let wanted = self.stored_type(part, part_node)?;
                operands[0] = Operand::IdRef(self.stored(inst.id_at(0), part_node, wanted)?);
                operands[1] = Operand::IdRef(self.stored(inst.id_at(1), node, ty)?);
            }
            (Op::CompositeExtract, _) if let Value::Aggregate(found) = self.value(inst.id_at(0))? => {
                operands[0] = Operand::IdRef(found.id)
            }
            (Op::CopyObject | Op::CopyLogical, Some(_)) => {
                let copy = self.stored(inst.id_at(0), node, ty)?;
                return self.define_stored(inst, node, ty, copy);
            }
            _ => {
                return Err(Diagnostic::bad_input(
                    "type-mismatch",
                    "a pointer is used as a composite, or as a part of one that holds none",
                ));
            }
        }
        let result = self.body.emit(inst.op(), ty, operands);
        self.define_stored(inst, node, ty, result)
    }
}
