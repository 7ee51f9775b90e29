//! Removes what has become unused, and every mention of what has gone.

use super::decorations::retain_group_targets;
use super::{Census, order_globals};
use crate::ir::{
    Capability, DebugOp, Defs, FunctionExt, Id, IdMap, Index, Instruction, InstructionExt, Module, Op, Operand,
    instruction,
};
use rustc_hash::FxHashMap;

/// Replaces every use of the keys, but not their names and decorations.
pub fn substitute(module: &mut Module, replacements: &FxHashMap<Id, Id>) {
    if !replacements.is_empty() {
        module.for_each_mut(substitution(replacements));
    }
}

/// What does that to one instruction.
pub(super) fn substitution(replacements: &FxHashMap<Id, Id>) -> impl Fn(&mut Instruction) + use<> {
    let mut table = IdMap::default();
    replacements.iter().for_each(|(&old, &new)| table[old] = new);
    move |inst| {
        if !matches!(inst.op(), Op::Name | Op::MemberName) && !inst.op().is_annotation() {
            inst.uses_mut().filter(|id| table[**id] != 0).for_each(|id| *id = table[*id]);
        }
    }
}

/// Deletes the `optional` module-scope instructions that nothing needs, then [`drop_dangling`].
pub fn sweep(module: &mut Module, optional: impl Fn(&Instruction) -> bool) {
    sweep_counted(module, Census::of(module), optional);
}

/// The same, given the census of the module's functions.
pub fn sweep_counted(module: &mut Module, mut census: Census, optional: impl Fn(&Instruction) -> bool) {
    let mut unneeded = IdMap::<Option<&Instruction>>::default();
    for inst in module.types_global_values.iter().filter(|inst| inst.result_id.is_some() && optional(inst)) {
        unneeded[inst.id()] = Some(inst);
    }
    let mut defined = std::mem::take(&mut census.defined);
    let only_mentions = |op: Op| {
        matches!(op, Op::Name | Op::MemberName | Op::TypeForwardPointer | Op::EntryPoint) || op.is_annotation()
    };
    for inst in module.global_inst_iter().chain(module.asides.values().flatten()) {
        defined[inst.id()] = true;
        if !only_mentions(inst.op()) && unneeded[inst.id()].is_none() {
            inst.uses().for_each(|id| census.add_use(id));
        }
    }
    let mut pending: Vec<_> =
        module.types_global_values.iter().map(InstructionExt::id).filter(|&id| census.uses(id)).collect();
    for inst in &module.annotations {
        pending.extend(inst.decoration().into_iter().flat_map(|_| inst.ids_from(1)));
    }
    while let Some(id) = pending.pop() {
        pending.extend(unneeded[id].take().into_iter().flat_map(InstructionExt::uses));
    }
    for inst in module.types_global_values.iter().filter(|inst| unneeded[inst.id()].is_some()) {
        defined[inst.id()] = false;
    }
    module.types_global_values.retain(|inst| defined[inst.id()]);
    drop_mentions(module, &defined);
}

/// Removes deleted ids from names, decorations and interfaces. Debug information gets `DebugInfoNone` for them.
pub fn drop_dangling(module: &mut Module) {
    let mut defined = IdMap::<bool>::new(module.header.bound);
    let outside = || module.global_inst_iter().chain(module.asides.values().flatten());
    outside()
        .chain(module.functions.iter().flat_map(|function| &function.def))
        .for_each(|inst| defined[inst.id()] = true);
    // Without names, little mentions what is in a function.
    if outside().all(|inst| inst.uses().all(|id| defined[id])) {
        return;
    }
    module.functions.iter().for_each(|function| function.for_each(|inst| defined[inst.id()] = true));
    drop_mentions(module, &defined);
}

fn drop_mentions(module: &mut Module, defined: &IdMap<bool>) {
    module.debug_names.retain(|inst| defined[inst.id_at(0)]);
    module
        .annotations
        .retain_mut(|inst| retain_group_targets(inst, |id| defined[id]) || inst.ids_from(0).all(|id| defined[id]));
    for entry in &mut module.entry_points {
        entry.operands.retain(|operand| operand.id_ref_any().is_none_or(|id| defined[id]));
    }
    module.types_global_values.retain(|inst| inst.op() != Op::TypeForwardPointer || defined[inst.id_at(0)]);
    if module
        .types_global_values
        .iter()
        .chain(module.asides.values().flatten())
        .any(|inst| inst.is_extended() && !inst.uses().all(|id| defined[id]))
    {
        blank_debug_operands(module, defined);
    }
}

fn blank_debug_operands(module: &mut Module, defined: &IdMap<bool>) {
    let index = Index::new(module);
    let mut blanks = FxHashMap::default();
    let mut debug_sets = Vec::new();
    for inst in module.types_global_values.iter().filter(|inst| index.debug_op(inst).is_some()) {
        if index.debug_op(inst) == Some(DebugOp::InfoNone) {
            blanks.entry(inst.id_at(0)).or_insert(inst.id());
        } else if !debug_sets.contains(&(inst.id_at(0), inst.ty())) {
            debug_sets.push((inst.id_at(0), inst.ty()));
        }
    }
    for (set, void) in debug_sets {
        blanks.entry(set).or_insert_with(|| {
            let id = module.header.bound;
            module.header.bound += 1;
            let operands = vec![Operand::IdRef(set), Operand::LiteralExtInstInteger(DebugOp::InfoNone as u32)];
            module.types_global_values.push(instruction(Op::ExtInst, Some(void), Some(id), operands));
            id
        });
    }
    module.for_each_mut(|inst| {
        if let Some(&blank) = blanks.get(&inst.id_at(0)).filter(|_| inst.is_extended()) {
            inst.uses_mut().filter(|id| !defined[**id]).for_each(|id| *id = blank);
        }
    });
    order_globals(module);
}

/// Removes capabilities, and the extension that only the variable-pointer ones need.
pub fn drop_capabilities(module: &mut Module, drops: impl Fn(Capability) -> bool) {
    let count = module.capabilities.len();
    module
        .capabilities
        .retain(|inst| !matches!(inst.operands[..], [Operand::Capability(capability)] if drops(capability)));
    // One that went may have been all that implied this.
    let basic = if module.pointer_bits().is_some() { Capability::Addresses } else { Capability::Shader };
    if module.capabilities.len() < count && !module.declares(basic) {
        module.capabilities.push(instruction(Op::Capability, None, None, vec![Operand::Capability(basic)]));
    }
    if !drops(Capability::VariablePointers) {
        return;
    }
    // Before 1.3, that extension also stands in for the one that brings the StorageBuffer class.
    const STORAGE_BUFFERS: &str = "SPV_KHR_storage_buffer_storage_class";
    let count = module.extensions.len();
    module.extensions.retain(|inst| inst.text_at(0) != "SPV_KHR_variable_pointers");
    if module.extensions.len() < count
        && module.version().0 < 3
        && !module.extensions.iter().any(|inst| inst.text_at(0) == STORAGE_BUFFERS)
    {
        module.extensions.push(instruction(Op::Extension, None, None, vec![STORAGE_BUFFERS.into()]));
    }
}
