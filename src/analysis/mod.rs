//! Read-only facts about a module.

mod call_graph;
pub mod constant_memory;
pub mod flow;
pub mod layout;
pub mod legality;
pub mod logical;
mod near_map;
mod partition;
pub mod physical;
pub mod spec_constants;
mod type_facts;
pub mod variables;

pub use call_graph::CallGraph;
pub use near_map::NearMap;
pub use partition::Partition;
pub use type_facts::TypeSet;
