//! Runs compute shaders on lavapipe, or with `SPIRV_STOW_GPU` set on a real GPU.

use super::Dispatch;
use ash::vk;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

pub struct Gpu {
    _entry: ash::Entry,
    pub device: ash::Device,
    pub queue: Mutex<vk::Queue>,
    pub name: String,
    memory: vk::PhysicalDeviceMemoryProperties,
}

pub fn wants_hardware() -> bool {
    std::env::var_os("SPIRV_STOW_GPU").is_some()
}

pub const NO_DEVICE: &str = "no lavapipe (run scripts/setup), or under SPIRV_STOW_GPU no GPU";

pub static GPU: LazyLock<Gpu> = LazyLock::new(|| unsafe {
    let entry = ash::Entry::load().expect("no Vulkan loader: run scripts/setup");
    let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
    let instance =
        entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None).unwrap();
    let is_wanted = |&gpu: &vk::PhysicalDevice| {
        (instance.get_physical_device_properties(gpu).device_type != vk::PhysicalDeviceType::CPU) == wants_hardware()
    };
    let gpu = instance.enumerate_physical_devices().unwrap().into_iter().find(is_wanted).expect(NO_DEVICE);
    let (mut v11, mut v12, mut v13) = Default::default();
    let mut features = (vk::PhysicalDeviceFeatures2::default())
        .push_next::<vk::PhysicalDeviceVulkan11Features>(&mut v11)
        .push_next::<vk::PhysicalDeviceVulkan12Features>(&mut v12)
        .push_next::<vk::PhysicalDeviceVulkan13Features>(&mut v13);
    instance.get_physical_device_features2(gpu, &mut features);
    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let device = instance
        .create_device(gpu, &vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features), None)
        .unwrap();
    let name = instance.get_physical_device_properties(gpu).device_name_as_c_str().unwrap().to_string_lossy().into();
    let memory = instance.get_physical_device_memory_properties(gpu);
    Gpu { _entry: entry, queue: Mutex::new(device.get_device_queue(0, 0)), device, name, memory }
});

impl Gpu {
    /// Memory with these properties, on the device if it can be.
    fn allocate(&self, needs: vk::MemoryRequirements, properties: vk::MemoryPropertyFlags) -> vk::DeviceMemory {
        let with = |flags| {
            let mut types = (0..).zip(self.memory.memory_types_as_slice());
            types.find(|(number, ty)| needs.memory_type_bits >> number & 1 == 1 && ty.property_flags.contains(flags))
        };
        let (number, _) = with(properties | vk::MemoryPropertyFlags::DEVICE_LOCAL).or(with(properties)).unwrap();
        let request = vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(number);
        let mut addressed = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        unsafe { self.device.allocate_memory(&request.push_next(&mut addressed), None).unwrap() }
    }

    /// An image with its memory, both for as long as the process.
    pub fn image(&self, info: &vk::ImageCreateInfo) -> vk::Image {
        unsafe {
            let image = self.device.create_image(info, None).unwrap();
            let memory = self.allocate(self.device.get_image_memory_requirements(image), Default::default());
            self.device.bind_image_memory(image, memory, 0).unwrap();
            image
        }
    }
}

/// Picks conda-forge's lavapipe over the system's, before [`GPU`] is first used. Mesa 22.3, in
/// Debian 12, gives wrong values for some valid modules, such as one with a loop whose phis swap.
pub fn use_current_lavapipe() {
    if wants_hardware() {
        return;
    }
    let driver = super::tools::installed(&format!("spirv/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH));
    unsafe { std::env::set_var("VK_ICD_FILENAMES", driver) };
}

/// A buffer in mapped memory.
pub struct Buffer {
    pub handle: vk::Buffer,
    memory: vk::DeviceMemory,
    mapped: *mut u32,
    words: usize,
}

impl Buffer {
    pub fn new(contents: &[u32]) -> Self {
        let buffer = Self::with(contents.len(), vk::MemoryPropertyFlags::empty());
        unsafe { buffer.mapped.copy_from(contents.as_ptr(), contents.len()) };
        buffer
    }

    fn with(words: usize, properties: vk::MemoryPropertyFlags) -> Self {
        use vk::BufferUsageFlags as Usage;
        let (device, size) = (&GPU.device, 4 * words.max(1) as u64);
        let usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST
            | Usage::SHADER_DEVICE_ADDRESS;
        unsafe {
            let handle = device.create_buffer(&vk::BufferCreateInfo::default().size(size).usage(usage), None).unwrap();
            let needs = device.get_buffer_memory_requirements(handle);
            let mappable = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
            let memory = GPU.allocate(needs.size(needs.size + 4096), mappable | properties);
            device.bind_buffer_memory(handle, memory, 0).unwrap();
            let mapped = device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty()).unwrap().cast::<u32>();
            Self { handle, memory, mapped, words }
        }
    }

    pub fn address(&self) -> u64 {
        unsafe { GPU.device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(self.handle)) }
    }

    pub fn read(&self) -> Vec<u32> {
        // Reading a GPU's own memory through a mapping is very slow.
        let copy = Self::with(self.words, vk::MemoryPropertyFlags::HOST_CACHED);
        let whole = [vk::BufferCopy::default().size(4 * self.words.max(1) as u64)];
        submit(|commands| unsafe { GPU.device.cmd_copy_buffer(commands, self.handle, copy.handle, &whole) });
        unsafe { std::slice::from_raw_parts(copy.mapped, copy.words).to_vec() }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        unsafe {
            GPU.device.destroy_buffer(self.handle, None);
            GPU.device.free_memory(self.memory, None);
        }
    }
}

