//! What loads, stores and copies do to the contents of variables.

use super::address::{Address, Object, Target};
use super::model::Physical;
use super::span::Span;
use crate::analysis::flow::{Flow, Node, Origin, Site};
use crate::ir::{Defs, Id, InstructionExt, Op, Type};

/// The most words that a copy is followed by, one at a time.
const COPIED_WORDS: u64 = 1024;

impl<'m> Physical<'_> {
    /// Visits the parts of a `ty` at `span`: each slot, and each run of other bytes.
    fn fields(&self, flow: &Flow, ty: Id, span: Span, slot: u32, visit: &mut Vec<(Span, u64, Option<u32>)>) {
        match flow.index.kind(ty) {
            _ if flow.slots.width(ty) == 0 => visit.push((span, self.size(ty), None)),
            Type::Struct { members } => (0..members).for_each(|member| {
                let span = self
                    .layout
                    .offset(ty, member)
                    .filter(|_| self.size(ty) != u64::MAX)
                    .map_or(Span::ANYWHERE, |offset| span.shifted(offset as i64));
                self.fields(
                    flow,
                    flow.index.part(ty, member).unwrap_or(0),
                    span,
                    slot + flow.slots.offset(ty, member),
                    visit,
                );
            }),
            Type::Array { element, .. } | Type::Vector { element, .. } => {
                self.fields(
                    flow,
                    element,
                    span.indexed(self.size(element), flow.index.part_count(ty).map(u64::from)),
                    slot,
                    visit,
                );
            }
            _ => visit.push((span, self.word, Some(slot))),
        }
    }

    fn moved_node(&self, flow: &Flow, site: Site, value: Id) -> Option<Node> {
        self.in_transit.get(&(site.instance, site.inst as _)).copied().or_else(|| flow.node(site.instance, value))
    }

    pub fn store(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, value: Id, object: Object, span: Span) {
        let (index, mut fields) = (flow.index, Vec::new());
        self.fields(flow, index.type_of(value), span, 0, &mut fields);
        let is_zero = index.op_of(value) == Op::ConstantNull || index.integer(value) == Some(0);
        for (span, size, slot) in fields {
            match slot.zip(self.moved_node(flow, site, value)) {
                Some((slot, first)) => {
                    let cell = self.memory.cell(&mut flow.graph, object, span, size);
                    flow.graph.copy(first.slot(slot), cell.written, 1);
                }
                None if index.op_of(value) == Op::Undef => {}
                None => self.write_data(flow, object, span, size, if is_zero { Address::ZERO } else { Address::DATA }),
            }
        }
    }

    /// Only bytes may be written over a pointer that is then read as one. That rule of C is relied
    /// on only where the offset is not known.
    pub fn write_data(&mut self, flow: &mut Flow, object: Object, span: Span, size: u64, origin: Origin) {
        if span.exact().is_some() || size == 1 || size >= self.word || origin == Address::ZERO {
            let cell = self.memory.cell(&mut flow.graph, object, span, size);
            flow.graph.add_origin(cell.written, origin, None);
        }
    }

    pub fn load(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, origin: Origin) {
        let (inst, mut fields) = (site.inst, Vec::new());
        match self.addresses.get(origin) {
            Some(Address { target: Target::Object(object, span), .. }) => {
                self.fields(flow, inst.ty(), span, 0, &mut fields);
                for (span, size, slot) in fields {
                    if let Some((slot, first)) = slot.zip(self.moved_node(flow, site, inst.id())) {
                        let cell = self.memory.cell(&mut flow.graph, object, span, size);
                        flow.graph.copy(cell.read, first.slot(slot), 1);
                    }
                }
            }
            address if address.is_some() || origin == Address::DATA => Self::fill(flow, site, inst.id(), Address::DATA),
            _ => {}
        }
    }

    /// Acts on a write through `origin` that is not to an object, and gives the object if it is.
    pub fn written(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, origin: Origin) -> Option<(Object, Span)> {
        match self.addresses.get(origin).map(|address| address.target) {
            Some(Target::Object(object, span)) => return Some((object, span)),
            Some(Target::Wild) => self.write_anywhere_exposed(flow, site),
            None if origin == Address::DATA => self.write_anywhere_exposed(flow, site),
            Some(Target::Plain) | None => {}
        }
        None
    }

    pub fn copy_memory(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, target: Origin, source: Origin) {
        let (inst, index) = (site.inst, flow.index);
        let bytes = match inst.op() {
            Op::CopyMemory => index.pointer_of(inst.id_at(0)).map(|pointer| self.size(pointer.pointee)),
            _ => index.integer(inst.id_at(2)),
        };
        let word = self.word;
        let pieces: Vec<(i64, u64)> = bytes.filter(|&bytes| bytes <= COPIED_WORDS * word).map_or(Vec::new(), |bytes| {
            (0..bytes).step_by(word as usize).map(|at| (at as i64, word.min(bytes - at))).collect()
        });
        let cells = |this: &mut Self, flow: &mut Flow, object, span: Span| match pieces.is_empty() {
            true => vec![this.memory.cell(&mut flow.graph, object, Span::ANYWHERE, word)],
            false => pieces
                .iter()
                .map(|&(at, size)| this.memory.cell(&mut flow.graph, object, span.shifted(at), size))
                .collect(),
        };
        let from = match self.addresses.get(source) {
            Some(Address { target: Target::Object(object, span), .. }) => Some(cells(self, flow, object, span)),
            None if source != Address::DATA => return,
            _ => None,
        };
        match (self.written(flow, site, target).map(|(object, span)| cells(self, flow, object, span)), from) {
            (Some(to), Some(from)) => {
                from.iter().zip(to).for_each(|(from, to)| flow.graph.copy(from.read, to.written, 1))
            }
            (Some(to), None) => to.iter().for_each(|to| flow.graph.add_origin(to.written, Address::DATA, None)),
            (None, Some(from)) => {
                let sink = self.lost(flow, site).0;
                from.iter().for_each(|from| flow.graph.copy(from.read, sink, 1));
            }
            (None, None) => {}
        }
    }
}
