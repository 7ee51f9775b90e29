//! Which pointers the target can keep as pointers.
//!
//! A real pointer cannot be turned back into a tag and indices, so pointers that flow into one
//! another (a *web*) are kept or lowered together. Those that hold the very same value (a *group*)
//! also share one type or one packing. Direct pointers and constants join neither: either form can
//! be made for them where it is needed.

use super::{Origins, Source};
use crate::analysis::flow::{Edge, Node, NodeInfo, Origin, Role};
use crate::analysis::{Partition, TypeSet};
use crate::ir::{Chain, Decoration, Defs, Id, Index, InstructionExt, Op, Pointer, StorageClass, Type};
use crate::profile::Rules;
use rustc_hash::FxHashMap;

/// Why a pointer cannot stay one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// It has origins of different classes or types.
    Mixed,
    Class(StorageClass),
    InComposite,
    Handle,
    Matrix,
    ResourceArray,
    ArrayLength,
    SeveralBuffers,
    NoStride,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Class(class) => {
                return write!(f, "the target cannot select, return, store, offset or pass such a {class:?} pointer");
            }
            Self::Mixed => "its storage class or type is known only at run time",
            Self::InComposite => "the target allows no pointer in a composite or in shared memory",
            Self::Handle => "the target cannot select or store an image or sampler",
            Self::Matrix => "a variable pointer cannot point to or into a matrix",
            Self::ResourceArray => "a variable pointer cannot point to an array of buffers",
            Self::ArrayLength => "`OpArrayLength` cannot take a variable pointer",
            Self::SeveralBuffers => "a choice between buffers needs the VariablePointers capability",
            Self::NoStride => "it is offset, and its true type has no stride",
        })
    }
}

/// The integers that stand for a lowered pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub tagged: bool,
    pub indices: u32,
}

impl Shape {
    pub fn len(self) -> u32 {
        u32::from(self.tagged) + self.indices
    }
}

#[derive(Clone, Copy, Default)]
pub struct Group {
    /// One of its origins: a place, if it has any.
    pub origin: Option<Origin>,
    pub shape: Shape,
    /// A declared type that is right for it.
    pub declared: Option<Id>,
}

/// What a web's pointers go through.
#[derive(Clone, Copy, Default)]
struct Motion {
    is_variable: bool,
    is_offset: bool,
}

pub struct Webs {
    /// By group.
    webs: Vec<u32>,
    group_numbers: Vec<u32>,
    groups: Vec<Group>,
    /// By web, the first pointer found at fault.
    faults: Vec<Option<(Node, Fault)>>,
    /// The nodes that are in a web.
    pub members: Vec<Node>,
    /// Those that may come from somewhere unknown, or from another instance's variable or parameter.
    pub strays: Vec<Node>,
}

impl Webs {
    pub fn new(origins: &Origins, rules: &Rules) -> Self {
        let (flow, graph) = (&origins.flow, &origins.flow.graph);
        let count = graph.nodes().len();
        let (mut members, mut groups) = (Vec::with_capacity(count), Partition::new(count));
        let mut unite = |a: Node, b: Node| groups.join(a.number(), b.number());
        for node in graph.nodes().filter(|&node| joins(origins, node)) {
            members.push(node);
            for edge in graph.edges(node) {
                if let Edge::Copy(to) | Edge::Same(to) = edge
                    && joins(origins, to)
                {
                    unite(node, to);
                }
            }
            if graph.origins(node).len() < 2 {
                continue;
            }
            // What one pointer may point to must hold its own pointers in one way.
            let contents = |&origin: &Origin| {
                Some((origins.places.cells(origin)?, flow.slots.width(origins.places.get(origin)?.pointer.pointee)))
            };
            let mut held = graph.origins(node).iter().filter_map(contents);
            if let Some((first, width)) = held.next() {
                held.for_each(|(other, its_width)| {
                    (0..width.min(its_width)).for_each(|slot| unite(first.slot(slot), other.slot(slot)))
                });
            }
        }
        let (group_numbers, group_count) = groups.into_numbers();
        let mut webs = Partition::new(group_count);
        for &(base, result) in
            origins.derivations.iter().filter(|&&(base, result)| joins(origins, base) && joins(origins, result))
        {
            webs.join(group_numbers[base.number()] as usize, group_numbers[result.number()] as usize);
        }
        let (webs, web_count) = webs.into_numbers();
        let (groups, faults) = (vec![Group::default(); group_count], vec![None; web_count]);
        let mut this = Self { webs, group_numbers, groups, faults, members: Vec::new(), strays: Vec::new() };
        members.iter().for_each(|&node| this.summarize(origins, node));
        if rules.is_strict() {
            this.restrict(origins, rules, &members);
        }
        Self { members, ..this }
    }

