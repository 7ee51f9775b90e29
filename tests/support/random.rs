//! Random pointer programs: repaired, validated by both validators, run, and compared with their evaluator.
//!
//! `PROPTEST_CASES` sets how many run, and `PROPTEST_RNG_SEED` which.

use super::program::{INVOCATIONS, Program, RECORD_WORDS};
use super::{Dispatch, tools};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use spirv_stow::Options;

fn check(bytes: &[u8], kernel: bool, options: &Options) -> Result<(), TestCaseError> {
    let program = Program::generate(bytes, kernel);
    let (src, expected) = program.evaluate().ok_or_else(|| TestCaseError::reject("undefined for most inputs"))?;
    let text = program.to_assembly();
    let failure = |why: String| {
        let path = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(if kernel {
            "failed_kernel.spvasm"
        } else {
            "failed_shader.spvasm"
        });
        std::fs::write(&path, &text).unwrap();
        TestCaseError::fail(format!("{why}\nThe module is in {}", path.display()))
    };
    let output = spirv_stow::transform(text.as_bytes(), options).map_err(|error| failure(error.to_string()))?;
    tools::validate(&output.words).map_err(failure)?;
    if spirv_stow::transform_words(&output.words, options).map_err(|error| failure(error.to_string()))?.changed {
        return Err(failure("a second run changes the module".into()));
    }
    let found =
        Dispatch { src, dst_words: INVOCATIONS * RECORD_WORDS, groups: 1, group_size: INVOCATIONS }.run(&output.words);
    match found.iter().zip(&expected).position(|(found, expected)| found != expected) {
        Some(at) => Err(failure(format!("dst[{at}] is {}, not {}", found[at], expected[at]))),
        None => Ok(()),
    }
}

pub fn run(kernel: bool, cases: u32, pipelines: &[Options]) {
    let mut config =
        Config { failure_persistence: None, max_shrink_iters: 400, max_global_rejects: u32::MAX, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_none() {
        config.cases = cases;
    }
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    let inputs = (0..pipelines.len(), prop::collection::vec(any::<u8>(), 64..1500).prop_map(Bytes));
    TestRunner::new(config)
        .run(&inputs, |(pipeline, bytes)| check(&bytes.0, kernel, &pipelines[pipeline]))
        .unwrap_or_else(|error| panic!("{error}"));
}

/// The generator's input. A failure names the module instead of printing this.
struct Bytes(Vec<u8>);

impl std::fmt::Debug for Bytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}
