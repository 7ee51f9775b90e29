//! Where each block of a shader's function lies among its constructs.

use crate::ir::{Block, BlockExt, Id, Instruction, InstructionExt, Op, successors};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy, Default)]
pub struct Position {
    /// The innermost loop around it. A header is in its own loop.
    pub in_loop: Option<usize>,
    pub in_continue: bool,
    pub in_construct: bool,
}

pub struct Loop {
    pub merge: Id,
    pub parent: Option<usize>,
    /// The loops within it have the numbers after its own, up to this one.
    last_inner: usize,
}

pub struct Structure {
    /// Only of the blocks that branches, merges or continue targets lead to.
    pub positions: FxHashMap<Id, Position>,
    pub loops: Vec<Loop>,
}

fn merge_of(block: &Block) -> Option<&Instruction> {
    block.instructions.iter().rfind(|inst| inst.is_merge())
}

/// The positions of the blocks that `edges` lead to from the first, in reverse postorder.
fn reverse_postorder(blocks: &[Block], edges: impl Fn(&Block) -> Vec<Id>) -> Vec<usize> {
    let mut unvisited: FxHashMap<Id, usize> = blocks.iter().map(BlockExt::id).zip(0..).skip(1).collect();
    let mut path = Vec::from_iter(blocks.first().map(|entry| (0, edges(entry).into_iter())));
    let mut order = Vec::new();
    while let Some((block, pending)) = path.last_mut() {
        match pending.find_map(|label| unvisited.remove(&label)) {
            Some(next) => path.push((next, edges(&blocks[next]).into_iter())),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Each block after its dominators, and each construct before its continue target and merge block.
fn structured_order(blocks: &[Block]) -> Vec<usize> {
    reverse_postorder(blocks, |block| {
        let mut targets: Vec<Id> = successors(block).collect();
        targets.reverse();
        merge_of(block).into_iter().flat_map(|merge| merge.ids_from(0)).chain(targets).collect()
    })
}

/// Puts blocks in an order that SPIR-V allows. Those that nothing leads to come last.
pub fn sort(blocks: Vec<Block>) -> Vec<Block> {
    let order = structured_order(&blocks);
    let mut blocks: Vec<_> = blocks.into_iter().map(Some).collect();
    let mut sorted: Vec<_> = order.into_iter().filter_map(|at| blocks[at].take()).collect();
    sorted.extend(blocks.into_iter().flatten());
    sorted
}

/// The labels of the blocks that can run.
pub fn reachable(blocks: &[Block]) -> FxHashSet<Id> {
    reverse_postorder(blocks, |block| successors(block).collect()).into_iter().map(|at| blocks[at].id()).collect()
}

impl Structure {
    /// A header comes before its construct, so it places its merge block and continue target before
    /// any branch to them could. All other blocks lie where their first predecessor does.
    pub fn new(blocks: &[Block]) -> Self {
        let (mut positions, mut loops) = (FxHashMap::<Id, Position>::default(), Vec::new());
        for block in structured_order(blocks).into_iter().map(|at| &blocks[at]) {
            let outside = *positions.entry(block.id()).or_default();
            let mut inside = outside;
            if let Some(merge) = merge_of(block) {
                positions.entry(merge.id_at(0)).or_insert(outside);
                inside.in_construct = true;
                if merge.op() == Op::LoopMerge {
                    inside.in_loop = Some(loops.len());
                    inside.in_continue |= merge.id_at(1) == block.id();
                    loops.push(Loop { merge: merge.id_at(0), parent: outside.in_loop, last_inner: loops.len() });
                    positions.insert(block.id(), inside);
                    positions.entry(merge.id_at(1)).or_insert(Position { in_continue: true, ..inside });
                }
            }
            for target in successors(block) {
                positions.entry(target).or_insert(inside);
            }
        }
        for inner in (0..loops.len()).rev() {
            if let Loop { parent: Some(parent), last_inner, .. } = loops[inner] {
                loops[parent].last_inner = loops[parent].last_inner.max(last_inner);
            }
        }
        Self { positions, loops }
    }

    pub fn loop_of(&self, block: Id) -> Option<usize> {
        self.positions.get(&block)?.in_loop
    }

    /// Whether a block is in a loop, however deeply.
    pub fn is_within(&self, block: Id, outer: usize) -> bool {
        self.loop_of(block).is_some_and(|inner| (outer..=self.loops[outer].last_inner).contains(&inner))
    }
}
