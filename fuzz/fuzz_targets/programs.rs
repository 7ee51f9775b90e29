//! Generated pointer programs. Each has a meaning, so none may be refused.

#![no_main]

use spirv_stow::{Options, Validation};
use spirv_stow_fuzz::{check, check_wrapping, options, program::Program};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((&[kind, choice], bytes)) = bytes.split_first_chunk() else { return };
    let program = Program::generate(bytes, kind % 3 == 0);
    if program.evaluate().is_none() {
        return;
    }
    let as_given = Options::default().with_passes([]).with_validation(Validation::Off);
    let module = spirv_stow::transform(program.to_assembly().as_bytes(), &as_given).unwrap().words;
    let repaired = check(&module, &Options::default()).unwrap_or_else(|error| panic!("{error}"));
    // These may not apply, but must keep the promises if they do.
    let _ = check(if kind % 2 == 0 { &module } else { &repaired.words }, &options(choice.into()));
    if choice % 5 == 0 {
        check_wrapping(&repaired.words);
    }
});
