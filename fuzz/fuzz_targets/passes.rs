//! Mutations of real modules, through every pass and profile, and the report.

#![no_main]

use spirv_stow_fuzz::{check, check_wrapping, mutate::mutate, options, words};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let module = words(bytes);
    let Some(&choice) = module.get(2) else { return };
    if let Ok(output) = check(&module, &options(choice))
        && choice % 5 == 0
    {
        check_wrapping(&output.words);
    }
    if choice % 7 == 0 {
        let _ = spirv_stow::report(bytes);
    }
});

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match mutate(&words(&data[..size]), seed).filter(|module| 4 * module.len() <= max_size && !seed.is_multiple_of(16))
    {
        Some(module) => {
            data.as_chunks_mut().0.iter_mut().zip(&module).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
            4 * module.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
});
