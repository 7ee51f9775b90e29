//! Constants. naga has plain constants and scalar overrides, and no expressions over them.

mod fold;
mod late;
mod shield;
mod sizes;

pub use late::compute_late;
pub use shield::shield_overrides;
pub use sizes::fix_sizes;
