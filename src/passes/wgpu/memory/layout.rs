//! Where the parts of a type lie, and whether WGSL would put them there too.
//!
//! Several of naga's back ends write a type without its offsets or strides, so only a layout that
//! WGSL's rules give by themselves is safe.

use crate::ir::{Decoration, Defs, Id, Index, StorageClass, Type};
use crate::passes::wgpu::values::Numbers;
use rustc_hash::FxHashMap;

/// A type, with what the member that holds it says of its matrices.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Placed {
    pub ty: Id,
    matrix_stride: Option<u32>,
    row_major: bool,
}

impl Placed {
    pub fn whole(ty: Id) -> Self {
        Self { ty, matrix_stride: None, row_major: false }
    }
}

#[derive(Clone, Copy)]
struct Natural {
    size: u32,
    alignment: u32,
}

/// The layouts of one storage class. Workgroup memory has no decorations: each scalar gets its own words.
pub struct Layouts<'i, 'm> {
    index: &'i Index<'m>,
    class: StorageClass,
    /// Each struct's members, with their offsets.
    members: FxHashMap<Id, Vec<(u32, Placed)>>,
    sizes: FxHashMap<Id, u32>,
    natural: FxHashMap<Id, Option<Natural>>,
}

impl<'i, 'm> Layouts<'i, 'm> {
    pub fn new(index: &'i Index<'m>, class: StorageClass) -> Self {
        let mut layouts =
            Self { index, class, members: Default::default(), sizes: Default::default(), natural: Default::default() };
        for def in index.module.types_global_values.iter().filter(|def| def.class.opcode == crate::ir::Op::TypeStruct) {
            let ty = def.result_id.unwrap_or(0);
            let members = layouts.place_members(ty, def.operands.len());
            let ends = members.iter().map(|&(offset, member)| offset.saturating_add(layouts.size(member)));
            layouts.sizes.insert(ty, ends.max().unwrap_or(0));
            layouts.natural.insert(ty, layouts.natural_struct(&members));
            layouts.members.insert(ty, members);
        }
        layouts
    }

    fn is_packed(&self) -> bool {
        self.class == StorageClass::Workgroup
    }

    fn place_members(&self, ty: Id, count: usize) -> Vec<(u32, Placed)> {
        let mut members: Vec<_> =
            (0..count as u32).map(|member| (0, Placed::whole(self.index.part(ty, member).unwrap_or(0)))).collect();
        if self.is_packed() {
            let mut end = 0u32;
            for (offset, member) in &mut members {
                (*offset, end) = (end, end.saturating_add(self.size(*member)));
            }
            return members;
        }
        for applied in self.index.decorations(ty) {
            let Some((offset, member)) = applied.member.and_then(|at| members.get_mut(at as usize)) else { continue };
            match applied.decoration {
                Decoration::Offset => *offset = applied.literal().unwrap_or(0),
                Decoration::MatrixStride => member.matrix_stride = applied.literal(),
                Decoration::RowMajor => member.row_major = true,
                _ => {}
            }
        }
        members
    }

    pub fn member(&self, ty: Id, member: u32) -> Option<(u32, Placed)> {
        self.members.get(&ty)?.get(member as usize).copied()
    }

    /// The stride of an array, matrix or vector, and its element.
    pub fn element(&self, placed: Placed) -> Option<(u32, Placed)> {
        let element = Placed { ty: self.index.part(placed.ty, 0)?, ..placed };
        let stride = match self.index.kind(placed.ty) {
            Type::Struct { .. } => return None,
            _ if self.is_packed() => self.size(element),
            Type::Array { .. } => self.index.literal(placed.ty, Decoration::ArrayStride)?,
            Type::Matrix { .. } if placed.row_major => self.index.bits(element.ty) / 8,
            Type::Matrix { .. } => placed.matrix_stride?,
            // A column of a row-major matrix.
            _ if placed.row_major => placed.matrix_stride?,
            _ => self.size(element),
        };
        Some((stride, element))
    }

    /// Up to the last byte that is used. A run-time array counts as empty.
    pub fn size(&self, placed: Placed) -> u32 {
        match self.index.kind(placed.ty) {
            Type::Struct { .. } => self.sizes.get(&placed.ty).copied().unwrap_or(0),
            Type::Bool => 4,
            Type::Int { bits, .. } | Type::Float { bits } => (bits / 8).max(if self.is_packed() { 4 } else { 1 }),
            _ => match self.element(placed).zip(self.index.part_count(placed.ty)) {
                Some(((stride, _), count)) if self.is_packed() => stride.saturating_mul(count),
                Some(((stride, last), count @ 1..)) => stride.saturating_mul(count - 1).saturating_add(self.size(last)),
                _ => 0,
            },
        }
    }

    /// Whether WGSL can declare the type in this class, and lays it out the same.
    pub fn is_natural(&self, ty: Id) -> bool {
        self.is_packed() || self.natural(Placed::whole(ty)).is_some()
    }

    fn natural(&self, placed: Placed) -> Option<Natural> {
        let index = self.index;
        let count = index.part_count(placed.ty).unwrap_or(1);
        match index.kind(placed.ty) {
            Type::Struct { .. } => *self.natural.get(&placed.ty)?,
            Type::Array { .. } if self.class == StorageClass::PushConstant => None,
            Type::Matrix { column, .. } if placed.row_major && index.lanes(column) != count => None,
            kind @ (Type::Array { .. } | Type::Matrix { .. }) => {
                let is_array = matches!(kind, Type::Array { .. });
                let (stride, element) = self.element(Placed { row_major: placed.row_major && is_array, ..placed })?;
                let Natural { size, alignment } = self.natural(element)?;
                let fits_uniform = !is_array || self.class != StorageClass::Uniform || stride % 16 == 0;
                (fits_uniform && Some(stride) == size.checked_next_multiple_of(alignment))
                    .then_some(Natural { size: stride.checked_mul(count)?, alignment })
            }
            _ if index.is_narrow(placed.ty) || index.bits(placed.ty) < 16 => None,
            _ if index.bits(placed.ty) == 16 && self.class == StorageClass::PushConstant => None,
            _ => {
                let bytes = index.bits(placed.ty) / 8;
                Some(Natural { size: bytes.checked_mul(count)?, alignment: bytes * count.min(4).next_power_of_two() })
            }
        }
    }

    fn natural_struct(&self, members: &[(u32, Placed)]) -> Option<Natural> {
        let (mut end, mut alignment, mut after_struct) = (0u32, 1, false);
        for &(offset, member) in members {
            let natural = self.natural(member)?;
            let kind = self.index.kind(member.ty);
            let needs_row = after_struct || matches!(kind, Type::Struct { .. } | Type::Array { .. });
            if Some(offset) != end.checked_next_multiple_of(natural.alignment)
                || self.class == StorageClass::Uniform && needs_row && offset % 16 != 0
            {
                return None;
            }
            (end, alignment) = (offset.checked_add(natural.size)?, natural.alignment.max(alignment));
            after_struct = matches!(kind, Type::Struct { .. });
        }
        Some(Natural { size: end.checked_next_multiple_of(alignment)?, alignment })
    }
}
