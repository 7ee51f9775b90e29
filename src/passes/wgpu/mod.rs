//! Rewrites a legal Vulkan module into what wgpu, through naga, loads and computes the same.

use super::Context;
use crate::diag::{Diagnostic, Result};
use crate::ir::Module;

/// Choices for the `wgpu` profile.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {}

/// What the host must know to bind the adapted module.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Bindings {}

pub(crate) fn run(_module: &mut Module, _context: &mut Context) -> Result<bool> {
    Err(Diagnostic::unsupported("wgpu", "adapt-wgpu is not written yet"))
}
