//! Numbers the pointers within a type. All elements of an array share their slots.

use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, Id, IdMap, Index, InstructionExt, Op, Type};
use crate::limits;
use rustc_hash::FxHashMap;

pub struct Slots {
    widths: IdMap<u32>,
    /// For each struct that has slots, the first slot of each member.
    offsets: FxHashMap<Id, Vec<u32>>,
}

impl Slots {
    /// `is_tracked` picks the types that take one slot.
    pub fn new(index: &Index, is_tracked: impl Fn(Type) -> bool) -> Result<Self> {
        let mut slots = Self { widths: IdMap::new(index.module.header.bound), offsets: FxHashMap::default() };
        for inst in index.module.types_global_values.iter().filter(|inst| inst.op().is_type()) {
            let ty = if inst.op() == Op::TypeForwardPointer { inst.id_at(0) } else { inst.id() };
            let mut width = 0;
            match index.kind(ty) {
                kind if is_tracked(kind) => width = 1,
                Type::Array { element, .. } | Type::Vector { element, .. } => width = slots.widths[element],
                Type::Struct { .. } if inst.ids_from(0).any(|member| slots.widths[member] > 0) => {
                    let mut claim = |member| {
                        width += slots.widths[member];
                        width - slots.widths[member]
                    };
                    let offsets = inst.ids_from(0).map(&mut claim).collect();
                    slots.offsets.insert(ty, offsets);
                }
                _ => {}
            }
            if width > limits::POINTERS_PER_TYPE {
                return Err(Diagnostic::limit(format!(
                    "type {} holds more than {} pointers",
                    index.label(ty),
                    limits::POINTERS_PER_TYPE
                )));
            }
            slots.widths[ty] = width;
        }
        Ok(slots)
    }

    #[inline]
    pub fn width(&self, ty: Id) -> u32 {
        self.widths[ty]
    }

    /// The first slot of a member or element.
    pub fn offset(&self, ty: Id, part: u32) -> u32 {
        self.offsets.get(&ty).and_then(|offsets| offsets.get(part as usize)).copied().unwrap_or(0)
    }

    /// The type and first slot of the part that literal indices lead to.
    pub fn descend(&self, defs: &impl Defs, ty: Id, mut path: impl Iterator<Item = u32>) -> Option<(Id, u32)> {
        path.try_fold((ty, 0), |(ty, slot), part| Some((defs.part(ty, part)?, slot + self.offset(ty, part))))
    }

    /// The type in each slot, in order.
    pub fn leaves(&self, defs: &impl Defs, ty: Id, visit: &mut impl FnMut(Id)) {
        match defs.kind(ty) {
            _ if self.width(ty) == 0 => {}
            Type::Array { element, .. } | Type::Vector { element, .. } => self.leaves(defs, element, visit),
            Type::Struct { members } => (0..members)
                .filter_map(|member| defs.part(ty, member))
                .for_each(|member| self.leaves(defs, member, visit)),
            _ => visit(ty),
        }
    }
}
