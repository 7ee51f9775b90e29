//! Puts the values that cross blocks in variables, so that branches can be changed freely.
//! naga does the same to phis, so this costs little.

use super::statement;
use super::structure::merge_of;
use crate::edit::{self, Editor};
use crate::ir::{
    Block, BlockExt, Id, Instruction, InstructionExt, Op, Operand, StorageClass, id_operands, instruction,
};
use rustc_hash::FxHashMap;

/// A new Function variable's declaration.
pub fn local(editor: &mut Editor, ty: Id) -> Instruction {
    let pointer = editor.pointer_type(StorageClass::Function, ty);
    instruction(Op::Variable, Some(pointer), Some(editor.fresh()), vec![Operand::StorageClass(StorageClass::Function)])
}

pub fn load(ty: Id, result: Id, variable: Id) -> Instruction {
    instruction(Op::Load, Some(ty), Some(result), id_operands([variable]))
}

/// Adds instructions just before a block's merge instruction or terminator.
pub fn append(block: &mut Block, instructions: impl IntoIterator<Item = Instruction>) {
    let end = block.instructions.len().saturating_sub(1 + usize::from(merge_of(block).is_some()));
    block.instructions.splice(end..end, instructions);
}

/// Needs: no pointer or image is used outside its block, unless that is the first.
pub fn demote(editor: &mut Editor, blocks: &mut [Block]) {
    let mut variables = Vec::new();
    demote_phis(editor, blocks, &mut variables);
    demote_values(editor, blocks, &mut variables);
    blocks[0].instructions.splice(..0, variables);
}

fn demote_phis(editor: &mut Editor, blocks: &mut [Block], variables: &mut Vec<Instruction>) {
    let mut stores = FxHashMap::<Id, Vec<_>>::default();
    for phi in blocks.iter_mut().flat_map(|block| &mut block.instructions).filter(|inst| inst.op() == Op::Phi) {
        let variable = local(editor, phi.ty());
        for (value, from) in phi.incoming() {
            stores.entry(from).or_default().push(statement(Op::Store, [variable.id(), value]));
        }
        *phi = load(phi.ty(), phi.id(), variable.id());
        variables.push(variable);
    }
    for block in blocks {
        append(block, stores.remove(&block.id()).unwrap_or_default());
    }
}

fn demote_values(editor: &mut Editor, blocks: &mut [Block], variables: &mut Vec<Instruction>) {
    // The first block goes on dominating all others.
    let later = blocks.iter().enumerate().skip(1);
    let homes: FxHashMap<Id, (usize, Id)> = later
        .flat_map(|(at, block)| {
            block.instructions.iter().filter_map(move |inst| Some((inst.result_id?, (at, inst.ty()))))
        })
        .collect();
    let mut holders = FxHashMap::default();
    let mut stores = vec![Vec::new(); blocks.len()];
    for (at, block) in blocks.iter_mut().enumerate() {
        let (mut loads, mut loaded) = (Vec::new(), FxHashMap::default());
        for id in block.instructions.iter().flat_map(|inst| inst.ids_from(0)) {
            let Some(&(home, ty)) = homes.get(&id).filter(|home| home.0 != at && !loaded.contains_key(&id)) else {
                continue;
            };
            let holder = *holders.entry(id).or_insert_with(|| {
                let variable = local(editor, ty);
                let holder = variable.id();
                stores[home].push(statement(Op::Store, [holder, id]));
                variables.push(variable);
                holder
            });
            loaded.insert(id, editor.fresh());
            loads.push(load(ty, loaded[&id], holder));
        }
        block.instructions.iter_mut().for_each(|inst| edit::rename(inst, &loaded));
        block.instructions.splice(..0, loads);
    }
    blocks.iter_mut().zip(stores).for_each(|(block, stores)| append(block, stores));
}
