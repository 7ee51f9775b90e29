//! What an addressing model adds to the analysis.

use super::{Flow, Graph, Instance, Node, Origin, Site};
use crate::diag::Result;
use crate::ir::{Instruction, Op};
use smallvec::SmallVec;
use std::hash::Hash;

/// How finely arguments tell instances apart. It falls as clones use up their budget.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    Exact,
    /// Only arguments that are right as declared stay apart from the rest.
    Declared,
    Merged,
}

/// The sorted origins of each slot of a value, in one list.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct SlotOrigins(SmallVec<[Origin; 4]>);

impl SlotOrigins {
    /// What follows each slot's.
    const END: Origin = Origin(u32::MAX);

    /// Those of `width` nodes.
    #[inline]
    pub fn of(graph: &Graph, first: Node, width: u32) -> Self {
        let mut all = Self::default();
        (0..width).for_each(|slot| all.push(graph.origins(first.slot(slot))));
        all
    }

    /// Adds a slot.
    #[inline]
    pub fn push(&mut self, origins: &[Origin]) {
        let start = self.0.len();
        origins.iter().for_each(|&origin| self.0.push(origin));
        if origins.len() > 1 {
            self.0[start..].sort_unstable();
        }
        self.0.push(Self::END);
    }

    pub fn slots(&self) -> impl Iterator<Item = &[Origin]> {
        self.0.split_inclusive(|&origin| origin == Self::END).map(|slot| &slot[..slot.len() - 1])
    }
}

/// What depends on the addressing model.
pub trait Model<'m> {
    /// What an instance knows of one argument.
    type Argument: Clone + Eq + Hash;

    /// Whether an instruction can matter even if its result is not followed.
    fn heeds(op: Op) -> bool;
    /// Adds the rules for an instruction that is not a plain movement of values, given its result's first node.
    fn constrain(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, result: Option<Node>) -> Result<()>;
    /// Acts on an origin that has reached a watched operand.
    fn arrive(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        site: Site<'m>,
        position: u32,
        from: Node,
        origin: Origin,
    ) -> Result<()>;
    /// Describes an argument, or gives `None` to merge it with those of other calls.
    fn argument(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        call: u32,
        argument: Node,
        parameter: &'m Instruction,
        precision: Precision,
    ) -> Option<Self::Argument>;
    /// Connects a described argument to its parameter.
    fn bind(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        argument: Node,
        described: &Self::Argument,
        parameter: Site<'m>,
    ) -> Result<()>;
    /// Gives the parameters and result of a function with unknown callers their origins.
    fn bind_unknown(&mut self, flow: &mut Flow<'_, 'm>, instance: Instance) -> Result<()>;
    /// Acts on what has not arrived by the time that nothing more does. Says whether it added anything.
    fn settle(&mut self, _flow: &mut Flow<'_, 'm>) -> bool {
        false
    }
    /// The instance that an origin exists in, if it is not global.
    fn owner(&self, origin: Origin) -> Option<Instance>;
}
