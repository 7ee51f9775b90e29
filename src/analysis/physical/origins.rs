//! The solved analysis, and what it can be asked.

use super::address::{Address, Addresses, Classes, Object, Target};
use super::memory::Memory;
use super::model::Physical;
use super::open_classes::OpenClasses;
use super::span::Span;
use super::transits::Transits;
use crate::analysis::TypeSet;
use crate::analysis::flow::{Flow, Instance, Node, Origin, Site, Slots};
use crate::analysis::layout::Layout;
use crate::diag::Result;
use crate::ir::{Defs, Id, Index, InstructionExt, Op, StorageClass, Type};
use rustc_hash::FxHashSet;

/// The solved analysis of a kernel module.
pub struct Origins<'i, 'm> {
    pub flow: Flow<'i, 'm>,
    pub addresses: Addresses,
    /// The bits that are read in pieces narrower than a pointer.
    pub read_as_numbers: Vec<Node>,
    /// Where the addresses go that are lost track of.
    lost: Option<Node>,
    /// By node.
    classes: Vec<Classes>,
    memory: Memory,
    transits: Transits,
}

impl<'i, 'm> Origins<'i, 'm> {
    /// Follows the contents of the variables whose types can hold a pointer, or of all.
    pub fn solve(
        index: &'i Index<'m>,
        open: &OpenClasses,
        roots: &[usize],
        follows_all_variables: bool,
    ) -> Result<Self> {
        let pointer_bits = index.module.pointer_bits().unwrap_or(64);
        let slots = Slots::new(index, |kind| {
            matches!(kind, Type::Pointer(_)) || matches!(kind, Type::Int { bits, .. } if bits == pointer_bits)
        })?;
        let mut model = Physical {
            open,
            layout: Layout::new(index),
            word: (pointer_bits / 8).into(),
            follows_all_variables,
            addresses: Addresses::with_capacity(index.size / 4),
            memory: Memory::with_capacity(index.size / 4),
            transits: Transits::with_capacity(index.size),
            lost: None,
            exposed: FxHashSet::default(),
            narrow_writes: Vec::new(),
            with_plain_arrays: TypeSet::containing(index, |ty| ty.op() == Op::TypeArray && slots.width(ty.id()) == 0),
            read_as_numbers: Vec::new(),
        };
        let flow = Flow::solve(index, slots, &mut model, roots)?;
        let Physical { addresses, memory, transits, read_as_numbers, lost, .. } = model;
        let by_origin: Vec<Classes> = addresses.origins().map(|origin| classes_of(&addresses, origin)).collect();
        let of_node = |node| {
            flow.graph
                .origins(node)
                .iter()
                .fold(Classes::default(), |all, origin| all.union(by_origin[origin.0 as usize]))
        };
        let classes = flow.graph.nodes().map(of_node).collect();
        Ok(Self { flow, addresses, read_as_numbers, lost: lost.map(|(sink, _)| sink), classes, memory, transits })
    }

    /// The node for the bits of the one pointer that an instruction loads or stores.
    pub fn in_transit(&self, site: Site, pointer: Id) -> Option<Node> {
        self.transits.bits(&self.flow, site, pointer)
    }

    /// The node for what is written to a variable that holds one pointer.
    pub fn content(&self, owner: Option<Instance>, variable: Id) -> Option<Node> {
        let word = self.flow.index.module.pointer_bits()? / 8;
        let node = self.flow.node(owner, variable)?;
        self.memory.find(Object { variable, owner, node }, Span::START, word.into()).map(|cell| cell.written)
    }

    /// The classes of the rewritten pointers at a node.
    pub fn classes(&self, node: Node) -> Classes {
        self.classes[node.number()]
    }

    /// Whether a number may be a rewritten pointer of this class that was lost track of.
    pub fn may_be_lost(&self, node: Node, class: StorageClass) -> bool {
        self.flow.graph.origins(node).contains(&Address::DATA)
            && self.lost.is_some_and(|sink| self.classes(sink).iter().any(|(tag, lost)| tag != 0 && lost == class))
    }

    /// Whether a node may hold the bits of a named pointer, where a rewritten one of its class has a tag.
    pub fn lacks_tag(&self, node: Node) -> bool {
        let mut addresses = self.flow.graph.origins(node).iter().filter_map(|&origin| self.addresses.get(origin));
        addresses.any(|address| !address.is_open && address.class != StorageClass::CrossWorkgroup)
    }

    /// An origin at a pointer's node that no storage class can be given for.
    pub fn unknown(&self, node: Node) -> Option<Origin> {
        let is_known = |address: Address| {
            address.class == StorageClass::CrossWorkgroup || address.is_open && Classes::tag(address.class).is_some()
        };
        self.flow
            .graph
            .origins(node)
            .iter()
            .copied()
            .find(|&origin| self.addresses.get(origin).map_or(origin == Address::DATA, |address| !is_known(address)))
    }

    /// A line on where an origin at a node comes from, and by which way.
    pub fn trail(&self, node: Node, origin: Origin) -> String {
        let (index, source) =
            (self.flow.index, self.flow.graph.trail(node, origin).first().map_or(0, |info| info.value));
        let label = index.label(source);
        let what = match (self.addresses.get(origin), index.op_of(source)) {
            (Some(address), _) if !address.is_open && self.unknown(node) == Some(origin) => {
                format!("the bits of {label}, a {:?} pointer that was never cast", address.class)
            }
            (Some(address), _) => format!("{:?}, from {label}", address.class),
            (None, _) if origin != Address::DATA => "null".into(),
            (None, Op::Load | Op::AtomicLoad) => {
                format!("what {label} reads from memory that the host or other code can fill")
            }
            (None, Op::FunctionCall) => format!("what an import returns as {label}"),
            (None, Op::FunctionParameter) => format!("what a caller outside the module passes as {label}"),
            (None, Op::Variable) => format!("something in {label} that was not stored as a pointer"),
            (None, _) => format!("the bare number {label}"),
        };
        format!("it may be {what}{}", self.flow.route(node, origin))
    }

    /// A line for each class of a node.
    pub fn trails(&self, node: Node) -> Vec<String> {
        let mut seen = FxHashSet::default();
        let origins = self
            .flow
            .graph
            .origins(node)
            .iter()
            .filter(|&&origin| self.addresses.get(origin).is_some_and(|address| seen.insert(address.class)));
        origins.map(|&origin| self.trail(node, origin)).collect()
    }
}

fn classes_of(addresses: &Addresses, origin: Origin) -> Classes {
    let mut classes = Classes::default();
    match addresses.get(origin) {
        Some(address) if address.is_open || address.class == StorageClass::CrossWorkgroup => {
            classes.insert(address.class);
            classes.nullable = address.target == Target::Wild;
        }
        Some(_) => {}
        None => classes.nullable = origin != Address::DATA,
    }
    classes
}
