//! Keeps expressions away from naga's constant evaluator.
//!
//! That runs as WGSL is read, and as a pipeline with overrides is made. It fails on what is fine at run time, such as
//! a shift that loses bits, and can break a function by folding a selection. An operand that is loaded stops it. That
//! comes from a local, since WGSL takes whatever is in a Private variable to be divergent.

use crate::edit::Editor;
use crate::ir::{Decoration, Defs, Function, FunctionExt, Index, Instruction, InstructionExt, Op, Operand};
use crate::passes::Context;
use crate::passes::wgpu::flow::local;
use crate::passes::wgpu::rewrite::{Plan, Rewritten, is_decorated, keep};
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
    shield_constants(index)
}

pub fn shield_constants(index: &Index) -> Plan {
    let touches = |function: &Function| function.body().any(|inst| foldable_operand(index, inst).is_some());
    if !index.module.functions.iter().any(touches) {
        return Ok(None);
    }
    let mut holders = FxHashMap::default();
    Rewritten::by_site(Editor::new(index), touches, |body, site| {
        if site.is_first {
            holders = FxHashMap::default();
            for constant in site.function.body().filter_map(|inst| Some(inst.id_at(foldable_operand(index, inst)?))) {
                holders.entry(constant).or_insert_with(|| {
                    let mut holder = local(body.editor, index.type_of(constant));
                    holder.operands.extend((index.op_of(constant) != Op::Undef).then_some(Operand::IdRef(constant)));
                    let id = holder.id();
                    body.push(holder);
                    id
                });
            }
        }
        let Some(at) = foldable_operand(index, site.inst) else { return keep(body, site.inst) };
        let constant = site.inst.id_at(at);
        let Some(&holder) = holders.get(&constant) else { return keep(body, site.inst) };
        let loaded = body.apply(Op::Load, index.type_of(constant), [holder]);
        keep(body, &site.inst.with_operand(at, loaded))
    })?
    .plan()
}
