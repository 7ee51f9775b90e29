//! Drops unused functions and declarations: naga reads them all, and may refuse any.

use super::values::Numbers;
use crate::analysis::CallGraph;
use crate::diag::Result;
use crate::edit;
use crate::ir::{Decoration, Defs, Id, Index, Instruction, InstructionExt, Module, Op, Type};
use crate::passes::Context;
use rustc_hash::FxHashSet;
use spirv::BuiltIn;

pub fn drop_declarations(module: &mut Module, _: &mut Context) -> Result<bool> {
    let index = Index::new(module);
    let mut is_reached = vec![module.is_library(); module.functions.len()];
    for function in CallGraph::new(&index).reachable_bottom_up(&index, CallGraph::entry_points(&index))? {
        is_reached[function] = true;
    }
    let globals = module.types_global_values.iter();
    let optional: FxHashSet<Id> = globals.filter(|inst| may_go(&index, inst)).map(InstructionExt::id).collect();
    let size = module.instruction_count();
    let mut is_reached = is_reached.into_iter();
    module.retain_functions(|_| is_reached.next().unwrap_or(true));
    edit::sweep(module, |inst| optional.contains(&inst.id()));
    Ok(module.instruction_count() < size)
}

/// Spares what is harmless, so that a module which needs nothing stays as it is.
fn may_go(index: &Index, inst: &Instruction) -> bool {
    let is_plain = |ty| index.bits(ty) == 32 || index.kind(index.scalar(ty)) == Type::Bool;
    match inst.op() {
        Op::Variable => {
            matches!(index.built_in(inst.id()), Some(BuiltIn::BaseVertex | BuiltIn::BaseInstance | BuiltIn::DrawIndex))
        }
        op if op.is_type() => !is_plain(inst.id()),
        // The host may still set it.
        _ if index.has(inst.id(), Decoration::SpecId) => false,
        Op::Constant | Op::ConstantComposite if index.is_signed(inst.ty()).is_some() => !is_plain(inst.ty()),
        op => op.is_constant() || op == Op::Undef,
    }
}
