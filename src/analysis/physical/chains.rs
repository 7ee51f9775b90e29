//! The offsets that an access chain can lead to.

use super::address::{Address, Object, Target};
use super::model::Physical;
use super::span::Span;
use crate::analysis::flow::{Flow, Node, Origin};
use crate::ir::{Chain, Defs, Id, Index, Instruction, InstructionExt, Op, Type};

/// What an index is plainly below, if it is plainly never negative.
fn bound(index: &Index, value: Id) -> Option<u64> {
    let of_operation = |def: &Instruction| {
        let constant = |position| index.signed_integer(def.id_at(position)).and_then(|it| u64::try_from(it).ok());
        match def.op() {
            Op::BitwiseAnd => [0, 1].into_iter().find_map(constant).map(|mask| mask + 1),
            Op::UMod => constant(1).filter(|&by| by > 0),
            Op::ShiftRightLogical => constant(1).filter(|&by| by > 0).and(Some(u64::MAX)),
            _ => None,
        }
    };
    let bits = |id| if let Type::Int { bits, .. } = index.kind(index.type_of(id)) { bits } else { 0 };
    let def = index.def(value)?;
    if def.op() == Op::UConvert && bits(def.id_at(0)) < bits(value) {
        return Some(index.def(def.id_at(0)).and_then(of_operation).unwrap_or(u64::MAX));
    }
    of_operation(def)
}

impl Physical<'_> {
    pub fn object_size(&self, index: &Index, object: Object) -> u64 {
        index.pointer_of(object.variable).map_or(u64::MAX, |pointer| self.size(pointer.pointee))
    }

    /// `extent` is the size of the object that `span` lies in.
    fn follow_chain(&self, index: &Index, chain: Chain, mut span: Span, extent: u64) -> Option<Span> {
        let mut ty = index.pointer_of(chain.base)?.pointee;
        let step = |span: Span, element: Id, value: Id, count: Option<u32>| match (
            self.size(element),
            index.signed_integer(value),
        ) {
            (_, Some(0)) => Some(span),
            (u64::MAX, _) => None,
            (size, Some(constant)) => Some(span.shifted(constant.checked_mul(size.try_into().ok()?)?)),
            (size, None) if let (None, Some(bound)) = (count, bound(index, value)) => {
                let stays_inside = bound > 1 && bound.saturating_mul(size) < extent;
                Some(if stays_inside { span.up_to(size, bound) } else { span.onwards(size, extent) })
            }
            (size, None) => Some(span.indexed(size, count.map(u64::from))),
        };
        if let Some(element) = chain.element {
            span = step(span, ty, element, None)?;
        }
        for value in chain.indices() {
            (span, ty) = match index.kind(ty) {
                Type::Struct { .. } if self.size(ty) == u64::MAX => return None,
                Type::Struct { .. } => {
                    let member = index.integer(value)?.try_into().ok()?;
                    (span.shifted(self.layout.offset(ty, member)? as i64), index.part(ty, member)?)
                }
                _ => (step(span, index.part(ty, 0)?, value, index.part_count(ty))?, index.part(ty, 0)?),
            };
        }
        Some(span)
    }

    /// Where an access chain leads. A pointer that keeps moving soon stands for all its offsets at once.
    pub fn chain(&mut self, flow: &Flow, chain: Chain, origin: Origin, result: Node) -> Origin {
        let Some(address @ Address { target: Target::Object(object, span), .. }) = self.addresses.get(origin) else {
            return origin;
        };
        let extent = self.object_size(flow.index, object);
        let mut span = self.follow_chain(flow.index, chain, span, extent).unwrap_or(Span::ANYWHERE);
        let earlier = flow.graph.origins(result).iter().filter_map(|&known| match self.addresses.get(known)?.target {
            Target::Object(same, span) if same == object => Some(span),
            _ => None,
        });
        if earlier.clone().count() >= if chain.offset(flow.index).is_some() { 2 } else { 64 } {
            span = span.widened(earlier, extent);
        }
        self.addresses.intern(Address { target: Target::Object(object, span), ..address })
    }
}
