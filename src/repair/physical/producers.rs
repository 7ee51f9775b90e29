//! Puts right what LLVM's two SPIR-V producers are known to write wrongly or leave undone.

use crate::diag::Result;
use crate::edit::{self, Editor};
use crate::ir::{
    Block, BlockExt, Defs, Function, FunctionExt, Id, Index, Instruction, InstructionExt, Module, Op, Operand,
    StorageClass, id_operands, instruction, successors,
};
use petgraph::algo::dominators::simple_fast;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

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

/// llvm-spirv 15 keeps LLVM's order of blocks, in which one may precede its dominator. Says whether
/// any block moved.
pub fn order_blocks(module: &mut Module) -> bool {
    module.functions.iter_mut().filter(|function| is_misordered(function)).map(follow_predecessors).count() > 0
}

fn is_misordered(function: &Function) -> bool {
    let [entry, _, _, ..] = function.blocks.as_slice() else { return false };
    // Blocks that each follow a predecessor follow their dominators too, which settles nearly all.
    let mut reached = FxHashSet::from_iter([entry.id()]);
    let follows_a_predecessor = |block: &Block| {
        let is_reached = reached.contains(&block.id());
        reached.extend(successors(block));
        is_reached
    };
    if function.blocks.iter().all(follows_a_predecessor) {
        return false;
    }
    let edges = function.blocks.iter().flat_map(|block| successors(block).map(|successor| (block.id(), successor)));
    let dominators = simple_fast(&DiGraphMap::<Id, (), FxBuildHasher>::from_edges(edges), entry.id());
    let mut passed = FxHashSet::default();
    function.blocks.iter().any(|block| {
        passed.insert(block.id())
            && dominators.immediate_dominator(block.id()).is_some_and(|above| !passed.contains(&above))
    })
}

/// Holds each block back until one of its predecessors is placed.
fn follow_predecessors(function: &mut Function) {
    let mut reached: FxHashSet<Id> = function.blocks.first().map(BlockExt::id).into_iter().collect();
    let mut waiting = FxHashMap::default();
    for (position, block) in std::mem::take(&mut function.blocks).into_iter().enumerate() {
        if !reached.contains(&block.id()) {
            waiting.insert(block.id(), (position, block));
            continue;
        }
        let mut ready = vec![block];
        while let Some(block) = ready.pop() {
            reached.extend(successors(&block));
            ready.extend(successors(&block).filter_map(|successor| waiting.remove(&successor)).map(|(_, block)| block));
            function.blocks.push(block);
        }
    }
    let mut unreachable: Vec<_> = waiting.into_values().collect();
    unreachable.sort_unstable_by_key(|(position, _)| *position);
    function.blocks.extend(unreachable.into_iter().map(|(_, block)| block));
}
