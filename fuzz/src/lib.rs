//! The promises that every target checks.

pub mod mutate;
#[path = "../../tests/support/program/mod.rs"]
pub mod program;

use spirv_stow::{Diagnostic, ErrorKind, Options, Output, Pass, Profile, transform_words};

/// Options that together cover every pass and profile.
pub fn options(choice: u32) -> Options {
    use Pass::*;
    let with = |passes: &[Pass]| Options::default().with_passes(passes.iter().copied());
    let mut options = match choice % 12 {
        0..=2 => Options::default(),
        3 => Options::default().with_profile(Profile::Wgpu),
        4 => with(&[AssignStorage]),
        5 => with(&[PrivatizeLocals]),
        6 => with(&[PrivatizeLocals, AssignStorage, LowerPointers]),
        7 => with(&[LowerPointers, WrapConstantLoads]),
        8 => with(&[UnwrapConstantLoads]),
        9 => with(&[LowerPointers, FlattenGlobals]),
        10 => with(&[LowerPointers, HoistTables, PromoteArrays]),
        _ => with(&[AssignStorage, LowerPointers, FlattenGlobals, HoistTables, PromoteArrays]),
    };
    options.variable_pointers = choice % 12 != 1;
    options.explain = choice % 24 >= 12;
    options
}

fn only(passes: &[Pass]) -> Options {
    Options::default().with_passes(passes.iter().copied())
}

/// Transforms a module, and panics if that breaks a promise.
pub fn check(words: &[u32], options: &Options) -> Result<Output, Diagnostic> {
    let output = transform_words(words, options).inspect_err(|error| {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
        if matches!(error.code(), "invalid" | "illegal-pointer")
            && options.variable_pointers
            && options.profile.is_none()
        {
            assert!(transform_words(words, &only(&[])).is_err(), "a valid input gives an invalid output: {error}");
        }
    })?;
    assert!(output.changed || output.words == words, "an unchanged module differs");
    if output.changed {
        let again =
            transform_words(&output.words, options).unwrap_or_else(|error| panic!("a second run refuses: {error}"));
        assert!(again.words == output.words, "a second run changes the module");
    }
    if options.profile == Some(Profile::Wgpu)
        && let Err(error) = output.to_wgsl()
    {
        assert!(matches!(error.code(), "wgsl" | "limit"), "naga takes the module only as SPIR-V: {error}");
    }
    Ok(output)
}

/// Panics unless unwrapping undoes wrapping.
pub fn check_wrapping(valid: &[u32]) {
    let Ok(plain) = check(valid, &only(&[Pass::UnwrapConstantLoads])) else { return };
    let Ok(wrapped) = check(&plain.words, &only(&[Pass::WrapConstantLoads])) else { return };
    let unwrapped =
        transform_words(&wrapped.words, &only(&[Pass::UnwrapConstantLoads])).unwrap_or_else(|error| panic!("{error}"));
    assert!(unwrapped.words == plain.words, "unwrapping does not undo wrapping");
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}
