//! Image instructions. naga skips the operands that it does not know, and assumes the values of others.

use crate::diag::{Diagnostic, Result};
use crate::edit::{Body, Editor};
use crate::ir::{Defs, Id, Index, Instruction, InstructionExt, Op, Operand, Type, id_operands};
use crate::passes::Context;
use crate::passes::wgpu::StorageFormat;
use crate::passes::wgpu::features::missing;
use crate::passes::wgpu::rewrite::{Plan, declare, keep, replace};
use crate::passes::wgpu::values::Numbers;
use spirv::{Dim, GlslStd450Op, ImageFormat, ImageOperands};

/// An `OpTypeImage`.
pub struct Image {
    texel: Id,
    pub holds_integers: bool,
    /// How many coordinates it takes, without the layer.
    pub axes: u32,
    pub is_arrayed: bool,
    is_depth: bool,
    pub is_storage: bool,
    has_format: bool,
}

impl Image {
    /// From an image type, or a sampled image type.
    pub fn of_type(defs: &impl Defs, ty: Id) -> Option<Self> {
        let def = defs
            .def(ty)
            .and_then(|def| if def.op() == Op::TypeSampledImage { defs.def(def.id_at(0)) } else { Some(def) });
        let def = def.filter(|def| def.op() == Op::TypeImage)?;
        Some(Self {
            texel: def.id_at(0),
            holds_integers: defs.is_signed(def.id_at(0)).is_some(),
            axes: match def.operands.get(1)? {
                Operand::Dim(Dim::Dim1D | Dim::DimBuffer) => 1,
                Operand::Dim(Dim::Dim3D | Dim::DimCube) => 3,
                _ => 2,
            },
            is_depth: def.literal_at(2) == Some(1),
            is_arrayed: def.literal_at(3) == Some(1),
            is_storage: def.literal_at(5) == Some(2) && def.operands[1] != Operand::Dim(Dim::DimSubpassData),
            has_format: def.operands.get(6) != Some(&Operand::ImageFormat(ImageFormat::Unknown)),
        })
    }

    /// The image that an instruction samples, reads, writes or queries.
    pub fn used_by(index: &Index, inst: &Instruction) -> Option<Self> {
        let is_use = (Op::ImageSampleImplicitLod as u32..=Op::ImageQuerySamples as u32).contains(&(inst.op() as u32));
        if is_use && inst.op() != Op::Image { Self::of_type(index, index.type_of(inst.id_at(0))) } else { None }
    }
}

/// An instruction's image operand mask, and its position.
fn operand_mask(inst: &Instruction) -> Option<(usize, ImageOperands)> {
    inst.operands.iter().enumerate().take(4).find_map(|(at, operand)| match operand {
        Operand::ImageOperands(mask) => Some((at, *mask)),
        _ => None,
    })
}

fn given_operands(inst: &Instruction) -> ImageOperands {
    operand_mask(inst).map_or(ImageOperands::NONE, |found| found.1)
}

fn operand_position(inst: &Instruction, which: ImageOperands) -> Option<usize> {
    let (at, mask) = operand_mask(inst).filter(|(_, mask)| mask.contains(which))?;
    let earlier = ImageOperands::from_bits_retain(mask.bits() & (which.bits() - 1));
    Some(at + 1 + earlier.bits().count_ones() as usize + usize::from(earlier.contains(ImageOperands::GRAD)))
        .filter(|&at| at < inst.operands.len())
}

/// The id of one of the image operands up to `MinLod`.
pub fn image_operand(inst: &Instruction, which: ImageOperands) -> Option<Id> {
    operand_position(inst, which).map(|at| inst.id_at(at))
}

pub fn is_sampling(op: Op) -> bool {
    (Op::ImageSampleImplicitLod as u32..=Op::ImageSampleProjDrefExplicitLod as u32).contains(&(op as u32))
        || matches!(op, Op::ImageGather | Op::ImageDrefGather)
}

