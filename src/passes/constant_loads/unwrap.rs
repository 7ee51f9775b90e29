//! Unwrapping. An optimizer may have merged or folded the loads, so an argument can be anything.

use super::wrapping_calls;
use crate::diag::Result;
use crate::edit;
use crate::ir::{Defs, FunctionExt, Id, IdMap, Index, InstructionExt, Module, Op, id_operands, instruction};
use crate::passes::Context;
use rustc_hash::{FxHashMap, FxHashSet};

pub fn unwrap(module: &mut Module, context: &mut Context) -> Result<bool> {
    let index = Index::new(module);
    let calls = wrapping_calls(&index);
    let Some(first_added) = calls.iter().map(|call| call.id_at(2)).min() else { return Ok(false) };
    let mut mentions = IdMap::<u32>::new(module.header.bound);
    module.for_each(|inst| {
        inst.ids_from(usize::from(inst.op() == Op::Name && index.position(inst.id_at(0)).is_some()))
            .for_each(|id| mentions[id] += 1)
    });

    let mut scaffolding = FxHashSet::default();
    // A load that only its call uses takes the call's id back. Otherwise the argument replaces the call.
    let (mut restored, mut replaced) = (FxHashMap::default(), FxHashMap::default());
    let mut removed = FxHashSet::default();
    for call in &calls {
        let (wrapper, argument, marker) = (call.id_at(0), call.id_at(1), call.id_at(2));
        mentions[wrapper] -= 1;
        let added = [marker, index.type_of(marker), index.get(wrapper).map_or(0, |def| def.id_at(1))];
        scaffolding.extend(added.into_iter().filter(|&id| id >= first_added));
        removed.insert(call.id());
        if index.op_of(argument) == Op::Load && mentions[argument] == 1 {
            restored.insert(argument, call.id());
        } else if index.decorations(call.id()).is_empty() {
            replaced.insert(call.id(), replaced.get(&argument).copied().unwrap_or(argument));
        }
    }
    let wrappers: FxHashSet<Id> =
        calls.iter().map(|call| call.id_at(0)).filter(|&wrapper| mentions[wrapper] == 0).collect();
    context.log.changed(|| format!("unwrapped {} loads, and removed {} functions", calls.len(), wrappers.len()));

    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        block.instructions.retain_mut(|inst| match inst.op() {
            Op::Load => {
                inst.result_id = restored.get(&inst.id()).copied().or(inst.result_id);
                true
            }
            Op::FunctionCall if removed.contains(&inst.id()) => {
                // A decorated result, such as a `NonUniform` index, stays as a copy.
                let stays = !restored.contains_key(&inst.id_at(1)) && !replaced.contains_key(&inst.id());
                *inst = instruction(Op::CopyObject, inst.result_type, inst.result_id, id_operands([inst.id_at(1)]));
                stays
            }
            _ => true,
        });
    }
    module.retain_functions(|function| !wrappers.contains(&function.id()));
    edit::substitute(module, &replaced);
    edit::sweep(module, |inst| scaffolding.contains(&inst.id()));
    let mut highest = 0;
    module.for_each(|inst| highest = highest.max(inst.id()));
    if highest < first_added {
        module.header.bound = first_added;
    }
    Ok(true)
}
