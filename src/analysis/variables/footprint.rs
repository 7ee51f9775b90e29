//! How much Workgroup memory an entry point takes.

use super::content_type;
use crate::analysis::layout::{Layout, Size};
use crate::ir::{Decoration, Defs, Id, Index, Instruction, InstructionExt, StorageClass, Type};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct Footprint {
    plain_bytes: u64,
    /// The largest of the explicitly laid out variables, which all share one piece of memory.
    block_bytes: Option<u64>,
    /// Every size, or-ed together: each offset is a multiple of the lowest bit.
    size_bits: u64,
    /// How many variables have each alignment.
    alignments: BTreeMap<u64, u64>,
    /// Whether it holds only for the default values of specialization constants.
    pub specialized: bool,
    /// Whether more is used: by a variable of unknown size, or through a kernel's argument.
    pub incomplete: bool,
}

impl Footprint {
    pub fn of(index: &Index, layout: &Layout, entry: &Instruction, variables: impl Iterator<Item = Id>) -> Self {
        let parameters = index.function(entry.id_at(1)).into_iter().flat_map(|function| &function.parameters);
        let mut pointers = parameters.filter_map(|parameter| index.pointer(parameter.ty()));
        let incomplete = pointers.any(|pointer| pointer.class == StorageClass::Workgroup);
        let mut footprint = Self { incomplete, ..Self::default() };
        for variable in variables {
            let ty = content_type(index, variable);
            match layout.size(ty) {
                Some(size) if index.has(ty, Decoration::Block) => {
                    let bytes = laid_out_bytes(index, layout, ty, &mut FxHashMap::default());
                    footprint.block_bytes = footprint.block_bytes.max(Some(bytes));
                    footprint.specialized |= size.specialized;
                }
                Some(size) => footprint.add(size),
                None => footprint.incomplete = true,
            }
        }
        footprint
    }

    pub fn add(&mut self, size: Size) {
        self.plain_bytes = self.plain_bytes.saturating_add(size.bytes);
        self.size_bits |= size.bytes;
        *self.alignments.entry(size.alignment).or_default() += 1;
        self.specialized |= size.specialized;
    }

    pub fn has_blocks(&self) -> bool {
        self.block_bytes.is_some()
    }

    /// Without padding between variables.
    pub fn bytes(&self) -> u64 {
        self.plain_bytes.saturating_add(self.block_bytes.unwrap_or(0))
    }

    /// With the most padding that any order of the variables can need.
    pub fn padded_bytes(&self) -> u64 {
        let granule = self.size_bits & self.size_bits.wrapping_neg();
        let padding = self.alignments.iter().map(|(bytes, &count)| bytes.saturating_sub(granule).saturating_mul(count));
        padding.fold(self.bytes(), u64::saturating_add)
    }
}

/// The size of a type by its `Offset` and `ArrayStride` decorations.
fn laid_out_bytes(index: &Index, layout: &Layout, ty: Id, known: &mut FxHashMap<Id, u64>) -> u64 {
    if let Some(&bytes) = known.get(&ty) {
        return bytes;
    }
    let explicit = match index.kind(ty) {
        Type::Struct { .. } => {
            let offsets = index.decorations(ty).iter().filter(|applied| applied.decoration == Decoration::Offset);
            let end = |applied: &crate::ir::Applied| {
                let bytes = laid_out_bytes(index, layout, index.part(ty, applied.member?)?, known);
                Some(bytes.saturating_add(applied.literal()?.into()))
            };
            offsets.filter_map(end).max()
        }
        Type::Array { length: Some(length), .. } => (index.literal(ty, Decoration::ArrayStride))
            .zip(layout.default_value(index, length))
            .map(|(stride, length)| length.saturating_mul(stride.into())),
        _ => None,
    };
    let bytes = explicit.or_else(|| Some(layout.size(ty)?.bytes)).unwrap_or(0);
    known.insert(ty, bytes);
    bytes
}
