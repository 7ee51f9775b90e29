//! Fixes the specialization constants that naga needs to know, and those that the user names.
//!
//! naga also ignores the `WorkgroupSize` built-in, which overrides `LocalSize`; so the size of the
//! work group always ends up in that mode.

use super::fold::{fold, scalar_constant};
use crate::analysis::spec_constants::{mask, scalar_bits, sign_extend};
use crate::diag::{Diagnostic, Result};
use crate::edit::Editor;
use crate::ir::{Chain, Decoration, Defs, Id, Index, Instruction, InstructionExt, Op, Operand, Type, instruction};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, code, planned, undecorate};
use crate::passes::wgpu::stages::entries_of;
use crate::passes::wgpu::values::Numbers;
use crate::passes::wgpu::{FixedConstant, SpecValue};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{BuiltIn, ExecutionMode, ExecutionModel};

fn is_specializable(op: Op) -> bool {
    use Op::*;
    matches!(op, SpecConstant | SpecConstantTrue | SpecConstantFalse | SpecConstantComposite | SpecConstantOp)
}

pub fn fix_sizes(index: &Index, context: &mut Context) -> Plan {
    let reasons = reasons_to_fix(index, context);
    let mut editor = Editor::new(index);
    let mut seen = FxHashSet::default();
    for inst in index.module.types_global_values.iter().filter(|inst| reasons.contains_key(&inst.id())) {
        let plain = match inst.op() {
            Op::SpecConstantOp | Op::SpecConstantComposite => fold(&mut editor, inst).ok_or_else(|| {
                let message = format!("cannot work out this constant, which {}", reasons[&inst.id()]);
                Diagnostic::unsupported("spec-constant", message).at(index.locate(inst))
            })?,
            _ => {
                let (bits, fixed) = choose(index, inst, context)?;
                if let Some(fixed) = fixed.filter(|fixed| seen.insert(fixed.id)) {
                    announce(index, inst, fixed, reasons[&inst.id()], context);
                }
                scalar_constant(index, inst.ty(), inst.id(), bits)
            }
        };
        editor.define(plain);
    }
    for id in context.options.wgpu.spec.keys().filter(|id| !seen.contains(id)) {
        context.log.notice(format!("--spec {id} is ignored: the module has no such specialization constant"));
    }
    if reasons.is_empty() {
        return Ok(None);
    }
    if context.bindings.fixed.iter().any(|fixed| fixed.is_default) {
        refuse_short_arrays(&editor, &reasons)?;
    }
    let edits = editor.finish()?;
    planned(move |module| {
        edits.apply(module);
        undecorate(module, |id, decoration| decoration == Decoration::SpecId && reasons.contains_key(&id));
    })
}

/// The specializable constants that must become plain, each with why.
fn reasons_to_fix(index: &Index, context: &Context) -> FxHashMap<Id, &'static str> {
    let module = index.module;
    if !module.types_global_values.iter().any(|inst| is_specializable(inst.op())) {
        return FxHashMap::default();
    }
    let mut pending = Vec::new();
    for inst in &module.types_global_values {
        match (inst.op(), index.literal(inst.id(), Decoration::SpecId)) {
            (_, Some(id)) if id > u16::MAX.into() => pending.push((inst.id(), "has an id past WebGPU's 65535")),
            (_, Some(_)) if !matches!(index.bits(inst.ty()), 0 | 32) => {
                pending.push((inst.id(), "is not 32 bits wide"))
            }
            (_, Some(id)) if context.options.wgpu.spec.contains_key(&id) => pending.push((inst.id(), "")),
            (Op::TypeArray, _) => pending.push((inst.id_at(1), "sets the length of an array")),
            _ => {}
        }
    }
    let sizes = module.execution_modes.iter().flat_map(|mode| mode.ids_from(1)).chain(size_built_in(index));
    pending.extend(sizes.map(|id| (id, "sets the work-group size")));
    pending.extend(code(module).flat_map(constant_operands).map(|id| (id, "is an operand that must be constant")));
    let mut reasons = FxHashMap::default();
    let mut by_spec_id = FxHashMap::<u32, Vec<Id>>::default();
    for inst in &module.types_global_values {
        index.literal(inst.id(), Decoration::SpecId).inspect(|&id| by_spec_id.entry(id).or_default().push(inst.id()));
    }
    while let Some((id, reason)) = pending.pop() {
        let Some(def) = index.def(id).filter(|def| is_specializable(def.op())) else { continue };
        if let std::collections::hash_map::Entry::Vacant(entry) = reasons.entry(id) {
            entry.insert(reason);
            // Constants that share a `SpecId` must go on agreeing.
            let twins = index.literal(id, Decoration::SpecId).and_then(|id| by_spec_id.remove(&id));
            pending.extend(def.ids_from(0).chain(twins.into_iter().flatten()).map(|id| (id, reason)));
        }
    }
    reasons
}

