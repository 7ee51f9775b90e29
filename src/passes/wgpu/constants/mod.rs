//! Constants. naga has plain constants and scalar overrides, and no expressions over them.

mod fold;
mod late;
mod shield;
mod sizes;

pub use late::compute_late;
pub use shield::{shield_constants, shield_overrides};
pub use sizes::{fix_sizes, set_local_sizes};

use crate::diag::Result;
use crate::ir::{InstructionExt, Module, Op};
use crate::passes::Context;

/// In a function, naga makes of `OpUndef` an expression that its own validator rejects.
pub fn hoist_undefined(module: &mut Module, _: &mut Context) -> Result<bool> {
    let sections = &mut module.sections;
    let count = sections.types_global_values.len();
    for block in sections.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        sections.types_global_values.extend(block.instructions.extract_if(.., |inst| inst.op() == Op::Undef));
    }
    Ok(sections.types_global_values.len() > count)
}
