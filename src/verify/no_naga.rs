//! What a build without naga answers in its place.

use crate::diag::{Diagnostic, Result};
use crate::ir::Module;
use crate::log::Event;

pub fn check(_: &[u32]) -> Result<()> {
    Err(Diagnostic::unsupported("naga-missing", "this build has no naga, which checks wgpu modules and writes WGSL")
        .with_help("build spirv-stow with its `naga` feature, or write SPIR-V with --no-validate"))
}

pub fn to_wgsl(_: &Module, _: bool) -> Result<(String, Vec<Event>)> {
    check(&[]).map(|()| Default::default())
}
