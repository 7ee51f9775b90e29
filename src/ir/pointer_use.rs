//! The one table of what instructions do with their pointer operands.

use super::instruction::id_of;
use super::{Defs, ExtSet, Id, Instruction, InstructionExt, Op, Operand};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// The pointer, or one derived from it, goes on to a result, to memory or to a caller.
    Forward,
    Argument,
    Compare,
    /// Only named, by debug information.
    Mention,
    Read,
    Write,
    /// An instruction that may read or write, for all that this table knows.
    Unknown,
}

impl Use {
    pub fn dereferences(self) -> bool {
        matches!(self, Self::Read | Self::Write | Self::Unknown)
    }
}

#[inline]
pub fn pointer_use(defs: &impl Defs, inst: &Instruction, position: usize) -> Use {
    match inst.op() {
        Op::Load | Op::AtomicLoad | Op::ArrayLength | Op::CooperativeMatrixLoadKHR => Use::Read,
        Op::Store if position == 0 => Use::Write,
        Op::CopyMemory | Op::CopyMemorySized => [Use::Write, Use::Read][position.min(1)],
        Op::CooperativeMatrixStoreKHR => Use::Write,
        Op::FunctionCall => Use::Argument,
        Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => Use::Compare,
        Op::Store | Op::Variable | Op::Phi | Op::Select | Op::ReturnValue | Op::CopyLogical => Use::Forward,
        Op::CompositeConstruct | Op::CompositeExtract | Op::CompositeInsert => Use::Forward,
        op if is_cast(op) || is_chain(inst.operation().0) => Use::Forward,
        _ if inst.is_atomic() => Use::Write,
        _ => match defs.ext_set(inst) {
            Some(set) if set.is_informative() => Use::Mention,
            Some(ExtSet::Glsl) if inst.literal_at(1).is_some_and(is_interpolation) => Use::Read,
            Some(ExtSet::Glsl) => Use::Write,
            Some(ExtSet::OpenCl) if inst.literal_at(1).is_some_and(only_reads) => Use::Read,
            Some(ExtSet::OpenCl) => Use::Write,
            _ => Use::Unknown,
        },
    }
}

fn is_interpolation(number: u32) -> bool {
    use spirv::GlslStd450Op::{self, *};
    matches!(GlslStd450Op::from_u32(number), Some(InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset))
}

fn only_reads(number: u32) -> bool {
    use spirv::OpenclStd100Op::{self, *};
    matches!(
        OpenclStd100Op::from_u32(number),
        Some(vloadn | vload_half | vload_halfn | vloada_halfn | prefetch | printf)
    )
}

/// Whether the result is the same address as the only operand.
pub fn is_cast(op: Op) -> bool {
    matches!(
        op,
        Op::CopyObject | Op::Bitcast | Op::PtrCastToGeneric | Op::GenericCastToPtr | Op::GenericCastToPtrExplicit
    )
}

pub fn is_chain(op: Op) -> bool {
    matches!(op, Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain)
}

/// An access chain of any kind, as an instruction or a specialization constant.
#[derive(Clone, Copy, Default)]
pub struct Chain<'m> {
    pub base: Id,
    /// How many elements the base is first moved by.
    pub element: Option<Id>,
    indices: &'m [Operand],
}

impl<'m> Chain<'m> {
    #[inline]
    pub fn of(inst: &'m Instruction) -> Option<Self> {
        match inst.operation() {
            (Op::AccessChain | Op::InBoundsAccessChain, [base, indices @ ..]) => {
                Some(Self { base: id_of(base)?, element: None, indices })
            }
            (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, [base, element, indices @ ..]) => {
                Some(Self { base: id_of(base)?, element: id_of(element), indices })
            }
            _ => None,
        }
    }

    pub fn indices(&self) -> impl Iterator<Item = Id> + use<'m> {
        self.indices.iter().filter_map(id_of)
    }

    pub fn has_indices(&self) -> bool {
        !self.indices.is_empty()
    }

    /// The element offset, unless it is certainly zero.
    pub fn offset(&self, defs: &impl Defs) -> Option<Id> {
        self.element.filter(|&element| defs.integer(element) != Some(0))
    }
}
