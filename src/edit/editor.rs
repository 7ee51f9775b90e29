//! Fresh ids, interned types and constants, names and decorations.

use crate::analysis::NearMap;
use crate::diag::{Diagnostic, Result};
use crate::ir::{
    Applied, Decoration, Defs, Id, IdMap, Index, Instruction, InstructionExt, Module, Op, Operand, Pointer,
    StorageClass, Type, id_operands, instruction, integer_of,
};
use crate::limits;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::borrow::Cow;

/// The numbers below this are looked up in a table.
const SMALL: u32 = 1 << 16;

type Key<'m> = (Op, Option<Id>, Cow<'m, [Operand]>);

pub struct Editor<'i, 'm> {
    pub index: &'i Index<'m>,
    pub(super) edits: Edits,
    /// The new definitions, numbered from 1.
    positions: IdMap<u32>,
    /// For each of those, the pointer type that it declares.
    pointers: Vec<Option<Pointer>>,
    /// The undecorated constants, and types. rspirv's builder would also hand out decorated ones.
    interned: [Option<FxHashMap<Key<'m>, Id>>; 2],
    /// The interned numbers and simple types that were asked for, by keys that need no allocation.
    recent: FxHashMap<(Op, u32, u64), Id>,
    /// The commonest of those: a type, its small constants by value, and pointer types by pointee. 0 stands for none.
    uint: Id,
    small_uints: IdMap<Id>,
    pointer_types: NearMap<StorageClass, Id>,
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

fn is_internable(op: Op) -> bool {
    op.is_type() && !matches!(op, Op::TypeStruct | Op::TypeForwardPointer)
        || matches!(
            op,
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantComposite | Op::ConstantNull | Op::Undef
        )
}

impl<'i, 'm> Editor<'i, 'm> {
    pub fn new(index: &'i Index<'m>) -> Self {
        Self {
            index,
            edits: Edits { bound: index.module.header.bound, ..Edits::default() },
            positions: IdMap::default(),
            recent: FxHashMap::default(),
            uint: 0,
            small_uints: IdMap::default(),
            pointer_types: NearMap::default(),
            pointers: Vec::new(),
            interned: [None, None],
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

    pub fn intern(&mut self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let (index, table) = (self.index, usize::from(op.is_type()));
        let interned = self.interned[table].get_or_insert_with(|| {
            // These cannot be declared twice, decorated or not.
            let is_unique =
                |op: Op| op.is_type() && !matches!(op, Op::TypePointer | Op::TypeArray | Op::TypeRuntimeArray);
            let globals =
                index.module.types_global_values.iter().rev().filter(|inst| inst.op().is_type() == op.is_type());
            let plain = globals.clone().filter(|inst| {
                is_internable(inst.op()) && (is_unique(inst.op()) || index.decorations(inst.id()).is_empty())
            });
            let mut table = FxHashMap::with_capacity_and_hasher(globals.count(), FxBuildHasher);
            table.extend(plain.map(|inst| ((inst.op(), inst.result_type, Cow::from(&inst.operands)), inst.id())));
            table
        });
        let key = (op, ty, Cow::Owned(operands));
        if let Some(&known) = interned.get(&key) {
            return known;
        }
        let id = self.add(op, ty, key.2.to_vec());
        self.interned[table].get_or_insert_default().insert(key, id);
        id
    }

    /// What `make` interns, which `key` must determine.
    #[inline]
    fn remembered(&mut self, key: (Op, u32, u64), make: impl FnOnce(&mut Self) -> Id) -> Id {
        self.recent.get(&key).copied().unwrap_or_else(|| {
            std::hint::cold_path();
            let id = make(self);
            self.recent.insert(key, id);
            id
        })
    }

    pub fn void(&mut self) -> Id {
        self.intern(Op::TypeVoid, None, Vec::new())
    }

    pub fn bool(&mut self) -> Id {
        self.remembered((Op::TypeBool, 0, 0), |this| this.intern(Op::TypeBool, None, Vec::new()))
    }

    pub fn int_type(&mut self, bits: u32, signed: bool) -> Id {
        self.remembered((Op::TypeInt, bits, signed.into()), |this| {
            this.intern(Op::TypeInt, None, vec![Operand::LiteralBit32(bits), Operand::LiteralBit32(signed.into())])
        })
    }

    #[inline(always)]
    pub fn uint_type(&mut self) -> Id {
        if self.uint == 0 {
            std::hint::cold_path();
            self.uint = self.int_type(32, false);
        }
        self.uint
    }

    pub fn vector_type(&mut self, element: Id, count: u32) -> Id {
        self.remembered((Op::TypeVector, element, count.into()), |this| {
            this.intern(Op::TypeVector, None, vec![Operand::IdRef(element), Operand::LiteralBit32(count)])
        })
    }

    pub fn array_type(&mut self, element: Id, length: u32) -> Id {
        let length = self.uint(length);
        self.intern(Op::TypeArray, None, id_operands([element, length]))
    }

    #[inline]
    pub fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        self.pointer_types.get(pointee, &class).unwrap_or_else(|| self.intern_pointer_type(class, pointee))
    }

    #[cold]
    fn intern_pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        let ty = self.intern(Op::TypePointer, None, vec![Operand::StorageClass(class), Operand::IdRef(pointee)]);
        self.pointer_types.add(pointee, class, ty);
        ty
    }

    /// `declared` if it is such a pointer type, so that its decorations stay.
    #[inline]
    pub fn pointer_type_like(&mut self, declared: Id, pointer: Pointer) -> Id {
        if self.pointer(declared) == Some(pointer) {
            declared
        } else {
            self.pointer_type(pointer.class, pointer.pointee)
        }
    }

    #[inline]
    pub fn function_type(&mut self, result: Id, parameters: impl Iterator<Item = Id> + Clone) -> Id {
        let make = |this: &mut Self| {
            this.intern(Op::TypeFunction, None, id_operands([result].into_iter().chain(parameters.clone())))
        };
        let mut rest = parameters.clone();
        match [(); 3].map(|()| rest.next().map_or(0, u64::from)) {
            [first, second, 0] => self.remembered((Op::TypeFunction, result, second << 32 | first), make),
            _ => make(self),
        }
    }

    /// A constant of a 32- or 64-bit number type.
    pub fn constant(&mut self, ty: Id, bits: u64) -> Id {
        self.remembered((Op::Constant, ty, bits), |this| {
            let is_wide = matches!(this.kind(ty), Type::Int { bits: 64, .. } | Type::Float { bits: 64 });
            let literal = if is_wide { Operand::LiteralBit64(bits) } else { Operand::LiteralBit32(bits as u32) };
            this.intern(Op::Constant, Some(ty), vec![literal])
        })
    }

    #[inline]
    pub fn uint(&mut self, value: u32) -> Id {
        if self.small_uints[value] == 0 { self.intern_uint(value) } else { self.small_uints[value] }
    }

    #[cold]
    fn intern_uint(&mut self, value: u32) -> Id {
        let ty = self.uint_type();
        let id = self.constant(ty, value.into());
        if value < SMALL {
            self.small_uints[value] = id;
        }
        id
    }

    pub fn boolean(&mut self, value: bool) -> Id {
        let ty = self.bool();
        self.intern(if value { Op::ConstantTrue } else { Op::ConstantFalse }, Some(ty), Vec::new())
    }

    pub fn null(&mut self, ty: Id) -> Id {
        self.intern(Op::ConstantNull, Some(ty), Vec::new())
    }

    pub fn undef(&mut self, ty: Id) -> Id {
        self.intern(Op::Undef, Some(ty), Vec::new())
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
