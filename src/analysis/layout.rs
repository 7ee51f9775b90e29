//! The size and alignment of types that have no explicit layout.
//!
//! Kernels follow OpenCL C. Shaders follow std430 with four-byte bools, which is the bound that
//! Vulkan puts on Workgroup memory.

use super::spec_constants;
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
            } else if inst.op() == Op::SpecConstantOp {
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

    /// The bits of a scalar constant, with specialization constants at their defaults.
    pub fn default_value(&self, index: &Index, constant: Id) -> Option<u64> {
        self.defaults.get(&constant).copied().or_else(|| spec_constants::scalar_bits(index, index.def(constant)?))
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

    fn evaluate(&self, index: &Index, inst: &Instruction) -> Option<u64> {
        let value_of = |id| self.default_value(index, id);
        match inst.operation() {
            (Op::CompositeExtract, &[Operand::IdRef(whole), Operand::LiteralBit32(part)]) => {
                let whole = index.def(whole)?;
                let lists_parts = matches!(whole.op(), Op::ConstantComposite | Op::SpecConstantComposite);
                value_of(whole.id_at(part as usize)).filter(|_| lists_parts)
            }
            (op, _) => spec_constants::evaluate(index, op, inst.ty(), &Vec::from_iter(inst.ids_from(0)), value_of),
        }
    }
}
