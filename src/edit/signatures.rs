//! Changes to functions that their callers see.

use super::Editor;
use crate::ir::{Decoration, Function, FunctionExt, Id, Index, Instruction, InstructionExt, Module, Op, Operand};
use crate::log::Log;
use rustc_hash::FxHashSet;

impl Editor<'_, '_> {
    /// Gives a function the type that its result and parameters now have.
    pub fn update_signature(&mut self, function: &mut Function) {
        let ty = self.function_type(function.return_type(), function.parameters.iter().map(InstructionExt::ty));
        if let Some(operand) = function.def.as_mut().and_then(|def| def.operands.get_mut(1)) {
            *operand = Operand::IdRef(ty);
        }
    }
}

/// The exports of a whole program that a pass cannot keep.
#[derive(Default)]
pub struct DroppedExports(FxHashSet<Id>);

impl DroppedExports {
    /// Does nothing for a function that is not exported.
    pub fn add(&mut self, index: &Index, function: Id, why: &str, log: &mut Log) {
        if index.linkage(function).is_some() && self.0.insert(function) {
            log.notice(format!("dropped the export {}: {why}", index.label(function)));
        }
    }

    pub fn apply(self, module: &mut Module) {
        drop_linkage(module, &self.0);
    }
}

pub fn drop_linkage(module: &mut Module, symbols: &FxHashSet<Id>) {
    let is_linkage =
        |inst: &Instruction| inst.op() == Op::Decorate && inst.decoration() == Some(Decoration::LinkageAttributes);
    module.annotations.retain(|inst| !(is_linkage(inst) && symbols.contains(&inst.id_at(0))));
}
