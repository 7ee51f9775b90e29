//! How logical pointers are formed, stored and passed.

use super::arithmetic::{Arithmetic, Offset};
use super::{Descriptor, Place, Places, RootId, Source, Step};
use crate::analysis::NearMap;
use crate::analysis::flow::{Edge, Flow, Instance, Model, Node, Origin, Precision, Role, Site, SlotOrigins};
use crate::diag::{Diagnostic, Result};
use crate::ir::opcodes::is_pointer_comparison;
use crate::ir::{
    Chain, Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Op, Pointer, StorageClass, Type,
    holds_descriptors, is_cast, is_chain,
};
use crate::limits;
use crate::profile::Rules;
use rustc_hash::FxHashSet;

/// A pointer that code outside the module sees, so that it must stay as it is declared.
#[derive(Clone, Copy)]
pub struct Opening {
    pub node: Node,
    /// The exported or imported function or variable.
    pub symbol: Id,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Argument {
    /// Some variable of this type, and a path into it. `cells` is what the variable holds.
    Variable { source_is_handle: bool, pointer: Pointer, path: Box<[Step]>, cells: SlotOrigins },
    /// Exactly these origins, slot by slot.
    Origins(SlotOrigins),
}

pub struct Logical<'a, 'm> {
    pub rules: &'a Rules,
    /// Parameters that must be told which variable they get.
    pub pinned: &'a FxHashSet<Id>,
    pub places: Places,
    pub openings: Vec<Opening>,
    pub arithmetic: Arithmetic<'m>,
    /// Each base that is not direct, and a pointer that is computed from it.
    pub derivations: Vec<(Node, Node)>,
    /// By call, the roots whose cells it already depends on.
    pub watching: NearMap<RootId, ()>,
}

pub fn texel_step(index: &Index, inst: &Instruction, image: Id) -> Option<Step> {
    let coordinates = index.part_count(index.type_of(inst.id_at(1))).unwrap_or(1).min(4);
    Some(Step::Texel {
        texel: index.pointer(inst.ty())?.pointee,
        coordinates,
        sample: index.def(image)?.literal_at(4)? != 0,
    })
}

fn is_direct(flow: &Flow, user: Site, node: Node) -> bool {
    user.instance.is_some() && flow.graph.info(node).role == Role::Direct
}

#[cold]
fn not_a_pointer(flow: &Flow, site: Site, value: Id) -> Diagnostic {
    flow.mismatch(site.inst, format!("{} is not a logical pointer", flow.index.label(value)))
}

impl<'m> Logical<'_, 'm> {
    /// What a value of a declared type points to; a handle points to its descriptor.
    fn declared(index: &Index, ty: Id) -> Pointer {
        index.pointer(ty).unwrap_or(Pointer { class: StorageClass::UniformConstant, pointee: ty })
    }

    fn add_root(
        &mut self,
        flow: &mut Flow,
        source: Source,
        id: Id,
        owner: Option<Instance>,
        pointer: Pointer,
    ) -> Result<Origin> {
        use StorageClass::*;
        let holds_pointers = flow.slots.width(pointer.pointee) > 0 && !holds_descriptors(pointer.class);
        if holds_pointers && !matches!(pointer.class, Function | Private | Workgroup | Generic) {
            let message = format!(
                "{} keeps a pointer or resource in {:?} memory, where it has no representation",
                flow.index.label(id),
                pointer.class
            );
            return Err(Diagnostic::unsupported("pointer-in-interface", message).at(flow.index.locate_id(id)));
        }
        // Only Function and Private memory can hold a real pointer.
        let role = if pointer.class == Workgroup { Role::Part } else { Role::Cell };
        let cells = holds_pointers.then(|| flow.add_nodes(id, pointer.pointee, owner, role)).flatten();
        Ok(self.places.add_root(flow.index, source, id, owner, pointer, cells))
    }

    /// Marks `width` nodes as seen from outside, and gives them what outside code may put there.
    fn open(&mut self, flow: &mut Flow, first: Node, width: u32, symbol: Id) -> Result<()> {
        for node in (0..width).map(|slot| first.slot(slot)) {
            let info = flow.graph.info(node);
            self.openings.push(Opening { node, symbol });
            let origin =
                self.add_root(flow, Source::Opaque, info.value, info.owner, Self::declared(flow.index, info.ty))?;
            flow.graph.add_origin(node, origin, None);
            self.open_contents(flow, origin, symbol)?;
        }
        Ok(())
    }

