//! Textures and draws: wgpu with the adapted shaders, against Vulkan with the originals.

mod early_tests;
mod vulkan;

use crate::gpu::{self, GPU};
use crate::support;
use crate::{adapt, adapt_with, assert_same, options};
use spirv_stow::Output;
use spirv_stow::wgpu::{Resource, ResourceKind};
use wgpu::util::DeviceExt;

/// Of the picture, in pixels. A row of it is as long as wgpu wants a copied row to be.
const SIDE: u32 = 64;
/// Of the texture. Not a power of two, so that dividing by it rounds.
const TEXELS: u32 = 7;
const LAYERS: u32 = 3;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

fn texels() -> Vec<u32> {
    (1..=TEXELS * TEXELS * LAYERS).map(|i| i.wrapping_mul(2654435761)).collect()
}

fn compile(name: &str) -> Vec<u32> {
    let source = std::fs::read_to_string(support::repository("shaders/wgpu/render").join(name)).unwrap();
    support::tools::glslang(&source, &["-S", name.rsplit('.').next().unwrap(), "--target-env", "vulkan1.1"])
}

fn descriptor(
    format: wgpu::TextureFormat,
    side: u32,
    layers: u32,
    usage: wgpu::TextureUsages,
) -> wgpu::TextureDescriptor<'static> {
    wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: side, height: side, depth_or_array_layers: layers },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format,
        usage,
        view_formats: &[],
        texture_binding_view_dimension: None,
    }
}

fn texture(
    format: wgpu::TextureFormat,
    side: u32,
    layers: u32,
    usage: wgpu::TextureUsages,
    contents: &[u32],
) -> wgpu::Texture {
    let descriptor = descriptor(format, side, layers, usage);
    GPU.0.create_texture_with_data(&GPU.1, &descriptor, Default::default(), &support::bytes(contents))
}

fn draw(vertex: wgpu::ShaderSource, fragment: wgpu::ShaderSource, adapted: &Output) -> Vec<u32> {
    use wgpu::TextureUsages as Usages;
    let (device, blank) = (&GPU.0, vec![0; (SIDE * SIDE) as usize]);
    let (vertex, fragment) = (gpu::shader(vertex), gpu::shader(fragment));
    let pipeline = device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout: None,
        vertex: wgpu::VertexState {
            module: &vertex,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil: None,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module: &fragment,
            entry_point: None,
            compilation_options: Default::default(),
            targets: &[Some(FORMAT.into())],
        }),
        multiview_mask: None,
        cache: None,
    });
    let layers = texture(FORMAT, TEXELS, LAYERS, Usages::TEXTURE_BINDING, &texels()).create_view(&Default::default());
    let linear = wgpu::FilterMode::Linear;
    let sampler = device.create_sampler(&wgpu::SamplerDescriptor {
        mag_filter: linear,
        min_filter: linear,
        ..Default::default()
    });
    let resources = adapted.bindings.resources.iter().map(|resource| match resource.kind {
        ResourceKind::Sampler => (resource.new.binding, wgpu::BindingResource::Sampler(&sampler)),
        _ => (resource.new.binding, wgpu::BindingResource::TextureView(&layers)),
    });
    let target = texture(FORMAT, SIDE, 1, Usages::RENDER_ATTACHMENT | Usages::COPY_SRC, &blank);
    let view = &target.create_view(&Default::default());
    let attachment =
        wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() };
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(attachment)],
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &gpu::bind_group(&pipeline.get_bind_group_layout(0), resources.collect()), &[]);
    pass.draw(0..3, 0..1);
    drop(pass);
    let buffer = &gpu::buffer(&blank);
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
    encoder.copy_texture_to_buffer(target.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer, layout }, target.size());
    gpu::finish(encoder, buffer)
}

#[test]
fn a_split_sampler_draws_what_vulkan_does() {
    let [vertex, fragment] = ["layers.vert", "layers.frag"].map(compile);
    let expected = vulkan::draw(&vertex, &fragment);
    let colours: std::collections::BTreeSet<_> = expected.iter().collect();
    assert!(colours.len() > 1000 && colours.contains(&0), "the picture is too plain to show anything");

    let error = spirv_stow::transform_words(&vertex, &options()).unwrap_err();
    assert!(error.help().unwrap().contains("--assume-zero-base"), "{error}");
    let mut options = options();
    options.wgpu.assume_zero_base = true;
    let [vertex, fragment] = [vertex, fragment].map(|module| adapt_with(&module, &options));
    let places: Vec<_> =
        fragment.bindings.resources.iter().map(|it| (it.kind, it.old.binding, it.new.binding)).collect();
    assert_eq!(places, [(ResourceKind::Texture, 1, 1), (ResourceKind::Sampler, 1, 129)]);
    assert!(fragment.events.iter().any(|event| event.message.contains("to binding 129")));

    assert_same(&draw(gpu::spirv(&vertex.words), gpu::spirv(&fragment.words), &fragment), &expected, "SPIR-V");
    let wgsl = |output: &Output| wgpu::ShaderSource::Wgsl(output.to_wgsl().unwrap().into());
    assert_same(&draw(wgsl(&vertex), wgsl(&fragment), &fragment), &expected, "WGSL");
}

#[test]
fn a_literal_sampler_finds_the_same_texels() {
    read_past_the_edges("literal_sampler.spv", FORMAT);
    read_past_the_edges("integer_image.spv", wgpu::TextureFormat::Rgba8Uint);
}

fn read_past_the_edges(kernel: &str, format: wgpu::TextureFormat) {
    let output = adapt(&support::words(&std::fs::read(support::repository("shaders/wgpu/host").join(kernel)).unwrap()));
    let literal = output.bindings.module_inputs.iter().find(|input| input.kind == "literal-sampler").unwrap();
    assert_eq!(literal.field("mask"), Some(0x13), "normalized, clamped to the edge, nearest");
    let texels = &texels()[..(TEXELS * TEXELS) as usize];
    let view =
        texture(format, TEXELS, 1, wgpu::TextureUsages::TEXTURE_BINDING, texels).create_view(&Default::default());
    let (sampler, dst) = (GPU.0.create_sampler(&Default::default()), gpu::buffer(&[0; 81]));
    let pipeline = gpu::pipeline(gpu::spirv(&output.words), "k", &[]);
    let mut encoder = GPU.0.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    // An automatic layout leaves out the sampler of an integer image, which is no longer used.
    let is_used = |resource: &&Resource| format == FORMAT || resource.kind != ResourceKind::Sampler;
    let used: Vec<_> = output.bindings.resources.iter().filter(is_used).collect();
    for group in used.chunk_by(|a, b| a.new.set == b.new.set) {
        let resources = group.iter().map(|resource| match resource.kind {
            ResourceKind::Sampler => (resource.new.binding, wgpu::BindingResource::Sampler(&sampler)),
            ResourceKind::Texture => (resource.new.binding, wgpu::BindingResource::TextureView(&view)),
            _ => (resource.new.binding, dst.as_entire_binding()),
        });
        let set = group[0].new.set;
        pass.set_bind_group(set, &gpu::bind_group(&pipeline.get_bind_group_layout(set), resources.collect()), &[]);
    }
    pass.dispatch_workgroups(1, 1, 1);
    drop(pass);
    let clamped = |at: u32| at.clamp(1, TEXELS) - 1;
    let expected: Vec<u32> = (0..81).map(|i| texels[(clamped(i / 9) * TEXELS + clamped(i % 9)) as usize]).collect();
    assert_same(&gpu::finish(encoder, &dst), &expected, "SPIR-V");
}
