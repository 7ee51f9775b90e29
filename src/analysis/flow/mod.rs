//! The origin analysis: where each pointer can point, through calls, phis, selects, aggregates and
//! memory.
//!
//! Every pointer in a value or a variable is a [`Node`] with a set of [`Origin`]s that only grows.
//! A function is analysed once per distinct tuple of arguments, as an [`Instance`]; repair later
//! emits one function per instance. What an origin *is*, and how memory behaves, depends on the
//! addressing model and is left to a [`Model`].
//!
//! Cost: each origin crosses each edge once, and instances stay within the clone budget.

mod graph;
mod model;
mod slots;
mod solver;

pub use graph::{Edge, Graph, Node, NodeInfo, Origin, OriginList, Role, Site};
pub use model::{Model, Precision, SlotOrigins};
pub use slots::Slots;
pub use solver::{Flow, Instance};
