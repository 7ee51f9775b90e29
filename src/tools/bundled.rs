//! SPIRV-Tools, compiled in.

use super::Verdict;
use crate::diag::{Diagnostic, Result};
use crate::profile::TargetEnv;
use rspirv::binary::Assemble as _;
use spirv_tools::assembler::{self, Assembler, AssemblerOptions, DisassembleOptions};
use spirv_tools_sys::{diagnostics, shared, val};
use std::ffi::CStr;

// In the bundled library, but not in the crate's bindings.
unsafe extern "C" {
    fn spvValidatorOptionsSetFriendlyNames(options: *mut val::ValidatorOptions, value: bool);
    fn spvValidatorOptionsSetAllowLocalSizeId(options: *mut val::ValidatorOptions, value: bool);
    fn spvValidatorOptionsSetWorkgroupScalarBlockLayout(options: *mut val::ValidatorOptions, value: bool);
}

fn native(env: TargetEnv) -> spirv_tools::TargetEnv {
    <&str>::from(env).parse().expect("every environment is spelled as SPIRV-Tools spells it")
}

pub fn validate(words: &[u32], env: TargetEnv) -> Result<Verdict> {
    // Naming every id costs a second parse, so it is done only to word a failure.
    Ok(match run_validator(words, env, false) {
        (true, _) => Verdict::Valid,
        (false, complaint) => match Verdict::of_complaint(complaint) {
            Verdict::Invalid(_) => Verdict::Invalid(run_validator(words, env, true).1),
            verdict => verdict,
        },
    })
}

/// The validator warns of an extension that it does not know, even in a module with nothing else.
pub fn knows_extension(name: &str) -> bool {
    let mut probe = rspirv::dr::Builder::new();
    probe.capability(spirv::Capability::Shader);
    probe.capability(spirv::Capability::Linkage);
    probe.extension(name);
    probe.memory_model(spirv::AddressingModel::Logical, spirv::MemoryModel::GLSL450);
    !run_validator(&probe.module().assemble(), TargetEnv::Universal1_6, false).1.contains("unrecognized extension")
}

/// Whether the module is valid, and the validator's last message.
fn run_validator(words: &[u32], env: TargetEnv, friendly_names: bool) -> (bool, String) {
    let binary = shared::Binary { code: words.as_ptr(), size: words.len() };
    let mut diagnostic = std::ptr::null_mut();
    // SAFETY: the context, the options and the diagnostic are created, used and destroyed once, in
    // here; `words` outlives the call; a diagnostic's message is a terminated string.
    unsafe {
        let (context, options) = (shared::context_create(native(env)), val::validator_options_create());
        val::validator_options_set_scalar_block_layout(options, true);
        spvValidatorOptionsSetWorkgroupScalarBlockLayout(options, true);
        spvValidatorOptionsSetAllowLocalSizeId(options, true);
        spvValidatorOptionsSetFriendlyNames(options, friendly_names);
        let result = val::validate_with_options(context, options, &binary, &mut diagnostic);
        let complaint =
            diagnostic.as_ref().map(|diagnostic| CStr::from_ptr(diagnostic.error).to_string_lossy().into_owned());
        diagnostics::diagnostic_destroy(diagnostic);
        val::validator_options_destroy(options);
        shared::context_destroy(context);
        (result == shared::SpirvResult::Success, complaint.unwrap_or_else(|| result.to_string()))
    }
}

pub fn assemble(text: &str, env: TargetEnv) -> Result<Vec<u32>> {
    match assembler::create(Some(native(env))).assemble(text, AssemblerOptions { preserve_numeric_ids: true }) {
        Ok(binary) => Ok(binary.as_words().to_vec()),
        Err(spirv_tools::Error { diagnostic: Some(found), .. }) => Err(Diagnostic::bad_input(
            "assembly",
            &found.message,
        )
        .at(format!("line {}, column {}", found.line + 1, found.column + 1))),
        Err(error) => Err(Diagnostic::bad_input("assembly", error.inner.to_string())),
    }
}

pub fn disassemble(words: &[u32]) -> Result<String> {
    let options = DisassembleOptions { comment: false, ..DisassembleOptions::default() };
    let text = assembler::create(Some(native(TargetEnv::Universal1_6))).disassemble(words, options);
    text.map(Option::unwrap_or_default).map_err(|error| Diagnostic::unsupported("disassembly", error.to_string()))
}
