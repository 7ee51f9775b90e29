//! How physical pointers are formed, converted, stored and passed.

use super::accesses::copied_byte;
use super::address::{Address, Addresses, Object, Target};
use super::memory::Memory;
use super::narrow::NarrowWrite;
use super::open_classes::OpenClasses;
use super::span::Span;
use super::transits::Transits;
use crate::analysis::TypeSet;
use crate::analysis::flow::{Edge, Flow, Instance, Model, Node, NodeInfo, Origin, Precision, Role, Site, SlotOrigins};
use crate::analysis::layout::Layout;
use crate::diag::Result;
use crate::ir::opcodes::is_integer_operation;
use crate::ir::{
    Chain, Defs, Id, Index, Instruction, InstructionExt, Op, StorageClass, Type, Use, is_cast, pointer_use,
};
use rustc_hash::FxHashSet;

/// The operand position of the watch on addresses that are lost track of.
const EXPOSED: u32 = u32::MAX;

pub struct Physical<'a> {
    pub open: &'a OpenClasses,
    pub layout: Layout,
    pub word: u64,
    pub follows_all_variables: bool,
    pub addresses: Addresses,
    pub memory: Memory,
    pub transits: Transits,
    /// Where addresses go that are lost track of, and what is written through such addresses.
    pub lost: Option<(Node, Node)>,
    pub exposed: FxHashSet<Object>,
    pub narrow_writes: Vec<NarrowWrite>,
    /// The types that hold an array of narrow numbers.
    pub with_plain_arrays: TypeSet,
    /// What is read in pieces narrower than a pointer.
    pub read_as_numbers: Vec<Node>,
}

impl<'m> Physical<'_> {
    pub fn address(&mut self, index: &Index, ty: Id, class: StorageClass, target: Target) -> Origin {
        self.addresses.intern(Address { class, target, is_open: self.open.any_named() || self.open.is_open(index, ty) })
    }

    pub fn size(&self, ty: Id) -> u64 {
        self.layout.size(ty).filter(|size| !size.specialized).map_or(u64::MAX, |size| size.bytes)
    }

    /// Only a tag, for which 32 bits have no room, makes the bytes of equal pointers differ.
    fn may_tag(&self) -> bool {
        self.word == 8 && self.open.any()
    }

    pub fn lost(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>) -> (Node, Node) {
        *self.lost.get_or_insert_with(|| {
            let [sink, written] = [(); 2].map(|()| {
                flow.graph.add_node(NodeInfo { value: site.inst.id(), ty: 0, owner: None, role: Role::Constant })
            });
            flow.graph.attach(sink, Edge::Watch(site, EXPOSED));
            (sink, written)
        })
    }

    /// The addresses in `value` go where they cannot be followed.
    pub fn expose(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, value: Id) {
        let sink = self.lost(flow, site).0;
        flow.nodes(site.instance, value).for_each(|node| flow.graph.copy(node, sink, 1));
    }

    pub fn write_anywhere_exposed(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>) {
        let written = self.lost(flow, site).1;
        flow.graph.add_origin(written, Address::DATA, None);
    }

    pub fn fill(flow: &mut Flow, site: Site, value: Id, origin: Origin) {
        flow.nodes(site.instance, value).for_each(|node| flow.graph.add_origin(node, origin, None));
    }

    fn watch(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, position: usize) -> Result<()> {
        for node in flow.nodes(site.instance, site.inst.id_at(position)) {
            self.watch_node(flow, site, position as u32, node)?;
        }
        Ok(())
    }

    fn watch_node(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, position: u32, node: Node) -> Result<()> {
        flow.watch(site, position, node, |flow, origin| self.arrive(flow, site, position, node, origin))
    }

