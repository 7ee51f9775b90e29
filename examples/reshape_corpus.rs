//! Turns each module of a corpus into differently shaped modules of equal meaning.
//!
//! `cargo run --example reshape_corpus -- INPUT_FOLDER OUTPUT_FOLDER`

use spirv_stow::Pass::*;
use spirv_stow::{Options, Pass};
use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

const SHAPES: &[(&str, &[Pass])] = &[
    ("plain", &[LowerPointers]),
    ("private", &[LowerPointers, PrivatizeLocals]),
    ("fenced", &[LowerPointers, WrapConstantLoads]),
    ("flat", &[LowerPointers, FlattenGlobals, HoistTables, PromoteArrays]),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folders: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [input, output] = folders.as_slice() else {
        return Err("usage: reshape_corpus INPUT_FOLDER OUTPUT_FOLDER".into());
    };
    fs::create_dir_all(output)?;
    let mut distinct = HashSet::new();
    for entry in fs::read_dir(input)? {
        let path = entry?.path();
        let Some(name) = path.file_stem().filter(|_| path.extension().is_some_and(|extension| extension == "spv"))
        else {
            continue;
        };
        let module = fs::read(&path)?;
        for (shape, passes) in SHAPES {
            match spirv_stow::transform(&module, &Options::default().with_passes(passes.iter().copied())) {
                Ok(result) if distinct.insert(result.words.clone()) => {
                    fs::write(output.join(format!("{}.{shape}.spv", name.display())), result.to_bytes())?
                }
                Ok(_) => {}
                Err(refusal) => eprintln!("{} as {shape}: {}", path.display(), refusal.message()),
            }
        }
    }
    println!("{} distinct modules", distinct.len());
    Ok(())
}
