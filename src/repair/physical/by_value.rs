//! `ByVal` means a private copy, whatever the argument points to. Making that copy at each call
//! leaves the parameter with one class, so that the attribute can stay.

use crate::analysis::physical::OpenClasses;
use crate::edit::{self, Editor, Plan};
use crate::ir::{Decoration, Defs, Index, InstructionExt, Op, Operand, StorageClass, id_operands, instruction};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

pub fn copy_arguments(index: &Index, open: &OpenClasses) -> Plan {
    if !index.module.annotations.iter().any(|inst| inst.decoration() == Some(Decoration::FuncParamAttr)) {
        return Ok(None);
    }
    let mut editor = Editor::new(index);
    let (mut calls, mut variables) = (FxHashMap::default(), Vec::new());
    for (caller, call) in index.calls() {
        let parameters = index.function(call.id_at(0)).into_iter().flat_map(|callee| &callee.parameters);
        let (mut copies, mut changed) = (Vec::new(), Cow::Borrowed(call));
        for (position, parameter) in (1..).zip(parameters).filter(|(_, parameter)| index.is_by_value(parameter.id())) {
            let Some(pointer) = index.pointer(parameter.ty()).filter(|pointer| open.contains(pointer.class)) else {
                continue;
            };
            let (ty, variable, cast) =
                (editor.pointer_type(StorageClass::Function, pointer.pointee), editor.fresh(), editor.fresh());
            let op = if pointer.class == StorageClass::Generic { Op::PtrCastToGeneric } else { Op::CopyObject };
            let class = vec![Operand::StorageClass(StorageClass::Function)];
            variables.push((caller, instruction(Op::Variable, Some(ty), Some(variable), class)));
            copies.push(instruction(Op::CopyMemory, None, None, id_operands([variable, call.id_at(position)])));
            copies.push(instruction(op, parameter.result_type, Some(cast), id_operands([variable])));
            changed.to_mut().operands[position] = Operand::IdRef(cast);
        }
        if let Cow::Owned(changed) = changed {
            copies.push(changed);
            calls.insert(call.id(), copies);
        }
    }
    let Some(replace_calls) = edit::replace_instructions(editor, calls)? else { return Ok(None) };
    edit::planned(move |module| {
        replace_calls(module);
        for own in variables.chunk_by(|a, b| a.0 == b.0) {
            module.functions[own[0].0].blocks[0]
                .instructions
                .splice(..0, own.iter().map(|(_, variable)| variable.clone()));
        }
    })
}
