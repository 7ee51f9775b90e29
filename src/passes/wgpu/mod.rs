//! Rewrites a legal Vulkan module into what wgpu, through naga, loads and computes the same.
//!
//! naga refuses some SPIR-V, and takes some for what it is not. Each rewrite here removes one such
//! thing and does nothing to a module without it. `docs/wgpu.md` lists them.

mod arithmetic;
mod bindings;
mod constants;
mod features;
mod flow;
mod informative;
mod memory;
mod reflection;
mod resources;
mod rewrite;
mod stages;
mod unused;
mod values;
mod varyings;

pub use crate::options::wgpu::{Options, SpecValue, StorageFormat};
pub use bindings::{Bindings, FixedConstant, Kernel, KernelInput, Resource, ResourceKind, Slot};

use super::Context;
use crate::diag::{Diagnostic, Result};
use crate::edit;
use crate::ir::{Index, InstructionExt, Module, Op, instruction};
use Rewrite::{Direct, Planned};
use std::cell::LazyCell;

enum Rewrite {
    /// Those that find nothing to do share one index.
    Planned(fn(&Index, &mut Context) -> rewrite::Plan),
    /// Says whether it changed the module.
    Direct(fn(&mut Module, &mut Context) -> Result<bool>),
}

/// In order: each may emit what only a later one removes.
const REWRITES: &[(Rewrite, &str)] = &[
    (Direct(informative::strip), "dropped what only informs"),
    (Direct(flow::order_blocks), "ordered the blocks, and dropped those that nothing reaches"),
    (Direct(constants::hoist_undefined), "moved OpUndef to module scope"),
    (Planned(constants::fix_sizes), "fixed specialization constants"),
    (Planned(constants::set_local_sizes), "moved the work-group size to LocalSize"),
    (Direct(unused::drop_declarations), "dropped unused functions and declarations"),
    (Planned(stages::assume_zero_base), "replaced BaseVertex and BaseInstance by zero"),
    (Planned(stages::kill_terminations), "turned OpTerminateInvocation into OpKill"),
    (Planned(stages::defer_demotion), "turned demotion into a flag, and OpKill on return"),
    (Planned(resources::set_storage_formats), "gave storage images a format"),
    (Planned(flow::drop_copies), "dropped copies of pointers and images"),
    (Planned(flow::remake_operands), "rebuilt pointers and images in the blocks that use them"),
    (Planned(resources::normalize_coordinates), "normalized the coordinates for literal samplers"),
    (Planned(features::refuse_missing), ""),
    (Planned(constants::compute_late), "moved constant expressions into functions"),
    (Planned(resources::split_samplers), "split combined image samplers"),
    (Planned(resources::round_layers), "rounded the layers of image arrays"),
    (Planned(resources::add_offsets), "added the offsets of fetches to their coordinates"),
    (Planned(resources::name_levels), "gave a level to fetches without one"),
    (Planned(resources::widen_reads), "read every channel of storage images"),
    (Planned(resources::declare_coordinate_types), "declared the types of image coordinates"),
    (Planned(arithmetic::isolate_precise), "kept precise arithmetic from being fused or reordered"),
    (Planned(arithmetic::expand_floats), "spelled out what floats do with NaN, and split Modf and Frexp"),
    (Planned(memory::adapt_access_flags), "adapted the access decorations of resources"),
    (Planned(memory::simplify_accesses), "simplified memory operands, copies and barriers"),
    (Planned(memory::flatten), "turned variables into arrays of words"),
    (Planned(memory::split_bulk_accesses), "split the loads and stores of aggregates that hold atomics"),
    (Planned(memory::emulate_atomics), "turned atomics of the other signedness into loops"),
    (Planned(varyings::split_aggregates), "gave each location of an aggregate input or output a variable"),
    (Planned(varyings::refuse_lost_sampling), ""),
    (Planned(varyings::flatten_integers), "made integer outputs flat"),
    (Planned(arithmetic::expand_composites), "copied and selected aggregates part by part"),
    (Planned(arithmetic::expand_shapes), "adapted logic on vectors, geometry on scalars, and outer products"),
    (Planned(arithmetic::expand_integers), "expanded carries, wide products and OpSMod"),
    (Planned(arithmetic::expand_bitcasts), "expanded bit casts that regroup components"),
    (Planned(arithmetic::widen), "widened 8- and 16-bit integers"),
    (Planned(arithmetic::narrow_operands), "made indices and shift counts 32 bits wide"),
    (Planned(arithmetic::match_signs), "gave operands the signedness of their opcodes"),
    (Planned(flow::drop_copies), "dropped copies of pointers and images"),
    (Planned(flow::remake_operands), "rebuilt pointers and images in the blocks that use them"),
    (Planned(flow::restructure), "restructured switches and loop exits"),
    (Planned(constants::shield_overrides), "loaded the operands of constant expressions from variables"),
    (Direct(unused::drop_declarations), "dropped unused functions and declarations"),
    (Planned(memory::drop_idle_layout), "dropped the layout of types that no buffer holds"),
    (Planned(memory::name_structs_apart), "named apart structs that naga would take for one"),
    (Planned(resources::assign_slots), "moved clashing bindings"),
    (Direct(features::drop_unused), "dropped capabilities and extensions that nothing needs"),
];

pub(crate) fn run(module: &mut Module, context: &mut Context) -> Result<bool> {
    if !context.profile.facts().checked_by_naga {
        return Err(Diagnostic::unsupported("wrong-profile", "adapt-wgpu needs the wgpu profile")
            .with_help("use --profile wgpu"));
    }
    reflection::read(module, &mut context.bindings);
    let lent_import = values::glsl_import(module).is_none().then_some(module.header.bound);
    if let Some(id) = lent_import {
        module.header.bound += 1;
        module.ext_inst_imports.push(instruction(Op::ExtInstImport, None, Some(id), vec![values::GLSL.into()]));
    }
    let changed = apply_rewrites(module, context)?;
    if let Some(id) = lent_import.filter(|&id| !rewrite::code(module).any(|inst| inst.id_at(0) == id)) {
        module.ext_inst_imports.retain(|import| import.id() != id);
    }
    if changed {
        edit::complete_interfaces(module);
    }
    Ok(changed)
}

/// What a module needs only to be written as WGSL.
pub(crate) fn prepare_for_wgsl(module: &mut Module) -> Result<()> {
    if let Some(change) = constants::shield_constants(&Index::new(module))? {
        change(module);
    }
    Ok(())
}

fn apply_rewrites(module: &mut Module, context: &mut Context) -> Result<bool> {
    let (mut rewrites, mut changed) = (REWRITES.iter(), false);
    // Those that have nothing left to do in the module as it now is. Some are listed twice.
    let mut idle = Vec::new();
    loop {
        let index = LazyCell::new(|| Index::new(module));
        let done = loop {
            let Some((rewrite, summary)) = rewrites.next() else { return Ok(changed) };
            if !summary.is_empty() && idle.contains(summary) {
                continue;
            }
            idle.push(*summary);
            match rewrite {
                Planned(plan) => {
                    let Some(change) = plan(&index, context)? else { continue };
                    drop(index);
                    change(module);
                    break Some(*summary);
                }
                Direct(edit) => {
                    drop(index);
                    break edit(module, context)?.then_some(*summary);
                }
            }
        };
        if let Some(summary) = done {
            context.log.changed(|| summary.into());
            changed = true;
            idle.retain(|&known| known == summary);
        }
    }
}
