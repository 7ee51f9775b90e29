//! Runs every `sh` and `cmake` block of the README and the manual. Their `rust` blocks are doc tests.

#![cfg(unix)]

mod support;

use std::path::Path;
use std::process::Command;

fn blocks(page: &Path, language: &str) -> Vec<String> {
    let text = std::fs::read_to_string(page).unwrap();
    text.split(&format!("```{language}\n")).skip(1).map(|rest| rest.split("```").next().unwrap().into()).collect()
}

/// Runs a script with the command and SPIRV-Tools on `PATH`.
fn run(script: &str, folder: &Path) {
    let programs =
        [Path::new(env!("CARGO_BIN_EXE_spirv-stow")).parent().unwrap().into(), support::tools::installed("spirv/bin")];
    let path =
        std::env::join_paths(programs.into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())))
            .unwrap();
    let mut bash = Command::new("bash");
    let output = bash.args(["-euo", "pipefail", "-c", script]).env("PATH", &path).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_commands_in_the_docs_work() {
    let mut count = 0;
    for page in support::files("docs", "md").into_iter().chain([support::repository("README.md")]) {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(support::repository("shaders"), folder.path().join("shaders")).unwrap();
        for block in blocks(&page, "sh") {
            // The binary under test stands in for the one that cargo would build.
            run(&block.replace("cargo run --release --", "spirv-stow"), folder.path());
            count += 1;
        }
    }
    assert!(count >= 8);
}

#[test]
fn the_cmake_recipe_builds_a_repaired_module() {
    let (folder, recipe) =
        (tempfile::tempdir().unwrap(), blocks(&support::repository("docs/recipes.md"), "cmake").remove(0));
    let input = std::fs::read(support::repository("shaders/vulkan/get_ref.spv")).unwrap();
    std::fs::write(folder.path().join("blur.raw.spv"), &input).unwrap();
    let project = format!("cmake_minimum_required(VERSION 3.18)\nproject(blur NONE)\n{recipe}");
    std::fs::write(folder.path().join("CMakeLists.txt"), project).unwrap();
    run("cmake -B build && cmake --build build", folder.path());
    let built = std::fs::read(folder.path().join("build/blur.spv")).unwrap();
    assert_eq!(built, support::transform(&input, &Default::default()).to_bytes());
}

#[test]
fn every_error_code_is_in_the_manual() {
    let manual: String =
        support::files("docs", "md").iter().map(|page| std::fs::read_to_string(page).unwrap()).collect();
    let source: String =
        support::files("src", "rs").iter().map(|file| std::fs::read_to_string(file).unwrap()).collect();
    let calls = ["Diagnostic::unsupported(", "Diagnostic::bad_input(", "self.refusal(", " refuse("]
        .into_iter()
        .flat_map(|call| source.split(call).skip(1));
    let codes: Vec<&str> = calls
        .filter_map(|rest| rest.trim_start().strip_prefix('"')?.split('"').next())
        .filter(|code| !code.contains(' '))
        .collect();
    let missing: std::collections::BTreeSet<_> =
        codes.iter().filter(|code| !manual.contains(&format!("`{code}`"))).collect();
    assert!(codes.len() > 20 && missing.is_empty(), "{missing:?}");
}
