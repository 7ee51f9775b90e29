//! Gets each invocation's number within its group to the functions that access slices.

use super::homes::{Homes, Storage};
use crate::analysis::variables::Callers;
use crate::diag::{Diagnostic, Result};
use crate::edit::Body;
use crate::ir::{Decoration, Defs, Id, Index, InstructionExt, Op, Operand, StorageClass, Type};
use rustc_hash::FxHashMap;
use spirv::BuiltIn;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    Unneeded,
    BuiltIn,
    Parameter,
}

pub struct Lanes {
    /// By function.
    pub supplies: Vec<Supply>,
    /// By entry function, or 0 for the whole module. An entry point may list each built-in only once.
    built_ins: FxHashMap<(Id, BuiltIn), Id>,
}

impl Lanes {
    pub fn new(index: &Index, callers: &Callers, homes: &Homes) -> Self {
        let mut needs = vec![false; index.module.functions.len()];
        for home in homes.all.iter().filter(|home| matches!(home.storage, Storage::Slices { .. })) {
            let reaches_memory = |operation: &&crate::analysis::variables::Operation| {
                operation.is_access(index) || home.element.is_interior(index, operation.inst.id())
            };
            home.web.operations.iter().filter(reaches_memory).for_each(|operation| needs[operation.function] = true);
        }
        homes.initialized.keys().filter_map(|&function| index.position(function)).for_each(|at| needs[at] = true);
        let mut supplies = vec![Supply::Unneeded; needs.len()];
        for &function in &callers.bottom_up {
            let passes_on = callers.calls.callees[function].iter().any(|&callee| supplies[callee] == Supply::Parameter);
            if needs[function] || passes_on {
                supplies[function] = if callers.is_launched(function) { Supply::BuiltIn } else { Supply::Parameter };
            }
        }
        let mut built_ins = FxHashMap::default();
        let listed = index.module.entries().flat_map(|entry| entry.ids_from(2).map(|id| (entry.id_at(1), id)));
        for (scope, id) in listed.chain(index.globals().map(|variable| (0, variable.id()))) {
            if let Some(built_in) = index.built_in(id) {
                built_ins.entry((scope, built_in)).or_insert(id);
            }
        }
        Self { supplies, built_ins }
    }

    pub fn functions(&self) -> impl Iterator<Item = usize> {
        (0..self.supplies.len()).filter(|&function| self.supplies[function] != Supply::Unneeded)
    }

    /// Computes the lane from built-ins.
    pub fn read(&mut self, body: &mut Body, function: Id) -> Result<Id> {
        let (uint, module) = (body.editor.uint_type(), body.editor.index.module);
        if !module.is_kernel() {
            let (value, ty) = self.load(body, function, BuiltIn::LocalInvocationIndex, uint);
            return to_uint(body, value, ty);
        }
        // OpenCL 1.2 has no linear id. The group's size is read too, as kernels may call one another.
        let size = body.editor.int_type(module.pointer_bits().unwrap_or(32), false);
        let triple = body.editor.vector_type(size, 3);
        let [id, group] =
            [BuiltIn::LocalInvocationId, BuiltIn::WorkgroupSize].map(|which| self.load(body, function, which, triple));
        let part = |body: &mut Body, (vector, ty): (Id, Id), axis| {
            let ty = body.editor.part(ty, axis).unwrap_or(0);
            let value = body.extract(ty, vector, axis);
            to_uint(body, value, ty)
        };
        let mut lane = part(body, id, 2)?;
        for axis in [1, 0] {
            let (width, within) = (part(body, group, axis)?, part(body, id, axis)?);
            let before = body.apply(Op::IMul, uint, [lane, width]);
            lane = body.apply(Op::IAdd, uint, [before, within]);
        }
        Ok(lane)
    }

    /// A built-in's value and type. It is declared as a `ty` if the module lacks it.
    fn load(&mut self, body: &mut Body, function: Id, built_in: BuiltIn, ty: Id) -> (Id, Id) {
        let listed = self.built_ins.get(&(function, built_in)).copied();
        let editor = &mut *body.editor;
        let declare = || {
            let pointer = editor.pointer_type(StorageClass::Input, ty);
            let variable = editor.add(Op::Variable, Some(pointer), vec![Operand::StorageClass(StorageClass::Input)]);
            editor.decorate(variable, Decoration::BuiltIn, [Operand::BuiltIn(built_in)]);
            if editor.index.module.is_kernel() {
                editor.decorate(variable, Decoration::Constant, []);
            }
            variable
        };
        let variable = listed.unwrap_or_else(|| *self.built_ins.entry((0, built_in)).or_insert_with(declare));
        let ty = body.editor.pointer_of(variable).map_or(ty, |pointer| pointer.pointee);
        (body.apply(Op::Load, ty, [variable]), ty)
    }
}

/// An integer of any type as a 32-bit unsigned one. Indices count as signed.
pub fn to_uint(body: &mut Body, value: Id, ty: Id) -> Result<Id> {
    let uint = body.editor.uint_type();
    match body.editor.kind(ty) {
        _ if ty == uint => Ok(value),
        Type::Int { bits: 32, .. } => Ok(body.apply(Op::Bitcast, uint, [value])),
        Type::Int { .. } => Ok(body.apply(Op::SConvert, uint, [value])),
        _ => Err(Diagnostic::bad_input("type-mismatch", "a work-item built-in is not made of integers")),
    }
}
