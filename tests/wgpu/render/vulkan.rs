//! Draws one triangle through plain Vulkan, with a texture at binding 1.
//!
//! Its objects are small, and are left to the process's end.

use super::SIDE;
use super::texture::Texture;
use crate::support::vulkan::{Buffer, GPU, submit};
use ash::vk;
use wgpu::{TextureFormat, TextureViewDimension as View};

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

struct Image {
    handle: vk::Image,
    view: vk::ImageView,
    /// Each level, for a copy.
    regions: Vec<vk::BufferImageCopy>,
}

fn image(texture: &Texture, usage: vk::ImageUsageFlags) -> Image {
    use vk::{ImageCreateFlags as Flags, ImageType as Type, ImageViewType as ViewType};
    let device = &GPU.device;
    let (format, aspect_mask) = match texture.format {
        TextureFormat::Depth16Unorm => (vk::Format::D16_UNORM, vk::ImageAspectFlags::DEPTH),
        TextureFormat::Rgba8Uint => (vk::Format::R8G8B8A8_UINT, vk::ImageAspectFlags::COLOR),
        TextureFormat::Rgba8Sint => (vk::Format::R8G8B8A8_SINT, vk::ImageAspectFlags::COLOR),
        _ => (FORMAT, vk::ImageAspectFlags::COLOR),
    };
    let (ty, kind, flags) = match texture.view {
        View::D1 => (Type::TYPE_1D, ViewType::TYPE_1D, Flags::empty()),
        View::D2 => (Type::TYPE_2D, ViewType::TYPE_2D, Flags::empty()),
        View::D2Array => (Type::TYPE_2D, ViewType::TYPE_2D_ARRAY, Flags::empty()),
        View::Cube => (Type::TYPE_2D, ViewType::CUBE, Flags::CUBE_COMPATIBLE),
        View::CubeArray => (Type::TYPE_2D, ViewType::CUBE_ARRAY, Flags::CUBE_COMPATIBLE),
        View::D3 => (Type::TYPE_3D, ViewType::TYPE_3D, Flags::empty()),
    };
    let layer_count = if texture.view == View::D3 { 1 } else { texture.size(0).depth_or_array_layers };
    let extent = |level| {
        let size = texture.size(level);
        vk::Extent3D { width: size.width, height: size.height, depth: size.depth_or_array_layers / layer_count }
    };
    let range =
        vk::ImageSubresourceRange { aspect_mask, level_count: texture.levels, layer_count, ..Default::default() };
    let info = (vk::ImageCreateInfo::default().image_type(ty).flags(flags).format(format).extent(extent(0)))
        .mip_levels(texture.levels)
        .array_layers(layer_count)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(usage);
    let regions = (0..texture.levels).map(|mip_level| {
        let whole = vk::ImageSubresourceLayers { aspect_mask, layer_count, mip_level, ..Default::default() };
        let offset = (0..mip_level).map(|level| u64::from(texture.bytes_in(level))).sum();
        vk::BufferImageCopy::default().buffer_offset(offset).image_subresource(whole).image_extent(extent(mip_level))
    });
    unsafe {
        let handle = GPU.image(&info);
        submit(|commands| {
            let barriers =
                [vk::ImageMemoryBarrier2::default().image(handle).new_layout(LAYOUT).subresource_range(range)];
            device.cmd_pipeline_barrier2(commands, &vk::DependencyInfo::default().image_memory_barriers(&barriers));
        });
        let view =
            vk::ImageViewCreateInfo::default().image(handle).view_type(kind).format(format).subresource_range(range);
        Image { handle, view: device.create_image_view(&view, None).unwrap(), regions: regions.collect() }
    }
}

/// The same as [`Texture::sampler`].
fn sampler(texture: &Texture) -> vk::SamplerCreateInfo<'static> {
    let edge = vk::SamplerAddressMode::CLAMP_TO_EDGE;
    let (filter, between_levels) = match texture.is_filtered() {
        true => (vk::Filter::LINEAR, vk::SamplerMipmapMode::LINEAR),
        false => Default::default(),
    };
    (vk::SamplerCreateInfo::default().mag_filter(filter).min_filter(filter).mipmap_mode(between_levels).max_lod(32.0))
        .address_mode_u(edge)
        .address_mode_v(edge)
        .address_mode_w(edge)
        .compare_enable(texture.format.has_depth_aspect())
        .compare_op(vk::CompareOp::LESS)
}

fn descriptors(texture: &Texture) -> (vk::PipelineLayout, vk::DescriptorSet) {
    let device = &GPU.device;
    let (ty, usage) = match texture.is_storage {
        true => (vk::DescriptorType::STORAGE_IMAGE, vk::ImageUsageFlags::STORAGE),
        false => (vk::DescriptorType::COMBINED_IMAGE_SAMPLER, vk::ImageUsageFlags::SAMPLED),
    };
    let (contents, sampler) = (Buffer::new(&texture.texels()), sampler(texture));
    let texture = image(texture, usage | vk::ImageUsageFlags::TRANSFER_DST);
    let binding = vk::DescriptorSetLayoutBinding::default().binding(1).descriptor_type(ty).descriptor_count(1);
    let bindings = [binding.stage_flags(vk::ShaderStageFlags::FRAGMENT)];
    let sizes = [vk::DescriptorPoolSize { ty, descriptor_count: 1 }];
    unsafe {
        submit(|commands| {
            device.cmd_copy_buffer_to_image(commands, contents.handle, texture.handle, LAYOUT, &texture.regions);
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

pub fn draw(vertex: &[u32], fragment: &[u32], texture: &Texture) -> Vec<u32> {
    crate::choose_driver();
    let (device, graphics) = (&GPU.device, vk::PipelineBindPoint::GRAPHICS);
    let target = image(
        &Texture::flat(super::FORMAT, SIDE),
        vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC,
    );
    let area = vk::Rect2D::default().extent(vk::Extent2D { width: SIDE, height: SIDE });
    let (layout, set) = descriptors(texture);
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
            device.cmd_copy_image_to_buffer(commands, target.handle, LAYOUT, pixels.handle, &target.regions)
        });
    }
    pixels.read()
}
