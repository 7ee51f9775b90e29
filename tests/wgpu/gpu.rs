//! Runs compute shaders through wgpu, with the resources of [`Dispatch`].

use crate::support::vulkan::{NO_DEVICE, wants_hardware};
use crate::support::{self, Dispatch};
use std::sync::LazyLock;
use wgpu::util::DeviceExt;
use wgpu::{BufferUsages, Features};

pub static GPU: LazyLock<(wgpu::Device, wgpu::Queue)> = LazyLock::new(|| {
    crate::choose_driver();
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let adapters = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(wgpu::Backends::VULKAN));
    let is_hardware = |adapter: &wgpu::Adapter| adapter.get_info().device_type != wgpu::DeviceType::Cpu;
    let adapter = adapters.into_iter().find(|adapter| is_hardware(adapter) == wants_hardware()).expect(NO_DEVICE);
    let required_features = Features::IMMEDIATES
        | Features::SHADER_INT64
        | Features::SHADER_F16
        | Features::SHADER_F64
        | Features::SHADER_EARLY_DEPTH_TEST
        | Features::SUBGROUP;
    let descriptor =
        wgpu::DeviceDescriptor { required_features, required_limits: adapter.limits(), ..Default::default() };
    pollster::block_on(adapter.request_device(&descriptor)).unwrap()
});

pub fn spirv(words: &[u32]) -> wgpu::ShaderSource<'_> {
    wgpu::ShaderSource::SpirV(words.into())
}

pub fn shader(source: wgpu::ShaderSource) -> wgpu::ShaderModule {
    GPU.0.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}

pub fn buffer(contents: &[u32]) -> wgpu::Buffer {
    let usage = BufferUsages::STORAGE | BufferUsages::UNIFORM | BufferUsages::COPY_SRC | BufferUsages::COPY_DST;
    GPU.0.create_buffer_init(&wgpu::util::BufferInitDescriptor {
        label: None,
        contents: &support::bytes(contents),
        usage,
    })
}

pub fn bind_group(layout: &wgpu::BindGroupLayout, resources: Vec<(u32, wgpu::BindingResource)>) -> wgpu::BindGroup {
    let entries: Vec<_> =
        resources.into_iter().map(|(binding, resource)| wgpu::BindGroupEntry { binding, resource }).collect();
    GPU.0.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries: &entries })
}

/// Submits the commands, and gives what they leave in `buffer`.
pub fn finish(mut encoder: wgpu::CommandEncoder, buffer: &wgpu::Buffer) -> Vec<u32> {
    let (device, queue) = &*GPU;
    let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
    let copy = device.create_buffer(&wgpu::BufferDescriptor {
        label: None,
        size: buffer.size(),
        usage,
        mapped_at_creation: false,
    });
    encoder.copy_buffer_to_buffer(buffer, 0, &copy, 0, None);
    queue.submit([encoder.finish()]);
    let (sender, mapped) = std::sync::mpsc::channel();
    copy.map_async(wgpu::MapMode::Read, .., move |result| sender.send(result).unwrap());
    device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    mapped.recv().unwrap().unwrap();
    support::words(&copy.get_mapped_range(..).unwrap())
}

pub fn pipeline(source: wgpu::ShaderSource, entry_point: &str, overrides: &[(&str, f64)]) -> wgpu::ComputePipeline {
    GPU.0.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &shader(source),
        entry_point: Some(entry_point),
        compilation_options: wgpu::PipelineCompilationOptions { constants: overrides, ..Default::default() },
        cache: None,
    })
}

/// The entry point's name, its bindings, which are all that an automatic layout has, and its bytes of push constants.
fn needs(source: &wgpu::ShaderSource, name: Option<&str>) -> (String, Vec<u32>, usize) {
    use wgpu::naga::{self, valid};
    let module = match source {
        wgpu::ShaderSource::SpirV(words) => {
            naga::front::spv::parse_u8_slice(&support::bytes(words), &Default::default()).unwrap()
        }
        wgpu::ShaderSource::Wgsl(text) => {
            naga::front::wgsl::parse_str(text).unwrap_or_else(|error| panic!("{}", error.emit_to_string(text)))
        }
        _ => unreachable!(),
    };
    let info =
        valid::Validator::new(valid::ValidationFlags::all(), valid::Capabilities::all()).validate(&module).unwrap();
    let at = module.entry_points.iter().position(|entry| name.is_none_or(|name| entry.name == name)).unwrap();
    let used = || module.global_variables.iter().filter(|(handle, _)| !info.get_entry_point(at)[*handle].is_empty());
    let pushed = used().find(|(_, variable)| variable.space == naga::AddressSpace::Immediate);
    let bytes = pushed.map_or(0, |(_, variable)| module.types[variable.ty].inner.size(module.to_ctx()));
    let bindings = used().filter_map(|(_, variable)| Some(variable.binding?.binding)).collect();
    (module.entry_points[at].name.clone(), bindings, bytes as usize)
}

pub fn run(source: wgpu::ShaderSource, dispatch: &Dispatch, overrides: &[(&str, f64)]) -> Vec<u32> {
    run_entry_point(source, None, dispatch, overrides)
}

/// Without a name, runs the first.
pub fn run_entry_point(
    source: wgpu::ShaderSource,
    name: Option<&str>,
    dispatch: &Dispatch,
    overrides: &[(&str, f64)],
) -> Vec<u32> {
    let (entry_point, bindings, pushed_bytes) = needs(&source, name);
    let pipeline = pipeline(source, &entry_point, overrides);
    let buffers = [buffer(&dispatch.src), buffer(&vec![0; dispatch.dst_words]), buffer(&support::table())];
    let resources = bindings.into_iter().map(|at| (at, buffers[at as usize].as_entire_binding())).collect();
    let mut encoder = GPU.0.create_command_encoder(&Default::default());
    let mut pass = encoder.begin_compute_pass(&Default::default());
    pass.set_pipeline(&pipeline);
    pass.set_bind_group(0, &bind_group(&pipeline.get_bind_group_layout(0), resources), &[]);
    if pushed_bytes > 0 {
        pass.set_immediates(0, &support::bytes(&(0..16).map(|i| 3 * i + 1).collect::<Vec<_>>())[..pushed_bytes]);
    }
    pass.dispatch_workgroups(dispatch.groups, 1, 1);
    drop(pass);
    finish(encoder, &buffers[1])
}