    fn open_contents(&mut self, flow: &mut Flow, origin: Origin, symbol: Id) -> Result<()> {
        match (self.places.cells(origin), self.places.get(origin)) {
            (Some(cells), Some(place)) if self.openings.len() < limits::analysis_steps(0) => {
                self.open(flow, cells, flow.slots.width(place.pointer.pointee), symbol)
            }
            (Some(_), _) => Err(Diagnostic::limit(format!(
                "the signature of {} reaches too many pointers",
                flow.index.label(symbol)
            ))),
            _ => Ok(()),
        }
    }

    /// Gives a result an origin of its own.
    fn define(&mut self, flow: &mut Flow, site: Site, source: Source, node: Node) -> Result<Origin> {
        // The only pointer that is copied here is a device address, which keeps its class.
        let ty = if site.inst.op() == Op::CopyObject { flow.index.type_of(site.inst.id_at(0)) } else { site.inst.ty() };
        let origin = self.add_root(flow, source, site.inst.id(), site.instance, Self::declared(flow.index, ty))?;
        flow.graph.set_role(node, Role::Direct);
        flow.graph.add_origin(node, origin, None);
        flow.graph.seal(node);
        Ok(origin)
    }

    /// The node of an operand that must be a pointer.
    #[inline(always)]
    fn operand(flow: &Flow, site: Site, position: u32) -> Result<Node> {
        let value = site.inst.id_at(position as usize);
        let node = flow.node(site.instance, value).filter(|_| flow.index.pointer_of(value).is_some());
        node.ok_or_else(|| not_a_pointer(flow, site, value))
    }

    fn watch(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, position: u32, node: Node) -> Result<()> {
        flow.watch(site, position, node, |flow, origin| self.arrive(flow, site, position, node, origin))
    }

    /// An access chain or a texel pointer.
    #[inline(never)]
    fn derive(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, op: Op, result: Node) -> Result<()> {
        let (inst, index) = (site.inst, flow.index);
        if index.pointer(inst.ty()).is_none() {
            return Err(flow.mismatch(inst, "the result is not a pointer"));
        }
        let position = u32::from(inst.op() == Op::SpecConstantOp);
        let base = Self::operand(flow, site, position)?;
        if let Some(chain) = Chain::of(inst) {
            flow.watch(site, position, base, |flow, origin| self.follow(flow, inst, chain, (base, origin), result))?;
            flow.graph.seal_after(result, base);
            if site.instance.is_some() && chain.offset(index).is_some() {
                self.arithmetic.offsets.push(Offset { base, result });
            }
        } else {
            self.watch(flow, site, position, base)?;
        }
        // The image may be an alias, held in a variable.
        let is_descriptor = || {
            index.pointer_of(inst.id_at(0)).is_some_and(|image| holds_descriptors(image.class))
                && flow.graph.origins(base).iter().all(|&origin| self.places.cells(origin).is_none())
        };
        if !is_direct(flow, site, base) {
            self.derivations.push((base, result));
        } else if matches!(op, Op::AccessChain | Op::InBoundsAccessChain)
            || op == Op::ImageTexelPointer && is_descriptor()
        {
            flow.graph.set_role(result, Role::Direct);
        }
        Ok(())
    }

    /// Takes an origin along an access chain.
    #[inline(always)]
    fn follow(
        &mut self,
        flow: &mut Flow,
        inst: &Instruction,
        chain: Chain,
        from: (Node, Origin),
        result: Node,
    ) -> Result<()> {
        let mut reached = from.1;
        for value in chain.indices() {
            let Some(place) = self.places.get(reached) else { break };
            reached = self.step(flow, inst, reached, Places::step_for(flow.index, place, inst.id(), value))?;
        }
        flow.graph.add_origin(result, reached, Some(from));
        Ok(())
    }

