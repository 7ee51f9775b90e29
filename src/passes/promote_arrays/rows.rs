//! Reads and writes elements where they now live.

use super::candidate::Element;
use super::homes::{Home, Storage};
use crate::edit::Body;
use crate::ir::{Defs, Id, Ids, Op, Operand, StorageClass, Type, id_operands};

impl Element {
    /// The elements of a value of type `ty`, in order.
    pub fn split(self, body: &mut Body, value: Id, ty: Id) -> Ids {
        let Type::Array { element, .. } = body.editor.kind(ty) else { return Ids::from_slice(&[value]) };
        let mut elements = Ids::new();
        for part in 0..body.editor.part_count(ty).unwrap_or(0) {
            let part = body.extract(element, value, part);
            elements.extend(self.split(body, part, element));
        }
        elements
    }

    /// A value of type `ty`, from its next elements.
    pub fn join(self, body: &mut Body, elements: &mut impl Iterator<Item = Id>, ty: Id) -> Id {
        let Type::Array { element, .. } = body.editor.kind(ty) else {
            return elements.next().unwrap_or_else(|| body.editor.undef(ty));
        };
        let parts: Vec<Id> =
            (0..body.editor.part_count(ty).unwrap_or(0)).map(|_| self.join(body, elements, element)).collect();
        body.apply(Op::CompositeConstruct, ty, parts)
    }
}

/// `base + index * scale` as a 32-bit integer, folded where it can be.
pub fn advance(body: &mut Body, base: Id, index: Id, scale: u32) -> Id {
    let uint = body.editor.uint_type();
    let step = match body.editor.signed_integer(index) {
        Some(constant) => return offset(body, base, (constant as u32).wrapping_mul(scale)),
        None if scale == 1 => index,
        None => {
            let scale = body.editor.uint(scale);
            body.apply(Op::IMul, uint, [index, scale])
        }
    };
    if body.editor.integer(base) == Some(0) { step } else { body.apply(Op::IAdd, uint, [base, step]) }
}

fn offset(body: &mut Body, base: Id, step: u32) -> Id {
    match body.editor.integer(base) {
        _ if step == 0 => base,
        Some(constant) => body.editor.uint((constant as u32).wrapping_add(step)),
        None => {
            let (uint, step) = (body.editor.uint_type(), body.editor.uint(step));
            body.apply(Op::IAdd, uint, [base, step])
        }
    }
}

/// A run of elements in a home, as one invocation sees it.
#[derive(Clone, Copy)]
pub struct Rows<'h, 'a, 'm> {
    pub home: &'h Home<'a, 'm>,
    /// The vector or the Workgroup array, as this function knows it.
    pub variable: Id,
    pub first: Id,
    pub lane: Id,
}

impl Rows<'_, '_, '_> {
    /// The index of the element `step` rows on.
    pub fn position(self, body: &mut Body, step: u32) -> Id {
        let row = offset(body, self.first, step);
        let Storage::Slices { lanes, .. } = self.home.storage else { return row };
        advance(body, self.lane, row, lanes)
    }

    /// A pointer to the element `step` rows on.
    pub fn address(self, body: &mut Body, step: u32) -> Id {
        let class = match self.home.storage {
            Storage::Vector { pointer, .. } => {
                body.editor.pointer(pointer).map_or(StorageClass::Function, |to| to.class)
            }
            Storage::Slices { .. } => StorageClass::Workgroup,
        };
        let position = self.position(body, step);
        let ty = body.editor.pointer_type(class, self.home.element.ty);
        body.apply(Op::AccessChain, ty, [self.variable, position])
    }

    /// The type and length of a vector that is accessed as a whole. In a shader, a component that is chosen at run
    /// time is accessed by address instead: `OpVectorInsertDynamic` takes NVIDIA's GPUs up to twice as long.
    fn whole_vector(self, body: &Body) -> Option<(Id, u32)> {
        let Storage::Vector { ty, components, .. } = self.home.storage else { return None };
        let is_kernel = body.editor.index.module.pointer_bits().is_some();
        (is_kernel || body.editor.integer(self.first).is_some()).then_some((ty, components))
    }

    /// In a vector: the operand for the component `step` rows on.
    fn component(self, body: &mut Body, step: u32, components: u32) -> Operand {
        let row = offset(body, self.first, step);
        let literal = body.editor.integer(row).filter(|&row| row < components.into());
        literal.map_or(Operand::IdRef(row), |row| Operand::LiteralBit32(row as u32))
    }

    pub fn read(self, body: &mut Body, count: u32) -> Ids {
        let element = self.home.element.ty;
        let Some((ty, components)) = self.whole_vector(body) else {
            let load = |step| {
                let address = self.address(body, step);
                body.apply(Op::Load, element, [address])
            };
            return (0..count).map(load).collect();
        };
        let vector = body.apply(Op::Load, ty, [self.variable]);
        let extract = |step| match self.component(body, step, components) {
            Operand::IdRef(row) => body.apply(Op::VectorExtractDynamic, element, [vector, row]),
            literal => body.emit(Op::CompositeExtract, element, vec![Operand::IdRef(vector), literal]),
        };
        (0..count).map(extract).collect()
    }

    pub fn write(self, body: &mut Body, values: Ids) {
        let Some((ty, components)) = self.whole_vector(body) else {
            for (step, value) in (0..).zip(values) {
                let address = self.address(body, step);
                body.store(address, value);
            }
            return;
        };
        if values.len() == components as usize && body.editor.integer(self.first) == Some(0) {
            let vector = body.composite(ty, &values);
            return body.store(self.variable, vector);
        }
        let mut vector = body.apply(Op::Load, ty, [self.variable]);
        for (step, value) in (0..).zip(values) {
            vector = match self.component(body, step, components) {
                Operand::IdRef(row) => body.apply(Op::VectorInsertDynamic, ty, [vector, value, row]),
                literal => {
                    let operands = id_operands([value, vector]).into_iter().chain([literal]).collect();
                    body.emit(Op::CompositeInsert, ty, operands)
                }
            };
        }
        body.store(self.variable, vector);
    }
}
