//! Puts right what LLVM's two SPIR-V producers are known to write wrongly or leave undone.

use crate::diag::Result;
use crate::edit::{self, Editor};
use crate::ir::{
    BlockExt, Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Module, Op, Operand, StorageClass,
    id_operands, instruction,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// Clang's own back end leaves `to_global`, `to_local`, `to_private` and `get_fence` as imports.
pub fn expand_builtins(module: &mut Module) -> Result<()> {
    let index = Index::new(module);
    let mut editor = Editor::new(&index);
    let imports =
        module.functions.iter().filter(|function| function.blocks.is_empty() && function.parameters.len() == 1);
    let names: FxHashMap<Id, String> =
        imports.filter_map(|function| Some((function.id(), index.link_name(function.id())?))).collect();
    let mut expansions = FxHashMap::<Id, Vec<Instruction>>::default();
    for call in module.functions.iter().flat_map(FunctionExt::body).filter(|inst| inst.op() == Op::FunctionCall) {
        let (pointer, result_class) =
            (Operand::IdRef(call.id_at(1)), index.pointer(call.ty()).map(|pointer| pointer.class));
        let expansion = match (names.get(&call.id_at(0)).map(String::as_str), result_class) {
            (Some("__to_global"), Some(class @ StorageClass::CrossWorkgroup))
            | (Some("__to_local"), Some(class @ StorageClass::Workgroup))
            | (Some("__to_private"), Some(class @ StorageClass::Function)) => {
                vec![instruction(
                    Op::GenericCastToPtrExplicit,
                    call.result_type,
                    call.result_id,
                    vec![pointer, Operand::StorageClass(class)],
                )]
            }
            // The fence flags are the memory semantics, eight bits lower.
            (Some("_Z9get_fencePU3AS4v" | "_Z9get_fencePU3AS4Kv"), None) => {
                let (semantics, shift) = (editor.fresh(), editor.uint(8));
                vec![
                    instruction(Op::GenericPtrMemSemantics, call.result_type, Some(semantics), vec![pointer]),
                    instruction(
                        Op::ShiftRightLogical,
                        call.result_type,
                        call.result_id,
                        id_operands([semantics, shift]),
                    ),
                ]
            }
            _ => continue,
        };
        expansions.insert(call.id(), expansion);
    }
    editor.finish()?.apply(module);
    edit::replace_instructions(module, expansions);
    Ok(())
}

/// llvm-spirv 15 keeps LLVM's order of blocks, in which one may precede its dominator. A block that
/// follows one of its predecessors cannot.
pub fn order_blocks(module: &mut Module) {
    for function in &mut module.functions {
        let mut reached: FxHashSet<Id> = function.blocks.first().map(BlockExt::id).into_iter().collect();
        let mut waiting = FxHashMap::default();
        for (position, block) in std::mem::take(&mut function.blocks).into_iter().enumerate() {
            if !reached.contains(&block.id()) {
                waiting.insert(block.id(), (position, block));
                continue;
            }
            let mut ready = vec![block];
            while let Some(block) = ready.pop() {
                for successor in block.instructions.last().into_iter().flat_map(InstructionExt::successors) {
                    reached.insert(successor);
                    ready.extend(waiting.remove(&successor).map(|(_, block)| block));
                }
                function.blocks.push(block);
            }
        }
        let mut unreachable: Vec<_> = waiting.into_values().collect();
        unreachable.sort_unstable_by_key(|(position, _)| *position);
        function.blocks.extend(unreachable.into_iter().map(|(_, block)| block));
    }
}