    fn summarize(&mut self, origins: &Origins, node: Node) {
        let NodeInfo { ty: declared, owner, .. } = origins.flow.graph.info(node);
        let group = &mut self.groups[self.group_numbers[node.number()] as usize];
        let (mut is_mixed, mut strays) = (false, false);
        for &origin in origins.flow.graph.origins(node) {
            let place = origins.places.get(origin);
            strays |= place.is_some_and(|place| {
                let root = origins.places.root(place.root);
                root.source == Source::Opaque || root.owner.is_some() && root.owner != owner
            });
            if group.origin != Some(origin) {
                group.shape.tagged |= group.origin.is_some();
                group.shape.indices = group.shape.indices.max(place.map_or(0, |place| place.indices));
                match group.origin.and_then(|known| origins.places.get(known)) {
                    None => group.origin = Some(origin),
                    Some(known) => is_mixed |= place.is_some_and(|place| place.pointer != known.pointer),
                }
            }
            if group.declared.is_none() && place.map(|place| place.pointer) == origins.flow.index.pointer(declared) {
                group.declared = Some(declared);
            }
        }
        if strays {
            self.strays.push(node);
        }
        if is_mixed {
            self.blame(node, Fault::Mixed);
        }
    }

    /// By web.
    fn motions(&self, origins: &Origins, members: &[Node]) -> Vec<Motion> {
        let mut motions = vec![Motion::default(); self.faults.len()];
        for &node in members {
            let Some(def) = origins.flow.index.def(origins.flow.graph.info(node).value) else { continue };
            let motion = &mut motions[self.web(node)];
            motion.is_offset |= Chain::of(def).is_some_and(|chain| chain.element.is_some());
            motion.is_variable |= motion.is_offset
                || matches!(def.op(), Op::Select | Op::Phi | Op::Load | Op::FunctionCall | Op::Function);
        }
        motions
    }

    /// Applies the rules for variable pointers.
    fn restrict(&mut self, origins: &Origins, rules: &Rules, members: &[Node]) {
        let (flow, index) = (&origins.flow, origins.flow.index);
        let matrices = TypeSet::containing(index, |ty| ty.op() == Op::TypeMatrix);
        let mut motions = None;
        let mut buffers = FxHashMap::default();
        for &node in members {
            let web = self.web(node);
            if self.faults[web].is_some() {
                continue;
            }
            let info = flow.graph.info(node);
            let places = || flow.graph.origins(node).iter().filter_map(|&origin| origins.places.get(origin));
            let Some(declared) = index.pointer(info.ty) else {
                self.blame(node, Fault::Handle);
                continue;
            };
            let actual = self
                .group(node)
                .origin
                .and_then(|origin| origins.places.get(origin))
                .map_or(declared, |place| place.pointer);
            if !rules.may_vary(actual.class) {
                self.blame(node, Fault::Class(actual.class));
                continue;
            }
            let Motion { is_variable, is_offset } = motions.get_or_insert_with(|| self.motions(origins, members))[web];
            let is_choice = matches!(index.op_of(info.value), Op::Select | Op::Phi);
            let fault = match actual {
                _ if !is_plainly_held(index, info) => Fault::InComposite,
                _ if is_offset && (actual != declared || self.group(node).declared.is_some_and(|ty| ty != info.ty)) => {
                    Fault::NoStride
                }
                Pointer { pointee, .. }
                    if is_variable && (matrices.contains(pointee) || places().any(|place| place.in_matrix)) =>
                {
                    Fault::Matrix
                }
                Pointer { pointee, .. }
                    if is_variable
                        && matches!(index.kind(pointee), Type::Array { .. })
                        && index.has(index.innermost(pointee), Decoration::Block) =>
                {
                    Fault::ResourceArray
                }
                _ if is_choice
                    && !rules.spans_buffers
                    && places().any(|place| *buffers.entry(node).or_insert(place.root) != place.root) =>
                {
                    Fault::SeveralBuffers
                }
                _ => continue,
            };
            self.blame(node, fault);
        }
        for node in origins.arithmetic.lengths.iter().map(|length| length.1) {
            if motions.get_or_insert_with(|| self.motions(origins, members))[self.web(node)].is_variable {
                self.blame(node, Fault::ArrayLength);
            }
        }
        self.lower_compared_together(origins, rules);
    }

