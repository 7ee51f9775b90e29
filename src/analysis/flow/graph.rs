//! Sets of origins, the edges between them, and the trail that each origin took.

use super::Instance;
use crate::diag::{Diagnostic, Result};
use crate::ir::{Id, Index, Instruction};
use crate::limits;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::num::NonZeroU32;

/// How many of a node's origins are searched one by one.
const FEW: usize = 8;

/// One pointer in a value or in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Node(u32);

impl Node {
    pub(super) fn numbered(number: u32) -> Self {
        Self(number)
    }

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
#[derive(Clone, Copy, PartialEq)]
struct Link(NonZeroU32);

impl Link {
    fn position(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// Most pointers have one origin, and nodes are many, so longer lists lie elsewhere.
#[derive(Clone, Copy)]
enum Known {
    None,
    One(Origin),
    /// No other can arrive, so nothing has to wait for one.
    Sealed(Origin),
    List(u32),
}

struct NodeState {
    info: NodeInfo,
    origins: Known,
    last_edge: Option<Link>,
}

#[derive(Default)]
pub struct Graph<'m> {
    nodes: Vec<NodeState>,
    lists: Vec<OriginList>,
    /// Each edge, and the next from the same node. After the last comes the first.
    edges: Vec<(Edge<'m>, Link)>,
    /// The origins after each node's first [`FEW`].
    latecomers: FxHashSet<Arrival>,
    /// Each arrival, and the one that caused it.
    causes: Vec<(Arrival, Arrival)>,
    /// The same as a table, which only messages need. It lags behind.
    cause_of: RefCell<FxHashMap<Arrival, Arrival>>,
    /// The origins that have yet to go along an edge.
    queue: VecDeque<(Link, Arrival)>,
    crowded: Option<Node>,
    has_broken_seal: bool,
    /// Nodes made, edges made and origins sent so far.
    work: usize,
    /// It drops to 0 when one of the above ends the analysis.
    work_allowed: usize,
}

fn follow<'m>(edges: &[(Edge<'m>, Link)], last: Option<Link>) -> impl Iterator<Item = (Link, Edge<'m>)> {
    let after = move |link: Link| edges[link.position()].1;
    let links = std::iter::successors(last.map(after), move |&link| (Some(link) != last).then(|| after(link)));
    links.map(|link| (link, edges[link.position()].0))
}

impl<'m> Graph<'m> {
    /// Room that is never used costs no memory, and growing would copy everything.
    pub fn for_instructions(count: usize) -> Self {
        let (nodes, edges, causes) =
            (Vec::with_capacity(2 * count), Vec::with_capacity(2 * count), Vec::with_capacity(count));
        Self { nodes, edges, causes, work_allowed: limits::analysis_steps(count), ..Self::default() }
    }

    pub fn next_node(&self) -> Node {
        Node(self.nodes.len() as u32)
    }

    #[inline(always)]
    pub fn add_node(&mut self, info: NodeInfo) -> Node {
        self.work += 1;
        self.nodes.push(NodeState { info, origins: Known::None, last_edge: None });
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

    #[inline(always)]
    pub fn origins(&self, node: Node) -> &[Origin] {
        match &self.nodes[node.number()].origins {
            Known::One(origin) | Known::Sealed(origin) => std::slice::from_ref(origin),
            Known::None => &[],
            &Known::List(number) => {
                std::hint::cold_path();
                &self.lists[number as usize]
            }
        }
    }

    pub fn edges(&self, node: Node) -> impl Iterator<Item = Edge<'m>> {
        follow(&self.edges, self.nodes[node.number()].last_edge).map(|(_, edge)| edge)
    }

    pub(super) fn next_delivery(&mut self) -> Option<(Edge<'m>, Arrival)> {
        self.queue.pop_front().map(|(link, arrival)| (self.edges[link.position()].0, arrival))
    }

    #[inline(always)]
    pub fn add_origin(&mut self, node: Node, origin: Origin, from: Option<Arrival>) {
        let entry = &mut self.nodes[node.number()];
        let last_edge = entry.last_edge;
        if let Known::None = entry.origins {
            entry.origins = Known::One(origin);
        } else if !self.add_another(node, origin) {
            return;
        }
        if let Some(cause) = from {
            self.causes.push(((node, origin), cause));
        }
        if last_edge.is_some() {
            self.send((node, origin), last_edge);
        }
    }

    #[inline(never)]
    fn send(&mut self, arrival: Arrival, last_edge: Option<Link>) {
        for (link, edge) in follow(&self.edges, last_edge) {
            self.work += 1;
            if !matches!(edge, Edge::Same(_)) {
                self.queue.push_back((link, arrival));
            }
        }
    }

