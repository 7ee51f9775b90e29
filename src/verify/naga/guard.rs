//! Keeps naga's recursion and its panics from ending the process.

use crate::diag::{Diagnostic, Result};
use std::cell::Cell;
use std::panic::{self, UnwindSafe};
use std::sync::Once;

/// From this many words on, a module may nest deeply enough to overflow an ordinary stack.
const LARGE: usize = 4096;
/// Reserved, and touched only as far as naga recurses.
const STACK_BYTES_PER_WORD: usize = 2048;

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// The stack that reading a module may take, if that is more than any thread has.
pub fn stack_to_read(words: &[u32]) -> Option<usize> {
    (words.len() >= LARGE).then(|| words.len().saturating_mul(STACK_BYTES_PER_WORD).min(1 << 30))
}

/// Runs naga with room to recurse, and turns a panic in it into a refusal.
pub fn guarded<T: Send>(stack: Option<usize>, work: impl Fn() -> Result<T> + Copy + Send + UnwindSafe) -> Result<T> {
    static HOOK: Once = Once::new();
    // The library never prints. Panics elsewhere still reach the hook that was there.
    HOOK.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_QUIET.get() {
                earlier(info);
            }
        }));
    });
    let quietly = move || {
        IS_QUIET.set(true);
        let outcome = panic::catch_unwind(work);
        IS_QUIET.set(false);
        outcome
    };
    let outcome = std::thread::scope(|scope| {
        let spawn = |stack| std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, quietly).ok();
        match stack.and_then(spawn) {
            Some(thread) => thread.join().and_then(|outcome| outcome),
            None => quietly(),
        }
    });
    outcome.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Err(Diagnostic::unsupported("naga", format!("naga panics on the module: {}", text.unwrap_or("no message"))))
    })
}
