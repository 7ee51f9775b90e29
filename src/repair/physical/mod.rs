//! Repair under physical addressing: Generic pointers get their true class.
//!
//! A pointer of one class stays an ordinary pointer. One whose class varies at run time becomes a
//! tag and an address, with a branch at each access. In memory a Generic pointer becomes an integer
//! of the same size, so no layout changes; see [`plan::Encoding`].

mod access;
mod arithmetic;
mod by_value;
mod debug_types;
mod plan;
mod pointer;
mod producers;
mod rewrite;

use super::roots::Roots;
use super::{Repaired, Request, functions, misfiled};
use crate::analysis::CallGraph;
use crate::analysis::physical::{OpenClasses, Origins};
use crate::diag::Result;
use crate::edit::{self, Editor};
use crate::ir::{Defs, Id, Index, InstructionExt, Module, Op, StorageClass};
use crate::log::Log;
use plan::Plan;
use rewrite::Rewriter;
use rustc_hash::FxHashMap;

pub fn run(module: &mut Module, request: Request, log: &mut Log) -> Result<bool> {
    let refiled = misfiled::refile(module, log)?.map(|refile| refile(module)).is_some();
    let mended = refiled | debug_types::mend(module, log)? | producers::mend(module);
    let mut index = Index::new(module);
    let mut calls = CallGraph::new(&index);
    calls.check_entry_points(&index)?;
    let open = OpenClasses::new(&index);
    if !open.any() {
        return Ok(mended);
    }
    let copy_arguments = |index: &Index| by_value::copy_arguments(index, &open);
    let preparations: [&dyn Fn(&Index) -> edit::Plan; 3] =
        [&producers::expand_builtins, &producers::fold_downcasts, &copy_arguments];
    for prepare in preparations {
        if let Some(change) = prepare(&index)? {
            change(module);
            index = Index::new(module);
            calls = CallGraph::new(&index);
        }
    }
    let mut roots = Roots::new(request.keep_exports);
    let (repaired, replaced) =
        roots.attempt(&index, &calls, log, |roots, log| rewrite_all(&index, &calls, &open, request, roots, log))?;
    repaired.apply(module, &roots, |module, census| {
        // What still names a Generic type is a place in memory, or a value read from one.
        edit::replace_types(module, census, replaced);
        producers::mark_specialized(module);
    });
    Ok(true)
}

/// The new functions, and the integer type for each Generic pointer type.
fn rewrite_all(
    index: &Index,
    calls: &CallGraph,
    open: &OpenClasses,
    request: Request,
    roots: &mut Roots,
    log: &mut Log,
) -> Result<(Repaired, FxHashMap<Id, Id>)> {
    let bottom_up = calls.bottom_up(index)?;
    plan::release_signatures(index, calls, roots, log)?;
    let analyse = |all_variables| {
        Plan::new(Origins::solve(index, open, &roots.list(index, calls), all_variables)?, open, request)
    };
    // A pointer may hide in a variable of any type, but following them all makes many more instances.
    let plan =
        analyse(false).or_else(|error| if error.code() == "unknown-origin" { analyse(true) } else { Err(error) })?;
    let flow = &plan.origins.flow;

    let mut editor = Editor::new(index);
    edit::retag_debug_pointers(&mut editor, StorageClass::Generic, StorageClass::CrossWorkgroup);
    let mut rewriter = Rewriter::new(&plan, &mut editor);
    rewriter.globals()?;
    let mut emitted = functions::emit(&mut rewriter, flow, &bottom_up, |import| !roots.is_released(import))?;
    if log.explain {
        plan.explain(emitted.variants(flow), log);
    }

    let globals = &index.module.types_global_values;
    let generic =
        globals.iter().filter(|inst| inst.op() == Op::TypePointer && inst.class_at(0) == Some(StorageClass::Generic));
    let replaced: FxHashMap<Id, Id> =
        generic.map(|inst| (inst.id(), editor.int_type(plan.pointer_bits, false))).collect();
    let is_outdated = |inst: &&crate::ir::Instruction| {
        matches!(inst.op(), Op::TypeFunction | Op::TypePointer)
            || !inst.is_variable() && index.pointer(inst.ty()).is_some()
    };
    let outdated = globals.iter().filter(is_outdated).map(InstructionExt::id).collect();
    Ok((Repaired { functions: emitted.functions, edits: editor.finish()?, outdated }, replaced))
}
