//! Copies of functions: fresh ids, with the names, decorations and debug scopes of the old.

use super::Editor;
use crate::ir::{DebugOp, Decoration, Defs, Function, FunctionExt, Id, Index, Instruction, InstructionExt, Op};
use rspirv::binary::Assemble;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::hash_map::Entry;

/// How many annotations and names an editor had when a function was begun.
#[derive(Clone, Copy)]
pub struct Mark(usize, usize);

pub struct Cloner<'m> {
    /// For a function or a debug scope, the module-scope debug instructions that lie within it.
    children: FxHashMap<Id, Vec<(usize, &'m Instruction)>>,
    /// Where each `DebugFunction` is among the globals.
    positions: FxHashMap<Id, usize>,
}

impl<'m> Cloner<'m> {
    pub fn new(index: &Index<'m>) -> Self {
        let mut cloner = Self { children: FxHashMap::default(), positions: FxHashMap::default() };
        let is_scope = |id| {
            index.op_of(id) == Op::Function
                || index.def(id).and_then(|def| index.debug_op(def)).is_some_and(is_within_function)
        };
        for (position, inst) in index.module.types_global_values.iter().enumerate() {
            if index.debug_op(inst).is_some_and(is_within_function) {
                cloner.positions.insert(inst.id(), position);
                inst.ids_from(2)
                    .filter(|&id| is_scope(id))
                    .for_each(|parent| cloner.children.entry(parent).or_default().push((position, inst)));
            }
        }
        cloner
    }

    pub fn mark(editor: &Editor) -> Mark {
        Mark(editor.edits.annotations.len(), editor.edits.names.len())
    }

    /// Words that two functions share exactly when they differ only in their own ids.
    pub fn fingerprint(editor: &Editor, function: &Function, mark: Mark) -> Vec<u32> {
        let locals: FxHashMap<Id, Id> =
            function.all_inst_iter().filter_map(|inst| inst.result_id).zip((0..=Id::MAX).rev()).collect();
        let decorations = editor.edits.annotations[mark.0..].iter().filter(|inst| locals.contains_key(&inst.id_at(0)));
        let mut words = Vec::new();
        for inst in function.all_inst_iter().chain(decorations) {
            let mut inst = inst.clone();
            rename(&mut inst, &locals);
            inst.assemble_into(&mut words);
        }
        words
    }

    /// Forgets what the editor has said since `mark` of the ids of a function that is not kept.
    pub fn discard(editor: &mut Editor, function: &Function, mark: Mark) {
        let locals: FxHashSet<Id> = function.all_inst_iter().filter_map(|inst| inst.result_id).collect();
        for (said, from) in [(&mut editor.edits.annotations, mark.0), (&mut editor.edits.names, mark.1)] {
            said.extract_if(from.., |inst| locals.contains(&inst.id_at(0))).for_each(drop);
        }
    }

    /// Gives a function that was written with its original's ids fresh ones. What the editor has
    /// said of those ids since `mark` moves along.
    pub fn make_clone(&self, editor: &mut Editor<'_, 'm>, function: &mut Function, mark: Mark, suffix: usize) {
        let original = function.id();
        let old_ids: Vec<Id> =
            function.all_inst_iter().filter_map(|inst| inst.result_id).filter(|&id| !editor.is_fresh(id)).collect();
        let mut renamed: FxHashMap<Id, Id> = old_ids.iter().map(|&id| (id, editor.fresh())).collect();
        editor.edits.annotations[mark.0..]
            .iter_mut()
            .chain(&mut editor.edits.names[mark.1..])
            .for_each(|inst| rename(inst, &renamed));
        for id in old_ids {
            editor.copy_decorations(id, renamed[&id], |applied| applied.decoration != Decoration::LinkageAttributes);
            if id == original {
                editor.name_after(renamed[&id], id, format_args!(".{suffix}"));
            } else {
                editor.copy_names(id, renamed[&id]);
            }
        }
        self.clone_debug_scopes(editor, function, &mut renamed);
        function.all_inst_iter_mut().for_each(|inst| rename(inst, &renamed));
    }

    /// Each function needs a `DebugFunction` of its own, and so its own blocks and variables in that.
    fn clone_debug_scopes(&self, editor: &mut Editor<'_, 'm>, function: &Function, renamed: &mut FxHashMap<Id, Id>) {
        if self.positions.is_empty() {
            return;
        }
        let index = editor.index;
        let definitions = function.body().filter(|inst| index.debug_op(inst) == Some(DebugOp::FunctionDefinition));
        let mut pending: Vec<_> = definitions
            .filter_map(|inst| Some((*self.positions.get(&inst.id_at(2))?, index.get(inst.id_at(2))?)))
            .collect();
        pending.extend(self.children.get(&function.id()).into_iter().flatten());
        let mut scopes = Vec::new();
        while let Some((position, inst)) = pending.pop() {
            if let Entry::Vacant(entry) = renamed.entry(inst.id()) {
                entry.insert(editor.fresh());
                scopes.push((position, inst));
                pending.extend(self.children.get(&inst.id()).into_iter().flatten());
            }
        }
        scopes.sort_unstable_by_key(|scope| scope.0);
        for (_, inst) in scopes {
            let mut copy = inst.clone();
            rename(&mut copy, renamed);
            editor.define(copy);
        }
    }
}

fn is_within_function(op: DebugOp) -> bool {
    matches!(
        op,
        DebugOp::Function
            | DebugOp::LexicalBlock
            | DebugOp::LexicalBlockDiscriminator
            | DebugOp::LocalVariable
            | DebugOp::InlinedAt
    )
}

pub fn rename(inst: &mut Instruction, renamed: &FxHashMap<Id, Id>) {
    let rename = |id: &mut Id| *id = renamed.get(id).copied().unwrap_or(*id);
    inst.result_id.iter_mut().for_each(rename);
    inst.uses_mut().for_each(rename);
}
