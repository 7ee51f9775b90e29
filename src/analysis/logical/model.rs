//! Which rule each instruction has under logical addressing.

use super::accesses::{is_direct, texel_step};
use super::arguments::Argument;
use super::arithmetic::Arithmetic;
use super::roots::Opening;
use super::{Places, RootId, Source};
use crate::analysis::NearMap;
use crate::analysis::flow::{Flow, Instance, Model, Node, Origin, Precision, Role, Site};
use crate::diag::Result;
use crate::ir::opcodes::is_pointer_comparison;
use crate::ir::{Chain, Defs, Id, Instruction, InstructionExt, Op, Type, is_cast, is_chain};
use crate::profile::Rules;
use rustc_hash::FxHashSet;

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

impl<'m> Logical<'_, 'm> {
    pub fn watch(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, position: u32, node: Node) -> Result<()> {
        flow.watch(site, position, node, |flow, origin| self.arrive(flow, site, position, node, origin))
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
        self.describe(flow, call, argument, parameter, precision)
    }

    fn bind(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        argument: Node,
        described: &Argument,
        parameter: Site<'m>,
    ) -> Result<()> {
        self.connect(flow, argument, described, parameter)
    }

    fn bind_unknown(&mut self, flow: &mut Flow<'_, 'm>, instance: Instance) -> Result<()> {
        self.open_signature(flow, instance)
    }

    fn owner(&self, origin: Origin) -> Option<Instance> {
        self.places.root_of(origin)?.owner
    }
}
