//! Types and constants that are declared once, however often they are asked for.

use super::Editor;
use crate::analysis::NearMap;
use crate::ir::{Defs, Id, IdMap, InstructionExt, Op, Operand, Pointer, StorageClass, Type, id_operands};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::borrow::Cow;

/// The numbers below this are looked up in a table.
const SMALL: u32 = 1 << 16;

type Key<'m> = (Op, Option<Id>, Cow<'m, [Operand]>);

#[derive(Default)]
pub struct Interned<'m> {
    /// The undecorated constants, and types. rspirv's builder would also hand out decorated ones.
    all: [Option<FxHashMap<Key<'m>, Id>>; 2],
    /// The numbers and simple types that were asked for, by keys that need no allocation.
    recent: FxHashMap<(Op, u32, u64), Id>,
    /// The commonest of those: a type, its small constants by value, and pointer types by pointee. 0 stands for none.
    uint: Id,
    small_uints: IdMap<Id>,
    pointer_types: NearMap<StorageClass, Id>,
}

fn is_internable(op: Op) -> bool {
    op.is_type() && !matches!(op, Op::TypeStruct | Op::TypeForwardPointer)
        || matches!(
            op,
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantComposite | Op::ConstantNull | Op::Undef
        )
}

impl Editor<'_, '_> {
    pub fn intern(&mut self, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
        let (index, table) = (self.index, usize::from(op.is_type()));
        let interned = self.interned.all[table].get_or_insert_with(|| {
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
        self.interned.all[table].get_or_insert_default().insert(key, id);
        id
    }

    /// What `make` interns, which `key` must determine.
    #[inline]
    fn remembered(&mut self, key: (Op, u32, u64), make: impl FnOnce(&mut Self) -> Id) -> Id {
        self.interned.recent.get(&key).copied().unwrap_or_else(|| {
            std::hint::cold_path();
            let id = make(self);
            self.interned.recent.insert(key, id);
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
        if self.interned.uint == 0 {
            std::hint::cold_path();
            self.interned.uint = self.int_type(32, false);
        }
        self.interned.uint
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
        self.interned.pointer_types.get(pointee, &class).unwrap_or_else(|| self.intern_pointer_type(class, pointee))
    }

    #[cold]
    fn intern_pointer_type(&mut self, class: StorageClass, pointee: Id) -> Id {
        let ty = self.intern(Op::TypePointer, None, vec![Operand::StorageClass(class), Operand::IdRef(pointee)]);
        self.interned.pointer_types.add(pointee, class, ty);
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
        if self.interned.small_uints[value] == 0 { self.intern_uint(value) } else { self.interned.small_uints[value] }
    }

    #[cold]
    fn intern_uint(&mut self, value: u32) -> Id {
        let ty = self.uint_type();
        let id = self.constant(ty, value.into());
        if value < SMALL {
            self.interned.small_uints[value] = id;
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
}
