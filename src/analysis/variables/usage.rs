//! The uses that keep a variable out of registers.

use super::Targets;
use crate::analysis::TypeSet;
use crate::ir::{Chain, Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Op, Use, is_cast, pointer_use};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Which part is accessed is known only at run time.
    pub dynamic: bool,
    /// Its address is passed, returned, stored or turned into an integer.
    pub escapes: bool,
    /// A struct in it is loaded, stored or copied as one.
    pub whole_struct: bool,
}

impl Usage {
    /// Says whether anything was new.
    fn add(&mut self, other: Self) -> bool {
        let before = *self;
        self.dynamic |= other.dynamic;
        self.escapes |= other.escapes;
        self.whole_struct |= other.whole_struct;
        *self != before
    }
}

/// By variable, through calls too. One that is absent has none of these uses.
pub fn usages(index: &Index, targets: &Targets) -> FxHashMap<Id, Usage> {
    let structs = TypeSet::containing(index, |ty| ty.op() == Op::TypeStruct);
    let mut usages = FxHashMap::<Id, Usage>::default();
    let globals = index.module.types_global_values.iter();
    for inst in globals.chain(index.module.functions.iter().flat_map(FunctionExt::body)) {
        for position in 0..inst.operands.len() {
            let roots = targets.of(inst.id_at(position));
            if roots.is_empty() || index.op_of(inst.id_at(position)) == Op::Function {
                continue;
            }
            let found = usage_at(index, &structs, inst, position);
            for &root in roots.iter().filter(|_| found != Usage::default()) {
                let holds_structs = index.pointer_of(root).is_some_and(|pointer| structs.contains(pointer.pointee));
                usages
                    .entry(root)
                    .or_default()
                    .add(Usage { whole_struct: found.whole_struct && holds_structs, ..found });
            }
        }
    }
    let mut pending: Vec<Id> = targets.actuals.keys().copied().collect();
    while let Some(parameter) = pending.pop() {
        let usage = usages.get(&parameter).copied().unwrap_or_default();
        let actuals = targets.actuals.get(&parameter).into_iter().flatten();
        pending.extend(actuals.filter(|&&actual| usages.entry(actual).or_default().add(usage)));
    }
    usages
}

fn usage_at(index: &Index, structs: &TypeSet, inst: &Instruction, position: usize) -> Usage {
    let mut usage = Usage::default();
    let op = inst.operation().0;
    match (pointer_use(index, inst, position), Chain::of(inst)) {
        _ if is_dynamic(index, inst) => usage.dynamic = true,
        (_, Some(_)) => {}
        _ if matches!(op, Op::LifetimeStart | Op::LifetimeStop) => {}
        _ if is_cast(op) && index.pointer(inst.ty()).is_some() => {}
        (Use::Forward | Use::Argument | Use::Unknown, _) => usage.escapes = true,
        (Use::Read | Use::Write, _) => {
            let pointee = index.pointer_of(inst.id_at(position)).map_or(0, |pointer| pointer.pointee);
            usage.whole_struct = op == Op::CopyMemorySized || structs.contains(pointee);
        }
        (Use::Compare | Use::Mention, _) => {}
    }
    usage
}

/// Whether the pointer that an instruction makes of its operands depends on run-time values.
pub fn is_dynamic(index: &Index, inst: &Instruction) -> bool {
    is_dynamic_given(index, inst, |_| false)
}

/// The same, if the indices that `is_known` picks are as good as constants.
pub fn is_dynamic_given(index: &Index, inst: &Instruction, mut is_known: impl FnMut(Id) -> bool) -> bool {
    let varies = |chain: Chain| {
        chain.element.into_iter().chain(chain.indices()).any(|id| !index.op_of(id).is_constant() && !is_known(id))
    };
    matches!(inst.op(), Op::Phi | Op::Select) || Chain::of(inst).is_some_and(varies)
}
