//! Which ids the functions use and define.

use super::Pruner;
use crate::ir::{Block, BlockExt, Function, FunctionExt, Id, IdMap, Instruction, InstructionExt, Module};

pub struct Census {
    used: IdMap<bool>,
    /// It has read the operands of what it pruned, which spares a second reading.
    pub pruner: Pruner,
    pub(super) defined: IdMap<bool>,
}

impl Census {
    pub fn new(bound: Id) -> Self {
        Self { used: IdMap::new(bound), pruner: Pruner::default(), defined: IdMap::new(bound) }
    }

    pub fn of(module: &Module) -> Self {
        let mut census = Self::new(module.header.bound);
        module.functions.iter().for_each(|function| census.add(function));
        census
    }

    /// It costs least while the function is still in the cache.
    pub fn add(&mut self, function: &Function) {
        function.for_each(|inst| self.count(inst));
    }

    /// The same of a function whose blocks have been through [`Self::pruner`].
    pub fn add_pruned(&mut self, id: Id, types: [Id; 2], parameters: &[Instruction], blocks: &[Block]) {
        self.defined[id] = true;
        types.into_iter().for_each(|ty| self.used[ty] = true);
        parameters.iter().for_each(|parameter| self.count(parameter));
        for block in blocks {
            self.defined[block.id()] = true;
            block.instructions.iter().filter_map(|inst| inst.result_id).for_each(|id| self.defined[id] = true);
        }
    }

    pub(super) fn uses(&self, global: Id) -> bool {
        self.used[global] || self.pruner.has_needed(global)
    }

    pub(super) fn add_use(&mut self, id: Id) {
        self.used[id] = true;
    }

    #[inline(always)]
    fn count(&mut self, inst: &Instruction) {
        inst.result_id.inspect(|&id| self.defined[id] = true);
        inst.result_type.inspect(|&ty| self.used[ty] = true);
        inst.ids_from(0).for_each(|id| self.used[id] = true);
    }
}
