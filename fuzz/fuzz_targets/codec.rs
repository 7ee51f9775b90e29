//! Raw bytes into the reader: what it accepts, it writes back the same.

#![no_main]

use spirv_stow::{Options, Validation};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let options = Options::default().with_passes([]).with_validation(Validation::Off);
    if let Ok(output) = spirv_stow::transform(bytes, &options) {
        let swapped = output.words[0] != spirv::MAGIC_NUMBER;
        let words: Vec<u32> = output.words.iter().map(|&word| if swapped { word.swap_bytes() } else { word }).collect();
        assert!(spirv_stow::reencode(&output.words).unwrap() == words, "reading and writing changes the module");
    }
});
