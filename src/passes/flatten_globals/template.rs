//! Prepares each function once, however often it is copied.
//!
//! In a template, every call that is to be inlined is a *site*: the last instruction of a block but
//! for a branch to what follows. Copying the callee in then changes no phi and no construct.

use super::exits::{self, Dialect};
use super::plan::Plan;
use super::structure::Structure;
use crate::analysis::TypeSet;
use crate::diag::{Diagnostic, Result};
use crate::edit::{Body, Editor};
use crate::ir::{
    Block, BlockExt, Decoration, Defs, Function, FunctionExt, Id, Index, Instruction, InstructionExt, Op, Operand,
    Type, id_operands, instruction,
};
use crate::limits;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Templates {
    /// By function, for those that are inlined. Each has exactly one return.
    pub inlined: FxHashMap<Id, Vec<Block>>,
    /// By function, for those that stay and have sites.
    pub hosts: FxHashMap<Id, Vec<Block>>,
    /// New functions that do nothing but end the invocation.
    pub terminators: Vec<Function>,
}

pub fn block(label: Id, instructions: Vec<Instruction>) -> Block {
    Block { label: Some(instruction(Op::Label, None, Some(label), Vec::new())), instructions }
}

pub fn statement(op: Op, operands: impl IntoIterator<Item = Id>) -> Instruction {
    instruction(op, None, None, id_operands(operands))
}

impl Templates {
    pub fn new(editor: &mut Editor, plan: &Plan) -> Result<Self> {
        let index = editor.index;
        let structured = index.is_structured;
        let phi_operands = limits::growth(index.size);
        let dialect = Dialect { structured, storage_only: TypeSet::storage_only(index), phi_operands };
        let mut templates =
            Self { inlined: FxHashMap::default(), hosts: FxHashMap::default(), terminators: Vec::new() };
        // The functions of which some copy will lie in a continue construct.
        let mut in_continue = FxHashSet::default();
        for &at in plan.callers.bottom_up.iter().rev().filter(|&&at| plan.has_sites[at] || plan.is_inlined[at]) {
            let function = &index.module.functions[at];
            let is_site = |inst: &Instruction| {
                inst.op() == Op::FunctionCall && index.position(inst.id_at(0)).is_some_and(|at| plan.is_inlined[at])
            };
            let (id, is_in_continue) = (function.id(), in_continue.contains(&function.id()));
            if plan.stays[at] && plan.has_sites[at] {
                templates.hosts.insert(id, isolate_sites(editor, function.blocks.clone(), is_site));
            }
            if plan.is_inlined[at] {
                check_float_modes(index, id)?;
                let mut blocks = function.blocks.clone();
                if is_in_continue {
                    templates.remove_dead_ends(editor, function, &mut blocks)?;
                }
                // Sites come last, as unifying the exits may add code to the end of any block.
                let blocks = exits::unify(editor, function, blocks, &dialect)?;
                let blocks = if plan.has_sites[at] { isolate_sites(editor, blocks, is_site) } else { blocks };
                templates.inlined.insert(id, blocks);
            }
            if structured && plan.has_sites[at] {
                let blocks = if plan.is_inlined[at] { &templates.inlined[&id] } else { &templates.hosts[&id] };
                let positions = Structure::new(blocks).positions;
                let continues = |block: &&Block| positions.get(&block.id()).is_some_and(|found| found.in_continue);
                let code = blocks.iter().filter(|block| is_in_continue || continues(block));
                let sites = code.flat_map(|block| &block.instructions).filter(|inst| is_site(inst));
                in_continue.extend(sites.map(|site| site.id_at(0)));
            }
        }
        Ok(templates)
    }

    /// Every path through a continue construct must reach its end. So what ends the invocation moves
    /// to a function of its own, and a return that never runs takes its place.
    fn remove_dead_ends(&mut self, editor: &mut Editor, function: &Function, blocks: &mut [Block]) -> Result<()> {
        use Op::*;
        for block in blocks {
            let is_dead_end = |last: &mut Instruction| {
                last.successors().next().is_none() && !matches!(last.op(), Return | ReturnValue)
            };
            let Some(last) = block.instructions.pop_if(is_dead_end) else { continue };
            if !last.operands.is_empty() {
                let message = format!("Op{} cannot be inlined into a continue construct", last.class.opname);
                return Err(Diagnostic::unsupported("cannot-inline", message).at(editor.index.label(function.id())));
            }
            if last.op() != Unreachable {
                let (void, callee) = (editor.void(), self.terminator(editor, last));
                block.instructions.push(instruction(
                    FunctionCall,
                    Some(void),
                    Some(editor.fresh()),
                    id_operands([callee]),
                ));
            }
            block.instructions.push(match editor.kind(function.return_type()) {
                Type::Void => statement(Return, []),
                _ => statement(ReturnValue, [editor.undef(function.return_type())]),
            });
        }
        Ok(())
    }

    fn terminator(&mut self, editor: &mut Editor, last: Instruction) -> Id {
        if let Some(known) = self.terminators.iter().find(|known| known.body().any(|inst| inst.op() == last.op())) {
            return known.id();
        }
        let (void, id) = (editor.void(), editor.fresh());
        let control = Operand::FunctionControl(spirv::FunctionControl::NONE);
        let operands = vec![control, Operand::IdRef(editor.function_type(void, std::iter::empty()))];
        editor.name(id, format!("stow.{}", last.class.opname));
        self.terminators.push(Function {
            def: Some(instruction(Op::Function, Some(void), Some(id), operands)),
            parameters: Vec::new(),
            blocks: vec![block(editor.fresh(), vec![last])],
            end: Some(statement(Op::FunctionEnd, [])),
        });
        id
    }
}

/// In its caller, a function's arithmetic would follow the caller's modes.
fn check_float_modes(index: &Index, function: Id) -> Result<()> {
    use Decoration::*;
    let modes = [FunctionRoundingModeINTEL, FunctionDenormModeINTEL, FunctionFloatingPointModeINTEL];
    let Some(mode) = modes.into_iter().find(|&mode| index.has(function, mode)) else { return Ok(()) };
    let message = format!("a function with {mode:?} cannot be inlined");
    Err(Diagnostic::unsupported("cannot-inline", message).at(index.label(function)))
}

fn isolate_sites(editor: &mut Editor, blocks: Vec<Block>, is_site: impl Fn(&Instruction) -> bool) -> Vec<Block> {
    let mut body = Body::new(editor);
    for block in blocks {
        body.begin(block.id());
        for inst in block.instructions {
            let ends_piece = is_site(&inst);
            body.push(inst);
            if ends_piece {
                let after = body.editor.fresh();
                body.jump(after);
                body.resume(after);
            }
        }
        body.end();
    }
    body.finish(&Default::default())
}
