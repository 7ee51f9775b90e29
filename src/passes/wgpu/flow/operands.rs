//! naga carries a value out of its block in a variable. It cannot do so for a pointer or an image,
//! and forgets to for a few operands. Those are made again in the block that uses them.

use crate::edit::{self, Body, Editor};
use crate::ir::{BlockExt, Chain, Defs, Id, IdMap, Index, Instruction, InstructionExt, Op, Type};
use crate::passes::Context;
use crate::passes::wgpu::resources::image_operand;
use crate::passes::wgpu::rewrite::{Plan, Rewritten, keep, planned};
use rustc_hash::{FxHashMap, FxHashSet};

/// naga loses track of samplers and of row-major matrices in a copy.
pub fn drop_copies(index: &Index, _: &mut Context) -> Plan {
    let mut originals = FxHashMap::default();
    for copy in index.code_with(|op| op == Op::CopyObject) {
        if matches!(index.kind(copy.ty()), Type::Pointer(_) | Type::Handle) {
            originals.insert(copy.id(), originals.get(&copy.id_at(0)).copied().unwrap_or(copy.id_at(0)));
        }
    }
    if originals.is_empty() {
        return Ok(None);
    }
    planned(move |module| {
        for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
            block.instructions.retain(|inst| !originals.contains_key(&inst.id()));
        }
        edit::substitute(module, &originals);
        edit::drop_dangling(module);
    })
}

struct Homes<'i, 'm> {
    index: &'i Index<'m>,
    /// The block of each value that is not visible everywhere.
    blocks: IdMap<Id>,
}

impl<'i, 'm> Homes<'i, 'm> {
    fn new(index: &'i Index<'m>) -> Self {
        let mut blocks = IdMap::new(index.module.header.bound);
        for (number, block) in index.module.functions.iter().flat_map(|function| function.blocks.iter().enumerate()) {
            let confined = block.instructions.iter().filter(|inst| number > 0 || index.kind(inst.ty()) == Type::Handle);
            confined.filter_map(|inst| inst.result_id).for_each(|id| blocks[id] = block.id());
        }
        Self { index, blocks }
    }

    fn is_foreign(&self, id: Id, block: Id) -> bool {
        self.blocks[id] != 0 && self.blocks[id] != block
    }

    /// The definition of a pointer or image from another block.
    fn recipe(&self, id: Id, block: Id) -> Option<&'m Instruction> {
        self.is_foreign(id, block).then(|| self.index.get(id))?.filter(|def| {
            let makes_handle = matches!(def.op(), Op::Load | Op::SampledImage | Op::Image);
            Chain::of(def).is_some() || makes_handle && self.index.kind(def.ty()) == Type::Handle
        })
    }

    /// An operand from another block that naga would not carry over.
    fn overlooked(&self, inst: &Instruction, block: Id) -> Option<Id> {
        let operand = match inst.is_atomic() && inst.operands.len() == 4 {
            true => Some(inst.id_at(3)),
            false => image_operand(inst, spirv::ImageOperands::SAMPLE),
        };
        operand.filter(|&id| self.is_foreign(id, block))
    }

    fn has_strays(&self, inst: &Instruction, block: Id) -> bool {
        inst.op() != Op::Phi
            && inst.ids_from(0).any(|id| {
                self.is_foreign(id, block)
                    && (self.recipe(id, block).is_some() || self.overlooked(inst, block).is_some())
            })
    }

    /// Makes `id` again, after what it needs, and notes the new ids in `remade`.
    fn remake(&self, body: &mut Body, id: Id, block: Id, remade: &mut FxHashMap<Id, Id>) {
        let (mut pending, mut opened) = (vec![(id, false)], FxHashSet::default());
        while let Some((id, is_ready)) = pending.pop() {
            let Some(recipe) = self.recipe(id, block).filter(|_| !remade.contains_key(&id)) else { continue };
            if is_ready {
                let mut copy = recipe.clone();
                remade.insert(id, body.editor.fresh());
                edit::rename(&mut copy, remade);
                body.push(copy);
            } else if opened.insert(id) {
                pending.push((id, true));
                pending.extend(recipe.ids_from(0).map(|operand| (operand, false)));
            }
        }
    }
}

pub fn remake_operands(index: &Index, _: &mut Context) -> Plan {
    let homes = Homes::new(index);
    let has_strays = |function: &crate::ir::Function| {
        function.blocks.iter().any(|block| block.instructions.iter().any(|inst| homes.has_strays(inst, block.id())))
    };
    if !index.module.functions.iter().any(has_strays) {
        return Ok(None);
    }
    let (mut current, mut remade) = (0, FxHashMap::default());
    let rewritten = Rewritten::by_site(Editor::new(index), has_strays, |body, site| {
        if std::mem::replace(&mut current, site.block) != site.block {
            remade = FxHashMap::default();
        }
        let mut inst = site.inst.clone();
        if homes.has_strays(&inst, site.block) {
            inst.ids_from(0).for_each(|id| homes.remake(body, id, site.block, &mut remade));
            if let Some(id) = homes.overlooked(&inst, site.block) {
                remade.insert(id, body.apply(Op::CopyObject, index.type_of(id), [id]));
            }
            edit::rename(&mut inst, &remade);
        }
        keep(body, &inst)
    })?;
    rewritten.then(|module| {
        let mut pruner = edit::Pruner::default();
        module
            .functions
            .iter_mut()
            .for_each(|function| pruner.prune(&mut function.blocks, |inst| Chain::of(inst).is_some()));
    })
}
