//! Scalars and vectors: their types, and short ways to compute with them.

use crate::diag::{Diagnostic, Result};
use crate::edit::{Body, Editor};
use crate::ir::{Defs, ExtSet, Id, Instruction, InstructionExt, Module, Op, Operand, StorageClass, Type, id_operands};
use spirv::GlslStd450Op;

pub const GLSL: &str = "GLSL.std.450";

pub fn glsl_import(module: &Module) -> Option<Id> {
    module.ext_inst_imports.iter().find(|import| import.text_at(0) == GLSL).map(InstructionExt::id)
}

/// Views of a type that may be a scalar or a vector.
pub trait Numbers: Defs {
    fn scalar(&self, ty: Id) -> Id {
        if let Type::Vector { element, .. } = self.kind(ty) { element } else { ty }
    }

    fn lanes(&self, ty: Id) -> u32 {
        if let Type::Vector { count, .. } = self.kind(ty) { count } else { 1 }
    }

    /// The width of its integers or floats, or 0.
    fn bits(&self, ty: Id) -> u32 {
        if let Type::Int { bits, .. } | Type::Float { bits } = self.kind(self.scalar(ty)) { bits } else { 0 }
    }

    /// `None` unless it holds integers.
    fn is_signed(&self, ty: Id) -> Option<bool> {
        if let Type::Int { signed, .. } = self.kind(self.scalar(ty)) { Some(signed) } else { None }
    }

    fn is_narrow(&self, ty: Id) -> bool {
        self.is_signed(ty).is_some() && self.bits(ty) < 32
    }

    fn is_aggregate(&self, ty: Id) -> bool {
        matches!(self.kind(ty), Type::Struct { .. } | Type::Array { .. } | Type::Matrix { .. })
    }

    fn pointee(&self, pointer: Id) -> Id {
        self.pointer_of(pointer).map_or(0, |pointer| pointer.pointee)
    }

    #[inline]
    fn glsl_op(&self, inst: &Instruction) -> Option<GlslStd450Op> {
        self.ext_set(inst).filter(|&set| set == ExtSet::Glsl).and_then(|_| GlslStd450Op::from_u32(inst.literal_at(1)?))
    }
}

impl<T: Defs> Numbers for T {}

impl Editor<'_, '_> {
    /// `scalar`, or a vector of it with as many components as `shape`.
    pub(super) fn shaped_like(&mut self, shape: Id, scalar: Id) -> Id {
        match self.lanes(shape) {
            1 => scalar,
            lanes => self.vector_type(scalar, lanes),
        }
    }

    pub(super) fn ints_like(&mut self, shape: Id, bits: u32, signed: bool) -> Id {
        let scalar = self.int_type(bits, signed);
        self.shaped_like(shape, scalar)
    }

    /// Integers as wide and as many as the numbers in `ty`.
    pub(super) fn with_sign(&mut self, ty: Id, signed: bool) -> Id {
        self.ints_like(ty, self.bits(ty), signed)
    }

    pub(super) fn bools_like(&mut self, shape: Id) -> Id {
        let scalar = self.bool();
        self.shaped_like(shape, scalar)
    }

    /// A constant with the same bits in every component.
    pub(super) fn splat(&mut self, ty: Id, bits: u64) -> Id {
        let scalar = self.constant(self.scalar(ty), bits);
        match self.lanes(ty) {
            1 => scalar,
            lanes => self.intern(Op::ConstantComposite, Some(ty), id_operands(vec![scalar; lanes as usize])),
        }
    }

    /// Declares a module-scope variable, or retypes the one that has this id.
    pub(super) fn global(&mut self, id: Id, class: StorageClass, ty: Id, initializer: Option<Id>) -> Id {
        let pointer = self.pointer_type(class, ty);
        let operands = [Operand::StorageClass(class)].into_iter().chain(initializer.map(Operand::IdRef)).collect();
        self.define(crate::ir::instruction(Op::Variable, Some(pointer), Some(id), operands))
    }

