//! What naga would misread, or refuse in its own terms, is refused by name.

use crate::support;
use crate::{Random, adapt_with, check_all, compile, options, seeds};
use spirv_stow::wgpu::{SpecValue, StorageFormat};
use spirv_stow::{Diagnostic, ErrorKind, Options};

fn refusal(module: &[u32], options: &Options) -> Diagnostic {
    spirv_stow::transform_words(module, options).expect_err("the module was accepted")
}

#[test]
fn missing_features_are_named() {
    let cases = [
        ("arrays of buffers", "buffer Many { uint word; } many[2]", "many[1].word"),
        ("atomics on images", "layout(r32ui) uniform uimage2D image", "imageAtomicAdd(image, ivec2(0), 1u)"),
        ("texel buffers", "uniform usamplerBuffer texels", "texelFetch(texels, 0).x"),
        ("capability SampledBuffer", "layout(r32ui) uniform uimageBuffer texels", "imageLoad(texels, 0).x"),
        ("number of layers", "uniform sampler2DArray layers", "textureSize(layers, 0).z"),
        ("level other than 0", "uniform sampler2DShadow depth", "textureLod(depth, vec3(0), 2.0)"),
        ("not one constant", "uniform sampler2D image", "textureGatherOffset(image, vec2(0), ivec2(src[0])).x"),
        ("integer images", "uniform usampler2D image", "textureLod(image, vec2(0), 0.0).x"),
    ];
    check_all(cases.map(|case| (case.0.into(), case)), |(feature, declaration, value)| {
        let module = compile(&format!("layout(binding = 3) {declaration}; void main() {{ dst[0] = uint({value}); }}"));
        let error = refusal(&module, &options());
        assert!(error.code() == "wgpu-feature" && error.message().contains(feature), "{error}");
    });
}

#[test]
fn empty_structs_are_refused() {
    let module = support::assemble(
        "; Version: 1.3\nOpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
         OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%type = OpTypeFunction %void\n%Empty = OpTypeStruct
         %ptr = OpTypePointer Function %Empty\n%main = OpFunction %void None %type\n%start = OpLabel
         %empty = OpVariable %ptr Function\n%value = OpLoad %Empty %empty\nOpReturn\nOpFunctionEnd",
    );
    assert!(refusal(&module, &options()).message().contains("without members"));
}

#[test]
fn atomics_on_doubles_are_refused() {
    let module = compile(
        "#extension GL_EXT_shader_atomic_float : require
         layout(binding = 3) buffer Sum { double sum; };
         void main() { atomicAdd(sum, 1.0lf); }",
    );
    assert!(refusal(&module, &options()).message().contains("not 32 bits wide"));
}

#[test]
fn accesses_that_other_work_groups_rely_on_are_refused() {
    let cases = [
        ("queuefamilycoherent buffer Shared { uint value; }", "value"),
        ("nonprivate buffer Shared { uint value; }", "value"),
        ("layout(r32ui) queuefamilycoherent uniform uimage2D image", "imageLoad(image, ivec2(0)).x"),
    ];
    for (declaration, value) in cases {
        let module = compile(&format!(
            "#extension GL_KHR_memory_scope_semantics : require
             #pragma use_vulkan_memory_model
             layout(binding = 3) {declaration};
             void main() {{
               if (atomicLoad(src[0], gl_ScopeQueueFamily, 0, 0) == 0u) return;
               memoryBarrier(gl_ScopeQueueFamily, gl_StorageSemanticsBuffer | gl_StorageSemanticsImage,
                             gl_SemanticsAcquire | gl_SemanticsMakeVisible);
               dst[0] = {value};
             }}"
        ));
        assert!(refusal(&module, &options()).message().contains("beyond the work group"), "{declaration}");
    }
}

#[test]
fn wgsl_never_gets_a_barrier_that_only_some_reach() {
    let wgsl = |body: &str| {
        let functions = "void fence() { memoryBarrierBuffer(); } bool some() { return gl_LocalInvocationIndex < 8u; }";
        adapt_with(&compile(&format!("{functions} void main() {{ {body} }}")), &options()).to_wgsl()
    };
    for body in ["if (some()) memoryBarrierBuffer();", "if (some()) fence();", "if (some()) return; fence();"] {
        assert_eq!(wgsl(body).expect_err(body).code(), "wgsl");
    }
    for body in ["if (some()) dst[0] = 1u; fence();", "for (uint n = 0; n < src[0]; n++) { fence(); barrier(); }"] {
        wgsl(body).expect(body);
    }
}

