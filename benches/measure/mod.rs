//! Timing of whole processes and of calls.

// Each benchmark uses its own part.
#![allow(dead_code)]

use spirv_stow::{Options, Validation};
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// A copy of the command, as `cargo install` makes. The linker's own file starts a tenth slower, for as long as it
/// is cached in the small pieces that it was written in.
static STOW: LazyLock<&str> = LazyLock::new(|| {
    let copy = concat!(env!("CARGO_TARGET_TMPDIR"), "/spirv-stow");
    std::fs::copy(env!("CARGO_BIN_EXE_spirv-stow"), copy).unwrap();
    copy
});

/// The arguments that are not cargo's own.
pub fn arguments() -> Vec<String> {
    std::env::args().skip(1).filter(|argument| argument != "--bench").collect()
}

pub fn timed(run: impl FnOnce()) -> Duration {
    let start = Instant::now();
    run();
    start.elapsed()
}

/// The median time of each, over at least `rounds` and a second. They take turns, so that a slow spell of the machine
/// falls on all of them.
pub fn medians<const N: usize>(rounds: usize, runs: [&dyn Fn() -> Duration; N]) -> [Duration; N] {
    let (begun, mut times) = (Instant::now(), Vec::new());
    while times.len() < rounds || begun.elapsed() < Duration::from_secs(1) {
        times.push(runs.map(|run| run()));
    }
    std::array::from_fn(|which| {
        times.sort_by_key(|round| round[which]);
        times[times.len() / 2][which]
    })
}

/// The command line for these flags, or for `report`.
pub fn ours(flags: &str, input: &Path, output: &Path) -> Vec<String> {
    let line = [*STOW].into_iter().chain(flags.split_whitespace()).chain(input.to_str());
    line.chain(["-o", output.to_str().unwrap()].into_iter().filter(|_| flags != "report")).map(String::from).collect()
}

/// The same work through the library, on one thread and without files.
pub fn library(flags: &str, modules: &[Vec<u8>]) -> impl Fn() {
    let mut options = Options::default();
    match flags.split_whitespace().collect::<Vec<_>>()[..] {
        ["--passes", passes, ..] => {
            options.passes = Some(passes.split(',').map(|pass| pass.parse().unwrap()).collect())
        }
        ["--profile", profile, ..] => options.profile = profile.parse().ok(),
        _ => {}
    }
    if flags.ends_with("--no-validate") {
        options.validation = Validation::Off;
    }
    let succeeds = move |module: &&Vec<u8>| {
        if flags == "report" {
            spirv_stow::report(module).is_ok()
        } else {
            spirv_stow::transform(module, &options).is_ok()
        }
    };
    move || _ = std::hint::black_box(modules.iter().filter(&succeeds).count())
}

/// Runs a program quietly, and says whether it succeeded.
pub fn run(line: &[impl AsRef<OsStr>]) -> bool {
    Command::new(&line[0]).args(&line[1..]).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success()
}

/// A process's peak resident memory, in MB.
pub fn peak_memory(line: &[impl AsRef<OsStr>]) -> f64 {
    let output = Command::new("/usr/bin/time").args(["-f", "%M"]).args(line).stdout(Stdio::null()).output().unwrap();
    String::from_utf8_lossy(&output.stderr).lines().last().unwrap().parse::<f64>().unwrap() / 1024.0
}

/// Has the system's next `megabytes` of huge pages ready. A virtual machine may hand its free pages back to its host,
/// which then takes longer to supply them again than a large run takes to use them.
pub fn ready_memory(megabytes: f64) {
    let bytes = megabytes as usize * (1 << 20);
    // SAFETY: the mapping is new, is only written within its bounds, and is gone afterwards.
    #[cfg(target_os = "linux")]
    unsafe {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let start = libc::mmap(std::ptr::null_mut(), bytes, access, kind, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        // The allocator has turned them off for this process.
        libc::prctl(libc::PR_SET_THP_DISABLE, 0, 0, 0, 0);
        libc::madvise(start, bytes, libc::MADV_HUGEPAGE);
        (0..bytes).step_by(4096).for_each(|at| start.cast::<u8>().add(at).write_volatile(1));
        libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0);
        libc::munmap(start, bytes);
    }
}

pub fn milliseconds(time: Duration) -> String {
    let ms = time.as_secs_f64() * 1e3;
    format!("{ms:.*} ms", if ms < 1.0 { 3 } else { usize::from(ms < 100.0) })
}
