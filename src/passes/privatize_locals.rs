//! Moves every function-local variable to module scope.
//!
//! ```text
//! before  f:  %v = OpVariable %ptr_Function_T Function %init
//! after       %v = OpVariable %ptr_Private_T Private
//!         f:  OpStore %v %init      ; on entry, so each call starts afresh
//! ```
//!
//! Needs: no recursion. Leaves: no pointer type in the Function class.
//! Cost: the pointer types change in place, so code is walked only if two of them then merge.

use super::Context;
use crate::analysis::CallGraph;
use crate::diag::{Diagnostic, Result};
use crate::edit::{self, Editor};
use crate::ir::{FunctionExt, Index, Instruction, InstructionExt, Module, Op, Operand, StorageClass};

/// The operand that gives a module-scope instruction's storage class, if that is Function.
fn function_class(inst: &Instruction) -> Option<usize> {
    let position = usize::from(inst.op() == Op::TypeForwardPointer);
    (inst.class_at(position) == Some(StorageClass::Function)).then_some(position)
}

pub fn run(module: &mut Module, context: &mut Context) -> Result<bool> {
    if !context.profile.facts().has_private_class {
        let message = format!(
            "privatize-locals cannot apply under the {} profile: kernels have no Private storage class",
            context.profile
        );
        return Err(
            Diagnostic::unsupported("no-private-class", message).with_help("leave privatize-locals out of --passes")
        );
    }
    if !module.types_global_values.iter().any(|inst| function_class(inst).is_some()) {
        return Ok(false);
    }
    let index = Index::new(module);
    CallGraph::new(&index).bottom_up(&index)?;
    let explain = context.log.explain;
    for function in module.functions.iter().filter(|_| explain) {
        for variable in function.body().filter(|inst| inst.is_variable()) {
            context.log.changed(|| {
                format!("moved {} of {} to Private", index.label(variable.id()), index.label(function.id()))
            });
        }
    }
    let mut editor = Editor::new(&index);
    edit::retag_debug_pointers(&mut editor, StorageClass::Function, StorageClass::Private);
    let edits = editor.finish()?;

    edit::hoist_locals(module, |_| true, |ty| ty)?;
    edits.apply(module);
    for inst in &mut module.types_global_values {
        if let Some(position) = function_class(inst) {
            inst.operands[position] = Operand::StorageClass(StorageClass::Private);
        }
    }
    edit::merge_types(module);
    if module.version().0 >= 4 {
        edit::complete_interfaces(module);
    }
    Ok(true)
}
