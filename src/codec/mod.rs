//! Bytes or text to module, and back. All distrust of raw input lives here.
//!
//! A module that [`read`] returns has the shape that passes rely on: operands match the grammar,
//! every id is defined once and used in scope, and types nest finitely. [`write`] gives the same
//! words back.

mod input;
mod operands;
mod read;
mod sections;
mod structure;
mod write;

pub use input::{Input, decode};
pub use read::read;
pub use write::write;

pub fn to_bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