/// Records commands, and runs them.
pub fn submit(record: impl FnOnce(vk::CommandBuffer)) {
    submit_for(Duration::ZERO, record);
}

/// Runs the commands again and again for `period`, and gives the fastest time.
fn submit_for(period: Duration, record: impl FnOnce(vk::CommandBuffer)) -> Duration {
    let device = &GPU.device;
    unsafe {
        let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None).unwrap();
        let commands = device
            .allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
            )
            .unwrap();
        device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default()).unwrap();
        record(commands[0]);
        // What these commands wrote is for the next ones and the host to see.
        let (stages, access) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::AccessFlags::MEMORY_WRITE);
        let seen = access | vk::AccessFlags::MEMORY_READ | vk::AccessFlags::HOST_READ;
        let barriers = [vk::MemoryBarrier::default().src_access_mask(access).dst_access_mask(seen)];
        let later = stages | vk::PipelineStageFlags::HOST;
        device.cmd_pipeline_barrier(commands[0], stages, later, Default::default(), &barriers, &[], &[]);
        device.end_command_buffer(commands[0]).unwrap();
        let queue = GPU.queue.lock().unwrap();
        let once = || {
            let start = Instant::now();
            device
                .queue_submit(*queue, &[vk::SubmitInfo::default().command_buffers(&commands)], vk::Fence::null())
                .unwrap();
            device.queue_wait_idle(*queue).unwrap();
            start.elapsed()
        };
        let fastest = super::fastest(period, once);
        device.destroy_command_pool(pool, None);
        fastest
    }
}

/// What a shader finds at a binding.
#[derive(Clone)]
pub enum Resource {
    Buffer(vk::DescriptorType, vk::Buffer),
    /// An array of images or samplers.
    Images(vk::DescriptorType, Vec<vk::DescriptorImageInfo>),
}

/// Runs once, and again until `period` is over, with `more` resources from binding 3 on. Gives `dst` and the fastest time.
pub fn run(module: &[u32], dispatch: &Dispatch, more: &[Resource], period: Duration) -> (Vec<u32>, Duration) {
    use vk::DescriptorType as Kind;
    let (device, compute) = (&GPU.device, vk::ShaderStageFlags::COMPUTE);
    let buffers = [Buffer::new(&dispatch.src), Buffer::new(&vec![0; dispatch.dst_words]), Buffer::new(&super::table())];
    let standard = [Kind::STORAGE_BUFFER, Kind::STORAGE_BUFFER, Kind::UNIFORM_BUFFER].into_iter().zip(&buffers);
    let resources: Vec<_> =
        standard.map(|(kind, buffer)| Resource::Buffer(kind, buffer.handle)).chain(more.iter().cloned()).collect();
    let size = |resource: &Resource| match resource {
        Resource::Buffer(ty, _) => vk::DescriptorPoolSize { ty: *ty, descriptor_count: 1 },
        Resource::Images(ty, images) => vk::DescriptorPoolSize { ty: *ty, descriptor_count: images.len() as u32 },
    };
    let sizes: Vec<_> = resources.iter().map(size).collect();
    let binding = |(at, size): (u32, &vk::DescriptorPoolSize)| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(at)
            .descriptor_type(size.ty)
            .descriptor_count(size.descriptor_count)
            .stage_flags(compute)
    };
    let bindings: Vec<_> = (0..).zip(&sizes).map(binding).collect();
    let push = super::bytes(&(0..16).map(|i| 3 * i + 1).collect::<Vec<_>>());
    let name = super::first_entry_name(module);
    unsafe {
        let set_layouts = [device
            .create_descriptor_set_layout(&vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings), None)
            .unwrap()];
        let ranges = [vk::PushConstantRange { stage_flags: compute, offset: 0, size: push.len() as u32 }];
        let layout = device
            .create_pipeline_layout(
                &vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts).push_constant_ranges(&ranges),
                None,
            )
            .unwrap();
        let shader = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(module), None).unwrap();
        let stage = vk::PipelineShaderStageCreateInfo::default().stage(compute).module(shader).name(&name);
        let pipeline = device
            .create_compute_pipelines(
                vk::PipelineCache::null(),
                &[vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)],
                None,
            )
            .unwrap()[0];
        let pool = device
            .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None)
            .unwrap();
        let sets = device
            .allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&set_layouts),
            )
            .unwrap();
        for (at, resource) in (0..).zip(&resources) {
            let write =
                vk::WriteDescriptorSet::default().dst_set(sets[0]).dst_binding(at).descriptor_type(size(resource).ty);
            match resource {
                Resource::Buffer(_, buffer) => device.update_descriptor_sets(
                    &[write.buffer_info(&[vk::DescriptorBufferInfo {
                        buffer: *buffer,
                        offset: 0,
                        range: vk::WHOLE_SIZE,
                    }])],
                    &[],
                ),
                Resource::Images(_, images) => device.update_descriptor_sets(&[write.image_info(images)], &[]),
            }
        }
        let time = submit_for(period, |commands| {
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            device.cmd_bind_descriptor_sets(commands, vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
            device.cmd_push_constants(commands, layout, compute, 0, &push);
            device.cmd_dispatch(commands, dispatch.groups, 1, 1);
        });
        device.destroy_descriptor_pool(pool, None);
        device.destroy_pipeline(pipeline, None);
        device.destroy_shader_module(shader, None);
        device.destroy_pipeline_layout(layout, None);
        device.destroy_descriptor_set_layout(set_layouts[0], None);
        (buffers[1].read(), time)
    }
}