    /// Moves what a store writes to the place at `origin`.
    #[inline]
    fn store(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, origin: Origin) -> Result<()> {
        match self.places.get(origin) {
            Some(&Place { cells: Some(cells), pointer, .. }) => {
                flow.copy_value(site, site.inst.id_at(1), cells, pointer.pointee)
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn step(&mut self, flow: &Flow, inst: &Instruction, origin: Origin, step: Option<Step>) -> Result<Origin> {
        step.and_then(|step| self.places.step(flow.index, &flow.slots, origin, step)).ok_or_else(|| {
            flow.mismatch(inst, format!("an index does not fit {}", self.places.describe(flow.index, origin)))
        })
    }

    /// Moves the pointers or handles at `origin` to the nodes at `to`, which are those of a `ty`.
    #[inline]
    fn load(&mut self, flow: &mut Flow, inst: &Instruction, from: (Node, Origin), to: Node, ty: Id) -> Result<()> {
        let Some(&Place { cells, pointer, .. }) = self.places.get(from.1) else { return Ok(()) };
        flow.expect_same_width(inst, pointer.pointee, ty)?;
        match cells {
            Some(cells) => flow.graph.copy(cells, to, flow.slots.width(ty)),
            None if flow.slots.is_leaf(ty) => flow.graph.add_origin(to, from.1, Some(from)),
            None => self.load_resources(flow, inst, from, to, pointer.pointee)?,
        }
        Ok(())
    }

    /// The same of a whole array of resources, of type `found`.
    #[inline(never)]
    fn load_resources(
        &mut self,
        flow: &mut Flow,
        inst: &Instruction,
        from: (Node, Origin),
        to: Node,
        found: Id,
    ) -> Result<()> {
        let count = flow
            .index
            .part_count(found)
            .filter(|_| flow.index.part(found, 0).is_some_and(|part| flow.index.kind(part) == Type::Handle));
        let count = count.filter(|_| flow.index.op_of(found) == Op::TypeArray).ok_or_else(|| {
            Diagnostic::unsupported(
                "resource-array",
                "only a one-dimensional array of resources with a fixed length can be copied whole",
            )
            .at(flow.index.locate(inst))
        })?;
        for element in 0..count.min(limits::ORIGINS_PER_POINTER as u32 + 1) {
            let element = self.step(flow, inst, from.1, Some(Step::Descriptor(Descriptor::Literal(element))))?;
            flow.graph.add_origin(to, element, Some(from));
        }
        Ok(())
    }

    #[inline(never)]
    fn variable(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, node: Node) -> Result<()> {
        let (inst, index) = (site.inst, flow.index);
        let origin = self.define(flow, site, Source::Variable, node)?;
        if let (Some(cells), Some(initializer), Some(pointer)) =
            (self.places.cells(origin), inst.initializer(), index.pointer(inst.ty()))
        {
            flow.copy_value(site, initializer, cells, pointer.pointee)?;
        }
        if site.instance.is_none()
            && index
                .linkage(inst.id())
                .is_some_and(|linkage| linkage == spirv::LinkageType::Import || index.module.is_library())
        {
            self.open_contents(flow, origin, inst.id())?;
        }
        Ok(())
    }

    #[inline(never)]
    fn watch_load(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, result: Node) -> Result<()> {
        let (inst, from) = (site.inst, Self::operand(flow, site, 0)?);
        flow.watch(site, 0, from, |flow, origin| self.load(flow, inst, (from, origin), result, inst.ty()))
    }

    #[inline(never)]
    fn watch_store(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>) -> Result<()> {
        flow.watch(site, 0, Self::operand(flow, site, 0)?, |flow, origin| self.store(flow, site, origin))
    }

    #[inline(never)]
    fn constrain_rarer(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, result: Option<Node>) -> Result<()> {
        let (inst, index) = (site.inst, flow.index);
        let first = usize::from(inst.op() == Op::SpecConstantOp);
        let op = inst.operation().0;
        if op == Op::ArrayLength || is_pointer_comparison(op) {
            self.arithmetic.note(flow, site);
        }
        match (op, result) {
            (Op::ConstantNull, _) => {
                flow.nodes(None, inst.id()).for_each(|node| flow.graph.add_origin(node, Origin::NULL, None))
            }
            (_, Some(result))
                if is_cast(op)
                    && let Some(from) = flow.node(site.instance, inst.id_at(first)) =>
            {
                flow.copy_value(site, inst.id_at(first), result, inst.ty())?;
                flow.graph.seal_after(result, from);
                if is_direct(flow, site, from) {
                    flow.graph.set_role(result, Role::Direct);
                }
            }
            (Op::CopyMemory, _)
                if index.pointer_of(inst.id_at(0)).is_some_and(|pointer| flow.slots.width(pointer.pointee) > 0) =>
            {
                self.watch(flow, site, 0, Self::operand(flow, site, 0)?)?;
                self.watch(flow, site, 1, Self::operand(flow, site, 1)?)?;
            }
            (Op::FunctionCall, result) => {
                for (position, argument) in (1..).zip(inst.ids_from(1)) {
                    match flow.node(site.instance, argument) {
                        Some(first) if flow.is_aggregate(index.type_of(argument)) => {
                            self.open(flow, first, flow.slots.width(index.type_of(argument)), inst.id_at(0))?
                        }
                        Some(node) => self.watch(flow, site, position, node)?,
                        None => {}
                    }
                }
                result.map_or(Ok(()), |result| self.open(flow, result, flow.slots.width(inst.ty()), inst.id_at(0)))?;
            }
            (_, Some(result)) if !flow.is_aggregate(inst.ty()) => {
                let origin = self.define(flow, site, Source::Opaque, result)?;
                self.open_contents(flow, origin, inst.id())?;
            }
            (_, Some(result)) => self.open(flow, result, flow.slots.width(inst.ty()), inst.id())?,
            (_, None) => {}
        }
        Ok(())
    }

    /// The variable that can be passed in place of an argument's only origin.
    fn passable(&self, flow: &Flow, argument: Node) -> Option<(Pointer, &[Step], RootId)> {
        let info = flow.graph.info(argument);
        let &[origin] = flow.graph.origins(argument) else { return None };
        let (place, root) = (self.places.get(origin)?, self.places.root_of(origin)?);
        if info.role == Role::Part || root.owner.is_some() && root.owner != info.owner {
            return None;
        }
        match place.pointer.class {
            class if self.rules.names_globals(class) => None,
            StorageClass::UniformConstant if info.role == Role::Direct || !place.is_non_uniform => {
                Some((place.pointer, &[], place.root))
            }
            StorageClass::StorageBuffer | StorageClass::Image => None,
            StorageClass::Workgroup if self.rules.avoids_workgroup_arguments && root.source == Source::Variable => None,
            class if holds_descriptors(class) => None,
            class if root.source == Source::Opaque || !self.rules.may_pass(class) => None,
            class if place.is_whole() || root.owner.is_some() && !self.rules.may_vary(class) => {
                Some((Pointer { class, pointee: root.ty }, self.places.path(place), place.root))
            }
            _ => None,
        }
    }
}

impl<'m> Model<'m> for Logical<'_, 'm> {
    type Argument = Argument;

    fn heeds(op: Op) -> bool {
        matches!(op, Op::Store | Op::CopyMemory | Op::ArrayLength) || is_pointer_comparison(op)
    }

    #[inline(always)]
    fn constrain(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, result: Option<Node>) -> Result<()> {
        let inst = site.inst;
        match (inst.operation().0, result) {
            (Op::Variable, Some(node)) => self.variable(flow, site, node),
            (op, Some(result)) if op == Op::ImageTexelPointer || is_chain(op) => self.derive(flow, site, op, result),
            (Op::Load, Some(result)) => self.watch_load(flow, site, result),
            (Op::Store, _) if flow.node(site.instance, inst.id_at(1)).is_some() => self.watch_store(flow, site),
            (Op::Store, None) => Ok(()),
            _ => self.constrain_rarer(flow, site, result),
        }
    }

    fn arrive(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        site: Site<'m>,
        position: u32,
        from: Node,
        origin: Origin,
    ) -> Result<()> {
        let (inst, index) = (site.inst, flow.index);
        let result = flow.node(site.instance, inst.id());
        let pointee = self.places.get(origin).map(|place| place.pointer.pointee);
        match (inst.op(), result, pointee) {
            (Op::FunctionCall, ..) => self.open_contents(flow, origin, inst.id_at(0))?,
            (Op::Load, Some(result), _) => self.load(flow, inst, (from, origin), result, inst.ty())?,
            (Op::Store, ..) => self.store(flow, site, origin)?,
            (Op::CopyMemory, _, Some(_)) => {
                for other in flow.origins(site.instance, inst.id_at(1 - position as usize)).to_vec() {
                    let (target, source) = if position == 0 { (origin, other) } else { (other, origin) };
                    if let (Some(cells), Some(ty)) =
                        (self.places.cells(target), self.places.get(target).map(|place| place.pointer.pointee))
                    {
                        let address = flow.node(site.instance, inst.id_at(1)).unwrap_or(from);
                        self.load(flow, inst, (address, source), cells, ty)?;
                    }
                }
            }
            (Op::CopyMemory, ..) | (_, None, _) => {}
            (_, Some(result), None) => flow.graph.add_origin(result, origin, Some((from, origin))),
            (Op::ImageTexelPointer, Some(result), Some(image)) => match self.places.cells(origin) {
                Some(_) if matches!(flow.graph.info(from).role, Role::Cell | Role::Part) => {
                    return Err(flow.mismatch(inst, "the image's variable holds something other than an image"));
                }
                Some(alias) if index.kind(image) == Type::Handle => self.watch(flow, site, position, alias)?,
                _ => {
                    let texel = self.step(flow, inst, origin, texel_step(index, inst, image))?;
                    flow.graph.add_origin(result, texel, Some((from, origin)));
                }
            },
            (_, Some(result), Some(_)) => {
                self.follow(flow, inst, Chain::of(inst).unwrap_or_default(), (from, origin), result)?
            }
        }
        Ok(())
    }

    fn argument(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        call: u32,
        argument: Node,
        parameter: &'m Instruction,
        precision: Precision,
    ) -> Option<Argument> {
        let passable = self.passable(flow, argument).filter(|_| !self.pinned.contains(&parameter.id()));
        let source_is_handle = flow.index.is_handle(flow.graph.info(argument).ty);
        match (precision, passable) {
            (Precision::Exact, None) => {
                Some(Argument::Origins(SlotOrigins::of(&flow.graph, argument, flow.slots.width(parameter.ty()))))
            }
            (Precision::Exact, Some((pointer, path, root))) => {
                let (path, width, mut cells) = (path.into(), flow.slots.width(pointer.pointee), SlotOrigins::default());
                if let Some(first) = self.places.root(root).cells {
                    if self.watching.get(call, &root).is_none() {
                        self.watching.add(call, root, ());
                        (0..width).for_each(|slot| flow.graph.attach(first.slot(slot), Edge::Call(call)));
                    }
                    cells = SlotOrigins::of(&flow.graph, first, width);
                }
                Some(Argument::Variable { source_is_handle, pointer, path, cells })
            }
            (Precision::Declared, Some((pointer, [], root)))
                if self.places.root(root).cells.is_none() && pointer == Self::declared(flow.index, parameter.ty()) =>
            {
                Some(Argument::Variable { source_is_handle, pointer, path: [].into(), cells: SlotOrigins::default() })
            }
            _ => None,
        }
    }

    fn bind(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        argument: Node,
        described: &Argument,
        parameter: Site<'m>,
    ) -> Result<()> {
        let Some(node) = flow.node(parameter.instance, parameter.inst.id()) else { return Ok(()) };
        match described {
            Argument::Origins(sets) => flow.bind_parameter(argument, sets, node),
            Argument::Variable { source_is_handle, pointer, path, cells } => {
                let passed = flow.graph.origins(argument)[0];
                if flow.graph.origins(node).is_empty() {
                    let source = if *source_is_handle { Source::HandleParameter } else { Source::Parameter };
                    let whole = self.add_root(flow, source, parameter.inst.id(), parameter.instance, *pointer)?;
                    let origin = path
                        .iter()
                        .try_fold(whole, |origin, &step| self.step(flow, parameter.inst, origin, Some(step)))?;
                    flow.graph.set_role(node, Role::Direct);
                    flow.graph.add_origin(node, origin, Some((argument, passed)));
                    flow.graph.seal(node);
                }
                let [Some(formal), Some(actual)] =
                    [flow.graph.origins(node)[0], passed].map(|origin| self.places.get(origin).map(|place| place.root))
                else {
                    return Ok(());
                };
                self.places.pass(formal, actual);
                if let (Some(inner), Some(outer)) = (self.places.root(formal).cells, self.places.root(actual).cells) {
                    flow.bind_exactly(outer, cells, inner);
                    flow.graph.copy(inner, outer, flow.slots.width(pointer.pointee));
                }
            }
        }
        Ok(())
    }

    fn bind_unknown(&mut self, flow: &mut Flow<'_, 'm>, instance: Instance) -> Result<()> {
        let function = flow.function(instance);
        for inst in &function.parameters {
            let Some(node) = flow.node(Some(instance), inst.id()) else { continue };
            if flow.is_aggregate(inst.ty()) {
                self.open(flow, node, flow.slots.width(inst.ty()), function.id())?;
                continue;
            }
            let source =
                if flow.index.kind(inst.ty()) == Type::Handle { Source::HandleParameter } else { Source::Parameter };
            let origin = self.define(flow, Site { instance: Some(instance), inst }, source, node)?;
            self.open_contents(flow, origin, function.id())?;
        }
        if let Some(first) = flow.returned(instance) {
            self.openings.extend(
                (0..flow.slots.width(function.return_type()))
                    .map(|slot| Opening { node: first.slot(slot), symbol: function.id() }),
            );
        }
        Ok(())
    }

    fn owner(&self, origin: Origin) -> Option<Instance> {
        self.places.root_of(origin)?.owner
    }
}
