//! Keeps entry points' interface lists complete.

use crate::analysis::CallGraph;
use crate::ir::{
    Function, FunctionExt, Id, IdMap, Index, Instruction, InstructionExt, Module, Op, Operand, StorageClass, Version,
};
use rustc_hash::FxHashSet;

/// Lists every variable that an entry point reaches and must list. Says whether any was missing.
pub fn complete_interfaces(module: &mut Module) -> bool {
    let listable: FxHashSet<Id> =
        module.types_global_values.iter().filter(|inst| must_be_listed(module, inst)).map(InstructionExt::id).collect();
    let lists_all = |entry: &Instruction| {
        entry.ids_from(2).filter(|id| listable.contains(id)).collect::<FxHashSet<Id>>().len() == listable.len()
    };
    if module.entries().all(lists_all) {
        return false;
    }
    let missing = missing_variables(&Index::new(module));
    let changed = missing.iter().any(|variables| !variables.is_empty());
    for (entry, variables) in module.entry_points.iter_mut().filter(|inst| inst.op() == Op::EntryPoint).zip(missing) {
        entry.operands.extend(variables.into_iter().map(Operand::IdRef));
    }
    changed
}

fn must_be_listed(module: &Module, global: &Instruction) -> bool {
    global.is_variable()
        && (module.version() >= Version(4)
            || matches!(global.class_at(0), Some(StorageClass::Input | StorageClass::Output)))
}

fn missing_variables(index: &Index) -> Vec<Vec<Id>> {
    let module = index.module;
    let must_list = |id| index.get(id).is_some_and(|def| must_be_listed(module, def));
    // The variables, and the constants that hold their addresses.
    let mut leads_to_variable = IdMap::<bool>::new(module.header.bound);
    for inst in module.types_global_values.iter().filter(|inst| inst.is_variable() || inst.op().is_constant()) {
        leads_to_variable[inst.id()] = must_list(inst.id()) || inst.ids_from(0).any(|id| leads_to_variable[id]);
    }
    let named_by = |function: &Function| {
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
    let missing_from = |entry: &Instruction| {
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
