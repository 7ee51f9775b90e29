//! What the rewrites share.

use crate::diag::Result;
use crate::edit::{Body, Editor};
use crate::ir::{Decoration, FunctionExt, Id, Index, Instruction, InstructionExt, Module, Op};

pub use crate::edit::{Plan, Rewritten, declare, keep, planned};

impl Body<'_, '_, '_> {
    /// Ends the open piece with `ending`, and goes on in a piece labelled `next`.
    pub(super) fn terminate(&mut self, ending: impl IntoIterator<Item = Instruction>, next: Id) {
        self.close_with(ending);
        self.resume(next);
    }
}

/// The instructions of every function.
pub fn code(module: &Module) -> impl Iterator<Item = &Instruction> {
    module.functions.iter().flat_map(FunctionExt::body)
}

/// Plans to replace the instructions that `opcodes` and then `wanted` pick by what `lower` pushes.
pub fn replace(
    index: &Index,
    opcodes: impl Fn(Op) -> bool,
    wanted: impl Fn(&Index, &Instruction) -> bool,
    lower: impl FnMut(&mut Body, &Instruction) -> Result<()>,
) -> Plan {
    if !index.code_with(&opcodes).any(|inst| wanted(index, inst)) {
        return Ok(None);
    }
    Rewritten::by_instruction(Editor::new(index), |inst| opcodes(inst.op()) && wanted(index, inst), lower)?.plan()
}

/// Like [`replace`], where `compute` gives a value to stand for each instruction's result.
pub fn replace_values(
    index: &Index,
    opcodes: impl Fn(Op) -> bool,
    wanted: impl Fn(&Index, &Instruction) -> bool,
    mut compute: impl FnMut(&mut Body, &Instruction) -> Result<Id>,
) -> Plan {
    replace(index, opcodes, wanted, |body, inst| {
        let value = compute(body, inst)?;
        body.define_as(inst.id(), inst.ty(), value);
        Ok(())
    })
}

/// Whether `picks` accepts any decoration, given its target.
pub fn is_decorated(module: &Module, picks: impl Fn(Id, Decoration) -> bool) -> bool {
    module.annotations.iter().any(|inst| inst.decoration().is_some_and(|decoration| picks(inst.id_at(0), decoration)))
}

/// Removes the decorations that `picks` accepts, given their target.
pub fn undecorate(module: &mut Module, picks: impl Fn(Id, Decoration) -> bool) {
    module.annotations.retain(|inst| !inst.decoration().is_some_and(|decoration| picks(inst.id_at(0), decoration)));
}
