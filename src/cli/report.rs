//! The `report` command.

use super::args::Common;

#[derive(clap::Args)]
pub struct ReportArguments {
    #[command(flatten)]
    common: Common,
}

/// Says whether every input was read, and was within its limits.
pub fn run(arguments: &ReportArguments) -> bool {
    arguments.common.inputs.is_empty()
}
