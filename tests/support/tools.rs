//! The programs that `scripts/setup` installs.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

pub fn installed(path: &str) -> PathBuf {
    let root = std::env::var_os("SPIRV_STOW_TOOLS")
        .map_or_else(|| std::env::home_dir().unwrap().join(".cache/spirv-stow"), PathBuf::from);
    let path = root.join(path);
    assert!(path.exists(), "{} is missing: run scripts/setup", path.display());
    path
}

/// A program of SPIRV-Tools 2026.4, or glslang.
pub fn reference(program: &str) -> Command {
    Command::new(installed(&format!("spirv/bin/{program}")))
}

pub fn pipe(command: &mut Command, input: &[u8]) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    })
}

/// The oldest environment that holds the module.
pub fn environment(module: &[u32]) -> String {
    let minor = (module[1] >> 8 & 0xff) as usize;
    if super::is_kernel(module) || super::declares(module, spirv::Capability::Linkage) {
        return format!("spv1.{minor}");
    }
    ["vulkan1.0", "vulkan1.1", "vulkan1.1", "vulkan1.1", "vulkan1.1spv1.4", "vulkan1.2", "vulkan1.3"][minor].into()
}

/// The verdict of SPIRV-Tools 2026.4.
pub fn validate(module: &[u32]) -> Result<(), String> {
    let flags = [
        "--scalar-block-layout",
        "--workgroup-scalar-block-layout",
        "--allow-localsizeid",
        "--target-env",
        &environment(module),
        "-",
    ];
    let output = pipe(reference("spirv-val").args(flags), &super::bytes(module));
    if output.status.success() {
        Ok(())
    } else {
        Err(format!("spirv-val: {}", String::from_utf8_lossy(&output.stderr)))
    }
}

pub fn optimize(module: &[u32], flags: &[&str]) -> Vec<u32> {
    let mut command = reference("spirv-opt");
    let output = pipe(
        command.arg(format!("--target-env={}", environment(module))).args(flags).args(["-", "-o", "-"]),
        &super::bytes(module),
    );
    assert!(output.status.success(), "spirv-opt: {}", String::from_utf8_lossy(&output.stderr));
    super::words(&output.stdout)
}

/// Compiles a GLSL compute shader.
pub fn glslang(source: &str, flags: &[&str]) -> Vec<u32> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.comp"), source).unwrap();
    let output =
        reference("glslang").current_dir(&folder).args(["-V", "a.comp", "-o", "a.spv"]).args(flags).output().unwrap();
    assert!(output.status.success(), "glslang: {}", String::from_utf8_lossy(&output.stdout));
    super::words(&std::fs::read(folder.path().join("a.spv")).unwrap())
}
