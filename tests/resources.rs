//! Aliases of images and device addresses, as DXC writes them before legalization, run on lavapipe.

mod support;

use ash::vk;
use spirv_stow::{Options, Pass};
use support::vulkan::{self, GPU, Resource};
use support::{Dispatch, tools};

/// A 2x2 image of one 32-bit value. It lives as long as the test.
fn image(value: u32) -> vk::DescriptorImageInfo {
    let (device, format, layout) = (&GPU.device, vk::Format::R32_UINT, vk::ImageLayout::GENERAL);
    let range =
        vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR).level_count(1).layer_count(1);
    let info = (vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(format))
        .extent(vk::Extent3D { width: 2, height: 2, depth: 1 })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST);
    unsafe {
        let image = GPU.image(&info);
        vulkan::submit(|commands| {
            let (stage, barrier) = (
                vk::PipelineStageFlags::ALL_COMMANDS,
                vk::ImageMemoryBarrier::default().image(image).new_layout(layout).subresource_range(range),
            );
            device.cmd_pipeline_barrier(commands, stage, stage, vk::DependencyFlags::empty(), &[], &[], &[barrier]);
            device.cmd_clear_color_image(
                commands,
                image,
                layout,
                &vk::ClearColorValue { uint32: [value; 4] },
                &[range],
            );
        });
        let view = vk::ImageViewCreateInfo::default()
            .image(image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format)
            .subresource_range(range);
        let sampler = device.create_sampler(&vk::SamplerCreateInfo::default(), None).unwrap();
        vk::DescriptorImageInfo {
            sampler,
            image_view: device.create_image_view(&view, None).unwrap(),
            image_layout: layout,
        }
    }
}

/// Binds an image of 10, an array of images of 20 and 30, and a sampler.
fn run(name: &str, kind: vk::DescriptorType, input: u32) -> Vec<u32> {
    run_with(&Options::default(), name, kind, input)
}

fn run_with(options: &Options, name: &str, kind: vk::DescriptorType, input: u32) -> Vec<u32> {
    let source = std::fs::read(support::repository(&format!("shaders/resources/{name}.spvasm"))).unwrap();
    let module = support::transform(&source, options).words;
    tools::validate(&module).unwrap();
    let resources = [
        Resource::Images(kind, vec![image(10)]),
        Resource::Images(kind, vec![image(20), image(30)]),
        Resource::Images(vk::DescriptorType::SAMPLER, vec![image(0)]),
    ];
    let dispatch = Dispatch { src: vec![input], dst_words: 3, groups: 1, group_size: 1 };
    vulkan::run(&module, &dispatch, &resources, std::time::Duration::ZERO).0
}

#[test]
fn textures_in_variables_structs_and_arrays() {
    assert_eq!(run("texture_aliases", vk::DescriptorType::SAMPLED_IMAGE, 0), [10, 20, 30]);
    assert_eq!(run("texture_aliases", vk::DescriptorType::SAMPLED_IMAGE, 1), [30, 30, 30]);
}

#[test]
fn texel_pointers_through_aliases_and_calls() {
    assert_eq!(run("texel_pointers", vk::DescriptorType::STORAGE_IMAGE, 0), [10, 12, 30]);
    assert_eq!(run("texel_pointers", vk::DescriptorType::STORAGE_IMAGE, 1), [30, 10, 32]);
}

#[test]
fn splitting_a_block_does_not_read_an_alias_again() {
    let options = Options::default().with_passes([Pass::FlattenGlobals, Pass::LowerPointers]);
    assert_eq!(run_with(&options, "overwritten_alias", vk::DescriptorType::STORAGE_IMAGE, 0), [10, 20, 0]);
}

#[test]
fn a_device_address_goes_where_a_reference_does() {
    let source = std::fs::read(support::repository("shaders/resources/device_address.spvasm")).unwrap();
    let module = support::transform(&source, &Options::default()).words;
    tools::validate(&module).unwrap();
    let far = vulkan::Buffer::new(&[10, 20]);
    let src = vec![far.address() as u32, (far.address() >> 32) as u32];
    assert_eq!(Dispatch { src, dst_words: 2, groups: 1, group_size: 1 }.run(&module), [3, 20]);
    assert_eq!(far.read(), [10, 23]);
}
