//! Choices for the `wgpu` profile.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

/// Choices for the `wgpu` profile. The defaults assume nothing about the host.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Values for specialization constants, by `SpecId`. These become plain constants.
    pub spec: BTreeMap<u32, SpecValue>,
    /// Whether `BaseVertex` and `BaseInstance` are zero in every draw. WebGPU cannot read them.
    pub assume_zero_base: bool,
    /// The format of the storage images that declare none. WebGPU needs it in the shader.
    pub storage_format: Option<StorageFormat>,
}

/// The value of a specialization constant.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum SpecValue {
    /// For a bool.
    Bool(bool),
    /// For an integer that can hold it, for a float, or as 0 or 1 for a bool.
    Integer(i128),
    /// For a float.
    Float(f64),
}

impl FromStr for SpecValue {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let integer = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| i128::from_str_radix(digits, 16));
        (integer.map(Self::Integer).ok())
            .or_else(|| text.parse().map(Self::Bool).ok())
            .or_else(|| text.parse().map(Self::Float).ok())
            .ok_or_else(|| format!("`{text}` is not a number, `true` or `false`"))
    }
}

impl fmt::Display for SpecValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// A storage texture format that every WebGPU device has, spelled as in WGSL.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum StorageFormat {
    Rgba8Unorm,
    Rgba8Snorm,
    Rgba8Uint,
    Rgba8Sint,
    Rgba16Float,
    Rgba16Uint,
    Rgba16Sint,
    R32Float,
    R32Uint,
    R32Sint,
    Rgba32Float,
    Rgba32Uint,
    Rgba32Sint,
}
