//! Keeps values usable after a loop that gains a new way out.
//!
//! A value made in such a loop no longer dominates what follows it. So it goes through a variable,
//! or, if no variable may hold it, is made again where it is used.

use super::structure::Structure;
use super::template::statement;
use crate::analysis::TypeSet;
use crate::diag::{Diagnostic, Result};
use crate::edit::{Editor, loads_variable, makes_handle};
use crate::ir::{
    Block, BlockExt, Chain, Defs, Function, FunctionExt, Id, Instruction, InstructionExt, Op, Operand, StorageClass,
    Type, id_operands, instruction,
};
use rustc_hash::FxHashMap;

/// The most instructions that one use of a pointer or image is made again from.
const REMADE_PER_USE: u32 = 64;

struct Spiller<'a, 'i, 'm> {
    editor: &'a mut Editor<'i, 'm>,
    structure: &'a Structure,
    /// The values made in the loops that change, each with the innermost such loop.
    made_in: FxHashMap<Id, (usize, Instruction)>,
    slots: FxHashMap<Id, Id>,
    variables: Vec<Instruction>,
    remade: u32,
}

/// `changes` says which loops gain a way out. All loops around such a one do too.
pub fn spill(
    editor: &mut Editor,
    function: &Function,
    blocks: &mut [Block],
    structure: &Structure,
    storage_only: &TypeSet,
    changes: impl Fn(usize) -> bool,
) -> Result<()> {
    let mut nearest = Vec::<Option<usize>>::new();
    for (number, found) in structure.loops.iter().enumerate() {
        nearest.push(if changes(number) { Some(number) } else { found.parent.and_then(|parent| nearest[parent]) });
    }
    let mut made_in = FxHashMap::default();
    for block in blocks.iter() {
        if let Some(number) = structure.loop_of(block.id()).and_then(|number| nearest[number]) {
            let values = block.instructions.iter().filter(|inst| inst.result_id.is_some());
            made_in.extend(values.map(|inst| (inst.id(), (number, inst.clone()))));
        }
    }
    let mut spiller =
        Spiller { editor, structure, made_in, slots: FxHashMap::default(), variables: Vec::new(), remade: 0 };
    let refuse = |error: Diagnostic, editor: &Editor| error.at(editor.index.label(function.id()));
    // By block: what its successors' phis need.
    let mut for_phis = FxHashMap::<Id, Vec<Instruction>>::default();
    for block in blocks.iter_mut().filter(|block| structure.positions.contains_key(&block.id())) {
        spiller.reload_uses(block, &mut for_phis).map_err(|error| refuse(error, spiller.editor))?;
    }
    if let Some(variable) = spiller.variables.iter().find(|variable| {
        spiller.editor.pointer(variable.ty()).is_some_and(|pointer| storage_only.contains(pointer.pointee))
    }) {
        let ty = spiller.editor.index.type_name(spiller.editor.pointer(variable.ty()).map_or(0, |found| found.pointee));
        return Err(refuse(unkeepable(&format!("a {ty}, which the module may only load and store,")), spiller.editor));
    }
    for block in blocks.iter_mut() {
        let end = end_of(block);
        block.instructions.splice(end..end, for_phis.remove(&block.id()).unwrap_or_default());
        spiller.store_definitions(block);
    }
    blocks[0].instructions.splice(..0, spiller.variables);
    Ok(())
}

/// Where a block's merge instruction and terminator start.
fn end_of(block: &Block) -> usize {
    block.instructions.iter().rposition(InstructionExt::is_merge).unwrap_or(block.instructions.len().saturating_sub(1))
}

fn unkeepable(what: &str) -> Diagnostic {
    Diagnostic::unsupported("cannot-inline", format!("{what} is made in a loop that returns early, and used after it"))
        .with_help("make the value again after the loop")
}

impl Spiller<'_, '_, '_> {
    fn reload_uses(&mut self, block: &mut Block, for_phis: &mut FxHashMap<Id, Vec<Instruction>>) -> Result<()> {
        let (label, end) = (block.id(), end_of(block));
        let (mut code, mut ending) = (Vec::new(), Vec::new());
        for (at, mut inst) in std::mem::take(&mut block.instructions).into_iter().enumerate() {
            if inst.op() == Op::Phi {
                for (pair, (value, from)) in inst.incoming().enumerate().collect::<Vec<_>>() {
                    self.remade = 0;
                    inst.operands[2 * pair] =
                        Operand::IdRef(self.reload(value, from, for_phis.entry(from).or_default())?);
                }
            } else if self.editor.is_informative(&inst) && inst.ids_from(0).any(|id| self.is_cut_off(id, label)) {
                continue;
            } else {
                for id in inst.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
                    self.remade = 0;
                    *id = self.reload(*id, label, &mut code)?;
                }
            }
            if at < end {
                code.push(inst)
            } else {
                ending.push(inst)
            }
            self.editor.check_growth()?;
        }
        block.instructions = code;
        block.instructions.extend(ending);
        Ok(())
    }

    fn is_cut_off(&self, value: Id, block: Id) -> bool {
        self.made_in.get(&value).is_some_and(|&(number, _)| !self.structure.is_within(block, number))
    }

    /// What `block` may use in place of `value`.
    fn reload(&mut self, value: Id, block: Id, code: &mut Vec<Instruction>) -> Result<Id> {
        if !self.is_cut_off(value, block) {
            return Ok(value);
        }
        let mut recipe = self.made_in[&value].1.clone();
        let (ty, id) = (recipe.ty(), self.editor.fresh_like(value));
        let is_remade = match self.editor.kind(ty) {
            Type::Pointer(pointer) if pointer.class != StorageClass::PhysicalStorageBuffer => {
                Chain::of(&recipe).is_some() || matches!(recipe.op(), Op::CopyObject | Op::ImageTexelPointer)
            }
            Type::Handle if loads_variable(self.editor, &recipe) => false,
            Type::Handle if makes_handle(self.editor, &recipe) => true,
            Type::Handle => return Err(unkeepable("an image or sampler")),
            _ => false,
        };
        if is_remade {
            self.remade += 1;
            if self.remade > REMADE_PER_USE {
                return Err(unkeepable(&format!("a chain of more than {REMADE_PER_USE} pointers")));
            }
            for operand in recipe.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
                *operand = self.reload(*operand, block, code)?;
            }
            code.push(Instruction { result_id: Some(id), ..recipe });
        } else {
            code.push(instruction(Op::Load, Some(ty), Some(id), id_operands([self.slot(value, ty)])));
        }
        Ok(id)
    }

    fn slot(&mut self, value: Id, ty: Id) -> Id {
        *self.slots.entry(value).or_insert_with(|| {
            let (id, pointer) = (self.editor.fresh(), self.editor.pointer_type(StorageClass::Function, ty));
            let class = vec![Operand::StorageClass(StorageClass::Function)];
            self.variables.push(instruction(Op::Variable, Some(pointer), Some(id), class));
            id
        })
    }

    /// At the end of its block, each value is made, and no other block has used it yet.
    fn store_definitions(&self, block: &mut Block) {
        let slot_of = |inst: &Instruction| Some(statement(Op::Store, [*self.slots.get(&inst.id())?, inst.id()]));
        let stores: Vec<_> = block.instructions.iter().filter_map(slot_of).collect();
        let end = end_of(block);
        block.instructions.splice(end..end, stores);
    }
}
