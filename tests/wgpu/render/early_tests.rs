//! A fragment that fails an early depth test must not run.

use super::{SIDE, Texture, glsl, render_pipeline};
use crate::adapt;
use crate::gpu::{self, GPU};

const DEPTH: wgpu::TextureFormat = wgpu::TextureFormat::Depth32Float;

fn compile(stage: &str, source: &str) -> Vec<u32> {
    glsl(stage, &format!("#version 460\n{source}"))
}

/// How many fragments run, when a triangle covers the picture and the depth test always fails.
fn count_fragments(fragment: wgpu::ShaderSource) -> u32 {
    let corners =
        "void main() { gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0.5, 1); }";
    let vertex = adapt(&compile("vert", corners));
    let never = wgpu::DepthStencilState {
        format: DEPTH,
        depth_write_enabled: Some(false),
        depth_compare: Some(wgpu::CompareFunction::Never),
        stencil: Default::default(),
        bias: Default::default(),
    };
    let pipeline = render_pipeline([gpu::spirv(&vertex.words), fragment], None, &[], Some(never));
    let depth = Texture::flat(DEPTH, SIDE).blank(wgpu::TextureUsages::RENDER_ATTACHMENT);
    let clear = wgpu::Operations { load: wgpu::LoadOp::Clear(1.0), store: wgpu::StoreOp::Store };
    let view = &depth.create_view(&Default::default());
    let attachment = wgpu::RenderPassDepthStencilAttachment { view, depth_ops: Some(clear), stencil_ops: None };
    let (count, mut encoder) = (gpu::buffer(&[0]), GPU.0.create_command_encoder(&Default::default()));
    let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
        depth_stencil_attachment: Some(attachment),
        ..Default::default()
    });
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(
        0,
        &gpu::bind_group(&pipeline.get_bind_group_layout(0), vec![(0, count.as_entire_binding())]),
        &[],
    );
    pass.draw(0..3, 0..1);
    drop(pass);
    gpu::finish(encoder, &count)[0]
}

#[test]
fn hidden_fragments_run_only_if_the_test_is_late() {
    for (mode, expected) in [("layout(early_fragment_tests) in;", 0), ("", SIDE * SIDE)] {
        let counter = "layout(binding = 0) buffer Count { uint count; }; void main() { atomicAdd(count, 1u); }";
        let output = adapt(&compile("frag", &format!("{mode} {counter}")));
        assert_eq!(count_fragments(gpu::spirv(&output.words)), expected, "SPIR-V: {mode}");
        assert_eq!(
            count_fragments(wgpu::ShaderSource::Wgsl(output.to_wgsl().unwrap().into())),
            expected,
            "WGSL: {mode}"
        );
    }
}
