//! Numbers the pointers within a type. All elements of an array share their slots.

use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, Id, IdMap, Index, InstructionExt, Op, Type};
use crate::limits;
use rustc_hash::FxHashMap;

pub struct Slots {
    widths: IdMap<u32>,
    /// The structs that have slots.
    structs: FxHashMap<Id, Members>,
}

struct Members {
    /// The first slot of each.
    offsets: Vec<u32>,
    /// The numbers of those that have slots, which may be few among thousands.
    holders: Vec<u32>,
}

impl Slots {
    /// `is_tracked` picks the types that take one slot.
    pub fn new(index: &Index, is_tracked: impl Fn(Type) -> bool) -> Result<Self> {
        let mut slots = Self { widths: IdMap::new(index.module.header.bound), structs: FxHashMap::default() };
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
                    let holders = (0..).zip(inst.ids_from(0)).filter(|&(_, member)| slots.widths[member] > 0);
                    let holders = holders.map(|(number, _)| number).collect();
                    slots.structs.insert(ty, Members { offsets, holders });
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
        self.structs.get(&ty).and_then(|members| members.offsets.get(part as usize)).copied().unwrap_or(0)
    }

    /// The members of a struct that have slots.
    pub fn holders(&self, ty: Id) -> impl Iterator<Item = u32> {
        self.structs.get(&ty).into_iter().flat_map(|members| members.holders.iter().copied())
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
            Type::Struct { .. } => self
                .holders(ty)
                .filter_map(|member| defs.part(ty, member))
                .for_each(|member| self.leaves(defs, member, visit)),
            _ => visit(ty),
        }
    }
}
