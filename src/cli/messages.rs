//! Everything that goes to standard error, for people or as JSON lines.

use super::jobs::Source;
use clap::builder::styling::AnsiColor;
use serde_json::json;
use spirv_stow::{Diagnostic, Level, Output, printable};
use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Human,
    /// One object per line
    Json,
}

/// Why an input has no result.
pub enum Failure {
    Refused(Diagnostic),
    File(String),
    Panic,
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Refused(diagnostic)
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::File(format!("{error:#}"))
    }
}

impl Failure {
    fn code(&self) -> &'static str {
        match self {
            Self::Refused(diagnostic) => diagnostic.code(),
            Self::File(_) => "file",
            Self::Panic => "internal",
        }
    }

    fn message(&self) -> String {
        match self {
            Self::Refused(diagnostic) => diagnostic.message().into(),
            Self::File(why) => printable(why),
            Self::Panic => "spirv-stow panicked; please report this with the input".into(),
        }
    }
}

pub struct Printer {
    format: Format,
    /// Strips colour unless it goes to a terminal that wants it.
    stream: anstream::Stderr,
}

impl Printer {
    pub fn new(format: Format) -> Self {
        Self { format, stream: anstream::stderr() }
    }

    fn print(&mut self, human: impl FnOnce() -> String, json: impl FnOnce() -> serde_json::Value) {
        let text = match self.format {
            Format::Human => human(),
            Format::Json => json().to_string(),
        };
        // With standard error gone, the exit status is all that is left to say it.
        let _ = self.stream.write_all((text + "\n").as_bytes());
    }

    pub fn failure(&mut self, source: &impl std::fmt::Display, failure: &Failure) {
        let diagnostic = if let Failure::Refused(diagnostic) = failure { Some(diagnostic) } else { None };
        let (code, message, red) = (failure.code(), failure.message(), AnsiColor::Red.on_default().bold());
        let details = diagnostic
            .map(ToString::to_string)
            .and_then(|text| Some(text[text.find('\n')?..].to_owned()))
            .unwrap_or_default();
        self.print(
            || format!("{source}: {red}error[{code}]{red:#}: {message}{details}"),
            || {
                json!({
                    "level": "error", "input": source.to_string(), "code": code, "message": message,
                    "location": diagnostic.and_then(Diagnostic::location),
                    "notes": diagnostic.map_or(&[][..], Diagnostic::notes),
                    "help": diagnostic.and_then(Diagnostic::help),
                })
            },
        );
    }

    pub fn events(&mut self, source: &Source, output: &Output) {
        for event in &output.events {
            let (level, pass) = (<&str>::from(event.level), event.pass.map(<&str>::from));
            let colour = if event.level == Level::Notice { AnsiColor::Yellow } else { AnsiColor::Cyan }.on_default();
            let label = pass.map_or_else(|| level.into(), |pass| format!("{level}[{pass}]"));
            self.print(
                || format!("{source}: {colour}{label}{colour:#}: {}", event.message),
                || json!({ "level": level, "input": source.to_string(), "pass": pass, "message": event.message }),
            );
        }
    }

    /// Each step's time, summed over the inputs.
    pub fn timings<'a>(&mut self, outputs: impl Iterator<Item = &'a Output>) {
        let mut totals: Vec<(&str, Duration)> = Vec::new();
        for &(step, time) in outputs.flat_map(|output| &output.timings) {
            match totals.iter_mut().find(|total| total.0 == step) {
                Some(total) => total.1 += time,
                None => totals.push((step, time)),
            }
        }
        for (step, time) in totals {
            self.print(
                || format!("{:>10.3} ms  {step}", time.as_secs_f64() * 1e3),
                || json!({ "level": "timing", "step": step, "seconds": time.as_secs_f64() }),
            );
        }
    }

    pub fn summary(&mut self, results: &[Result<Output, Failure>]) {
        let written = results.iter().flatten().count();
        let changed = results.iter().flatten().filter(|output| output.changed).count();
        let mut causes = BTreeMap::<&str, usize>::new();
        results
            .iter()
            .filter_map(|result| result.as_ref().err())
            .for_each(|failure| *causes.entry(failure.code()).or_default() += 1);
        let refused = results.len() - written;
        let by_cause = causes.iter().map(|(code, count)| format!("{count} {code}")).collect::<Vec<_>>().join(", ");
        self.print(
            || format!("{written} written ({changed} changed), {refused} refused{}", if refused == 0 { String::new() } else { format!(": {by_cause}") }),
            || json!({ "level": "summary", "written": written, "changed": changed, "refused": refused, "causes": causes }),
        );
    }
}
