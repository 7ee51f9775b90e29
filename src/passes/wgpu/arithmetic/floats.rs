//! Float instructions whose treatment of NaN naga forgets, and those with two results.

use crate::diag::Result;
use crate::edit::Body;
use crate::ir::{Defs, Id, Index, Instruction, InstructionExt, Op};
use crate::passes::Context;
use crate::passes::wgpu::features::missing;
use crate::passes::wgpu::rewrite::{Plan, replace_values};
use crate::passes::wgpu::values::Numbers;
use spirv::GlslStd450Op as Glsl;

const EXPONENT: u64 = 0x7f80_0000;
const SIGN: u64 = 0x8000_0000;

/// The ordered comparison that is true exactly when an unordered one is false.
fn opposite(op: Op) -> Option<Op> {
    Some(match op {
        Op::FUnordEqual => Op::FOrdNotEqual,
        Op::FUnordNotEqual => Op::FOrdEqual,
        Op::FUnordLessThan => Op::FOrdGreaterThanEqual,
        Op::FUnordLessThanEqual => Op::FOrdGreaterThan,
        Op::FUnordGreaterThan => Op::FOrdLessThanEqual,
        Op::FUnordGreaterThanEqual => Op::FOrdLessThan,
        _ => return None,
    })
}

fn is_wanted(index: &Index, inst: &Instruction) -> bool {
    use Glsl::*;
    match inst.op() {
        Op::IsInf => index.bits(index.type_of(inst.id_at(0))) <= 32,
        Op::ExtInst => {
            matches!(index.glsl_op(inst), Some(NMin | NMax | NClamp | Modf | ModfStruct | Frexp | FrexpStruct))
        }
        _ => true,
    }
}

pub fn expand_floats(index: &Index, _: &mut Context) -> Plan {
    // WGSL has no test for NaN or infinity.
    let opcodes = |op| matches!(op, Op::FOrdNotEqual | Op::IsNan | Op::IsInf | Op::ExtInst) || opposite(op).is_some();
    replace_values(index, opcodes, is_wanted, |body, inst| {
        let (ty, [a, b]) = (inst.ty(), [0, 1].map(|at| inst.id_at(at)));
        Ok(match (inst.op(), opposite(inst.op())) {
            (Op::IsNan, _) => is_nan(body, body.editor.type_of(a), a),
            (Op::IsInf, _) => test_magnitude(body, Op::IEqual, body.editor.type_of(a), a),
            (Op::FOrdNotEqual, _) => compare(body, Op::FOrdNotEqual, ty, [a, b]),
            (_, Some(ordered)) => {
                let holds = compare(body, ordered, ty, [a, b]);
                body.apply(Op::LogicalNot, ty, [holds])
            }
            _ => extended(body, inst)?,
        })
    })
}

fn compare(body: &mut Body, op: Op, bools: Id, operands: [Id; 2]) -> Id {
    if op != Op::FOrdNotEqual {
        return body.apply(op, bools, operands);
    }
    // naga's `!=` is ordered on some back ends and unordered on others.
    let [less, greater] = [Op::FOrdLessThan, Op::FOrdGreaterThan].map(|op| body.apply(op, bools, operands));
    body.apply(Op::Select, bools, [less, less, greater])
}

/// Compares the bits of a float's magnitude with those of infinity, once it is 32 bits wide.
fn test_magnitude(body: &mut Body, op: Op, from: Id, value: Id) -> Id {
    let float = body.editor.intern(Op::TypeFloat, None, vec![32u32.into()]);
    let ty = body.editor.shaped_like(from, float);
    let value = if ty == from { value } else { body.apply(Op::FConvert, ty, [value]) };
    let uints = body.editor.with_sign(ty, false);
    let bits = body.bitcast(value, ty, uints);
    let magnitude = body.with_constant(Op::BitwiseAnd, uints, bits, SIGN - 1);
    body.compare_with(op, uints, magnitude, EXPONENT)
}

fn is_nan(body: &mut Body, ty: Id, value: Id) -> Id {
    test_magnitude(body, Op::UGreaterThan, ty, value)
}

