//! WGSL has a fence only as part of a barrier, which the whole work group must reach.

use crate::diag::{Diagnostic, Result};
use naga::{Barrier, Block, Module, Statement};

pub fn refuse_divergent(module: &Module) -> Result<()> {
    let mut fencing = Vec::new();
    // Callees come first. An entry point only calls one of these.
    for (_, function) in module.functions.iter() {
        fencing.push(find_fences(&function.body, true, &fencing)?.fences);
    }
    Ok(())
}

#[derive(Default)]
struct Found {
    /// A fence that is sound only if the whole work group enters the block.
    fences: bool,
    returns: bool,
}

fn nested(statement: &Statement) -> Vec<&Block> {
    match statement {
        Statement::Block(inner) => vec![inner],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        _ => Vec::new(),
    }
}

/// `fencing` says which functions have [`Found::fences`].
fn find_fences(block: &Block, is_outermost: bool, fencing: &[bool]) -> Result<Found> {
    let is_fence = |statement: &Statement| match *statement {
        Statement::MemoryBarrier(flags) => !(flags - Barrier::SUB_GROUP).is_empty(),
        Statement::ControlBarrier(flags) => flags.contains(Barrier::SUB_GROUP) && flags != Barrier::SUB_GROUP,
        Statement::Call { function, .. } => fencing[function.index()],
        _ => false,
    };
    let is_barrier = |statement: &Statement| match *statement {
        Statement::ControlBarrier(flags) => !flags.contains(Barrier::SUB_GROUP),
        _ => false,
    };
    let mut found = Found::default();
    for run in block.split_inclusive(|statement| !nested(statement).is_empty()) {
        // Whoever reaches a fence beside a barrier reaches the barrier, and so all do.
        if run.iter().any(is_fence) && !run.iter().any(is_barrier) {
            if !is_outermost || found.returns {
                let message = "WGSL cannot hold a fence that only part of the work group may reach";
                return Err(Diagnostic::unsupported("wgsl", message)
                    .with_help("write SPIR-V, or move the fence beside a barrier"));
            }
            found.fences = true;
        }
        for inner in run.iter().flat_map(nested) {
            found.returns |= find_fences(inner, false, fencing)?.returns;
        }
    }
    found.returns |= block.iter().any(|statement| matches!(statement, Statement::Return { .. }));
    Ok(found)
}
