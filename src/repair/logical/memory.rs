//! Loads, stores and copies.

use super::device_addresses::least_alignment;
use super::rewrite::Rewriter;
use super::value::{Located, Native, Value};
use crate::analysis::flow::Node;
use crate::analysis::logical::{Descriptor, Shape, Step};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, Id, Instruction, InstructionExt, Op, Operand, Pointer, StorageClass, id_operands, instruction};
use spirv::MemoryAccess;

/// One side of a load, store or copy, as it was written.
#[derive(Clone, Copy)]
struct Access<'m> {
    pointer: Id,
    /// A memory-access mask with its parameters.
    operands: &'m [Operand],
    writes: bool,
}

impl<'p, 'm> Rewriter<'_, 'p, '_, 'm> {
    #[inline]
    fn pointee(&self, address: Native) -> Result<Pointer> {
        self.body
            .editor
            .pointer(address.ty)
            .ok_or_else(|| Diagnostic::bad_input("type-mismatch", "the address is not a pointer"))
    }

    #[inline]
    fn access_operands<const N: usize>(&mut self, ids: [Id; N], access: Access, pointer: Pointer) -> Vec<Operand> {
        let mut operands = id_operands(ids);
        let may_need_more = matches!(pointer.class, StorageClass::Workgroup | StorageClass::PhysicalStorageBuffer);
        if may_need_more || !access.operands.is_empty() {
            operands.extend(self.memory_operands(access, pointer));
        }
        operands
    }

    /// The memory operands of a load or store, as they apply to the memory that it really reaches.
    #[inline(never)]
    fn memory_operands(&mut self, access: Access, Pointer { class, pointee }: Pointer) -> Vec<Operand> {
        use MemoryAccess as Flag;
        let (mut mask, given) = match access.operands {
            [Operand::MemoryAccess(mask), parameters @ ..] => (*mask, parameters),
            _ => (Flag::NONE, &[][..]),
        };
        let with_parameters = mask.iter().filter(|&flag| !Operand::MemoryAccess(flag).additional_operands().is_empty());
        let mut parameters: Vec<(Flag, Operand)> = with_parameters.zip(given.iter().cloned()).collect();
        let sides = [Flag::MAKE_POINTER_VISIBLE, Flag::MAKE_POINTER_AVAILABLE];
        let (own, other) = (sides[usize::from(access.writes)], sides[usize::from(!access.writes)]);
        mask -= other;
        let editor = &mut *self.body.editor;
        let was_private = || {
            let declared = editor.index.pointer_of(access.pointer).map(|pointer| pointer.class);
            self.plan.request.has_refiled || matches!(declared, Some(StorageClass::Function | StorageClass::Private))
        };
        match class {
            StorageClass::Function | StorageClass::Private => mask -= Flag::NON_PRIVATE_POINTER | own,
            // Barriers order only the accesses that say so, which one declared as private could not.
            StorageClass::Workgroup
                if editor.index.module.has_vulkan_memory_model() && !mask.contains(own) && was_private() =>
            {
                mask |= Flag::NON_PRIVATE_POINTER | own;
                parameters.push((own, Operand::IdScope(editor.uint(spirv::Scope::Workgroup as u32))));
            }
            StorageClass::PhysicalStorageBuffer if !mask.contains(Flag::ALIGNED) => {
                mask |= Flag::ALIGNED;
                parameters.push((Flag::ALIGNED, Operand::LiteralBit32(least_alignment(editor, pointee))));
            }
            _ => {}
        }
        parameters.retain(|(flag, _)| mask.contains(*flag));
        parameters.sort_by_key(|(flag, _)| flag.bits());
        let head = (!mask.is_empty() || !access.operands.is_empty()).then_some(Operand::MemoryAccess(mask));
        head.into_iter().chain(parameters.into_iter().map(|(_, parameter)| parameter)).collect()
    }

    /// Reads one place as a `wanted`, the new type of what has its first node at `node`.
    fn read(&mut self, place: &Located<'p>, access: Access, node: Option<Node>, wanted: Id, result: Id) -> Result<Id> {
        if let Some(node) = node.filter(|_| !place.is_real && self.plan.origins.places.cells(place.origin()).is_none())
        {
            return self.read_descriptors(place, node, wanted);
        }
        let address = self.address(place)?;
        let pointer @ Pointer { pointee, .. } = self.pointee(address)?;
        let id = if pointee == wanted { result } else { self.body.editor.fresh() };
        let operands = self.access_operands([address.id], access, pointer);
        self.body.push(instruction(Op::Load, Some(pointee), Some(id), operands));
        self.body.convert(id, pointee, wanted)
    }

    /// A resource, or an array of them, is "read" by noting where it is.
    #[inline(never)]
    fn read_descriptors(&mut self, place: &Located<'p>, node: Node, wanted: Id) -> Result<Id> {
        let places = &self.plan.origins.places;
        let Some(count) =
            places.get(place.origin()).and_then(|found| self.body.editor.part_count(found.pointer.pointee))
        else {
            return self.pack(place, node);
        };
        let mut elements = Vec::new();
        for number in 0..count {
            let origin = places
                .find_step(place.origin(), Step::Descriptor(Descriptor::Literal(number)))
                .ok_or_else(|| Diagnostic::internal("a resource was not analysed"))?;
            let (mut element, number) = (self.narrowed(place, origin), self.body.editor.uint(number));
            self.add_indices(&mut element, &[number]);
            elements.push(self.pack(&element, node)?);
        }
        Ok(self.body.composite(wanted, &elements))
    }

