//! What the host must know to bind the adapted module.

use super::SpecValue;
use std::fmt;

/// What the host must know to bind the adapted module.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Bindings {
    /// Every buffer, texture and sampler, ordered by its new slot.
    pub resources: Vec<Resource>,
    /// The specialization constants that can no longer be overridden.
    pub fixed: Vec<FixedConstant>,
    /// clspv's kernels, from its reflection.
    pub kernels: Vec<Kernel>,
    /// What clspv's kernels need besides arguments: literal samplers, constant data, grid sizes.
    pub module_inputs: Vec<KernelInput>,
}

/// A place in a pipeline layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot {
    /// The descriptor set, which WebGPU calls a group.
    pub set: u32,
    /// The binding within it.
    pub binding: u32,
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "set {}, binding {}", self.set, self.binding)
    }
}

/// A buffer, texture or sampler. A combined image sampler gives two, with the same old slot.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// The variable's name, or failing that its block's.
    pub name: Option<String>,
    /// What to bind.
    pub kind: ResourceKind,
    /// Where the input had it.
    pub old: Slot,
    /// Where the output has it.
    pub new: Slot,
}

/// What to bind to a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum ResourceKind {
    UniformBuffer,
    ReadOnlyStorageBuffer,
    StorageBuffer,
    Texture,
    StorageTexture,
    Sampler,
}

/// A specialization constant that has become a plain one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FixedConstant {
    /// Its `SpecId`.
    pub id: u32,
    /// The value that it now has.
    pub value: SpecValue,
    /// Whether that is the module's default, rather than from [`Options::spec`](super::Options::spec).
    pub is_default: bool,
}

/// An OpenCL kernel, as clspv describes it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kernel {
    /// The entry point's name.
    pub name: String,
    /// Its arguments, and facts about them that it reads.
    pub arguments: Vec<KernelInput>,
}

/// One record of clspv's reflection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelInput {
    /// How it is passed, such as `storage-buffer`, `pod-push-constant` or `literal-sampler`.
    pub kind: &'static str,
    /// An argument's name in the source.
    pub name: Option<String>,
    /// Those of `ordinal`, `set`, `binding`, `offset`, `size`, `spec_id` and so on that its kind has.
    pub fields: Vec<(&'static str, u32)>,
    /// The contents of a constant buffer, in hexadecimal.
    pub data: Option<String>,
}

impl KernelInput {
    /// One of [`Self::fields`].
    pub fn field(&self, name: &str) -> Option<u32> {
        self.fields.iter().find(|field| field.0 == name).map(|field| field.1)
    }

    /// Where the input had it bound. [`Bindings::resources`] says whether it has moved.
    pub fn slot(&self) -> Option<Slot> {
        Some(Slot { set: self.field("set")?, binding: self.field("binding")? })
    }
}