    /// Two pointers can be compared only in one form.
    fn lower_compared_together(&mut self, origins: &Origins, rules: &Rules) {
        let flow = &origins.flow;
        let mut partners = FxHashMap::<usize, Vec<Node>>::default();
        for &(_, [a, b]) in &origins.arithmetic.comparisons {
            let mut pointers = [a, b]
                .into_iter()
                .flat_map(|node| flow.graph.origins(node))
                .filter_map(|&origin| origins.places.get(origin))
                .map(|place| place.pointer);
            let comparable = pointers
                .next()
                .is_none_or(|first| rules.may_vary(first.class) && pointers.all(|pointer| pointer == first));
            for (node, other) in [(a, b), (b, a)].into_iter().filter(|&(node, _)| joins(origins, node)) {
                partners.entry(self.web(other)).or_default().push(node);
                if !comparable {
                    self.blame(node, Fault::Mixed);
                }
            }
        }
        let mut pending: Vec<usize> = partners.keys().copied().filter(|&web| self.faults[web].is_some()).collect();
        pending.sort_unstable();
        while let Some(web) = pending.pop() {
            for node in partners.remove(&web).unwrap_or_default() {
                let partner = self.web(node);
                self.faults[partner] = self.faults[partner].or(self.faults[web]);
                pending.push(partner);
            }
        }
    }

    fn web(&self, node: Node) -> usize {
        self.webs[self.group_number(node)] as usize
    }

    fn blame(&mut self, node: Node, fault: Fault) {
        let web = self.web(node);
        self.faults[web].get_or_insert((node, fault));
    }

    /// Why this pointer must be lowered, and which pointer in its web is to blame.
    pub fn fault(&self, node: Node) -> Option<(Node, Fault)> {
        self.faults[self.web(node)]
    }

    pub fn faults(&self) -> impl Iterator<Item = (Node, Fault)> {
        self.faults.iter().copied().flatten()
    }

    pub fn group(&self, node: Node) -> Group {
        self.groups[self.group_number(node)]
    }

    pub fn group_number(&self, node: Node) -> usize {
        self.group_numbers[node.number()] as usize
    }
}

/// Whether a pointer is on its own, or in arrays that are only ever loaded and stored.
fn is_plainly_held(index: &Index, info: NodeInfo) -> bool {
    let (op, ty) = (index.op_of(info.value), index.type_of(info.value));
    match (info.role, index.pointer(ty)) {
        (Role::Part, Some(variable)) => {
            variable.class != StorageClass::Workgroup && index.innermost(variable.pointee) == info.ty
        }
        (Role::Part, None) => matches!(op, Op::Load | Op::ConstantNull) && index.innermost(ty) == info.ty,
        _ => op != Op::CompositeExtract,
    }
}

#[inline(always)]
fn joins(origins: &Origins, node: Node) -> bool {
    origins.flow.is_live(node) && !matches!(origins.flow.graph.info(node).role, Role::Direct | Role::Constant)
}
