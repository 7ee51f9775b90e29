//! Gives a function one return, outside every construct, so that a branch can take its place.
//!
//! A shader's body goes into a loop that runs once, and each return becomes a break. A break leaves
//! only the innermost loop, so each loop that holds a return gets a *landing*: a new merge block,
//! where a flag says whether to go on to the old one or to break again.

use super::spill::spill;
use super::structure::{self, Structure};
use super::template::{block, statement};
use crate::analysis::TypeSet;
use crate::diag::{Diagnostic, Result};
use crate::edit::Editor;
use crate::ir::{
    Block, BlockExt, Defs, Function, FunctionExt, Id, Instruction, InstructionExt, Op, Operand, Type, id_operands,
    instruction, successors,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// A block that returns, or is on its way to, and the value. That is 0 for none.
type Arrival = (Id, Id);

fn returns(block: &Block) -> bool {
    block.instructions.last().is_some_and(|last| matches!(last.op(), Op::Return | Op::ReturnValue))
}

/// What the module is like.
pub struct Dialect {
    pub structured: bool,
    pub storage_only: TypeSet,
    /// The most that one function's new phis may have.
    pub phi_operands: usize,
}

pub fn unify(
    editor: &mut Editor,
    function: &Function,
    mut blocks: Vec<Block>,
    dialect: &Dialect,
) -> Result<Vec<Block>> {
    let structure = Structure::new(&blocks);
    for block in blocks.iter_mut().filter(|block| returns(block) && !structure.positions.contains_key(&block.id())) {
        block.instructions.pop();
        block.instructions.push(statement(Op::Unreachable, []));
    }
    let returning: Vec<Id> = blocks.iter().filter(|block| returns(block)).map(BlockExt::id).collect();
    if matches!(returning[..], [only] if !dialect.structured || !structure.positions[&only].in_construct) {
        return Ok(blocks);
    }
    let mut landings = vec![None; structure.loops.len()];
    // A kernel's merge instructions are only hints.
    for label in returning.into_iter().filter(|_| dialect.structured) {
        let mut around = structure.loop_of(label);
        while let Some(number) = around.filter(|&number| landings[number].is_none()) {
            (landings[number], around) = (Some(editor.fresh()), structure.loops[number].parent);
        }
    }
    if landings.iter().any(Option::is_some) {
        spill(editor, function, &mut blocks, &structure, &dialect.storage_only, |number| landings[number].is_some())?;
    }
    let ty = Some(function.return_type()).filter(|&ty| editor.kind(ty) != Type::Void);
    let exit = editor.fresh();
    let mut unifier = Unifier { editor, structure, landings, exit, ty, arrivals: FxHashMap::default(), operands: 0 };
    unifier.redirect(&mut blocks, dialect.phi_operands)?;
    let mut last = Vec::new();
    let arrivals = unifier.arrivals.remove(&exit).unwrap_or_default();
    let value = ty.map(|ty| unifier.phi(&mut last, ty, arrivals));
    last.push(statement(if value.is_some() { Op::ReturnValue } else { Op::Return }, value));
    blocks.push(block(exit, last));
    if !dialect.structured {
        return Ok(blocks);
    }
    let ([entry, header, latch], first) = ([(); 3].map(|()| editor.fresh()), blocks[0].id());
    let mut merge = statement(Op::LoopMerge, [exit, latch]);
    merge.operands.push(Operand::LoopControl(spirv::LoopControl::NONE));
    blocks.insert(0, block(entry, vec![statement(Op::Branch, [header])]));
    blocks.push(block(header, vec![merge, statement(Op::Branch, [first])]));
    blocks.push(block(latch, vec![statement(Op::Branch, [header])]));
    Ok(structure::sort(blocks))
}

struct Unifier<'e, 'i, 'm> {
    editor: &'e mut Editor<'i, 'm>,
    structure: Structure,
    /// By loop.
    landings: Vec<Option<Id>>,
    exit: Id,
    ty: Option<Id>,
    /// By landing or exit.
    arrivals: FxHashMap<Id, Vec<Arrival>>,
    /// How many operands the new phis have.
    operands: usize,
}

