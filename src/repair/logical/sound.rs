//! The instructions that plainly need no repair. A function made of them stays as it is.

use super::rewrite::Rewriter;
use crate::analysis::flow::{Node, Role};
use crate::diag::Result;
use crate::ir::{Defs, Id, Instruction, InstructionExt, Op};

impl Rewriter<'_, '_, '_, '_> {
    /// Variables, chains into them, plain loads and stores, and whole variables as arguments, all typed as declared.
    pub fn is_plainly_right(&mut self, inst: &Instruction) -> Result<bool> {
        let index = self.body.editor.index;
        let pointee = |id| index.pointer_of(id).map(|pointer| pointer.pointee);
        let mut takes_pointer = false;
        for (position, id) in inst.ids_from(0).enumerate() {
            let Some(node) = self.node(id) else { continue };
            let is_whole = || matches!(index.op_of(id), Op::Variable | Op::FunctionParameter);
            let is_global = self.plan.origins.flow.graph.info(node).owner.is_none();
            let fits = match inst.op() {
                Op::AccessChain | Op::InBoundsAccessChain | Op::Load | Op::Store => position == 0,
                Op::FunctionCall => {
                    let parameter = index
                        .function(inst.id_at(0))
                        .and_then(|callee| callee.parameters.get(position.checked_sub(1)?));
                    is_whole() && parameter.is_some_and(|parameter| parameter.ty() == index.type_of(id))
                }
                _ => is_whole() && index.is_informative(inst),
            };
            if !fits || is_global && !(is_whole() && self.is_as_declared(id, node)?) {
                return Ok(false);
            }
            takes_pointer = true;
        }
        // Memory operands may need to change with a class.
        let is_plain_access = |ty, operands| {
            !self.plan.request.has_refiled && inst.operands.len() == operands && pointee(inst.id_at(0)) == Some(ty)
        };
        match (inst.op(), self.node(inst.id())) {
            (Op::Variable, _)
                if inst.initializer().is_some_and(|value| Some(index.type_of(value)) != pointee(inst.id())) =>
            {
                Ok(false)
            }
            (Op::Variable | Op::FunctionParameter | Op::AccessChain | Op::InBoundsAccessChain, Some(node)) => {
                self.is_as_declared(inst.id(), node)
            }
            (_, Some(_)) => Ok(false),
            (Op::Load, _) if takes_pointer => Ok(is_plain_access(inst.ty(), 1)),
            (Op::Store, _) if takes_pointer => Ok(is_plain_access(index.type_of(inst.id_at(1)), 2)),
            (Op::AccessChain | Op::InBoundsAccessChain, _) => Ok(!takes_pointer),
            _ => Ok(true),
        }
    }

    fn is_as_declared(&mut self, id: Id, node: Node) -> Result<bool> {
        let (flow, editor) = (&self.plan.origins.flow, &mut *self.body.editor);
        Ok(match flow.graph.origins(node) {
            &[origin]
                if flow.graph.info(node).role == Role::Direct && self.plan.origins.places.cells(origin).is_none() =>
            {
                flow.index.pointer_of(id) == Some(self.forms.pointer(self.plan, editor, origin)?)
            }
            _ => false,
        })
    }
}
