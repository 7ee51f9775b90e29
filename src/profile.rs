//! Each target's rules, as data.

use crate::ir::{Capability, FunctionExt, InstructionExt, Module, StorageClass, Version};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

/// Whose rules apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Profile {
    /// Shaders: logical pointers, which cannot be chosen at run time.
    Vulkan,
    /// Kernels: physical pointers, without the Generic storage class.
    OpenCl,
    /// Shaders as wgpu takes them: Vulkan's rules, and naga's on top.
    Wgpu,
}

/// A transformation. `docs/passes.md` shows each one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
#[non_exhaustive]
pub enum Pass {
    /// Gives each pointer and misfiled global its true storage class, cloning functions as needed.
    AssignStorage,
    /// Turns the pointers that the target forbids into a tag and indices.
    LowerPointers,
    /// Moves every Function variable and pointer type to Private.
    PrivatizeLocals,
    /// Hides loads of constant memory from an optimizer, behind identity calls.
    WrapConstantLoads,
    /// Undoes [`Pass::WrapConstantLoads`].
    UnwrapConstantLoads,
    /// Inlines just the functions that reach a work-item built-in or a barrier.
    FlattenGlobals,
    /// Moves private arrays to vectors, or to slices of Workgroup memory.
    PromoteArrays,
    /// Makes a local that only ever holds one constant aggregate a module-scope table.
    HoistTables,
    /// Rewrites what naga refuses or misreads. Needs the `wgpu` profile.
    AdaptWgpu,
}

/// An environment to validate for, spelled as for `spirv-val`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[allow(missing_docs)]
#[non_exhaustive]
#[rustfmt::skip]
pub enum TargetEnv {
    #[strum(to_string = "vulkan1.0")] Vulkan1_0,
    #[strum(to_string = "vulkan1.1")] Vulkan1_1,
    #[strum(to_string = "vulkan1.1spv1.4")] Vulkan1_1Spirv1_4,
    #[strum(to_string = "vulkan1.2")] Vulkan1_2,
    #[strum(to_string = "vulkan1.3")] Vulkan1_3,
    #[strum(to_string = "vulkan1.4")] Vulkan1_4,
    #[strum(to_string = "opencl1.2")] OpenCl1_2,
    #[strum(to_string = "opencl2.0")] OpenCl2_0,
    #[strum(to_string = "opencl2.1")] OpenCl2_1,
    #[strum(to_string = "opencl2.2")] OpenCl2_2,
    #[strum(to_string = "opencl1.2embedded")] OpenCl1_2Embedded,
    #[strum(to_string = "opencl2.0embedded")] OpenCl2_0Embedded,
    #[strum(to_string = "opencl2.1embedded")] OpenCl2_1Embedded,
    #[strum(to_string = "opencl2.2embedded")] OpenCl2_2Embedded,
    #[strum(to_string = "spv1.0")] Universal1_0,
    #[strum(to_string = "spv1.1")] Universal1_1,
    #[strum(to_string = "spv1.2")] Universal1_2,
    #[strum(to_string = "spv1.3")] Universal1_3,
    #[strum(to_string = "spv1.4")] Universal1_4,
    #[strum(to_string = "spv1.5")] Universal1_5,
    #[strum(to_string = "spv1.6")] Universal1_6,
}

impl TargetEnv {
    /// The newest SPIR-V that it takes.
    pub(crate) fn version(self) -> Version {
        use TargetEnv::*;
        Version(match self {
            Vulkan1_0 | Universal1_0 | OpenCl1_2 | OpenCl2_0 | OpenCl2_1 => 0,
            OpenCl1_2Embedded | OpenCl2_0Embedded | OpenCl2_1Embedded => 0,
            Universal1_1 => 1,
            Universal1_2 | OpenCl2_2 | OpenCl2_2Embedded => 2,
            Universal1_3 | Vulkan1_1 => 3,
            Universal1_4 | Vulkan1_1Spirv1_4 => 4,
            Universal1_5 | Vulkan1_2 => 5,
            Universal1_6 | Vulkan1_3 | Vulkan1_4 => 6,
        })
    }

