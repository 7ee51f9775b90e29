//! What naga alone would write as WGSL that nothing can read.

use crate::support::{self, Dispatch, shapes};
use crate::{adapt, adapt_with, assert_computes, check_all, compile, gpu, options};
use spirv_stow::Validation;

/// Runs `body` for each `x` of the standard input, as compiled and as optimized.
fn assert_maps(declarations: &str, body: &str, expected: impl Fn(u32) -> u32) {
    let module = compile(&format!(
        "{declarations}
         uint map(uint x) {{ {body} }}
         void main() {{ dst[gl_GlobalInvocationID.x] = map(src[gl_GlobalInvocationID.x]); }}"
    ));
    let dispatch = Dispatch::standard();
    let expected: Vec<u32> = dispatch.src.iter().copied().map(expected).collect();
    assert_computes(&module, &dispatch, &expected);
    assert_computes(&support::tools::optimize(&module, &["--ssa-rewrite"]), &dispatch, &expected);
}

#[test]
fn a_loop_that_only_a_return_leaves() {
    assert_maps("", "for (;;) { if (x % 7u == 0u) return x; x++; }", |x| x.next_multiple_of(7));
}

#[test]
fn a_long_chain_of_operations() {
    let body = format!("return x{};", " - (x >> 3)".repeat(400));
    assert_maps("", &body, |x| x.wrapping_sub(400 * (x >> 3)));
}

#[test]
fn constant_operations_that_are_errors_only_in_wgsl() {
    let body = "uint ones = 0xffffffffu; int big = 0x7fffffff; double third = 1000.0lf / 3.0lf;
                return x + (ones << 4) + uint(big * 2) + uint(third);";
    assert_maps("", body, |x| x.wrapping_add(0xffff_fff0).wrapping_sub(2).wrapping_add(333));
}

#[test]
fn a_table_is_written_once() {
    let numbers: Vec<String> = (0..64).map(|n| format!("{}u", 7000 + n * n)).collect();
    let table = format!("const uint TABLE[64] = uint[]({});", numbers.join(","));
    assert_maps(&table, "return TABLE[x & 63u] + TABLE[x >> 10];", |x| 14000 + (x & 63).pow(2) + (x >> 10).pow(2));
    let module = compile(&format!("{table} void main() {{ dst[0] = TABLE[src[0]] + TABLE[src[1]]; }}"));
    assert_eq!(adapt(&module).to_wgsl().unwrap().matches("7049u").count(), 1);
}

#[test]
fn textures_that_wgsl_lacks_are_refused() {
    let cases = [("sampler1DArray", "ivec2(0)"), ("sampler2DMSArray", "ivec3(0)")];
    check_all(cases.map(|case| (case.0.into(), case)), |(kind, place)| {
        let module = compile(&format!(
            "layout(binding = 3) uniform {kind} image; void main() {{ dst[0] = uint(texelFetch(image, {place}, 0).x); }}"
        ));
        let error = adapt(&module).to_wgsl().unwrap_err();
        assert!(error.code() == "wgsl" && error.to_string().contains("_array"), "{error}");
    });
}

#[test]
fn only_without_validation_is_wgsl_written_that_wgpu_cannot_load() {
    let numbers: Vec<String> = (0..3000).map(|n| format!("{n}u")).collect();
    let module =
        compile(&format!("const uint T[] = uint[]({}); void main() {{ dst[0] = T[src[0]]; }}", numbers.join(",")));
    assert!(adapt(&module).to_wgsl().unwrap_err().message().contains("2047 elements"));
    let unchecked = adapt_with(&module, &options().with_validation(Validation::Off));
    assert!(unchecked.to_wgsl().unwrap().contains("2998u, 2999u)"));
}

#[test]
fn a_function_that_would_take_minutes_to_load_is_refused() {
    let types = "%length = OpConstant %uint 2000\n%Long = OpTypeArray %uint %length\n%v0 = OpConstantNull %Long";
    let inserts = shapes::repeat(100, |n| format!("%v{} = OpCompositeInsert %Long %x %v{n} {n}", n + 1));
    let module = support::assemble(&shapes::shader("", types, "", "", &inserts));
    assert_eq!(adapt(&module).to_wgsl().unwrap_err().code(), "limit");
}

#[test]
fn many_exits_from_one_loop() {
    let exits = shapes::repeat(200, |n| {
        format!(
            "%b{n} = OpLabel\n%old{n} = OpLoad %uint %word\n%new{n} = OpIAdd %uint %old{n} %c1\nOpStore %word %new{n}
             %done{n} = OpIEqual %bool %new{n} %last\nOpBranchConditional %done{n} %merge %b{}",
            n + 1
        )
    });
    let body = format!(
        "OpBranch %head\n%head = OpLabel\nOpLoopMerge %merge %b200 None\nOpBranch %b0
         {exits}%b200 = OpLabel\nOpBranch %head\n%merge = OpLabel"
    );
    let module = support::assemble(&shapes::shader("", "%last = OpConstant %uint 350", "", "", &body));
    assert_computes(&module, &Dispatch { dst_words: 1, groups: 1, ..Dispatch::standard() }, &[350]);
}

/// A module whose entry point number `n` writes `n + 1`. Its buffer and functions are named like the first.
fn entry_points(names: &[&str]) -> Vec<u32> {
    let each = |line: &dyn Fn(usize) -> String| shapes::repeat(names.len(), line);
    let entries = each(&|n| format!("OpEntryPoint GLCompute %f{n} \"{}\"", names[n]))
        + &each(&|n| format!("OpExecutionMode %f{n} LocalSize 1 1 1"));
    let labels = each(&|n| format!("OpName %f{n} \"{}\"", names[0]))
        + &format!("OpName %Buffer \"{0}\"\nOpName %dst \"{0}\"\nOpDecorate %words", names[0]);
    let functions = each(&|n| {
        format!(
            "%f{n} = OpFunction %void None %main_type\n%l{n} = OpLabel\n%p{n} = OpAccessChain %ptr %dst %c0 %c0
             OpStore %p{n} %k{n}\nOpReturn\nOpFunctionEnd"
        )
    });
    let constants = each(&|n| format!("%k{n} = OpConstant %uint {}", n + 1));
    support::assemble(&shapes::shader(&entries, &constants, &functions, "", "").replace("OpDecorate %words", &labels))
}

#[test]
fn entry_points_keep_their_names() {
    let kept = ["blur", "blur_", "blur_1", "blur_2", "blur_4", "conv3x3", "a__b", "filter_", "type_1", "global"];
    let renamed = [("filter", "filter_1"), ("min", "min_"), ("ns::k", "ns_k"), ("2d", "d")];
    let names: Vec<_> = kept.map(|name| (name, name)).into_iter().chain(renamed).collect();
    let module = entry_points(&names.iter().map(|name| name.0).collect::<Vec<_>>());
    let (text, notices) = adapt(&module).to_wgsl_with_notices().unwrap();
    let dispatch = Dispatch { dst_words: 1, groups: 1, ..Dispatch::standard() };
    for (number, (_, name)) in (1..).zip(names) {
        let source = wgpu::ShaderSource::Wgsl(text.as_str().into());
        assert_eq!(gpu::run_entry_point(source, Some(name), &dispatch, &[]), [number], "{name}");
    }
    assert_eq!(notices.len(), renamed.len());
    for (notice, (old, new)) in notices.iter().zip(renamed) {
        assert!(notice.message.contains(&format!("`{old}` is `{new}`")), "{notice:?}");
    }
}
