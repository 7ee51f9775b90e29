//! The allocator's settings for large modules.

use mimalloc::sys;

/// The first arena is small (see `.cargo/config.toml`), and many of those would be slow to search.
const ARENA_KIB: std::ffi::c_long = 1 << 20;

pub fn tune() {
    // SAFETY: no other thread has started yet.
    unsafe {
        sys::mi_option_set(sys::mi_option_arena_reserve, ARENA_KIB);
        // Or else a list that grows would leave the arenas, and their huge pages.
        sys::mi_option_set(sys::mi_option_remap_threshold, 0);
    }
}
