//! Switches and loop exits, in the shapes that naga reads rightly.
//!
//! - naga puts the default last, and lets a case fall only into the next one that is listed; WGSL has
//!   no falling through at all. Such a switch becomes a ladder of `if`s, inside a switch with one case.
//! - naga reads a branch from a switch to the end of the loop around it as leaving just the switch.
//!   It now sets a flag, which is tested after the switch.
//! - naga reads the back edge of a loop whose header is a merge block as another way out of that construct.

use super::locals::{append, demote, load, local};
use super::structure::{Exit, Structure, is_loop, merge_of, switch_of};
use super::{block, choice, statement};
use crate::diag::{Diagnostic, Result};
use crate::edit::Editor;
use crate::ir::{
    Block, Defs, Id, Index, Instruction, InstructionExt, Op, Operand, id_operands, instruction, successors,
};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, Rewritten};
use crate::passes::wgpu::values::Numbers;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;

pub fn restructure(index: &Index, _: &mut Context) -> Plan {
    let mut editor = Editor::new(index);
    let mut bodies = Vec::new();
    for (position, function) in index.module.functions.iter().enumerate() {
        refuse_unmerged(index, &function.blocks)?;
        let structure = Structure::new(&function.blocks);
        let tangled = tangled_switches(index, &function.blocks, &structure);
        if tangled.is_empty() && constructs_to_reroute(&function.blocks, &structure, Exit::Break).is_empty() {
            continue;
        }
        let selector_type =
            |&at: &usize| switch_of(&function.blocks[at]).map_or(0, |switch| index.type_of(switch.id_at(0)));
        let mut blocks = function.blocks.clone();
        demote(&mut editor, &mut blocks);
        let falls = falls(&blocks, &structure);
        for header in &tangled {
            build_ladder(&mut editor, &mut blocks, &structure, *header, selector_type(header), &falls)?;
        }
        // naga reads `continue` rightly, but Mesa 26.2 can miscompile one that leaves nested ladders.
        for exit in [Exit::Break, Exit::Continue] {
            blocks = sorted(blocks);
            reroute(&mut editor, &mut blocks, exit);
        }
        bodies.push((position, sorted(blocks)));
    }
    if bodies.is_empty() { Ok(None) } else { Rewritten::new(editor, bodies)?.plan() }
}

/// The input has not been validated, and what follows rewrites the instruction before a switch.
fn refuse_unmerged(index: &Index, blocks: &[Block]) -> Result<()> {
    let is_merged = |block: &Block| merge_of(block).is_some_and(|merge| merge.op() == Op::SelectionMerge);
    match blocks.iter().find_map(|block| switch_of(block).filter(|_| !is_merged(block))) {
        Some(switch) => {
            Err(Diagnostic::bad_input("invalid", "a switch has no OpSelectionMerge").at(index.locate(switch)))
        }
        None => Ok(()),
    }
}

fn sorted(mut blocks: Vec<Block>) -> Vec<Block> {
    Structure::new(&blocks).order.into_iter().map(|at| std::mem::take(&mut blocks[at])).collect()
}

fn retarget(block: &mut Block, from: Id, to: Id) {
    let terminator = block.instructions.last_mut().into_iter();
    terminator.flat_map(InstructionExt::uses_mut).filter(|id| **id == from).for_each(|id| *id = to);
}

fn case_of(structure: &Structure, at: usize) -> Option<(usize, Id)> {
    structure.scopes[at]?.case
}

/// For each case that falls through: the case that it falls into, and the blocks that branch there.
type Falls = FxHashMap<Id, (Id, Vec<usize>)>;

fn falls(blocks: &[Block], structure: &Structure) -> Falls {
    let mut falls = Falls::default();
    for &at in &structure.order {
        let Some((header, case)) = case_of(structure, at) else { continue };
        for target in successors(&blocks[at]).filter(|&target| target != case) {
            if structure.position(target).and_then(|to| case_of(structure, to)) == Some((header, target)) {
                falls.entry(case).or_insert((target, Vec::new())).1.push(at);
            }
        }
    }
    falls
}

fn tangled_switches(index: &Index, blocks: &[Block], structure: &Structure) -> Vec<usize> {
    let falls = falls(blocks, structure);
    let is_tangled = |&at: &usize| {
        let Some((switch, merge)) = switch_of(&blocks[at]).zip(merge_of(&blocks[at])) else { return false };
        let (default, merge) = (switch.id_at(1), merge.id_at(0));
        let is_case = |target| structure.position(target).and_then(|to| case_of(structure, to)) == Some((at, target));
        index.bits(index.type_of(switch.id_at(0))) == 64
            || default != merge && switch.ids_from(2).any(|target| target == default)
            || switch.successors().any(|target| target != merge && (!is_case(target) || falls.contains_key(&target)))
    };
    structure.order.iter().copied().filter(is_tangled).collect()
}

