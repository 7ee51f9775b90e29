//! Takes a decoration away, also where a group applies it.

use crate::ir::{Decoration, Id, Index, Instruction, InstructionExt, Module, Op};
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

/// `from` holds ids, with a member's number or `None` for the whole.
pub fn undecorate(module: &mut Module, from: &FxHashSet<(Id, Option<u32>)>, decoration: Decoration) {
    let (index, targets) = (Index::new(module), from.iter().map(|&(id, _)| id).collect::<BTreeSet<Id>>());
    let mut kept = Vec::new();
    for &id in &targets {
        let others = index.decorations(id).iter();
        let others = others.filter(|applied| applied.decoration != decoration || !from.contains(&(id, applied.member)));
        kept.extend(others.map(|applied| applied.on(id)));
    }
    module.annotations.retain_mut(|inst| {
        retain_group_targets(inst, |id| !targets.contains(&id)) || !targets.contains(&inst.id_at(0))
    });
    module.annotations.extend(kept);
}

/// Says whether the annotation applies a group.
pub(super) fn retain_group_targets(inst: &mut Instruction, keep: impl Fn(Id) -> bool) -> bool {
    let stride = match inst.op() {
        Op::GroupDecorate => 1,
        Op::GroupMemberDecorate => 2,
        _ => return false,
    };
    let targets = inst.operands.split_off(1);
    inst.operands
        .extend(targets.chunks(stride).filter(|target| target[0].id_ref_any().is_some_and(&keep)).flatten().cloned());
    true
}
