//! Runs jobs on several threads. One that fails never stops the others.

use super::messages::Failure;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use rayon::prelude::*;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

/// A batch that ends sooner shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(500);
/// As much as a main thread has, so that the thread count never decides whether the validator's recursion fits.
const STACK_BYTES: usize = 8 << 20;

/// The results, in the order of the jobs.
pub fn run<J: Sync, T: Send>(
    jobs: &[J],
    threads: Option<NonZeroUsize>,
    work: impl Fn(&J) -> Result<T, Failure> + Sync,
) -> Vec<Result<T, Failure>> {
    let guarded = |job: &J| catch_unwind(AssertUnwindSafe(|| work(job))).unwrap_or(Err(Failure::Panic));
    if let [only] = jobs {
        return vec![guarded(only)];
    }
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} modules, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::with_draw_target(Some(jobs.len() as u64), ProgressDrawTarget::stderr()).with_style(style);
    let (start, done) = (Instant::now(), std::sync::atomic::AtomicU64::new(0));
    let counted = |job: &J| {
        let result = guarded(job);
        let count = done.fetch_add(1, std::sync::atomic::Ordering::Relaxed) + 1;
        if !bar.is_hidden() && start.elapsed() > PATIENCE {
            bar.set_position(count);
        }
        result
    };
    let threads = threads.map_or(0, |threads| threads.get().min(jobs.len()));
    let results = match rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build() {
        Ok(pool) => pool.install(|| jobs.par_iter().with_max_len(1).map(counted).collect()),
        Err(_) => jobs.iter().map(counted).collect(),
    };
    if bar.position() > 0 {
        bar.finish_and_clear();
    }
    results
}
