//! Gets each invocation's number within its group to the functions that access slices.

use super::homes::{Home, Homes, Storage, add_workgroup_variable};
use crate::analysis::variables::{Callers, Operation};
use crate::diag::{Diagnostic, Result};
use crate::edit::{Body, Editor};
use crate::ir::{Decoration, Defs, Id, Index, InstructionExt, Op, Operand, StorageClass};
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
    /// By function, in kernels: the homes whose Workgroup arrays it is supplied with, as with the lane.
    pub arrays: Vec<Vec<usize>>,
    kernel_names: FxHashMap<Id, String>,
    /// By entry function, or 0 for the whole module. An entry point may list each built-in only once.
    built_ins: FxHashMap<(Id, BuiltIn), Id>,
}

impl Lanes {
    pub fn new(index: &Index, callers: &Callers, homes: &Homes) -> Self {
        // By function: the homes whose slices it accesses.
        let mut arrays = vec![Vec::new(); index.module.functions.len()];
        for home in homes.all.iter().filter(|home| matches!(home.storage, Storage::Slices { .. })) {
            let reaches_memory =
                |operation: &&Operation| operation.is_access() || home.element.is_interior(index, operation.inst.id());
            let accesses = home.web.operations.iter().filter(reaches_memory);
            accesses.for_each(|access| arrays[access.function].push(home.number));
        }
        for (function, variables) in
            homes.initialized.iter().filter_map(|(&id, found)| index.position(id).zip(Some(found)))
        {
            arrays[function].extend(variables.iter().filter_map(|variable| Some(homes.of(variable.id())?.number)));
        }
        let mut supplies = vec![Supply::Unneeded; arrays.len()];
        for &function in &callers.bottom_up {
            let mut own = std::mem::take(&mut arrays[function]);
            let mut is_needed = !own.is_empty();
            for &callee in callers.calls.callees[function].iter().filter(|&&at| supplies[at] == Supply::Parameter) {
                own.extend(&arrays[callee]);
                is_needed = true;
            }
            if is_needed {
                supplies[function] = if callers.is_launched(function) { Supply::BuiltIn } else { Supply::Parameter };
            }
            if index.module.is_kernel() {
                own.sort_unstable();
                own.dedup();
                arrays[function] = own;
            }
        }
        let mut built_ins = FxHashMap::default();
        let listed = index.module.entries().flat_map(|entry| entry.ids_from(2).map(|id| (entry.id_at(1), id)));
        for (scope, id) in listed.chain(index.globals().map(|variable| (0, variable.id()))) {
            if let Some(built_in) = index.built_in(id) {
                built_ins.entry((scope, built_in)).or_insert(id);
            }
        }
        let kernel_names = index.module.entries().map(|entry| (entry.id_at(1), entry.text_at(2).into())).collect();
        Self { supplies, arrays, built_ins, kernel_names }
    }

    pub fn functions(&self) -> impl Iterator<Item = usize> {
        (0..self.supplies.len()).filter(|&function| self.supplies[function] != Supply::Unneeded)
    }

    /// Declares a kernel's own array. Clang names `local` variables this way, and PoCL relies on it.
    pub fn declare_array(&self, editor: &mut Editor, kernel: Id, home: &Home, pointer: Id) -> Id {
        let (index, id) = (editor.index, add_workgroup_variable(editor, pointer));
        let kernel = self.kernel_names.get(&kernel).cloned().or_else(|| index.name(kernel)).unwrap_or_default();
        let array = index.name(home.web.variables[0].id()).unwrap_or_else(|| "slices".into());
        editor.name(id, format!("{kernel}.{array}"));
        id
    }

    /// Computes the lane from built-ins.
    pub fn read(&mut self, body: &mut Body, function: Id) -> Result<Id> {
        let (uint, module) = (body.editor.uint_type(), body.editor.index.module);
        if !module.is_kernel() {
            let (value, ty) = self.load(body, function, BuiltIn::LocalInvocationIndex, uint);
            return to_uint(body, value, ty);
        }
        // OpenCL 1.2 has no linear id.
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
    body.integer_as_uint(value, ty)
        .ok_or_else(|| Diagnostic::bad_input("type-mismatch", "a work-item built-in is not made of integers"))
}
