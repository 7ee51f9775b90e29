//! Computes at the start of a function the constants that naga cannot hold at module scope:
//! expressions over overrides, which so keep working, and infinities and NaNs.

use crate::analysis::spec_constants::scalar_bits;
use crate::edit::{self, Body, Editor};
use crate::ir::{
    Defs, Function, FunctionExt, Id, Index, Instruction, InstructionExt, Op, StorageClass, Type, instruction,
};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, Rewritten, keep};
use crate::passes::wgpu::values::Numbers;
use rustc_hash::{FxHashMap, FxHashSet};

pub fn compute_late(index: &Index, _: &mut Context) -> Plan {
    let mut late = FxHashMap::default();
    for (position, inst) in
        index.module.types_global_values.iter().enumerate().filter(|(_, inst)| inst.op().is_constant())
    {
        let is_expression = matches!(inst.op(), Op::SpecConstantOp | Op::SpecConstantComposite);
        if is_expression || non_finite_bits(index, inst).is_some() || inst.ids_from(0).any(|id| late.contains_key(&id))
        {
            late.insert(inst.id(), position);
        }
    }
    // naga also ignores the initializer of an output.
    let starts_late = |variable: &Instruction| {
        let is_output = variable.class_at(0) == Some(StorageClass::Output);
        variable.is_variable() && variable.initializer().is_some_and(|value| is_output || late.contains_key(&value))
    };
    let globals: Vec<_> = index.globals().filter(|variable| starts_late(variable)).collect();
    if late.is_empty() && globals.is_empty() {
        return Ok(None);
    }
    let mut editor = Editor::new(index);
    for variable in &globals {
        editor.define(without_initializer(variable));
    }
    let entries: FxHashMap<Id, &Instruction> = index.module.entries().map(|entry| (entry.id_at(1), entry)).collect();
    let initialized_by = |function: &Function| -> Vec<(Id, Id)> {
        let listed: Option<FxHashSet<Id>> = entries.get(&function.id()).map(|entry| entry.ids_from(2).collect());
        let own = listed.iter().flat_map(|listed| {
            globals.iter().filter(|v| v.class_at(0) != Some(StorageClass::Output) || listed.contains(&v.id())).copied()
        });
        let variables = own.chain(function.body().filter(|inst| starts_late(inst)));
        variables.map(|variable| (variable.id(), variable.initializer().unwrap_or(0))).collect()
    };
    let mut computed = FxHashMap::default();
    let mut holders = FxHashMap::default();
    let rewritten = Rewritten::by_site(
        editor,
        |_| true,
        |body, site| {
            if site.is_first {
                let stores = initialized_by(site.function);
                let used =
                    site.function.body().flat_map(|inst| inst.ids_from(0)).chain(stores.iter().map(|store| store.1));
                computed = FxHashMap::default();
                for constant in closure(index, &late, used.collect()) {
                    let value = compute(body, constant, &computed, &mut holders);
                    computed.insert(constant.id(), value);
                }
                stores
                    .into_iter()
                    .for_each(|(to, value)| body.store(to, computed.get(&value).copied().unwrap_or(value)));
            }
            let mut inst = if starts_late(site.inst) { without_initializer(site.inst) } else { site.inst.clone() };
            edit::rename(&mut inst, &computed);
            keep(body, &inst)
        },
    )?;
    rewritten.then(move |module| edit::sweep(module, |inst| late.contains_key(&inst.id())))
}

fn without_initializer(variable: &Instruction) -> Instruction {
    Instruction { operands: variable.operands[..1].into(), ..variable.clone() }
}

fn non_finite_bits(defs: &impl Defs, inst: &Instruction) -> Option<u64> {
    let exponent = match defs.kind(inst.ty()) {
        Type::Float { bits: 16 } => 0x7c00,
        Type::Float { bits: 32 } => 0x7f80_0000,
        Type::Float { bits: 64 } => 0x7ff << 52,
        _ => return None,
    };
    scalar_bits(defs, inst).filter(|bits| inst.op() == Op::Constant && bits & exponent == exponent)
}

/// The late constants that `pending` holds or needs, each after its operands.
fn closure<'m>(index: &Index<'m>, late: &FxHashMap<Id, usize>, mut pending: Vec<Id>) -> Vec<&'m Instruction> {
    let mut found = std::collections::BTreeMap::new();
    while let Some(id) = pending.pop() {
        if let Some((&position, def)) = late.get(&id).zip(index.get(id))
            && found.insert(position, def).is_none()
        {
            pending.extend(def.ids_from(0));
        }
    }
    found.into_values().collect()
}

fn compute(
    body: &mut Body,
    constant: &Instruction,
    computed: &FxHashMap<Id, Id>,
    holders: &mut FxHashMap<Id, Id>,
) -> Id {
    let ty = constant.ty();
    if let Some(bits) = non_finite_bits(body.editor, constant) {
        // From a variable, since WGSL forbids a constant expression that is not finite.
        let uint = body.editor.int_type(body.editor.bits(ty), false);
        let holder = *holders.entry(constant.id()).or_insert_with(|| {
            let bits = body.editor.constant(uint, bits);
            body.editor.new_global(StorageClass::Private, uint, Some(bits))
        });
        let bits = body.apply(Op::Load, uint, [holder]);
        return body.bitcast(bits, uint, ty);
    }
    let (op, operands) = constant.operation();
    let op = if op.is_constant() { Op::CompositeConstruct } else { op };
    let mut inst = instruction(op, Some(ty), None, operands.into());
    edit::rename(&mut inst, computed);
    body.emit(op, ty, inst.operands)
}
