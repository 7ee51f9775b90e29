//! Binds each call to the instance for its arguments.

use super::known::Known;
use super::{Flow, Instance};
use crate::analysis::flow::{Edge, Model, Node, Precision, Site, SlotOrigins};
use crate::diag::Result;
use crate::ir::{Defs, FunctionExt, InstructionExt};
use smallvec::SmallVec;

/// How often a call may move to a more general instance before it joins the shared one.
const REBINDINGS: u8 = 8;

#[derive(Clone, Copy)]
pub struct Call<'m> {
    site: Site<'m>,
    bindings: u8,
    pub queued: bool,
}

impl<'m> Flow<'_, 'm> {
    pub(super) fn add_call(&mut self, caller: Instance, site: Site<'m>) {
        let call = self.calls.len() as u32;
        self.calls.push(Call { site, bindings: 0, queued: true });
        self.callees.push(None);
        self.call_numbers[site.inst.id()] = call - self.instances[caller.number()].calls.start + 1;
        for argument in site.inst.ids_from(1) {
            self.nodes(site.instance, argument).for_each(|node| self.graph.attach(node, Edge::Call(call)));
        }
    }

    pub(super) fn bind<M: Model<'m>>(
        &mut self,
        model: &mut M,
        known: &mut Known<Option<M::Argument>>,
        call: usize,
        budget: usize,
    ) -> Result<()> {
        let (Call { site, bindings, .. }, previous) = (self.calls[call], self.callees[call]);
        self.calls[call].queued = false;
        let Some(function) = self.index.position(site.inst.id_at(0)) else { return Ok(()) };
        let code = &self.index.module.functions[function];
        let mut tracked = SmallVec::<[_; 4]>::new();
        for (argument, parameter) in site.inst.ids_from(1).zip(&code.parameters) {
            self.expect_same_width(site.inst, self.index.type_of(argument), parameter.ty())?;
            tracked.extend(self.node(site.instance, argument).map(|node| (node, parameter)));
        }
        let mut precision = if bindings < REBINDINGS { Precision::Exact } else { Precision::Merged };
        let (key, existing) = loop {
            known.sought.clear();
            for &(node, parameter) in &tracked {
                known.sought.push(model.argument(self, call as u32, node, parameter, precision));
            }
            let key = known.key();
            let existing = known.get(function, &key);
            let cloned = self.cloned + self.index.function_size(function);
            precision = match precision {
                _ if existing.is_some() || !self.has_instance[function] => break (key, existing),
                Precision::Exact if cloned > budget => Precision::Declared,
                Precision::Declared if cloned > 2 * budget => Precision::Merged,
                _ => break (key, existing),
            };
        };
        if existing.is_some() && existing == previous {
            return Ok(());
        }
        let callee = existing.unwrap_or_else(|| self.instantiate::<M>(function, false));
        (self.callees[call], self.calls[call].bindings) = (Some(callee), bindings.saturating_add(1));
        for (&(argument, inst), described) in tracked.iter().zip(&known.sought) {
            match (described, self.node(Some(callee), inst.id())) {
                (Some(described), _) => model.bind(self, argument, described, Site { instance: Some(callee), inst })?,
                (None, Some(parameter)) => self.graph.copy(argument, parameter, self.slots.width(inst.ty())),
                (None, None) => {}
            }
        }
        self.expect_same_width(site.inst, code.return_type(), site.inst.ty())?;
        if let (Some(returned), Some(result)) = (self.returned(callee), self.node(site.instance, site.inst.id())) {
            self.graph.copy(returned, result, self.slots.width(code.return_type()));
        }
        if existing.is_none() {
            known.insert(function, key, callee);
            self.constrain_body(model, callee)?;
        }
        Ok(())
    }

    /// An instance that every call has moved on from never runs, and neither do its variables exist.
    pub(super) fn mark_live(&mut self) {
        let mut pending: Vec<_> = (0..self.instances.len()).filter(|&number| self.instances[number].fixed).collect();
        while let Some(number) = pending.pop() {
            if !std::mem::replace(&mut self.instances[number].live, true) {
                let calls = &self.instances[number].calls;
                for callee in self.callees[calls.start as usize..calls.end as usize].iter().flatten() {
                    pending.push(callee.number());
                }
            }
        }
    }

    /// An instance takes exactly the origins that it was made for: an edge would also bring in what one caller's
    /// argument gains later.
    #[inline]
    pub fn bind_exactly(&mut self, outer: Node, sets: &SlotOrigins, inner: Node) {
        for (slot, origins) in (0..).zip(sets.slots()) {
            let (outer, inner) = (outer.slot(slot), inner.slot(slot));
            self.graph.attach(outer, Edge::Same(inner));
            origins.iter().for_each(|&origin| self.graph.add_origin(inner, origin, Some((outer, origin))));
        }
    }

    /// The same for a value, which unlike memory gains nothing later.
    pub fn bind_parameter(&mut self, argument: Node, sets: &SlotOrigins, parameter: Node) {
        self.bind_exactly(argument, sets, parameter);
        self.graph.seal(parameter);
    }
}
