//! Atomics on private and read-only memory. Vulkan has none, and needs none: no other invocation
//! can write there.

use crate::diag::{Diagnostic, Result};
use crate::edit::Body;
use crate::ir::{Instruction, InstructionExt, Op, id_operands, instruction};

pub fn emulate(body: &mut Body, inst: &Instruction) -> Result<()> {
    let (address, ty, old, operand) = (inst.id_at(0), inst.ty(), inst.id(), inst.id_at(3));
    if inst.op() == Op::AtomicStore {
        body.store(address, operand);
        return Ok(());
    }
    body.push(instruction(Op::Load, inst.result_type, inst.result_id, id_operands([address])));
    let mut replace_if = |test, operands: [_; 2], value| {
        let bool = body.editor.bool();
        let condition = body.apply(test, bool, operands);
        body.apply(Op::Select, ty, [condition, value, old])
    };
    let new = match inst.op() {
        Op::AtomicLoad => return Ok(()),
        Op::AtomicExchange => operand,
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
            replace_if(Op::IEqual, [old, inst.id_at(5)], inst.id_at(4))
        }
        Op::AtomicSMin => replace_if(Op::SLessThan, [operand, old], operand),
        Op::AtomicUMin => replace_if(Op::ULessThan, [operand, old], operand),
        Op::AtomicSMax => replace_if(Op::SGreaterThan, [operand, old], operand),
        Op::AtomicUMax => replace_if(Op::UGreaterThan, [operand, old], operand),
        Op::AtomicIIncrement | Op::AtomicIDecrement => {
            let one = body.editor.constant(ty, 1);
            body.apply(if inst.op() == Op::AtomicIIncrement { Op::IAdd } else { Op::ISub }, ty, [old, one])
        }
        Op::AtomicIAdd => body.apply(Op::IAdd, ty, [old, operand]),
        Op::AtomicISub => body.apply(Op::ISub, ty, [old, operand]),
        Op::AtomicAnd => body.apply(Op::BitwiseAnd, ty, [old, operand]),
        Op::AtomicOr => body.apply(Op::BitwiseOr, ty, [old, operand]),
        Op::AtomicXor => body.apply(Op::BitwiseXor, ty, [old, operand]),
        Op::AtomicFAddEXT => body.apply(Op::FAdd, ty, [old, operand]),
        _ => {
            return Err(Diagnostic::unsupported(
                "unknown-use",
                format!(
                    "Op{} may reach Function or Private memory, where the target has no atomics",
                    inst.class.opname
                ),
            ));
        }
    };
    body.store(address, new);
    Ok(())
}
