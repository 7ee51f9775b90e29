//! Loads, stores and atomics of any type, on words.

use super::no_layout;
use super::storage::{Offset, Storage};
use crate::analysis::spec_constants::mask;
use crate::diag::Result;
use crate::edit::Body;
use crate::ir::{Defs, Id, Instruction, InstructionExt, Op, Operand, StorageClass, Type, instruction};
use crate::passes::wgpu::features::missing;
use crate::passes::wgpu::memory::atomics::{relaxed, update};
use crate::passes::wgpu::memory::layout::{Layouts, Placed};
use crate::passes::wgpu::values::Numbers;

pub struct Access<'a, 'e, 'i, 'm> {
    pub body: &'a mut Body<'e, 'i, 'm>,
    pub storage: &'a Storage,
    pub layouts: &'a Layouts<'i, 'm>,
}

impl Access<'_, '_, '_, '_> {
    /// How many parts a composite has. `None` for a scalar.
    fn part_count(&self, ty: Id) -> Result<Option<u32>> {
        match self.body.editor.kind(ty) {
            Type::Bool | Type::Int { .. } | Type::Float { .. } => Ok(None),
            _ => self.body.editor.part_count(ty).map(Some).ok_or_else(no_layout),
        }
    }

    fn part(&self, offset: Offset, whole: Placed, part: u32) -> Result<(Offset, Placed)> {
        self.body.editor.check_growth()?;
        let element = || self.layouts.element(whole).map(|(stride, element)| (stride.wrapping_mul(part), element));
        let (start, placed) = self.layouts.member(whole.ty, part).or_else(element).ok_or_else(no_layout)?;
        Ok((offset.plus(start), placed))
    }

    pub fn load(&mut self, offset: Offset, placed: Placed) -> Result<Id> {
        let Some(count) = self.part_count(placed.ty)? else { return Ok(self.load_scalar(offset, placed)) };
        let parts = (0..count).map(|part| self.part(offset, placed, part).and_then(|(at, part)| self.load(at, part)));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        Ok(self.body.apply(Op::CompositeConstruct, placed.ty, parts))
    }

    pub fn store(&mut self, offset: Offset, placed: Placed, value: Id) -> Result<()> {
        let Some(count) = self.part_count(placed.ty)? else {
            self.store_scalar(offset, placed, value);
            return Ok(());
        };
        (0..count).try_for_each(|number| {
            let (at, part) = self.part(offset, placed, number)?;
            let value = self.body.take(part.ty, value, number);
            self.store(at, part, value)
        })
    }

    fn load_word(&mut self, offset: Offset) -> Id {
        let address = self.storage.word_at(self.body, offset);
        self.body.apply(Op::Load, self.storage.word, [address])
    }

    fn store_word(&mut self, offset: Offset, value: Id) {
        let address = self.storage.word_at(self.body, offset);
        self.body.store(address, value);
    }

    /// How many bits into its word an offset lies.
    fn shift(&mut self, offset: Offset) -> Id {
        let (byte, uint) = (offset.quarter(self.body, 1), self.body.editor.uint_type());
        match self.body.editor.integer(byte) {
            Some(byte) => self.body.editor.constant(uint, 8 * byte),
            None => self.body.with_constant(Op::IMul, uint, byte, 8),
        }
    }

    fn load_scalar(&mut self, offset: Offset, placed: Placed) -> Id {
        let (ty, word, first) = (placed.ty, self.storage.word, self.load_word(offset));
        match self.layouts.size(placed) {
            _ if self.body.editor.kind(ty) == Type::Bool => self.body.compare_with(Op::INotEqual, word, first, 0),
            8 => {
                let (second, pair) = (self.load_word(offset.plus(4)), self.body.editor.vector_type(word, 2));
                let both = self.body.apply(Op::CompositeConstruct, pair, [first, second]);
                self.body.bitcast(both, pair, ty)
            }
            4 => self.body.resize(first, word, ty),
            _ => {
                let shift = self.shift(offset);
                let lowered = self.body.apply(Op::ShiftRightLogical, word, [first, shift]);
                self.body.resize(lowered, word, ty)
            }
        }
    }

    fn store_scalar(&mut self, offset: Offset, placed: Placed, value: Id) {
        let (ty, word) = (placed.ty, self.storage.word);
        match self.layouts.size(placed) {
            _ if self.body.editor.kind(ty) == Type::Bool => {
                let [one, zero] = [1, 0].map(|number| self.body.editor.constant(word, number));
                let bits = self.body.apply(Op::Select, word, [value, one, zero]);
                self.store_word(offset, bits);
            }
            8 => {
                let pair = self.body.editor.vector_type(word, 2);
                let both = self.body.bitcast(value, ty, pair);
                for (half, start) in self.body.components(both, pair).into_iter().zip([0, 4]) {
                    self.store_word(offset.plus(start), half);
                }
            }
            4 => {
                let bits = self.body.resize(value, ty, word);
                self.store_word(offset, bits);
            }
            _ => self.store_within_word(offset, ty, value),
        }
    }

    /// Atomically, since other invocations may be writing the rest of the word.
    fn store_within_word(&mut self, offset: Offset, ty: Id, value: Id) {
        let (word, shift) = (self.storage.word, self.shift(offset));
        let address = self.storage.word_at(self.body, offset);
        let body = &mut *self.body;
        let uint = body.editor.uint_type();
        let fields = [body.editor.constant(uint, mask(body.editor.bits(ty))), body.resize(value, ty, uint)];
        let [own, bits] = fields.map(|field| body.apply(Op::ShiftLeftLogical, uint, [field, shift]));
        let others = body.apply(Op::Not, uint, [own]);
        let has_queue_scope = body.editor.index.module.declares(crate::ir::Capability::VulkanMemoryModel);
        let scope =
            body.editor.uint(if has_queue_scope { spirv::Scope::QueueFamily } else { spirv::Scope::Device } as u32);
        for (op, operand) in [(Op::AtomicAnd, others), (Op::AtomicOr, bits)] {
            let mut operands = relaxed(body, address, scope);
            operands.push(Operand::IdRef(body.bitcast(operand, uint, word)));
            body.emit(op, word, operands);
        }
    }

    /// Gives the old value, or 0 for a store.
    pub fn atomic(&mut self, inst: &Instruction, offset: Offset, ty: Id) -> Result<Id> {
        let is_writable = matches!(self.storage.rules, StorageClass::StorageBuffer | StorageClass::Workgroup);
        if self.body.editor.bits(ty) != 32 || !is_writable {
            return Err(missing("atomics that are not 32 bits wide, on memory that has to be rewritten as words"));
        }
        let (word, address) = (self.storage.word, self.storage.word_at(self.body, offset));
        let body = &mut *self.body;
        if inst.op() == Op::AtomicFAddEXT {
            let old = update(body, word, address, inst.id_at(1), |body, old| {
                let old = body.bitcast(old, word, ty);
                let sum = body.apply(Op::FAdd, ty, [old, inst.id_at(3)]);
                body.bitcast(sum, ty, word)
            });
            return Ok(body.bitcast(old, word, ty));
        }
        let mut operands = inst.operands.clone();
        operands[0] = Operand::IdRef(address);
        for operand in &mut operands[1..] {
            if let Operand::IdRef(value) = operand {
                *value = body.bitcast(*value, ty, word);
            }
        }
        if inst.op() == Op::AtomicStore {
            body.push(instruction(Op::AtomicStore, None, None, operands));
            return Ok(0);
        }
        let old = body.emit(inst.op(), word, operands);
        Ok(body.bitcast(old, word, ty))
    }
}
