//! Fresh ids, new definitions, names and decorations.

use super::intern::Interned;
use crate::diag::{Diagnostic, Result};
use crate::ir::{
    Applied, Decoration, Defs, Id, IdMap, Index, Instruction, InstructionExt, Module, Op, Operand, Pointer,
    instruction, integer_of,
};
use crate::limits;
use rustc_hash::{FxHashMap, FxHashSet};

pub struct Editor<'i, 'm> {
    pub index: &'i Index<'m>,
    pub(super) edits: Edits,
    /// The new definitions, numbered from 1.
    positions: IdMap<u32>,
    /// For each of those, the pointer type that it declares.
    pointers: Vec<Option<Pointer>>,
    pub(super) interned: Interned<'m>,
    /// New ids that stand for an old one, and so share its decorations.
    ancestors: FxHashMap<Id, Id>,
    pub(super) twins: FxHashMap<Id, Id>,
    /// Instructions that may still be emitted.
    allowance: isize,
}

#[derive(Default)]
pub struct Edits {
    bound: Id,
    /// One with an old id replaces that id's definition.
    globals: Vec<Instruction>,
    pub(super) annotations: Vec<Instruction>,
    pub(super) names: Vec<Instruction>,
}

impl Defs for Editor<'_, '_> {
    #[inline]
    fn def(&self, id: Id) -> Option<&Instruction> {
        self.new_def(id).or_else(|| self.index.def(id))
    }

    #[inline]
    fn op_of(&self, id: Id) -> Op {
        self.new_def(id).map_or_else(|| self.index.op_of(id), InstructionExt::op)
    }

    #[inline]
    fn type_of(&self, id: Id) -> Id {
        self.new_def(id).map_or_else(|| self.index.type_of(id), InstructionExt::ty)
    }

    #[inline]
    fn pointer(&self, ty: Id) -> Option<Pointer> {
        (self.positions[ty] as usize).checked_sub(1).map_or_else(|| self.index.pointer(ty), |at| self.pointers[at])
    }

    #[inline(always)]
    fn integer(&self, id: Id) -> Option<u64> {
        if self.positions[id] == 0 { self.index.integer(id) } else { self.new_integer(id) }
    }
}

impl<'i, 'm> Editor<'i, 'm> {
    pub fn new(index: &'i Index<'m>) -> Self {
        Self {
            index,
            edits: Edits { bound: index.module.header.bound, ..Edits::default() },
            positions: IdMap::default(),
            pointers: Vec::new(),
            interned: Interned::default(),
            ancestors: FxHashMap::default(),
            twins: FxHashMap::default(),
            allowance: (index.size + limits::growth(index.size)) as isize,
        }
    }

    #[inline(always)]
    fn new_def(&self, id: Id) -> Option<&Instruction> {
        (self.positions[id] as usize).checked_sub(1).map(|at| &self.edits.globals[at])
    }

    #[inline(never)]
    fn new_integer(&self, id: Id) -> Option<u64> {
        integer_of(self, self.new_def(id)?)
    }

    pub fn fresh(&mut self) -> Id {
        self.edits.bound += 1;
        self.edits.bound - 1
    }

    pub(super) fn next_id(&self) -> Id {
        self.edits.bound
    }

    pub fn is_fresh(&self, id: Id) -> bool {
        id >= self.index.module.header.bound
    }

    /// The old id that a new one stands for, or the id itself.
    pub(super) fn ancestor(&self, id: Id) -> Id {
        self.ancestors.get(&id).copied().unwrap_or(id)
    }

    /// A fresh id with the decorations of `original`.
    pub fn fresh_like(&mut self, original: Id) -> Id {
        let id = self.fresh();
        let ancestor = self.ancestor(original);
        if !self.index.decorations(ancestor).is_empty() {
            self.ancestors.insert(id, ancestor);
            self.copy_decorations(ancestor, id, |_| true);
        }
        id
    }

    pub(super) fn spend(&mut self, instructions: usize) {
        self.allowance -= instructions as isize;
    }

    /// Refuses once the output has grown past its limit. For loops that the input's size does not bound.
    #[inline]
    pub fn check_growth(&self) -> Result<()> {
        if self.allowance < 0 { Err(self.overgrown()) } else { Ok(()) }
    }