fn constant_operands(inst: &Instruction) -> Vec<Id> {
    let is_scope = |operand: &&Operand| matches!(operand, Operand::IdScope(_) | Operand::IdMemorySemantics(_));
    let mut ids: Vec<Id> = inst.operands.iter().filter(is_scope).filter_map(Operand::id_ref_any).collect();
    ids.extend(crate::passes::wgpu::resources::image_operand(inst, spirv::ImageOperands::CONST_OFFSET));
    if matches!(inst.op(), Op::ImageGather | Op::GroupNonUniformBroadcast) {
        ids.push(inst.id_at(2));
    }
    ids
}

fn size_built_in(index: &Index) -> Option<Id> {
    let is_size = |inst: &&Instruction| inst.operands.last() == Some(&Operand::BuiltIn(BuiltIn::WorkgroupSize));
    index.module.annotations.iter().find(is_size).map(|inst| inst.id_at(0))
}

/// The bits that a scalar specialization constant is fixed at.
fn choose(index: &Index, inst: &Instruction, context: &Context) -> Result<(u64, Option<FixedConstant>)> {
    let (kind, default) = (index.kind(inst.ty()), scalar_bits(index, inst).unwrap_or(0));
    let Some(id) = index.literal(inst.id(), Decoration::SpecId) else { return Ok((default, None)) };
    let Some(&value) = context.options.wgpu.spec.get(&id) else {
        return Ok((default, Some(FixedConstant { id, value: decode(kind, default), is_default: true })));
    };
    let bits = encode(kind, value).ok_or_else(|| {
        let message = format!("--spec {id}={value} does not fit the constant's type, {}", index.type_name(inst.ty()));
        Diagnostic::bad_input("spec-constant", message).at(index.locate(inst))
    })?;
    Ok((bits, Some(FixedConstant { id, value, is_default: false })))
}

fn encode(kind: Type, value: SpecValue) -> Option<u64> {
    match (kind, value) {
        (Type::Bool, SpecValue::Bool(value)) => Some(value.into()),
        (Type::Bool, SpecValue::Integer(value @ 0..=1)) => Some(value as u64),
        // clspv declares signed integers unsigned, so those may be negative too.
        (Type::Int { bits, signed }, SpecValue::Integer(value)) => {
            let half = i128::from(mask(bits) >> 1);
            (-half - 1..=if signed { half } else { mask(bits).into() }).contains(&value).then_some(value as u64)
        }
        (Type::Float { .. }, SpecValue::Integer(value)) => encode(kind, SpecValue::Float(value as f64)),
        (Type::Float { bits: 32 }, SpecValue::Float(value)) => Some((value as f32).to_bits().into()),
        (Type::Float { bits: 64 }, SpecValue::Float(value)) => Some(value.to_bits()),
        _ => None,
    }
}

fn decode(kind: Type, bits: u64) -> SpecValue {
    match kind {
        Type::Bool => SpecValue::Bool(bits != 0),
        Type::Int { bits: width, signed: true } => SpecValue::Integer(sign_extend(bits, width).into()),
        Type::Float { bits: 32 } => SpecValue::Float(f32::from_bits(bits as u32).into()),
        Type::Float { bits: 64 } => SpecValue::Float(f64::from_bits(bits)),
        _ => SpecValue::Integer(bits.into()),
    }
}

