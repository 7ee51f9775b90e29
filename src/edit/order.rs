//! Keeps module-scope definitions before their uses.

use crate::ir::{DebugOp, IdMap, Instruction, InstructionExt, Module, Op};

/// The operand of `DebugTypeComposite` from which its members are listed.
const FIRST_MEMBER: usize = 11;

/// How many of an instruction's operands must be defined before it.
fn bound_operands(inst: &Instruction) -> usize {
    match inst.op() {
        Op::ExtInstWithForwardRefsKHR | Op::TypeForwardPointer => 0,
        Op::ExtInst if inst.literal_at(1) == Some(DebugOp::TypeComposite as u32) => FIRST_MEMBER,
        _ => inst.operands.len(),
    }
}

/// Moves each definition up to just before its first use, if it is not there yet.
pub fn order_globals(module: &mut Module) {
    let mut waiting: Vec<Option<Instruction>> =
        std::mem::take(&mut module.types_global_values).into_iter().map(Some).collect();
    let mut positions = IdMap::<Option<usize>>::default();
    for (position, inst) in waiting.iter().flatten().enumerate() {
        positions[inst.id()] = inst.result_id.map(|_| position);
    }
    // A type that is declared forward counts as defined from there on, but only for other types.
    let mut declarations = IdMap::<Option<usize>>::default();
    for (position, inst) in waiting.iter().flatten().enumerate().filter(|(_, inst)| inst.op() == Op::TypeForwardPointer)
    {
        declarations[inst.id_at(0)] = Some(position);
    }
    let declarations = &declarations;
    for position in 0..waiting.len() {
        let mut stack = Vec::from_iter(waiting[position].take().map(|inst| (inst, 0)));
        while let Some((inst, next)) = stack.last_mut() {
            if *next > bound_operands(inst) {
                module.types_global_values.extend(stack.pop().map(|(inst, _)| inst));
                continue;
            }
            let used = if *next == 0 { inst.ty() } else { inst.id_at(*next - 1) };
            *next += 1;
            let needed = declarations[used].filter(|_| inst.op().is_type()).or(positions[used]);
            stack.extend(needed.and_then(|at| waiting[at].take()).map(|inst| (inst, 0)));
        }
    }
}