    #[cold]
    fn overgrown(&self) -> Diagnostic {
        Diagnostic::limit(format!(
            "the result would grow by more than {} instructions",
            limits::growth(self.index.size)
        ))
    }

    /// Adds a module-scope instruction, or replaces the one with its id.
    pub fn define(&mut self, inst: Instruction) -> Id {
        let id = inst.id();
        self.spend(1);
        self.pointers.push(Pointer::declared_by(&inst));
        self.edits.globals.push(inst);
        self.positions[id] = self.edits.globals.len() as u32;
        id
    }

    pub fn add(&mut self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let id = self.fresh();
        self.define(instruction(op, ty, Some(id), operands))
    }

    /// A new struct or array like `original`, with other parts, its names and the chosen decorations.
    pub fn variant(&mut self, original: Id, parts: &[Id], keep: impl Fn(&Applied) -> bool) -> Id {
        let Some(mut inst) = self.def(original).cloned() else { return original };
        inst.operands.iter_mut().zip(parts).for_each(|(operand, &part)| *operand = Operand::IdRef(part));
        let ancestor = self.ancestor(original);
        if inst.op() != Op::TypeStruct && !self.index.decorations(ancestor).iter().any(&keep) {
            return self.intern(inst.op(), None, inst.operands);
        }
        let id = self.add(inst.op(), None, inst.operands);
        self.ancestors.insert(id, ancestor);
        self.copy_names(ancestor, id);
        self.copy_decorations(ancestor, id, keep);
        id
    }

    pub fn decorate(&mut self, target: Id, decoration: Decoration, arguments: impl IntoIterator<Item = Operand>) {
        let operands = [Operand::IdRef(target), Operand::Decoration(decoration)].into_iter().chain(arguments).collect();
        self.edits.annotations.push(instruction(Op::Decorate, None, None, operands));
    }

    /// Adds a decoration without operands, unless the target has it from the start.
    pub fn flag(&mut self, target: Id, decoration: Decoration) {
        if !self.index.has(self.ancestor(target), decoration) {
            self.decorate(target, decoration, []);
        }
    }

    pub fn copy_decorations(&mut self, from: Id, to: Id, keep: impl Fn(&Applied) -> bool) {
        self.edits
            .annotations
            .extend(self.index.decorations(from).iter().filter(|applied| keep(applied)).map(|applied| applied.on(to)));
    }

    pub fn name(&mut self, target: Id, name: String) {
        self.edits.names.push(instruction(
            Op::Name,
            None,
            None,
            vec![Operand::IdRef(target), Operand::LiteralString(name)],
        ));
    }

    /// Names `target` after `original`, if that has a name.
    pub fn name_after(&mut self, target: Id, original: Id, suffix: impl std::fmt::Display) {
        if let Some(name) = self.index.name(original) {
            self.name(target, format!("{name}{suffix}"));
        }
    }

    pub fn copy_names(&mut self, from: Id, to: Id) {
        for &name in self.index.names(from) {
            let mut name = name.clone();
            name.operands[0] = Operand::IdRef(to);
            self.edits.names.push(name);
        }
    }

    pub fn finish(self) -> Result<Edits> {
        self.check_growth()?;
        Ok(self.edits)
    }
}

impl Edits {
    pub fn apply(self, module: &mut Module) {
        let old_bound = std::mem::replace(&mut module.header.bound, self.bound);
        let mut seen = FxHashSet::default();
        module
            .annotations
            .extend(self.annotations.into_iter().filter(|inst| seen.insert((inst.op(), inst.operands.clone()))));
        module.debug_names.extend(self.names);
        let (replacements, additions): (Vec<_>, Vec<_>) =
            self.globals.into_iter().partition(|inst| inst.id() < old_bound);
        module.types_global_values.extend(additions);
        if !replacements.is_empty() {
            let mut replacements: FxHashMap<Id, Instruction> =
                replacements.into_iter().map(|inst| (inst.id(), inst)).collect();
            for inst in &mut module.types_global_values {
                if let Some(replacement) = replacements.remove(&inst.id()) {
                    *inst = replacement;
                }
            }
            // What is left was a local.
            let mut hoisted: Vec<_> = replacements.into_values().collect();
            hoisted.sort_unstable_by_key(InstructionExt::id);
            module.types_global_values.extend(hoisted);
            super::order_globals(module);
        }
    }
}
