//! Makes llvm-spirv's `OpenCL.DebugInfo.100` valid. As written it never is, so no module built with
//! `-g` could be validated.

use crate::diag::Result;
use crate::edit::{self, Editor};
use crate::ir::{
    DebugOp, Defs, ExtSet, Id, Index, Instruction, InstructionExt, Module, Op, Operand, StorageClass, instruction,
};
use crate::log::Log;
use rustc_hash::FxHashMap;

/// Says whether anything changed.
pub fn mend(module: &mut Module, log: &mut Log) -> Result<bool> {
    if !module.ext_inst_imports.iter().any(|import| import.text_at(0) == "OpenCL.DebugInfo.100") {
        return Ok(false);
    }
    let rescoped = look_through_templates(module);
    let index = Index::new(module);
    let mut editor = Editor::new(&index);
    let debug_op = |id| index.def(id).and_then(|def| index.debug_op(def));
    let is_none = |id| debug_op(id) == Some(DebugOp::InfoNone);
    let source =
        module.types_global_values.iter().map(InstructionExt::id).find(|&id| debug_op(id) == Some(DebugOp::Source));
    let (mut mended, mut void, mut aliases) = (false, None, FxHashMap::<Id, Id>::default());
    for inst in module.types_global_values.iter().filter(|inst| index.ext_set(inst) == Some(ExtSet::KernelDebugInfo)) {
        let mut operands = inst.operands.clone();
        let mut void = || Operand::IdRef(void.get_or_insert_with(|| void_type(&mut editor, inst)).0);
        let ends_in_none = is_none(inst.id_at(operands.len() - 1));
        // A pointer without an address space.
        if index.debug_op(inst) == Some(DebugOp::TypePointer) && inst.literal_at(3) == Some(u32::MAX) {
            operands[3] = Operand::LiteralBit32(StorageClass::Function as u32);
        }
        match index.debug_op(inst) {
            Some(DebugOp::TypeTemplateParameter) if let Some(source) = source.filter(|_| is_none(inst.id_at(5))) => {
                operands[5] = Operand::IdRef(source)
            }
            Some(DebugOp::TypeFunction) if is_none(inst.id_at(3)) => operands[3] = Operand::IdRef(inst.ty()),
            Some(DebugOp::TypePointer | DebugOp::TypeQualifier) if is_none(inst.id_at(2)) => operands[2] = void(),
            Some(DebugOp::Typedef) if is_none(inst.id_at(3)) => operands[3] = void(),
            // The validator allows another name only for a basic type.
            Some(DebugOp::Typedef) if debug_op(inst.id_at(3)).is_some_and(|base| base != DebugOp::TypeBasic) => {
                aliases.insert(inst.id(), inst.id_at(3));
            }
            // A checksum stands in for the text, against which line numbers would be checked.
            Some(DebugOp::Source)
                if ends_in_none
                    || index
                        .def(inst.id_at(3))
                        .is_some_and(|text| text.text_at(0).is_empty() || text.text_at(0).starts_with("//__CSK")) =>
            {
                operands.truncate(3)
            }
            // Lower bounds follow the lengths.
            Some(DebugOp::TypeArray) if operands.len() > 4 && ends_in_none => {
                operands.truncate(3 + (operands.len() - 3).div_ceil(2))
            }
            Some(DebugOp::Function) if operands.len() == 13 && ends_in_none => operands.truncate(12),
            Some(DebugOp::GlobalVariable) if operands.len() == 12 && ends_in_none => operands.truncate(11),
            Some(DebugOp::TypeComposite) if operands.len() >= 11 => {
                if is_none(inst.id_at(8)) {
                    operands[8] = operands[2].clone();
                }
                operands
                    .extract_if(11.., |member| {
                        member.id_ref_any().and_then(debug_op) == Some(DebugOp::FunctionDeclaration)
                    })
                    .for_each(drop);
            }
            _ => {}
        }
        if operands != inst.operands {
            editor.define(Instruction { operands, ..inst.clone() });
            mended = true;
        }
    }
    let edits = editor.finish()?;
    let order = |module: &Module| module.types_global_values.iter().map(InstructionExt::id).collect::<Vec<_>>();
    let before = order(module);
    edits.apply(module);
    module
        .debug_string_source
        .extend(void.map(|(_, name)| instruction(Op::String, None, Some(name), vec!["void".into()])));
    let resolve = |id: Id| std::iter::successors(Some(id), |id| aliases.get(id).copied()).take(64).last().unwrap_or(id);
    edit::substitute(module, &aliases.keys().map(|&alias| (alias, resolve(alias))).collect());
    module.types_global_values.retain(|inst| !aliases.contains_key(&inst.id()));
    // Members precede the struct that they name as their parent.
    edit::order_globals(module);
    if !aliases.is_empty() {
        log.notice(format!("debug information now names {} typedefs by their underlying types: spirv-val allows them only for basic types", aliases.len()));
    }
    let changed = rescoped || mended || before != order(module);
    if changed {
        log.changed(|| "mended debug types that were not valid as their producer wrote them".into());
    }
    Ok(changed)
}

/// A template stands where the function or struct that it describes should, as a scope.
fn look_through_templates(module: &mut Module) -> bool {
    let index = Index::new(module);
    let is_template = |inst: &&Instruction| index.debug_op(inst) == Some(DebugOp::TypeTemplate);
    let templates = module.types_global_values.iter().filter(is_template);
    let targets: FxHashMap<(Id, Id), Id> = templates.map(|inst| ((inst.id_at(0), inst.id()), inst.id_at(2))).collect();
    let mut changed = false;
    module.for_each_mut(|inst| {
        use DebugOp::*;
        let positions: &[usize] = match inst.literal_at(1).filter(|_| inst.is_extended()).map(DebugOp::numbered) {
            Some(Scope) => &[2],
            Some(TypeInheritance) => &[2, 3],
            Some(InlinedAt) => &[3],
            Some(LexicalBlock) => &[5],
            Some(
                Typedef | TypeComposite | TypeMember | GlobalVariable | FunctionDeclaration | Function | LocalVariable,
            ) => &[7],
            _ => &[],
        };
        for &position in positions {
            if let Some(&target) = targets.get(&(inst.id_at(0), inst.id_at(position))) {
                inst.operands[position] = Operand::IdRef(target);
                changed = true;
            }
        }
    });
    changed
}

/// A basic type without size or encoding, in the set of `like`, and the id for its name.
fn void_type(editor: &mut Editor, like: &Instruction) -> (Id, Id) {
    let (name, size) = (editor.fresh(), editor.uint(0));
    let number = Operand::LiteralExtInstInteger(DebugOp::TypeBasic as u32);
    let operands =
        vec![like.operands[0].clone(), number, Operand::IdRef(name), Operand::IdRef(size), Operand::LiteralBit32(0)];
    (editor.add(Op::ExtInst, like.result_type, operands), name)
}
