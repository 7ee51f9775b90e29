//! SPIR-V takes signedness from the opcode, naga from the types. So the types are made to agree.
//!
//! ```text
//! before  %r = OpSDiv %uint %a %b      after  %q = OpSDiv %int (OpBitcast %int %a) (OpBitcast %int %b)
//!                                             %r = OpBitcast %uint %q
//! ```

use crate::ir::{Defs, Index, Instruction, InstructionExt, Op, Operand};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, replace_values};
use crate::passes::wgpu::values::Numbers;
use spirv::GlslStd450Op as Glsl;
use std::ops::Range;

/// Whether an instruction reads integers as signed, and the positions of those operands.
/// naga gives an integer result the same signedness.
pub fn reading(index: &Index, inst: &Instruction) -> Option<(bool, Range<usize>)> {
    let arguments = 2..inst.operands.len();
    Some(match inst.op() {
        Op::SDiv | Op::SRem => (true, 0..2),
        Op::SNegate | Op::ShiftRightArithmetic | Op::BitFieldSExtract | Op::ConvertSToF | Op::SConvert => (true, 0..1),
        Op::ShiftRightLogical | Op::BitFieldUExtract | Op::ConvertUToF | Op::UConvert => (false, 0..1),
        Op::ConvertFToS => (true, 0..0),
        Op::ShiftLeftLogical | Op::BitCount => (index.is_signed(inst.ty())?, 0..1),
        Op::GroupNonUniformSMin | Op::GroupNonUniformSMax => (true, 2..3),
        Op::GroupNonUniformUMin | Op::GroupNonUniformUMax => (false, 2..3),
        _ => match index.glsl_op(inst)? {
            Glsl::SAbs | Glsl::SSign | Glsl::SMin | Glsl::SMax | Glsl::SClamp | Glsl::FindSMsb => (true, arguments),
            Glsl::UMin | Glsl::UMax | Glsl::UClamp | Glsl::FindUMsb => (false, arguments),
            Glsl::FindILsb => (index.is_signed(inst.ty())?, arguments),
            Glsl::Ldexp => (true, 3..4),
            _ => return None,
        },
    })
}

fn is_misread(index: &Index, inst: &Instruction) -> bool {
    reading(index, inst).is_some_and(|(signed, positions)| {
        let types = positions.map(|at| index.type_of(inst.id_at(at)));
        types.chain([inst.ty()]).any(|ty| index.is_signed(ty) == Some(!signed))
    })
}

pub fn match_signs(index: &Index, _: &mut Context) -> Plan {
    replace_values(
        index,
        |_| true,
        is_misread,
        |body, inst| {
            let index = body.editor.index;
            let (signed, positions) = reading(index, inst).unwrap_or_default();
            let mut operands = inst.operands.clone();
            for (at, operand) in operands.iter_mut().enumerate().filter(|(at, _)| positions.contains(at)) {
                let from = index.type_of(inst.id_at(at));
                let to = body.editor.with_sign(from, signed);
                *operand = Operand::IdRef(body.bitcast(inst.id_at(at), from, to));
            }
            let ty = index.is_signed(inst.ty()).map_or(inst.ty(), |_| body.editor.with_sign(inst.ty(), signed));
            let result = body.emit(inst.op(), ty, operands);
            Ok(body.bitcast(result, ty, inst.ty()))
        },
    )
}
