//! `ByVal` means a private copy, whatever the argument points to. Making that copy at each call
//! leaves the parameter with one class, so that the attribute can stay.

use crate::analysis::physical::OpenClasses;
use crate::diag::Result;
use crate::edit::{self, Editor};
use crate::ir::{
    Defs, FunctionExt, Index, InstructionExt, Module, Op, Operand, StorageClass, id_operands, instruction,
};
use rustc_hash::FxHashMap;

pub fn copy_arguments(module: &mut Module, open: &OpenClasses) -> Result<()> {
    let index = Index::new(module);
    let mut editor = Editor::new(&index);
    let (mut calls, mut variables) = (FxHashMap::default(), Vec::new());
    for (caller, function) in module.functions.iter().enumerate() {
        for call in function.body().filter(|inst| inst.op() == Op::FunctionCall) {
            let (mut copies, mut changed) = (Vec::new(), call.clone());
            for (position, parameter) in
                (1..).zip(index.function(call.id_at(0)).into_iter().flat_map(|callee| &callee.parameters))
            {
                if let Some(pointer) = index
                    .pointer(parameter.ty())
                    .filter(|pointer| open.contains(pointer.class) && index.is_by_value(parameter.id()))
                {
                    let (ty, variable, cast) =
                        (editor.pointer_type(StorageClass::Function, pointer.pointee), editor.fresh(), editor.fresh());
                    let op = if pointer.class == StorageClass::Generic { Op::PtrCastToGeneric } else { Op::CopyObject };
                    variables.push((
                        caller,
                        instruction(
                            Op::Variable,
                            Some(ty),
                            Some(variable),
                            vec![Operand::StorageClass(StorageClass::Function)],
                        ),
                    ));
                    copies.push(instruction(Op::CopyMemory, None, None, id_operands([variable, call.id_at(position)])));
                    copies.push(instruction(op, parameter.result_type, Some(cast), id_operands([variable])));
                    changed.operands[position] = Operand::IdRef(cast);
                }
            }
            if !copies.is_empty() {
                copies.push(changed);
                calls.insert(call.id(), copies);
            }
        }
    }
    editor.finish()?.apply(module);
    edit::replace_instructions(module, calls);
    for own in variables.chunk_by(|a, b| a.0 == b.0) {
        module.functions[own[0].0].blocks[0].instructions.splice(..0, own.iter().map(|(_, variable)| variable.clone()));
    }
    Ok(())
}
