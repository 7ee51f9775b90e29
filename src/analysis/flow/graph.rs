//! Sets of origins, the edges between them, and the trail that each origin took.

use super::Instance;
use crate::diag::{Diagnostic, Result};
use crate::ir::{Id, Index, Instruction};
use crate::limits;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::num::NonZeroU32;

/// How many of a node's origins are searched one by one.
const FEW: usize = 8;

/// One pointer in a value or in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(u32);

impl Node {
    /// The node of a later slot in the same value.
    pub fn slot(self, offset: u32) -> Self {
        Self(self.0 + offset)
    }

    pub fn number(self) -> usize {
        self.0 as usize
    }
}

/// Somewhere to point, as the model numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Origin(pub u32);

impl Origin {
    pub const NULL: Self = Self(0);
}

pub type OriginList = SmallVec<[Origin; 4]>;

/// An origin at a node.
type Arrival = (Node, Origin);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A variable, or a pointer derived from one with no choice on the way. It has its one origin from the start.
    Direct,
    /// A null, undefined or specialization constant, which each use may represent its own way.
    Constant,
    /// Any other value that is one pointer.
    Scalar,
    /// The content of a variable that is one pointer.
    Cell,
    /// A pointer within a composite, in a value or in memory.
    Part,
}

#[derive(Clone, Copy)]
pub struct NodeInfo {
    /// The value, variable or (for a return value) function that it belongs to.
    pub value: Id,
    /// The pointer's declared type.
    pub ty: Id,
    pub owner: Option<Instance>,
    pub role: Role,
}

/// An instruction in one instance, or at module scope.
#[derive(Clone, Copy)]
pub struct Site<'m> {
    pub instance: Option<Instance>,
    pub inst: &'m Instruction,
}

#[derive(Clone, Copy)]
pub enum Edge<'m> {
    /// The target has every origin of the source.
    Copy(Node),
    /// The two hold the same pointer, but the target gets its origins another way.
    Same(Node),
    /// The model acts on each origin; the number is the operand's position.
    Watch(Site<'m>, u32),
    /// The call with this number depends on the source's origins.
    Call(u32),
}

/// An edge's position among all of them, from 1.
type Link = Option<NonZeroU32>;

struct NodeState {
    info: NodeInfo,
    origins: OriginList,
    first_edge: Link,
    last_edge: Link,
}

#[derive(Default)]
pub struct Graph<'m> {
    nodes: Vec<NodeState>,
    /// Each edge, and the next from the same node.
    edges: Vec<(Edge<'m>, Link)>,
    /// The origins after each node's first [`FEW`].
    latecomers: FxHashSet<Arrival>,
    /// Each arrival, and the one that caused it.
    causes: Vec<(Arrival, Arrival)>,
    /// The same as a table, which only messages need. It lags behind.
    cause_of: RefCell<FxHashMap<Arrival, Arrival>>,
    /// The origins that have yet to go along an edge.
    queue: VecDeque<(NonZeroU32, Arrival)>,
    crowded: Option<Node>,
    /// Nodes made, edges made and origins sent so far.
    work: usize,
    work_allowed: usize,
}

fn follow<'m>(edges: &[(Edge<'m>, Link)], mut next: Link) -> impl Iterator<Item = (NonZeroU32, Edge<'m>)> {
    std::iter::from_fn(move || {
        let (link, edge);
        link = next?;
        (edge, next) = edges[link.get() as usize - 1];
        Some((link, edge))
    })
}

impl<'m> Graph<'m> {
    /// Room that is never used costs no memory, and growing would copy everything.
    pub fn for_instructions(count: usize) -> Self {
        let (nodes, edges, causes) =
            (Vec::with_capacity(count), Vec::with_capacity(2 * count), Vec::with_capacity(count));
        Self { nodes, edges, causes, work_allowed: limits::analysis_steps(count), ..Self::default() }
    }

    pub fn next_node(&self) -> Node {
        Node(self.nodes.len() as u32)
    }

    pub fn add_node(&mut self, info: NodeInfo) -> Node {
        self.work += 1;
        self.nodes.push(NodeState { info, origins: SmallVec::new(), first_edge: None, last_edge: None });
        Node(self.nodes.len() as u32 - 1)
    }

