//! Huge pages for large modules, which they save a quarter of their time.
//!
//! A small one does without: where a virtual machine must first fetch them from its host, they double its time.

use mimalloc::sys;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Below this, a module's heap is a few huge pages at most.
const LARGE_INPUT: usize = 256 << 10;
/// What the allocator has reserved by the time that `main` runs.
const FIRST_ARENA: usize = 1 << 30;
/// Heap for each byte of input: enough for a module in which every function is cloned.
const HEAP_PER_BYTE: usize = 80;
const HUGE_PAGE: usize = 2 << 20;
/// The option's value that also keeps huge pages whole when memory is handed back.
const ALLOW_WHOLE: libc::c_long = 2;

pub fn prepare_for(input_bytes: usize) {
    static ENABLE: Once = Once::new();
    static RESERVED: AtomicUsize = AtomicUsize::new(FIRST_ARENA);
    if input_bytes < LARGE_INPUT {
        return;
    }
    ENABLE.call_once(|| {
        let in_arena = Box::new(0u8);
        let start = std::ptr::from_ref(&*in_arena).map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        // SAFETY: none of these reads or writes memory. They are advice, and may fail.
        unsafe {
            sys::mi_option_set(sys::mi_option_allow_thp, ALLOW_WHOLE);
            // Or else a list that grows would leave the arenas.
            sys::mi_option_set(sys::mi_option_remap_threshold, 0);
            libc::prctl(libc::PR_SET_THP_DISABLE, 0, 0, 0, 0);
            libc::madvise(start.cast_mut().cast(), FIRST_ARENA, libc::MADV_HUGEPAGE);
        }
    });
    let needed = input_bytes.saturating_mul(HEAP_PER_BYTE);
    if needed > RESERVED.load(Ordering::Relaxed) && add_arena(needed) {
        RESERVED.fetch_add(needed, Ordering::Relaxed);
    }
}

/// The arenas that the allocator adds by itself have small pages. This takes only addresses, until they are used.
fn add_arena(mut size: usize) -> bool {
    // SAFETY: the allocator fills in the id and the size, and the rest is advice about its own reservation.
    unsafe {
        let mut arena = std::mem::zeroed();
        let is_reserved = sys::mi_reserve_os_memory_ex(size, true, false, false, &mut arena) == 0;
        if is_reserved {
            let start = sys::mi_arena_area(arena, &mut size);
            libc::madvise(start, size, libc::MADV_HUGEPAGE);
        }
        is_reserved
    }
}
