//! What repair costs when the result runs: shaders against their fully inlined twins,
//! and kernels on PoCL against their input.

mod measure;
#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::time::Duration;
use support::{Dispatch, tools, vulkan};

/// spirv-opt's legalization with every function inlined, if that gives a valid module.
fn inlined_twin(module: &[u32]) -> Option<Vec<u32>> {
    let mut command: Command = tools::reference("spirv-opt");
    command.args([
        "--skip-validation",
        "--before-hlsl-legalization",
        "--remove-dont-inline",
        "--legalize-hlsl",
        "-O",
        "-",
        "-o",
        "-",
    ]);
    let output = tools::pipe(&mut command, &support::bytes(module));
    Some(support::words(&output.stdout)).filter(|twin| output.status.success() && tools::validate(twin).is_ok())
}

/// Prints the best time of each, and its ratio to the last. They take turns, so that all meet the same machine.
fn compare<const N: usize>(name: &str, modules: [&[u32]; N], dispatch: &Dispatch) {
    let mut best = [Duration::MAX; N];
    for _ in 0..3 {
        for (module, best) in modules.iter().zip(&mut best) {
            *best = dispatch.time(module).1.min(*best);
        }
    }
    let base = best[N - 1];
    let ratios: String = best[..N - 1].iter().map(|time| format!(" {:.2}x |", time.div_duration_f64(base))).collect();
    println!("| {name} | {} |{ratios}", measure::milliseconds(base));
}

fn main() {
    // On a GPU, submitting would otherwise take longer than running.
    let dispatch = Dispatch::repeated(if vulkan::wants_hardware() { 1 << 19 } else { 1 << 14 });
    let repaired = |path: &std::path::Path| {
        let input = std::fs::read(path).unwrap();
        (support::words(&input), support::transform(&input, &Default::default()).words)
    };
    // The two drivers cannot share a process, so each gets a run of its own.
    if measure::arguments().is_empty() {
        let parts: &[_] = if vulkan::wants_hardware() { &["shaders"] } else { &["shaders", "kernels"] };
        return parts.iter().for_each(|part| {
            assert!(Command::new(std::env::current_exe().unwrap()).arg(part).status().unwrap().success())
        });
    }
    let is_shaders = measure::arguments() == ["shaders"];
    if is_shaders {
        vulkan::use_current_lavapipe();
        println!("{}", vulkan::GPU.name);
    }
    match is_shaders {
        true => {
            println!("\n| shader | inlined twin | repaired | and without `DontInline` |\n| --- | --- | --- | --- |")
        }
        false => println!("\n| kernel | input | repaired |\n| --- | --- | --- |"),
    }
    for path in support::files("shaders/vulkan", "spv").into_iter().filter(|_| is_shaders) {
        let (input, output) = repaired(&path);
        // A twin that computes something else is no twin.
        if let Some(twin) =
            inlined_twin(&input).filter(|twin| Dispatch::standard().run(twin) == support::expected(&path))
        {
            // This tells the cost of repair from that of calls which a driver keeps.
            let inlinable = tools::optimize(&output, &["--skip-validation", "--remove-dont-inline"]);
            compare(&path.file_stem().unwrap().to_string_lossy(), [&output, &inlinable, &twin], &dispatch);
        }
    }
    for name in ["hot_loops_static", "hot_loops_tagged"].into_iter().filter(|_| !is_shaders) {
        let (input, output) = repaired(&support::repository(&format!("shaders/bench/{name}.spv")));
        assert!(dispatch.run(&input) == dispatch.run(&output));
        compare(name, [&output, &input], &dispatch);
    }
}
