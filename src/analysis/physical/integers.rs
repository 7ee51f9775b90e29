//! Addresses as integers: conversions, and arithmetic.

use super::address::{Address, Classes, Target};
use super::model::Physical;
use super::span::Span;
use crate::analysis::flow::{Flow, Node, Origin, Site};
use crate::ir::{Defs, Id, Index, Instruction, InstructionExt, Op, StorageClass};

/// A mask below this keeps too few bits to be an address.
const SMALL_MASK: u64 = 1 << 16;

impl Physical<'_> {
    /// A cast between pointers, or between a pointer and an integer.
    pub fn cast(&mut self, index: &Index, inst: &Instruction, source: Id, origin: Origin) -> Origin {
        let [from, to] = [index.type_of(source), inst.ty()].map(|ty| index.pointer(ty).map(|pointer| pointer.class));
        let named = |class: Option<StorageClass>| class.filter(|&class| !self.open.contains(class));
        let (named_from, named_to) = (named(from), named(to));
        let is_cast_from_generic = matches!(inst.operation().0, Op::GenericCastToPtr | Op::GenericCastToPtrExplicit);
        match (self.addresses.get(origin), named_from) {
            (Some(address), _) if is_cast_from_generic && Some(address.class) != to => Origin::NULL,
            // Clang 15 casts so. Only the place that the bits came from can be meant.
            (Some(address), _)
                if from.is_none() && to.is_some() && named_to.is_none() && address.target != Target::Wild =>
            {
                self.addresses.intern(Address { is_open: true, ..address })
            }
            // An integer stays what it was: the bits of a named pointer, or of a rewritten one.
            (Some(address), _) if to.is_none() || from.is_none() && named_to.is_none() => {
                self.addresses.intern(address)
            }
            (Some(address), _) if named_from.or(named_to).is_none_or(|class| class == address.class) => {
                self.address(index, inst.ty(), address.class, address.target)
            }
            (None, _) if origin != Address::DATA => origin,
            (_, Some(class)) if to.is_some() => self.address(index, inst.ty(), class, Target::Wild),
            _ => Address::DATA,
        }
    }

    /// Integer arithmetic. An address plus a number is still that address.
    pub fn arithmetic(&mut self, flow: &mut Flow, site: Site, position: usize, from: (Node, Origin), result: Node) {
        let (inst, origin) = (site.inst, from.1);
        let op = inst.operation().0;
        let is_additive = matches!(op, Op::IAdd | Op::ISub | Op::BitwiseAnd | Op::BitwiseOr | Op::BitwiseXor);
        let is_second = position + 1 == inst.operands.len();
        let is_number = |origin: &Origin| [Address::ZERO, Address::DATA].contains(origin);
        let other = inst.id_at(if is_second { position.wrapping_sub(1) } else { position + 1 });
        let mask = flow.index.integer(other);
        let changes_tag = match op {
            Op::BitwiseAnd => mask.is_some_and(|mask| !mask >> Classes::TAG_SHIFT != 0 && self.word == 8),
            Op::BitwiseOr | Op::BitwiseXor => mask.is_some_and(|mask| mask >> Classes::TAG_SHIFT != 0),
            _ => false,
        };
        let yields_number = match self.addresses.get(origin) {
            _ if op == Op::BitwiseAnd && mask.is_some_and(|mask| mask < SMALL_MASK) => true,
            Some(mut address) => {
                if let Target::Object(_, span) = &mut address.target {
                    *span = Span::ANYWHERE;
                }
                flow.graph.add_origin(result, self.addresses.intern(address), Some(from));
                op == Op::ISub && is_second
                    || changes_tag && address.is_open && address.class != StorageClass::CrossWorkgroup
            }
            None if origin == Origin::NULL => return flow.graph.add_origin(result, origin, Some(from)),
            None => is_additive && flow.origins(site.instance, other).iter().any(is_number),
        };
        if yields_number {
            flow.graph.add_origin(result, Address::DATA, (origin == Address::DATA).then_some(from));
        }
    }
}
