//! Writes a function's blocks anew, with room to branch in the middle of one.
//!
//! A block that is split keeps its label on its first piece. Loop headers, phis, debug scopes and
//! sampled images are put right as the pieces are made.

use super::{Editor, Handles, loads_variable, makes_handle};
use crate::ir::{
    Block, BlockExt, DebugOp, Decoration, Defs, Id, Ids, Instruction, InstructionExt, Op, Operand, ScratchMap,
    id_operands, instruction,
};
use smallvec::SmallVec;

/// A list of blocks or instructions that is longer than this is slow to copy.
const LONG: usize = 4096;

pub struct Body<'e, 'i, 'm> {
    pub editor: &'e mut Editor<'i, 'm>,
    blocks: Vec<Block>,
    /// The open piece.
    label: Id,
    instructions: Vec<Instruction>,
    /// The label of the block being written, and the position of its first piece.
    original: (Id, usize),
    /// The label of each block that was split, and of the piece that it ends in.
    last_pieces: Vec<(Id, Id)>,
    /// The scope and the line in effect. Both end with their block.
    debug_state: [Option<Instruction>; 2],
    /// This block's images and samplers.
    handles: Handles,
    /// The first id that may still be renamed.
    settled: Id,
    /// Whether every image that is loaded is in a descriptor, whatever its pointer was declared as.
    pub loads_only_descriptors: bool,
}

/// A branch with one arm per case, which all meet again.
pub struct Fork {
    arms: Ids,
    merge: Id,
    /// What each finished arm gave, and the piece that it ended in.
    results: SmallVec<[(Ids, Id); 2]>,
}

fn label(id: Id) -> Option<Instruction> {
    Some(instruction(Op::Label, None, Some(id), Vec::new()))
}

fn branch(target: Id) -> Instruction {
    instruction(Op::Branch, None, None, id_operands([target]))
}

fn selection_merge(merge: Id) -> Instruction {
    instruction(
        Op::SelectionMerge,
        None,
        None,
        vec![Operand::IdRef(merge), Operand::SelectionControl(spirv::SelectionControl::NONE)],
    )
}

/// Empties a list that is used again and again into one that has no room to spare.
#[inline]
pub fn harvest<T>(scratch: &mut Vec<T>) -> Vec<T> {
    if scratch.capacity() > 2 * LONG {
        return std::mem::take(scratch);
    }
    let mut exact = Vec::with_capacity(scratch.len());
    exact.append(scratch);
    exact
}

impl<'e, 'i, 'm> Body<'e, 'i, 'm> {
    pub fn new(editor: &'e mut Editor<'i, 'm>) -> Self {
        Self {
            settled: editor.index.module.header.bound,
            editor,
            blocks: Vec::new(),
            label: 0,
            instructions: Vec::new(),
            original: (0, 0),
            last_pieces: Vec::new(),
            debug_state: [None, None],
            handles: Handles::default(),
            loads_only_descriptors: false,
        }
    }

    #[inline]
    pub fn begin(&mut self, label: Id) {
        (self.label, self.original) = (label, (label, self.blocks.len()));
        self.debug_state.iter_mut().filter(|state| state.is_some()).for_each(|state| *state = None);
        self.handles.clear();
    }

    /// Forgets what has been written outside any block.
    pub fn clear(&mut self) {
        self.instructions.clear();
        self.begin(0);
    }

    /// Whether what is written now runs on every call, and not in an arm of a fork.
    pub fn is_in_entry_block(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Pages that stay untouched cost nothing, so this and the next leave room to grow.
    pub fn reserve_blocks(&mut self, count: usize) {
        self.blocks.reserve(if count > LONG { 2 * count } else { 0 });
    }

    pub fn reserve_instructions(&mut self, count: usize) {
        self.instructions.reserve(if count > LONG { 2 * count } else { 0 });
    }

    /// Whether nothing has been written, so that every value so far is a constant.
    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty() && self.instructions.is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, inst: Instruction) {
        self.editor.spend(1);
        if inst.is_extended() || inst.is_line() || !self.handles.is_empty() || makes_handle(self.editor, &inst) {
            return self.push_with_care(inst);
        }
        self.instructions.push(inst)
    }

