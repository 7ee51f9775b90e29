//! Tells debug information where each copy of a function was inlined.

use crate::edit::Editor;
use crate::ir::{DebugOp, Defs, ExtSet, Id, Instruction, InstructionExt, Op, Operand};
use rustc_hash::FxHashMap;

/// The operands of `DebugScope` and `DebugInlinedAt` that name an enclosing `DebugInlinedAt`.
const SCOPE_INLINED_AT: usize = 3;
const OUTER_INLINED_AT: usize = 4;

/// The call that one copy stands for.
#[derive(Default)]
pub struct InlinedAt {
    /// `None` if the call was in no scope. The copy's scopes and variables then have nowhere to be.
    call: Option<Id>,
    /// The copies of the callee's own `DebugInlinedAt`s, from earlier inlining.
    extended: FxHashMap<Id, Id>,
}

impl InlinedAt {
    /// For a call that follows `code` in its block.
    pub fn new(editor: &mut Editor, code: &[Instruction]) -> Self {
        let last =
            |ops: [DebugOp; 2]| code.iter().rfind(|inst| editor.debug_op(inst).is_some_and(|op| ops.contains(&op)));
        let scope = last([DebugOp::Scope, DebugOp::NoScope]).filter(|scope| scope.id_at(2) != 0);
        let Some(scope) = scope else { return Self::default() };
        let line = code.iter().rev().find_map(|inst| match inst.op() {
            Op::Line => inst.literal_at(1),
            _ if editor.debug_op(inst) == Some(DebugOp::Line) => editor.integer(inst.id_at(3))?.try_into().ok(),
            _ => None,
        });
        let line = match editor.ext_set(scope) {
            Some(ExtSet::ShaderDebugInfo) => Operand::IdRef(editor.uint(line.unwrap_or(0))),
            _ => Operand::LiteralBit32(line.unwrap_or(0)),
        };
        let head = [Operand::IdRef(scope.id_at(0)), Operand::LiteralExtInstInteger(DebugOp::InlinedAt as u32), line];
        let operands = head.into_iter().chain(scope.ids_from(2).map(Operand::IdRef)).collect();
        Self { call: Some(editor.add(Op::ExtInst, scope.result_type, operands)), ..Self::default() }
    }

    /// Adjusts a copied instruction, and says whether to keep it. `is_declaration` tells variables
    /// and parameters from other values.
    pub fn adjust(&mut self, editor: &mut Editor, inst: &mut Instruction, is_declaration: impl Fn(Id) -> bool) -> bool {
        match (editor.debug_op(inst), self.call) {
            (Some(DebugOp::FunctionDefinition), _) => return false,
            (Some(DebugOp::Scope | DebugOp::Declare | DebugOp::Value), None) => return false,
            (Some(DebugOp::Scope), Some(call)) => {
                let inlined_at = self.extend(editor, inst.id_at(SCOPE_INLINED_AT), call);
                set_last(inst, SCOPE_INLINED_AT, inlined_at);
            }
            // The parameter has become its argument.
            (Some(DebugOp::Declare), _) if !is_declaration(inst.id_at(3)) => {
                inst.operands[1] = Operand::LiteralExtInstInteger(DebugOp::Value as u32);
            }
            _ => {}
        }
        true
    }

    /// A chain of `DebugInlinedAt`s like the one from `inner` outwards, which goes on to `call`.
    fn extend(&mut self, editor: &mut Editor, mut inner: Id, call: Id) -> Id {
        let mut chain = Vec::new();
        while let Some(link) = editor.index.get(inner).filter(|_| !self.extended.contains_key(&inner)) {
            // In case a damaged chain is a cycle.
            self.extended.insert(inner, call);
            chain.push(link);
            inner = link.id_at(OUTER_INLINED_AT);
        }
        let mut outer = self.extended.get(&inner).copied().unwrap_or(call);
        for link in chain.into_iter().rev() {
            let mut copy = link.clone();
            set_last(&mut copy, OUTER_INLINED_AT, outer);
            outer = editor.add(Op::ExtInst, copy.result_type, copy.operands);
            self.extended.insert(link.id(), outer);
        }
        outer
    }
}

fn set_last(inst: &mut Instruction, position: usize, id: Id) {
    inst.operands.truncate(position);
    inst.operands.push(Operand::IdRef(id));
}
