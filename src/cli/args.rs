//! The command line.

use super::messages::{Format, Printer};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use spirv_stow::{Options, Pass, Profile, TargetEnv, Validation};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use strum::VariantArray;

const EXAMPLES: &str = "\
Examples:
  spirv-stow shader.spv -o fixed.spv              Repair a module for its own kind of target
  spirv-stow shader.spv -o fixed.spv --explain    Say what was done, and why
  spirv-stow build/shaders -o out                 Every *.spv below a folder, on all cores
  spirv-stow a.spv -o b.spvasm --passes privatize-locals
  spirv-stow report --max-private 512 build/shaders

Exit status: 0 done, 1 an input was refused, 2 wrong usage.";

/// Puts every variable and pointer of a SPIR-V module in a storage class that the target accepts,
/// and keeps the module's functions.
#[derive(Parser)]
#[command(name = "spirv-stow", version, after_help = EXAMPLES, arg_required_else_help = true)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true, disable_help_subcommand = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub transform: Transform,
}

#[derive(Subcommand)]
pub enum Command {
    /// Say which functions use private memory, how much and why
    Report(super::report::ReportArguments),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Common {
    /// Binary modules, assembly, `-` for standard input, or folders (every *.spv below them)
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// Threads [default: all cores]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// How messages are written to standard error
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    message_format: Format,
}

#[derive(Args)]
pub struct Transform {
    /// A file (`.spvasm` gives assembly, `.wgsl` WGSL), `-`, or for several inputs a folder that mirrors their tree
    #[arg(short, long, required = true)]
    pub output: Option<PathBuf>,
    /// Whose rules apply [default: opencl for a Kernel module, else vulkan]
    #[arg(long, value_parser = one_of::<Profile>())]
    profile: Option<Profile>,
    /// What to validate for, spelled as for spirv-val [default: the profile's oldest that holds the module]
    #[arg(long, value_name = "ENV", value_parser = one_of::<TargetEnv>(), hide_possible_values = true)]
    target_env: Option<TargetEnv>,
    /// Run these, in this order, instead of the profile's own
    #[arg(long, value_name = "PASS,...", value_delimiter = ',', value_parser = one_of::<Pass>())]
    passes: Option<Vec<Pass>>,
    /// Validate with this spirv-val instead of the bundled one
    #[arg(long, value_name = "PATH", conflicts_with = "no_validate")]
    validator: Option<PathBuf>,
    /// Validate each module in a process of its own
    #[arg(long, hide = true)]
    pub isolate_validator: bool,
    /// Do not check the result
    #[arg(long)]
    no_validate: bool,
    /// Also lower what the module's VariablePointers capabilities allow, and drop them
    #[arg(long)]
    no_variable_pointers: bool,
    /// Refuse, rather than drop, an export whose signature cannot be kept
    #[arg(long)]
    keep_exports: bool,
    /// For promote-arrays: the Workgroup memory that an entry point may use [default: the target's guaranteed minimum]
    #[arg(long, value_name = "BYTES")]
    workgroup_budget: Option<u64>,
    /// For flatten-globals: also inline the functions that use Workgroup variables
    #[arg(long)]
    flatten_workgroup_users: bool,
    /// Write assembly, whatever the output is called
    #[arg(long)]
    pub text: bool,
    /// Print a line for each change and each skipped candidate, with its reason
    #[arg(long)]
    explain: bool,
    /// Print how long each step took
    #[arg(long)]
    pub timings: bool,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub wgpu: super::wgpu::WgpuFlags,
}

/// Parses one of an enum's names. Listing them lets clap suggest one for a typo, and complete them.
fn one_of<T>() -> impl TypedValueParser<Value = T>
where
    T: VariantArray + Copy + Into<&'static str> + std::str::FromStr<Err = strum::ParseError> + Send + Sync,
{
    PossibleValuesParser::new(T::VARIANTS.iter().map(|&variant| variant.into())).try_map(|name| name.parse())
}

impl Common {
    pub fn printer(&self) -> Printer {
        Printer::new(self.message_format)
    }
}

impl Transform {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        let writes_wgsl = self
            .output
            .as_deref()
            .and_then(|path| path.extension())
            .is_some_and(|found| found.eq_ignore_ascii_case("wgsl"));
        options.profile = self.profile.or(writes_wgsl.then_some(Profile::Wgpu));
        if options.profile != Some(Profile::Wgpu) && (writes_wgsl || self.wgpu.any_given()) {
            super::wrong_usage("WGSL output and the wgpu profile's flags need --profile wgpu");
        }
        options.wgpu = self.wgpu.options();
        options.target_env = self.target_env;
        options.passes.clone_from(&self.passes);
        options.validation = match &self.validator {
            _ if self.no_validate => Validation::Off,
            Some(program) => Validation::Program(program.clone()),
            None => Validation::Default,
        };
        options.variable_pointers = !self.no_variable_pointers;
        options.keep_exports = self.keep_exports;
        options.workgroup_budget = self.workgroup_budget;
        options.flatten_workgroup_users = self.flatten_workgroup_users;
        options.explain = self.explain;
        options.timings = self.timings;
        options
    }
}