    /// Follows debug scopes, and makes images again where they are out of reach.
    #[inline(never)]
    fn push_with_care(&mut self, mut inst: Instruction) {
        match (inst.op(), self.editor.debug_op(&inst)) {
            (_, Some(DebugOp::Scope)) => self.debug_state[0] = Some(inst.clone()),
            (_, Some(DebugOp::NoScope)) => self.debug_state[0] = None,
            (Op::Line, _) | (_, Some(DebugOp::Line)) => self.debug_state[1] = Some(inst.clone()),
            (Op::NoLine, _) | (_, Some(DebugOp::NoLine)) => self.debug_state[1] = None,
            (_, Some(DebugOp::FunctionDefinition)) if let Some(entry) = self.blocks.first_mut() => {
                entry.instructions.insert(entry.start(), inst);
                return;
            }
            _ => {}
        }
        // Until the block is split, all are at hand.
        if !self.handles.is_empty() && self.blocks.len() > self.original.1 {
            inst.uses_mut()
                .for_each(|id| *id = self.handles.remake(self.editor, *id, self.label, &mut self.instructions));
        }
        // A kernel's images are all arguments, which it may keep anywhere.
        if inst.op() != Op::Load
            || !self.editor.index.is_kernel && (self.loads_only_descriptors || !loads_variable(self.editor, &inst))
        {
            self.handles.note(self.editor, &inst, self.label);
        }
        self.instructions.push(inst);
    }

    /// Counts instructions that stay where they are as part of the result.
    pub fn keep(&mut self, count: usize) {
        self.editor.spend(count);
    }

    /// Emits an instruction with a fresh result.
    #[inline]
    pub fn emit(&mut self, op: Op, ty: Id, operands: Vec<Operand>) -> Id {
        let id = self.editor.fresh();
        self.push(instruction(op, Some(ty), Some(id), operands));
        id
    }

    #[inline]
    pub fn apply(&mut self, op: Op, ty: Id, operands: impl IntoIterator<Item = Id>) -> Id {
        self.emit(op, ty, id_operands(operands))
    }

    pub fn store(&mut self, address: Id, value: Id) {
        self.push(instruction(Op::Store, None, None, id_operands([address, value])));
    }

    /// From here on, the values made so far may be known elsewhere by their ids.
    pub fn settle(&mut self) {
        self.settled = self.editor.next_id();
    }

    /// Gives `value` the id `id` too: by renaming it if it was only just made, else by a copy.
    pub fn define_as(&mut self, id: Id, ty: Id, value: Id) {
        match self.instructions.last_mut() {
            Some(last) if last.id() == value && value >= self.settled && !self.handles.contains(value) => {
                last.result_id = Some(id)
            }
            _ => self.push(instruction(Op::CopyObject, Some(ty), Some(id), id_operands([value]))),
        }
    }

    pub fn mark_non_uniform(&mut self, id: Id) {
        if !self.editor.op_of(id).is_constant() {
            self.editor.flag(id, Decoration::NonUniform);
        }
    }

    pub(super) fn open_piece(&mut self) -> &mut Vec<Instruction> {
        &mut self.instructions
    }

    fn close_piece(&mut self) {
        self.blocks.push(Block { label: label(self.label), instructions: harvest(&mut self.instructions) });
    }

    fn restore_debug_state(&mut self) {
        for inst in self.debug_state.iter().flatten() {
            self.instructions
                .push(Instruction { result_id: inst.result_id.map(|_| self.editor.fresh()), ..inst.clone() });
        }
    }

    /// Branches on a 32-bit `selector`. The last case also takes every other value: `OpUnreachable`
    /// is not allowed as a default within a continue construct.
    pub fn fork(&mut self, selector: Id, cases: &[u32]) -> Fork {
        let fork = Fork {
            arms: cases.iter().map(|_| self.editor.fresh()).collect(),
            merge: self.editor.fresh(),
            results: SmallVec::new(),
        };
        let terminator = match (cases, fork.arms.as_slice()) {
            (&[case, _], &[first, second]) => {
                let (bool, case) = (self.editor.bool(), self.editor.uint(case));
                let condition = self.apply(Op::IEqual, bool, [selector, case]);
                instruction(Op::BranchConditional, None, None, id_operands([condition, first, second]))
            }
            (_, arms) => {
                let (default, others) = arms.split_last().map_or((fork.merge, arms), |(last, others)| (*last, others));
                let targets = cases
                    .iter()
                    .zip(others)
                    .flat_map(|(&case, &arm)| [Operand::LiteralBit32(case), Operand::IdRef(arm)]);
                instruction(
                    Op::Switch,
                    None,
                    None,
                    id_operands([selector, default]).into_iter().chain(targets).collect(),
                )
            }
        };
        self.instructions.extend(self.editor.index.is_structured.then(|| selection_merge(fork.merge)));
        self.instructions.push(terminator);
        self.close_piece();
        fork
    }

    /// Starts the fork's next arm.
    pub fn enter(&mut self, fork: &Fork) {
        self.editor.spend(2);
        self.label = fork.arms[fork.results.len()];
        self.restore_debug_state();
    }

