//! Values between types that differ only in layout, indices of any width, and the layout-free twins of types.

use super::{Body, Editor};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, Id, Ids, InstructionExt, Op, Operand, Type, Version, id_operands};
use rustc_hash::FxHashMap;

impl Editor<'_, '_> {
    /// The same type without explicit layout.
    pub fn twin(&mut self, ty: Id) -> Id {
        if let Some(&twin) = self.twins.get(&ty) {
            return twin;
        }
        let parts = self.parts(ty);
        let plain: Ids = parts.iter().map(|&part| self.twin(part)).collect();
        let is_plain = plain == parts
            && (parts.is_empty() || !self.index.decorations(ty).iter().any(|applied| applied.is_layout()));
        let twin = if is_plain { ty } else { self.variant(ty, &plain, |applied| !applied.is_layout()) };
        self.twins.insert(ty, twin);
        twin
    }

    /// The member types of a struct, or the element type of an array.
    pub fn parts(&self, ty: Id) -> Ids {
        match (self.kind(ty), self.def(ty)) {
            (Type::Struct { .. }, Some(def)) => def.ids_from(0).collect(),
            (Type::Array { element, .. }, _) => Ids::from_slice(&[element]),
            _ => Ids::new(),
        }
    }

    /// Whether `OpCopyLogical` takes the one type to the other.
    pub fn match_logically(&self, a: Id, b: Id) -> bool {
        self.parts_match(a, b, &mut FxHashMap::default())
    }

    fn parts_match(&self, a: Id, b: Id, known: &mut FxHashMap<(Id, Id), bool>) -> bool {
        if let Some(&answer) = known.get(&(a, b)) {
            return answer;
        }
        let same_size = match (self.kind(a), self.kind(b)) {
            (Type::Array { length: Some(a), .. }, Type::Array { length: Some(b), .. }) => a == b,
            (Type::Struct { members: a }, Type::Struct { members: b }) => a == b,
            _ => false,
        };
        let answer = a == b
            || same_size && self.parts(a).into_iter().zip(self.parts(b)).all(|(a, b)| self.parts_match(a, b, known));
        known.insert((a, b), answer);
        answer
    }
}

