//! Removes the scaffolding that a rewrite turned out not to need.

use crate::ir::{Function, FunctionExt, Id, Instruction, InstructionExt, Op};
use rustc_hash::FxHashMap;

/// Whether all that an opcode does is give its result.
fn is_pure(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        AccessChain
            | InBoundsAccessChain
            | PtrAccessChain
            | InBoundsPtrAccessChain
            | ImageTexelPointer
            | CopyObject
            | CopyLogical
            | Phi
            | Select
            | Load
    ) || matches!(
        op,
        CompositeConstruct
            | CompositeExtract
            | Bitcast
            | SConvert
            | UConvert
            | ConvertPtrToU
            | ConvertUToPtr
            | SampledImage
            | Image
    ) || matches!(
        op,
        IAdd | ISub
            | IEqual
            | INotEqual
            | LogicalAnd
            | LogicalOr
            | BitwiseAnd
            | BitwiseOr
            | BitwiseXor
            | ShiftLeftLogical
            | ShiftRightLogical
    )
}

/// Deletes the pure `optional` instructions that nothing else needs, cycles of phis included.
pub fn prune(function: &mut Function, optional: impl Fn(&Instruction) -> bool) {
    let mut unneeded: FxHashMap<Id, &Instruction> =
        function.body().filter(|inst| is_pure(inst.op()) && optional(inst)).map(|inst| (inst.id(), inst)).collect();
    if unneeded.is_empty() {
        return;
    }
    let mut needed: Vec<&Instruction> = function.body().filter(|inst| !unneeded.contains_key(&inst.id())).collect();
    while let Some(inst) = needed.pop() {
        needed.extend(inst.ids_from(0).filter_map(|id| unneeded.remove(&id)));
    }
    let unneeded: rustc_hash::FxHashSet<Id> = unneeded.into_keys().collect();
    function.blocks.iter_mut().for_each(|block| block.instructions.retain(|inst| !unneeded.contains(&inst.id())));
}
