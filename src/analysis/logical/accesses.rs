//! What access chains, loads and stores do with the origins of logical pointers.

use super::arithmetic::Offset;
use super::model::Logical;
use super::{Descriptor, Place, Places, Step};
use crate::analysis::flow::{Flow, Node, Origin, Role, Site};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Chain, Defs, Id, Index, Instruction, InstructionExt, Op, Type, holds_descriptors};
use crate::limits;

pub fn texel_step(index: &Index, inst: &Instruction, image: Id) -> Option<Step> {
    let coordinates = index.part_count(index.type_of(inst.id_at(1))).unwrap_or(1).min(4);
    Some(Step::Texel {
        texel: index.pointer(inst.ty())?.pointee,
        coordinates,
        sample: index.def(image)?.literal_at(4)? != 0,
    })
}

pub fn is_direct(flow: &Flow, user: Site, node: Node) -> bool {
    user.instance.is_some() && flow.graph.info(node).role == Role::Direct
}

#[cold]
fn not_a_pointer(flow: &Flow, site: Site, value: Id) -> Diagnostic {
    flow.mismatch(site.inst, format!("{} is not a logical pointer", flow.index.label(value)))
}

impl<'m> Logical<'_, 'm> {
    /// The node of an operand that must be a pointer.
    #[inline(always)]
    pub fn operand(flow: &Flow, site: Site, position: u32) -> Result<Node> {
        let value = site.inst.id_at(position as usize);
        let node = flow.node(site.instance, value).filter(|_| flow.index.pointer_of(value).is_some());
        node.ok_or_else(|| not_a_pointer(flow, site, value))
    }

    /// An access chain or a texel pointer.
    #[inline(never)]
    pub fn derive(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, op: Op, result: Node) -> Result<()> {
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
    pub fn follow(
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
    pub fn store(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, origin: Origin) -> Result<()> {
        match self.places.get(origin) {
            Some(&Place { cells: Some(cells), pointer, .. }) => {
                flow.copy_value(site, site.inst.id_at(1), cells, pointer.pointee)
            }
            _ => Ok(()),
        }
    }

    #[inline]
    pub fn step(&mut self, flow: &Flow, inst: &Instruction, origin: Origin, step: Option<Step>) -> Result<Origin> {
        step.and_then(|step| self.places.step(flow.index, &flow.slots, origin, step)).ok_or_else(|| {
            flow.mismatch(inst, format!("an index does not fit {}", self.places.describe(flow.index, origin)))
        })
    }

    /// Moves the pointers or handles at `origin` to the nodes at `to`, which are those of a `ty`.
    #[inline]
    pub fn load(&mut self, flow: &mut Flow, inst: &Instruction, from: (Node, Origin), to: Node, ty: Id) -> Result<()> {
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
    pub fn watch_load(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, result: Node) -> Result<()> {
        let (inst, from) = (site.inst, Self::operand(flow, site, 0)?);
        flow.watch(site, 0, from, |flow, origin| self.load(flow, inst, (from, origin), result, inst.ty()))
    }

    #[inline(never)]
    pub fn watch_store(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>) -> Result<()> {
        flow.watch(site, 0, Self::operand(flow, site, 0)?, |flow, origin| self.store(flow, site, origin))
    }
}
