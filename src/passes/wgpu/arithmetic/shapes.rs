//! Instructions that naga takes only for scalars, only for vectors, or only for square matrices.

use crate::ir::{Index, Instruction, InstructionExt, Op};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, replace_values};
use crate::passes::wgpu::values::Numbers;
use spirv::GlslStd450Op::{FaceForward, Normalize, Reflect, Refract};

pub fn expand_shapes(index: &Index, _: &mut Context) -> Plan {
    let wanted = |index: &Index, inst: &Instruction| match inst.op() {
        Op::LogicalAnd | Op::LogicalOr => index.lanes(inst.ty()) > 1,
        Op::OuterProduct => true,
        _ => {
            matches!(index.glsl_op(inst), Some(Normalize | Reflect | Refract | FaceForward))
                && index.lanes(inst.ty()) == 1
        }
    };
    let opcodes = |op| matches!(op, Op::LogicalAnd | Op::LogicalOr | Op::OuterProduct | Op::ExtInst);
    replace_values(index, opcodes, wanted, |body, inst| {
        let (ty, [a, b]) = (inst.ty(), [0, 1].map(|at| inst.id_at(at)));
        if inst.op() == Op::OuterProduct {
            return body.build(ty, |body, part, column| {
                let factor = body.take(body.editor.scalar(column), b, part);
                Ok(body.apply(Op::VectorTimesScalar, column, [a, factor]))
            });
        }
        let Some(op) = body.editor.glsl_op(inst) else {
            return Ok(body.apply(Op::Select, ty, if inst.op() == Op::LogicalAnd { [a, b, a] } else { [a, a, b] }));
        };
        // A second component of zero changes no length and no dot product.
        let (pair, zero) = (body.editor.vector_type(ty, 2), body.editor.constant(ty, 0));
        let mut arguments: Vec<_> = inst.ids_from(2).collect();
        for argument in arguments.iter_mut().take(if op == Refract { 2 } else { 3 }) {
            *argument = body.apply(Op::CompositeConstruct, pair, [*argument, zero]);
        }
        let result = body.glsl(op, pair, arguments);
        Ok(body.extract(ty, result, 0))
    })
}
