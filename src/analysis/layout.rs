//! The size and alignment of types that have no explicit layout.
//!
//! Kernels follow OpenCL C. Shaders follow std430 with four-byte bools, which is the bound that
//! Vulkan puts on Workgroup memory.

use crate::ir::{Decoration, Defs, Id, Index, Instruction, InstructionExt, Op, Operand, Type};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Saturates rather than overflows.
    pub bytes: u64,
    pub alignment: u64,
    /// Whether it holds only for the default values of specialization constants.
    pub specialized: bool,
}

impl Size {
    /// The distance between elements of an array of it.
    pub fn stride(self) -> u64 {
        self.bytes.checked_next_multiple_of(self.alignment).unwrap_or(u64::MAX)
    }
}

#[derive(Default)]
pub struct Layout {
    sizes: FxHashMap<Id, Size>,
    offsets: FxHashMap<Id, Vec<u64>>,
    defaults: FxHashMap<Id, u64>,
}

impl Layout {
    pub fn new(index: &Index) -> Self {
        let mut layout = Self::default();
        for inst in &index.module.types_global_values {
            let id = if inst.op() == Op::TypeForwardPointer { inst.id_at(0) } else { inst.id() };
            if inst.op().is_type() {
                let size = layout.measure(index, id);
                layout.sizes.extend(size.map(|size| (id, size)));
            } else if matches!(
                inst.op(),
                Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstantOp
            ) {
                let value = layout.evaluate(index, inst);
                layout.defaults.extend(value.map(|value| (id, value)));
            }
        }
        layout
    }

    /// `None` for opaque types, run-time arrays, and lengths that cannot be evaluated.
    pub fn size(&self, ty: Id) -> Option<Size> {
        self.sizes.get(&ty).copied()
    }

    pub fn offset(&self, structure: Id, member: u32) -> Option<u64> {
        self.offsets.get(&structure)?.get(member as usize).copied()
    }

    /// An integer constant, with specialization constants at their defaults.
    pub fn default_value(&self, index: &Index, constant: Id) -> Option<u64> {
        index.integer(constant).or_else(|| self.defaults.get(&constant).copied())
    }

    fn measure(&mut self, index: &Index, ty: Id) -> Option<Size> {
        let pointer_bits = index.module.pointer_bits();
        let scalar = |bits: u32| Size {
            bytes: bits.div_ceil(8).into(),
            alignment: u64::from(bits.div_ceil(8)).next_power_of_two(),
            specialized: false,
        };
        let repeated = |part: Size, count: u64| Size { bytes: part.stride().saturating_mul(count), ..part };
        Some(match index.kind(ty) {
            Type::Bool => scalar(if pointer_bits.is_some() { 8 } else { 32 }),
            Type::Int { bits, .. } | Type::Float { bits } => scalar(bits),
            Type::Pointer(_) => scalar(pointer_bits.unwrap_or(64)),
            Type::Vector { element, count } => {
                let (element, padded) = (self.size(element)?, u64::from(count).next_power_of_two());
                Size {
                    alignment: element.alignment.saturating_mul(padded),
                    ..repeated(element, if pointer_bits.is_some() { padded } else { count.into() })
                }
            }
            Type::Matrix { column, count } => repeated(self.size(column)?, count.into()),
            Type::Array { element, length } => {
                let size = repeated(self.size(element)?, self.default_value(index, length?)?);
                Size { specialized: size.specialized || index.integer(length?).is_none(), ..size }
            }
            Type::Struct { .. } => {
                let is_packed = index.has(ty, Decoration::CPacked);
                let (mut whole, mut offsets) = (Size { bytes: 0, alignment: 1, specialized: false }, Vec::new());
                for member in index.def(ty)?.ids_from(0) {
                    let member = self.size(member)?;
                    let alignment = if is_packed { 1 } else { member.alignment };
                    let offset = Size { alignment, ..whole }.stride();
                    offsets.push(offset);
                    whole = Size {
                        bytes: offset.saturating_add(member.bytes),
                        alignment: whole.alignment.max(alignment),
                        specialized: whole.specialized || member.specialized,
                    };
                }
                self.offsets.insert(ty, offsets);
                Size { bytes: whole.stride(), ..whole }
            }
            Type::Void | Type::Handle | Type::Other => return None,
        })
    }

    /// The operations that compilers use for sizes, on numbers that are not negative.
    fn evaluate(&self, index: &Index, inst: &Instruction) -> Option<u64> {
        let (op, operands) = inst.operation();
        let value = |position: usize| self.default_value(index, operands.get(position)?.id_ref_any()?);
        let result = match (op, operands) {
            (Op::SpecConstantTrue, _) => 1,
            (Op::SpecConstantFalse, _) => 0,
            (Op::SpecConstant, [Operand::LiteralBit32(bits)]) => (*bits).into(),
            (Op::SpecConstant, [Operand::LiteralBit64(bits)]) => *bits,
            (Op::UConvert | Op::SConvert | Op::Bitcast, _) => value(0)?,
            (Op::CompositeExtract, [Operand::IdRef(composite), Operand::LiteralBit32(part)]) => {
                self.default_value(index, index.def(*composite)?.id_at(*part as usize))?
            }
            (Op::Select, _) => value(if value(0)? != 0 { 1 } else { 2 })?,
            (Op::IAdd, _) => value(0)?.wrapping_add(value(1)?),
            (Op::ISub, _) => value(0)?.wrapping_sub(value(1)?),
            (Op::IMul, _) => value(0)?.wrapping_mul(value(1)?),
            (Op::UDiv | Op::SDiv, _) => value(0)?.checked_div(value(1)?)?,
            (Op::UMod | Op::SMod | Op::SRem, _) => value(0)?.checked_rem(value(1)?)?,
            (Op::ShiftLeftLogical, _) => value(0)?.checked_shl(value(1)?.try_into().ok()?)?,
            (Op::ShiftRightLogical | Op::ShiftRightArithmetic, _) => {
                value(0)?.checked_shr(value(1)?.try_into().ok()?)?
            }
            (Op::BitwiseAnd, _) => value(0)? & value(1)?,
            (Op::BitwiseOr, _) => value(0)? | value(1)?,
            (Op::IEqual, _) => (value(0)? == value(1)?).into(),
            (Op::INotEqual, _) => (value(0)? != value(1)?).into(),
            (Op::ULessThan | Op::SLessThan, _) => (value(0)? < value(1)?).into(),
            (Op::UGreaterThan | Op::SGreaterThan, _) => (value(0)? > value(1)?).into(),
            _ => return None,
        };
        match index.kind(inst.ty()) {
            Type::Int { bits: bits @ 1..64, .. } => Some(result & ((1 << bits) - 1)),
            Type::Int { .. } | Type::Bool => Some(result),
            _ => None,
        }
    }
}
