//! What becomes of the code that used a hoisted local. It changes in place.

use crate::analysis::variables::Web;
use crate::edit::Pruner;
use crate::ir::{Defs, FunctionExt, Id, IdMap, Index, Instruction, InstructionExt, Module, Op, Operand};
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Default)]
pub struct Changes {
    /// The locals, and the pointers into them.
    pub is_hoisted: IdMap<bool>,
    pub tables: IdMap<Option<Id>>,
    /// The new types of those pointers, and of the variables that hold them.
    pub types: IdMap<Option<Id>>,
    pub signatures: FxHashMap<Id, Id>,
    /// By function's position.
    is_touched: Vec<bool>,
    /// What may only have served the instructions that go.
    leftovers: FxHashSet<Id>,
}

/// Whether it sets up the memory at its first operand, which a table has no need of.
fn prepares(inst: &Instruction) -> bool {
    matches!(inst.op(), Op::Store | Op::CopyMemory | Op::CopyMemorySized | Op::LifetimeStart | Op::LifetimeStop)
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.is_touched.is_empty()
    }

    pub fn add(&mut self, index: &Index, web: &Web) {
        self.is_touched.resize(index.module.functions.len(), false);
        web.functions().for_each(|at| self.is_touched[at] = true);
        let removed = web.operations.iter().filter(|operation| operation.position == 0 && prepares(operation.inst));
        let mut feeding: Vec<Id> = removed.flat_map(|operation| operation.inst.ids_from(0)).collect();
        while let Some(id) = feeding.pop() {
            let is_new =
                |def: &&Instruction| !def.op().is_constant() && !def.is_variable() && self.leftovers.insert(id);
            if let Some(def) = index.def(id).filter(is_new) {
                feeding.extend(def.ids_from(0).filter(|_| matches!(def.op(), Op::CompositeConstruct | Op::Bitcast)));
            }
        }
    }

    pub fn apply(self, module: &mut Module) {
        let mut pruner = Pruner::default();
        let redirect = |inst: &mut Instruction| inst.uses_mut().for_each(|id| *id = self.tables[*id].unwrap_or(*id));
        // Debug information may name a local from anywhere.
        module.sections.types_global_values.iter_mut().chain(module.asides.values_mut().flatten()).for_each(redirect);
        for (function, _) in module.functions.iter_mut().zip(&self.is_touched).filter(|(_, is_touched)| **is_touched) {
            for block in &mut function.blocks {
                block.instructions.retain_mut(|inst| {
                    let subject = if prepares(inst) {
                        inst.id_at(0)
                    } else {
                        inst.result_id.filter(|_| inst.is_variable()).unwrap_or(0)
                    };
                    inst.result_type = self.types[inst.id()].or(inst.result_type);
                    redirect(inst);
                    !self.is_hoisted[subject]
                });
            }
            if !self.leftovers.is_empty() {
                pruner.prune(&mut function.blocks, |inst| self.leftovers.contains(&inst.id()));
            }
            let Some(&signature) = self.signatures.get(&function.id()) else { continue };
            for inst in function.def.iter_mut().chain(&mut function.parameters) {
                inst.result_type = self.types[inst.id()].or(inst.result_type);
            }
            function.def.iter_mut().for_each(|def| def.operands[1] = Operand::IdRef(signature));
        }
    }
}
