//! Sets of types, by what they contain.

use crate::ir::{Id, IdMap, Index, Instruction, InstructionExt, Op};

pub struct TypeSet(IdMap<bool>);

impl TypeSet {
    /// The types that satisfy `test`, or hold one that does. Pointers are not followed.
    pub fn containing(index: &Index, test: impl Fn(&Instruction) -> bool) -> Self {
        let mut set = IdMap::default();
        for inst in index.module.types_global_values.iter().filter(|inst| inst.op().is_type()) {
            let holds = matches!(
                inst.op(),
                Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeMatrix | Op::TypeVector
            );
            if test(inst) || holds && inst.ids_from(0).any(|part| set[part]) {
                set[inst.id()] = true;
            }
        }
        Self(set)
    }

    /// The types with explicit layout anywhere in them.
    pub fn laid_out(index: &Index) -> Self {
        Self::containing(index, |ty| {
            ty.op() != Op::TypePointer && index.decorations(ty.id()).iter().any(|applied| applied.is_layout())
        })
    }

    /// The types with 8- or 16-bit numbers that the module may only load, store and convert.
    pub fn storage_only(index: &Index) -> Self {
        use crate::ir::Capability::{Float16, Int8, Int16};
        let [int8, int16, float16] = [Int8, Int16, Float16].map(|capability| index.module.declares(capability));
        Self::containing(index, |ty| match (ty.op(), ty.literal_at(0)) {
            (Op::TypeInt, Some(8)) => !int8,
            (Op::TypeInt, Some(16)) => !int16,
            (Op::TypeFloat, Some(16)) => !float16 && ty.operands.len() == 1,
            _ => false,
        })
    }

    pub fn contains(&self, ty: Id) -> bool {
        self.0[ty]
    }
}
