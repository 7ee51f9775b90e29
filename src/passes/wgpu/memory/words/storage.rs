//! The words that stand for a variable, and byte offsets into them.

use crate::diag::{Diagnostic, Result};
use crate::edit::{Body, Editor};
use crate::ir::{Decoration, Defs, Id, Instruction, Op, Operand, StorageClass, id_operands, instruction};
use crate::passes::wgpu::flow::local;
use std::collections::BTreeMap;

/// Far past what any device offers, and within SPIR-V's limit on the members of a struct.
const PUSH_CONSTANT_BYTES: u32 = 16_384;

/// A number of bytes: a constant, plus perhaps a run-time value.
#[derive(Clone, Copy, Default)]
pub struct Offset {
    constant: u32,
    variable: Option<Id>,
    /// The strides in `variable`, or-ed together: a power of two that divides these divides that.
    strides: u32,
}

impl Offset {
    pub fn plus(self, bytes: u32) -> Self {
        Self { constant: self.constant.wrapping_add(bytes), ..self }
    }

    pub fn plus_scaled(self, body: &mut Body, count: Id, stride: u32) -> Self {
        let uint = body.editor.uint_type();
        let count = body.resize(count, body.editor.type_of(count), uint);
        let bytes = body.with_constant(Op::IMul, uint, count, stride.into());
        let sum = self.variable.map_or(bytes, |earlier| body.apply(Op::IAdd, uint, [earlier, bytes]));
        Self { variable: Some(sum), strides: self.strides | stride, ..self }
    }

    /// `offset / unit`, for a power of two.
    fn quotient(self, body: &mut Body, unit: u32) -> Id {
        let Some(variable) = self.variable else { return body.editor.uint(self.constant / unit) };
        let uint = body.editor.uint_type();
        let bytes = match self.constant {
            0 => variable,
            constant => body.with_constant(Op::IAdd, uint, variable, constant.into()),
        };
        if unit == 1 { bytes } else { body.with_constant(Op::ShiftRightLogical, uint, bytes, unit.ilog2().into()) }
    }

    /// `offset / unit % 4`, for a power of two.
    pub fn quarter(self, body: &mut Body, unit: u32) -> Id {
        if self.strides.is_multiple_of(4 * unit) {
            return body.editor.uint(self.constant / unit % 4);
        }
        let (quotient, uint) = (self.quotient(body, unit), body.editor.uint_type());
        body.with_constant(Op::BitwiseAnd, uint, quotient, 3)
    }
}

pub struct Storage {
    variable: Id,
    class: StorageClass,
    /// The class whose rules apply: StorageBuffer for a `BufferBlock` too.
    pub rules: StorageClass,
    /// `i32` if the variable has signed atomics, else `u32`.
    pub word: Id,
    words: u32,
    /// The variable's new type, and how many members that has.
    block: (Id, u32),
    /// For push constants, which cannot hold an array: the current function's copy.
    copy: Id,
}

impl Storage {
    /// Retypes `variable`, of `size` bytes.
    pub fn declare(editor: &mut Editor, variable: Id, rules: StorageClass, size: u32, signed: bool) -> Result<Self> {
        let (class, old) = editor.pointer_of(variable).map_or((rules, 0), |pointer| (pointer.class, pointer.pointee));
        if size == u32::MAX || rules == StorageClass::PushConstant && size > PUSH_CONSTANT_BYTES {
            return Err(Diagnostic::limit("a variable is too large to be rewritten as words"));
        }
        let (word, words) = (editor.int_type(32, signed), size.div_ceil(4).max(1));
        let strided = |editor: &mut Editor, op, operands: &[Id], stride: u32| {
            let array = editor.add(op, None, id_operands(operands.iter().copied()));
            editor.decorate(array, Decoration::ArrayStride, [stride.into()]);
            vec![array]
        };
        let members = match rules {
            StorageClass::Workgroup => Vec::new(),
            StorageClass::PushConstant => vec![word; words as usize],
            StorageClass::Uniform => {
                let (row, rows) = (editor.vector_type(word, 4), editor.uint(words.div_ceil(4)));
                strided(editor, Op::TypeArray, &[row, rows], 16)
            }
            _ => strided(editor, Op::TypeRuntimeArray, &[word], 4),
        };
        let count = members.len() as u32;
        let ty = if members.is_empty() { editor.array_type(word, words) } else { declare_block(editor, old, members) };
        editor.global(variable, class, ty, None);
        Ok(Self { variable, class, rules, word, words, block: (ty, count), copy: 0 })
    }

    /// The decorations that put the block's members a word apart.
    pub fn offsets(&self) -> impl Iterator<Item = Instruction> {
        let (block, count) = self.block;
        (0..count).map(move |member| {
            let operands = vec![Operand::IdRef(block), member.into(), Decoration::Offset.into(), (4 * member).into()];
            instruction(Op::MemberDecorate, None, None, operands)
        })
    }

    /// A pointer to the word that holds the byte at `offset`.
    pub fn word_at(&self, body: &mut Body, offset: Offset) -> Id {
        let first = body.editor.uint(0);
        let indices = match self.rules {
            StorageClass::Uniform => vec![first, offset.quotient(body, 16), offset.quarter(body, 4)],
            StorageClass::StorageBuffer => vec![first, offset.quotient(body, 4)],
            _ => vec![offset.quotient(body, 4)],
        };
        match self.class == StorageClass::PushConstant {
            true => body.address(StorageClass::Function, self.word, self.copy, &indices),
            false => body.address(self.class, self.word, self.variable, &indices),
        }
    }
}

/// A block like `old`, as yet without offsets.
fn declare_block(editor: &mut Editor, old: Id, members: Vec<Id>) -> Id {
    let block = editor.add(Op::TypeStruct, None, id_operands(members));
    editor.name_after(block, old, "");
    editor.copy_decorations(old, block, |applied| {
        matches!(applied.decoration, Decoration::Block | Decoration::BufferBlock)
    });

    block
}

/// Copies the push constants among the `named` variables to local arrays, which can be indexed.
pub fn begin_function(body: &mut Body, storages: &mut BTreeMap<Id, Storage>, named: &[Id]) {
    let pushed: Vec<Id> = named.iter().copied().filter(|id| storages[id].class == StorageClass::PushConstant).collect();
    for id in &pushed {
        let Some(storage) = storages.get_mut(id) else { continue };
        let array = body.editor.array_type(storage.word, storage.words);
        let copy = local(body.editor, array);
        storage.copy = copy.result_id.unwrap_or(0);
        body.push(copy);
    }
    for storage in pushed.iter().map(|id| &storages[id]) {
        let load = |member| {
            let member = body.editor.uint(member);
            let address = body.address(storage.class, storage.word, storage.variable, &[member]);
            body.apply(Op::Load, storage.word, [address])
        };
        let words: Vec<Id> = (0..storage.words).map(load).collect();
        let array = body.editor.array_type(storage.word, storage.words);
        let value = body.apply(Op::CompositeConstruct, array, words);
        body.store(storage.copy, value);
    }
}
