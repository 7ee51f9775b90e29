//! Typed views of types and constants, for anything that can look up a definition.

use super::{DebugOp, ExtSet, Id, Instruction, InstructionExt, Op, Operand, StorageClass};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pointer {
    pub class: StorageClass,
    pub pointee: Id,
}

impl Pointer {
    pub fn declared_by(inst: &Instruction) -> Option<Self> {
        (inst.op() == Op::TypePointer).then_some(Self { class: inst.class_at(0)?, pointee: inst.id_at(1) })
    }
}

/// Whether the images and samplers in a class are what the host binds, and not copies.
pub fn holds_descriptors(class: StorageClass) -> bool {
    matches!(class, StorageClass::UniformConstant | StorageClass::TileImageEXT | StorageClass::TileAttachmentQCOM)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Void,
    Bool,
    Int {
        bits: u32,
        signed: bool,
    },
    Float {
        bits: u32,
    },
    Vector {
        element: Id,
        count: u32,
    },
    Matrix {
        column: Id,
        count: u32,
    },
    /// `length` is a constant's id, and `None` for a run-time array.
    Array {
        element: Id,
        length: Option<Id>,
    },
    Struct {
        members: u32,
    },
    Pointer(Pointer),
    /// An image, sampler or acceleration structure.
    Handle,
    Other,
}

fn declares_handle(op: Op) -> bool {
    matches!(op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage | Op::TypeAccelerationStructureKHR)
}

/// What [`Defs::integer`] gives for a definition.
pub fn integer_of(defs: &impl Defs, def: &Instruction) -> Option<u64> {
    if !matches!(def.op(), Op::Constant | Op::ConstantNull) {
        return None;
    }
    let Type::Int { bits: bits @ 1..=64, .. } = defs.kind(def.ty()) else { return None };
    match def.operands.first() {
        None => Some(0),
        Some(Operand::LiteralBit32(value)) => Some(u64::from(*value) & u64::MAX >> (64 - bits)),
        Some(Operand::LiteralBit64(value)) => Some(*value),
        _ => None,
    }
}

pub trait Defs {
    fn def(&self, id: Id) -> Option<&Instruction>;

    fn op_of(&self, id: Id) -> Op;

    /// The type of a value, or 0.
    fn type_of(&self, id: Id) -> Id;
    fn pointer(&self, ty: Id) -> Option<Pointer>;

    // Inlined, most callers decode only the one kind that they ask about.
    #[inline(always)]
    fn kind(&self, ty: Id) -> Type {
        let Some(def) = self.def(ty) else { return Type::Other };
        let literal = |position| def.literal_at(position).unwrap_or(0);
        match self.op_of(ty) {
            Op::TypeVoid => Type::Void,
            Op::TypeBool => Type::Bool,
            Op::TypeInt => Type::Int { bits: literal(0), signed: literal(1) != 0 },
            Op::TypeFloat => Type::Float { bits: literal(0) },
            Op::TypeVector => Type::Vector { element: def.id_at(0), count: literal(1) },
            Op::TypeMatrix => Type::Matrix { column: def.id_at(0), count: literal(1) },
            Op::TypeArray => Type::Array { element: def.id_at(0), length: Some(def.id_at(1)) },
            Op::TypeRuntimeArray => Type::Array { element: def.id_at(0), length: None },
            Op::TypeStruct => Type::Struct { members: def.operands.len() as u32 },
            Op::TypePointer => self.pointer(ty).map_or(Type::Other, Type::Pointer),
            op if declares_handle(op) => Type::Handle,
            _ => Type::Other,
        }
    }

    /// Whether a type's kind is [`Type::Handle`].
    #[inline(always)]
    fn is_handle(&self, ty: Id) -> bool {
        declares_handle(self.op_of(ty))
    }

    /// The pointer type of a value.
    #[inline]
    fn pointer_of(&self, value: Id) -> Option<Pointer> {
        self.pointer(self.type_of(value))
    }

    /// The pointer that a value was loaded through.
    fn loaded_through(&self, value: Id) -> Option<Id> {
        (self.op_of(value) == Op::Load).then(|| self.def(value))?.map(|load| load.id_at(0))
    }

    /// The type of a composite's member or element.
    fn part(&self, ty: Id, index: u32) -> Option<Id> {
        let def = self.def(ty)?;
        match def.op() {
            Op::TypeStruct => def.operands.get(index as usize)?.id_ref_any(),
            Op::TypeVector
            | Op::TypeMatrix
            | Op::TypeArray
            | Op::TypeRuntimeArray
            | Op::TypeCooperativeMatrixKHR
            | Op::TypeCooperativeMatrixNV
            | Op::TypeVectorIdEXT
            | Op::TypeNodePayloadArrayAMDX => Some(def.id_at(0)),
            _ => None,
        }
    }

    /// How many parts a composite has, where no specialization can change that.
    fn part_count(&self, ty: Id) -> Option<u32> {
        match self.kind(ty) {
            Type::Vector { count, .. } | Type::Matrix { count, .. } | Type::Struct { members: count } => Some(count),
            Type::Array { length, .. } => self.integer(length?)?.try_into().ok(),
            _ => None,
        }
    }

    /// The type under any number of array levels.
    fn innermost(&self, mut ty: Id) -> Id {
        while let Type::Array { element, .. } = self.kind(ty) {
            ty = element;
        }
        ty
    }

    /// The bits of an integer constant that no specialization can change.
    fn integer(&self, id: Id) -> Option<u64>;

    /// An integer constant read as signed, as indices are.
    fn signed_integer(&self, id: Id) -> Option<i64> {
        let value = self.integer(id)?;
        let Type::Int { bits, .. } = self.kind(self.type_of(id)) else { return None };
        Some((value << (64 - bits)) as i64 >> (64 - bits))
    }

    /// The set that an extended instruction belongs to.
    #[inline]
    fn ext_set(&self, inst: &Instruction) -> Option<ExtSet> {
        inst.is_extended().then(|| self.def(inst.id_at(0))).flatten().map(|import| ExtSet::named(&import.text_at(0)))
    }

    /// Whether removing this instruction cannot change what the module computes.
    #[inline]
    fn is_informative(&self, inst: &Instruction) -> bool {
        inst.is_line() || self.ext_set(inst).is_some_and(ExtSet::is_informative)
    }

    #[inline]
    fn debug_op(&self, inst: &Instruction) -> Option<DebugOp> {
        self.ext_set(inst).filter(|set| set.is_debug_info()).and(inst.literal_at(1)).map(DebugOp::numbered)
    }
}