    /// Watches the first operand, where it is plain what each origin will call for.
    #[inline(always)]
    fn on_first(flow: &mut Flow<'_, 'm>, site: Site<'m>, mut act: impl FnMut(&mut Flow<'_, 'm>, Origin)) -> Result<()> {
        for node in flow.nodes(site.instance, site.inst.id_at(0)) {
            flow.watch(site, 0, node, |flow, origin| {
                act(flow, origin);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// An access chain or a conversion, whose result depends on its first operand alone.
    fn derive(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, result: Node) -> Result<()> {
        let position = usize::from(site.inst.op() == Op::SpecConstantOp);
        self.watch(flow, site, position)?;
        flow.node(site.instance, site.inst.id_at(position)).inspect(|&base| flow.graph.seal_after(result, base));
        Ok(())
    }

    fn variable(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, node: Node) {
        let (inst, index) = (site.inst, flow.index);
        let Some(pointer) = index.pointer(inst.ty()) else { return };
        // What zeroes a struct is often a copy from such a constant.
        let is_zeros = pointer.class == StorageClass::UniformConstant
            && inst.initializer().is_some_and(|value| index.op_of(value) == Op::ConstantNull);
        let is_shared = site.instance.is_none()
            && index
                .linkage(inst.id())
                .is_some_and(|linkage| linkage == spirv::LinkageType::Import || index.module.is_library());
        let is_followed = pointer.class != StorageClass::Input
            && !is_shared
            && (self.follows_all_variables || is_zeros || flow.slots.width(pointer.pointee) > 0);
        let object = Object { variable: inst.id(), owner: site.instance, node };
        let origin = self.address(
            index,
            inst.ty(),
            pointer.class,
            if is_followed { Target::Object(object, Span::START) } else { Target::Plain },
        );
        flow.graph.add_origin(node, origin, None);
        flow.graph.seal(node);
        match inst.initializer() {
            Some(value) if is_followed => {
                self.transits.begin_store(flow, site, value);
                self.store(flow, site, value, object, Span::START);
            }
            Some(value) => self.expose(flow, site, value),
            None => {}
        }
    }

    /// An instruction that is not modelled: its result is data, and it may do anything with its operands.
    fn opaque(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>) -> Result<()> {
        let (inst, index) = (site.inst, flow.index);
        let result = flow.node(site.instance, inst.id());
        let op = inst.operation().0;
        let is_shuffle = matches!(op, Op::VectorShuffle | Op::VectorExtractDynamic);
        if !is_shuffle && !matches!(op, Op::IAdd | Op::ISub | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor) {
            Self::fill(flow, site, inst.id(), Address::DATA);
        }
        for (position, operand) in (0..inst.operands.len()).map(|position| (position, inst.id_at(position))) {
            let Some(node) = flow.node(site.instance, operand) else { continue };
            let usage = if op == Op::FunctionCall { Use::Unknown } else { pointer_use(index, inst, position) };
            match (index.pointer_of(operand), usage, result) {
                (Some(_), Use::Read, _) if self.may_tag() => self.watch(flow, site, position)?,
                (_, Use::Mention | Use::Compare, _) | (Some(_), Use::Read, _) => {}
                _ if matches!(op, Op::LifetimeStart | Op::LifetimeStop | Op::GenericPtrMemSemantics) => {}
                (Some(_), Use::Write, _) => self.watch(flow, site, position)?,
                (None, _, Some(result)) if is_shuffle && (op == Op::VectorShuffle || position == 0) => {
                    flow.graph.copy(node, result, 1)
                }
                (None, _, Some(_)) if is_integer_operation(op) && flow.slots.width(inst.ty()) == 1 => {
                    self.watch(flow, site, position)?
                }
                (None, ..) if index.kind(inst.ty()) == Type::Bool || op == Op::Switch => {}
                (pointer, ..) => {
                    self.expose(flow, site, operand);
                    if op == Op::FunctionCall || pointer.is_some() && op != Op::ConvertPtrToU {
                        self.write_anywhere_exposed(flow, site);
                    }
                }
            }
        }
        Ok(())
    }
}

fn converts(flow: &Flow, site: Site) -> bool {
    let (inst, op) = (site.inst, site.inst.operation().0);
    let position = usize::from(inst.op() == Op::SpecConstantOp);
    let is_one = |id| flow.node(site.instance, id).is_some() && !flow.is_aggregate(flow.index.type_of(id));
    (is_cast(op) || matches!(op, Op::ConvertPtrToU | Op::ConvertUToPtr))
        && is_one(inst.id())
        && is_one(inst.id_at(position))
}

impl<'m> Model<'m> for Physical<'_> {
    type Argument = SlotOrigins;

    fn heeds(op: Op) -> bool {
        !matches!(op, Op::Return | Op::Branch | Op::Line | Op::NoLine)
    }

    fn constrain(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, result: Option<Node>) -> Result<()> {
        let (inst, index) = (site.inst, flow.index);
        match (inst.op(), result) {
            (Op::Variable, Some(node)) => self.variable(flow, site, node),
            (Op::ConstantNull, _) if index.pointer(inst.ty()).is_some() => {
                Self::fill(flow, site, inst.id(), Origin::NULL)
            }
            (Op::ConstantNull | Op::Constant, _) => Self::fill(
                flow,
                site,
                inst.id(),
                if inst.op() == Op::ConstantNull || index.integer(inst.id()) == Some(0) {
                    Address::ZERO
                } else {
                    Address::DATA
                },
            ),
            (Op::Load, None) if self.may_tag() => {
                Self::on_first(flow, site, |flow, origin| self.read_numbers(flow, origin, inst.result_type))?
            }
            (Op::Load, None) => {}
            (Op::Load, Some(_)) => {
                let transit = self.transits.begin(flow, site, inst.id());
                Self::on_first(flow, site, |flow, origin| self.load(flow, site, origin))?;
                transit.inspect(|&(node, bits)| flow.graph.copy(bits, node, 1));
            }
            (Op::Store, _) if let Some(source) = copied_byte(index, inst) => {
                self.watch(flow, site, 0)?;
                if let Some(source) = flow.node(site.instance, source) {
                    self.watch_node(flow, site, 1, source)?;
                }
            }
            (Op::Store, _) => {
                self.transits.begin_store(flow, site, inst.id_at(1));
                Self::on_first(flow, site, |flow, origin| self.store_through(flow, site, origin))?;
            }
            (Op::CopyMemory | Op::CopyMemorySized, _) => {
                (0..2).try_for_each(|position| self.watch(flow, site, position))?
            }
            (_, Some(result)) if Chain::of(inst).is_some() || converts(flow, site) => {
                self.derive(flow, site, result)?
            }
            (op, _) if op.is_type() => {}
            _ => self.opaque(flow, site)?,
        }
        Ok(())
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
        if position == EXPOSED {
            if let Some(Address { target: Target::Object(object, _), .. }) = self.addresses.get(origin)
                && self.exposed.insert(object)
            {
                let (cell, (sink, written)) =
                    (self.memory.cell(&mut flow.graph, object, Span::ANYWHERE, 1), self.lost(flow, site));
                flow.graph.copy(cell.read, sink, 1);
                flow.graph.copy(written, cell.written, 1);
            }
            return Ok(());
        }
        let position = position as usize;
        match (inst.op(), flow.node(site.instance, inst.id())) {
            (Op::Load, None) => self.read_numbers(flow, origin, inst.result_type),
            (Op::Load, _) => self.load(flow, site, origin),
            (Op::Store, _) if let Some(source) = copied_byte(index, inst) => {
                self.copy_between(flow, site, [inst.id_at(0), source], position, origin)
            }
            (Op::Store, _) => self.store_through(flow, site, origin),
            (Op::CopyMemory | Op::CopyMemorySized, _) => {
                self.copy_between(flow, site, [inst.id_at(0), inst.id_at(1)], position, origin)
            }
            (_, Some(result)) if let Some(chain) = Chain::of(inst) => {
                let reached = self.chain(flow, chain, origin, result);
                flow.graph.add_origin(result, reached, Some((from, origin)));
            }
            (_, Some(result)) if converts(flow, site) => {
                let cast = self.cast(index, inst, inst.id_at(position), origin);
                flow.graph.add_origin(result, cast, Some((from, origin)));
            }
            _ if index.pointer_of(inst.id_at(position)).is_some()
                && pointer_use(index, inst, position) == Use::Read =>
            {
                self.read_numbers(flow, origin, None)
            }
            // An atomic, or a library function with an output.
            _ if let Some(pointer) = index.pointer_of(inst.id_at(position)) => {
                if let Some((object, span)) = self.written(flow, site, origin) {
                    self.write_output(flow, inst, object, span, self.size(pointer.pointee));
                }
            }
            (_, Some(result)) => self.arithmetic(flow, site, position, (from, origin), result),
            (_, None) => {}
        }
        Ok(())
    }

    fn argument(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        _: u32,
        argument: Node,
        parameter: &'m Instruction,
        precision: Precision,
    ) -> Option<Self::Argument> {
        let mut sets = SlotOrigins::default();
        for node in (0..flow.slots.width(parameter.ty())).map(|slot| argument.slot(slot)) {
            let origins = flow.graph.origins(node);
            // Calls that differ only in which numbers they pass share an instance.
            let is_number = flow.index.pointer(flow.graph.info(node).ty).is_none()
                && origins.iter().all(|&origin| origin == Address::ZERO || origin == Address::DATA);
            sets.push(if is_number && !origins.is_empty() { &[Address::DATA] } else { origins });
        }
        let is_plain = || {
            sets.slots()
                .flatten()
                .all(|&origin| self.addresses.get(origin).is_none_or(|address| address.target == Target::Plain))
        };
        (precision == Precision::Exact || precision == Precision::Declared && is_plain()).then_some(sets)
    }

    fn bind(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        argument: Node,
        described: &Self::Argument,
        parameter: Site<'m>,
    ) -> Result<()> {
        flow.node(parameter.instance, parameter.inst.id())
            .inspect(|&node| flow.bind_parameter(argument, described, node));
        Ok(())
    }

    fn bind_unknown(&mut self, flow: &mut Flow<'_, 'm>, instance: Instance) -> Result<()> {
        for inst in &flow.function(instance).parameters {
            let origin = match flow.index.pointer(inst.ty()) {
                Some(pointer) if pointer.class != StorageClass::Generic => {
                    self.address(flow.index, inst.ty(), pointer.class, Target::Plain)
                }
                _ => Address::DATA,
            };
            Self::fill(flow, Site { instance: Some(instance), inst }, inst.id(), origin);
            flow.node(Some(instance), inst.id()).inspect(|&node| flow.graph.seal(node));
        }
        Ok(())
    }

    fn settle(&mut self, flow: &mut Flow<'_, 'm>) -> bool {
        self.settle_narrow_writes(flow)
    }

    fn owner(&self, origin: Origin) -> Option<Instance> {
        match self.addresses.get(origin)?.target {
            Target::Object(object, _) => object.owner,
            Target::Plain | Target::Wild => None,
        }
    }
}
