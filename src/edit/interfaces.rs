//! Keeps entry points' interface lists complete.

use crate::analysis::CallGraph;
use crate::ir::{FunctionExt, Id, IdMap, Index, InstructionExt, Module, Op, Operand, StorageClass, Version};
use rustc_hash::FxHashSet;

/// Lists every variable that an entry point reaches and must list. Says whether any was missing.
pub fn complete_interfaces(module: &mut Module) -> bool {
    if module.is_library() {
        return false;
    }
    let missing = missing_variables(&Index::new(module));
    let changed = missing.iter().any(|variables| !variables.is_empty());
    for (entry, variables) in module.entry_points.iter_mut().filter(|inst| inst.op() == Op::EntryPoint).zip(missing) {
        entry.operands.extend(variables.into_iter().map(Operand::IdRef));
    }
    changed
}

fn missing_variables(index: &Index) -> Vec<Vec<Id>> {
    let module = index.module;
    let must_list = |id| {
        let class = index.get(id).filter(|def| def.is_variable()).and_then(|def| def.class_at(0));
        class.is_some_and(|class| {
            module.version() >= Version(4) || matches!(class, StorageClass::Input | StorageClass::Output)
        })
    };
    // The variables, and the constants that hold their addresses.
    let mut leads_to_variable = IdMap::<bool>::new(module.header.bound);
    for inst in module.types_global_values.iter().filter(|inst| inst.is_variable() || inst.op().is_constant()) {
        leads_to_variable[inst.id()] = must_list(inst.id()) || inst.ids_from(0).any(|id| leads_to_variable[id]);
    }
    let named_by = |function: &crate::ir::Function| {
        let mut seen = FxHashSet::default();
        function
            .body()
            .flat_map(|inst| inst.ids_from(0))
            .filter(|&id| leads_to_variable[id] && seen.insert(id))
            .collect::<Vec<_>>()
    };
    let named: Vec<_> = module.functions.iter().map(named_by).collect();
    let mut calls = CallGraph::new(index);
    // Many entry points may share a deep tree that names nothing.
    let mut matters: Vec<bool> = named.iter().map(|ids| !ids.is_empty()).collect();
    for function in calls.bottom_up(index).unwrap_or_default() {
        calls.callees[function].retain(|callee| matters[*callee]);
        matters[function] |= !calls.callees[function].is_empty();
    }
    let missing_from = |entry: &crate::ir::Instruction| {
        let listed: FxHashSet<Id> = entry.ids_from(2).collect();
        let (mut seen, mut reached) = (FxHashSet::default(), Vec::new());
        let mut functions = Vec::from_iter(index.position(entry.id_at(1)));
        while let Some(function) = functions.pop() {
            reached.extend(named[function].iter().filter(|&&id| seen.insert(id)));
            functions
                .extend(calls.callees[function].iter().filter(|&&callee| seen.insert(module.functions[callee].id())));
        }
        let mut next = 0;
        while let Some(def) = reached.get(next).and_then(|&id| index.get(id)) {
            reached.extend(def.ids_from(0).filter(|&id| leads_to_variable[id] && seen.insert(id)));
            next += 1;
        }
        reached.retain(|&id| must_list(id) && !listed.contains(&id));
        reached
    };
    module.entries().map(missing_from).collect()
}
