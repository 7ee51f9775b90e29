//! Repair under logical addressing, where a pointer becomes a tag and indices.
//!
//! ```text
//! before  %p = OpSelect %ptr %c %a_element %b     after  %p.tag = OpSelect %uint %c %1 %2
//!         %x = OpLoad %T %p                              %p.index = OpSelect %uint %c %i %0
//!                                                        branch on %p.tag: load %a[%p.index], or %b
//! ```
//!
//! The tag says which variable and which members; the indices are those into arrays, captured when
//! the pointer was formed.

mod access;
mod aggregates;
mod arithmetic;
mod atomics;
mod device_addresses;
mod explain;
mod flat_offsets;
mod forms;
mod memory;
mod plan;
mod ports;
mod refusals;
mod rewrite;
mod rows;
mod runs;
mod sound;
mod value;

use super::roots::Roots;
use super::successors::Successors;
use super::{Repaired, Request, functions, misfiled};
use crate::analysis::logical::Origins;
use crate::analysis::{CallGraph, legality};
use crate::diag::{Diagnostic, Result};
use crate::edit::{self, Editor, Edits};
use crate::ir::{Decoration, Defs, Id, Index, InstructionExt, Module, Op, StorageClass, Type};
use crate::limits::REPAIR_ROUNDS;
use crate::log::Log;
use bumpalo::Bump;
use plan::{Plan, Revision};
use rewrite::Rewriter;
use rustc_hash::{FxHashMap, FxHashSet};

/// What one round of analysis leads to.
enum Step {
    Again,
    Hoist { locals: Vec<Id>, types: FxHashMap<Id, Id>, edits: Edits },
    Sharpen(FxHashSet<(Id, Option<u32>)>),
    Done(Repaired),
}

pub fn run(module: &mut Module, mut request: Request, log: &mut Log) -> Result<bool> {
    let (mut roots, mut pinned) = (Roots::new(request.keep_exports), FxHashSet::default());
    let rules = request.rules;
    let preparations: [&dyn Fn(&Index) -> edit::Plan; 2] =
        [&device_addresses::add_views, &|index| flat_offsets::resolve(index, rules)];
    let mut preparations = preparations.into_iter();
    for number in 0..REPAIR_ROUNDS {
        let index = Index::new(module);
        let calls = CallGraph::new(&index);
        if number == 0 {
            if legality::first_violation(&index, &calls, request.rules)?.is_none() {
                return Ok(false);
            }
            if let Some(refile) = misfiled::refile(module, log)? {
                refile(module);
                request.has_refiled = true;
                continue;
            }
        }
        if let Some(change) = preparations.find_map(|prepare| prepare(&index).transpose()) {
            change?(module);
            continue;
        }
        match roots
            .attempt(&index, &calls, log, |roots, log| round(&index, &calls, request, roots, &mut pinned, log))?
        {
            Step::Again => {}
            Step::Hoist { locals, types, edits } => {
                edits.apply(module);
                edit::hoist_locals(module, |id| locals.binary_search(&id).is_ok(), |ty| types[&ty])?;
            }
            Step::Sharpen(holders) => edit::undecorate(module, &holders, Decoration::RelaxedPrecision),
            Step::Done(repaired) => {
                repaired.apply(module, &roots, |_, _| {});
                return Ok(true);
            }
        }
    }
    Err(Diagnostic::limit(format!("the module's pointers do not settle within {REPAIR_ROUNDS} rounds of analysis")))
}

fn round(
    index: &Index,
    calls: &CallGraph,
    request: Request,
    roots: &mut Roots,
    pinned: &mut FxHashSet<Id>,
    log: &mut Log,
) -> Result<Step> {
    let bottom_up = calls.bottom_up(index)?;
    let origins = Origins::solve(index, request.rules, &roots.list(index, calls), pinned)?;
    let plan = Plan::new(origins, request);
    let mut editor = Editor::new(index);
    Ok(match plan.review(calls, roots, log)? {
        Some(Revision::Released) => Step::Again,
        Some(Revision::Pin(parameters)) => {
            pinned.extend(parameters);
            Step::Again
        }
        Some(Revision::Hoist(locals)) => {
            Step::Hoist { types: private_types(&mut editor, &locals), locals, edits: editor.finish()? }
        }
        Some(Revision::Sharpen(holders)) => Step::Sharpen(holders),
        None => {
            let functions = rewrite_all(&plan, &bottom_up, roots, &mut editor, log)?;
            Step::Done(Repaired { functions, edits: editor.finish()?, outdated: pointer_declarations(&plan) })
        }
    })
}

/// The Private counterpart of each local's type.
fn private_types(editor: &mut Editor, locals: &[Id]) -> FxHashMap<Id, Id> {
    let index = editor.index;
    let declared = locals.iter().filter_map(|&local| Some((index.type_of(local), index.pointer_of(local)?.pointee)));
    declared.map(|(ty, pointee)| (ty, editor.pointer_type(StorageClass::Private, pointee))).collect()
}

fn rewrite_all<'i, 'm>(
    plan: &Plan<'_, 'i, 'm>,
    bottom_up: &[usize],
    roots: &Roots,
    editor: &mut Editor<'i, 'm>,
    log: &mut Log,
) -> Result<Successors> {
    let flow = &plan.origins.flow;
    let arena = Bump::new();
    edit::retag_debug_pointers(editor, StorageClass::Generic, StorageClass::Function);
    let mut rewriter = Rewriter::new(plan, &arena, editor);
    for variable in flow.index.globals().filter(|variable| flow.node(None, variable.id()).is_some()) {
        rewriter.global_variable(variable).map_err(|error| error.at(flow.index.locate(variable)))?;
    }
    let mut emitted = functions::emit(&mut rewriter, flow, bottom_up, |import| !roots.is_released(import))?;
    if log.explain {
        explain::explain(plan, &rewriter.forms, emitted.variants(flow), log);
    }
    Ok(emitted.functions)
}

/// The types and constants that involve pointers. Left unused, some would still be illegal.
fn pointer_declarations(plan: &Plan) -> FxHashSet<Id> {
    let flow = &plan.origins.flow;
    let involves_pointers = |ty| flow.slots.width(ty) > 0 && flow.index.kind(ty) != Type::Handle;
    let globals =
        flow.index.module.types_global_values.iter().filter(|inst| !inst.is_variable() && !inst.is_extended());
    globals
        .filter(|inst| inst.op() == Op::TypeFunction || involves_pointers(inst.id()) || flow.slots.width(inst.ty()) > 0)
        .map(InstructionExt::id)
        .collect()
}
