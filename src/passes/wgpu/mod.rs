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
mod options;
mod reflection;
mod resources;
mod rewrite;
mod stages;
mod unused;
mod values;
mod varyings;

pub use bindings::{Bindings, FixedConstant, Kernel, KernelInput, Resource, ResourceKind, Slot};
pub use options::{Options, SpecValue, StorageFormat};

use super::Context;
use crate::diag::{Diagnostic, Result};
use crate::edit;
use crate::ir::{Index, InstructionExt, Module, Op, instruction};

type Rewrite = fn(&mut Module, &mut Context) -> Result<bool>;

/// In order: each may emit what only a later one removes.
const REWRITES: &[(Rewrite, &str)] = &[
    (informative::strip, "dropped what only informs"),
    (flow::order_blocks, "ordered the blocks, and dropped those that nothing reaches"),
    (constants::hoist_undefined, "moved OpUndef to module scope"),
    (constants::fix_sizes, "fixed specialization constants"),
    (unused::drop_declarations, "dropped unused functions and declarations"),
    (stages::assume_zero_base, "replaced BaseVertex and BaseInstance by zero"),
    (stages::discard, "turned other kinds of discard into OpKill"),
    (resources::set_storage_formats, "gave storage images a format"),
    (flow::localize_operands, "rebuilt pointers and images in the blocks that use them"),
    (resources::normalize_coordinates, "normalized the coordinates for literal samplers"),
    (features::refuse_missing, ""),
    (constants::compute_late, "moved constant expressions into functions"),
    (resources::split_samplers, "split combined image samplers"),
    (resources::adapt_image_accesses, "adapted image coordinates and results"),
    (arithmetic::isolate_precise, "kept precise arithmetic from being fused or reordered"),
    (arithmetic::expand_floats, "spelled out what floats do with NaN, and split Modf and Frexp"),
    (memory::adapt_access_flags, "adapted the access decorations of resources"),
    (memory::simplify_accesses, "simplified memory operands, copies and barriers"),
    (memory::flatten, "turned variables into arrays of words"),
    (memory::split_bulk_accesses, "split the loads and stores of aggregates that hold atomics"),
    (memory::emulate_atomics, "turned atomics of the other signedness into loops"),
    (varyings::split_aggregates, "gave each location of an aggregate input or output a variable"),
    (varyings::refuse_lost_sampling, ""),
    (varyings::flatten_integers, "made integer outputs flat"),
    (arithmetic::expand_composites, "copied and selected aggregates part by part"),
    (arithmetic::expand_shapes, "adapted logic on vectors, geometry on scalars, and outer products"),
    (arithmetic::expand_integers, "expanded carries, wide products and OpSMod"),
    (arithmetic::expand_bitcasts, "expanded bit casts that regroup components"),
    (arithmetic::widen, "widened 8- and 16-bit integers"),
    (arithmetic::narrow_operands, "made indices and shift counts 32 bits wide"),
    (arithmetic::match_signs, "gave operands the signedness of their opcodes"),
    (flow::localize_operands, "rebuilt pointers and images in the blocks that use them"),
    (flow::restructure, "restructured switches and loop exits"),
    (constants::shield_overrides, "loaded the operands of constant expressions from variables"),
    (unused::drop_declarations, "dropped unused functions and declarations"),
    (memory::drop_idle_layout, "dropped the layout of types that no buffer holds"),
    (memory::name_structs_apart, "named apart structs that naga would take for one"),
    (resources::assign_slots, "moved clashing bindings"),
    (features::drop_unused, "dropped capabilities and extensions that nothing needs"),
];

pub(crate) fn run(module: &mut Module, context: &mut Context) -> Result<bool> {
    if !context.profile.facts().checked_by_naga {
        return Err(Diagnostic::unsupported("wrong-profile", "adapt-wgpu needs the wgpu profile")
            .with_help("use --profile wgpu"));
    }
    reflection::read(&Index::new(module), &mut context.bindings);
    let lent_import = values::glsl_import(module).is_none().then_some(module.header.bound);
    if let Some(id) = lent_import {
        module.header.bound += 1;
        module.ext_inst_imports.push(instruction(Op::ExtInstImport, None, Some(id), vec![values::GLSL.into()]));
    }
    let mut changed = false;
    for (rewrite, summary) in REWRITES {
        if rewrite(module, context)? {
            context.log.changed(|| (*summary).into());
            changed = true;
        }
    }
    if let Some(id) = lent_import.filter(|&id| !rewrite::code(module).any(|inst| inst.id_at(0) == id)) {
        module.ext_inst_imports.retain(|import| import.id() != id);
    }
    if changed {
        edit::complete_interfaces(module);
    }
    Ok(changed)
}
