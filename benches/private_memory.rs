//! The run time of the shaders in `shaders/private_memory`, before and after the pass that each is meant for.
//!
//! The drivers are lavapipe and PoCL, whose figures say little about a GPU. `SPIRV_STOW_GPU` picks a real one.

#[path = "../tests/support/mod.rs"]
mod support;

use spirv_stow::Pass;
use std::process::Command;
use support::{Dispatch, vulkan};

const ROUNDS: usize = 3;

fn main() {
    // Each driver brings its own LLVM, so each gets its own process.
    match std::env::args().nth(1).as_deref() {
        Some("Vulkan") => {
            vulkan::use_current_lavapipe();
            measure(&vulkan::GPU.name, "")
        }
        Some(driver @ "PoCL") => measure(driver, "_kernel"),
        _ => {
            println!("| Shader | Driver | Pass | Before | After | Speed-up |\n| --- | --- | --- | --- | --- | --- |");
            for driver in ["Vulkan"].into_iter().chain((!vulkan::wants_hardware()).then_some("PoCL")) {
                assert!(Command::new(std::env::current_exe().unwrap()).arg(driver).status().unwrap().success());
            }
        }
    }
}

fn measure(driver: &str, suffix: &str) {
    let dispatch = Dispatch::repeated(if vulkan::wants_hardware() { 1 << 16 } else { 1 << 8 });
    for (name, pass) in [
        ("histogram", Pass::PromoteArrays),
        ("traversal", Pass::PromoteArrays),
        ("sort", Pass::PromoteArrays),
        ("lookup", Pass::HoistTables),
    ] {
        let path = |suffix| support::repository(&format!("shaders/private_memory/{name}{suffix}.spv"));
        let before = support::words(&std::fs::read(path(suffix)).unwrap());
        let after = support::run_passes(&before, &[pass]);
        assert!(after.changed, "{pass} leaves {name} alone");
        let expected: Vec<u32> = support::expected(&path("")).into_iter().cycle().take(dispatch.dst_words).collect();
        // In turns, so that a busy moment cannot fall on only one of them.
        let mut fastest = [f64::MAX; 2];
        for _ in 0..ROUNDS {
            for (module, fastest) in [&before, &after.words].into_iter().zip(&mut fastest) {
                let (found, time) = dispatch.time(module);
                assert!(found == expected, "{name} computes other values on {driver}");
                *fastest = fastest.min(time.as_secs_f64() * 1e3);
            }
        }
        let [before, after] = fastest;
        println!("| {name} | {driver} | `{pass}` | {before:.2} ms | {after:.2} ms | {:.2}x |", before / after);
    }
}
