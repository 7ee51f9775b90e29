//! Huge pages for large modules. They save those a quarter of their time, and would cost a small one a sixth.

use mimalloc::sys::{mi_option_allow_thp, mi_option_set};
use std::sync::Once;

/// Below this, a module's heap is a few huge pages at most.
const LARGE_INPUT: usize = 256 << 10;
/// What the allocator has reserved by the time that `main` runs.
const FIRST_ARENA: usize = 1 << 30;
const HUGE_PAGE: usize = 2 << 20;
/// The option's value that also keeps huge pages whole when memory is handed back.
const ALLOW_WHOLE: libc::c_long = 2;

pub fn prepare_for(input_bytes: usize) {
    static ENABLE: Once = Once::new();
    if input_bytes < LARGE_INPUT {
        return;
    }
    ENABLE.call_once(|| {
        let in_arena = Box::new(0u8);
        let start = std::ptr::from_ref(&*in_arena).map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        // SAFETY: none of these reads or writes memory. They are advice, and may fail.
        unsafe {
            mi_option_set(mi_option_allow_thp, ALLOW_WHOLE);
            libc::prctl(libc::PR_SET_THP_DISABLE, 0, 0, 0, 0);
            libc::madvise(start.cast_mut().cast(), FIRST_ARENA, libc::MADV_HUGEPAGE);
        }
    });
}
