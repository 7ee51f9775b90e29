//! How a function's constructs nest. Blocks are named by their position.

use super::statement;
use crate::diag::Result;
use crate::edit;
use crate::ir::{Block, BlockExt, Id, Instruction, InstructionExt, Module, Op, successors};
use crate::passes::Context;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// What a block lies in.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    /// The merge block and the continue target of the innermost loop.
    pub loop_exits: Option<[Id; 2]>,
    /// The innermost switch, unless a loop lies between: its header, and the label of the case.
    pub case: Option<(usize, Id)>,
}

#[derive(Clone, Copy)]
pub enum Exit {
    Break,
    Continue,
}

impl Scope {
    pub fn target(self, exit: Exit) -> Option<Id> {
        self.loop_exits.map(|targets| targets[exit as usize])
    }
}

pub struct Structure {
    positions: FxHashMap<Id, usize>,
    /// The blocks that branches and merge instructions reach, each construct before its merge block.
    pub order: Vec<usize>,
    pub scopes: Vec<Option<Scope>>,
}

pub fn merge_of(block: &Block) -> Option<&Instruction> {
    block.instructions.iter().rev().nth(1).filter(|inst| inst.is_merge())
}

pub fn is_loop(block: &Block) -> bool {
    merge_of(block).is_some_and(|merge| merge.op() == Op::LoopMerge)
}

pub fn switch_of(block: &Block) -> Option<&Instruction> {
    block.instructions.last().filter(|last| last.op() == Op::Switch)
}

impl Structure {
    pub fn new(blocks: &[Block]) -> Self {
        let positions = blocks.iter().map(BlockExt::id).zip(0..).collect();
        let mut structure =
            Self { positions, order: Vec::with_capacity(blocks.len()), scopes: vec![None; blocks.len()] };
        structure.find_order(blocks);
        structure.find_scopes(blocks);
        structure
    }

    pub fn position(&self, label: Id) -> Option<usize> {
        self.positions.get(&label).copied()
    }

    /// A block's successors, then its continue target, then its merge block.
    fn followers(&self, block: &Block) -> SmallVec<[usize; 4]> {
        let mut followers = SmallVec::new();
        let declared = merge_of(block).into_iter().flat_map(|merge| merge.ids_from(0).rev());
        successors(block).chain(declared).filter_map(|label| self.position(label)).for_each(|at| followers.push(at));
        followers
    }

    fn find_order(&mut self, blocks: &[Block]) {
        let mut seen = vec![false; blocks.len()];
        let mut path = Vec::from_iter(blocks.first().map(|entry| (0, self.followers(entry))));
        while let Some((at, followers)) = path.last_mut() {
            seen[*at] = true;
            match followers.pop() {
                Some(next) if seen[next] => {}
                Some(next) => path.push((next, self.followers(&blocks[next]))),
                None => self.order.extend(path.pop().map(|done| done.0)),
            }
        }
        self.order.reverse();
    }

    fn find_scopes(&mut self, blocks: &[Block]) {
        for &at in &self.order {
            let (block, outer) = (&blocks[at], *self.scopes[at].get_or_insert_default());
            let mut place = |label: Id, scope: Scope| {
                self.positions.get(&label).inspect(|&&at| _ = self.scopes[at].get_or_insert(scope));
            };
            let mut inner = outer;
            if let Some(merge) = merge_of(block) {
                place(merge.id_at(0), outer);
                if merge.op() == Op::LoopMerge {
                    inner = Scope { loop_exits: Some([merge.id_at(0), merge.id_at(1)]), case: None };
                    place(merge.id_at(1), inner);
                }
            }
            for target in successors(block) {
                place(target, Scope { case: switch_of(block).map_or(inner.case, |_| Some((at, target))), ..inner });
            }
        }
    }

    /// Whether every block is reached, and stands after those that lead to it, back edges aside.
    fn is_in_order(&self, blocks: &[Block]) -> bool {
        let mut ranks = vec![0; blocks.len()];
        self.order.iter().enumerate().for_each(|(rank, &at)| ranks[at] = rank);
        let agrees = |at: usize| self.followers(&blocks[at]).into_iter().all(|to| (to > at) == (ranks[to] > ranks[at]));
        self.order.len() == blocks.len() && (0..blocks.len()).all(agrees)
    }
}

/// naga puts a block that nothing has named yet at the top level of the function, where it runs.
pub fn order_blocks(module: &mut Module, _: &mut Context) -> Result<bool> {
    let mut changed = false;
    for function in &mut module.functions {
        let structure = Structure::new(&function.blocks);
        if structure.is_in_order(&function.blocks) {
            continue;
        }
        changed = true;
        let mut old: Vec<_> = std::mem::take(&mut function.blocks).into_iter().map(Some).collect();
        function.blocks.extend(structure.order.iter().filter_map(|&at| old[at].take()));
        let gone: FxHashSet<Id> = old.iter().flatten().map(BlockExt::id).collect();
        function.blocks.iter_mut().flat_map(|block| &mut block.instructions).for_each(|inst| forget(inst, &gone));
    }
    if changed {
        edit::drop_dangling(module);
    }
    Ok(changed)
}

/// Takes from a phi the values that come from blocks that are `gone`.
fn forget(inst: &mut Instruction, gone: &FxHashSet<Id>) {
    if inst.op() == Op::Phi {
        let kept: Vec<Id> = inst.incoming().filter(|pair| !gone.contains(&pair.1)).flat_map(<[Id; 2]>::from).collect();
        let op = if kept.is_empty() { Op::Undef } else { Op::Phi };
        *inst = Instruction { result_type: inst.result_type, result_id: inst.result_id, ..statement(op, kept) };
    }
}
