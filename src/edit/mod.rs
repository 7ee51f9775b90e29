//! Changing a module, in batches.
//!
//! A pass plans against a borrowed module with an [`Editor`], where every refusal happens. The
//! [`Edits`] that come out apply in one sweep and cannot fail.

mod body;
mod census;
mod clone;
mod convert;
mod decorations;
mod editor;
mod handles;
mod interfaces;
mod intern;
mod locals;
mod merge_types;
mod order;
mod patch;
mod plan;
mod prune;
mod rewritten;
mod signatures;
mod sweep;

pub use body::{Body, harvest};
pub use census::Census;
pub use clone::{Cloner, Mark, rename, rename_by};
pub use decorations::undecorate;
pub use editor::{Editor, Edits};
pub use handles::{Handles, loads_variable, makes_handle};
pub use interfaces::complete_interfaces;
pub use locals::{hoist_locals, retag_debug_pointers};
pub use merge_types::{merge_types, replace_types};
pub use order::order_globals;
pub use patch::{Patch, Spot};
pub use plan::{Plan, declare, patched, planned, replace_instructions};
pub use prune::Pruner;
pub use rewritten::{Rewritten, keep};
pub use signatures::{DroppedExports, drop_linkage};
pub use sweep::{drop_capabilities, drop_dangling, substitute, sweep, sweep_counted};
