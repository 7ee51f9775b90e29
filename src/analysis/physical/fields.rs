//! Where the parts of a value lie in memory.

use super::model::Physical;
use super::span::Span;
use crate::analysis::flow::Flow;
use crate::ir::{Defs, Id, Type};
use smallvec::SmallVec;

/// More members than this in a row, with no slot among them, count as one field. That is less exact about narrow
/// writes, but an access then costs what its pointers do, however wide the struct.
const SEPARATE_MEMBERS: usize = 16;

/// Where each part is, its size, and its slot if it has one.
pub type Fields = SmallVec<[(Span, u64, Option<u32>); 2]>;

impl Physical<'_> {
    /// Finds the parts of a `ty` at `span`: each slot, and each run of other bytes.
    pub fn fields(&self, flow: &Flow, ty: Id, span: Span, slot: u32, found: &mut Fields) {
        match flow.index.kind(ty) {
            _ if flow.slots.width(ty) == 0 => found.push((span, self.size(ty), None)),
            Type::Struct { members } => {
                let offset = |member| self.layout.offset(ty, member).filter(|_| self.size(ty) != u64::MAX);
                let span_of = |member| offset(member).map_or(Span::ANYWHERE, |offset| span.shifted(offset as i64));
                let type_of = |member| flow.index.part(ty, member).unwrap_or(0);
                let mut next = 0;
                for holder in flow.slots.holders(ty).chain([members]) {
                    if (next..holder).len() > SEPARATE_MEMBERS {
                        let run = offset(next).zip(offset(holder - 1)).map_or(u64::MAX, |(first, last)| last - first);
                        found.push((span_of(next), run.saturating_add(self.size(type_of(holder - 1))), None));
                        next = holder;
                    }
                    for member in next..members.min(holder + 1) {
                        self.fields(
                            flow,
                            type_of(member),
                            span_of(member),
                            slot + flow.slots.offset(ty, member),
                            found,
                        );
                    }
                    next = holder + 1;
                }
            }
            Type::Array { element, .. } | Type::Vector { element, .. } => {
                let elements = span.indexed(self.size(element), flow.index.part_count(ty).map(u64::from));
                self.fields(flow, element, elements, slot, found);
            }
            _ => found.push((span, self.word, Some(slot))),
        }
    }
}
