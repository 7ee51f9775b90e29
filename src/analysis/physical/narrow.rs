//! Writes of less than a pointer, at run-time offsets.
//!
//! C lets only bytes be written over a pointer that is then read as one. Relying on that keeps an array beside a
//! pointer from being refused. It is not relied on where a program plainly breaks it.

use super::address::{Address, Object, Target};
use super::model::Physical;
use super::span::Span;
use crate::analysis::flow::{Flow, Node, Origin, OriginList};
use crate::ir::{Defs, Index};
use rustc_hash::FxHashSet;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NarrowWrite {
    object: Object,
    span: Span,
    size: u64,
    /// The pointer that the value was loaded through.
    source: Option<Node>,
}

impl Physical<'_> {
    pub fn write_number(&mut self, flow: &mut Flow, object: Object, span: Span, size: u64, source: Option<Node>) {
        if span.exact().is_some() || size == 1 || size >= self.word {
            self.write_data(flow, object, span, size, Address::DATA);
        } else {
            self.narrow_writes.push(NarrowWrite { object, span, size, source });
        }
    }

    /// Says whether any pointer gained an origin.
    pub fn settle_narrow_writes(&mut self, flow: &mut Flow) -> bool {
        let mut seen = FxHashSet::default();
        self.narrow_writes.retain(|&write| seen.insert(write));
        flow.graph.spend(self.narrow_writes.len());
        self.overwrite_pointers(flow) || self.copy_pieces(flow)
    }

    /// A pointer is written in narrow pieces after all if nothing but null has been written to it, or if it plainly
    /// shares its place with an array, as in a union.
    fn overwrite_pointers(&mut self, flow: &mut Flow) -> bool {
        let mut overwritten = Vec::new();
        for &NarrowWrite { object, span, size, .. } in &self.narrow_writes {
            for cell in self.memory.overlapping(&mut flow.graph, object, span, size) {
                let origins = flow.graph.origins(cell.read);
                let is_shared = span.is_confined() && cell.span.is_confined() && !origins.contains(&Address::DATA);
                if is_shared || origins.iter().all(|&origin| origin == Origin::NULL || origin == Address::ZERO) {
                    overwritten.push(cell.read);
                }
            }
        }
        overwritten.iter().for_each(|&read| flow.graph.add_origin(read, Address::DATA, None));
        !overwritten.is_empty()
    }

    /// Whether a copy between two variables can be taken for one between arrays in them. If they are of one type,
    /// it may as well be of the whole.
    fn is_between_arrays(&self, index: &Index, objects: [Object; 2]) -> bool {
        let [a, b] =
            objects.map(|object| index.pointer_of(object.variable).map_or(0, |it| index.innermost(it.pointee)));
        a != b && self.with_plain_arrays.contains(a) && self.with_plain_arrays.contains(b)
    }

    /// What is copied from where a pointer may lie may be a piece of it.
    fn copy_pieces(&mut self, flow: &mut Flow) -> bool {
        let mut has_grown = false;
        for NarrowWrite { object, span, size, source } in self.narrow_writes.clone() {
            for from in source.map_or(OriginList::new(), |source| flow.graph.origins(source).into()) {
                let Some(Address { target: Target::Object(other, there), .. }) = self.addresses.get(from) else {
                    continue;
                };
                if self.is_between_arrays(flow.index, [object, other]) {
                    continue;
                }
                let read = self.memory.cell(&mut flow.graph, other, there, size).read;
                let origins = flow.graph.origins(read).iter().copied();
                let pointers: OriginList =
                    origins.filter(|&origin| origin == Origin::NULL || self.addresses.get(origin).is_some()).collect();
                flow.graph.spend(1 + pointers.len());
                for origin in pointers {
                    let cell = self.memory.cell(&mut flow.graph, object, span, size);
                    let count = flow.graph.origins(cell.written).len();
                    flow.graph.add_origin(cell.written, origin, Some((read, origin)));
                    if flow.graph.origins(cell.written).len() > count {
                        // Both sides must then have the same bits for it.
                        self.read_as_numbers.push(cell.written);
                        has_grown = true;
                    }
                }
            }
        }
        has_grown
    }
}
