//! Keeps from SPIRV-Tools the modules that it would work on for hours, and from naga those that would exhaust memory.

use crate::analysis::CallGraph;
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Op};
use crate::limits;
use rustc_hash::FxHashMap;

pub fn for_spirv_tools(index: &Index) -> Result<()> {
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

/// It gives every function an expression for each module-scope value, and takes apart all that is inserted into.
pub fn for_naga(index: &Index) -> Result<()> {
    let functions = index.module.functions.len() as u64;
    let values = index.module.types_global_values.iter().filter(|inst| inst.result_type.is_some()).count() as u64;
    let parts: u64 = index.code_with(|op| op == Op::CompositeInsert).map(|inst| parts_around(index, inst)).sum();
    if functions * values + parts <= limits::NAGA_EXPRESSIONS {
        return Ok(());
    }
    let (cause, help) = if parts > functions * values {
        (format!("it takes apart {parts} elements for OpCompositeInsert"), "keep long arrays in variables")
    } else {
        (format!("each of {functions} functions gets all {values} constants and variables"), "split the module")
    };
    let message =
        format!("naga would need more than {} expressions, and gigabytes of memory", limits::NAGA_EXPRESSIONS);
    Err(Diagnostic::limit(message).with_note(cause).with_help(format!("{help}, or write SPIR-V with --no-validate")))
}

/// How many parts the composites have that an `OpCompositeInsert` goes through.
fn parts_around(index: &Index, insert: &Instruction) -> u64 {
    let (mut ty, mut parts) = (insert.ty(), 0);
    for step in (2..).map_while(|position| insert.literal_at(position)) {
        parts += u64::from(index.part_count(ty).unwrap_or(0));
        ty = index.part(ty, step).unwrap_or(0);
    }
    parts
}
