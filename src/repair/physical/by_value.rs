//! `ByVal` means a private copy, whatever the argument points to. Making that copy at each call
//! leaves the parameter with one class, so that the attribute can stay.

use crate::analysis::physical::OpenClasses;
use crate::diag::Result;
use crate::edit::Editor;
use crate::ir::{
    Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Module, Op, Operand, StorageClass, id_operands,
    instruction,
};
use rustc_hash::FxHashMap;

pub fn copy_arguments(module: &mut Module, open: &OpenClasses) -> Result<()> {
    let index = Index::new(module);
    let mut editor = Editor::new(&index);
    // By call: each copied operand's position, its variable, and that as the parameter's type.
    let mut copies = FxHashMap::<Id, Vec<(usize, Instruction, Instruction)>>::default();
    for call in module.functions.iter().flat_map(FunctionExt::body).filter(|inst| inst.op() == Op::FunctionCall) {
        for (position, parameter) in
            (1..).zip(index.function(call.id_at(0)).into_iter().flat_map(|callee| &callee.parameters))
        {
            if let Some(pointer) = index
                .pointer(parameter.ty())
                .filter(|pointer| open.contains(pointer.class) && index.is_by_value(parameter.id()))
            {
                let ty = editor.pointer_type(StorageClass::Function, pointer.pointee);
                let variable = instruction(
                    Op::Variable,
                    Some(ty),
                    Some(editor.fresh()),
                    vec![Operand::StorageClass(StorageClass::Function)],
                );
                let op = if pointer.class == StorageClass::Generic { Op::PtrCastToGeneric } else { Op::CopyObject };
                let cast = instruction(op, parameter.result_type, Some(editor.fresh()), id_operands([variable.id()]));
                copies.entry(call.id()).or_default().push((position, variable, cast));
            }
        }
    }
    if copies.is_empty() {
        return Ok(());
    }
    editor.finish()?.apply(module);
    for function in module.functions.iter_mut().filter(|function| !function.blocks.is_empty()) {
        let mut variables = Vec::new();
        for block in &mut function.blocks {
            for mut inst in std::mem::take(&mut block.instructions) {
                for (position, variable, cast) in copies.remove(&inst.id()).unwrap_or_default() {
                    block.instructions.push(instruction(
                        Op::CopyMemory,
                        None,
                        None,
                        id_operands([variable.id(), inst.id_at(position)]),
                    ));
                    inst.operands[position] = Operand::IdRef(cast.id());
                    block.instructions.push(cast);
                    variables.push(variable);
                }
                block.instructions.push(inst);
            }
        }
        function.blocks[0].instructions.splice(..0, variables);
    }
    Ok(())
}
