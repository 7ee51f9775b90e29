//! Hides loads of constant memory from an optimizer, and brings them back.
//!
//! ```text
//! before  %x = OpLoad %T %p
//! after   %t = OpLoad %T %p
//!         %x = OpFunctionCall %T %wrapper_T %t %marker
//! ```
//!
//! A wrapper is `DontInline` and returns its first parameter. Its second is unused, and always gets
//! [`MARKER`]: unlike a name or a decoration, that survives stripping and optimizing.
//!
//! Users store wrapped modules, so this form is a format that every release must unwrap.

mod unwrap;
mod wrap;

pub use unwrap::unwrap;
pub use wrap::wrap;

use crate::ir::{Defs, Function, FunctionExt, Id, Index, Instruction, InstructionExt, Op, Type};
use rustc_hash::FxHashSet;

/// "STOW". A later format would take another marker.
const MARKER: u32 = 0x5354_4f57;

fn has_wrapper_shape(index: &Index, function: &Function) -> bool {
    let ([value, marker], [block]) = (function.parameters.as_slice(), function.blocks.as_slice()) else { return false };
    let first = block.instructions.iter().find(|inst| !index.is_informative(inst));
    function.is_never_inlined()
        && first.is_some_and(|first| first.op() == Op::ReturnValue && first.id_at(0) == value.id())
        && value.ty() == function.return_type()
        && index.kind(marker.ty()) == Type::Int { bits: 32, signed: false }
}

/// The calls that wrapping made.
fn wrapping_calls<'m>(index: &Index<'m>) -> Vec<&'m Instruction> {
    let functions = &index.module.functions;
    let wrappers: FxHashSet<Id> =
        functions.iter().filter(|function| has_wrapper_shape(index, function)).map(FunctionExt::id).collect();
    if wrappers.is_empty() {
        return Vec::new();
    }
    let is_marked = |inst: &&Instruction| {
        inst.op() == Op::FunctionCall
            && wrappers.contains(&inst.id_at(0))
            && index.integer(inst.id_at(2)) == Some(MARKER.into())
    };
    functions.iter().flat_map(FunctionExt::body).filter(is_marked).collect()
}
