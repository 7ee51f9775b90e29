//! Compilers' output, against values that spirv-stow had no part in.

use crate::support::{self, Dispatch};
use crate::{adapt, adapt_with, assert_computes, assert_same, check_all, compile, gpu, interface, on_vulkan, options};
use spirv_stow::wgpu::{ResourceKind, SpecValue};
use std::path::{Path, PathBuf};

fn named(paths: Vec<PathBuf>) -> impl Iterator<Item = (String, PathBuf)> {
    paths.into_iter().map(|path| (path.display().to_string(), path))
}

fn read(path: &Path) -> Vec<u32> {
    support::words(&std::fs::read(path).unwrap())
}

fn assert_matches_vulkan(module: &[u32]) {
    let expected = on_vulkan(module, &Dispatch::standard());
    assert!(expected.iter().any(|&word| word != 0), "the shader computes nothing");
    assert_computes(module, &Dispatch::standard(), &expected);
}

#[test]
fn cases_compute_their_expected_values() {
    let cases = ["shaders/wgpu", "shaders/vulkan"].map(|folder| support::files(folder, "expected"));
    check_all(named(cases.concat()), |path| {
        assert_computes(&read(&path.with_extension("spv")), &Dispatch::standard(), &support::expected(&path));
    });
}

/// `SPIRV_STOW_KERNELS` names another folder of modules, which must follow the same convention.
#[test]
fn clspv_kernels_compute_what_vulkan_does() {
    let folder = std::env::var("SPIRV_STOW_KERNELS").unwrap_or("shaders/wgpu/clspv".into());
    check_all(named(support::files(&folder, "spv")), |path| assert_matches_vulkan(&read(&path)));
}

#[test]
fn glsl_shaders_compute_what_vulkan_does() {
    check_all(named(support::files("shaders/wgpu/glsl", "comp")), |path| {
        let source = std::fs::read_to_string(path).unwrap();
        for environment in ["vulkan1.0", "vulkan1.3"] {
            let module = support::tools::glslang(&source, &["--target-env", environment]);
            assert_matches_vulkan(&module);
            assert_matches_vulkan(&support::tools::optimize(&module, &["-O", "--scalar-block-layout"]));
        }
    });
}

/// `SPIRV_STOW_CORPUS` names another folder of modules, of any stage. Those that are refused are skipped.
#[test]
fn what_is_accepted_is_valid_and_final_and_its_wgsl_has_the_same_interface() {
    use wgpu::naga::valid::{Capabilities, ValidationFlags, Validator};
    const NOT_IN_WGSL: [&str; 7] =
        ["Point", "CullDistance", "IsInf", "a fence", "1d_array`", "depth_1d`", "multisampled_2d_array`"];
    let corpus = std::env::var("SPIRV_STOW_CORPUS");
    // The project's own modules all have WGSL.
    let excuses = if corpus.is_ok() { &NOT_IN_WGSL[..] } else { &[] };
    let folder = corpus.unwrap_or("shaders/wgpu/host".into());
    let mut options = options();
    options.wgpu.assume_zero_base = true;
    let paths = support::files(&folder, "spv").into_iter();
    let accepted: Vec<_> = paths.filter(|path| spirv_stow::transform_words(&read(path), &options).is_ok()).collect();
    assert!(!accepted.is_empty());
    check_all(named(accepted), |path| {
        let output = adapt_with(&read(&path), &options);
        let (text, renames) = match output.to_wgsl_with_notices() {
            Ok(written) => written,
            Err(error) => return assert!(excuses.iter().any(|cause| error.message().contains(cause)), "{error}"),
        };
        let spirv = wgpu::naga::front::spv::parse_u8_slice(&output.to_bytes(), &Default::default()).unwrap();
        let wgsl = wgpu::naga::front::wgsl::parse_str(&text).unwrap();
        Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&wgsl).unwrap();
        if renames.is_empty() {
            assert_eq!(interface::describe(&wgsl), interface::describe(&spirv));
        }
    });
}

#[test]
fn a_module_that_needs_nothing_is_unchanged() {
    let module = compile("void main() { uint i = gl_GlobalInvocationID.x; dst[i] = min(src[i], 9u) * 3u; }");
    assert_eq!(adapt(&module).words, module);
}

