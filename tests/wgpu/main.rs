//! The `wgpu` profile, judged by what the real wgpu computes and draws on lavapipe.

#[path = "../support/mod.rs"]
mod support;

mod command;
mod control_flow;
mod floats;
mod gpu;
mod integers;
mod interface;
mod pointers;
mod refusals;
mod render;
mod shaders;
mod wgsl;

use spirv_stow::{Options, Output, Profile};
use support::Dispatch;

/// Must come before the first use of either Vulkan or wgpu.
fn choose_driver() {
    static CHOICE: std::sync::Once = std::sync::Once::new();
    CHOICE.call_once(support::vulkan::use_current_lavapipe);
}

fn on_vulkan(module: &[u32], dispatch: &Dispatch) -> Vec<u32> {
    choose_driver();
    dispatch.run(module)
}

fn options() -> Options {
    Options::default().with_profile(Profile::Wgpu)
}

/// Adapts a module, and checks what is promised of every result.
fn adapt_with(module: &[u32], options: &Options) -> Output {
    let [output, repeated] = [(); 2].map(|()| support::transform(&support::bytes(module), options));
    support::tools::validate(&output.words).unwrap();
    assert!(repeated.words == output.words, "the output is not repeatable");
    let mut explained = options.clone();
    explained.explain = true;
    let again = support::transform(&output.to_bytes(), &explained);
    assert!(!again.changed, "a second run changes the module: {:#?}", again.events);
    output
}

fn adapt(module: &[u32]) -> Output {
    adapt_with(module, &options())
}

/// Asserts that wgpu computes `expected` from the adapted module, both as SPIR-V and as WGSL.
fn assert_computes(module: &[u32], dispatch: &Dispatch, expected: &[u32]) {
    let output = adapt(module);
    assert_same(&gpu::run(gpu::spirv(&output.words), dispatch, &[]), expected, "SPIR-V");
    let wgsl = output.to_wgsl().unwrap_or_else(|error| panic!("{error}"));
    assert_same(&gpu::run(wgpu::ShaderSource::Wgsl(wgsl.into()), dispatch, &[]), expected, "WGSL");
}

fn assert_same(found: &[u32], expected: &[u32], what: &str) {
    assert_eq!(found.len(), expected.len());
    if let Some(at) = found.iter().zip(expected).position(|(found, expected)| found != expected) {
        panic!("{what}: word {at} is {:#x}, not {:#x}", found[at], expected[at]);
    }
}

/// Runs `check` on every case, and reports all that fail.
fn check_all<T>(cases: impl IntoIterator<Item = (String, T)>, check: impl Fn(T)) {
    let fails =
        |(name, case)| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(case))).err().map(|_| name);
    let failed: Vec<String> = cases.into_iter().filter_map(fails).inspect(|name| eprintln!("failed: {name}")).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

const GLSL_HEAD: &str = "#version 460
layout(local_size_x = 64) in;
layout(set = 0, binding = 0, std430) buffer Src { uint src[]; };
layout(set = 0, binding = 1, std430) buffer Dst { uint dst[]; };
";

/// Compiles a compute shader that has `src` and `dst`.
fn compile(source: &str) -> Vec<u32> {
    support::tools::glslang(&format!("{GLSL_HEAD}{source}"), &["--target-env", "vulkan1.1"])
}

/// How many random cases to run. `SPIRV_STOW_SEEDS` asks for another number.
fn seeds(default: u64) -> u64 {
    std::env::var("SPIRV_STOW_SEEDS").map_or(default, |count| count.parse().unwrap())
}

struct Random(u64);

impl Random {
    fn below(&mut self, bound: u32) -> u32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as u32 % bound
    }
}
