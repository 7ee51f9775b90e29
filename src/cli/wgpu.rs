//! The `wgpu` profile's flags and its bindings file.

use super::jobs::Job;
use super::messages::Failure;
use spirv_stow::Output;

#[derive(clap::Args)]
#[command(next_help_heading = "wgpu profile")]
pub struct WgpuFlags {}

impl WgpuFlags {
    pub fn options(&self) -> spirv_stow::wgpu::Options {
        spirv_stow::wgpu::Options::default()
    }

    /// Whether a flag was given that only the `wgpu` profile reads.
    pub fn any_given(&self) -> bool {
        false
    }

    /// Writes `--bindings`, once every job has ended.
    pub fn write_bindings(&self, _jobs: &[Job], _results: &[Result<Output, Failure>]) -> anyhow::Result<()> {
        Ok(())
    }
}
