//! Textures and draws: wgpu with the adapted shaders, against Vulkan with the originals.

mod early_tests;
mod sampling;
mod texture;
mod vulkan;

use crate::gpu::{self, GPU};
use crate::support;
use crate::{adapt, adapt_with, assert_same, options};
use spirv_stow::Output;
use spirv_stow::wgpu::{Resource, ResourceKind};
use texture::{TEXELS, Texture};

/// Of the picture, in pixels. A row of it is as long as wgpu wants a copied row to be.
const SIDE: u32 = 64;
const FORMAT: wgpu::TextureFormat = wgpu::TextureFormat::Rgba8Unorm;

fn glsl(stage: &str, source: &str) -> Vec<u32> {
    support::tools::glslang(source, &["-S", stage, "--target-env", "vulkan1.1"])
}

fn compile(name: &str) -> Vec<u32> {
    let source = std::fs::read_to_string(support::repository("shaders/wgpu/render").join(name)).unwrap();
    glsl(name.rsplit('.').next().unwrap(), &source)
}

fn render_pipeline(
    stages: [wgpu::ShaderSource; 2],
    layout: Option<&wgpu::PipelineLayout>,
    targets: &[Option<wgpu::ColorTargetState>],
    depth_stencil: Option<wgpu::DepthStencilState>,
) -> wgpu::RenderPipeline {
    let [vertex, fragment] = stages.map(gpu::shader);
    GPU.0.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: None,
        layout,
        vertex: wgpu::VertexState {
            module: &vertex,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[],
        },
        primitive: Default::default(),
        depth_stencil,
        multisample: Default::default(),
        fragment: Some(wgpu::FragmentState {
            module: &fragment,
            entry_point: None,
            compilation_options: Default::default(),
            targets,
        }),
        multiview_mask: None,
        cache: None,
    })
}

fn draw(vertex: wgpu::ShaderSource, fragment: wgpu::ShaderSource, adapted: &Output, texture: &Texture) -> Vec<u32> {
    use wgpu::TextureUsages as Usages;
    let (device, blank) = (&GPU.0, vec![0; (SIDE * SIDE) as usize]);
    let layout = texture.layout(adapted);
    let layouts = wgpu::PipelineLayoutDescriptor { bind_group_layouts: &[Some(&layout)], ..Default::default() };
    let pipeline = render_pipeline(
        [vertex, fragment],
        Some(&device.create_pipeline_layout(&layouts)),
        &[Some(FORMAT.into())],
        None,
    );
    let (texels, sampler) = (texture.filled(), texture.sampler());
    let resources = adapted.bindings.resources.iter().map(|resource| match resource.kind {
        ResourceKind::Sampler => (resource.new.binding, wgpu::BindingResource::Sampler(&sampler)),
        _ => (resource.new.binding, wgpu::BindingResource::TextureView(&texels)),
    });
    let target = Texture::flat(FORMAT, SIDE).blank(Usages::RENDER_ATTACHMENT | Usages::COPY_SRC);
    let view = &target.create_view(&Default::default());
    let attachment =
        wgpu::RenderPassColorAttachment { view, depth_slice: None, resolve_target: None, ops: Default::default() };
    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        color_attachments: &[Some(attachment)],
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &gpu::bind_group(&layout, resources.collect()), &[]);
    pass.draw(0..3, 0..1);
    drop(pass);
    let buffer = &gpu::buffer(&blank);
    let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4 * SIDE), ..Default::default() };
    encoder.copy_texture_to_buffer(target.as_image_copy(), wgpu::TexelCopyBufferInfo { buffer, layout }, target.size());
    gpu::finish(encoder, buffer)
}

fn assert_draws(vertex: &Output, fragment: &Output, texture: &Texture, expected: &[u32]) {
    assert_same(&draw(gpu::spirv(&vertex.words), gpu::spirv(&fragment.words), fragment, texture), expected, "SPIR-V");
    let wgsl = |output: &Output| wgpu::ShaderSource::Wgsl(output.to_wgsl().unwrap().into());
    assert_same(&draw(wgsl(vertex), wgsl(fragment), fragment, texture), expected, "WGSL");
}

#[test]
fn a_split_sampler_draws_what_vulkan_does() {
    let [vertex, fragment] = ["layers.vert", "layers.frag"].map(compile);
    let texture = &Texture::for_glsl("sampler2DArray");
    let expected = vulkan::draw(&vertex, &fragment, texture);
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

    assert_draws(&vertex, &fragment, texture, &expected);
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
    let texture = Texture::flat(format, TEXELS);
    let (texels, view) = (texture.texels(), texture.filled());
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
