//! Control flow. naga rebuilds statements from blocks in one sweep, and gets some legal shapes wrong.

mod locals;
mod operands;
mod structure;
mod switches;

pub use locals::local;
pub use operands::{drop_copies, remake_operands};
pub use structure::order_blocks;
pub use switches::restructure;

use crate::ir::{Block, Id, Instruction, Op, Operand, id_operands, instruction};

fn block(label: Id, instructions: impl IntoIterator<Item = Instruction>) -> Block {
    let label = Some(instruction(Op::Label, None, Some(label), Vec::new()));
    Block { label, instructions: instructions.into_iter().collect() }
}

pub fn statement(op: Op, operands: impl IntoIterator<Item = Id>) -> Instruction {
    instruction(op, None, None, id_operands(operands))
}

/// Ends a block with `if (condition) then`, going on at `merge`.
pub fn choice(condition: Id, then: Id, merge: Id) -> [Instruction; 2] {
    let operands = vec![Operand::IdRef(merge), Operand::SelectionControl(spirv::SelectionControl::NONE)];
    [instruction(Op::SelectionMerge, None, None, operands), statement(Op::BranchConditional, [condition, then, merge])]
}
