//! The values of scalar constants, and of `OpSpecConstantOp` over them.

use crate::ir::{Defs, Id, Instruction, InstructionExt, Op, Operand, Type};

/// The lowest `bits` bits.
pub fn mask(bits: u32) -> u64 {
    u64::MAX.checked_shr(64u32.saturating_sub(bits)).unwrap_or(0)
}

pub fn sign_extend(value: u64, bits: u32) -> i64 {
    let spare = 64 - bits.clamp(1, 64);
    (value << spare) as i64 >> spare
}

/// `None` unless the type is a scalar.
fn width(defs: &impl Defs, ty: Id) -> Option<u32> {
    match defs.kind(ty) {
        Type::Bool => Some(1),
        Type::Int { bits, .. } | Type::Float { bits } => Some(bits),
        _ => None,
    }
}

/// The bits of a scalar constant, or of a specialization constant's default.
pub fn scalar_bits(defs: &impl Defs, def: &Instruction) -> Option<u64> {
    let bits = match (def.op(), def.operands.first()) {
        (Op::ConstantTrue | Op::SpecConstantTrue, _) => 1,
        (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull | Op::Undef, _) => 0,
        (Op::Constant | Op::SpecConstant, Some(&Operand::LiteralBit32(bits))) => bits.into(),
        (Op::Constant | Op::SpecConstant, Some(&Operand::LiteralBit64(bits))) => bits,
        _ => return None,
    };
    Some(bits & mask(width(defs, def.ty())?))
}

/// The bits of the `ty` that `op` makes of scalar `operands`, whose bits `value_of` gives.
/// `None` if the result is undefined, or the operation unknown.
pub fn evaluate(
    defs: &impl Defs,
    op: Op,
    ty: Id,
    operands: &[Id],
    value_of: impl Fn(Id) -> Option<u64>,
) -> Option<u64> {
    let unsigned = |at: usize| value_of(*operands.get(at)?);
    let signed = |at: usize| Some(sign_extend(unsigned(at)?, width(defs, defs.type_of(operands[at]))?));
    let (bits, a) = (width(defs, ty)?, unsigned(0)?);
    let count = || u32::try_from(unsigned(1)?).ok().filter(|&count| count < bits);
    let result = match op {
        Op::UConvert => a,
        Op::SConvert => signed(0)? as u64,
        Op::Bitcast if width(defs, defs.type_of(operands[0])) == Some(bits) => a,
        Op::SNegate => a.wrapping_neg(),
        Op::Not | Op::LogicalNot => !a,
        Op::IAdd => a.wrapping_add(unsigned(1)?),
        Op::ISub => a.wrapping_sub(unsigned(1)?),
        Op::IMul => a.wrapping_mul(unsigned(1)?),
        Op::UDiv => a.checked_div(unsigned(1)?)?,
        Op::UMod => a.checked_rem(unsigned(1)?)?,
        Op::SDiv => signed(0)?.checked_div(signed(1)?)? as u64,
        Op::SRem => signed(0)?.checked_rem(signed(1)?)? as u64,
        Op::SMod => match (signed(0)?.checked_rem(signed(1)?)?, signed(1)?) {
            (rest, divisor) if rest != 0 && (rest < 0) != (divisor < 0) => (rest + divisor) as u64,
            (rest, _) => rest as u64,
        },
        Op::ShiftLeftLogical => a.checked_shl(count()?)?,
        Op::ShiftRightLogical => a.checked_shr(count()?)?,
        Op::ShiftRightArithmetic => signed(0)?.checked_shr(count()?)? as u64,
        Op::BitwiseAnd | Op::LogicalAnd => a & unsigned(1)?,
        Op::BitwiseOr | Op::LogicalOr => a | unsigned(1)?,
        Op::BitwiseXor => a ^ unsigned(1)?,
        Op::Select => unsigned(if a == 0 { 2 } else { 1 })?,
        Op::IEqual | Op::LogicalEqual => (a == unsigned(1)?).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != unsigned(1)?).into(),
        Op::ULessThan => (a < unsigned(1)?).into(),
        Op::ULessThanEqual => (a <= unsigned(1)?).into(),
        Op::UGreaterThan => (a > unsigned(1)?).into(),
        Op::UGreaterThanEqual => (a >= unsigned(1)?).into(),
        Op::SLessThan => (signed(0)? < signed(1)?).into(),
        Op::SLessThanEqual => (signed(0)? <= signed(1)?).into(),
        Op::SGreaterThan => (signed(0)? > signed(1)?).into(),
        Op::SGreaterThanEqual => (signed(0)? >= signed(1)?).into(),
        _ => return None,
    };
    Some(result & mask(bits))
}