/// `FMin` or `FMax`, but giving the other operand where one is NaN.
fn ignoring_nan(body: &mut Body, op: Glsl, ty: Id, a: Id, b: Id) -> Id {
    let plain = body.glsl(op, ty, [a, b]);
    [(a, b), (b, a)].into_iter().fold(plain, |result, (tested, other)| {
        // A NaN constant has been replaced by a load.
        if matches!(body.editor.op_of(tested), Op::Constant | Op::ConstantComposite | Op::ConstantNull) {
            return result;
        }
        let is_nan = is_nan(body, ty, tested);
        body.apply(Op::Select, ty, [is_nan, other, result])
    })
}

fn extended(body: &mut Body, inst: &Instruction) -> Result<Id> {
    let index = body.editor.index;
    let [x, second, third] = [2, 3, 4].map(|at| inst.id_at(at));
    let (op, ty) = (index.glsl_op(inst), index.type_of(x));
    let returns_pair = matches!(op, Some(Glsl::ModfStruct | Glsl::FrexpStruct));
    let other_type = if returns_pair { index.part(inst.ty(), 1).unwrap_or(0) } else { index.pointee(second) };
    let [first, other] = match op {
        Some(Glsl::NMin) => return Ok(ignoring_nan(body, Glsl::FMin, ty, x, second)),
        Some(Glsl::NMax) => return Ok(ignoring_nan(body, Glsl::FMax, ty, x, second)),
        Some(Glsl::NClamp) => {
            let raised = ignoring_nan(body, Glsl::FMax, ty, x, second);
            return Ok(ignoring_nan(body, Glsl::FMin, ty, raised, third));
        }
        _ if index.bits(ty) != 32 => return Err(missing("Modf and Frexp of floats that are not 32 bits wide")),
        Some(Glsl::Modf | Glsl::ModfStruct) => fraction_and_whole(body, ty, x),
        _ => significand_and_exponent(body, ty, other_type, x),
    };
    if returns_pair {
        return Ok(body.apply(Op::CompositeConstruct, inst.ty(), [first, other]));
    }
    body.store(second, other);
    Ok(first)
}

/// Both have the sign of `x`, and the fraction of an infinity is zero.
fn fraction_and_whole(body: &mut Body, ty: Id, x: Id) -> [Id; 2] {
    let uints = body.editor.with_sign(ty, false);
    let whole = body.glsl(Glsl::Trunc, ty, [x]);
    let difference = body.apply(Op::FSub, ty, [x, whole]);
    let [bits, difference] = [x, difference].map(|value| body.bitcast(value, ty, uints));
    let sign = body.with_constant(Op::BitwiseAnd, uints, bits, SIGN);
    let signed = body.apply(Op::BitwiseOr, uints, [difference, sign]);
    let is_infinite = test_magnitude(body, Op::IEqual, ty, x);
    let fraction = body.apply(Op::Select, uints, [is_infinite, sign, signed]);
    [body.bitcast(fraction, uints, ty), whole]
}

/// A denormal counts as zero, as Vulkan allows.
fn significand_and_exponent(body: &mut Body, ty: Id, exponents: Id, x: Id) -> [Id; 2] {
    const HALF: u64 = 126;
    let uints = body.editor.with_sign(ty, false);
    let bits = body.bitcast(x, ty, uints);
    let [field, rest, sign] =
        [EXPONENT, !EXPONENT, SIGN].map(|kept| body.with_constant(Op::BitwiseAnd, uints, bits, kept));
    let (is_zero, zero) = (body.compare_with(Op::IEqual, uints, field, 0), body.editor.splat(uints, 0));
    let scaled = body.with_constant(Op::BitwiseOr, uints, rest, HALF << 23);
    let significand = body.apply(Op::Select, uints, [is_zero, sign, scaled]);
    let biased = body.with_constant(Op::ShiftRightLogical, uints, field, 23);
    let exponent = body.with_constant(Op::ISub, uints, biased, HALF);
    let exponent = body.apply(Op::Select, uints, [is_zero, zero, exponent]);
    [body.bitcast(significand, uints, ty), body.resize(exponent, uints, exponents)]
}
