//! OpenCL's literal samplers may take coordinates in texels. WebGPU has no such sampler, so the
//! shader divides by the image's size, and the host makes an ordinary one.

use super::images::{Image, at_coordinates, is_sampling};
use super::slot_of;
use crate::diag::Result;
use crate::edit::Body;
use crate::ir::{Capability, Defs, Id, Index, Instruction, InstructionExt, Module, Op, Operand, id_operands};
use crate::passes::Context;
use crate::passes::wgpu::Slot;
use crate::passes::wgpu::features::require;
use crate::passes::wgpu::reflection::LITERAL_SAMPLER;
use crate::passes::wgpu::rewrite::{keep, replace};
use crate::passes::wgpu::values::Numbers;
use rustc_hash::FxHashMap;

/// Bits of an OpenCL sampler's mask.
const NORMALIZED: u32 = 0x1;
const LINEAR: u32 = 0x20;

pub fn normalize_coordinates(module: &mut Module, context: &mut Context) -> Result<bool> {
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
    let sampled = |index: &Index, inst: &Instruction| {
        let pair = index.def(inst.id_at(0)).filter(|def| is_sampling(inst.op()) && def.op() == Op::SampledImage)?;
        let slot = slot_of(index, index.def(pair.id_at(1))?.id_at(0))?;
        Some((pair.id_at(0), *masks.get(&slot)?, Image::used_by(index, inst)?))
    };
    let changed = !masks.is_empty()
        && replace(
            module,
            |index, inst| sampled(index, inst).is_some(),
            |body, inst| {
                let Some((image, mask, kind)) = sampled(body.editor.index, inst) else { return keep(body, inst) };
                let coordinates = divide(body, inst.id_at(1), image, &kind, mask & LINEAR != 0);
                keep(body, &at_coordinates(inst, coordinates))
            },
        )?;
    if changed {
        require(module, Capability::ImageQuery);
    }
    Ok(changed)
}

fn divide(body: &mut Body, coordinates: Id, image: Id, kind: &Image, is_linear: bool) -> Id {
    let ty = body.editor.type_of(coordinates);
    let (float, uint, level) = (body.editor.scalar(ty), body.editor.uint_type(), body.editor.uint(0));
    let size_type = match kind.axes + u32::from(kind.is_arrayed) {
        1 => uint,
        lanes => body.editor.vector_type(uint, lanes),
    };
    let size = body.emit(Op::ImageQuerySizeLod, size_type, id_operands([image, level]));
    let mut components = body.components(coordinates, ty);
    for (component, axis) in components.iter_mut().zip(0..kind.axes) {
        if !is_linear {
            // The middle of the texel, so that rounding cannot lead to its neighbour.
            let corner = body.glsl(spirv::GlslStd450Op::Floor, float, [*component]);
            *component = body.with_constant(Op::FAdd, float, corner, 0.5f32.to_bits().into());
        }
        let extent = match size_type == uint {
            true => size,
            false => body.emit(Op::CompositeExtract, uint, vec![Operand::IdRef(size), axis.into()]),
        };
        let extent = body.apply(Op::ConvertUToF, float, [extent]);
        *component = body.apply(Op::FDiv, float, [*component, extent]);
    }
    body.gather(ty, components)
}
