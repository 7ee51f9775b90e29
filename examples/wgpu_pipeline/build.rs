//! Compiles every shader in `shaders/` for wgpu, and writes `shaders.rs` with a module for each.
//!
//! GLSL goes through `glslang`; `*.spv` from any other compiler is taken as it is. Needs `glslang`
//! and `spirv-val` on PATH.

use spirv_stow::wgpu::SpecValue;
use spirv_stow::{Options, Profile};
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// WebGPU needs this at compile time. Each shader takes it from specialization constant 0.
const GROUP_SIZE: u32 = 64;

fn compile(source: &Path, out: &Path) -> Result<Option<Vec<u8>>, Box<dyn Error>> {
    match source.extension().and_then(|extension| extension.to_str()) {
        Some("spv") => Ok(Some(fs::read(source)?)),
        Some("comp" | "vert" | "frag") => {
            let compiled = out.join("compiled.spv");
            let mut glslang = Command::new("glslang");
            glslang.args(["-V", "--target-env", "vulkan1.3", "-o"]).arg(&compiled).arg(source);
            if !glslang.status().map_err(|error| format!("cannot run glslang: {error}"))?.success() {
                return Err(format!("glslang refused {}", source.display()).into());
            }
            Ok(Some(fs::read(compiled)?))
        }
        _ => Ok(None),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=shaders");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut options = Options::default().with_profile(Profile::Wgpu);
    options.wgpu.spec.insert(0, SpecValue::Integer(GROUP_SIZE.into()));

    let mut sources = fs::read_dir("shaders")?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    sources.sort();
    let mut code = format!("pub const GROUP_SIZE: u32 = {GROUP_SIZE};\n");
    for source in sources {
        let Some(module) = compile(&source, &out)? else { continue };
        let output =
            spirv_stow::transform(&module, &options).unwrap_or_else(|error| panic!("{}: {error}", source.display()));
        let name = source.file_name().unwrap_or_default().to_string_lossy().replace(['.', '-'], "_");
        writeln!(code, "pub mod {name} {{\n    pub const WORDS: &[u32] = &{:?};", output.words)?;
        // Bindings can move, so the program takes them from here.
        for resource in &output.bindings.resources {
            if let Some(name) = &resource.name {
                let name = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                writeln!(code, "    pub const {name}: u32 = {};", resource.new.binding)?;
            }
        }
        code += "}\n";
    }
    Ok(fs::write(out.join("shaders.rs"), code)?)
}
