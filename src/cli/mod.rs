//! Flags, files, printing and exit codes.

mod args;
mod batch;
mod files;
#[cfg(target_os = "linux")]
mod heap;
mod isolation;
mod jobs;
mod messages;
mod report;
mod twins;
mod wgpu;

use args::{Arguments, Command, Transform};
use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use jobs::{Destination, Job};
use messages::Failure;
use spirv_stow::Validation;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

pub fn run() -> ExitCode {
    let succeeded = if isolation::is_validator() { isolation::validate() } else { obey(Arguments::parse()) };
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn obey(arguments: Arguments) -> bool {
    match arguments.command {
        None => transform(&arguments.transform),
        Some(Command::Report(arguments)) => report::run(&arguments),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "spirv-stow", &mut script);
            files::write_stdout(&script).is_ok()
        }
    }
}

/// Exits with status 2.
fn wrong_usage(message: impl std::fmt::Display) -> ! {
    Arguments::command().error(ErrorKind::ArgumentConflict, spirv_stow::printable(&message.to_string())).exit()
}

fn transform(arguments: &Transform) -> bool {
    let output = arguments.output.as_deref().unwrap_or_else(|| wrong_usage("-o OUTPUT is required"));
    let jobs = jobs::plan(&arguments.common.inputs, output).unwrap_or_else(|error| wrong_usage(error));
    let to_terminal =
        jobs.iter().any(|job| matches!(job.destination, Ok(Destination::Stdout))) && std::io::stdout().is_terminal();
    if to_terminal && !arguments.text {
        wrong_usage("a binary module is not written to a terminal: redirect it, or add --text for assembly");
    }
    let mut options = arguments.options();
    match options.validation {
        Validation::Default if arguments.isolate_validator => options.validation = isolation::validation(),
        Validation::Default => {
            let can_be_reread = |input: &PathBuf| input.metadata().is_ok_and(|found| found.is_dir() || found.is_file());
            isolation::restart_on_death(arguments.common.inputs.iter().all(can_be_reread))
        }
        _ => {}
    }

    let twins = twins::Twins::new(&options, jobs.len());
    let work = |job: &Job| {
        let destination = job.destination.as_ref().map_err(|why| Failure::File(why.clone()))?;
        let mut output = twins.transform(files::read(&job.source)?)?;
        let bytes = match destination.extension().as_deref() {
            Some("spvasm") => output.to_assembly()?.into_bytes(),
            Some("wgsl") => {
                let (text, notices) = output.to_wgsl_with_notices()?;
                output.events.extend(notices);
                text.into_bytes()
            }
            _ if to_terminal => output
                .to_assembly()?
                .lines()
                .map(|line| spirv_stow::printable(line) + "\n")
                .collect::<String>()
                .into_bytes(),
            _ if arguments.text => output.to_assembly()?.into_bytes(),
            _ => output.to_bytes(),
        };
        match destination {
            Destination::Stdout => files::write_stdout(&bytes)?,
            Destination::File(path) => files::write(path, &bytes)?,
        }
        output.words = Vec::new();
        Ok(output)
    };
    let results = batch::run(&jobs, arguments.common.jobs, work);
    let mut printer = arguments.common.printer();
    for (job, result) in jobs.iter().zip(&results) {
        match result {
            Ok(output) => printer.events(&job.source, output),
            Err(failure) => printer.failure(&job.source, failure),
        }
    }
    if arguments.timings {
        printer.timings(results.iter().flatten());
    }
    if jobs.len() > 1 {
        printer.summary(&results);
    }
    let bindings =
        arguments.wgpu.write_bindings(&jobs, &results).map_err(|error| printer.failure(&"--bindings", &error.into()));
    bindings.is_ok() && results.iter().all(Result::is_ok)
}
