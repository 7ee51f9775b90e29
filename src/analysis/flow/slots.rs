//! Numbers the pointers within a type. All elements of an array share their slots.

use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, Id, IdMap, Index, InstructionExt, Op, Type};
use crate::limits;

pub struct Slots {
    widths: IdMap<u32>,
    is_leaf: IdMap<bool>,
    /// What the slots of a type lie in, under any arrays.
    contents: IdMap<Content>,
    structs: Vec<Members>,
}

#[derive(Clone, Copy, Default)]
enum Content {
    #[default]
    Nothing,
    /// It takes one slot itself.
    Leaf(Id),
    /// Its position in `structs`, and its id.
    Struct(u32, Id),
}

struct Members {
    /// The first slot of each.
    offsets: Vec<u32>,
    /// Those that have slots, which may be few among thousands, with their numbers.
    holders: Vec<(u32, Content)>,
}

impl Slots {
    /// `is_tracked` picks the types that take one slot.
    pub fn new(index: &Index, is_tracked: impl Fn(Type) -> bool) -> Result<Self> {
        let mut slots = Self {
            widths: IdMap::default(),
            is_leaf: IdMap::default(),
            contents: IdMap::default(),
            structs: Vec::new(),
        };
        for inst in index.module.types_global_values.iter().filter(|inst| inst.op().is_type()) {
            let ty = if inst.op() == Op::TypeForwardPointer { inst.id_at(0) } else { inst.id() };
            let (width, content) = match index.kind(ty) {
                kind if is_tracked(kind) => (1, Content::Leaf(ty)),
                Type::Array { element, .. } | Type::Vector { element, .. } => {
                    (slots.width(element), slots.content(element))
                }
                Type::Struct { .. } if inst.ids_from(0).any(|member| slots.width(member) > 0) => {
                    let mut width = 0;
                    let mut claim = |member| {
                        width += slots.width(member);
                        width - slots.width(member)
                    };
                    let offsets = inst.ids_from(0).map(&mut claim).collect();
                    let holders = (0..).zip(inst.ids_from(0)).filter(|&(_, member)| slots.width(member) > 0);
                    let holders = holders.map(|(number, member)| (number, slots.content(member))).collect();
                    slots.structs.push(Members { offsets, holders });
                    (width, Content::Struct(slots.structs.len() as u32 - 1, ty))
                }
                _ => continue,
            };
            if width > limits::POINTERS_PER_TYPE {
                return Err(Diagnostic::limit(format!(
                    "type {} holds more than {} pointers",
                    index.label(ty),
                    limits::POINTERS_PER_TYPE
                )));
            }
            (slots.widths[ty], slots.contents[ty]) = (width, content);
            slots.is_leaf[ty] = matches!(content, Content::Leaf(leaf) if leaf == ty);
        }
        Ok(slots)
    }

    #[inline(always)]
    pub fn width(&self, ty: Id) -> u32 {
        self.widths[ty]
    }

    fn content(&self, ty: Id) -> Content {
        self.contents[ty]
    }

    /// Whether a type takes one slot itself.
    #[inline(always)]
    pub fn is_leaf(&self, ty: Id) -> bool {
        self.is_leaf[ty]
    }

    #[inline]
    fn members(&self, ty: Id) -> Option<&Members> {
        match self.content(ty) {
            Content::Struct(position, id) if id == ty => self.structs.get(position as usize),
            _ => None,
        }
    }

    /// The first slot of a member or element.
    #[inline]
    pub fn offset(&self, ty: Id, part: u32) -> u32 {
        self.members(ty).and_then(|members| members.offsets.get(part as usize)).copied().unwrap_or(0)
    }

    /// The members of a struct that have slots.
    pub fn holders(&self, ty: Id) -> impl Iterator<Item = u32> {
        self.members(ty).into_iter().flat_map(|members| members.holders.iter().map(|holder| holder.0))
    }

    /// The type and first slot of the part that literal indices lead to.
    #[inline]
    pub fn descend(&self, defs: &impl Defs, ty: Id, mut path: impl Iterator<Item = u32>) -> Option<(Id, u32)> {
        path.try_fold((ty, 0), |(ty, slot), part| Some((defs.part(ty, part)?, slot + self.offset(ty, part))))
    }

    /// The type in each slot, in order.
    #[inline(always)]
    pub fn leaves(&self, ty: Id, visit: &mut impl FnMut(Id)) {
        let Content::Struct(position, _) = self.content(ty) else { return self.leaves_in(self.content(ty), visit) };
        for &(_, holder) in &self.structs[position as usize].holders {
            if let Content::Leaf(leaf) = holder { visit(leaf) } else { self.leaves_in(holder, visit) }
        }
    }

    fn leaves_in(&self, content: Content, visit: &mut impl FnMut(Id)) {
        match content {
            Content::Nothing => {}
            Content::Leaf(ty) => visit(ty),
            Content::Struct(position, _) => {
                self.structs[position as usize].holders.iter().for_each(|holder| self.leaves_in(holder.1, visit))
            }
        }
    }
}