    /// Says whether it is new.
    #[inline(never)]
    fn add_another(&mut self, node: Node, origin: Origin) -> bool {
        let known = self.origins(node);
        if known.iter().take(FEW).any(|&known| known == origin)
            || known.len() >= FEW && !self.latecomers.insert((node, origin))
        {
            return false;
        }
        self.has_broken_seal |= self.is_sealed(node);
        if let Known::List(number) = self.nodes[node.number()].origins {
            self.lists[number as usize].push(origin);
            self.crowded = self.crowded.or((self.origins(node).len() > limits::ORIGINS_PER_POINTER).then_some(node));
        } else {
            self.lists.push(smallvec![self.origins(node)[0], origin]);
            self.nodes[node.number()].origins = Known::List(self.lists.len() as u32 - 1);
        }
        if self.has_broken_seal || self.crowded.is_some() {
            self.work_allowed = 0;
        }
        true
    }

    /// Promises that a node has all its origins.
    #[inline]
    pub fn seal(&mut self, node: Node) {
        let entry = &mut self.nodes[node.number()];
        // A composite that is passed to an import gains what that may put there.
        if let Known::One(origin) = entry.origins
            && entry.info.role != Role::Part
        {
            entry.origins = Known::Sealed(origin);
        }
    }

    /// The same of a node that gets its origins from `source` alone, if that holds of the source.
    #[inline]
    pub fn seal_after(&mut self, node: Node, source: Node) {
        if self.is_sealed(source) {
            self.seal(node);
        }
    }

    fn is_sealed(&self, node: Node) -> bool {
        matches!(self.nodes[node.number()].origins, Known::Sealed(_))
    }

    /// Adds an edge for the origins that have yet to arrive. Where none will, only the edges that tie pointers
    /// together are of use, and a direct pointer is tied to none.
    #[inline(always)]
    pub fn attach(&mut self, from: Node, edge: Edge<'m>) {
        self.work += 1 + self.origins(from).len();
        let is_wanted = matches!(edge, Edge::Copy(_) | Edge::Same(_)) || !self.is_sealed(from);
        let entry = &mut self.nodes[from.number()];
        if is_wanted && entry.info.role != Role::Direct {
            let link = Link(NonZeroU32::MIN.saturating_add(self.edges.len() as u32));
            let last = entry.last_edge.replace(link);
            let first = last.map_or(link, |last| std::mem::replace(&mut self.edges[last.position()].1, link));
            self.edges.push((edge, first));
        }
    }

    /// Adds such an edge, and gives the node's first origin and how many it has.
    #[inline(always)]
    pub(super) fn watch(&mut self, node: Node, site: Site<'m>, position: u32) -> (Option<Origin>, usize) {
        if let Known::Sealed(only) = self.nodes[node.number()].origins {
            self.work += 2;
            return (Some(only), 1);
        }
        self.watch_unsealed(node, site, position)
    }

    #[inline(never)]
    fn watch_unsealed(&mut self, node: Node, site: Site<'m>, position: u32) -> (Option<Origin>, usize) {
        self.attach(node, Edge::Watch(site, position));
        (self.origins(node).first().copied(), self.origins(node).len())
    }

    #[inline]
    pub fn copy(&mut self, from: Node, to: Node, width: u32) {
        (0..width).for_each(|slot| self.copy_one(from.slot(slot), to.slot(slot)));
    }

    fn copy_one(&mut self, from: Node, to: Node) {
        self.attach(from, Edge::Copy(to));
        match self.nodes[from.number()].origins {
            Known::None => {}
            Known::One(origin) | Known::Sealed(origin) => self.add_origin(to, origin, Some((from, origin))),
            Known::List(number) => self.copy_list(from, to, number as usize),
        }
    }

    #[inline(never)]
    fn copy_list(&mut self, from: Node, to: Node, number: usize) {
        for position in 0..self.lists[number].len() {
            let origin = self.lists[number][position];
            self.add_origin(to, origin, Some((from, origin)));
        }
    }

    pub fn retain_origins(&mut self, keep: impl Fn(Origin) -> bool) {
        self.lists.iter_mut().for_each(|list| list.retain(|origin| keep(*origin)));
        let emptied = self
            .nodes
            .iter_mut()
            .filter(|entry| matches!(entry.origins, Known::One(origin) | Known::Sealed(origin) if !keep(origin)));
        emptied.for_each(|entry| entry.origins = Known::None);
    }

    #[inline]
    pub(super) fn check_limits(&self, index: &Index) -> Result<()> {
        if self.work > self.work_allowed { Err(self.past_limit(index)) } else { Ok(()) }
    }

    #[cold]
    fn past_limit(&self, index: &Index) -> Diagnostic {
        if self.has_broken_seal {
            return Diagnostic::internal("a pointer gained an origin after it was taken to have them all");
        }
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
