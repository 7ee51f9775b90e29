//! The solved analysis, and what it can be asked.

use super::Places;
use super::accesses::texel_step;
use super::arithmetic::Arithmetic;
use super::model::Logical;
use super::roots::Opening;
use crate::analysis::flow::{Flow, Node, Origin, Site, Slots};
use crate::diag::Result;
use crate::ir::{Capability, Chain, Id, Index, Instruction, InstructionExt, Op, StorageClass, Type};
use crate::profile::Rules;
use rustc_hash::FxHashSet;

/// The solved analysis of a module with logical addressing.
pub struct Origins<'i, 'm> {
    pub flow: Flow<'i, 'm>,
    pub places: Places,
    pub openings: Vec<Opening>,
    pub arithmetic: Arithmetic<'m>,
    pub(super) derivations: Vec<(Node, Node)>,
}

impl<'i, 'm> Origins<'i, 'm> {
    pub fn slots(index: &Index, rules: &Rules) -> Result<Slots> {
        let tracks_handles = rules.is_strict() && !index.module.declares(Capability::BindlessTextureNV);
        Slots::new(index, |kind| match kind {
            Type::Pointer(pointer) => pointer.class != StorageClass::PhysicalStorageBuffer,
            kind => kind == Type::Handle && tracks_handles,
        })
    }

    pub fn solve(index: &'i Index<'m>, rules: &Rules, roots: &[usize], pinned: &FxHashSet<Id>) -> Result<Self> {
        let (places, derivations) = (Places::for_instructions(index.size), Vec::with_capacity(index.size));
        let (openings, watching, arithmetic) = Default::default();
        let mut model = Logical { rules, pinned, places, openings, derivations, watching, arithmetic };
        let flow = Flow::solve(index, Self::slots(index, rules)?, &mut model, roots)?;
        let Logical { places, openings, derivations, mut arithmetic, .. } = model;
        arithmetic.retain_live(&flow);
        Ok(Self { flow, places, openings, derivations, arithmetic })
    }

    /// Where an access chain or texel pointer leads from `origin`, as the analysis found.
    pub fn follow(&self, inst: &Instruction, origin: Origin) -> Option<Origin> {
        let index = self.flow.index;
        match Chain::of(inst) {
            _ if origin == Origin::NULL => Some(origin),
            Some(chain) => chain.indices().try_fold(origin, |at, value| {
                self.places.find_step(at, Places::step_for(index, self.places.get(at)?, inst.id(), value)?)
            }),
            None => self.places.find_step(origin, texel_step(index, inst, self.places.get(origin)?.pointer.pointee)?),
        }
    }

    pub fn calls_import(&self, site: Site) -> bool {
        site.inst.op() == Op::FunctionCall
            && site.instance.is_some_and(|caller| self.flow.callee(caller, site.inst.id()).is_none())
    }

    /// By root: whether an operand that `picks` accepts may point into it, through parameters too.
    pub fn roots_used(&self, picks: impl Fn(Site, usize) -> bool) -> Vec<bool> {
        let mut pending = Vec::new();
        for (.., node) in self.flow.operands().filter(|&(site, position, _)| picks(site, position)) {
            pending.extend(
                self.flow
                    .graph
                    .origins(node)
                    .iter()
                    .filter_map(|&origin| self.places.get(origin))
                    .map(|place| place.root),
            );
        }
        let mut used = vec![false; self.places.roots().len()];
        while let Some(root) = pending.pop() {
            if !std::mem::replace(&mut used[root.number()], true) {
                pending.extend(self.places.actuals(root));
            }
        }
        used
    }

    /// A line for each of a node's first few origins, with the way that it came.
    pub fn trails(&self, node: Node) -> Vec<String> {
        let origins = self.flow.graph.origins(node);
        // Those of distinct classes say the most.
        let mut classes = FxHashSet::default();
        let (first, rest): (Vec<Origin>, Vec<Origin>) = origins
            .iter()
            .partition(|&&origin| classes.insert(self.places.get(origin).map(|place| place.pointer.class)));
        let line = |origin| {
            format!("it may be {}{}", self.places.describe(self.flow.index, origin), self.flow.route(node, origin))
        };
        first.into_iter().chain(rest).take(6).map(line).collect()
    }
}
