//! Time and memory for generated modules of each shape, at one size and at ten times that.
//!
//! `cargo bench --bench scaling -- [SCALE [FLAGS]]`: the larger size is `SCALE` times libclc's (default 1).
//! `FLAGS` go to the command, and default to `--no-validate`.

mod measure;
#[path = "../tests/support/mod.rs"]
mod support;

use measure::{STOW, median, milliseconds};

fn main() {
    let arguments = measure::arguments();
    let scale: f64 = arguments.first().map_or(1.0, |scale| scale.parse().unwrap());
    let flags = arguments.get(1).map_or("--no-validate", String::as_str);
    let scratch = tempfile::tempdir().unwrap();
    let [input, output] = ["in.spv", "out.spv"].map(|name| scratch.path().join(name).display().to_string());
    let target = ["-o", &output].into_iter().filter(|_| flags != "report");
    let line: Vec<&str> =
        [STOW].into_iter().chain(flags.split_whitespace()).chain([input.as_str()]).chain(target).collect();
    println!(
        "| shape | MB in | time | peak MB | against a tenth: time | memory | against loading and writing the output |\n| --- | --- | --- | --- | --- | --- | --- |"
    );
    for shape in support::shapes::SHAPES {
        let [small, large] = [0.1, 1.0].map(|fraction| {
            let module = support::bytes(&support::assemble(&(shape.assembly)(
                (shape.like_libclc as f64 * scale * fraction) as usize,
            )));
            std::fs::write(&input, &module).unwrap();
            let clear = || drop(std::fs::remove_file(&output));
            measure::run(&line)
                .then(|| (module.len(), median(clear, || assert!(measure::run(&line))), measure::peak_memory(&line)))
        });
        let (Some(small), Some((bytes, time, peak))) = (small, large) else {
            println!("| {} | refused |", shape.name);
            continue;
        };
        let written = support::words(&std::fs::read(&output).or_else(|_| std::fs::read(&input)).unwrap());
        let floor = median(|| (), || drop(spirv_stow::reencode(&written).unwrap()));
        let ratios = [time.div_duration_f64(small.1), peak / small.2, time.div_duration_f64(floor)]
            .map(|ratio| format!("{ratio:.1}x"));
        println!(
            "| {} | {:.1} | {} | {peak:.0} | {} |",
            shape.name,
            bytes as f64 / 1e6,
            milliseconds(time),
            ratios.join(" | ")
        );
    }
}

// The command's allocator, so that the floor is measured as the command would see it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