const SPECIALIZED: &str = "
layout(constant_id = 0) const uint LENGTH = 2u;
layout(constant_id = 1) const int BIAS = -3;
layout(constant_id = 2) const bool FLIP = false;
const int STEP = FLIP ? BIAS / 2 : BIAS >> 1;
const ivec2 PAIR = ivec2(BIAS, STEP);
void main() {
  uint i = gl_GlobalInvocationID.x, cells[LENGTH * 2u + 1u];
  cells[i % LENGTH] = uint(PAIR[i & 1u]);
  dst[i] = cells[i % LENGTH] + 1000u * uint(cells.length());
}";

fn specialized(length: i32, bias: i32, flip: bool) -> Vec<u32> {
    let pair = [bias, if flip { bias / 2 } else { bias >> 1 }];
    (0..256).map(|i| (pair[i & 1] + 1000 * (2 * length + 1)) as u32).collect()
}

#[test]
fn overrides_keep_working() {
    let output = adapt(&compile(SPECIALIZED));
    let fixed: Vec<_> = output.bindings.fixed.iter().map(|fixed| (fixed.id, fixed.value, fixed.is_default)).collect();
    assert_eq!(fixed, [(0, SpecValue::Integer(2), true)]);
    let run = |overrides| gpu::run(gpu::spirv(&output.words), &Dispatch::standard(), overrides);
    assert_same(&run(&[]), &specialized(2, -3, false), "defaults");
    assert_same(&run(&[("1", -77.0), ("2", 1.0)]), &specialized(2, -77, true), "overrides");
}

#[test]
fn spec_values_replace_the_defaults() {
    let mut options = options();
    options.wgpu.spec.extend([(0, SpecValue::Integer(5)), (1, SpecValue::Integer(-9)), (2, SpecValue::Bool(true))]);
    let output = adapt_with(&compile(SPECIALIZED), &options);
    assert_same(&gpu::run(gpu::spirv(&output.words), &Dispatch::standard(), &[]), &specialized(5, -9, true), "--spec");
}

#[test]
fn the_report_and_the_profile_work_out_the_same_lengths() {
    for (length, expected) in
        [("N / 2 + 9", 6), ("N < 0 ? 3 : 5", 3), ("(N >> 1) + 8", 4), ("N % 4 + 1", 2), ("-N ^ 2", 5), ("~N", 6)]
    {
        let module = compile(&format!(
            "layout(constant_id = 0) const int N = -7; shared uint cells[{length}];
             void main() {{ cells[0] = 0u; dst[gl_GlobalInvocationID.x] = cells.length(); }}"
        ));
        assert_computes(&module, &Dispatch::standard(), &[expected; 256]);
        let report = spirv_stow::report(&support::bytes(&module)).unwrap();
        assert_eq!(report.entry_points[0].workgroup.bytes, 4 * u64::from(expected), "{length}");
    }
}

#[test]
fn coherence_stays_only_where_work_groups_can_communicate() {
    let is_coherent = |fence: &str| {
        let module = compile(&format!(
            "layout(binding = 3) buffer Shared {{ coherent uint value; }};
             void main() {{ value = 1u; {fence}; if (atomicAdd(src[0], 1u) == 9u) dst[0] = value; }}"
        ));
        adapt(&module).to_wgsl().unwrap().contains("@coherent")
    };
    assert!(is_coherent("memoryBarrierBuffer()") && !is_coherent("groupMemoryBarrier()"));
}

#[test]
fn clashing_buffers_get_slots_of_their_own() {
    let module = compile(
        "layout(set = 0, binding = 0) uniform Clash { uint scale; };
         void main() { dst[gl_GlobalInvocationID.x] = src[0] * scale; }",
    );
    let resources = adapt(&module).bindings.resources;
    let places: Vec<_> = resources.iter().map(|it| (it.kind, it.old.binding, it.new.binding)).collect();
    use ResourceKind::{StorageBuffer, UniformBuffer};
    assert_eq!(places, [(UniformBuffer, 0, 0), (StorageBuffer, 1, 1), (StorageBuffer, 0, 128)]);
}