    pub fn leave(&mut self, fork: &mut Fork, results: Ids) {
        fork.results.push((results, self.label));
        self.instructions.push(branch(fork.merge));
        self.close_piece();
    }

    /// Continues after the fork, with a phi for each of the arms' results.
    pub fn join(&mut self, fork: Fork, types: &[Id]) -> Ids {
        self.label = fork.merge;
        let incoming = |at: usize| fork.results.iter().flat_map(move |(results, piece)| [results[at], *piece]);
        let phis = types.iter().enumerate().map(|(at, &ty)| self.apply(Op::Phi, ty, incoming(at))).collect();
        self.restore_debug_state();
        phis
    }

    /// Ends the open piece with a branch to `target`.
    pub fn jump(&mut self, target: Id) {
        self.close_with([branch(target)]);
    }

    /// Ends the open piece with these instructions, the last of which is a terminator.
    pub fn close_with(&mut self, ending: impl IntoIterator<Item = Instruction>) {
        self.instructions.extend(ending);
        self.close_piece();
    }

    /// Goes on after [`Self::jump`] or [`Self::close_with`], in a piece with this label.
    pub fn resume(&mut self, label: Id) {
        self.label = label;
        self.restore_debug_state();
    }

    /// Ends the block, whose terminator has been pushed.
    pub fn end(&mut self) {
        let (header, first_piece) = self.original;
        if self.blocks.len() > first_piece {
            if let Some(at) = self.instructions.iter().rposition(|inst| inst.op() == Op::LoopMerge) {
                let merge = self.instructions.remove(at);
                self.restore_loop_header(merge);
            }
            if self.instructions.last().is_none_or(|terminator| terminator.successors().next().is_some()) {
                self.last_pieces.push((header, self.label));
            }
        }
        self.close_piece();
    }

    /// `OpLoopMerge` belongs in the piece that the back edge goes to.
    fn restore_loop_header(&mut self, mut merge: Instruction) {
        let (header, first_piece) = self.original;
        let Some(terminator) = self.instructions.pop() else { return };
        let exits = [merge.id_at(0), merge.id_at(1)];
        if exits[1] == header && terminator.successors().any(|target| target == header) {
            let latch = self.editor.fresh();
            merge.operands[1] = Operand::IdRef(latch);
            self.jump(latch);
            self.label = latch;
        } else if terminator.op() == Op::BranchConditional
            && !terminator.successors().any(|target| exits.contains(&target))
        {
            // No longer a loop header, it needs a merge block of its own. The arms never meet in it.
            let (unreachable, rest) = (self.editor.fresh(), self.editor.fresh());
            self.jump(rest);
            self.blocks.push(Block {
                label: label(unreachable),
                instructions: vec![instruction(Op::Unreachable, None, None, Vec::new())],
            });
            self.label = rest;
            self.instructions.push(selection_merge(unreachable));
        }
        self.instructions.push(terminator);
        let rest = self.editor.fresh();
        let first = &mut self.blocks[first_piece];
        let instructions = first.instructions.split_off(first.start());
        first.instructions.extend([merge, branch(rest)]);
        self.blocks.insert(first_piece + 1, Block { label: label(rest), instructions });
    }

    /// The blocks. `incoming` supplies the pairs of the phis that were pushed without any.
    pub fn finish(&mut self, incoming: &ScratchMap<Ids>) -> Vec<Block> {
        self.complete_phis(incoming);
        harvest(&mut self.blocks)
    }

    /// The same, in exchange for an empty list.
    #[inline]
    pub fn finish_into(&mut self, incoming: &ScratchMap<Ids>, blocks: &mut Vec<Block>) {
        self.complete_phis(incoming);
        std::mem::swap(blocks, &mut self.blocks);
    }

    #[inline]
    fn complete_phis(&mut self, incoming: &ScratchMap<Ids>) {
        if self.last_pieces.is_empty() && incoming.is_empty() {
            return;
        }
        self.last_pieces.sort_unstable();
        for phi in self.blocks.iter_mut().flat_map(|block| &mut block.instructions).filter(|inst| inst.op() == Op::Phi)
        {
            if phi.operands.is_empty() {
                phi.operands = id_operands(incoming.get(phi.id()).map_or(&[][..], |pairs| pairs).iter().copied());
            }
            for predecessor in phi.operands.iter_mut().skip(1).step_by(2).filter_map(Operand::id_ref_any_mut) {
                if let Ok(at) = self.last_pieces.binary_search_by_key(predecessor, |&(block, _)| block) {
                    *predecessor = self.last_pieces[at].1;
                }
            }
        }
        self.last_pieces.clear();
    }
}
