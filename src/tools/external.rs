//! SPIRV-Tools as separate programs.

use super::Verdict;
use crate::codec;
use crate::diag::{Diagnostic, ErrorKind, Result};
use crate::profile::TargetEnv;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

pub fn validate_with(program: &Path, words: &[u32], env: TargetEnv) -> Result<Verdict> {
    let arguments = [
        "--target-env",
        env.into(),
        "--scalar-block-layout",
        "--workgroup-scalar-block-layout",
        "--allow-localsizeid",
        "-",
    ];
    Ok(run(program, &arguments, &codec::to_bytes(words))?.map_or_else(Verdict::of_complaint, |_| Verdict::Valid))
}

#[cfg(not(feature = "bundled"))]
pub fn validate(words: &[u32], env: TargetEnv) -> Result<Verdict> {
    validate_with(Path::new("spirv-val"), words, env)
}

#[cfg(not(feature = "bundled"))]
pub fn assemble(text: &str, env: TargetEnv) -> Result<Vec<u32>> {
    let arguments = ["--target-env", env.into(), "--preserve-numeric-ids", "-o", "-", "-"];
    let bytes = run(Path::new("spirv-as"), &arguments, text.as_bytes())?
        .map_err(|complaint| Diagnostic::bad_input("assembly", complaint.trim()))?;
    Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect())
}

#[cfg(not(feature = "bundled"))]
pub fn disassemble(words: &[u32]) -> Result<String> {
    let text = run(Path::new("spirv-dis"), &["-"], &codec::to_bytes(words))?
        .map_err(|complaint| Diagnostic::unsupported("disassembly", complaint.trim()))?;
    String::from_utf8(text).map_err(|_| Diagnostic::unsupported("disassembly", "a string in the module is not UTF-8"))
}

/// A program's own complaint is all that can be known of it.
#[cfg(not(feature = "bundled"))]
pub fn knows_extension(_name: &str) -> bool {
    true
}

/// The program's output, or its complaint about the input.
fn run(program: &Path, arguments: &[&str], input: &[u8]) -> Result<Result<Vec<u8>, String>> {
    let failed = |what: String| Diagnostic::new(ErrorKind::Tool, "tool", format!("`{}` {what}", program.display()));
    let cannot_run = |error| {
        failed(format!("could not be run: {error}"))
            .with_help("install SPIRV-Tools, or give the validator's path with --validator")
    };
    let mut command = Command::new(program);
    let mut child = command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(cannot_run)?;
    let stdin = child.stdin.take();
    let output = std::thread::scope(|scope| {
        // A program that stops reading early says why in its exit status.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    })
    .map_err(cannot_run)?;
    let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
    match output.status.code() {
        Some(0) => Ok(Ok(output.stdout)),
        Some(_) => Ok(Err(complaint)),
        None => Err(failed(format!("died: {}", output.status)).with_notes(complaint.lines().take(4))),
    }
}
