//! Draws one triangle through plain Vulkan, with a combined image sampler at binding 1.
//!
//! It runs once per process, so its objects are left to the process's end.

use super::{LAYERS, SIDE, TEXELS, texels};
use crate::support::vulkan::{Buffer, GPU, submit};
use ash::vk;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

struct Image {
    handle: vk::Image,
    view: vk::ImageView,
    /// All of it, for a copy.
    region: vk::BufferImageCopy,
}

fn image(side: u32, layers: u32, usage: vk::ImageUsageFlags) -> Image {
    let (device, aspect_mask) = (&GPU.device, vk::ImageAspectFlags::COLOR);
    let extent = vk::Extent3D { width: side, height: side, depth: 1 };
    let range = vk::ImageSubresourceRange { aspect_mask, level_count: 1, layer_count: layers, ..Default::default() };
    let info = (vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(FORMAT).extent(extent))
        .mip_levels(1)
        .array_layers(layers)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(usage);
    unsafe {
        let handle = GPU.image(&info);
        submit(|commands| {
            let barriers =
                [vk::ImageMemoryBarrier2::default().image(handle).new_layout(LAYOUT).subresource_range(range)];
            device.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().image_memory_barriers(&barriers));
        });
        let kind = if layers > 1 { vk::ImageViewType::TYPE_2D_ARRAY } else { vk::ImageViewType::TYPE_2D };
        let view =
            vk::ImageViewCreateInfo::default().image(handle).view_type(kind).format(FORMAT).subresource_range(range);
        let whole = vk::ImageSubresourceLayers { aspect_mask, layer_count: layers, ..Default::default() };
        let region = vk::BufferImageCopy::default().image_subresource(whole).image_extent(extent);
        Image { handle, view: device.create_image_view(&view, None).unwrap(), region }
    }
}

fn descriptors() -> (vk::PipelineLayout, vk::DescriptorSet) {
    let (device, ty) = (&GPU.device, vk::DescriptorType::COMBINED_IMAGE_SAMPLER);
    let texture = image(TEXELS, LAYERS, vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST);
    let (contents, edge) = (Buffer::new(&texels()), vk::SamplerAddressMode::CLAMP_TO_EDGE);
    let sampler = (vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR).min_filter(vk::Filter::LINEAR))
        .address_mode_u(edge)
        .address_mode_v(edge);
    let binding = vk::DescriptorSetLayoutBinding::default().binding(1).descriptor_type(ty).descriptor_count(1);
    let bindings = [binding.stage_flags(vk::ShaderStageFlags::FRAGMENT)];
    let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
    unsafe {
        submit(|commands| {
            device.cmd_copy_buffer_to_image(commands, contents.handle, texture.handle, LAYOUT, &[texture.region]);
        });
        let layout = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        let layouts = [device.create_descriptor_set_layout(&layout, None).unwrap()];
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        let pool = device.create_descriptor_pool(&pool, None).unwrap();
        let request = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        let set = device.allocate_descriptor_sets(&request).unwrap()[0];
        let sampler = device.create_sampler(&sampler, None).unwrap();
        let images = [vk::DescriptorImageInfo { sampler, image_view: texture.view, image_layout: LAYOUT }];
        let write =
            vk::WriteDescriptorSet::default().dst_set(set).dst_binding(1).descriptor_type(ty).image_info(&images);
        device.update_descriptor_sets(&[write], &[]);
        (
            device
                .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts), None)
                .unwrap(),
            set,
        )
    }
}

fn pipeline(layout: vk::PipelineLayout, vertex: &[u32], fragment: &[u32], area: vk::Rect2D) -> vk::Pipeline {
    let device = &GPU.device;
    let stages =
        [(vk::ShaderStageFlags::VERTEX, vertex), (vk::ShaderStageFlags::FRAGMENT, fragment)].map(|(stage, code)| {
            let module =
                unsafe { device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) };
            vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module.unwrap()).name(c"main")
        });
    // Upside down, since WebGPU's y axis points up.
    let side = SIDE as f32;
    let (viewports, scissors) = ([vk::Viewport::default().y(side).width(side).height(-side).max_depth(1.0)], [area]);
    let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
    let input = vk::PipelineVertexInputStateCreateInfo::default();
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let targets = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
    let mut rendering = vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[FORMAT]);
    let info = (vk::GraphicsPipelineCreateInfo::default().stages(&stages).layout(layout).push_next(&mut rendering))
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .color_blend_state(&blend);
    unsafe { device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None).unwrap()[0] }
}

pub fn draw(vertex: &[u32], fragment: &[u32]) -> Vec<u32> {
    crate::choose_driver();
    let (device, graphics) = (&GPU.device, vk::PipelineBindPoint::GRAPHICS);
    let target = image(SIDE, 1, vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC);
    let area = vk::Rect2D::default().extent(vk::Extent2D { width: SIDE, height: SIDE });
    let (layout, set) = descriptors();
    let pipeline = pipeline(layout, vertex, fragment, area);
    let attachment = vk::RenderingAttachmentInfo::default().image_view(target.view).image_layout(LAYOUT);
    let attachments = [attachment.load_op(vk::AttachmentLoadOp::CLEAR)];
    let rendering = vk::RenderingInfo::default().render_area(area).layer_count(1).color_attachments(&attachments);
    let pixels = Buffer::new(&vec![0; (SIDE * SIDE) as usize]);
    unsafe {
        submit(|commands| {
            device.cmd_begin_rendering(commands, &rendering);
            device.cmd_bind_pipeline(commands, graphics, pipeline);
            device.cmd_bind_descriptor_sets(commands, graphics, layout, 0, &[set], &[]);
            device.cmd_draw(commands, 3, 1, 0, 0);
            device.cmd_end_rendering(commands);
        });
        submit(|commands| {
            device.cmd_copy_image_to_buffer(commands, target.handle, LAYOUT, pixels.handle, &[target.region])
        });
    }
    pixels.read()
}
