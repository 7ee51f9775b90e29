//! Module-scope variables filed under Function or Generic move to their proper class. Their users
//! are then merely mistyped, which the rest of repair puts right.

use crate::diag::{Diagnostic, Result};
use crate::edit::{self, Editor, Plan};
use crate::ir::{Decoration, Defs, Index, Instruction, InstructionExt, Module, Op, Operand, StorageClass, Type};
use crate::log::Log;
use rustc_hash::FxHashMap;

fn is_global(class: &StorageClass) -> bool {
    !matches!(class, StorageClass::Function | StorageClass::Generic)
}

/// Where either a variable or its type names a class for globals, that counts.
pub fn refile(module: &Module, log: &mut Log) -> Plan {
    let mut declared = FxHashMap::default();
    let mut misfiled = Vec::new();
    for inst in &module.types_global_values {
        match (inst.op(), inst.class_at(0)) {
            (Op::TypePointer, Some(class)) => drop(declared.insert(inst.id(), class)),
            (Op::Variable, Some(class)) => {
                let named = [Some(class), declared.get(&inst.ty()).copied()].map(|class| class.filter(is_global));
                if let [None, class] | [class, None] = named {
                    misfiled.push((inst, class));
                }
            }
            _ => {}
        }
    }
    if misfiled.is_empty() {
        return Ok(None);
    }
    let index = &Index::new(module);
    let mut editor = Editor::new(index);
    for (variable, named) in misfiled {
        let pointee = index.pointer(variable.ty()).map_or(0, |pointer| pointer.pointee);
        let class = named.map_or_else(|| proper_class(index, variable, pointee), Ok)?;
        let mut moved = variable.clone();
        moved.operands[0] = Operand::StorageClass(class);
        moved.result_type = Some(editor.pointer_type(class, pointee));
        editor.define(moved);
        log.changed(|| {
            format!(
                "moved {} to {class:?}: neither a module-scope variable nor its type can be Function or Generic",
                index.label(variable.id())
            )
        });
    }
    edit::declare(editor)
}

fn proper_class(index: &Index, variable: &Instruction, pointee: crate::ir::Id) -> Result<StorageClass> {
    let has = |decoration| index.has(variable.id(), decoration);
    if index.module.pointer_bits().is_some() {
        return Ok(match () {
            () if has(Decoration::BuiltIn) => StorageClass::Input,
            () if has(Decoration::Constant) && variable.initializer().is_some() => StorageClass::UniformConstant,
            () => StorageClass::CrossWorkgroup,
        });
    }
    let content = index.innermost(pointee);
    match has(Decoration::Binding) {
        true if index.kind(content) == Type::Handle => Ok(StorageClass::UniformConstant),
        true if index.has(content, Decoration::BufferBlock) => Ok(StorageClass::Uniform),
        false if !has(Decoration::BuiltIn) && !has(Decoration::Location) => Ok(StorageClass::Private),
        _ => {
            let message = format!(
                "{} is part of the shader's interface, but its storage class does not say which part",
                index.label(variable.id())
            );
            Err(Diagnostic::unsupported("unknown-class", message)
                .at(index.locate(variable))
                .with_help("declare it as Uniform, StorageBuffer, Input or Output"))
        }
    }
}
