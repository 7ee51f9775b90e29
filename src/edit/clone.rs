//! Copies of functions: fresh ids, with the names, decorations and debug scopes of the old.

use super::Editor;
use crate::ir::{
    DebugOp, Decoration, Defs, Function, FunctionExt, Id, Index, Instruction, InstructionExt, Op, ScratchMap,
};
use rspirv::binary::Assemble;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// How many annotations and names an editor had when a function was begun.
#[derive(Clone, Copy, PartialEq)]
pub struct Mark(usize, usize);

pub struct Cloner<'m> {
    /// For a function or a debug scope, the module-scope debug instructions that lie within it.
    children: FxHashMap<Id, Vec<(usize, &'m Instruction)>>,
    /// Where each `DebugFunction` is among the globals.
    positions: FxHashMap<Id, usize>,
    /// What each id of the function at hand becomes.
    renamed: ScratchMap<Id>,
}

impl<'m> Cloner<'m> {
    pub fn new(index: &Index<'m>) -> Self {
        let mut cloner =
            Self { children: FxHashMap::default(), positions: FxHashMap::default(), renamed: ScratchMap::default() };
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

    /// Whether a clone also differs from its original in the debug scopes that it names.
    pub fn copies_scopes(&self) -> bool {
        !self.positions.is_empty()
    }

    /// Words that two functions share exactly when they differ only in their own ids.
    pub fn fingerprint(&mut self, editor: &Editor, function: &Function, said: Range<Mark>) -> Vec<u32> {
        self.renamed.clear();
        let mut number = Id::MAX;
        function.for_each(|inst| {
            inst.result_id.inspect(|&id| _ = self.renamed.insert(id, number));
            number -= 1;
        });
        let mut words = Vec::with_capacity(5 * function.size());
        let mut add = |inst: &Instruction| {
            words.extend([inst.op() as u32 | (inst.operands.len() as u32) << 16, inst.ty()]);
            for operand in &inst.operands {
                match operand.id_ref_any() {
                    Some(id) => words.push(self.renamed.get(id).copied().unwrap_or(id)),
                    None => operand.assemble_into(&mut words),
                }
            }
        };
        function.for_each(&mut add);
        let said = editor.edits.annotations[said.start.0..said.end.0].iter();
        said.filter(|inst| self.renamed.get(inst.id_at(0)).is_some()).for_each(add);
        words
    }

    fn rename(&self, inst: &mut Instruction) {
        rename_by(inst, |id| self.renamed.get(id).copied());
    }

    /// Forgets what the editor has said since `mark` of the ids of a function that is not kept.
    pub fn discard(editor: &mut Editor, function: &Function, mark: Mark) {
        if Self::mark(editor) == mark {
            return;
        }
        let locals: FxHashSet<Id> = function.all_inst_iter().filter_map(|inst| inst.result_id).collect();
        for (said, from) in [(&mut editor.edits.annotations, mark.0), (&mut editor.edits.names, mark.1)] {
            said.extract_if(from.., |inst| locals.contains(&inst.id_at(0))).for_each(drop);
        }
    }

    /// Gives a function that was written with its original's ids fresh ones. What the editor has
    /// said of those ids since `mark` moves along.
    pub fn make_clone(&mut self, editor: &mut Editor<'_, 'm>, function: &mut Function, mark: Mark, suffix: usize) {
        let (original, said) = (function.id(), Self::mark(editor));
        self.renamed.clear();
        function.for_each(|inst| {
            let Some(old) = inst.result_id.filter(|&id| !editor.is_fresh(id)) else { return };
            let new = editor.fresh();
            self.renamed.insert(old, new);
            editor.copy_decorations(old, new, |applied| applied.decoration != Decoration::LinkageAttributes);
            if old == original {
                editor.name_after(new, old, format_args!(".{suffix}"));
            } else {
                editor.copy_names(old, new);
            }
        });
        editor.edits.annotations[mark.0..said.0]
            .iter_mut()
            .chain(&mut editor.edits.names[mark.1..said.1])
            .for_each(|inst| self.rename(inst));
        self.clone_debug_scopes(editor, function);
        function.for_each_mut(|inst| self.rename(inst));
    }

    /// Each function needs a `DebugFunction` of its own, and so its own blocks and variables in that.
    fn clone_debug_scopes(&mut self, editor: &mut Editor<'_, 'm>, function: &Function) {
        if !self.copies_scopes() {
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
            if self.renamed.get(inst.id()).is_none() {
                self.renamed.insert(inst.id(), editor.fresh());
                scopes.push((position, inst));
                pending.extend(self.children.get(&inst.id()).into_iter().flatten());
            }
        }
        scopes.sort_unstable_by_key(|scope| scope.0);
        for (_, inst) in scopes {
            let mut copy = inst.clone();
            self.rename(&mut copy);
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
    rename_by(inst, |id| renamed.get(&id).copied());
}

#[inline]
pub fn rename_by(inst: &mut Instruction, new: impl Fn(Id) -> Option<Id>) {
    let rename = |id: &mut Id| *id = new(*id).unwrap_or(*id);
    inst.result_id.iter_mut().for_each(rename);
    inst.uses_mut().for_each(rename);
}