fn announce(index: &Index, inst: &Instruction, fixed: FixedConstant, reason: &str, context: &mut Context) {
    let FixedConstant { id, value, is_default } = fixed;
    let name = index.name(inst.id()).map_or(String::new(), |name| format!(" (`{name}`)"));
    context.log.notice(match is_default {
        true => format!(
            "fixed specialization constant {id}{name} at its default, {value}: it {reason}; choose with --spec {id}=VALUE"
        ),
        false => format!("fixed specialization constant {id}{name} at {value}"),
    });
    context.bindings.fixed.push(fixed);
}

/// clspv gives a `local` argument one element by default, which a constant index may already be past.
fn refuse_short_arrays(editor: &Editor, fixed: &FxHashMap<Id, &str>) -> Result<()> {
    let index = editor.index;
    for (inst, chain) in code(index.module).filter_map(|inst| Some((inst, Chain::of(inst)?))) {
        let mut ty = index.pointee(chain.base);
        for step in chain.indices().map(|step| editor.integer(step).unwrap_or(0)) {
            if let Type::Array { length: Some(length), .. } = index.kind(ty)
                && fixed.contains_key(&length)
                && let Some(length) = editor.integer(length).filter(|&length| length <= step)
            {
                let message = format!("element {step} is past the end of an array of {length}");
                return Err(Diagnostic::unsupported("spec-constant", message)
                    .at(index.locate(inst))
                    .with_help("the length is a specialization constant: choose it with --spec ID=VALUE"));
            }
            ty = index.part(ty, step as u32).unwrap_or(0);
        }
    }
    Ok(())
}

pub fn set_local_sizes(index: &Index, _: &mut Context) -> Plan {
    let module = index.module;
    let mode = |function, sizes: Vec<Id>| {
        let sizes = sizes.into_iter().map(|id| Some(Operand::LiteralBit32(index.integer(id)?.try_into().ok()?)));
        let sizes: Option<Vec<_>> = sizes.collect();
        let sizes = sizes.filter(|sizes| sizes.len() == 3 && !sizes.contains(&Operand::LiteralBit32(0)));
        let sizes = sizes.ok_or_else(|| {
            Diagnostic::bad_input("spec-constant", "the work-group size is not three positive integers")
        })?;
        let head = vec![Operand::IdRef(function), Operand::ExecutionMode(ExecutionMode::LocalSize)];
        Ok(instruction(Op::ExecutionMode, None, None, [head, sizes].concat()))
    };
    let is = |inst: &Instruction, wanted| inst.operands.get(1) == Some(&Operand::ExecutionMode(wanted));
    let built_in = size_built_in(index).and_then(|id| index.def(id));
    let mut wanted = FxHashMap::default();
    for inst in module.execution_modes.iter().filter(|inst| built_in.is_none() && is(inst, ExecutionMode::LocalSizeId))
    {
        wanted.insert(inst.id_at(0), mode(inst.id_at(0), inst.ids_from(1).collect())?);
    }
    if let Some(size) = built_in {
        for entry in entries_of(module, ExecutionModel::GLCompute) {
            wanted.insert(entry.id_at(1), mode(entry.id_at(1), size.ids_from(0).collect())?);
        }
    }
    let mut modes = module.execution_modes.clone();
    for inst in
        modes.iter_mut().filter(|inst| is(inst, ExecutionMode::LocalSize) || is(inst, ExecutionMode::LocalSizeId))
    {
        *inst = wanted.remove(&inst.id_at(0)).unwrap_or_else(|| inst.clone());
    }
    modes.extend(module.entries().filter_map(|entry| wanted.remove(&entry.id_at(1))));
    if modes == module.execution_modes { Ok(None) } else { planned(|module| module.execution_modes = modes) }
}
