//! Time and memory for each pass on generated modules, at one size and at ten times that. Nothing is validated.
//!
//! `cargo bench --bench scaling -- [SCALE [WORD]]`: the larger size is `SCALE` times libclc's (default 1).
//! `WORD` keeps only the rows whose shape or flags hold it.

mod measure;
#[path = "../tests/support/mod.rs"]
mod support;

use measure::{median, milliseconds};
use rspirv::binary::Assemble;
use spirv_stow::{Options, Pass, Validation};
use std::path::Path;
use std::time::Duration;
use support::shapes::{ORDINARY, SHAPES, Shape};

const REPAIR: &str = "--passes assign-storage,lower-pointers";
const UNWRAP: &str = "--passes unwrap-constant-loads";
const OTHER_WORK: [&str; 9] = [
    REPAIR,
    "--passes privatize-locals",
    "--passes wrap-constant-loads",
    UNWRAP,
    "--passes flatten-globals",
    "--passes promote-arrays",
    "--passes hoist-tables",
    "--profile wgpu",
    "report",
];

struct Figures {
    bytes: usize,
    command: Duration,
    peak: f64,
    library: Duration,
    /// Loading and writing the output, in process.
    floor: Duration,
    /// The same with rspirv's own loader, which checks less.
    stock: Duration,
}

fn time(shape: &Shape, scale: f64, work: &str, scratch: &Path) -> Option<Figures> {
    let mut module = support::bytes(&support::assemble(&(shape.assembly)((shape.like_libclc as f64 * scale) as usize)));
    if work == UNWRAP {
        let wrap = Options::default().with_passes([Pass::WrapConstantLoads]).with_validation(Validation::Off);
        module = support::transform(&module, &wrap).to_bytes();
    }
    let (input, output) = (scratch.join("in.spv"), scratch.join("out.spv"));
    std::fs::write(&input, &module).unwrap();
    let flags = if work == "report" { work.into() } else { format!("{work} --no-validate") };
    let (line, clear) = (measure::ours(&flags, &input, &output), || drop(std::fs::remove_file(&output)));
    clear();
    measure::run(&line).then(|| {
        let written = support::words(&std::fs::read(&output).or_else(|_| std::fs::read(&input)).unwrap());
        Figures {
            bytes: module.len(),
            command: median(clear, || assert!(measure::run(&line))),
            peak: measure::peak_memory(&line),
            library: measure::library(&flags, &[module]),
            floor: median(|| (), || drop(spirv_stow::reencode(&written).unwrap())),
            stock: median(|| (), || drop(rspirv::dr::load_words(&written).unwrap().assemble())),
        }
    })
}

fn main() {
    let arguments = measure::arguments();
    let scale: f64 = arguments.first().map_or(1.0, |scale| scale.parse().unwrap());
    let word = arguments.get(1).map_or("", String::as_str);
    let scratch = tempfile::tempdir().unwrap();
    println!(
        "| shape | work | MB in | command | peak MB | against a tenth: time | memory | library | against the floor | against rspirv's |"
    );
    println!("|{}", " --- |".repeat(10));
    let rows = OTHER_WORK.map(|work| (&ORDINARY, work)).into_iter().chain(SHAPES.iter().map(|shape| (shape, REPAIR)));
    for (shape, work) in rows.filter(|(shape, work)| shape.name.contains(word) || work.contains(word)) {
        let name = format!(
            "{} | `{}`",
            shape.name,
            if work == REPAIR { "repair" } else { work.trim_start_matches("--passes ") }
        );
        let [Some(small), Some(large)] = [0.1, 1.0].map(|part| time(shape, scale * part, work, scratch.path())) else {
            println!("| {name} | refused |");
            continue;
        };
        println!(
            "| {name} | {:.1} | {} | {:.0} | {:.1}x | {:.1}x | {} | {:.1}x | {:.1}x |",
            large.bytes as f64 / 1e6,
            milliseconds(large.command),
            large.peak,
            large.command.div_duration_f64(small.command),
            large.peak / small.peak,
            milliseconds(large.library),
            large.library.div_duration_f64(large.floor),
            large.library.div_duration_f64(large.stock),
        );
    }
}

// The command's allocator, for the library's figures.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
