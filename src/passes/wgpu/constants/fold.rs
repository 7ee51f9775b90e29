//! Evaluates `OpSpecConstantOp`, once its operands are plain constants.

use crate::edit::Editor;
use crate::ir::{Defs, Id, Instruction, InstructionExt, Op, Operand, Type, id_operands, instruction};
use crate::passes::wgpu::values::{Numbers, mask};

/// A plain scalar constant of type `ty`.
pub fn scalar_constant(defs: &impl Defs, ty: Id, id: Id, bits: u64) -> Instruction {
    let (op, literal) = match defs.kind(ty) {
        Type::Bool => (if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, None),
        _ if defs.bits(ty) == 64 => (Op::Constant, Some(Operand::LiteralBit64(bits))),
        _ => (Op::Constant, Some(Operand::LiteralBit32((bits & mask(defs.bits(ty))) as u32))),
    };
    instruction(op, Some(ty), Some(id), literal.into_iter().collect())
}

/// The bits of a scalar constant, or of a specialization constant's default.
pub fn scalar_bits(defs: &impl Defs, def: &Instruction) -> Option<u64> {
    match (def.op(), def.operands.first()) {
        (Op::ConstantTrue | Op::SpecConstantTrue, _) => Some(1),
        (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull | Op::Undef, _) => Some(0),
        (Op::Constant | Op::SpecConstant, Some(&Operand::LiteralBit32(bits))) => {
            Some(u64::from(bits) & mask(defs.bits(def.ty())))
        }
        (Op::Constant | Op::SpecConstant, Some(&Operand::LiteralBit64(bits))) => Some(bits),
        _ => None,
    }
}

pub fn sign_extend(value: u64, bits: u32) -> i64 {
    let spare = 64 - bits.clamp(1, 64);
    (value << spare) as i64 >> spare
}

/// The plain constant that replaces `inst`. `None` if its value is undefined, or its operation unknown.
pub fn fold(editor: &mut Editor, inst: &Instruction) -> Option<Instruction> {
    let (ty, op) = (inst.ty(), inst.operation().0);
    let literals = |from| (from..inst.operands.len()).filter_map(|at| inst.literal_at(at));
    let parts = match op {
        Op::SpecConstantComposite => inst.ids_from(0).collect(),
        Op::CompositeExtract => {
            let part = literals(2).try_fold(inst.id_at(1), |whole, at| part_of(editor, whole, at))?;
            return Some(Instruction { result_id: inst.result_id, ..editor.def(part)?.clone() });
        }
        Op::VectorShuffle => {
            let (first, lanes) = (inst.id_at(1), editor.lanes(editor.type_of(inst.id_at(1))));
            let pick = |lane: u32| match lane.checked_sub(lanes) {
                None => part_of(editor, first, lane),
                Some(lane) => part_of(editor, inst.id_at(2), lane),
            };
            literals(3).map(pick).collect::<Option<_>>()?
        }
        _ if editor.lanes(ty) == 1 => {
            let bits = evaluate(editor, op, &inst.ids_from(1).collect::<Vec<_>>())?;
            return Some(scalar_constant(editor, ty, inst.id(), bits));
        }
        _ => (0..editor.lanes(ty).min(4)).map(|lane| fold_lane(editor, inst, lane)).collect::<Option<Vec<_>>>()?,
    };
    Some(instruction(Op::ConstantComposite, inst.result_type, inst.result_id, id_operands(parts)))
}

fn fold_lane(editor: &mut Editor, inst: &Instruction, lane: u32) -> Option<Id> {
    let component = |id| if editor.lanes(editor.type_of(id)) == 1 { Some(id) } else { part_of(editor, id, lane) };
    let operands: Vec<Id> = inst.ids_from(1).map(component).collect::<Option<_>>()?;
    let bits = evaluate(editor, inst.operation().0, &operands)?;
    let id = editor.fresh();
    Some(editor.define(scalar_constant(editor, editor.scalar(inst.ty()), id, bits)))
}

fn part_of(editor: &mut Editor, whole: Id, at: u32) -> Option<Id> {
    let def = editor.def(whole)?;
    match def.op() {
        Op::ConstantComposite => def.ids_from(at as usize).next(),
        Op::ConstantNull | Op::Undef => editor.part(def.ty(), at).map(|ty| editor.null(ty)),
        _ => None,
    }
}

fn evaluate(editor: &Editor, op: Op, operands: &[Id]) -> Option<u64> {
    let unsigned = |at: usize| scalar_bits(editor, editor.def(*operands.get(at)?)?);
    let signed = |at: usize| Some(sign_extend(unsigned(at)?, editor.bits(editor.type_of(operands[at]))));
    let (a, signed_a) = (unsigned(0)?, signed(0)?);
    let (b, signed_b) = (unsigned(1).unwrap_or(0), signed(1).unwrap_or(0));
    let count = u32::try_from(b).ok();
    Some(match op {
        Op::UConvert => a,
        Op::SConvert => signed_a as u64,
        Op::SNegate => a.wrapping_neg(),
        Op::Not => !a,
        Op::IAdd => a.wrapping_add(b),
        Op::ISub => a.wrapping_sub(b),
        Op::IMul => a.wrapping_mul(b),
        Op::UDiv => a.checked_div(b)?,
        Op::UMod => a.checked_rem(b)?,
        Op::SDiv => signed_a.checked_div(signed_b)? as u64,
        Op::SRem => signed_a.checked_rem(signed_b)? as u64,
        Op::SMod => match signed_a.checked_rem(signed_b)? {
            rest if rest != 0 && (rest < 0) != (signed_b < 0) => (rest + signed_b) as u64,
            rest => rest as u64,
        },
        Op::ShiftLeftLogical => a.checked_shl(count?)?,
        Op::ShiftRightLogical => a.checked_shr(count?)?,
        Op::ShiftRightArithmetic => signed_a.checked_shr(count?)? as u64,
        Op::BitwiseAnd | Op::LogicalAnd => a & b,
        Op::BitwiseOr | Op::LogicalOr => a | b,
        Op::BitwiseXor => a ^ b,
        Op::LogicalNot => a ^ 1,
        Op::Select => unsigned(if a == 0 { 2 } else { 1 })?,
        Op::IEqual | Op::LogicalEqual => (a == b).into(),
        Op::INotEqual | Op::LogicalNotEqual => (a != b).into(),
        Op::ULessThan => (a < b).into(),
        Op::ULessThanEqual => (a <= b).into(),
        Op::UGreaterThan => (a > b).into(),
        Op::UGreaterThanEqual => (a >= b).into(),
        Op::SLessThan => (signed_a < signed_b).into(),
        Op::SLessThanEqual => (signed_a <= signed_b).into(),
        Op::SGreaterThan => (signed_a > signed_b).into(),
        Op::SGreaterThanEqual => (signed_a >= signed_b).into(),
        _ => return None,
    })
}
