//! The `wgpu` profile's flags and its bindings file.

use super::jobs::{Destination, Job};
use super::messages::Failure;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Map, Value, json};
use spirv_stow::Output;
use spirv_stow::wgpu::{Bindings, KernelInput, Options, Slot, SpecValue, StorageFormat};
use std::path::PathBuf;
use strum::VariantArray;

#[derive(clap::Args)]
#[command(next_help_heading = "wgpu profile")]
pub struct WgpuFlags {
    /// Fix a specialization constant. Those that set a size are fixed anyway, at their defaults
    #[arg(long, value_name = "ID=VALUE", value_parser = parse_spec)]
    spec: Vec<(u32, SpecValue)>,
    /// Write each resource's old and new place, and clspv's kernel arguments, as JSON
    #[arg(long, value_name = "FILE")]
    bindings: Option<PathBuf>,
    /// Assume that every draw starts at vertex 0 and instance 0
    #[arg(long)]
    assume_zero_base: bool,
    /// Assume this format for the storage images that declare none
    #[arg(long, value_name = "FORMAT", value_parser = storage_formats())]
    storage_format: Option<StorageFormat>,
}

fn parse_spec(text: &str) -> Result<(u32, SpecValue), String> {
    let (id, value) = text.split_once('=').ok_or("it has no `=`")?;
    Ok((id.parse().map_err(|_| format!("`{id}` is not the number of a specialization constant"))?, value.parse()?))
}

fn storage_formats() -> impl TypedValueParser<Value = StorageFormat> {
    PossibleValuesParser::new(StorageFormat::VARIANTS.iter().map(<&str>::from)).try_map(|name| name.parse())
}

impl WgpuFlags {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.spec.extend(self.spec.iter().copied());
        options.assume_zero_base = self.assume_zero_base;
        options.storage_format = self.storage_format;
        options
    }

    /// Whether a flag was given that only the `wgpu` profile reads.
    pub fn any_given(&self) -> bool {
        !self.spec.is_empty() || self.bindings.is_some() || self.assume_zero_base || self.storage_format.is_some()
    }

    /// Writes `--bindings`, once every job has ended. If every input was refused, an old file stays.
    pub fn write_bindings(&self, jobs: &[Job], results: &[Result<Output, Failure>]) -> anyhow::Result<()> {
        let Some(path) = &self.bindings else { return Ok(()) };
        let done = jobs.iter().zip(results).filter_map(|(job, result)| Some((job, result.as_ref().ok()?)));
        let modules: Vec<Value> = done.map(|(job, output)| module_json(job, &output.bindings)).collect();
        if modules.is_empty() {
            return Ok(());
        }
        super::files::write(path, format!("{:#}\n", json!({ "modules": modules })).as_bytes())
    }
}

fn module_json(job: &Job, bindings: &Bindings) -> Value {
    let slot = |slot: Slot| json!({ "set": slot.set, "binding": slot.binding });
    let resources = bindings.resources.iter().map(|resource| {
        let kind = <&str>::from(resource.kind);
        json!({ "name": resource.name, "kind": kind, "old": slot(resource.old), "new": slot(resource.new) })
    });
    let fixed = bindings.fixed.iter().map(|fixed| {
        let value = serde_json::from_str(&fixed.value.to_string()).unwrap_or_else(|_| json!(fixed.value.to_string()));
        json!({ "id": fixed.id, "value": value, "default": fixed.is_default })
    });
    let kernels = bindings
        .kernels
        .iter()
        .map(|kernel| json!({ "name": kernel.name, "arguments": inputs_json(&kernel.arguments) }));
    let output = match &job.destination {
        Ok(Destination::File(path)) => path.to_string_lossy(),
        _ => "-".into(),
    };
    json!({
        "input": job.source.to_string(),
        "output": output,
        "resources": Value::from_iter(resources),
        "fixed": Value::from_iter(fixed),
        "kernels": Value::from_iter(kernels),
        "module_inputs": inputs_json(&bindings.module_inputs),
    })
}

fn inputs_json(inputs: &[KernelInput]) -> Value {
    let record = |input: &KernelInput| {
        let texts = [("kind", Some(input.kind)), ("name", input.name.as_deref()), ("data", input.data.as_deref())];
        let texts = texts.into_iter().filter_map(|(key, text)| Some((key, json!(text?))));
        let numbers = input.fields.iter().map(|&(key, number)| (key, json!(number)));
        Map::from_iter(texts.chain(numbers).map(|(key, value)| (key.to_owned(), value)))
    };
    inputs.iter().map(record).collect()
}