    pub(super) fn new_global(&mut self, class: StorageClass, ty: Id, initializer: Option<Id>) -> Id {
        let id = self.fresh();
        self.global(id, class, ty, initializer)
    }
}

impl Body<'_, '_, '_> {
    /// `value op constant`, all of type `ty`.
    pub(super) fn with_constant(&mut self, op: Op, ty: Id, value: Id, constant: u64) -> Id {
        let constant = self.editor.splat(ty, constant);
        self.apply(op, ty, [value, constant])
    }

    /// Compares `value`, of type `ty`, with a constant.
    pub(super) fn compare_with(&mut self, op: Op, ty: Id, value: Id, constant: u64) -> Id {
        let (bools, constant) = (self.editor.bools_like(ty), self.editor.splat(ty, constant));
        self.apply(op, bools, [value, constant])
    }

    /// Truncates or zero-extends the bits of a number, and reads them as a `to`.
    pub(super) fn resize(&mut self, value: Id, from: Id, to: Id) -> Id {
        if self.editor.bits(from) == self.editor.bits(to) {
            return self.bitcast(value, from, to);
        }
        let [source, target] = [from, to].map(|ty| self.editor.with_sign(ty, false));
        let value = self.bitcast(value, from, source);
        let value = self.apply(Op::UConvert, target, [value]);
        self.bitcast(value, target, to)
    }

    pub(super) fn glsl(&mut self, op: GlslStd450Op, ty: Id, arguments: impl IntoIterator<Item = Id>) -> Id {
        let set = glsl_import(self.editor.index.module).unwrap_or(0);
        let head = [Operand::IdRef(set), Operand::LiteralExtInstInteger(op as u32)];
        self.emit(Op::ExtInst, ty, head.into_iter().chain(id_operands(arguments)).collect())
    }

    /// The components of a vector of type `ty`, or a scalar itself.
    pub(super) fn components(&mut self, value: Id, ty: Id) -> Vec<Id> {
        match self.editor.lanes(ty) {
            1 => vec![value],
            lanes => (0..lanes).map(|lane| self.extract(self.editor.scalar(ty), value, lane)).collect(),
        }
    }

    /// The reverse of [`Self::components`].
    pub(super) fn gather(&mut self, ty: Id, components: Vec<Id>) -> Id {
        if let [scalar] = components[..] { scalar } else { self.apply(Op::CompositeConstruct, ty, components) }
    }

    /// A part of a composite, by an instruction even if the composite is a constant.
    pub(super) fn take(&mut self, ty: Id, composite: Id, part: u32) -> Id {
        self.emit(Op::CompositeExtract, ty, vec![Operand::IdRef(composite), Operand::LiteralBit32(part)])
    }

    /// Calls `visit` with the number and type of each part of a composite type.
    pub(super) fn for_parts<T>(
        &mut self,
        ty: Id,
        mut visit: impl FnMut(&mut Body, u32, Id) -> Result<T>,
    ) -> Result<Vec<T>> {
        let no_parts = || Diagnostic::bad_input("type-mismatch", "a composite of a fixed size was expected");
        let count = self.editor.part_count(ty).ok_or_else(no_parts)?;
        let part =
            |part| self.editor.check_growth().and_then(|()| visit(self, part, self.editor.part(ty, part).unwrap_or(0)));
        (0..count).map(part).collect()
    }

    /// A composite of type `ty`, whose parts `make` gives from their number and type.
    pub(super) fn build(&mut self, ty: Id, make: impl FnMut(&mut Body, u32, Id) -> Result<Id>) -> Result<Id> {
        let parts = self.for_parts(ty, make)?;
        Ok(self.apply(Op::CompositeConstruct, ty, parts))
    }

    /// A pointer to the `ty` that `indices` lead to.
    pub(super) fn address(&mut self, class: StorageClass, ty: Id, base: Id, indices: &[Id]) -> Id {
        let pointer = self.editor.pointer_type(class, ty);
        self.apply(Op::AccessChain, pointer, [base].into_iter().chain(indices.iter().copied()))
    }
}
