//! Keeps from SPIRV-Tools the modules that it would work on for hours.

use crate::analysis::CallGraph;
use crate::diag::{Diagnostic, Result};
use crate::ir::{FunctionExt, Id, Index, InstructionExt};
use crate::limits;
use rustc_hash::FxHashMap;

pub fn check(index: &Index) -> Result<()> {
    expanded_types(index)
        .and_then(|()| call_depth(index))
        .map_err(|error| error.with_help("--no-validate has no such limit"))
}

/// It walks a type as a tree, again for each use, so sharing makes that exponential.
fn expanded_types(index: &Index) -> Result<()> {
    let mut sizes = FxHashMap::<Id, u64>::default();
    for ty in index.module.types_global_values.iter().filter(|inst| inst.op().is_type()) {
        let size = 1 + ty.ids_from(0).filter_map(|part| sizes.get(&part)).sum::<u64>();
        if size > limits::VALIDATED_TYPE_PARTS {
            let message = format!(
                "type {} has more than {} parts in all, too many to validate",
                index.label(ty.id()),
                limits::VALIDATED_TYPE_PARTS
            );
            return Err(Diagnostic::limit(message));
        }
        sizes.insert(ty.id(), size);
    }
    Ok(())
}

/// It searches the call graph anew from every function.
fn call_depth(index: &Index) -> Result<()> {
    if index.module.functions.len() <= limits::VALIDATED_CALL_DEPTH {
        return Ok(());
    }
    let calls = CallGraph::new(index);
    let mut depths = vec![0; calls.callees.len()];
    for function in calls.bottom_up(index)? {
        depths[function] = 1 + calls.callees[function].iter().map(|&callee| depths[callee]).max().unwrap_or(0);
        if depths[function] > limits::VALIDATED_CALL_DEPTH {
            let label = index.label(index.module.functions[function].id());
            return Err(Diagnostic::limit(format!(
                "calls from {label} nest more than {} deep, too deep to validate",
                limits::VALIDATED_CALL_DEPTH
            )));
        }
    }
    Ok(())
}
