//! What to do with a module.

pub(crate) mod wgpu;

use crate::profile::{Pass, Profile, TargetEnv};
use std::path::PathBuf;

/// How the result is checked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Validation {
    /// Our pointer check and SPIRV-Tools: compiled in with the `bundled` feature, else `spirv-val` on `PATH`.
    #[default]
    Default,
    /// Our pointer check and this `spirv-val`.
    Program(PathBuf),
    /// Not at all.
    Off,
}

/// What to do with a module. Start from [`Options::default`], which repairs it for its own kind of target.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Whose rules apply. `None` picks OpenCL for a module with the `Kernel` capability, else Vulkan.
    pub profile: Option<Profile>,
    /// The environment to validate for. `None` picks the profile's oldest that holds the module.
    pub target_env: Option<TargetEnv>,
    /// The passes to run, in order. `None` runs the profile's own.
    pub passes: Option<Vec<Pass>>,
    /// How the result is checked.
    pub validation: Validation,
    /// Whether what the module's `VariablePointers` capabilities allow may stay. If not, they go too.
    pub variable_pointers: bool,
    /// Whether to refuse, rather than drop, a program's export whose signature cannot be kept.
    pub keep_exports: bool,
    /// The bytes of Workgroup memory that an entry point may use after [`Pass::PromoteArrays`].
    /// `None` stands for the target's guaranteed minimum.
    pub workgroup_budget: Option<u64>,
    /// Whether [`Pass::FlattenGlobals`] also inlines the functions that use Workgroup variables.
    pub flatten_workgroup_users: bool,
    /// Choices for the `wgpu` profile.
    pub wgpu: wgpu::Options,
    /// Whether to record every change and skipped candidate in [`Output::events`](crate::Output::events).
    pub explain: bool,
    /// Whether to record [`Output::timings`](crate::Output::timings).
    pub timings: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            profile: None,
            target_env: None,
            passes: None,
            validation: Validation::Default,
            variable_pointers: true,
            keep_exports: false,
            workgroup_budget: None,
            flatten_workgroup_users: false,
            wgpu: Default::default(),
            explain: false,
            timings: false,
        }
    }
}

impl Options {
    /// These options, under a profile.
    #[must_use]
    pub fn with_profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// These options, with other passes than the profile's own.
    #[must_use]
    pub fn with_passes(self, passes: impl IntoIterator<Item = Pass>) -> Self {
        Self { passes: Some(passes.into_iter().collect()), ..self }
    }

    /// These options, with another check of the result.
    #[must_use]
    pub fn with_validation(self, validation: Validation) -> Self {
        Self { validation, ..self }
    }
}
