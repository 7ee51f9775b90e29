//! Buffers, push constants and Workgroup variables: their layout, their accesses, and atomics.

mod accesses;
mod atomics;
mod bulk;
mod flags;
mod layout;
mod survey;
mod types;
mod words;

pub use accesses::simplify_accesses;
pub use atomics::emulate_atomics;
pub use bulk::split_bulk_accesses;
pub use flags::adapt_access_flags;
pub use types::{drop_idle_layout, name_structs_apart};
pub use words::flatten;

use super::rewrite::code;
use crate::ir::opcodes::is_atomic;
use crate::ir::{Decoration, Defs, Id, Index, Instruction, InstructionExt, Module, Op, Operand, StorageClass};
use spirv::Scope;

/// Whether a pointer's memory is laid out by decorations.
fn is_laid_out(class: StorageClass) -> bool {
    matches!(class, StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PushConstant)
}

pub fn is_storage_buffer(index: &Index, variable: Id) -> bool {
    index.pointer_of(variable).is_some_and(|pointer| {
        pointer.class == StorageClass::StorageBuffer || index.has(pointer.pointee, Decoration::BufferBlock)
    })
}

/// Whether the source is OpenCL C 1.x. Its atomics order nothing, and nothing is promised between
/// work groups; clspv asks for more than that.
fn has_relaxed_source(module: &Module) -> bool {
    module.debug_string_source.iter().any(|inst| {
        inst.op() == Op::Source
            && inst.operands.first() == Some(&Operand::SourceLanguage(spirv::SourceLanguage::OpenCL_C))
            && inst.literal_at(1).is_some_and(|version| version < 200)
    })
}

fn is_within_group(index: &Index, scope: Id) -> bool {
    let scope = index.integer(scope).and_then(|scope| Scope::from_u32(scope as u32));
    matches!(scope, Some(Scope::Workgroup | Scope::Subgroup | Scope::Invocation))
}

/// Whether one work group may rely on seeing what another wrote. That is a data race unless there are
/// an atomic on a buffer, and something that orders memory beyond the group.
fn may_span_work_groups(index: &Index) -> bool {
    let is_on_buffer =
        |inst: &Instruction| index.pointer_of(inst.id_at(0)).is_some_and(|pointer| is_laid_out(pointer.class));
    let orders_widely = |inst: &Instruction| {
        inst.operands.windows(2).any(|pair| match *pair {
            [Operand::IdScope(scope), Operand::IdMemorySemantics(semantics)] => {
                !is_within_group(index, scope) && index.integer(semantics) != Some(0)
            }
            _ => false,
        })
    };
    !has_relaxed_source(index.module)
        && index.code_with(is_atomic).any(is_on_buffer)
        && code(index.module).any(orders_widely)
}
