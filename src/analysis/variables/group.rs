//! How many invocations an entry point's groups have.

use crate::ir::{Defs, Id, Index, Instruction, InstructionExt, Op, Operand};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, ExecutionMode, ExecutionModel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupSize {
    /// The stage has no groups, and no Workgroup memory.
    NoGroups,
    /// It is chosen at launch, or by specialization.
    Open,
    Fixed([u32; 3]),
}

pub struct GroupSizes {
    /// From a constant decorated `WorkgroupSize`, which overrides every execution mode.
    overriding: Option<GroupSize>,
    declared: FxHashMap<Id, GroupSize>,
}

fn from_parts(mut parts: impl Iterator<Item = Option<u64>>) -> GroupSize {
    let mut next = || parts.next().flatten().and_then(|part| u32::try_from(part).ok()).filter(|&part| part > 0);
    match [next(), next(), next()] {
        [Some(x), Some(y), Some(z)] => GroupSize::Fixed([x, y, z]),
        _ => GroupSize::Open,
    }
}

impl GroupSizes {
    pub fn new(index: &Index) -> Self {
        let constants = |inst: &Instruction, from| from_parts(inst.ids_from(from).map(|id| index.integer(id)));
        let agreed = |a, b| if a == b { a } else { GroupSize::Open };
        let overriding = (index.module.types_global_values.iter())
            .filter(|inst| inst.op().is_constant() && index.built_in(inst.id()) == Some(BuiltIn::WorkgroupSize))
            .map(|inst| match inst.op() {
                Op::ConstantComposite | Op::SpecConstantComposite => constants(inst, 0),
                _ => GroupSize::Open,
            })
            .reduce(agreed);
        let mut declared = FxHashMap::default();
        for mode in &index.module.execution_modes {
            let size = match mode.operands.get(1) {
                Some(Operand::ExecutionMode(ExecutionMode::LocalSize)) => {
                    from_parts((2..5).map(|at| mode.literal_at(at).map(u64::from)))
                }
                Some(Operand::ExecutionMode(ExecutionMode::LocalSizeId)) => constants(mode, 2),
                _ => continue,
            };
            declared.entry(mode.id_at(0)).and_modify(|known| *known = agreed(*known, size)).or_insert(size);
        }
        Self { overriding, declared }
    }

    pub fn of(&self, entry: &Instruction) -> GroupSize {
        use ExecutionModel::*;
        match entry.operands.first() {
            Some(Operand::ExecutionModel(GLCompute | Kernel | TaskEXT | MeshEXT | TaskNV | MeshNV)) => {
                self.overriding.or_else(|| self.declared.get(&entry.id_at(1)).copied()).unwrap_or(GroupSize::Open)
            }
            _ => GroupSize::NoGroups,
        }
    }
}
