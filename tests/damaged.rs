//! Damaged copies of real modules: each is refused, or gives an output that SPIRV-Tools 2026.4 accepts.
//!
//! `DAMAGED_COPIES` sets how many are tried.

mod support;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::process::Command;
use support::tools;

fn damage(module: &[u8], random: &mut TestRng) -> Vec<u8> {
    let mut words = support::words(module);
    let (at, bound) = (random.random_range(0..words.len()), words[3]);
    words[at] = match random.random_range(0..8) {
        0 => return module[..random.random_range(0..module.len())].into(),
        1 => random.random(),
        2 => words[at] ^ 1 << random.random_range(0..32),
        3 => words[at].wrapping_add(random.random_range(0..5u32)).wrapping_sub(2),
        4 => words[random.random_range(0..words.len())],
        5 => random.random_range(0..14),
        _ => random.random_range(0..bound),
    };
    support::bytes(&words)
}

/// Runs the command on a folder of modules, and checks what it writes. Gives how many that is.
fn survives(modules: &[Vec<u8>], arguments: &[&str]) -> usize {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let [input, output] = ["in", "out"].map(|name| folder.path().join(name));
    std::fs::create_dir(&input).unwrap();
    modules
        .iter()
        .enumerate()
        .for_each(|(number, module)| std::fs::write(input.join(format!("{number}.spv")), module).unwrap());
    let run = Command::new(env!("CARGO_BIN_EXE_spirv-stow"))
        .arg(&input)
        .arg("-o")
        .arg(&output)
        .args(arguments)
        .output()
        .unwrap();
    let messages = String::from_utf8_lossy(&run.stderr);
    let mut faults: Vec<String> = messages
        .lines()
        .filter(|line| line.contains("error[internal]") || line.contains("error[tool]") || line.contains("panicked"))
        .map(String::from)
        .collect();
    faults.extend(
        (!matches!(run.status.code(), Some(0 | 1)))
            .then(|| format!("{}: {}", run.status, messages.lines().next().unwrap_or_default())),
    );
    let written: Vec<_> = std::fs::read_dir(&output).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    faults.extend(written.iter().filter_map(|path| {
        Some(format!("{}: {}", path.display(), tools::validate(&support::words(&std::fs::read(path).unwrap())).err()?))
    }));
    assert!(faults.is_empty(), "{}\nThe inputs are in {}", faults.join("\n"), folder.keep().display());
    written.len()
}

#[test]
fn damaged_copies_are_refused_or_valid() {
    let copies: usize = std::env::var("DAMAGED_COPIES").map_or(2000, |count| count.parse().unwrap());
    let cases = ["shaders/vulkan", "shaders/opencl", "shaders/wgpu"]
        .into_iter()
        .flat_map(|folder| support::files(folder, "spv"));
    let cases: Vec<Vec<u8>> = cases.map(|path| std::fs::read(path).unwrap()).collect();
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let mut written = 0;

    for start in (0..copies).step_by(10_000) {
        let modules: Vec<_> = (start..copies.min(start + 10_000))
            .map(|number| damage(&cases[number % cases.len()], &mut random))
            .collect();
        written += survives(&modules, &[]);
    }
    println!("{copies} damaged copies: {written} written, {} refused", copies - written);
    assert!(0 < written && written < copies);
}

#[test]
fn inputs_that_fuzzing_found_stay_harmless() {
    let findings: Vec<_> =
        support::files("tests/findings", "spv").into_iter().map(|path| std::fs::read(path).unwrap()).collect();
    let pipelines = [
        "lower-pointers",
        "assign-storage",
        "privatize-locals,lower-pointers",
        "wrap-constant-loads",
        "lower-pointers,flatten-globals,hoist-tables,promote-arrays",
    ];
    for passes in pipelines {
        survives(&findings, &["--explain", "--passes", passes]);
    }
    survives(&findings, &["--profile", "wgpu"]);
}
