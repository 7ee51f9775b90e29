//! The values that stand for a pointer, and how several travel together.

use crate::analysis::flow::Node;
use crate::edit::{Body, Editor};
use crate::ir::{Function, FunctionExt, Id, Ids, Op, Operand, StorageClass, id_operands, instruction};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

/// The values that a pointer travels as, by their types.
#[derive(Clone, Copy, PartialEq)]
pub enum Carriers {
    /// It is still one value, and keeps its id.
    Itself(Id),
    /// A pointer to a whole variable, and the indices of a part. Only parameters have this.
    Part {
        base: Id,
        integer: Id,
        indices: u32,
    },
    Indices {
        integer: Id,
        tagged: bool,
        indices: u32,
    },
    TagAndAddress {
        integer: Id,
    },
}

impl Carriers {
    /// For a pointer that can only have one value.
    pub const NONE: Self = Self::Indices { integer: 0, tagged: false, indices: 0 };

    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Itself(_) => 1,
            Self::Part { indices, .. } => 1 + indices as usize,
            Self::Indices { tagged, indices, .. } => usize::from(tagged) + indices as usize,
            Self::TagAndAddress { .. } => 2,
        }
    }

    #[inline]
    pub fn ty(self, number: usize) -> Id {
        match self {
            Self::Itself(ty) => ty,
            Self::Part { base, .. } if number == 0 => base,
            Self::Part { integer, .. } | Self::Indices { integer, .. } | Self::TagAndAddress { integer } => integer,
        }
    }

    /// The id for one of them, where `pointer` is defined.
    #[inline]
    pub fn new_id(self, editor: &mut Editor, pointer: Id, number: usize) -> Id {
        let suffix = match (self, number) {
            (Self::Itself(_), _) => return pointer,
            (Self::Part { .. }, 0) => ".base",
            (Self::Indices { tagged: true, .. } | Self::TagAndAddress { .. }, 0) => ".tag",
            (Self::TagAndAddress { .. }, _) => ".address",
            (Self::Part { .. } | Self::Indices { .. }, _) => ".index",
        };
        let id = editor.fresh();
        editor.name_after(id, pointer, suffix);
        id
    }

    #[inline]
    pub fn new_ids(self, editor: &mut Editor, pointer: Id) -> Ids {
        let mut ids = Ids::new();
        (0..self.len()).for_each(|number| ids.push(self.new_id(editor, pointer, number)));
        ids
    }
}

/// Where a value that holds pointers is handed over: a parameter, a function's result, a phi or a select.
#[derive(Clone, Copy)]
pub struct Port {
    /// The value's first.
    pub node: Node,
    pub declared: Id,
    pub carriers: Carriers,
}

/// The type that holds `count` values of one type.
#[inline]
pub fn packed_type(editor: &mut Editor, element: Id, count: usize) -> Id {
    match count {
        0 | 1 => element,
        2..=4 => editor.vector_type(element, count as u32),
        _ => editor.array_type(element, count as u32),
    }
}

#[inline]
pub fn pack(body: &mut Body, element: Id, parts: &[Id]) -> Id {
    match *parts {
        [] => body.editor.constant(element, 0),
        [only] => only,
        _ => {
            let ty = packed_type(body.editor, element, parts.len());
            body.composite(ty, parts)
        }
    }
}

#[inline]
pub fn unpack(body: &mut Body, element: Id, packed: Id, count: usize) -> Ids {
    match count {
        0 => Ids::new(),
        1 => smallvec![packed],
        _ => (0..count as u32).map(|part| body.extract(element, packed, part)).collect(),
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
#[derive(Clone, Copy)]
pub struct Returned {
    pub port: Port,
    /// The function's result type.
    pub ty: Id,
    /// How many of the carriers are in the result.
    packed: usize,
}

impl Returned {
    pub fn new(editor: &mut Editor, function: &Function, port: Port) -> Self {
        let packed = match port.carriers.len() {
            2.. if function.is_never_inlined() && !editor.index.is_kernel => 1,
            all => all,
        };
        let ty = if packed == 0 { editor.void() } else { packed_type(editor, port.carriers.ty(0), packed) };
        Self { port, ty, packed }
    }

    /// Returns from the function with these values of the carriers.
    pub fn give(&self, body: &mut Body, slots: &mut Slots, parts: &[Id]) {
        if self.packed == 0 {
            return body.push(instruction(Op::Return, None, None, Vec::new()));
        }
        let ty = self.port.carriers.ty(0);
        for (number, &part) in parts[self.packed..].iter().enumerate() {
            let slot = slots.get(body.editor, ty, number);
            body.store(slot, part);
        }
        let result = pack(body, ty, &parts[..self.packed]);
        body.push(instruction(Op::ReturnValue, None, None, id_operands([result])));
    }

    /// The values of the carriers, right after the call that gave `result`.
    pub fn take(&self, body: &mut Body, slots: &mut Slots, result: Id) -> Ids {
        let ty = self.port.carriers.ty(0);
        let mut parts = unpack(body, ty, result, self.packed);
        for number in 0..self.port.carriers.len() - self.packed {
            let slot = slots.get(body.editor, ty, number);
            parts.push(body.apply(Op::Load, ty, [slot]));
        }
        parts
    }
}
