//! Images and samplers, and where every resource is bound.

mod images;
mod literal_samplers;
mod samplers;
mod slots;

pub use images::{
    add_offsets, declare_coordinate_types, image_operand, name_levels, refuse_image_use, round_layers,
    set_storage_formats, widen_reads,
};
pub use literal_samplers::normalize_coordinates;
pub use samplers::split_samplers;
pub use slots::assign_slots;

use super::Slot;
use crate::ir::{Decoration, Id, Index};

fn slot_of(index: &Index, variable: Id) -> Option<Slot> {
    let [set, binding] = [Decoration::DescriptorSet, Decoration::Binding].map(|which| index.literal(variable, which));
    Some(Slot { set: set?, binding: binding? })
}
