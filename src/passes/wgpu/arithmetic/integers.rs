//! Integer instructions that naga lacks, and `OpSMod`, which it computes through floats.

use crate::analysis::spec_constants::mask;
use crate::edit::Body;
use crate::ir::{Defs, Id, Index, Instruction, InstructionExt, Op, Operand};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, keep, replace, replace_values};
use crate::passes::wgpu::values::Numbers;

pub fn expand_integers(index: &Index, _: &mut Context) -> Plan {
    use Op::{IAddCarry, ISubBorrow, SMod, SMulExtended, UMulExtended};
    let opcodes = |op| matches!(op, IAddCarry | ISubBorrow | UMulExtended | SMulExtended | SMod);
    replace_values(
        index,
        opcodes,
        |_, _| true,
        |body, inst| {
            let (a, b) = (inst.id_at(0), inst.id_at(1));
            let ty = body.editor.type_of(a);
            let pair = match inst.op() {
                SMod => return Ok(floored_remainder(body, inst.ty(), a, b)),
                IAddCarry => {
                    let sum = body.apply(Op::IAdd, ty, [a, b]);
                    [sum, one_if_below(body, ty, sum, a)]
                }
                ISubBorrow => [body.apply(Op::ISub, ty, [a, b]), one_if_below(body, ty, a, b)],
                UMulExtended => [body.apply(Op::IMul, ty, [a, b]), high_product(body, ty, a, b)],
                _ => [body.apply(Op::IMul, ty, [a, b]), signed_high_product(body, ty, a, b)],
            };
            Ok(body.apply(Op::CompositeConstruct, inst.ty(), pair))
        },
    )
}

fn one_if_below(body: &mut Body, ty: Id, a: Id, b: Id) -> Id {
    let (bools, [one, zero]) = (body.editor.bools_like(ty), [1, 0].map(|value| body.editor.splat(ty, value)));
    let is_below = body.apply(Op::ULessThan, bools, [a, b]);
    body.apply(Op::Select, ty, [is_below, one, zero])
}

/// Long multiplication on half-width digits.
fn high_product(body: &mut Body, ty: Id, a: Id, b: Id) -> Id {
    let half = body.editor.bits(ty) / 2;
    let digits = |body: &mut Body, value| {
        let low = body.with_constant(Op::BitwiseAnd, ty, value, mask(half));
        (low, body.with_constant(Op::ShiftRightLogical, ty, value, half.into()))
    };
    let multiply_add = |body: &mut Body, a, b, carry| {
        let product = body.apply(Op::IMul, ty, [a, b]);
        body.apply(Op::IAdd, ty, [product, carry])
    };
    let ((a_low, a_high), (b_low, b_high)) = (digits(body, a), digits(body, b));
    let lowest = body.apply(Op::IMul, ty, [a_low, b_low]);
    let carry = body.with_constant(Op::ShiftRightLogical, ty, lowest, half.into());
    let first = multiply_add(body, a_high, b_low, carry);
    let (first_low, first_high) = digits(body, first);
    let second = multiply_add(body, a_low, b_high, first_low);
    let second_high = body.with_constant(Op::ShiftRightLogical, ty, second, half.into());
    let highest = multiply_add(body, a_high, b_high, first_high);
    body.apply(Op::IAdd, ty, [highest, second_high])
}

/// Read as unsigned, a negative factor is too large by the modulus, which adds the other factor to the high half.
fn signed_high_product(body: &mut Body, ty: Id, a: Id, b: Id) -> Id {
    let sign_bit = body.editor.bits(ty).saturating_sub(1);
    let unsigned = high_product(body, ty, a, b);
    [(a, b), (b, a)].into_iter().fold(unsigned, |high, (factor, other)| {
        let sign = body.with_constant(Op::ShiftRightArithmetic, ty, factor, sign_bit.into());
        let excess = body.apply(Op::BitwiseAnd, ty, [sign, other]);
        body.apply(Op::ISub, ty, [high, excess])
    })
}

fn floored_remainder(body: &mut Body, ty: Id, a: Id, b: Id) -> Id {
    let rest = body.apply(Op::SRem, ty, [a, b]);
    let signs = body.apply(Op::BitwiseXor, ty, [rest, b]);
    let tests = [body.compare_with(Op::SLessThan, ty, signs, 0), body.compare_with(Op::INotEqual, ty, rest, 0)];
    let moved = body.apply(Op::IAdd, ty, [rest, b]);
    tests.into_iter().fold(moved, |value, test| body.apply(Op::Select, ty, [test, value, rest]))
}

/// The positions of the operands that naga wants in 32 bits, and that have 64.
fn wide_operands<'a>(index: &'a Index, inst: &'a Instruction) -> impl Iterator<Item = usize> + 'a {
    let first = match inst.op() {
        Op::AccessChain | Op::InBoundsAccessChain | Op::VectorExtractDynamic => 1,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => 1,
        Op::BitFieldSExtract | Op::BitFieldUExtract => 1,
        Op::BitFieldInsert | Op::VectorInsertDynamic => 2,
        _ => usize::MAX,
    };
    (first..inst.operands.len()).filter(|&at| index.bits(index.type_of(inst.id_at(at))) == 64)
}

/// An index or count that does not fit 32 bits is out of range anyway.
pub fn narrow_operands(index: &Index, _: &mut Context) -> Plan {
    if !index.module.types_global_values.iter().any(|ty| index.bits(ty.id()) == 64) {
        return Ok(None);
    }
    replace(
        index,
        |_| true,
        |index, inst| wide_operands(index, inst).next().is_some(),
        |body, inst| {
            let (index, mut narrowed) = (body.editor.index, inst.clone());
            for at in wide_operands(index, inst) {
                let (value, ty) = (inst.id_at(at), index.type_of(inst.id_at(at)));
                let narrow = body.editor.ints_like(ty, 32, false);
                let parts = index
                    .def(value)
                    .filter(|def| def.op() == Op::ConstantComposite)
                    .map_or(vec![value], |def| def.ids_from(0).collect());
                let constants: Option<Vec<Id>> =
                    parts.into_iter().map(|part| Some(body.editor.uint(index.integer(part)? as u32))).collect();
                narrowed.operands[at] = Operand::IdRef(match constants {
                    Some(constants) if constants.len() == 1 => constants[0],
                    Some(constants) => body.composite(narrow, &constants),
                    None => body.resize(value, ty, narrow),
                });
            }
            keep(body, &narrowed)
        },
    )
}
