//! Rewrites `OpCopyMemory` and `OpCopyMemorySized`, as the elements are no longer adjacent.

use super::{Element, Rewriter, accessed, aligned};
use crate::analysis::variables::variable_at;
use crate::ir::{Defs, Id, Ids, Instruction, InstructionExt, Op, Operand, StorageClass, Type};

impl Rewriter<'_, '_, '_, '_> {
    /// One side at least has a home.
    pub(super) fn copy(&mut self, inst: &Instruction) {
        let (index, target, source) = (self.index, inst.id_at(0), inst.id_at(1));
        let (element, ty) = (self.home(target).or(self.home(source)).map(|home| home.element), self.pointee(target));
        match element {
            Some(element) if inst.op() == Op::CopyMemorySized => {
                self.copy_elements(inst, element, element.count_of_bytes(index, inst.id_at(2)).unwrap_or(0))
            }
            _ if !self.loses_bytes(ty) => self.copy_value(inst),
            Some(element) => self.copy_elements(inst, element, element.count_in(index, ty).unwrap_or(0)),
            None => self.statement(Op::CopyMemory, [target, source], aligned(1)),
        }
    }

    /// Whether a load and a store may not move all of a `ty`. In a union, what pads one member is part of another.
    fn loses_bytes(&self, ty: Id) -> bool {
        let kind = self.index.kind(self.index.innermost(ty));
        self.index.module.pointer_bits().is_some()
            && matches!(kind, Type::Struct { .. } | Type::Vector { count: 3, .. } | Type::Bool)
    }

    fn copy_value(&mut self, inst: &Instruction) {
        let (target, source) = (inst.id_at(0), inst.id_at(1));
        let value = match self.homes.of(source) {
            Some(_) => self.load(source),
            None => self.body.emit(Op::Load, self.pointee(source), accessed([source], memory_operands(inst, true))),
        };
        match self.homes.of(target) {
            Some(_) => self.store(target, value),
            None => self.statement(Op::Store, [target, value], memory_operands(inst, false)),
        }
    }

    /// One side at least is a row.
    fn copy_elements(&mut self, inst: &Instruction, element: Element, count: u32) {
        let (index, target, source) = (self.index, inst.id_at(0), inst.id_at(1));
        let (other, is_source) = if self.home(target).is_some() { (source, true) } else { (target, false) };
        let promised = match memory_operands(inst, is_source).get(1) {
            _ if self.home(other).is_some() => element.size.alignment,
            Some(&Operand::LiteralBit32(bytes)) if self.homes.of(other).is_none() => bytes.into(),
            _ => 1,
        };
        let alignment = 1 << (promised | element.size.alignment).trailing_zeros().min(31);
        if self.loses_bytes(element.ty) {
            let size = self.body.editor.int_type(index.module.pointer_bits().unwrap_or(32), false);
            let size = self.body.editor.constant(size, element.size.bytes);
            let [targets, sources] = [target, source].map(|side| self.elements_at(side, element, count));
            for (target, source) in targets.into_iter().zip(sources) {
                self.statement(Op::CopyMemorySized, [target, source, size], aligned(alignment));
            }
            return;
        }
        // This is how `memset` to zero arrives.
        let is_zeros = variable_at(index, source).and_then(|variable| index.def(variable)).is_some_and(|variable| {
            variable.class_at(0) == Some(StorageClass::UniformConstant)
                && variable.initializer().is_some_and(|value| index.op_of(value) == Op::ConstantNull)
        });
        let values = match self.rows(source) {
            Some(rows) => rows.read(&mut self.body, count),
            None if is_zeros => Ids::from_elem(self.body.editor.null(element.ty), count as usize),
            None => (self.elements_at(source, element, count).into_iter())
                .map(|address| self.body.emit(Op::Load, element.ty, accessed([address], aligned(alignment))))
                .collect(),
        };
        if let Some(rows) = self.rows(target) {
            return rows.write(&mut self.body, values);
        }
        for (address, value) in self.elements_at(target, element, count).into_iter().zip(values) {
            self.statement(Op::Store, [address, value], aligned(alignment));
        }
    }

    /// The addresses of `count` elements: in slices, or in other memory that is cast to them.
    fn elements_at(&mut self, pointer: Id, element: Element, count: u32) -> Vec<Id> {
        if let Some(rows) = self.rows(pointer) {
            return (0..count).map(|step| rows.address(&mut self.body, step)).collect();
        }
        let class = match self.homes.of(pointer) {
            Some(_) => StorageClass::Workgroup,
            None => self.index.pointer_of(pointer).map_or(StorageClass::Function, |pointer| pointer.class),
        };
        let ty = self.body.editor.pointer_type(class, element.ty);
        let first =
            if self.pointee(pointer) == element.ty { pointer } else { self.body.apply(Op::Bitcast, ty, [pointer]) };
        let nth = |step| {
            let step = self.body.editor.uint(step);
            self.body.apply(Op::InBoundsPtrAccessChain, ty, [first, step])
        };
        (0..count).map(nth).collect()
    }
}

/// The memory operands of a copy that apply to one side, as a load or a store takes them.
fn memory_operands(copy: &Instruction, of_source: bool) -> Vec<Operand> {
    use spirv::MemoryAccess as Access;
    let starts = (2..copy.operands.len()).filter_map(|at| match copy.operands[at] {
        Operand::MemoryAccess(mask) => Some((at, mask)),
        _ => None,
    });
    let Some((at, mask)) = starts.take(1 + usize::from(of_source)).last() else { return Vec::new() };
    let scoped = if of_source { Access::MAKE_POINTER_VISIBLE } else { Access::MAKE_POINTER_AVAILABLE };
    let kept = mask & (Access::VOLATILE | Access::ALIGNED | Access::NONTEMPORAL | Access::NON_PRIVATE_POINTER | scoped);
    let with_argument = [Access::ALIGNED, Access::MAKE_POINTER_AVAILABLE, Access::MAKE_POINTER_VISIBLE];
    let arguments = with_argument.into_iter().filter(|&bit| mask.contains(bit)).zip(&copy.operands[at + 1..]);
    let arguments = arguments.filter(|&(bit, _)| kept.contains(bit)).map(|(_, argument)| argument.clone());
    [Operand::MemoryAccess(kept)].into_iter().chain(arguments).collect()
}
