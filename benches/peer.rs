//! Times spirv-stow beside spirv-opt 2026.4.
//!
//! `cargo bench --bench peer -- [FOLDER | MODULE]...` gives a table for each folder and module.

mod measure;
#[path = "../tests/support/mod.rs"]
mod support;

use measure::{medians, milliseconds, ours, timed};
use spirv_stow::Options;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Our arguments, and those of spirv-opt's nearest pass. With none, it only loads, writes and validates.
const WORK: &[(&str, &str)] = &[
    ("--passes privatize-locals", "--private-to-local"),
    ("--passes assign-storage,lower-pointers", "--fix-storage-class"),
    ("--passes wrap-constant-loads", "--fix-storage-class"),
    ("--passes wrap-constant-loads --no-validate", "--fix-storage-class --skip-validation"),
    ("--passes unwrap-constant-loads", ""),
    ("--passes flatten-globals", "--inline-entry-points-exhaustive"),
    ("--passes promote-arrays", "--scalar-replacement"),
    ("--passes hoist-tables", "--copy-propagate-arrays"),
    ("--profile wgpu", ""),
    ("report", ""),
];

fn peer(arguments: &str) -> Vec<String> {
    let program = support::tools::installed("spirv/bin/spirv-opt");
    [program.to_str().unwrap(), "--scalar-block-layout"]
        .into_iter()
        .chain(arguments.split_whitespace())
        .map(String::from)
        .collect()
}

fn library(arguments: &str, modules: &[Vec<u8>]) -> String {
    let run = measure::library(arguments, modules);
    milliseconds(medians(3, [&|| timed(&run)])[0])
}

/// Our time and spirv-opt's. `clear` is not timed.
fn in_turns(lines: &[Vec<String>; 2], clear: impl Fn(), run: impl Fn(&[String])) -> [Duration; 2] {
    let time = |line: &[String]| {
        clear();
        timed(|| run(line))
    };
    medians(5, [&|| time(&lines[0]), &|| time(&lines[1])])
}

fn row(work: &str, nearest: &str, library: String, [ours, peer]: [Duration; 2], rest: String) {
    let nearest = if nearest.is_empty() { "no pass".into() } else { format!("`{nearest}`") };
    println!(
        "| `{work}` | {} | {library} | {nearest} | {} | {:.1}x |{rest}",
        milliseconds(ours),
        milliseconds(peer),
        peer.div_duration_f64(ours)
    );
}

fn folder(input: &Path, scratch: &Path) {
    let files: Vec<PathBuf> = support::files(input.canonicalize().unwrap().to_str().unwrap(), "spv");
    let modules: Vec<Vec<u8>> = files.iter().map(|path| std::fs::read(path).unwrap()).collect();
    let (list, output) = (scratch.join("list"), scratch.join("out"));
    let triples = files
        .iter()
        .enumerate()
        .map(|(number, path)| format!("{}\0-o\0{}/{number}.spv\0", path.display(), output.display()));
    std::fs::write(&list, triples.collect::<String>()).unwrap();
    let clear = || drop(std::fs::remove_dir_all(&output).and(std::fs::create_dir(&output)));
    std::fs::create_dir_all(&output).unwrap();
    let cores = std::thread::available_parallelism().unwrap();
    println!("\n{}: {} modules; spirv-opt under `xargs -P{cores}`\n", input.display(), files.len());
    println!("| work | command | library | spirv-opt | time | speed-up |\n| --- | --- | --- | --- | --- | --- |");
    for &(work, nearest) in WORK {
        let xargs = ["xargs".into(), "-0".into(), "-n3".into(), format!("-P{cores}"), format!("-a{}", list.display())];
        let lines = [ours(work, input, &output), xargs.into_iter().chain(peer(nearest)).collect()];
        let times = in_turns(&lines, clear, |line| _ = measure::run(line));
        row(work, nearest, library(work, &modules), times, String::new());
    }
}

fn module(input: &Path, scratch: &Path) {
    let (bytes, output) = (std::fs::read(input).unwrap(), scratch.join("out.spv"));
    let needs_repair = spirv_stow::transform(&bytes, &Options::default()).unwrap().changed;
    let repair = [("--passes assign-storage,lower-pointers", "--before-hlsl-legalization --legalize-hlsl")];
    println!("\n{}: {} bytes\n", input.display(), bytes.len());
    println!(
        "| work | command | library | spirv-opt | time | speed-up | peak MB, ours / theirs | bytes out |\n| --- | --- | --- | --- | --- | --- | --- | --- |"
    );
    for &(work, nearest) in if needs_repair { &repair } else { WORK } {
        let lines = [
            ours(work, input, &output),
            [peer(nearest), [input, Path::new("-o"), &output].map(|part| part.display().to_string()).into()].concat(),
        ];
        let clear = || drop(std::fs::remove_file(&output));
        let size = |line: &Vec<String>| {
            clear();
            measure::run(line).then(|| output.metadata().map_or(0, |file| file.len()))
        };
        let [Some(our_size), Some(their_size)] = lines.each_ref().map(size) else {
            println!("| `{work}` | does not apply |");
            continue;
        };
        let [our_peak, their_peak] = lines.each_ref().map(|line| measure::peak_memory(line));
        let times = in_turns(&lines, clear, |line| assert!(measure::run(line)));
        row(
            work,
            nearest,
            library(work, std::slice::from_ref(&bytes)),
            times,
            format!(" {our_peak:.0} / {their_peak:.0} | {our_size} / {their_size} |"),
        );
    }
}

// The command's allocator, for the library's figures.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let scratch = tempfile::tempdir().unwrap();
    let mut inputs = measure::arguments();
    inputs.extend(inputs.is_empty().then(|| "shaders/bench/call_tree_10.spv".into()));
    for input in inputs.iter().map(Path::new) {
        if input.is_dir() { folder(input, scratch.path()) } else { module(input, scratch.path()) }
    }
}