pub fn refuse_image_use(index: &Index, inst: &Instruction) -> Result<()> {
    if Image::of_type(index, inst.id()).is_some_and(|image| image.is_storage && !image.has_format) {
        return Err(Diagnostic::unsupported("wgpu-assumption", "wgpu cannot take storage images without a format")
            .with_help("declare the format in the source, or pass --storage-format FORMAT"));
    }
    if inst.op() == Op::ImageTexelPointer {
        return Err(missing("atomics on images"));
    }
    let mut partial = inst.ids_from(0).filter_map(|id| sound_components(index, id));
    if let Some((_, feature)) = partial.find(|&(sound, _)| !inst.op().is_annotation() && !takes_only(inst, sound)) {
        return Err(missing(feature));
    }
    let Some(image) = Image::used_by(index, inst) else { return Ok(()) };
    let (op, mask) = (inst.op(), given_operands(inst));
    let is_zero = |id| {
        index.op_of(id) == Op::ConstantNull
            || index.def(id).is_some_and(|def| def.op() == Op::Constant && def.literal_at(0) == Some(0))
    };
    let has_level = image_operand(inst, ImageOperands::LOD).is_some_and(|level| !is_zero(level));
    let compares = inst.class.opname.contains("Dref");
    Err(missing(match op {
        Op::ImageQueryLod => "queries of the level of detail",
        Op::ImageWrite if mask.intersects(ImageOperands::LOD | ImageOperands::SAMPLE) => {
            "writes to a level or a sample of an image"
        }
        Op::ImageGather | Op::ImageDrefGather if mask.intersects(ImageOperands::BIAS | ImageOperands::LOD) => {
            "gathers from a level of an image"
        }
        _ if mask.intersects(ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS) => {
            "texel offsets that are not one constant"
        }
        _ if is_sampling(op) && (compares || image.is_depth) && (has_level || mask.contains(ImageOperands::GRAD)) => {
            "depth sampling with gradients, or at a level other than 0"
        }
        _ if mask.contains(ImageOperands::BIAS) && (compares || image.is_depth || image.axes == 1) => {
            "a bias when sampling a depth image or a 1D image"
        }
        _ if is_sampling(op) && op != Op::ImageGather && image.holds_integers => "sampling of integer images",
        _ => return Ok(()),
    }))
}

pub fn set_storage_formats(index: &Index, context: &mut Context) -> Plan {
    let Some(format) = context.options.wgpu.storage_format else { return Ok(None) };
    let mut editor = Editor::new(index);
    let (declared, signed) = spirv_format(format);
    let mut changed = false;
    for ty in index.module.types_global_values.iter().filter(|ty| ty.op() == Op::TypeImage) {
        let Some(image) = Image::of_type(index, ty.id()).filter(|image| image.is_storage && !image.has_format) else {
            continue;
        };
        if index.is_signed(image.texel) != signed {
            let message =
                format!("--storage-format {format} does not suit an image of {}", index.type_name(image.texel));
            return Err(Diagnostic::unsupported("wgpu-assumption", message).at(index.locate(ty)));
        }
        let mut formatted = ty.clone();
        formatted.operands[6] = Operand::ImageFormat(declared);
        editor.define(formatted);
        changed = true;
    }
    if !changed {
        return Ok(None);
    }
    context.log.notice(format!("assumed that storage images without a format are {format}"));
    declare(editor)
}

/// The format, and whether its integers are signed.
fn spirv_format(format: StorageFormat) -> (ImageFormat, Option<bool>) {
    match format {
        StorageFormat::Rgba8Unorm => (ImageFormat::Rgba8, None),
        StorageFormat::Rgba8Snorm => (ImageFormat::Rgba8Snorm, None),
        StorageFormat::Rgba8Uint => (ImageFormat::Rgba8ui, Some(false)),
        StorageFormat::Rgba8Sint => (ImageFormat::Rgba8i, Some(true)),
        StorageFormat::Rgba16Float => (ImageFormat::Rgba16f, None),
        StorageFormat::Rgba16Uint => (ImageFormat::Rgba16ui, Some(false)),
        StorageFormat::Rgba16Sint => (ImageFormat::Rgba16i, Some(true)),
        StorageFormat::R32Float => (ImageFormat::R32f, None),
        StorageFormat::R32Uint => (ImageFormat::R32ui, Some(false)),
        StorageFormat::R32Sint => (ImageFormat::R32i, Some(true)),
        StorageFormat::Rgba32Float => (ImageFormat::Rgba32f, None),
        StorageFormat::Rgba32Uint => (ImageFormat::Rgba32ui, Some(false)),
        StorageFormat::Rgba32Sint => (ImageFormat::Rgba32i, Some(true)),
    }
}

pub fn round_layers(index: &Index, _: &mut Context) -> Plan {
    replace(index, is_sampling, truncates_layer, round_layer)
}

/// Vulkan takes the nearest layer of an array; naga cuts the fraction off.
fn truncates_layer(index: &Index, inst: &Instruction) -> bool {
    let is_rounded = |image: &Image| {
        let insert = index.def(inst.id_at(1)).filter(|def| def.op() == Op::CompositeInsert);
        let layer =
            insert.filter(|insert| insert.literal_at(2) == Some(image.axes)).and_then(|it| index.def(it.id_at(0)));
        layer.is_some_and(|layer| index.glsl_op(layer) == Some(GlslStd450Op::RoundEven))
    };
    Image::used_by(index, inst).is_some_and(|image| image.is_arrayed && !is_rounded(&image))
}

fn round_layer(body: &mut Body, inst: &Instruction) -> Result<()> {
    let index = body.editor.index;
    let (coordinates, axes) = (inst.id_at(1), Image::used_by(index, inst).map_or(0, |image| image.axes));
    let ty = index.type_of(coordinates);
    let layer = body.extract(index.scalar(ty), coordinates, axes);
    let layer = body.glsl(GlslStd450Op::RoundEven, index.scalar(ty), [layer]);
    let rounded = body.emit(Op::CompositeInsert, ty, [id_operands([layer, coordinates]), vec![axes.into()]].concat());
    keep(body, &at_coordinates(inst, rounded))
}