    pub(crate) fn universal(version: Version) -> Self {
        use TargetEnv::*;
        let all = [Universal1_0, Universal1_1, Universal1_2, Universal1_3, Universal1_4, Universal1_5];
        all.get(usize::from(version.0)).copied().unwrap_or(Universal1_6)
    }
}

/// What is fixed for a profile.
pub(crate) struct Facts {
    pub takes_kernels: bool,
    pub has_private_class: bool,
    /// The bytes of Workgroup memory that every device has.
    pub workgroup_bytes: u64,
    pub default_passes: &'static [Pass],
    /// Whether naga must accept the result too.
    pub checked_by_naga: bool,
    has_variable_pointers: bool,
    /// The classes of which not even a whole variable may be an argument, although SPIR-V allows it.
    never_passed: &'static [StorageClass],
    /// Oldest first.
    environments: &'static [TargetEnv],
    /// Whether the API has versions or options that no validator environment describes.
    outgrows_environments: bool,
}

const VULKAN: Facts = Facts {
    takes_kernels: false,
    has_private_class: true,
    workgroup_bytes: 16_384,
    default_passes: &[Pass::AssignStorage, Pass::LowerPointers],
    checked_by_naga: false,
    has_variable_pointers: true,
    never_passed: &[],
    environments: &[
        TargetEnv::Vulkan1_0,
        TargetEnv::Vulkan1_1,
        TargetEnv::Vulkan1_1Spirv1_4,
        TargetEnv::Vulkan1_2,
        TargetEnv::Vulkan1_3,
    ],
    outgrows_environments: false,
};

const WGPU: Facts = Facts {
    default_passes: &[Pass::AssignStorage, Pass::LowerPointers, Pass::AdaptWgpu],
    checked_by_naga: true,
    has_variable_pointers: false,
    never_passed: &[StorageClass::Workgroup, StorageClass::UniformConstant],
    ..VULKAN
};

const OPENCL: Facts = Facts {
    takes_kernels: true,
    has_private_class: false,
    workgroup_bytes: 32_768,
    default_passes: &[Pass::AssignStorage, Pass::LowerPointers],
    checked_by_naga: false,
    has_variable_pointers: true,
    never_passed: &[],
    environments: &[TargetEnv::OpenCl1_2, TargetEnv::OpenCl2_0, TargetEnv::OpenCl2_2],
    outgrows_environments: true,
};

impl Profile {
    pub(crate) fn facts(self) -> &'static Facts {
        match self {
            Self::Vulkan => &VULKAN,
            Self::OpenCl => &OPENCL,
            Self::Wgpu => &WGPU,
        }
    }

    pub(crate) fn of(module: &Module) -> Self {
        if module.is_kernel() { Self::OpenCl } else { Self::Vulkan }
    }

    /// The environments that might hold the module, oldest first; never empty.
    pub(crate) fn environments(self, module: &Module) -> Vec<TargetEnv> {
        let facts = self.facts();
        let is_library = module.is_library() || !facts.takes_kernels && module.declares(Capability::Linkage);
        let mut candidates: Vec<_> =
            facts.environments.iter().copied().filter(|env| !is_library && env.version() >= module.version()).collect();
        // The bundled validator takes any capability under these, so only a module's version leads to them.
        let is_unchecked = |env| matches!(env, TargetEnv::Vulkan1_1Spirv1_4 | TargetEnv::Vulkan1_3);
        candidates.retain(|&env| !is_unchecked(env) || env.version() == module.version());
        if candidates.is_empty() || facts.outgrows_environments {
            candidates.push(TargetEnv::universal(module.version()));
        }
        candidates
    }
}