/// The targets of a switch other than its merge block, each just after the one that falls into it.
fn in_falling_order(switch: &Instruction, merge: Id, falls: &Falls) -> Result<Vec<Id>> {
    let mut seen = FxHashSet::default();
    let targets: Vec<Id> = switch.successors().filter(|&target| target != merge && seen.insert(target)).collect();
    let next = |case: &Id| falls.get(case).map(|fall| fall.0);
    let fallen_into: FxHashSet<Id> = targets.iter().filter_map(next).collect();
    let firsts = targets.iter().filter(|target| !fallen_into.contains(target));
    let order: Vec<Id> =
        firsts.flat_map(|&first| std::iter::successors(Some(first), next)).take(targets.len() + 1).collect();
    if order.len() != targets.len() {
        return Err(Diagnostic::bad_input("invalid", "the cases of a switch fall into one another in no single order"));
    }
    Ok(order)
}

/// Conditions, to be computed at the end of a block.
struct Tests<'e, 'i, 'm> {
    editor: &'e mut Editor<'i, 'm>,
    code: Vec<Instruction>,
}

impl Tests<'_, '_, '_> {
    fn test(&mut self, op: Op, operands: &[Id]) -> Id {
        let (bool, id) = (self.editor.bool(), self.editor.fresh());
        self.code.push(instruction(op, Some(bool), Some(id), id_operands(operands.iter().copied())));
        id
    }

    fn or(&mut self, earlier: Option<Id>, test: Id) -> Id {
        earlier.map_or(test, |earlier| self.test(Op::LogicalOr, &[earlier, test]))
    }

    /// For each target of a switch, whether the selector picks it.
    fn picks(&mut self, switch: &Instruction, selector_type: Id) -> FxHashMap<Id, Id> {
        let (mut picks, mut any) = (FxHashMap::default(), None);
        for pair in switch.operands.get(2..).unwrap_or_default().chunks_exact(2) {
            let (literal, target) = match *pair {
                [Operand::LiteralBit32(literal), Operand::IdRef(target)] => (literal.into(), target),
                [Operand::LiteralBit64(literal), Operand::IdRef(target)] => (literal, target),
                _ => continue,
            };
            let literal = self.editor.constant(selector_type, literal);
            let matches = self.test(Op::IEqual, &[switch.id_at(0), literal]);
            picks.insert(target, self.or(picks.get(&target).copied(), matches));
            any = Some(self.or(any, matches));
        }
        let any = any.unwrap_or_else(|| self.editor.boolean(false));
        let (default, none) = (switch.id_at(1), self.test(Op::LogicalNot, &[any]));
        picks.insert(default, self.or(picks.get(&default).copied(), none));
        picks
    }
}

fn build_ladder(
    editor: &mut Editor,
    blocks: &mut Vec<Block>,
    structure: &Structure,
    header: usize,
    selector_type: Id,
    falls: &Falls,
) -> Result<()> {
    let Some((switch, merge)) = switch_of(&blocks[header]).cloned().zip(merge_of(&blocks[header])) else {
        return Ok(());
    };
    let merge = merge.id_at(0);
    let is_own = |case: Id| structure.position(case).and_then(|at| case_of(structure, at)) == Some((header, case));
    let mut tests = Tests { editor, code: Vec::new() };
    let picks = tests.picks(&switch, selector_type);
    let (zero, first) = (tests.editor.uint(0), tests.editor.fresh());
    let (mut rung, mut falling) = (first, None);
    for target in in_falling_order(&switch, merge, falls)? {
        // A case that does not fall through has left the switch, so it is never met again here.
        let (runs, next) = (tests.or(falling.take(), picks.get(&target).copied().unwrap_or(0)), tests.editor.fresh());
        if let Some((into, sources)) = falls.get(&target).filter(|_| is_own(target)) {
            sources.iter().for_each(|&at| retarget(&mut blocks[at], *into, next));
            falling = Some(runs);
        }
        blocks.push(block(std::mem::replace(&mut rung, next), choice(runs, target, next)));
    }
    blocks.push(block(rung, [statement(Op::Branch, [merge])]));
    append(&mut blocks[header], tests.code);
    blocks[header].instructions.pop();
    blocks[header].instructions.push(statement(Op::Switch, [zero, first]));
    Ok(())
}

