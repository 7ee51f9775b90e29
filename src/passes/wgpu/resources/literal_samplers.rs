//! OpenCL's literal samplers may take coordinates in texels. WebGPU has no such sampler, so the
//! shader divides by the image's size, and the host makes an ordinary one.
//!
//! Needs: no sampler is passed to a function, or copied.

use super::images::{Image, at_coordinates, is_sampling};
use super::slot_of;
use crate::edit::{Body, Editor};
use crate::ir::{Capability, Defs, Id, Index, Instruction, InstructionExt, Op, Operand, id_operands, instruction};
use crate::passes::Context;
use crate::passes::wgpu::Slot;
use crate::passes::wgpu::features::require;
use crate::passes::wgpu::reflection::LITERAL_SAMPLER;
use crate::passes::wgpu::rewrite::{Plan, Rewritten, code, keep};
use crate::passes::wgpu::values::Numbers;
use rustc_hash::FxHashMap;
use spirv::GlslStd450Op;

/// Bits of an OpenCL sampler's mask.
const NORMALIZED: u32 = 0x1;
/// Set for a border colour and for repetition.
const BEYOND_EDGE: u32 = 0xc;
const LINEAR: u32 = 0x20;

pub fn normalize_coordinates(index: &Index, context: &mut Context) -> Plan {
    let mut masks = FxHashMap::<Slot, u32>::default();
    for sampler in context.bindings.module_inputs.iter_mut().filter(|input| input.kind == LITERAL_SAMPLER) {
        let slot = sampler.slot();
        let mask = sampler.fields.iter_mut().find(|field| field.0 == "mask" && field.1 & NORMALIZED == 0);
        if let Some((slot, (_, mask))) = slot.zip(mask) {
            *mask |= NORMALIZED;
            masks.insert(slot, *mask);
            context.log.notice(format!("the literal sampler at {slot} now takes normalized coordinates"));
        }
    }
    // The image that an instruction samples, and its sampler's mask.
    let sampled = |inst: &Instruction| {
        let pair = index.def(inst.id_at(0)).filter(|def| is_sampling(inst.op()) && def.op() == Op::SampledImage)?;
        let slot = slot_of(index, index.def(pair.id_at(1))?.id_at(0))?;
        Some((pair.id_at(0), *masks.get(&slot)?, Image::used_by(index, inst)?))
    };
    let wanted = |inst: &Instruction| sampled(inst).is_some();
    if masks.is_empty() || !code(index.module).any(wanted) {
        return Ok(None);
    }
    let rewritten = Rewritten::by_instruction(Editor::new(index), wanted, |body, inst| {
        let Some((image, mask, kind)) = sampled(inst) else { return keep(body, inst) };
        if kind.holds_integers && !kind.is_arrayed && mask & (LINEAR | BEYOND_EDGE) == 0 {
            fetch(body, inst, image, &kind);
            return Ok(());
        }
        let coordinates = divide(body, inst.id_at(1), image, &kind, mask & LINEAR != 0);
        keep(body, &at_coordinates(inst, coordinates))
    })?;
    rewritten.then(|module| require(module, Capability::ImageQuery))
}

/// The image's size along each axis, as floats.
fn extents(body: &mut Body, image: Id, kind: &Image, float: Id) -> Vec<Id> {
    let (uint, level) = (body.editor.uint_type(), body.editor.uint(0));
    let ty = match kind.axes + u32::from(kind.is_arrayed) {
        1 => uint,
        lanes => body.editor.vector_type(uint, lanes),
    };
    let size = body.emit(Op::ImageQuerySizeLod, ty, id_operands([image, level]));
    let extent = |axis| {
        let extent = if ty == uint { size } else { body.extract(uint, size, axis) };
        body.apply(Op::ConvertUToF, float, [extent])
    };
    (0..kind.axes).map(extent).collect()
}

fn divide(body: &mut Body, coordinates: Id, image: Id, kind: &Image, is_linear: bool) -> Id {
    let ty = body.editor.type_of(coordinates);
    let float = body.editor.scalar(ty);
    let mut components = body.components(coordinates, ty);
    for (component, extent) in components.iter_mut().zip(extents(body, image, kind, float)) {
        if !is_linear {
            // The middle of the texel, so that rounding cannot lead to its neighbour.
            let corner = body.glsl(GlslStd450Op::Floor, float, [*component]);
            *component = body.with_constant(Op::FAdd, float, corner, 0.5f32.to_bits().into());
        }
        *component = body.apply(Op::FDiv, float, [*component, extent]);
    }
    body.gather(ty, components)
}

/// Reads the nearest texel within the image, since WebGPU samples no integers.
fn fetch(body: &mut Body, sample: &Instruction, image: Id, kind: &Image) {
    let ty = body.editor.type_of(sample.id_at(1));
    let (float, uint) = (body.editor.scalar(ty), body.editor.uint_type());
    let mut components = body.components(sample.id_at(1), ty);
    components.truncate(kind.axes as usize);
    for (component, extent) in components.iter_mut().zip(extents(body, image, kind, float)) {
        let (first, last) =
            (body.editor.constant(float, 0), body.with_constant(Op::FSub, float, extent, 1f32.to_bits().into()));
        let clamped = body.glsl(GlslStd450Op::FClamp, float, [*component, first, last]);
        *component = body.apply(Op::ConvertFToU, uint, [clamped]);
    }
    let ty = if kind.axes == 1 { uint } else { body.editor.vector_type(uint, kind.axes) };
    let mut operands = id_operands([image, body.gather(ty, components)]);
    operands.extend([Operand::ImageOperands(spirv::ImageOperands::LOD), Operand::IdRef(body.editor.uint(0))]);
    body.push(instruction(Op::ImageFetch, sample.result_type, sample.result_id, operands));
}
