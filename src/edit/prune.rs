//! Removes the scaffolding that a rewrite turned out not to need.

use crate::ir::{Function, Instruction, InstructionExt, Op, ScratchMap};

/// Whether all that an opcode does is give its result.
fn is_pure(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | ImageTexelPointer
            | CopyObject
            | CopyLogical
            | Phi
            | Select
            | Load
    ) || matches!(
        op,
        CompositeConstruct
            | CompositeExtract
            | Bitcast
            | SConvert
            | UConvert
            | ConvertPtrToU
            | ConvertUToPtr
            | SampledImage
            | Image
    ) || matches!(
        op,
        IAdd | ISub
            | IEqual
            | INotEqual
            | LogicalAnd
            | LogicalOr
            | BitwiseAnd
            | BitwiseOr
            | BitwiseXor
            | ShiftLeftLogical
            | ShiftRightLogical
    )
}

enum State {
    Needed,
    /// Nothing seen so far needs the instruction in this block, at this position.
    Spare(u32, u32),
}

/// Keeps its table from one function to the next.
#[derive(Default)]
pub struct Pruner(ScratchMap<State>);

impl Pruner {
    /// Deletes the pure `optional` instructions that nothing else needs, cycles of phis included.
    pub fn prune(&mut self, function: &mut Function, optional: impl Fn(&Instruction) -> bool) {
        let (states, mut revived) = (&mut self.0, Vec::new());
        states.clear();
        let mut blocks_with_spares = Vec::new();
        // Backwards, so that only a phi can need what has been passed.
        for (number, block) in function.blocks.iter().enumerate().rev() {
            for (position, inst) in block.instructions.iter().enumerate().rev() {
                if is_pure(inst.op()) && states.get(inst.id()).is_none() && optional(inst) {
                    states.insert(inst.id(), State::Spare(number as u32, position as u32));
                    blocks_with_spares.push(number);
                    continue;
                }
                let mut needed = Some(inst);
                while let Some(inst) = needed {
                    for id in inst.ids_from(0) {
                        if let Some(State::Spare(number, position)) = states.insert(id, State::Needed) {
                            revived.push(&function.blocks[number as usize].instructions[position as usize]);
                        }
                    }
                    needed = revived.pop();
                }
            }
        }
        blocks_with_spares.dedup();
        for number in blocks_with_spares {
            function.blocks[number]
                .instructions
                .retain(|inst| !matches!(states.get(inst.id()), Some(State::Spare(..))));
        }
    }
}
