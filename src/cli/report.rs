//! The `report` command.

use super::args::Common;
use super::messages::Failure;
use super::{batch, files, jobs};
use spirv_stow::report::{Excess, Limits, Report, SCHEMA_VERSION, Summary};

#[derive(clap::Args)]
pub struct ReportArguments {
    /// Write JSON instead of tables
    #[arg(long)]
    json: bool,
    /// With several inputs, show each one's tables before the summary
    #[arg(long, conflicts_with = "json")]
    each: bool,
    /// Exit with status 1 if an invocation needs more private memory than this
    #[arg(long, value_name = "BYTES")]
    max_private: Option<u64>,
    /// Exit with status 1 if a group needs more Workgroup memory than this
    #[arg(long, value_name = "BYTES")]
    max_workgroup: Option<u64>,
    #[command(flatten)]
    common: Common,
}

#[derive(serde::Serialize)]
struct Document<'a> {
    schema_version: u32,
    modules: &'a [Module],
    refused: &'a [String],
}

#[derive(serde::Serialize)]
struct Module {
    input: String,
    #[serde(flatten)]
    report: Report,
    excesses: Vec<Excess>,
}

/// Says whether every input was read, and was within its limits.
pub fn run(arguments: &ReportArguments) -> bool {
    let sources: Vec<_> = arguments.common.inputs.iter().flat_map(|input| jobs::sources(input, None)).collect();
    let limits = Limits { private: arguments.max_private, workgroup: arguments.max_workgroup };
    let results = batch::run(&sources, arguments.common.jobs, |source| {
        let report = spirv_stow::report(&files::read(source)?)?;
        Ok(Module { input: source.to_string(), excesses: report.excesses(limits), report })
    });
    let (mut modules, mut refused, mut printer) = (Vec::new(), Vec::new(), arguments.common.printer());
    for (source, result) in sources.iter().zip(results) {
        match result {
            Ok(module) => modules.push(module),
            Err(failure) => {
                printer.failure(source, &failure);
                refused.push(source.to_string());
            }
        }
    }
    let text = if arguments.json {
        json(&Document { schema_version: SCHEMA_VERSION, modules: &modules, refused: &refused })
    } else {
        Ok(tables(&modules, sources.len() > 1, arguments.each))
    };
    let written = text.and_then(|text| files::write_stdout(text.as_bytes()));
    let written = written.map_err(|error| printer.failure(&"<stdout>", &Failure::from(error)));
    for module in &modules {
        module.excesses.iter().for_each(|excess| printer.failure(&module.input, &excess.to_diagnostic().into()));
    }
    written.is_ok() && refused.is_empty() && modules.iter().all(|module| module.excesses.is_empty())
}

fn json(document: &Document) -> anyhow::Result<String> {
    // JSON escapes only some of the characters that a terminal obeys.
    let raw = serde_json::to_string_pretty(document)? + "\n";
    if raw.is_ascii() && !raw.as_bytes().contains(&0x7f) {
        return Ok(raw);
    }
    let mut text = String::new();
    for c in raw.chars() {
        if c.is_ascii() && c != '\x7f' {
            text.push(c);
        } else {
            text.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    Ok(text)
}

fn tables(modules: &[Module], is_batch: bool, each: bool) -> String {
    if !is_batch {
        return modules.first().map(|module| module.report.to_string()).unwrap_or_default();
    }
    let details = modules.iter().filter(|_| each).map(|module| format!("{}:\n\n{}\n", module.input, module.report));
    let summary = Summary::new(modules.iter().map(|module| (module.input.as_str(), &module.report)));
    details.chain([summary.to_string()]).collect()
}