fn fragment_shader(source: &str) -> Vec<u32> {
    support::tools::glslang(&format!("#version 460\n{source}"), &["--target-env", "vulkan1.3", "-S", "frag"])
}

#[test]
fn sampling_is_kept_or_refused() {
    let shader = |input: &str| {
        fragment_shader(&format!(
            "layout(location = 0) {input}; layout(location = 0) out vec4 colour; void main() {{ colour = vec4(v[1]); }}"
        ))
    };
    for input in ["centroid in vec2 v", "sample in vec2 v", "in Block { centroid float v[2]; }"] {
        assert!(refusal(&shader(input), &options()).message().contains("`centroid` and `sample`"), "{input}");
    }
    let wgsl = adapt_with(&shader("centroid noperspective in vec2 v"), &options()).to_wgsl().unwrap();
    assert!(wgsl.contains("@interpolate(linear, centroid)"), "{wgsl}");
}

#[test]
fn a_storage_format_is_assumed_only_when_asked() {
    let module = compile(
        "layout(binding = 3) writeonly uniform image2D image; void main() { imageStore(image, ivec2(0), vec4(1)); }",
    );
    assert!(refusal(&module, &options()).help().unwrap().contains("--storage-format"));
    let mut options = options();
    options.wgpu.storage_format = Some(StorageFormat::R32Uint);
    assert!(refusal(&module, &options).message().contains("does not suit"));
    options.wgpu.storage_format = Some(StorageFormat::Rgba16Float);
    assert!(adapt_with(&module, &options).to_wgsl().unwrap().contains("texture_storage_2d<rgba16float,write>"));
}

#[test]
fn a_spec_value_must_fit() {
    let module = compile("layout(constant_id = 4) const int N = 1; void main() { dst[0] = N; }");
    for value in [SpecValue::Integer(1 << 31), SpecValue::Float(0.5), SpecValue::Bool(true)] {
        let mut options = options();
        options.wgpu.spec.insert(4, value);
        assert_eq!(refusal(&module, &options).code(), "spec-constant");
    }
}

#[test]
fn a_panic_in_naga_is_a_refusal() {
    let module = compile("shared uvec2 pair; void main() { dst[0] = atomicAdd(pair.y, 1u); }");
    let error = refusal(&module, &options().with_passes([]));
    assert!(error.code() == "naga" && error.message().contains("panics"), "{error}");
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    // Once optimized, each exit nests the rest of the loop one level deeper in naga's statements.
    let exits = "if (src[n] == dst[n]) break; dst[n]++;".repeat(900);
    let module = compile(&format!("void main() {{ for (uint n = 0; n < 9; n++) {{ {exits} }} }}"));
    let text = support::transform(&support::bytes(&module), &Options::default()).to_assembly().unwrap();
    let unmerged: Vec<&str> = text.lines().filter(|line| !line.contains("OpSelectionMerge")).collect();
    let outcome =
        spirv_stow::transform(unmerged.join("\n").as_bytes(), &options().with_validation(spirv_stow::Validation::Off));
    assert!(outcome.unwrap().to_wgsl().is_ok_and(|wgsl| wgsl.matches("break;").count() >= 900));
}

/// The rewrites run before any validation.
#[test]
fn damaged_modules_never_panic() {
    let mut random = Random(1);
    let mut below = |bound: usize| random.below(bound as u32) as usize;
    let options = options().with_validation(spirv_stow::Validation::Off);
    for path in support::files("shaders/wgpu", "spv") {
        let module = support::words(&std::fs::read(&path).unwrap());
        for _ in 0..seeds(100) {
            let mut damaged = module.clone();
            for _ in 0..=below(3) {
                damaged[5 + below(module.len() - 5)] = below(module[3] as usize) as u32;
            }
            if let Err(error) = spirv_stow::transform_words(&damaged, &options).and_then(|output| output.to_wgsl()) {
                assert_ne!(error.kind(), ErrorKind::Internal, "{}: {error}", path.display());
            }
        }
    }
}