/// What a target lets one module do with pointers.
#[derive(Clone, Debug)]
pub(crate) struct Rules {
    /// The classes whose pointers may be selected, returned, stored, offset and passed as
    /// sub-objects. `None` stands for all, with no further restriction.
    variable: Option<Vec<StorageClass>>,
    /// Whether a variable pointer may range over several buffers.
    pub spans_buffers: bool,
    /// The classes whose variables may not have explicitly laid out types.
    layout_free: Vec<StorageClass>,
    /// The capabilities that repair removes.
    dropped: &'static [Capability],
    never_passed: &'static [StorageClass],
    /// Whether repair has functions name Workgroup variables. They may be arguments, but NVIDIA's driver crashes on a
    /// `DontInline` function that takes one.
    pub avoids_workgroup_arguments: bool,
}

impl Rules {
    /// Any pointer of one class is fine: the rules of kernels, and of class inference alone.
    pub const CLASSES_ONLY: Self = Self {
        variable: None,
        spans_buffers: true,
        layout_free: Vec::new(),
        dropped: &[Capability::GenericPointer],
        never_passed: &[],
        avoids_workgroup_arguments: false,
    };

    pub fn new(profile: Profile, module: &Module, keep_variable_pointers: bool) -> Self {
        if profile.facts().takes_kernels {
            return Self::CLASSES_ONLY;
        }
        let keep_variable_pointers = keep_variable_pointers && profile.facts().has_variable_pointers;
        let allows = |capability| keep_variable_pointers && module.declares(capability);
        let spans_buffers = allows(Capability::VariablePointers);
        let variable = match (spans_buffers, allows(Capability::VariablePointersStorageBuffer)) {
            (true, _) => vec![StorageClass::StorageBuffer, StorageClass::Workgroup],
            (false, true) => vec![StorageClass::StorageBuffer],
            (false, false) => Vec::new(),
        };
        // VUID-StandaloneSpirv-None-10684. It binds only what Vulkan loads, so not libraries.
        let layout_free = match module.version() {
            _ if module.declares(Capability::Linkage) => Vec::new(),
            Version(..=4) => vec![StorageClass::Workgroup],
            _ => vec![StorageClass::Workgroup, StorageClass::Function, StorageClass::Private],
        };
        let dropped: &[_] = match keep_variable_pointers {
            true => &[Capability::GenericPointer],
            false => {
                &[Capability::GenericPointer, Capability::VariablePointers, Capability::VariablePointersStorageBuffer]
            }
        };
        Self {
            avoids_workgroup_arguments: variable.is_empty()
                && module.types_global_values.iter().any(|inst| inst.class_at(0) == Some(StorageClass::Workgroup))
                && module.functions.iter().any(FunctionExt::is_never_inlined),
            variable: Some(variable),
            spans_buffers,
            layout_free,
            dropped,
            never_passed: profile.facts().never_passed,
        }
    }

    /// Whether pointers are restricted by more than their class.
    pub fn is_strict(&self) -> bool {
        self.variable.is_some()
    }

    /// Whether the result declares one of the `VariablePointers` capabilities.
    pub fn keeps_variable_pointers(&self) -> bool {
        self.variable.as_ref().is_some_and(|classes| !classes.is_empty())
    }

    pub fn may_vary(&self, class: StorageClass) -> bool {
        class == StorageClass::PhysicalStorageBuffer
            || self.variable.as_ref().is_none_or(|classes| classes.contains(&class))
    }

    /// Whether a whole variable of this class may be an argument.
    pub fn may_pass(&self, class: StorageClass) -> bool {
        use StorageClass::*;
        matches!(class, Function | Private | Workgroup | UniformConstant | AtomicCounter | TileAttachmentQCOM)
            || self.may_vary(class)
    }

    /// Whether functions must reach the variables of this class by name.
    pub fn names_globals(&self, class: StorageClass) -> bool {
        self.never_passed.contains(&class)
    }

    pub fn drops(&self, capability: Capability) -> bool {
        self.dropped.contains(&capability)
    }

    pub fn forbids_layout(&self, class: StorageClass) -> bool {
        self.layout_free.contains(&class)
    }
}
