//! A texture of made-up texels, which both Vulkan and wgpu can be given.

use crate::gpu::GPU;
use crate::support;
use spirv_stow::Output;
use spirv_stow::wgpu::ResourceKind;
use wgpu::util::{DeviceExt, TextureDataOrder};
use wgpu::{Extent3d, TextureDimension, TextureFormat, TextureUsages, TextureViewDimension as View};

/// Not a power of two, so that dividing by it rounds.
pub const TEXELS: u32 = 7;

#[derive(Clone, Copy)]
pub struct Texture {
    pub view: View,
    pub format: TextureFormat,
    pub side: u32,
    pub levels: u32,
    pub is_storage: bool,
}

impl Texture {
    pub fn flat(format: TextureFormat, side: u32) -> Self {
        Self { view: View::D2, format, side, levels: 1, is_storage: false }
    }

    /// What GLSL's `sampler2DArrayShadow`, `image3D` and the like need.
    pub fn for_glsl(name: &str) -> Self {
        let (prefix, shape) = name.split_once("sampler").or(name.split_once("image")).unwrap();
        let format = match prefix {
            _ if shape.ends_with("Shadow") => TextureFormat::Depth16Unorm,
            "u" => TextureFormat::Rgba8Uint,
            "i" => TextureFormat::Rgba8Sint,
            _ => TextureFormat::Rgba8Unorm,
        };
        let view = match shape.trim_end_matches("Shadow") {
            "1D" => View::D1,
            "2D" => View::D2,
            "2DArray" => View::D2Array,
            "3D" => View::D3,
            "Cube" => View::Cube,
            "CubeArray" => View::CubeArray,
            other => panic!("{other}"),
        };
        let is_storage = name.contains("image");
        Self { view, format, side: TEXELS, levels: if is_storage || view == View::D1 { 1 } else { 3 }, is_storage }
    }

    pub fn dimension(&self) -> TextureDimension {
        self.view.compatible_texture_dimension()
    }

    pub fn size(&self, level: u32) -> Extent3d {
        let depth_or_array_layers = match self.view {
            View::D1 | View::D2 => 1,
            View::D2Array => 3,
            View::D3 => self.side,
            View::Cube => 6,
            View::CubeArray => 18,
        };
        let height = if self.view == View::D1 { 1 } else { self.side };
        Extent3d { width: self.side, height, depth_or_array_layers }.mip_level_size(level, self.dimension())
    }

    pub fn bytes_in(&self, level: u32) -> u32 {
        let size = self.size(level);
        size.width * size.height * size.depth_or_array_layers * self.format.block_copy_size(None).unwrap()
    }

    /// Level after level.
    pub fn texels(&self) -> Vec<u32> {
        let bytes: u32 = (0..self.levels).map(|level| self.bytes_in(level)).sum();
        (1..=bytes.div_ceil(4)).map(|i| (i * i).wrapping_mul(2654435761)).collect()
    }

    /// Whether its sampler interpolates, within and between levels.
    pub fn is_filtered(&self) -> bool {
        self.format == TextureFormat::Rgba8Unorm || self.format.has_depth_aspect()
    }

    pub fn blank(&self, usage: TextureUsages) -> wgpu::Texture {
        GPU.0.create_texture(&self.descriptor(usage))
    }

    pub fn filled(&self) -> wgpu::TextureView {
        let usage = if self.is_storage { TextureUsages::STORAGE_BINDING } else { TextureUsages::TEXTURE_BINDING };
        let (descriptor, bytes) = (self.descriptor(usage), support::bytes(&self.texels()));
        let texture = GPU.0.create_texture_with_data(&GPU.1, &descriptor, TextureDataOrder::MipMajor, &bytes);
        texture.create_view(&wgpu::TextureViewDescriptor { dimension: Some(self.view), ..Default::default() })
    }

    pub fn sampler(&self) -> wgpu::Sampler {
        let (filter, mipmap_filter) = match self.is_filtered() {
            true => (wgpu::FilterMode::Linear, wgpu::MipmapFilterMode::Linear),
            false => Default::default(),
        };
        GPU.0.create_sampler(&wgpu::SamplerDescriptor {
            mag_filter: filter,
            min_filter: filter,
            mipmap_filter,
            compare: self.format.has_depth_aspect().then_some(wgpu::CompareFunction::Less),
            ..Default::default()
        })
    }

    /// For a fragment shader that has this texture and its sampler, whether or not it uses them.
    pub fn layout(&self, fragment: &Output) -> wgpu::BindGroupLayout {
        use wgpu::{BindingType, SamplerBindingType, TextureSampleType};
        let sample_type = self.format.sample_type(None, None).unwrap();
        let sampler = match sample_type {
            TextureSampleType::Depth => SamplerBindingType::Comparison,
            TextureSampleType::Float { .. } => SamplerBindingType::Filtering,
            _ => SamplerBindingType::NonFiltering,
        };
        let entries = fragment.bindings.resources.iter().map(|resource| wgpu::BindGroupLayoutEntry {
            binding: resource.new.binding,
            visibility: wgpu::ShaderStages::FRAGMENT,
            ty: match resource.kind {
                ResourceKind::Sampler => BindingType::Sampler(sampler),
                ResourceKind::StorageTexture => BindingType::StorageTexture {
                    access: wgpu::StorageTextureAccess::ReadOnly,
                    format: self.format,
                    view_dimension: self.view,
                },
                _ => BindingType::Texture { sample_type, view_dimension: self.view, multisampled: false },
            },
            count: None,
        });
        let entries = &entries.collect::<Vec<_>>();
        GPU.0.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries })
    }

    fn descriptor(&self, usage: TextureUsages) -> wgpu::TextureDescriptor<'static> {
        wgpu::TextureDescriptor {
            label: None,
            size: self.size(0),
            mip_level_count: self.levels,
            sample_count: 1,
            dimension: self.dimension(),
            format: self.format,
            usage,
            view_formats: &[],
            texture_binding_view_dimension: None,
        }
    }
}
