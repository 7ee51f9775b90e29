//! Dispatches one of the shaders that `build.rs` has compiled, and checks what it computes.

use std::error::Error;
use wgpu::BufferUsages;
use wgpu::util::DeviceExt;

#[allow(dead_code)]
mod shaders {
    include!(concat!(env!("OUT_DIR"), "/shaders.rs"));
}

const GAIN: i8 = 2;

fn main() -> Result<(), Box<dyn Error>> {
    let instance = wgpu::Instance::new(wgpu::InstanceDescriptor::new_without_display_handle());
    let adapter = pollster::block_on(instance.request_adapter(&Default::default()))?;
    let (device, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;

    let source = wgpu::ShaderSource::SpirV(shaders::amplify_comp::WORDS.into());
    let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
        entry_point: None,
        // Constant 1 sets no size, so it is still an override.
        compilation_options: wgpu::PipelineCompilationOptions {
            constants: &[("1", GAIN.into())],
            ..Default::default()
        },
        cache: None,
    });

    let samples: Vec<u8> = (0..=u8::MAX).collect();
    let buffer =
        |usage| device.create_buffer_init(&wgpu::util::BufferInitDescriptor { label: None, contents: &samples, usage });
    let storage = buffer(BufferUsages::STORAGE | BufferUsages::COPY_SRC);
    let readback = buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
    let group = device.create_bind_group(&wgpu::BindGroupDescriptor {
        label: None,
        layout: &pipeline.get_bind_group_layout(0),
        entries: &[wgpu::BindGroupEntry {
            binding: shaders::amplify_comp::SAMPLES,
            resource: storage.as_entire_binding(),
        }],
    });

    let mut encoder = device.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &group, &[]);
    pass.dispatch_workgroups((samples.len() as u32).div_ceil(shaders::GROUP_SIZE), 1, 1);
    drop(pass);
    encoder.copy_buffer_to_buffer(&storage, 0, &readback, 0, None);
    queue.submit([encoder.finish()]);
    readback.map_async(wgpu::MapMode::Read, .., |result| result.expect("cannot map the results"));
    device.poll(wgpu::PollType::wait_indefinitely())?;

    let expected: Vec<u8> = samples.iter().map(|&sample| (sample as i8).saturating_mul(GAIN + 1) as u8).collect();
    assert_eq!(*readback.get_mapped_range(..)?, expected[..]);
    println!("amplified {} samples on {}", samples.len(), adapter.get_info().name);
    Ok(())
}
