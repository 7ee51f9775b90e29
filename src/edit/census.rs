//! Which ids the functions use and define.

use crate::ir::{Block, BlockExt, Function, FunctionExt, Id, IdMap, Instruction, InstructionExt, Module};

pub struct Census {
    pub(super) used: IdMap<bool>,
    pub(super) defined: IdMap<bool>,
}

impl Census {
    pub fn new(bound: Id) -> Self {
        Self { used: IdMap::new(bound), defined: IdMap::new(bound) }
    }

    pub fn of(module: &Module) -> Self {
        let mut census = Self::new(module.header.bound);
        module.functions.iter().for_each(|function| census.add(function));
        census
    }

    /// It costs least while the function is still in the cache.
    pub fn add(&mut self, function: &Function) {
        let def = function.def.iter().flat_map(|def| def.uses());
        self.add_parts(function.id(), def, &function.parameters, &function.blocks);
    }

    /// The same of a function that is given by its id, its types and the rest.
    pub fn add_parts(
        &mut self,
        id: Id,
        types: impl IntoIterator<Item = Id>,
        parameters: &[Instruction],
        blocks: &[Block],
    ) {
        self.defined[id] = true;
        types.into_iter().for_each(|ty| self.used[ty] = true);
        parameters.iter().for_each(|parameter| self.count(parameter));
        for block in blocks {
            self.defined[block.id()] = true;
            block.instructions.iter().for_each(|inst| self.count(inst));
        }
    }

    #[inline(always)]
    fn count(&mut self, inst: &Instruction) {
        inst.result_id.inspect(|&id| self.defined[id] = true);
        inst.result_type.inspect(|&ty| self.used[ty] = true);
        inst.ids_from(0).for_each(|id| self.used[id] = true);
    }
}
