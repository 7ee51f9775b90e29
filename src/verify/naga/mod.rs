//! Strict naga, in process, with the options that wgpu gives it.

mod entry_points;
mod fences;
mod guard;
mod reshape;
mod wgsl;

pub use wgsl::to_wgsl;

use crate::diag::{Diagnostic, Result};
use guard::guarded;
use naga::Module;
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

pub fn check(words: &[u32]) -> Result<()> {
    guarded(guard::stack_to_read(words), || {
        let module = parse(words)?;
        let info = validate(&module, "naga", "naga rejects the module")?;
        // wgpu does this as it makes a pipeline, and evaluates every constant expression if there are overrides.
        match naga::back::pipeline_constants::process_overrides(&module, &info, None, &Default::default()) {
            Ok(_) => Ok(()),
            Err(error) => Err(refusal("naga", "naga cannot apply the defaults of the overrides", &error)),
        }
    })
}

fn parse(words: &[u32]) -> Result<Module> {
    let options = naga::front::spv::Options {
        adjust_coordinate_space: false,
        strict_capabilities: true,
        block_ctx_dump_prefix: None,
    };
    // A module that needed nothing is still in the byte order that it came in.
    let is_swapped = words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes());
    let words = words.iter().map(|word| if is_swapped { word.swap_bytes() } else { *word });
    naga::front::spv::Frontend::new(words, &options)
        .parse()
        .map_err(|error| refusal("naga", "naga cannot read the module", &error))
}

fn validate(module: &Module, code: &'static str, failure: &str) -> Result<ModuleInfo> {
    Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(module)
        .map_err(|error| refusal(code, failure, error.as_inner()))
}

/// The innermost cause is the one that says what is wrong; the others say where.
fn refusal(code: &'static str, what: &str, error: &dyn std::error::Error) -> Diagnostic {
    let mut causes: Vec<_> =
        std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
    let innermost = causes.pop().unwrap_or_default();
    Diagnostic::unsupported(code, format!("{what}: {innermost}")).with_notes(causes)
}