impl Unifier<'_, '_, '_> {
    /// Where a return goes from a loop, or from outside all loops. Records that it does.
    fn leave(&mut self, from: Option<usize>, arrival: Arrival) -> Id {
        let target = from.and_then(|number| self.landings[number]).unwrap_or(self.exit);
        self.arrivals.entry(target).or_default().push(arrival);
        target
    }

    fn phi(&mut self, code: &mut Vec<Instruction>, ty: Id, incoming: Vec<Arrival>) -> Id {
        self.operands += 2 * incoming.len();
        if incoming.is_empty() {
            return self.editor.undef(ty);
        }
        let id = self.editor.fresh();
        let pairs = incoming.into_iter().flat_map(|(block, value)| [value, block]);
        code.push(instruction(Op::Phi, Some(ty), Some(id), id_operands(pairs)));
        id
    }

    fn redirect(&mut self, blocks: &mut Vec<Block>, allowed: usize) -> Result<()> {
        let reachable = structure::reachable(blocks);
        let mut breakers = vec![Vec::new(); self.landings.len()];
        for block in blocks.iter_mut() {
            let (label, around) = (block.id(), self.structure.loop_of(block.id()));
            if returns(block) {
                let value = block.instructions.pop().map_or(0, |last| last.id_at(0));
                block.instructions.push(statement(Op::Branch, [self.leave(around, (label, value))]));
            } else if let Some((number, landing)) = around.and_then(|number| Some((number, self.landings[number]?))) {
                let merge = self.structure.loops[number].merge;
                breakers[number].extend(successors(block).any(|target| target == merge).then_some(label));
                let branches = block.instructions.iter_mut().filter(|inst| inst.op() != Op::Phi);
                branches.flat_map(InstructionExt::uses_mut).filter(|id| **id == merge).for_each(|id| *id = landing);
            }
        }
        let positions: FxHashMap<Id, usize> = blocks.iter().map(BlockExt::id).zip(0..).collect();
        for (number, breakers) in breakers.into_iter().enumerate().rev() {
            let merge = positions.get(&self.structure.loops[number].merge);
            if let Some((landing, &merge)) = self.landings[number].zip(merge) {
                let is_left = breakers.iter().any(|breaker| reachable.contains(breaker));
                let added = self.land(number, landing, &mut blocks[merge], &breakers, is_left, allowed)?;
                blocks.extend(added);
            }
        }
        Ok(())
    }

    /// The blocks of a loop's landing. `is_left` says whether any of the `breakers` can run.
    fn land(
        &mut self,
        number: usize,
        landing: Id,
        merge: &mut Block,
        breakers: &[Id],
        is_left: bool,
        allowed: usize,
    ) -> Result<Vec<Block>> {
        let (parent, after) = (self.structure.loops[number].parent, merge.id());
        let (arrivals, mut code) = (self.arrivals.remove(&landing).unwrap_or_default(), Vec::new());
        let value = self.ty.map_or(0, |ty| {
            let undefined = self.editor.undef(ty);
            let others = breakers.iter().map(|&breaker| (breaker, undefined));
            self.phi(&mut code, ty, others.chain(arrivals.iter().copied()).collect())
        });
        let is_breaker: FxHashSet<Id> = breakers.iter().copied().collect();
        for phi in merge.instructions.iter_mut().filter(|inst| inst.op() == Op::Phi) {
            let (mut moved, mut kept): (Vec<Arrival>, Vec<Arrival>) =
                phi.incoming().map(|(value, from)| (from, value)).partition(|(from, _)| is_breaker.contains(from));
            if is_left {
                let undefined = self.editor.undef(phi.ty());
                moved.extend(arrivals.iter().map(|&(from, _)| (from, undefined)));
                kept.push((landing, self.phi(&mut code, phi.ty(), moved)));
            }
            phi.operands = id_operands(kept.into_iter().flat_map(|(from, value)| [value, from]));
            if self.operands > allowed {
                return Err(Diagnostic::limit(format!("early returns would need more than {allowed} phi operands")));
            }
        }
        if is_left {
            let [no, yes] = [false, true].map(|value| self.editor.boolean(value));
            let flags = breakers.iter().map(|&from| (from, no)).chain(arrivals.iter().map(|&(from, _)| (from, yes)));
            let bool = self.editor.bool();
            let returned = self.phi(&mut code, bool, flags.collect());
            code.push(statement(Op::BranchConditional, [returned, self.leave(parent, (landing, value)), after]));
            return Ok(vec![block(landing, code)]);
        }
        // Nothing ever came to the old merge block, and what follows it may rely on that. It stays
        // in the function's structure as the merge block of a switch that always breaks.
        let (orphans, rest): (Vec<_>, Vec<_>) = std::mem::take(&mut merge.instructions)
            .into_iter()
            .partition(|inst| inst.op() == Op::Phi && inst.operands.is_empty());
        merge.instructions = rest;
        let undefined = orphans.iter().map(|phi| instruction(Op::Undef, phi.result_type, phi.result_id, Vec::new()));
        let start = merge.start();
        merge.instructions.splice(start..start, undefined);
        let (onward, mut selection) = (self.editor.fresh(), statement(Op::SelectionMerge, [after]));
        selection.operands.push(Operand::SelectionControl(spirv::SelectionControl::NONE));
        code.extend([selection, statement(Op::Switch, [self.editor.uint(0), onward])]);
        let branch = statement(Op::Branch, [self.leave(parent, (onward, value))]);
        Ok(vec![block(landing, code), block(onward, vec![branch])])
    }
}
