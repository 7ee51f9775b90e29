//! Reviews an analysis before anything is written: what must be refused, and what must first change.

use crate::analysis::CallGraph;
use crate::analysis::flow::{Instance, Node, NodeInfo, Origin, Role, Site};
use crate::analysis::logical::{Origins, Place, Root, RootId, Shape, Source, Webs};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Capability, Decoration, Defs, FunctionExt, Id, IdMap, InstructionExt, Op, StorageClass, pointer_use};
use crate::log::Log;
use crate::repair::roots::Roots;
use crate::repair::{Reach, Request, class_conflict};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;

pub struct Plan<'a, 'i, 'm> {
    pub origins: Origins<'i, 'm>,
    pub webs: Webs,
    /// By node: its group's shape, if it is lowered.
    lowered: Vec<Option<Shape>>,
    pub request: Request<'a>,
    /// The array types whose elements are offset from.
    pub offset_arrays: IdMap<bool>,
    /// Whether some choice may stay one between real pointers, and must then keep to one buffer.
    confines_choices: bool,
    pub has_non_uniform: bool,
}

/// A change after which the analysis must run again.
pub enum Revision {
    /// Some function no longer has unknown callers.
    Released,
    /// These parameters cannot stand for just any variable.
    Pin(Vec<Id>),
    /// These locals, in order of id, must be named by other functions.
    Hoist(Vec<Id>),
    /// These ids and members must lose `RelaxedPrecision`.
    Sharpen(FxHashSet<(Id, Option<u32>)>),
}

/// A pointer that a fixed signature stands in the way of.
struct Obstacle {
    symbol: Id,
    node: Node,
    why: &'static str,
}

fn is_choice(op: Op) -> bool {
    matches!(op, Op::Select | Op::Phi)
}

impl<'a, 'i, 'm> Plan<'a, 'i, 'm> {
    pub fn new(origins: Origins<'i, 'm>, request: Request<'a>) -> Self {
        let flow = &origins.flow;
        let mut offset_arrays = IdMap::default();
        for offset in &origins.arithmetic.offsets {
            let bases = flow.graph.origins(offset.base).iter();
            bases.filter_map(|&origin| origins.places.get(origin)?.array).for_each(|array| offset_arrays[array] = true);
        }
        let rules = request.rules;
        let confines_choices =
            !rules.spans_buffers && rules.may_vary(StorageClass::StorageBuffer) && flow.index.has_opcode(is_choice);
        let mut annotations = flow.index.module.annotations.iter();
        let has_non_uniform = annotations.any(|inst| inst.decoration() == Some(Decoration::NonUniform));
        let (webs, mut lowered) = (Webs::new(&origins, rules), vec![None; flow.graph.nodes().len()]);
        for &node in &webs.members {
            lowered[node.number()] = webs.fault(node).map(|_| webs.group(node).shape);
        }
        Self { webs, lowered, origins, request, offset_arrays, confines_choices, has_non_uniform }
    }

    /// The integers that a lowered pointer takes in memory.
    #[inline(always)]
    pub fn stored_shape(&self, node: Node) -> Option<Shape> {
        self.lowered[node.number()]
    }

    #[inline(always)]
    pub fn is_lowered(&self, node: Node) -> bool {
        self.stored_shape(node).is_some()
    }

    /// Whether a pointer has no tag and indices, only itself.
    pub fn is_real(&self, node: Node) -> bool {
        matches!(self.origins.flow.graph.info(node).role, Role::Scalar | Role::Cell | Role::Part)
            && !self.is_lowered(node)
    }

    /// A place that can only ever hold one pointer need not hold anything.
    #[inline]
    pub fn holds_nothing(&self, origin: Origin) -> bool {
        self.origins.places.get(origin).is_some_and(|place| {
            place.cells.is_some_and(|cell| self.stored_shape(cell).is_some_and(|shape| shape.len() == 0))
                && self.origins.flow.slots.is_leaf(place.pointer.pointee)
        })
    }

    /// Under `VariablePointersStorageBuffer` alone a choice must keep to one buffer, over all calls.
    pub fn chosen_buffers(&self, instance: Instance) -> Vec<u32> {
        let flow = &self.origins.flow;
        if !self.confines_choices {
            return Vec::new();
        }
        let choices = flow.function(instance).body().filter(|inst| is_choice(inst.op()));
        let real = choices.filter_map(|inst| flow.node(Some(instance), inst.id())).filter(|&node| self.is_real(node));
        real.flat_map(|node| self.places(node)).map(|place| self.origins.places.root(place.root).id).collect()
    }

    pub fn places(&self, node: Node) -> impl Iterator<Item = &Place> {
        self.origins.flow.graph.origins(node).iter().filter_map(|&origin| self.origins.places.get(origin))
    }

    /// Whether the module can know where a place lies, and so what lies next to it.
    pub fn is_laid_out(&self, place: &Place) -> bool {
        let (index, root) = (self.origins.flow.index, self.origins.places.root(place.root));
        match place.pointer.class {
            StorageClass::Workgroup => {
                index.module.declares(Capability::WorkgroupMemoryExplicitLayoutKHR)
                    && index.has(index.innermost(root.ty), Decoration::Block)
            }
            class => matches!(class, StorageClass::StorageBuffer | StorageClass::Uniform | StorageClass::PushConstant),
        }
    }

