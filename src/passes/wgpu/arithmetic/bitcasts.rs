//! Bit casts between different numbers of components, as shifts. Older naga converts each component.

use crate::diag::Diagnostic;
use crate::edit::Body;
use crate::ir::{Defs, Id, Index, Instruction, InstructionExt, Op, Type};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, replace_values};
use crate::passes::wgpu::values::Numbers;
use spirv::GlslStd450Op::{PackDouble2x32, UnpackDouble2x32};

/// What an instruction takes the bits of.
fn cast_operand(index: &Index, inst: &Instruction) -> Option<Id> {
    let packs_a_double = || matches!(index.glsl_op(inst), Some(PackDouble2x32 | UnpackDouble2x32));
    (inst.op() == Op::Bitcast || packs_a_double()).then(|| inst.ids_from(0).next_back())?
}

pub fn expand_bitcasts(index: &Index, _: &mut Context) -> Plan {
    let regroups = |index: &Index, types: [Id; 2]| {
        // Halves have no other way to and from their bits, once 16-bit integers are gone.
        let packs_halves = types.iter().any(|&ty| index.kind(index.scalar(ty)) == Type::Float { bits: 16 })
            && !types.iter().any(|&ty| index.is_narrow(ty));
        index.lanes(types[0]) != index.lanes(types[1]) && !packs_halves
    };
    let wanted = |index: &Index, inst: &Instruction| {
        cast_operand(index, inst).is_some_and(|value| regroups(index, [index.type_of(value), inst.ty()]))
    };
    replace_values(
        index,
        |op| matches!(op, Op::Bitcast | Op::ExtInst),
        wanted,
        |body, inst| {
            let value = cast_operand(index, inst).unwrap_or(0);
            let (from, to) = (body.editor.type_of(value), inst.ty());
            let size = |ty| body.editor.bits(ty) * body.editor.lanes(ty);
            if size(from) != size(to) || size(to) == 0 {
                return Err(Diagnostic::bad_input("type-mismatch", "a bit cast changes the size of its operand"));
            }
            let components = body.components(value, from);
            let (source, target) = (body.editor.scalar(from), body.editor.scalar(to));
            let regrouped = match body.editor.bits(target) / body.editor.bits(source) {
                0 => components.into_iter().flat_map(|whole| cut(body, whole, source, target)).collect(),
                ratio => components.chunks(ratio as usize).map(|pieces| join(body, pieces, source, target)).collect(),
            };
            Ok(body.gather(to, regrouped))
        },
    )
}

/// The pieces of a scalar, lowest first.
fn cut(body: &mut Body, whole: Id, from: Id, to: Id) -> Vec<Id> {
    let uint = body.editor.with_sign(from, false);
    let bits = body.bitcast(whole, from, uint);
    let shifts = (0..body.editor.bits(from)).step_by(body.editor.bits(to) as usize);
    let piece = |shift: u32| {
        let lowered = body.with_constant(Op::ShiftRightLogical, uint, bits, shift.into());
        body.resize(lowered, uint, to)
    };
    shifts.map(piece).collect()
}

fn join(body: &mut Body, pieces: &[Id], from: Id, to: Id) -> Id {
    let (uint, width) = (body.editor.with_sign(to, false), body.editor.bits(from));
    let mut whole = body.resize(pieces[0], from, uint);
    for (&piece, number) in pieces.iter().zip(0..).skip(1) {
        let bits = body.resize(piece, from, uint);
        let raised = body.with_constant(Op::ShiftLeftLogical, uint, bits, (number * width).into());
        whole = body.apply(Op::BitwiseOr, uint, [whole, raised]);
    }
    body.bitcast(whole, uint, to)
}
