//! Inlines exactly the functions that reach a work-item built-in or a barrier.
//!
//! ```text
//! before  main -> tile -> lane_id (reads LocalInvocationId)      main -> hash
//! after   main, with tile and lane_id inside                     main -> hash
//! ```
//!
//! Sizes are added up callees first, so growth is refused before anything is copied. Each function
//! is then prepared once, as a template with one exit, and templates are copied straight into the
//! functions that stay. A chain of n calls so costs n copies, where inlining level by level costs n².
//!
//! Needs: no recursion. Cost: proportional to input plus output.

mod debug;
mod exits;
mod expand;
mod plan;
mod spill;
mod structure;
mod template;

use super::Context;
use crate::diag::Result;
use crate::edit::{self, DroppedExports, Editor};
use crate::ir::{FunctionExt, Id, Index, Module};
use plan::Plan;
use rustc_hash::FxHashSet;
use template::Templates;

pub fn run(module: &mut Module, context: &mut Context) -> Result<bool> {
    let index = Index::new(module);
    let Some(plan) = Plan::new(&index, context.options)? else { return Ok(false) };
    plan.explain(&index, &mut context.log);
    let mut editor = Editor::new(&index);
    let templates = Templates::new(&mut editor, &plan)?;
    let mut bodies = Vec::new();
    let (mut removed, mut dropped) = (FxHashSet::<Id>::default(), DroppedExports::default());
    for (at, function) in module.functions.iter().enumerate() {
        if !plan.stays[at] {
            removed.insert(function.id());
            dropped.add(&index, function.id(), "it is inlined wherever the program calls it", &mut context.log);
        } else if plan.has_sites[at] {
            bodies.push((at, expand::expand(&mut editor, &templates, function)?));
        }
    }
    editor.finish()?.apply(module);
    bodies.into_iter().for_each(|(at, blocks)| module.functions[at].blocks = blocks);
    module.functions.extend(templates.terminators);
    module.retain_functions(|function| !removed.contains(&function.id()));
    dropped.apply(module);
    edit::drop_dangling(module);
    Ok(true)
}
