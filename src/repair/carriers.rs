//! The values that stand for a pointer, and how several travel together.

use crate::edit::{Body, Editor};
use crate::ir::{Function, FunctionExt, Id, Ids, Op, Operand, StorageClass, id_operands, instruction};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy)]
pub struct Carrier {
    pub ty: Id,
    /// What is added to the pointer's name. With `None` it is still the same value, and keeps its id.
    pub suffix: Option<&'static str>,
}

pub type Carriers = SmallVec<[Carrier; 4]>;

/// The type that holds `count` values of one type.
pub fn packed_type(editor: &mut Editor, element: Id, count: usize) -> Id {
    match count {
        0 | 1 => element,
        2..=4 => editor.vector_type(element, count as u32),
        _ => editor.array_type(element, count as u32),
    }
}

pub fn pack(body: &mut Body, element: Id, parts: Ids) -> Id {
    match parts[..] {
        [] => body.editor.constant(element, 0),
        [only] => only,
        _ => {
            let ty = packed_type(body.editor, element, parts.len());
            body.composite(ty, &parts)
        }
    }
}

pub fn unpack(body: &mut Body, element: Id, packed: Id, count: usize) -> Ids {
    if count == 1 {
        smallvec![packed]
    } else {
        (0..count as u32).map(|part| body.extract(element, packed, part)).collect()
    }
}

/// The Private variables that carriers are returned in, by type and number. All functions share them, since a caller
/// reads them right after its call.
#[derive(Default)]
pub struct Slots(FxHashMap<(Id, usize), Id>);

impl Slots {
    fn get(&mut self, editor: &mut Editor, ty: Id, number: usize) -> Id {
        *self.0.entry((ty, number)).or_insert_with(|| {
            let pointer = editor.pointer_type(StorageClass::Private, ty);
            let slot = editor.add(Op::Variable, Some(pointer), vec![Operand::StorageClass(StorageClass::Private)]);
            editor.name(slot, format!("returned.{}", number + 1));
            slot
        })
    }
}

/// How a function returns its carriers: packed, as a rule. But NVIDIA's driver mixes up the composites that two calls
/// of a `DontInline` function return, so in a shader that returns the first, and leaves the others in [`Slots`].
pub struct Returned {
    pub carriers: Carriers,
    /// The function's result type.
    pub ty: Id,
    /// How many of the carriers are in the result.
    packed: usize,
}

impl Returned {
    /// Without `carriers`, the result holds no pointer.
    pub fn new(editor: &mut Editor, function: &Function, carriers: Option<Carriers>) -> Self {
        let Some(carriers) = carriers else {
            return Self { carriers: Carriers::new(), ty: function.return_type(), packed: 0 };
        };
        let packed = match carriers.len() {
            2.. if function.is_never_inlined() && !editor.index.module.is_kernel() => 1,
            all => all,
        };
        let ty = match carriers.first() {
            Some(first) => packed_type(editor, first.ty, packed),
            None => editor.void(),
        };
        Self { carriers, ty, packed }
    }

    /// Returns from the function with these values of the carriers.
    pub fn give(&self, body: &mut Body, slots: &mut Slots, mut parts: Ids) {
        let Some(first) = self.carriers.first() else {
            return body.push(instruction(Op::Return, None, None, Vec::new()));
        };
        for (number, &part) in parts.iter().skip(self.packed).enumerate() {
            let slot = slots.get(body.editor, first.ty, number);
            body.store(slot, part);
        }
        parts.truncate(self.packed);
        let result = pack(body, first.ty, parts);
        body.push(instruction(Op::ReturnValue, None, None, id_operands([result])));
    }

    /// The values of the carriers, right after the call that gave `result`.
    pub fn take(&self, body: &mut Body, slots: &mut Slots, result: Id) -> Ids {
        let Some(first) = self.carriers.first() else { return Ids::new() };
        let mut parts = unpack(body, first.ty, result, self.packed);
        for number in 0..self.carriers.len() - self.packed {
            let slot = slots.get(body.editor, first.ty, number);
            parts.push(body.apply(Op::Load, first.ty, [slot]));
        }
        parts
    }
}