    /// What holds lowered pointers and is `RelaxedPrecision`, which would let a driver cut their indices short.
    fn relaxed_holders(&self) -> FxHashSet<(Id, Option<u32>)> {
        let (flow, index) = (&self.origins.flow, self.origins.flow.index);
        let is_relaxed = |&(id, member): &(Id, _)| index.decoration(id, member, Decoration::RelaxedPrecision).is_some();
        let is_holder =
            |info: NodeInfo| matches!(info.role, Role::Cell | Role::Part) || index.position(info.value).is_some();
        if self.webs.faults().next().is_none()
            || !index.module.annotations.iter().any(|inst| inst.decoration() == Some(Decoration::RelaxedPrecision))
        {
            return FxHashSet::default();
        }
        let lowered = flow.graph.nodes().filter(|&node| self.is_lowered(node)).map(|node| flow.graph.info(node));
        let structs = index.module.types_global_values.iter().filter(|ty| ty.op() == Op::TypeStruct);
        let members = structs.flat_map(|ty| {
            let holding = (0..).zip(ty.ids_from(0)).filter(|&(_, member)| flow.slots.width(member) > 0);
            holding.map(|(number, _)| (ty.id(), Some(number)))
        });
        lowered
            .filter(|&info| is_holder(info))
            .map(|info| (info.value, None))
            .chain(members)
            .filter(is_relaxed)
            .collect()
    }

    fn roots(&self, node: Node) -> impl Iterator<Item = (RootId, &Root)> {
        self.places(node).map(|place| (place.root, self.origins.places.root(place.root)))
    }

    /// The function with unknown callers whose parameter this root is.
    pub fn fixed_function(&self, root: &Root) -> Option<Id> {
        let flow = &self.origins.flow;
        root.owner.filter(|&owner| root.is_parameter() && flow.is_fixed(owner)).map(|owner| flow.function(owner).id())
    }

    pub fn refusal(&self, code: &'static str, message: String, site: Site, node: Node) -> Diagnostic {
        Diagnostic::unsupported(code, message)
            .at(self.origins.flow.index.locate(site.inst))
            .with_notes(self.origins.trails(node))
    }

    pub fn review(&self, calls: &CallGraph, roots: &mut Roots, log: &mut Log) -> Result<Option<Revision>> {
        let (flow, index) = (&self.origins.flow, self.origins.flow.index);
        let mut obstacles = self.broken_signatures();
        let pins = self.escaping_parameters(&mut obstacles);
        if !pins.is_empty() {
            return Ok(Some(Revision::Pin(pins)));
        }
        let locals = if obstacles.is_empty() { self.foreign_locals(&mut obstacles)? } else { BTreeMap::new() };
        for &Obstacle { symbol, node, why } in &obstacles {
            roots.release(index, calls, symbol, log, || {
                Diagnostic::unsupported(
                    "fixed-signature",
                    format!("{} is shared with code outside the module, and {why}", index.label(symbol)),
                )
                .at(index.locate_id(flow.graph.info(node).value))
                .with_notes(self.webs.fault(node).map(|(_, fault)| fault.to_string()))
                .with_notes(self.origins.trails(node))
            })?;
        }
        if !obstacles.is_empty() {
            return Ok(Some(Revision::Released));
        }
        if let Some((node, _)) = self.webs.faults().next().filter(|_| self.request.reach == Reach::Classes) {
            return Err(class_conflict(
                &flow.node_label(node),
                index.locate_id(flow.graph.info(node).value),
                self.origins.trails(node),
            ));
        }
        for (&local, &(owner, user)) in &locals {
            let [local, owner, user] =
                [local, flow.function(owner).id(), flow.function(user).id()].map(|id| move || index.label(id));
            log.changed(|| format!("moved {} of {} to Private: {} must name it", local(), owner(), user()));
        }
        if !locals.is_empty() {
            return Ok(Some(Revision::Hoist(locals.into_keys().collect())));
        }
        if index.module.declares(Capability::Shader64BitIndexingEXT) && self.webs.faults().next().is_some() {
            return Err(Diagnostic::unsupported(
                "wide-index",
                "a lowered pointer has 32-bit indices, but the module declares Shader64BitIndexingEXT",
            ));
        }
        let relaxed = self.relaxed_holders();
        if !relaxed.is_empty() {
            return Ok(Some(Revision::Sharpen(relaxed)));
        }
        self.check_writes(log)?;
        self.check_arithmetic()?;
        Ok(None)
    }