impl Body<'_, '_, '_> {
    /// An index as a 32-bit unsigned integer. Indices count as signed, whatever their type.
    #[inline(always)]
    pub fn as_uint(&mut self, index: Id) -> Id {
        let (uint, ty) = (self.editor.uint_type(), self.editor.type_of(index));
        // What was only just computed has no type on record, and is right.
        if ty == 0 || ty == uint && !self.editor.op_of(index).is_constant() {
            index
        } else {
            self.converted_index(index, ty)
        }
    }

    #[inline(never)]
    fn converted_index(&mut self, index: Id, ty: Id) -> Id {
        match self.editor.signed_integer(index) {
            Some(constant) => self.editor.uint(constant as u32),
            None => self.integer_as_uint(index, ty).unwrap_or(index),
        }
    }

    /// A value of type `ty` as a 32-bit unsigned integer, extended by its sign. `None` if it is no integer.
    pub fn integer_as_uint(&mut self, value: Id, ty: Id) -> Option<Id> {
        let uint = self.editor.uint_type();
        let Type::Int { bits, .. } = self.editor.kind(ty) else { return None };
        Some(if bits == 32 { self.bitcast(value, ty, uint) } else { self.apply(Op::SConvert, uint, [value]) })
    }

    pub fn bitcast(&mut self, value: Id, from: Id, to: Id) -> Id {
        if from == to { value } else { self.apply(Op::Bitcast, to, [value]) }
    }

    /// A composite of `parts`; a constant if they all are.
    pub fn composite(&mut self, ty: Id, parts: &[Id]) -> Id {
        let is_fixed = |op: Op| {
            matches!(op, Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantComposite | Op::ConstantNull)
        };
        let operands = id_operands(parts.iter().copied());
        if parts.iter().all(|&part| is_fixed(self.editor.op_of(part))) {
            self.editor.intern(Op::ConstantComposite, Some(ty), operands)
        } else if parts.iter().all(|&part| self.editor.op_of(part).is_constant() || self.is_global_undef(part)) {
            let is_specialized =
                parts.iter().any(|&part| !is_fixed(self.editor.op_of(part)) && !self.is_global_undef(part));
            self.editor.add(
                if is_specialized { Op::SpecConstantComposite } else { Op::ConstantComposite },
                Some(ty),
                operands,
            )
        } else {
            self.emit(Op::CompositeConstruct, ty, operands)
        }
    }

    fn is_global_undef(&self, id: Id) -> bool {
        self.editor.op_of(id) == Op::Undef && self.is_empty()
    }

    /// A part of a composite, of type `ty`; a constant if the composite is.
    pub fn extract(&mut self, ty: Id, composite: Id, part: u32) -> Id {
        match self.editor.def(composite) {
            Some(def)
                if matches!(def.op(), Op::ConstantComposite | Op::SpecConstantComposite)
                    && def.id_at(part as usize) != 0 =>
            {
                def.id_at(part as usize)
            }
            Some(def) if def.op() == Op::ConstantNull => self.editor.null(ty),
            _ => self.emit(Op::CompositeExtract, ty, vec![Operand::IdRef(composite), Operand::LiteralBit32(part)]),
        }
    }

    /// `value`, of type `from`, as a `to`. Besides layout, the two may differ as DXC's buffers do
    /// from its locals: an integer stands for a bool.
    #[inline]
    pub fn convert(&mut self, value: Id, from: Id, to: Id) -> Result<Id> {
        if from == to { Ok(value) } else { self.convert_unlike(value, from, to) }
    }

    #[inline(never)]
    fn convert_unlike(&mut self, value: Id, from: Id, to: Id) -> Result<Id> {
        self.editor.check_growth()?;
        let (from_kind, to_kind) = (self.editor.kind(from), self.editor.kind(to));
        let scalar = |ty| {
            if matches!(self.editor.kind(ty), Type::Vector { .. }) {
                self.editor.part(ty, 0).map_or(Type::Other, |ty| self.editor.kind(ty))
            } else {
                self.editor.kind(ty)
            }
        };
        let count = self.editor.part_count(from).filter(|&count| Some(count) == self.editor.part_count(to));
        let op = self.editor.op_of(value);
        match (from_kind, to_kind, count) {
            (Type::Int { bits: 32, .. }, Type::Bool, _) => {
                let zero = self.editor.constant(from, 0);
                return Ok(self.apply(Op::INotEqual, to, [value, zero]));
            }
            (Type::Bool, Type::Int { bits: 32, .. }, _) => {
                let [one, zero] = [1, 0].map(|number| self.editor.constant(to, number));
                return Ok(self.apply(Op::Select, to, [value, one, zero]));
            }
            (Type::Vector { .. }, Type::Vector { .. }, Some(_))
                if scalar(from) == Type::Bool || scalar(to) == Type::Bool => {}
            (Type::Struct { .. }, Type::Struct { .. }, _) | (Type::Array { .. }, Type::Array { .. }, _)
                if self.editor.match_logically(from, to) =>
            {
                if op == Op::ConstantNull {
                    return Ok(self.editor.null(to));
                }
                if self.editor.index.module.version() >= Version(4) && !op.is_constant() {
                    return Ok(self.apply(Op::CopyLogical, to, [value]));
                }
            }
            (Type::Struct { .. }, Type::Struct { .. }, _) | (Type::Array { .. }, Type::Array { .. }, _) => {}
            _ => return Err(self.inconvertible(from, to)),
        }
        let mut parts = Vec::new();
        for part in 0..count.ok_or_else(|| self.inconvertible(from, to))? {
            self.editor.spend(1);
            self.editor.check_growth()?;
            let [from, to] = [from, to].map(|ty| self.editor.part(ty, part).unwrap_or(0));
            let found = self.extract(from, value, part);
            parts.push(self.convert(found, from, to)?);
        }
        Ok(self.composite(to, &parts))
    }

    fn inconvertible(&self, from: Id, to: Id) -> Diagnostic {
        let is_same_shape = self.editor.match_logically(from, to);
        let [from, to] = [from, to].map(|ty| self.editor.index.type_name(self.editor.ancestor(ty)));
        if is_same_shape {
            let message = format!("{from} changes its layout, but its length is a specialization constant");
            return Diagnostic::unsupported("type-mismatch", message).with_help("compile for SPIR-V 1.4 or later");
        }
        Diagnostic::bad_input(
            "type-mismatch",
            format!("{from} is used as {to}, and the two differ in more than layout"),
        )
    }
}
