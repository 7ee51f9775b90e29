//! Keeps the expressions of a module with overrides away from naga's constant evaluator.
//!
//! That runs as a pipeline is made. It fails on what is fine at run time, such as a shift that loses
//! bits, and can break a function by folding a selection. An operand that is loaded stops it.

use crate::ir::{Decoration, Defs, Index, Instruction, InstructionExt, Op, Operand, StorageClass};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, is_decorated, keep, replace};
use rustc_hash::FxHashMap;

/// The position of the first operand of an instruction that computes from constants alone.
fn foldable_operand(index: &Index, inst: &Instruction) -> Option<usize> {
    let first = if inst.is_extended() { 2 } else { 0 };
    let is_expression = inst.result_id.is_some() && matches!(inst.operands.get(first), Some(Operand::IdRef(_)));
    let is_constant = |id| index.op_of(id).is_constant() || index.op_of(id) == Op::Undef;
    (is_expression && inst.ids_from(first).all(is_constant)).then_some(first)
}

pub fn shield_overrides(index: &Index, _: &mut Context) -> Plan {
    if !is_decorated(index.module, |_, decoration| decoration == Decoration::SpecId) {
        return Ok(None);
    }
    let mut holders = FxHashMap::default();
    replace(
        index,
        |_| true,
        |index, inst| foldable_operand(index, inst).is_some(),
        |body, inst| {
            let at = foldable_operand(body.editor.index, inst).unwrap_or(0);
            let (constant, ty) = (inst.id_at(at), body.editor.type_of(inst.id_at(at)));
            let initializer = (body.editor.op_of(constant) != Op::Undef).then_some(constant);
            let holder = holders
                .entry(constant)
                .or_insert_with(|| body.editor.new_global(StorageClass::Private, ty, initializer));
            let mut shielded = inst.clone();
            shielded.operands[at] = Operand::IdRef(body.apply(Op::Load, ty, [*holder]));
            keep(body, &shielded)
        },
    )
}