pub fn at_coordinates(inst: &Instruction, coordinates: Id) -> Instruction {
    let mut inst = inst.clone();
    inst.operands.iter_mut().skip(1).take(1).for_each(|operand| *operand = Operand::IdRef(coordinates));
    inst
}

pub fn add_offsets(index: &Index, _: &mut Context) -> Plan {
    replace(index, is_texel_access, |_, inst| image_operand(inst, ImageOperands::CONST_OFFSET).is_some(), add_offset)
}

fn is_texel_access(op: Op) -> bool {
    matches!(op, Op::ImageFetch | Op::ImageRead | Op::ImageWrite)
}

fn add_offset(body: &mut Body, inst: &Instruction) -> Result<()> {
    let Some(((mask_at, mask), at)) = operand_mask(inst).zip(operand_position(inst, ImageOperands::CONST_OFFSET))
    else {
        return keep(body, inst);
    };
    let (coordinates, offset) = (inst.id_at(1), inst.id_at(at));
    let [ty, offset_type] = [coordinates, offset].map(|value| body.editor.type_of(value));
    let mut components = body.components(coordinates, ty);
    for (component, step) in components.iter_mut().zip(body.components(offset, offset_type)) {
        *component = body.apply(Op::IAdd, body.editor.scalar(ty), [*component, step]);
    }
    let mut moved = at_coordinates(inst, body.gather(ty, components));
    moved.operands[mask_at] = Operand::ImageOperands(mask - ImageOperands::CONST_OFFSET);
    moved.operands.remove(at);
    keep(body, &moved)
}

pub fn name_levels(index: &Index, _: &mut Context) -> Plan {
    let has_none =
        |_: &Index, fetch: &Instruction| !given_operands(fetch).intersects(ImageOperands::LOD | ImageOperands::SAMPLE);
    replace(index, |op| op == Op::ImageFetch, has_none, fetch_first_level)
}

fn fetch_first_level(body: &mut Body, inst: &Instruction) -> Result<()> {
    let mask = given_operands(inst) | ImageOperands::LOD;
    let level = body.editor.uint(0);
    let mut fetch = inst.clone();
    // A fetch has no bias, so the level comes first.
    fetch.operands.splice(2..inst.operands.len().min(3), [Operand::ImageOperands(mask), Operand::IdRef(level)]);
    keep(body, &fetch)
}

pub fn widen_reads(index: &Index, _: &mut Context) -> Plan {
    replace(index, |op| op == Op::ImageRead, |index, inst| index.lanes(inst.ty()) < 4, read_all_channels)
}

fn read_all_channels(body: &mut Body, inst: &Instruction) -> Result<()> {
    let texel = body.editor.vector_type(body.editor.scalar(inst.ty()), 4);
    let all = body.emit(inst.op(), texel, inst.operands.clone());
    let mut channels = body.components(all, texel);
    channels.truncate(body.editor.lanes(inst.ty()) as usize);
    let value = body.gather(inst.ty(), channels);
    body.define_as(inst.id(), inst.ty(), value);
    Ok(())
}

/// Where naga gets only the first components of an image instruction's result right: how many, and what the others are.
fn sound_components(index: &Index, value: Id) -> Option<(u32, &'static str)> {
    let def = index.def(value)?;
    let (image, lanes) = (Image::used_by(index, def)?, index.lanes(def.ty()));
    match def.op() {
        Op::ImageQuerySize | Op::ImageQuerySizeLod => {
            image.is_arrayed.then_some((lanes.saturating_sub(1), "queries of the number of layers in an image"))
        }
        Op::ImageGather | Op::ImageDrefGather => None,
        _ => (image.is_depth && lanes > 1).then_some((1, "reads of more than one channel of a depth image")),
    }
}

fn takes_only(inst: &Instruction, components: u32) -> bool {
    match inst.op() {
        Op::CompositeExtract => inst.literal_at(1) < Some(components),
        Op::VectorShuffle => (2..inst.operands.len()).all(|at| inst.literal_at(at) < Some(components)),
        _ => false,
    }
}

/// naga panics unless the module has the type of an arrayed image's coordinates without the layer.
pub fn declare_coordinate_types(index: &Index, _: &mut Context) -> Plan {
    let mut editor = Editor::new(index);
    let mut changed = false;
    for inst in index.code_with(is_texel_access) {
        let scalar = index.scalar(index.type_of(inst.id_at(1)));
        if let Some(image) = Image::used_by(index, inst).filter(|image| image.axes > 1)
            && matches!(index.kind(scalar), Type::Int { .. })
        {
            let ty = editor.vector_type(scalar, image.axes);
            changed |= editor.is_fresh(ty);
        }
    }
    if changed { declare(editor) } else { Ok(None) }
}
