//! Families of opcodes, each of which SPIR-V numbers in one run.

use super::Op;

fn is_between(op: Op, first: Op, last: Op) -> bool {
    (first as u32..=last as u32).contains(&(op as u32))
}

/// Arithmetic on integers, shifts and bitwise operations.
pub fn is_integer_operation(op: Op) -> bool {
    use Op::*;
    matches!(op, SNegate | IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | SMod)
        || is_between(op, ShiftRightLogical, Not)
}

pub fn is_integer_comparison(op: Op) -> bool {
    is_between(op, Op::IEqual, Op::SLessThanEqual)
}

/// From bools to a bool.
pub fn is_logical_operation(op: Op) -> bool {
    is_between(op, Op::LogicalEqual, Op::LogicalNot)
}

/// Equality, and the distance between two pointers.
pub fn is_pointer_comparison(op: Op) -> bool {
    is_between(op, Op::PtrEqual, Op::PtrDiff)
}

pub fn is_atomic(op: Op) -> bool {
    super::instruction::grammar(op as u32).is_some_and(super::instruction::is_atomic)
}
