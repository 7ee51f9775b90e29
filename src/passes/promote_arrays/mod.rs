//! Moves private arrays to vectors, or to each invocation's slice of a Workgroup array.
//!
//! ```text
//! before  uint a[3];  a[i]        uint h[32];  h[i]
//! after   uvec3 a;    a[i]        shared uint h[32 * GROUP];  h[i * GROUP + lane]
//! ```
//!
//! Either way a pointer into the array becomes a *row*: the number of the element, as an integer.
//! Rows go wherever the pointers went, through calls, returns, phis and selects. Arrays that share
//! pointers share one Workgroup array.
//!
//! Only entry points read the invocation's *lane* from a built-in. Other functions get it as a last
//! parameter, so what `flatten-globals` has achieved still holds. In the same way, each kernel has
//! its own Workgroup arrays and passes them down: as in OpenCL C, only a kernel names its `local`
//! variables, and PoCL gives any other function that does so different memory.
//!
//! Needs: no recursion. Cost: the origin analysis, one walk of each entry point's calls, and one to rewrite.

mod budget;
mod candidate;
mod homes;
mod lane;
mod loops;
mod rewrite;
mod rows;

use super::Context;
use crate::analysis::layout::Layout;
use crate::analysis::variables::{Callers, Targets, Variable, Webs};
use crate::diag::Result;
use crate::edit::{self, DroppedExports, Editor, Patch};
use crate::ir::{Capability, Defs, FunctionExt, Index, InstructionExt, Module, Op, Operand, instruction};
use budget::Budgets;
use candidate::{Candidate, Examiner};
use homes::Homes;
use lane::Lanes;
use rewrite::Rewriter;

const VARIABLE_POINTERS: &str = "the module declares variable pointers, with which some drivers get Workgroup memory wrong; add --no-variable-pointers";

pub fn run(module: &mut Module, context: &mut Context) -> Result<bool> {
    let index = Index::new(module);
    let is_array = |variable: &Variable| index.op_of(variable.ty) == Op::TypeArray;
    if !Variable::all(&index).any(|variable| is_array(&variable)) {
        return Ok(false);
    }
    let callers = Callers::new(&index, context.options.keep_exports)?;
    let webs = Webs::new(&index, &Targets::solve(&index, &callers)?, &callers);
    let layout = Layout::new(&index);
    let mut examiner = Examiner::new(&index, &layout, &webs);
    let mut editor = Editor::new(&index);
    let mut homes = Homes::new(&index, webs.all.len());
    // Even unused, they make NVIDIA's driver give wrong values for most kinds of Workgroup variable.
    let has_variable_pointers = context.rules(module).keeps_variable_pointers();
    let log = &mut context.log;
    let skip = |log: &mut crate::log::Log, variables: &[Variable], why: String| {
        for variable in variables.iter().filter(|variable| is_array(variable)) {
            log.skipped(|| format!("left {} private: {why}", variable.label(&index)));
        }
    };

    let mut larger: Vec<Candidate> = Vec::new();
    for web in webs.all.iter().filter(|web| web.variables.iter().any(is_array)) {
        match examiner.examine(web) {
            Ok(candidate) if candidate.components.is_some() => homes.add_vector(&mut editor, candidate, log),
            Ok(_) if has_variable_pointers => skip(log, &web.variables, VARIABLE_POINTERS.into()),
            Ok(candidate) => larger.push(candidate),
            Err(why) => skip(log, &web.variables, why),
        }
    }
    if !larger.is_empty() {
        larger.sort_by(Candidate::most_useful_first);
        let limit = context.options.workgroup_budget.unwrap_or(context.profile.facts().workgroup_bytes);
        let mut budgets = Budgets::new(&index, &layout, &callers, &larger, limit)?;
        for (number, candidate) in larger.into_iter().enumerate() {
            match budgets.grant(number, &candidate) {
                Ok(grant) => homes.add_slices(&mut editor, candidate, grant, log),
                Err(why) => skip(log, &candidate.web.variables, why),
            }
        }
    }
    if homes.all.is_empty() {
        return Ok(false);
    }

    let mut lanes = Lanes::new(&index, &callers, &homes);
    let (mut functions, mut dropped) = (Vec::new(), DroppedExports::default());
    let mut is_touched = vec![false; module.functions.len()];
    homes.functions().chain(lanes.functions()).for_each(|at| is_touched[at] = true);
    let (mut rewriter, mut patch) = (Rewriter::new(&mut editor, &homes), Patch::new(&index));
    for (at, original) in module.functions.iter().enumerate().filter(|&(at, _)| is_touched[at]) {
        let Some(function) = rewriter.run(at, &mut lanes, &mut patch)? else { continue };
        if function.def.as_ref().map(|def| def.id_at(1)) != original.def.as_ref().map(|def| def.id_at(1)) {
            dropped.add(&index, original.id(), "its signature cannot be kept", log);
        }
        functions.push((at, function));
    }
    let (moved, vectors, needs_long_vectors) = (homes.globals(), homes.private_vectors(), homes.has_long_vectors());
    drop(webs);
    editor.finish()?.apply(module);
    for (at, header) in functions {
        let function = &mut module.functions[at];
        (function.def, function.parameters) = (header.def, header.parameters);
    }
    patch.apply(module);
    module.types_global_values.retain(|inst| !moved.contains(&inst.id()));
    edit::substitute(module, &vectors);
    edit::order_globals(module);
    // Every OpenCL device has these.
    if needs_long_vectors && !module.declares(Capability::Vector16) {
        let capability = vec![Operand::Capability(Capability::Vector16)];
        module.capabilities.push(instruction(Op::Capability, None, None, capability));
    }
    dropped.apply(module);
    edit::drop_dangling(module);
    edit::complete_interfaces(module);
    Ok(true)
}
