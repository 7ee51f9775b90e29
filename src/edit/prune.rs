//! Removes the scaffolding that a rewrite turned out not to need.

use crate::ir::{Block, Id, IdMap, Instruction, InstructionExt, Op};

/// Whether all that an opcode does is give its result.
#[inline(always)]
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

/// Keeps its tables from one function to the next.
#[derive(Default)]
pub struct Pruner {
    /// The number of the function at hand, for what it needs; a spare's number has [`SPARE`] set. The rest is stale.
    marks: IdMap<u32>,
    round: u32,
    /// The block and position of each instruction that nothing needed when it was passed.
    spares: Vec<(usize, usize)>,
}

const SPARE: u32 = 1 << 31;

impl Pruner {
    pub fn new(bound: Id) -> Self {
        Self { marks: IdMap::new(bound), ..Self::default() }
    }

    /// Deletes the pure `optional` instructions that nothing else needs, cycles of phis included.
    pub fn prune(&mut self, blocks: &mut [Block], optional: impl Fn(&Instruction) -> bool) {
        self.round += 1;
        let (marks, spares, needed_mark, mut revived) = (&mut self.marks, &mut self.spares, self.round, Vec::new());
        spares.clear();
        // Backwards, so that only a phi can need what has been passed.
        for (number, block) in blocks.iter().enumerate().rev() {
            for (position, inst) in block.instructions.iter().enumerate().rev() {
                if is_pure(inst.op()) && marks[inst.id()] != needed_mark && optional(inst) {
                    marks[inst.id()] = SPARE | spares.len() as u32;
                    spares.push((number, position));
                    continue;
                }
                let mut needed = Some(inst);
                while let Some(inst) = needed {
                    marks[inst.ty()] = needed_mark;
                    for id in inst.ids_from(0) {
                        let mark = std::mem::replace(&mut marks[id], needed_mark);
                        if mark >= SPARE {
                            let (number, position) = spares[(mark - SPARE) as usize];
                            revived.push(&blocks[number].instructions[position]);
                        }
                    }
                    needed = revived.pop();
                }
            }
        }
        spares.retain(|&(number, position)| marks[blocks[number].instructions[position].id()] >= SPARE);
        for run in spares.chunk_by(|a, b| a.0 == b.0) {
            // Taking the marks leaves no spare for the next function to find.
            blocks[run[0].0].instructions.retain(|inst| std::mem::take(&mut marks[inst.id()]) < SPARE);
        }
    }

    /// Whether anything that has been left uses this module-scope id.
    pub fn has_needed(&self, global: Id) -> bool {
        self.marks[global] != 0
    }
}