    /// Writes to one place what `value` makes for its first node and its type.
    fn write(
        &mut self,
        place: &Located<'p>,
        access: Access,
        value: impl FnOnce(&mut Self, Option<Node>, Id) -> Result<Id>,
    ) -> Result<Option<Id>> {
        if self.plan.holds_nothing(place.origin()) {
            return Ok(None);
        }
        let cells = self.plan.origins.places.cells(place.origin());
        let address = self.address(place)?;
        let pointer = self.pointee(address)?;
        let ids = [address.id, value(self, cells, pointer.pointee)?];
        let operands = self.access_operands(ids, access, pointer);
        self.body.push(instruction(Op::Store, None, None, operands));
        Ok(None)
    }

    fn is_descriptor(&self, value: &Located<'p>) -> bool {
        value.choices.iter().all(|choice| self.plan.origins.places.cells(choice.origin).is_none())
    }

    pub fn load(&mut self, inst: &'m Instruction, node: Option<Node>) -> Result<()> {
        let mut address = self.one(inst.id_at(0))?;
        if node.is_some() && self.body.editor.index.is_handle(inst.ty()) && self.is_descriptor(&address) {
            if let Some(native) = &mut address.native {
                // A parameter's image type may name another format than the variable's.
                let ty = self.pointee(*native)?.pointee;
                self.body.push(inst.with_operand(0, native.id).retyped(ty));
                *native = Native { id: inst.id(), ty };
            }
            self.define(inst.id(), Value::One(address));
            return Ok(());
        }
        if let (Some(node), [only]) = (node, address.choices)
            && self.plan.holds_nothing(only.origin)
            && !address.is_offset
            && address.overshoot == 0
        {
            let pointer = self.of_integers(node, Shape::default(), &[]);
            self.define(inst.id(), Value::One(pointer));
            return Ok(());
        }
        let ty = self.stored_type(inst.ty(), node)?;
        let access = Access { pointer: inst.id_at(0), operands: &inst.operands[1..], writes: false };
        let keeps_id = node.is_none() && !self.forks(&address, false);
        let loaded = self.dispatch(&address, false, Some(ty), |this, place| {
            let result = match node {
                None if keeps_id => inst.id(),
                None => this.body.editor.fresh_like(inst.id()),
                Some(_) => this.body.editor.fresh(),
            };
            this.read(place, access, node, ty, result).map(Some)
        })?;
        self.define_stored(inst, node, ty, loaded.unwrap_or(0))
    }

    /// The image behind a texel pointer's operand, which DXC may keep in a variable.
    pub fn through_alias(&mut self, image: Located<'p>, inst: &Instruction) -> Result<Located<'p>> {
        match image.choices {
            _ if self.is_descriptor(&image) => Ok(image),
            [only] if let Some(cell) = self.plan.origins.places.cells(only.origin) => {
                let (ty, result) = (self.forms.leaf_type(self.plan, self.body.editor, cell)?, self.body.editor.fresh());
                let packed = self.read(
                    &image,
                    Access { pointer: inst.id_at(0), operands: &[], writes: false },
                    Some(cell),
                    ty,
                    result,
                )?;
                self.unpack(packed, cell)
            }
            _ => Err(Diagnostic::unsupported(
                "resource-alias",
                format!("{} is chosen among several aliases of images", self.body.editor.index.label(inst.id_at(0))),
            )),
        }
    }

    pub fn store(&mut self, inst: &'m Instruction) -> Result<()> {
        let address = self.one(inst.id_at(0))?;
        let access = Access { pointer: inst.id_at(0), operands: &inst.operands[2..], writes: true };
        let value = |this: &mut Self, cells, ty| this.stored(inst.id_at(1), cells, ty);
        self.dispatch(&address, true, None, |this, place| this.write(place, access, value)).map(drop)
    }

    pub fn copy_memory(&mut self, inst: &'m Instruction) -> Result<()> {
        let (target, source) = (self.one(inst.id_at(0))?, self.one(inst.id_at(1))?);
        let index = self.body.editor.index;
        let is_as_declared = |value: &Located<'p>, position| {
            value
                .native
                .is_some_and(|native| native.id == inst.id_at(position) && native.ty == index.type_of(native.id))
        };
        let declared = index.pointer_of(inst.id_at(0)).map_or(0, |pointer| pointer.pointee);
        if is_as_declared(&target, 0)
            && is_as_declared(&source, 1)
            && index.pointer_of(inst.id_at(1)).is_some_and(|pointer| pointer.pointee == declared)
        {
            self.body.push(inst.clone());
            return Ok(());
        }
        let masks = &inst.operands[2..];
        let second_mask = masks.iter().rposition(|operand| matches!(operand, Operand::MemoryAccess(_)));
        let target_access = Access { pointer: inst.id_at(0), operands: masks, writes: true };
        let source_access =
            Access { pointer: inst.id_at(1), operands: &masks[second_mask.unwrap_or(0)..], writes: false };
        let read = |this: &mut Self, node, ty| {
            let arm = |this: &mut Self, place: &Located<'p>| {
                let result = this.body.editor.fresh();
                this.read(place, source_access, node, ty, result).map(Some)
            };
            Ok(this.dispatch(&source, false, Some(ty), arm)?.unwrap_or(0))
        };
        if self.plan.origins.flow.slots.width(declared) > 0 {
            return self.dispatch(&target, true, None, |this, place| this.write(place, target_access, read)).map(drop);
        }
        // Reading first takes one branch per origin, not one per pair.
        let value = read(self, None, declared)?;
        let converted = |this: &mut Self, _, ty| this.body.convert(value, declared, ty);
        self.dispatch(&target, true, None, |this, place| this.write(place, target_access, converted)).map(drop)
    }
}
