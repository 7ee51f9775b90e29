//! Makes 8- and 16-bit integers 32 bits wide. naga has no 8-bit type, and no 16-bit constants.
//!
//! A widened value always has zeros above its old width. So an instruction that reads it as signed
//! extends it first, and one that can set those bits clears them after.
//!
//! Needs: no such integers in buffers, and no bit casts that regroup them.

use super::signs;
use crate::analysis::spec_constants::mask;
use crate::diag::Result;
use crate::edit::{self, Body, Editor};
use crate::ir::{Defs, Id, Index, Instruction, InstructionExt, Op, Operand, StorageClass};
use crate::passes::Context;
use crate::passes::wgpu::features::missing;
use crate::passes::wgpu::rewrite::{Plan, Rewritten, keep};
use crate::passes::wgpu::values::Numbers;
use rustc_hash::FxHashMap;
use spirv::GlslStd450Op as Glsl;

pub fn widen(index: &Index, _: &mut Context) -> Plan {
    let mut editor = Editor::new(index);
    let mut wide = FxHashMap::default();
    for ty in index.module.types_global_values.iter().map(InstructionExt::id).filter(|&ty| index.is_narrow(ty)) {
        wide.insert(ty, editor.ints_like(ty, 32, index.is_signed(ty) == Some(true)));
    }
    if wide.is_empty() {
        return Ok(None);
    }
    for inst in index.module.types_global_values.iter().filter(|inst| !wide.contains_key(&inst.id())) {
        let is_varying = matches!(inst.class_at(0), Some(StorageClass::Input | StorageClass::Output));
        if is_varying && index.is_narrow(index.pointee(inst.id())) {
            return Err(missing("8- and 16-bit integers as inputs or outputs").at(index.locate(inst)));
        }
        if inst.uses().any(|id| wide.contains_key(&id)) {
            let mut widened = masked_literals(inst, index.bits(inst.ty()));
            edit::rename(&mut widened, &wide);
            editor.define(widened);
        }
    }
    let involves_narrow = |inst: &Instruction| {
        wide.contains_key(&inst.ty()) || inst.ids_from(0).any(|id| wide.contains_key(&index.type_of(id)))
    };
    Rewritten::by_instruction(editor, involves_narrow, |body, inst| lower(body, inst, &wide))?.then(move |module| {
        module.types_global_values.retain(|inst| !wide.contains_key(&inst.id()));
        edit::substitute(module, &wide);
        edit::merge_types(module);
    })
}

/// The literals of a signed constant or selector come sign-extended.
fn masked_literals(inst: &Instruction, bits: u32) -> Instruction {
    let mut inst = inst.clone();
    if matches!(inst.op(), Op::Constant | Op::SpecConstant | Op::Switch) {
        for operand in &mut inst.operands {
            if let Operand::LiteralBit32(value) = operand {
                *value &= mask(bits) as u32;
            }
        }
    }
    inst
}

/// Whether an instruction does the same to zero-extended operands, and gives a zero-extended result.
fn is_indifferent(index: &Index, inst: &Instruction) -> bool {
    use Op::*;
    #[rustfmt::skip]
    const INDIFFERENT: &[Op] = &[
        Variable, Load, Store, AccessChain, InBoundsAccessChain, Undef, Phi, Select, CopyObject, FunctionCall, ReturnValue,
        CompositeConstruct, CompositeExtract, CompositeInsert, VectorShuffle, VectorExtractDynamic,
        VectorInsertDynamic, BitwiseAnd, BitwiseOr, BitwiseXor, ShiftRightLogical, UDiv, UMod, IEqual, INotEqual,
        ULessThan, ULessThanEqual, UGreaterThan, UGreaterThanEqual, ConvertUToF, BitCount, BitFieldUExtract,
        BitFieldInsert, GroupNonUniformBroadcast, GroupNonUniformBroadcastFirst, GroupNonUniformShuffle,
        GroupNonUniformShuffleXor, GroupNonUniformShuffleUp, GroupNonUniformShuffleDown,
    ];
    INDIFFERENT.contains(&inst.op()) || matches!(index.glsl_op(inst), Some(Glsl::UMin | Glsl::UMax | Glsl::UClamp))
}

fn lower(body: &mut Body, inst: &Instruction, wide: &FxHashMap<Id, Id>) -> Result<()> {
    use Op::*;
    let index = body.editor.index;
    let widened = |ty| wide.get(&ty).copied().unwrap_or(ty);
    let (ty, first_type) = (widened(inst.ty()), index.type_of(inst.id_at(0)));
    let signed_operands = match (inst.op(), signs::reading(index, inst)) {
        _ if is_indifferent(index, inst) => return keep(body, inst),
        (Switch, _) => return keep(body, &masked_literals(inst, index.bits(first_type))),
        (IAdd | ISub | IMul | Not | ShiftLeftLogical | ConvertFToU | UConvert | Bitcast, _) => 0..0,
        (GroupNonUniformIAdd | GroupNonUniformIMul, _) => 0..0,
        (SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual, _) => 0..2,
        // The identity of a scan depends on the width.
        (op, Some((true, positions))) if !matches!(op, GroupNonUniformSMin | GroupNonUniformSMax) => positions,
        (op, _) => return Err(missing(format_args!("Op{op:?} on 8- and 16-bit integers"))),
    };
    let mut operands = inst.operands.clone();
    for (at, operand) in operands.iter_mut().enumerate().filter(|(at, _)| signed_operands.contains(at)) {
        let old = index.type_of(inst.id_at(at));
        if let Some(&new) = wide.get(&old) {
            // Not by shifts: WGSL forbids shifting bits out of a constant.
            let sign = mask(index.bits(old)) / 2 + 1;
            let flipped = body.with_constant(BitwiseXor, new, inst.id_at(at), sign);
            *operand = Operand::IdRef(body.with_constant(ISub, new, flipped, sign));
        }
    }
    let (source, first) = (widened(first_type), operands.first().and_then(Operand::id_ref_any).unwrap_or(0));
    let mut value = match inst.op() {
        UConvert | SConvert | Bitcast if body.editor.bits(source) == body.editor.bits(ty) => {
            body.bitcast(first, source, ty)
        }
        Bitcast => cast_halves(body, first, source, ty),
        op => body.emit(op, ty, operands),
    };
    if ty != inst.ty() {
        value = body.with_constant(BitwiseAnd, ty, value, mask(index.bits(inst.ty())));
    }
    body.define_as(inst.id(), ty, value);
    Ok(())
}

/// Casts between halves and widened integers: each of those is the first of two halves.
fn cast_halves(body: &mut Body, value: Id, from: Id, to: Id) -> Id {
    let (source, target) = (body.editor.scalar(from), body.editor.scalar(to));
    let to_half = body.editor.bits(target) == 16;
    let pair = body.editor.vector_type(if to_half { target } else { source }, 2);
    let components = body.components(value, from).into_iter().map(|component| {
        if to_half {
            let both = body.bitcast(component, source, pair);
            body.extract(target, both, 0)
        } else {
            let both = body.apply(Op::CompositeConstruct, pair, [component, component]);
            body.bitcast(both, pair, target)
        }
    });
    let components = components.collect();
    body.gather(to, components)
}
