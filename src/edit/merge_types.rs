//! Merges the pointer and function types that retyping has made equal.

use super::sweep::substitution;
use super::{Census, drop_dangling, order_globals, substitute};
use crate::ir::{Id, Index, InstructionExt, Module, Op};
use rspirv::binary::Assemble;
use rustc_hash::{FxHashMap, FxHashSet};

/// Equal pointer types are legal but distinct, so a call across them fails; equal function types are
/// illegal. Types whose decorations differ stay apart.
pub fn merge_types(module: &mut Module) {
    let merged = take_equal_types(module);
    if !merged.is_empty() {
        substitute(module, &merged);
        drop_dangling(module);
    }
}

/// Puts other types in place of the keys, and merges what that makes equal. Mentions of what went are left.
pub fn replace_types(module: &mut Module, census: &mut Census, mut replacements: FxHashMap<Id, Id>) {
    module.types_global_values.retain(|inst| {
        !replacements.contains_key(&if inst.op() == Op::TypeForwardPointer { inst.id_at(0) } else { inst.id() })
    });
    for id in module.types_global_values.iter_mut().flat_map(InstructionExt::uses_mut) {
        *id = replacements.get(id).copied().unwrap_or(*id);
    }
    order_globals(module);
    // The code is then walked once for both, if it names any of them.
    replacements.extend(take_equal_types(module));
    let named: Vec<Id> = replacements.iter().filter(|&(&old, _)| census.uses(old)).map(|(_, &new)| new).collect();
    if named.is_empty() {
        module.for_each_outside_functions(substitution(&replacements));
    } else {
        substitute(module, &replacements);
    }
    named.into_iter().for_each(|new| census.add_use(new));
}

/// Deletes each type that equals an earlier one, and says which that is.
fn take_equal_types(module: &mut Module) -> FxHashMap<Id, Id> {
    let decorated: FxHashSet<Id> = module.annotations.iter().flat_map(|inst| inst.ids_from(0)).collect();
    let mut index = None;
    let mut forward = FxHashSet::default();
    let mut first_with_key = FxHashMap::default();
    let mut merged = FxHashMap::<Id, Id>::default();
    for inst in &module.types_global_values {
        match inst.op() {
            Op::TypeForwardPointer => drop(forward.insert(inst.id_at(0))),
            Op::TypePointer | Op::TypeUntypedPointerKHR | Op::TypeFunction => {
                let mut key = vec![inst.op() as u32, inst.class_at(0).map_or(0, |class| class as u32)];
                key.extend(inst.ids_from(0).map(|id| merged.get(&id).copied().unwrap_or(id)));
                if inst.op() != Op::TypeFunction && decorated.contains(&inst.id()) {
                    index
                        .get_or_insert_with(|| Index::new(module))
                        .decorations(inst.id())
                        .iter()
                        .for_each(|applied| applied.on(0).assemble_into(&mut key));
                }
                let first = *first_with_key.entry(key).or_insert(inst.id());
                if first != inst.id() && !forward.contains(&inst.id()) {
                    merged.insert(inst.id(), first);
                }
            }
            _ => {}
        }
    }
    module.types_global_values.retain(|inst| !merged.contains_key(&inst.id()));
    merged
}
