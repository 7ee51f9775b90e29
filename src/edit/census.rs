//! Which ids the functions use and define.

use crate::ir::{Function, FunctionExt, Id, IdMap, InstructionExt, Module};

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
        function.for_each(|inst| {
            (self.defined[inst.id()], self.used[inst.ty()]) = (true, true);
            inst.ids_from(0).for_each(|id| self.used[id] = true);
        });
    }
}
