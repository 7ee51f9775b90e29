//! An image or sampler must be used in the block that makes it. Once blocks are split, it is made again.

use super::Editor;
use crate::ir::{Defs, Id, Instruction, InstructionExt, Op, holds_descriptors};
use rustc_hash::FxHashMap;

/// How many instructions one use is made again from.
const STEPS: usize = 16;

/// How each image and sampler was made, and in which block.
#[derive(Default)]
pub struct Handles(FxHashMap<Id, (Id, Instruction)>);

/// Whether it makes an image or sampler from its operands.
#[inline(always)]
pub fn makes_handle(defs: &impl Defs, inst: &Instruction) -> bool {
    matches!(inst.op(), Op::Load | Op::SampledImage | Op::Image | Op::CopyObject) && defs.is_handle(inst.ty())
}

/// Whether it loads from anything but a descriptor, and so might find another image a second time.
pub fn loads_variable(defs: &impl Defs, inst: &Instruction) -> bool {
    inst.op() == Op::Load && defs.pointer_of(inst.id_at(0)).is_some_and(|pointer| !holds_descriptors(pointer.class))
}

impl Handles {
    #[inline]
    pub fn note(&mut self, defs: &impl Defs, inst: &Instruction, block: Id) {
        if makes_handle(defs, inst) {
            self.0.insert(inst.id(), (block, inst.clone()));
        }
    }

    pub fn contains(&self, id: Id) -> bool {
        self.0.contains_key(&id)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// What `block` may use in place of `id`, after what this adds to its `code`.
    pub fn remake(&self, editor: &mut Editor, id: Id, block: Id, code: &mut Vec<Instruction>) -> Id {
        self.remake_within(editor, id, block, code, &mut { STEPS })
    }

    fn remake_within(
        &self,
        editor: &mut Editor,
        id: Id,
        block: Id,
        code: &mut Vec<Instruction>,
        steps: &mut usize,
    ) -> Id {
        let Some((_, mut recipe)) = self.0.get(&id).filter(|(made_in, _)| *made_in != block && *steps > 0).cloned()
        else {
            return id;
        };
        *steps -= 1;
        recipe.uses_mut().for_each(|used| *used = self.remake_within(editor, *used, block, code, steps));
        let remade = editor.fresh_like(id);
        code.push(Instruction { result_id: Some(remade), ..recipe });
        remade
    }
}