/// The header of the switch that a block leaves by an exit of the loop around it.
fn escape(blocks: &[Block], structure: &Structure, at: usize, kind: Exit) -> Option<usize> {
    let scope = structure.scopes[at]?;
    let ((header, _), exit) = scope.case.zip(scope.target(kind))?;
    successors(&blocks[at]).any(|target| target == exit).then_some(header)
}

/// The headers of the constructs that need a merge block of their own.
fn constructs_to_reroute(blocks: &[Block], structure: &Structure, kind: Exit) -> BTreeSet<usize> {
    let merges_at_loop = |&at: &usize| {
        let merge = merge_of(&blocks[at]).and_then(|merge| structure.position(merge.id_at(0)));
        merge.is_some_and(|merge| is_loop(&blocks[merge]))
    };
    let escaped = structure.order.iter().filter_map(|&at| escape(blocks, structure, at, kind));
    structure.order.iter().copied().filter(merges_at_loop).chain(escaped).collect()
}

/// Needs: the blocks are sorted, so inner constructs have later headers, and back edges go up.
fn reroute(editor: &mut Editor, blocks: &mut Vec<Block>, kind: Exit) {
    let structure = Structure::new(blocks);
    let mut pending = constructs_to_reroute(blocks, &structure, kind);
    let mut sources = FxHashMap::<Id, Vec<usize>>::default();
    let mut escapes = FxHashMap::<usize, Vec<usize>>::default();
    for (at, block) in blocks.iter().enumerate() {
        let forward: BTreeSet<Id> = successors(block).filter(|&target| structure.position(target) > Some(at)).collect();
        forward.into_iter().for_each(|target| sources.entry(target).or_default().push(at));
        escape(blocks, &structure, at, kind).inspect(|&header| escapes.entry(header).or_default().push(at));
    }
    let mut flags = Vec::new();
    while let Some(header) = pending.pop_last() {
        let (at, merge) = (blocks[header].instructions.len() - 2, editor.fresh());
        let old_merge = blocks[header].instructions[at].id_at(0);
        blocks[header].instructions[at].operands[0] = Operand::IdRef(merge);
        sources.remove(&old_merge).into_iter().flatten().for_each(|at| retarget(&mut blocks[at], old_merge, merge));
        let scope = structure.scopes[header].unwrap_or_default();
        let Some((escapers, exit)) = escapes.remove(&header).zip(scope.target(kind)) else {
            blocks.push(block(merge, [statement(Op::Branch, [old_merge])]));
            continue;
        };
        let (bool, no) = (editor.bool(), editor.boolean(false));
        let (flag, is_set) = (local(editor, bool), editor.fresh());
        append(&mut blocks[header], [statement(Op::Store, [flag.id(), no])]);
        escapers.into_iter().for_each(|at| leave_by_flag(editor, &mut blocks[at], exit, flag.id(), merge));
        // The test itself takes the exit: perhaps from a further switch.
        sources.entry(exit).or_default().push(blocks.len());
        if let Some((outer, _)) = scope.case {
            escapes.entry(outer).or_default().push(blocks.len());
            pending.insert(outer);
        }
        let test = [load(bool, is_set, flag.id()), statement(Op::BranchConditional, [is_set, exit, old_merge])];
        blocks.push(block(merge, test));
        flags.push(flag);
    }
    blocks[0].instructions.splice(..0, flags);
}

/// Makes a block that may go to `exit` go to `merge` instead, with `flag` saying whether it would have.
fn leave_by_flag(editor: &mut Editor, block: &mut Block, exit: Id, flag: Id, merge: Id) {
    let (targets, condition) =
        (Vec::from_iter(successors(block)), block.instructions.last().map_or(0, |it| it.id_at(0)));
    let mut tests = Tests { editor, code: Vec::new() };
    let leaves = match targets[..] {
        [_, otherwise] if otherwise != exit => condition,
        [then, _] if then != exit => tests.test(Op::LogicalNot, &[condition]),
        _ => tests.editor.boolean(true),
    };
    append(block, tests.code.into_iter().chain([statement(Op::Store, [flag, leaves])]));
    retarget(block, exit, merge);
    if successors(block).all(|target| target == merge) && merge_of(block).is_none() {
        block.instructions.pop();
        block.instructions.push(statement(Op::Branch, [merge]));
    }
}
