//! Time and memory for each pass on generated modules, at one size and at ten times that. Nothing is validated.
//!
//! `cargo bench --bench scaling -- [SCALE [WORD]]`: the larger size is `SCALE` times libclc's (default 1).
//! `WORD` keeps only the rows whose shape or flags hold it.

mod measure;
#[path = "../tests/support/mod.rs"]
mod support;

use measure::{medians, milliseconds, timed};
use rspirv::binary::Assemble;
use spirv_stow::{Options, Pass, Validation};
use std::path::{Path, PathBuf};
use std::time::Duration;
use support::idioms::IDIOMS;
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

const ROUNDS: usize = 9;

/// One piece of work on one module.
struct Job {
    module: Vec<u8>,
    flags: String,
    line: Vec<String>,
    output: PathBuf,
}

impl Job {
    /// Nothing, if the command refuses it.
    fn new(shape: &Shape, scale: f64, work: &str, scratch: &Path) -> Option<Self> {
        let count = (shape.like_libclc as f64 * scale) as usize;
        let mut module = support::bytes(&support::assemble(&(shape.assembly)(count)));
        if work == UNWRAP {
            let wrap = Options::default().with_passes([Pass::WrapConstantLoads]).with_validation(Validation::Off);
            module = support::transform(&module, &wrap).to_bytes();
        }
        let [input, output] = ["in", "out"].map(|name| scratch.join(format!("{name}-{scale}.spv")));
        std::fs::write(&input, &module).unwrap();
        let flags = if work == "report" { work.into() } else { format!("{work} --no-validate") };
        let job = Self { line: measure::ours(&flags, &input, &output), module, flags, output };
        job.clear();
        measure::run(&job.line).then_some(job)
    }

    fn clear(&self) {
        drop(std::fs::remove_file(&self.output));
    }

    fn command(&self) -> Duration {
        self.clear();
        timed(|| assert!(measure::run(&self.line)))
    }

    /// The library's time; the floor, which is to load and write its output; and the same with rspirv's own loader,
    /// which checks less.
    fn library_and_floors(&self) -> [Duration; 3] {
        let written = support::words(std::fs::read(&self.output).as_ref().unwrap_or(&self.module));
        let library = measure::library(&self.flags, std::slice::from_ref(&self.module));
        let floor = || timed(|| drop(spirv_stow::reencode(&written).unwrap()));
        let stock = || timed(|| drop(rspirv::dr::load_words(&written).unwrap().assemble()));
        medians(ROUNDS, [&|| timed(&library), &floor, &stock])
    }
}

fn main() {
    let arguments = measure::arguments();
    let scale: f64 = arguments.first().map_or(1.0, |scale| scale.parse().unwrap());
    let word = arguments.get(1).map_or("", String::as_str);
    let scratch = tempfile::tempdir().unwrap();
    println!(
        "| shape | work | MB in | command | peak MB | against a tenth: time | with memory ready | memory | library | against the floor | against rspirv's |"
    );
    println!("|{}", " --- |".repeat(11));
    let repairs = SHAPES.iter().chain(IDIOMS).map(|shape| (shape, REPAIR));
    let rows = OTHER_WORK.map(|work| (&ORDINARY, work)).into_iter().chain(repairs);
    for (shape, work) in rows.filter(|(shape, work)| shape.name.contains(word) || work.contains(word)) {
        let name = format!(
            "{} | `{}`",
            shape.name,
            if work == REPAIR { "repair" } else { work.trim_start_matches("--passes ") }
        );
        let [Some(small), Some(large)] = [0.1, 1.0].map(|part| Job::new(shape, scale * part, work, scratch.path()))
        else {
            println!("| {name} | refused |");
            continue;
        };
        let [tenth, command] = medians(ROUNDS, [&|| small.command(), &|| large.command()]);
        let [tenth_peak, peak] = [&small, &large].map(|job| measure::peak_memory(&job.line));
        let ready = |job: &Job, peak: f64| {
            measure::ready_memory(2.0 * peak);
            job.command()
        };
        let [ready_tenth, ready] = medians(ROUNDS, [&|| ready(&small, tenth_peak), &|| ready(&large, peak)]);
        let [library, floor, stock] = large.library_and_floors();
        println!(
            "| {name} | {:.1} | {} | {peak:.0} | {:.1}x | {:.1}x | {:.1}x | {} | {:.1}x | {:.1}x |",
            large.module.len() as f64 / 1e6,
            milliseconds(command),
            command.div_duration_f64(tenth),
            ready.div_duration_f64(ready_tenth),
            peak / tenth_peak,
            milliseconds(library),
            library.div_duration_f64(floor),
            library.div_duration_f64(stock),
        );
    }
}

// The command's allocator, for the library's figures.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
