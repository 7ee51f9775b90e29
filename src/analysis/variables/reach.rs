//! What each entry point reaches through its calls.

use super::Callers;
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, FunctionExt, Id, IdMap, Index, Instruction, InstructionExt};
use crate::limits;
use rustc_hash::FxHashSet;
use std::hash::Hash;

/// By function: the module-scope values that it names, of those that `picks` accepts or whose
/// addresses they hold. Debug information does not count.
pub fn named_globals(index: &Index, picks: impl Fn(&Instruction) -> bool) -> Vec<Vec<Id>> {
    let mut leads_to = IdMap::<bool>::new(index.module.header.bound);
    for inst in index.module.types_global_values.iter().filter(|inst| inst.is_variable() || inst.op().is_constant()) {
        leads_to[inst.id()] = picks(inst) || inst.ids_from(0).any(|id| leads_to[id]);
    }
    let named = |function: &crate::ir::Function| {
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        for inst in function.body() {
            found.extend(inst.ids_from(0).filter(|&id| leads_to[id] && !index.is_informative(inst) && seen.insert(id)));
        }
        let mut next = 0;
        while let Some(def) = found.get(next).and_then(|&id| index.def(id)) {
            found.extend(def.ids_from(0).filter(|&id| leads_to[id] && seen.insert(id)));
            next += 1;
        }
        found.retain(|&id| index.def(id).is_some_and(&picks));
        found
    };
    index.module.functions.iter().map(named).collect()
}

/// Gathers what functions hold, over call trees.
pub struct Reach<T> {
    items: Vec<Vec<T>>,
    /// Without the trees that hold nothing, which many entry points may share.
    callees: Vec<Vec<usize>>,
    steps_left: usize,
}

impl<T: Copy + Ord + Hash> Reach<T> {
    /// `items` is by function.
    pub fn new(index: &Index, callers: &Callers, items: Vec<Vec<T>>) -> Self {
        let mut callees = vec![Vec::new(); items.len()];
        for &function in &callers.bottom_up {
            let matters = |&callee: &usize| !items[callee].is_empty() || !callees[callee].is_empty();
            callees[function] = callers.calls.callees[function].iter().copied().filter(matters).collect();
        }
        Self { items, callees, steps_left: limits::analysis_steps(index.size) }
    }

    /// The items of a function and of all below it, in order and once each.
    pub fn below(&mut self, function: usize) -> Result<Vec<T>> {
        let (mut seen, mut pending, mut found) = (FxHashSet::default(), vec![function], Vec::new());
        while let Some(function) = pending.pop() {
            let steps = 1 + self.items[function].len() + self.callees[function].len();
            self.steps_left = self.steps_left.checked_sub(steps).ok_or_else(|| {
                Diagnostic::limit("too many entry points share too many functions to follow each one's calls")
            })?;
            found.extend(&self.items[function]);
            pending.extend(self.callees[function].iter().filter(|&&callee| seen.insert(callee)));
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }
}
