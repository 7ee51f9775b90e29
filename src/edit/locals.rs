//! Moves local variables to module scope.

use super::Editor;
use crate::diag::{Diagnostic, Result};
use crate::ir::{
    BlockExt, DebugOp, Decoration, Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Module, Op, Operand,
    StorageClass, id_operands, instruction,
};
use crate::limits;
use rustc_hash::FxHashSet;

/// Makes the `chosen` locals Private globals; `retype` gives each its new pointer type. They keep
/// their ids, and so their names, decorations and debug information.
pub fn hoist_locals(module: &mut Module, chosen: impl Fn(Id) -> bool, retype: impl Fn(Id) -> Id) -> Result<()> {
    let is_chosen = |inst: &Instruction| inst.is_variable() && chosen(inst.id());
    let locals = module
        .functions
        .iter()
        .filter_map(|function| function.blocks.first())
        .flat_map(|entry| &entry.instructions)
        .filter(|inst| is_chosen(inst));
    let count = locals.count() + module.types_global_values.iter().filter(|inst| inst.is_variable()).count();
    if count > limits::GLOBAL_VARIABLES {
        return Err(Diagnostic::limit(format!(
            "the result would have {count} module-scope variables, and SPIR-V allows {}",
            limits::GLOBAL_VARIABLES
        )));
    }
    let mut read_only = FxHashSet::default();
    if module.version().0 >= 4
        && module.annotations.iter().any(|inst| inst.decoration() == Some(Decoration::NonWritable))
    {
        let (index, code) = (Index::new(module), module.functions.iter().flat_map(FunctionExt::body));
        read_only.extend(
            code.filter(|inst| is_chosen(inst) && index.has(inst.id(), Decoration::NonWritable))
                .map(InstructionExt::id),
        );
    }
    let sections = &mut module.sections;
    for entry in sections.functions.iter_mut().filter_map(|function| function.blocks.first_mut()) {
        let mut stores = Vec::new();
        let start = entry.start();
        let hoisted = sections.types_global_values.len();
        for mut variable in entry.instructions.extract_if(..start, |inst| is_chosen(inst)) {
            // A Private initializer would run once per invocation, not once per call. That is enough
            // only for what is never written.
            if let Some(value) = variable.initializer().filter(|_| !read_only.contains(&variable.id())) {
                stores.push(instruction(Op::Store, None, None, id_operands([variable.id(), value])));
                variable.operands.pop();
            }
            variable.operands[0] = Operand::StorageClass(StorageClass::Private);
            variable.result_type = Some(retype(variable.ty()));
            sections.types_global_values.push(variable);
        }
        let start = start - (sections.types_global_values.len() - hoisted);
        entry.instructions.splice(start..start, stores);
    }
    Ok(())
}

/// Makes debug information call pointers of class `from` pointers of class `to`.
pub fn retag_debug_pointers(editor: &mut Editor, from: StorageClass, to: StorageClass) {
    let index = editor.index;
    for inst in
        index.module.types_global_values.iter().filter(|inst| index.debug_op(inst) == Some(DebugOp::TypePointer))
    {
        let mut retagged = inst.clone();
        match retagged.operands.get_mut(3) {
            Some(Operand::LiteralBit32(class)) if *class == from as u32 => *class = to as u32,
            // The old constant may have other users.
            Some(Operand::IdRef(class)) if index.integer(*class) == Some(from as u64) => {
                *class = editor.uint(to as u32)
            }
            _ => continue,
        }
        editor.define(retagged);
    }
}
