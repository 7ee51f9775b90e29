//! The module, and typed views of its instructions.

mod debug_info;
mod defs;
mod describe;
mod id_map;
mod index;
mod instruction;
mod module;
pub mod opcodes;
mod pointer_use;

pub use debug_info::{DebugOp, ExtSet};
pub use defs::{Defs, Pointer, Type, holds_descriptors, integer_of};
pub use describe::listed;
pub use id_map::{IdLists, IdMap, ScratchMap};
pub use index::{Applied, Index};
pub use instruction::{InstructionExt, grammar, id_operands, instruction};
pub use module::{Anchor, BlockExt, FunctionExt, Module, Version, reachable_blocks, successors};
pub use pointer_use::{Chain, Use, is_cast, is_chain, pointer_use};
pub use rspirv::dr::{Block, Function, Instruction, Operand};
pub use spirv::{Capability, Decoration, Op, StorageClass};

/// A SPIR-V id. Zero is never one.
pub type Id = spirv::Word;
/// A list of ids that is usually short.
pub type Ids = smallvec::SmallVec<[Id; 4]>;
