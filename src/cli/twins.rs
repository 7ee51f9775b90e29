//! Transforms equal inputs once. Builds of shader permutations hold many.

use rustc_hash::FxHashMap;
use spirv_stow::{Diagnostic, Options, Output};
use std::sync::Mutex;

/// How many bytes of inputs and results are remembered.
const BUDGET: usize = 64 << 20;
/// A larger module is not worth its share of that.
const LARGEST: usize = 256 << 10;

#[derive(Default)]
struct Remembered {
    outputs: FxHashMap<Vec<u8>, Output>,
    bytes: usize,
}

pub struct Twins<'a> {
    options: &'a Options,
    /// `None` for a lone input.
    remembered: Option<Mutex<Remembered>>,
}

impl<'a> Twins<'a> {
    pub fn new(options: &'a Options, inputs: usize) -> Self {
        Self { options, remembered: (inputs > 1).then(Mutex::default) }
    }

    pub fn transform(&self, input: Vec<u8>) -> Result<Output, Diagnostic> {
        let is_small = input.len() <= LARGEST;
        let remembered = || self.remembered.as_ref().filter(|_| is_small)?.lock().ok();
        if let Some(mut output) = remembered().and_then(|known| known.outputs.get(&input).cloned()) {
            output.timings.clear();
            return Ok(output);
        }
        let output = spirv_stow::transform(&input, self.options)?;
        let size = input.len() + size_of_val(&output.words[..]);
        if let Some(mut known) = remembered().filter(|known| known.bytes + size <= BUDGET) {
            known.bytes += size;
            known.outputs.insert(input, output.clone());
        }
        Ok(output)
    }
}
