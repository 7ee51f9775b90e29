//! Runs every `sh` block of the README and the manual.

#![cfg(unix)]

mod support;

use std::path::Path;
use std::process::Command;

#[test]
fn the_commands_in_the_docs_work() {
    let programs =
        [Path::new(env!("CARGO_BIN_EXE_spirv-stow")).parent().unwrap().into(), support::tools::installed("spirv/bin")];
    let path =
        std::env::join_paths(programs.into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())))
            .unwrap();
    let mut blocks = 0;
    for page in support::files("docs", "md").into_iter().chain([support::repository("README.md")]) {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink(support::repository("shaders"), folder.path().join("shaders")).unwrap();
        for block in std::fs::read_to_string(&page)
            .unwrap()
            .split("```sh\n")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
        {
            // The binary under test stands in for the one that cargo would build.
            let script = block.replace("cargo run --release --", "spirv-stow");
            let output = Command::new("bash")
                .args(["-euo", "pipefail", "-c", &script])
                .env("PATH", &path)
                .current_dir(&folder)
                .output()
                .unwrap();
            assert!(
                output.status.success(),
                "{}:\n{block}\n{}",
                page.display(),
                String::from_utf8_lossy(&output.stderr)
            );
            blocks += 1;
        }
    }
    assert!(blocks >= 8);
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
