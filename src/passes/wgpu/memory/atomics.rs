//! naga takes the signedness of an atomic minimum or maximum from the word's type. Where one variable
//! meets both kinds, no type suits it, and one kind becomes a compare-and-exchange loop.

use crate::edit::Body;
use crate::ir::{Id, Index, Instruction, InstructionExt, Op, Operand, id_operands, instruction};
use crate::passes::Context;
use crate::passes::wgpu::flow::statement;
use crate::passes::wgpu::rewrite::{Plan, replace_values};
use crate::passes::wgpu::values::Numbers;

/// Whether an atomic compares as signed, if it compares.
pub fn compares_signed(op: Op) -> Option<bool> {
    match op {
        Op::AtomicSMin | Op::AtomicSMax => Some(true),
        Op::AtomicUMin | Op::AtomicUMax => Some(false),
        _ => None,
    }
}

pub fn is_misread(index: &Index, inst: &Instruction) -> bool {
    compares_signed(inst.op()).is_some_and(|signed| index.is_signed(inst.ty()) == Some(!signed))
}

pub fn emulate_atomics(index: &Index, _: &mut Context) -> Plan {
    replace_values(
        index,
        |op| compares_signed(op).is_some(),
        is_misread,
        |body, inst| {
            let (ty, operand, bool) = (inst.ty(), inst.id_at(3), body.editor.bool());
            let test = match inst.op() {
                Op::AtomicSMin => Op::SLessThan,
                Op::AtomicSMax => Op::SGreaterThan,
                Op::AtomicUMin => Op::ULessThan,
                _ => Op::UGreaterThan,
            };
            Ok(update(body, ty, inst.id_at(0), inst.id_at(1), |body, old| {
                let wins = body.apply(test, bool, [operand, old]);
                body.apply(Op::Select, ty, [wins, operand, old])
            }))
        },
    )
}

/// The operands that a relaxed atomic starts with.
pub fn relaxed(body: &mut Body, address: Id, scope: Id) -> Vec<Operand> {
    vec![Operand::IdRef(address), Operand::IdScope(scope), Operand::IdMemorySemantics(body.editor.uint(0))]
}

/// Replaces a word by what `change` makes of it, atomically, and gives the old value.
pub fn update(body: &mut Body, ty: Id, address: Id, scope: Id, change: impl FnOnce(&mut Body, Id) -> Id) -> Id {
    let [header, attempt, latch, merge] = [(); 4].map(|()| body.editor.fresh());
    let mut declaration = id_operands([merge, latch]);
    declaration.push(Operand::LoopControl(spirv::LoopControl::NONE));
    body.jump(header);
    let declaration = instruction(Op::LoopMerge, None, None, declaration);
    body.resume(header);
    body.terminate([declaration, statement(Op::Branch, [attempt])], attempt);
    let head = relaxed(body, address, scope);
    let old = body.emit(Op::AtomicLoad, ty, head.clone());
    let new = change(body, old);
    let seen = body.emit(Op::AtomicCompareExchange, ty, [&head[..], &head[2..], &id_operands([new, old])].concat());
    let bool = body.editor.bool();
    let is_done = body.apply(Op::IEqual, bool, [seen, old]);
    body.jump(latch);
    body.resume(latch);
    body.terminate([statement(Op::BranchConditional, [is_done, merge, header])], merge);
    old
}