    fn broken_signatures(&self) -> Vec<Obstacle> {
        let flow = &self.origins.flow;
        let is_generic = |ty| flow.index.pointer(ty).is_some_and(|pointer| pointer.class == StorageClass::Generic);
        let mut obstacles = Vec::new();
        for opening in self.origins.openings.iter().filter(|opening| flow.is_live(opening.node)) {
            let declared = flow.graph.info(opening.node).ty;
            if self.is_lowered(opening.node)
                || is_generic(declared)
                || self.places(opening.node).any(|place| Some(place.pointer) != flow.index.pointer(declared))
            {
                obstacles.push(Obstacle {
                    symbol: opening.symbol,
                    node: opening.node,
                    why: "its type cannot carry this pointer",
                });
            }
        }
        for instance in flow.instances().filter(|&instance| flow.is_fixed(instance)) {
            let generic = flow.function(instance).parameters.iter().filter(|parameter| is_generic(parameter.ty()));
            let nodes = generic.filter_map(|parameter| flow.node(Some(instance), parameter.id()));
            obstacles.extend(nodes.map(|node| Obstacle {
                symbol: flow.function(instance).id(),
                node,
                why: "a parameter has no storage class",
            }));
        }
        obstacles
    }

    /// A parameter can stand for any variable only while it stays within its own call, and is not
    /// compared with a pointer that might be the same variable by another name.
    fn escaping_parameters(&self, obstacles: &mut Vec<Obstacle>) -> Vec<Id> {
        let flow = &self.origins.flow;
        let mut pending = Vec::new();
        let mut escapes =
            |id: RootId, root: &Root, node, why: Option<&'static str>| match (self.fixed_function(root), why) {
                (None, _) => pending.push(id),
                (Some(symbol), Some(why)) => obstacles.push(Obstacle { symbol, node, why }),
                (Some(_), None) => {}
            };
        for &node in &self.webs.strays {
            let owner = flow.graph.info(node).owner;
            for (id, root) in self.roots(node).filter(|(_, root)| root.is_parameter() && root.owner != owner) {
                escapes(
                    id,
                    root,
                    node,
                    (owner.is_none() && self.is_lowered(node)).then_some("a parameter outlives the call"),
                );
            }
        }
        for (_, nodes) in self.lowered_comparisons() {
            let all = || nodes.into_iter().flat_map(|node| self.roots(node).map(move |(id, root)| (id, root, node)));
            if all().any(|(id, ..)| all().next().is_some_and(|first| first.0 != id)) {
                all()
                    .filter(|(_, root, _)| root.is_parameter())
                    .for_each(|(id, root, node)| escapes(id, root, node, Some("a parameter is compared")));
            }
        }
        // Whatever is passed to such a parameter escapes with it.
        let mut seen = FxHashSet::default();
        let mut pins = Vec::new();
        while let Some(id) = pending.pop() {
            let root = self.origins.places.root(id);
            if root.is_parameter() && self.fixed_function(root).is_none() && seen.insert(id) {
                pins.push(root.id);
                pending.extend(self.origins.places.actuals(id));
            }
        }
        pins
    }

    /// The comparisons that are made on tags and indices.
    pub fn lowered_comparisons(&self) -> impl Iterator<Item = (Site<'m>, [Node; 2])> {
        self.origins.arithmetic.comparisons.iter().copied().filter(|&(_, nodes)| !self.compares_natively(nodes))
    }

    pub fn compares_natively(&self, nodes: [Node; 2]) -> bool {
        let mut pointers = nodes.into_iter().flat_map(|node| self.places(node)).map(|place| place.pointer);
        let comparable = pointers
            .next()
            .is_some_and(|first| self.request.rules.may_vary(first.class) && pointers.all(|pointer| pointer == first));
        nodes.iter().any(|&node| self.is_real(node)) || comparable && !nodes.iter().any(|&node| self.is_lowered(node))
    }

    /// The locals that another function reaches through a lowered pointer, each with its owner and that function.
    fn foreign_locals(&self, obstacles: &mut Vec<Obstacle>) -> Result<BTreeMap<Id, (Instance, Instance)>> {
        let (flow, index) = (&self.origins.flow, self.origins.flow.index);
        let mut locals = BTreeMap::new();
        if !self.webs.strays.iter().any(|&node| self.is_lowered(node)) {
            return Ok(locals);
        }
        for (site, position, node) in flow.operands().filter(|&(.., node)| self.is_lowered(node)) {
            if !pointer_use(index, site.inst, position).dereferences() && !self.origins.calls_import(site) {
                continue;
            }
            for (_, root) in self.roots(node) {
                match (root.source, root.owner.zip(site.instance).filter(|(owner, user)| owner != user)) {
                    (Source::Opaque, _) => {
                        let message = format!(
                            "{} cannot stay as it is, and may come from somewhere unknown",
                            flow.node_label(node)
                        );
                        return Err(self
                            .refusal("unknown-origin", message, site, node)
                            .with_notes(self.webs.fault(node).map(|(_, fault)| fault.to_string())));
                    }
                    (_, None) => {}
                    (Source::Variable, Some(functions)) => drop(locals.entry(root.id).or_insert(functions)),
                    (_, Some((owner, _))) => obstacles.push(Obstacle {
                        symbol: flow.function(owner).id(),
                        node,
                        why: "another function chooses its parameter at run time",
                    }),
                }
            }
        }
        Ok(locals)
    }
}