    /// Counts a model's own work against the limit.
    pub fn spend(&mut self, steps: usize) {
        self.work += steps;
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = Node> + use<> {
        (0..self.nodes.len() as u32).map(Node)
    }

    pub fn info(&self, node: Node) -> NodeInfo {
        self.nodes[node.number()].info
    }

    pub fn set_role(&mut self, node: Node, role: Role) {
        self.nodes[node.number()].info.role = role;
    }

    pub fn origins(&self, node: Node) -> &[Origin] {
        &self.nodes[node.number()].origins
    }

    pub fn sorted_origins(&self, node: Node) -> OriginList {
        let mut origins = OriginList::from_slice(self.origins(node));
        origins.sort_unstable();
        origins
    }

    pub fn edges(&self, node: Node) -> impl Iterator<Item = Edge<'m>> {
        follow(&self.edges, self.nodes[node.number()].first_edge).map(|(_, edge)| edge)
    }

    pub(super) fn next_delivery(&mut self) -> Option<(Edge<'m>, Arrival)> {
        self.queue.pop_front().map(|(link, arrival)| (self.edges[link.get() as usize - 1].0, arrival))
    }

    pub fn add_origin(&mut self, node: Node, origin: Origin, from: Option<Arrival>) {
        let entry = &mut self.nodes[node.number()];
        if entry.origins.is_empty() {
            entry.origins = OriginList::from_buf_and_len([origin; 4], 1);
        } else if entry.origins.iter().take(FEW).any(|&known| known == origin)
            || entry.origins.len() >= FEW && !self.latecomers.insert((node, origin))
        {
            return;
        } else {
            entry.origins.push(origin);
            self.crowded = self.crowded.or((entry.origins.len() > limits::ORIGINS_PER_POINTER).then_some(node));
        }
        if let Some(cause) = from {
            self.causes.push(((node, origin), cause));
        }
        for (link, edge) in follow(&self.edges, entry.first_edge) {
            self.work += 1;
            if !matches!(edge, Edge::Same(_)) {
                self.queue.push_back((link, (node, origin)));
            }
        }
    }

    /// Adds an edge for the origins that have yet to arrive. None will at a direct pointer, so it needs no edges.
    #[inline]
    pub fn attach(&mut self, from: Node, edge: Edge<'m>) {
        let entry = &mut self.nodes[from.number()];
        self.work += 1 + entry.origins.len();
        if entry.info.role == Role::Direct {
            return;
        }
        let link = NonZeroU32::MIN.saturating_add(self.edges.len() as u32);
        self.edges.push((edge, None));
        match entry.last_edge.replace(link) {
            Some(last) => self.edges[last.get() as usize - 1].1 = Some(link),
            None => entry.first_edge = Some(link),
        }
    }

    pub fn copy(&mut self, from: Node, to: Node, width: u32) {
        for (from, to) in (0..width).map(|slot| (from.slot(slot), to.slot(slot))) {
            self.attach(from, Edge::Copy(to));
            for position in 0..self.origins(from).len() {
                let origin = self.origins(from)[position];
                self.add_origin(to, origin, Some((from, origin)));
            }
        }
    }

    pub fn retain_origins(&mut self, keep: impl Fn(Origin) -> bool) {
        self.nodes.iter_mut().for_each(|entry| entry.origins.retain(|origin| keep(*origin)));
    }

    #[inline]
    pub(super) fn check_limits(&self, index: &Index) -> Result<()> {
        if self.crowded.is_some() || self.work > self.work_allowed { Err(self.past_limit(index)) } else { Ok(()) }
    }

    #[cold]
    fn past_limit(&self, index: &Index) -> Diagnostic {
        if let Some(value) = self.crowded.map(|node| self.info(node).value) {
            let message =
                format!("{} may point to more than {} places", index.label(value), limits::ORIGINS_PER_POINTER);
            return Diagnostic::limit(message).at(index.locate_id(value));
        }
        Diagnostic::limit(format!("following the module's pointers takes more than {} steps", self.work_allowed))
    }

    /// The values that an origin passed on its way to `node`, from its source on.
    pub fn trail(&self, node: Node, origin: Origin) -> Vec<NodeInfo> {
        let mut cause_of = self.cause_of.borrow_mut();
        let known = cause_of.len();
        cause_of.extend(self.causes[known..].iter().copied());
        let steps = std::iter::successors(Some((node, origin)), |step| cause_of.get(step).copied());
        let mut trail: Vec<_> = steps.map(|(node, _)| self.info(node)).collect();
        trail.dedup_by_key(|info| info.value);
        trail.reverse();
        trail
    }
}
