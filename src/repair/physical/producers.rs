//! Puts right what LLVM's two SPIR-V producers are known to write wrongly or leave undone.

use crate::edit::{self, Editor, Plan};
use crate::ir::{
    Block, BlockExt, Chain, Defs, Function, FunctionExt, Id, Index, Instruction, InstructionExt, Module, Op, Operand,
    Pointer, StorageClass, Type, id_operands, instruction, successors,
};
use petgraph::algo::dominators::simple_fast;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

/// Clang's own back end leaves `to_global`, `to_local`, `to_private` and `get_fence` as imports.
pub fn expand_builtins(index: &Index) -> Plan {
    let (module, mut editor) = (index.module, Editor::new(index));
    let imports =
        module.functions.iter().filter(|function| function.blocks.is_empty() && function.parameters.len() == 1);
    let names: FxHashMap<Id, String> =
        imports.filter_map(|function| Some((function.id(), index.link_name(function.id())?))).collect();
    let mut expansions = FxHashMap::<Id, Vec<Instruction>>::default();
    for (_, call) in index.calls().filter(|_| !names.is_empty()) {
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
    edit::replace_instructions(editor, expansions)
}

/// Clang 15 casts a base class to a derived one by an offset in the Function class, whatever the true one is,
/// with integers on the way there and back.
pub fn fold_downcasts(index: &Index) -> Plan {
    if !index.has_opcode(|op| op == Op::ConvertUToPtr) {
        return Ok(None);
    }
    let (module, mut editor, mut folded) = (index.module, Editor::new(index), FxHashMap::default());
    let is_generic = |id| index.pointer_of(id).is_some_and(|pointer| pointer.class == StorageClass::Generic);
    let through_integer = |id| {
        let operand_of = |op, id| index.def(id).filter(|def| def.op() == op).map(|def| def.id_at(0));
        let bits = operand_of(Op::ConvertUToPtr, id)?;
        let is_whole =
            matches!(index.kind(index.type_of(bits)), Type::Int { bits, .. } if Some(bits) == module.pointer_bits());
        operand_of(Op::ConvertPtrToU, bits).filter(|_| is_whole)
    };
    for inst in module.functions.iter().flat_map(FunctionExt::body).filter(|inst| inst.op() == Op::ConvertUToPtr) {
        if let Some(offset) = through_integer(inst.id()).and_then(|id| index.def(id)).filter(|_| is_generic(inst.id()))
            && let Some(Chain { base, element: Some(element), .. }) =
                Chain::of(offset).filter(|_| offset.operands.len() == 2)
            && let Some(source) = through_integer(base).filter(|&id| is_generic(id) && !is_generic(base))
            && let Some(Pointer { pointee, .. }) = index.pointer_of(base)
        {
            let (ty, start, end) =
                (editor.pointer_type(StorageClass::Generic, pointee), editor.fresh(), editor.fresh());
            let sequence = vec![
                instruction(Op::Bitcast, Some(ty), Some(start), id_operands([source])),
                instruction(offset.op(), Some(ty), Some(end), id_operands([start, element])),
                instruction(Op::Bitcast, inst.result_type, inst.result_id, id_operands([end])),
            ];
            folded.insert(inst.id(), sequence);
        }
    }
    edit::replace_instructions(editor, folded)
}

/// Mends what llvm-spirv writes that is not valid. Says whether there was any.
pub fn mend(module: &mut Module) -> bool {
    let (mut changed, mut merges, is_kernel) = (false, FxHashSet::default(), module.is_kernel());
    for function in &mut module.functions {
        changed |= order_blocks(function) | hoist_variables(function);
        changed |= is_kernel && place_loop_hints(function, &mut merges);
    }
    changed | mark_specialized(module)
}

/// A composite with a specialization constant in it is one too.
pub fn mark_specialized(module: &mut Module) -> bool {
    let (mut specialized, mut changed) = (FxHashSet::default(), false);
    for inst in &mut module.types_global_values {
        if inst.op() == Op::ConstantComposite && inst.ids_from(0).any(|id| specialized.contains(&id)) {
            *inst = instruction(Op::SpecConstantComposite, inst.result_type, inst.result_id, inst.operands.clone());
            changed = true;
        }
        specialized.extend(inst.class.opname.starts_with("SpecConstant").then(|| inst.id()));
    }
    changed
}

/// The temporary of a `memmove` is declared where it is used.
fn hoist_variables(function: &mut Function) -> bool {
    let Some(entry) = function.blocks.first() else { return false };
    let may_lead = |inst: &&Instruction| inst.is_variable() || inst.is_line() || inst.is_extended();
    let start = entry.instructions.iter().take_while(may_lead).count();
    let mut strays = Vec::new();
    for (block, from) in function.blocks.iter_mut().zip([start].into_iter().chain(std::iter::repeat(0))) {
        let is_stray = |inst: &Instruction| inst.op() == Op::Variable && inst.initializer().is_none();
        if block.instructions[from..].iter().any(is_stray) {
            strays.extend(block.instructions.extract_if(from.., |inst| is_stray(inst)));
        }
    }
    let has_strays = !strays.is_empty();
    if has_strays {
        function.blocks[0].instructions.splice(..0, strays);
    }
    has_strays
}

/// A kernel's `OpLoopMerge` is only a hint. It may come too early in its block or twice for one loop, or name one
/// block for both targets.
fn place_loop_hints(function: &mut Function, merges: &mut FxHashSet<Id>) -> bool {
    let mut changed = false;
    let is_hint = |inst: &Instruction| inst.op() == Op::LoopMerge;
    for block in &mut function.blocks {
        let code = &mut block.instructions;
        let Some(first) = code.iter().position(is_hint) else { continue };
        let branches = code.last().is_some_and(|last| matches!(last.op(), Op::Branch | Op::BranchConditional));
        let merge = code[first].id_at(0);
        let may_stay = branches && merge != code[first].id_at(1) && merges.insert(merge);
        if !may_stay || first + 2 != code.len() {
            let hint = code[first].clone();
            code.retain(|inst| !is_hint(inst));
            code.splice(code.len() - 1..code.len() - 1, may_stay.then_some(hint));
            changed = true;
        }
    }
    changed
}

/// In LLVM's order of blocks, one may precede its dominator.
fn order_blocks(function: &mut Function) -> bool {
    is_misordered(function).then(|| follow_predecessors(function)).is_some()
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
