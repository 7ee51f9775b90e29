//! Constants. naga has plain constants and scalar overrides, and no expressions over them.

mod fold;
mod late;
mod sizes;

pub use late::compute_late;
pub use sizes::fix_sizes;
