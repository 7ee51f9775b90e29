//! The private-memory passes on what real compilers make. `tests/files` has the cases written in assembly.

mod support;

use spirv::Op;
use spirv_stow::{ErrorKind, Options, Output, Pass};
use support::{Dispatch, tools};

const ALL: [Pass; 5] =
    [Pass::AssignStorage, Pass::LowerPointers, Pass::FlattenGlobals, Pass::HoistTables, Pass::PromoteArrays];

fn explaining(passes: &[Pass]) -> Options {
    support::opencl::load();
    let mut options = Options::default().with_passes(passes.iter().copied());
    options.explain = true;
    options
}

/// The output, once it is known to be valid and final.
fn checked(input: &[u8], options: &Options) -> Output {
    let output = support::transform(input, options);
    tools::validate(&output.words).unwrap();
    assert!(!support::transform(&output.to_bytes(), options).changed, "a second run changes the module");
    output
}

#[track_caller]
fn assert_says(output: &Output, text: &str) {
    assert!(output.events.iter().any(|event| event.message.contains(text)), "no `{text}` in {:#?}", output.events);
}

fn count(module: &[u32], wanted: Op) -> usize {
    support::instructions(module).filter(|(op, _)| *op == wanted).count()
}

/// A compute shader with 64 invocations in three dimensions, whose `main` gives `dst[i]` from `x = src[i]`.
fn shader(declarations: &str, body: &str, flags: &[&str]) -> Vec<u8> {
    support::opencl::load();
    let source = format!(
        "#version 450
         layout(local_size_x = 4, local_size_y = 8, local_size_z = 2) in;
         layout(binding = 0) buffer Src {{ uint src[]; }};
         layout(binding = 1) buffer Dst {{ uint dst[]; }};
         {declarations}
         void main() {{
           uint i = gl_WorkGroupID.x * 64 + gl_LocalInvocationIndex, x = src[i];
           {body}
         }}"
    );
    support::bytes(&tools::glslang(&source, flags))
}

#[track_caller]
fn assert_computes(output: &Output, expected: impl Fn(u32) -> u32) {
    let dispatch = Dispatch::standard();
    assert_eq!(dispatch.run(&output.words), dispatch.src.iter().map(|&x| expected(x)).collect::<Vec<_>>());
}

#[test]
fn the_benchmark_shaders_lose_their_private_arrays() {
    let options = explaining(&ALL);
    for (name, said) in
        [("histogram", "for 64 lanes"), ("traversal", "for 64 lanes"), ("sort", "for 64 lanes"), ("lookup", "hoisted")]
    {
        let path = |suffix| support::repository(&format!("shaders/private_memory/{name}{suffix}.spv"));
        for suffix in ["", "_kernel"] {
            let output = checked(&std::fs::read(path(suffix)).unwrap(), &options);
            assert_says(&output, said);
            assert!(spirv_stow::report(&output.to_bytes()).unwrap().entry_points[0].stack.bytes < 64);
            assert_eq!(Dispatch::standard().run(&output.words), support::expected(&path("")), "{name}{suffix}");
        }
    }
}

#[test]
fn a_wrapped_kernel_keeps_its_signature() {
    let path = |name| support::repository(&format!("shaders/private_memory/{name}.spv"));
    let output = checked(&std::fs::read(path("histogram_kernel")).unwrap(), &explaining(&[Pass::PromoteArrays]));
    assert_says(&output, "for 64 lanes");
    assert_eq!(Dispatch::standard().run(&output.words), support::expected(&path("histogram")));
}

#[test]
fn every_repaired_case_still_computes_its_values() {
    let options = explaining(&ALL);
    for path in ["shaders/vulkan", "shaders/opencl"].into_iter().flat_map(|folder| support::files(folder, "expected")) {
        let output = checked(&std::fs::read(path.with_extension("spv")).unwrap(), &options);
        assert_eq!(Dispatch::standard().run(&output.words), support::expected(&path), "{}", path.display());
    }
}

#[test]
fn structs_vectors_and_nested_arrays_become_slices() {
    let declarations = "struct Node { uint key; uvec2 links; bool seen; };
        void swap(inout Node nodes[3], uint a) { Node first = nodes[0]; nodes[0] = nodes[a]; nodes[a] = first; }";
    let body = "Node nodes[3];
        uint grid[2][3];
        for (uint n = 0; n < 3; n++) nodes[n] = Node(x + n, uvec2(n, x), false);
        for (uint n = 0; n < 6; n++) grid[n / 3][n % 3] = x * n;
        barrier();
        nodes[x % 3].links[x % 2] += 100;
        nodes[x % 3].seen = true;
        swap(nodes, x % 3);
        grid[0] = grid[x % 2];
        barrier();
        dst[i] = nodes[0].key + nodes[0].links.x + nodes[0].links.y + uint(nodes[0].seen) + grid[0][x % 3];";
    for flags in [&[][..], &["--target-env", "vulkan1.3", "-gVS"]] {
        let output = checked(&shader(declarations, body, flags), &explaining(&[Pass::PromoteArrays]));
        assert_says(&output, "moved `nodes` in `main`");
        assert_says(&output, "moved `grid` in `main`");
        assert_computes(&output, |x| (x + x % 3) + (x % 3 + x + 100) + 1 + x * (x % 2 * 3 + x % 3));
    }
}

/// The runner launches kernels in one dimension. So the result's built-ins are replaced by those that
/// each of 24 invocations would see in the kernel's own group.
#[test]
fn each_invocation_of_a_kernel_in_three_dimensions_has_its_own_slice() {
    let input = std::fs::read(support::repository("tests/files/promote_arrays/three_dimensions.txt")).unwrap();
    let output = checked(&input, &explaining(&[Pass::PromoteArrays]));
    assert_says(&output, "for 24 lanes");
    let mut text = output.to_assembly().unwrap();
    for (real, stand_in) in [
        ("LocalSize 2 3 4", "LocalSize 24 1 1"),
        ("OpLoad %v3ulong %local_id", "OpFunctionCall %v3ulong %fold"),
        ("OpLoad %v3ulong %group_size", "OpCopyObject %v3ulong %shape"),
    ] {
        assert!(text.contains(real), "no `{real}` in {text}");
        text = text.replace(real, stand_in);
    }
    let dispatch = Dispatch { src: (100..124).collect(), dst_words: 24, groups: 1, group_size: 24 };
    assert_eq!(dispatch.run(&support::assemble(&text)), dispatch.src);
}

#[test]
fn debug_information_follows_an_array_into_a_vector() {
    let body = "uint local[2] = uint[](x, 5); kept[x % 3] = local[x % 2]; dst[i] = kept[x % 3];";
    let output = checked(&shader("uint kept[3];", body, &["-gVS"]), &explaining(&[Pass::PromoteArrays]));
    assert_says(&output, "made `kept`");
    let report = spirv_stow::report(&output.to_bytes()).unwrap();
    let locals = report.functions[0].variables.iter().filter(|variable| variable.name == "local");
    let found: Vec<_> = locals.chain(&report.globals).map(|found| (&*found.type_name, found.line.as_deref())).collect();
    assert_eq!(found, [("vec2<u32>", Some("a.comp:8")), ("vec3<u32>", Some("a.comp:5"))]);
    assert_computes(&output, |x| [x, 5][x as usize % 2]);
}

#[test]
fn the_most_used_array_gets_what_the_budget_has_left() {
    let body = "uint cold[8], hot[8];
        tile[i % 64] = x;
        cold[x % 8] = 1;
        for (uint n = 0; n < 8; n++) hot[n] = n * x;
        dst[i] = cold[x % 8] + hot[x % 8] + tile[i % 64];";
    let input = shader("shared uint tile[64];", body, &[]);
    let (tile, slices) = (64 * 4, 64 * 8 * 4);
    for (budget, arrays) in [(tile + slices - 1, 0), (tile + slices, 1), (tile + 2 * slices, 2)] {
        let mut options = explaining(&[Pass::PromoteArrays]);
        options.workgroup_budget = Some(budget);
        let output = checked(&input, &options);
        assert_eq!(spirv_stow::report(&output.to_bytes()).unwrap().workgroup().bytes, tile + arrays * slices);
        assert_says(&output, ["left `hot`", "left `cold`", "moved `cold`"][arrays as usize]);
        assert_computes(&output, |x| 1 + x % 8 * x + x);
    }
}

#[test]
fn promotion_says_why_it_leaves_an_array() {
    let used = "a[x] = x; dst[i] = a[i];";
    let specialized = "layout(constant_id = 0) const uint N = 8;";
    let cases = [
        ("", format!("uint a[65]; {used}"), "needs 16640 bytes of Workgroup memory, and `main` has 16384 left"),
        ("", "uint a[8]; a[1] = x; dst[i] = a[1];".into(), "every index is a constant"),
        ("", "uint a[5] = uint[](1, 2, 3, 4, 5); dst[i] = a[x];".into(), "which is for hoist-tables"),
        ("uint a[5] = uint[](1, 2, 3, 4, 5);", "dst[i] = a[x];".into(), "it is a constant table"),
        ("", "uint a[2000], b[2000]; b[x] = x; a = b; dst[i] = a[i];".into(), "more than 1024 of its elements"),
        (specialized, format!("uint a[N]; {used}"), "its size is not fixed"),
        (
            &format!("{specialized} shared uint tile[N];"),
            format!("uint a[8]; tile[0] = x; {used}"),
            "whose size depends on specialization",
        ),
    ];
    for (declarations, body, reason) in cases {
        let output = checked(&shader(declarations, &body, &[]), &explaining(&[Pass::PromoteArrays]));
        assert_says(&output, reason);
        assert!(!output.changed, "{body}");
    }
}

#[test]
fn only_an_array_that_unrolling_would_keep_in_registers_stays() {
    let cases = [
        ("for (uint n = 0; n < 8; n++) a[n] = x;", true),
        ("for (int n = 7; n >= 0; n--) a[7 - n] = x;", true),
        ("for (uint m = 0; m < x; m++) for (uint n = 0; n < 4; n++) a[2 * n] += a[2 * n + 1];", true),
        ("for (uint n = 0; n < 100; n++) a[n % 8] = x;", false),
        ("for (uint n = 0; n < x % 8; n++) a[n] = x;", false),
        ("for (uint n = x % 8; n < 8; n++) a[n] = x;", false),
        ("for (uint n = 0; n < 8; n++) a[(n + x) % 8] = x;", false),
        ("[[dont_unroll]] for (uint n = 0; n < 8; n++) a[n] = x;", false),
        ("[[dont_unroll, dependency_length(2)]] for (uint n = 0; n < 8; n++) a[n] = x;", false),
        ("for (uint n = 0, top = 0; n < 8 && top < 8; n++) if ((x >> n & 1) == 1) a[top++] = x;", false),
        ("uint top = 0; while (top < 7) { a[top++] = x; if (x % 2 == 0) top++; }", false),
    ];
    for (loops, stays) in cases {
        let body = format!("uint a[8]; for (uint n = 0; n < 8; n++) a[n] = n; {loops} dst[i] = a[2];");
        let in_variables =
            shader("#extension GL_EXT_control_flow_attributes : require", &body, &["--target-env", "vulkan1.1"]);
        let in_phis = support::bytes(&tools::optimize(&support::words(&in_variables), &["--ssa-rewrite"]));
        for input in [in_variables, in_phis] {
            let output = checked(&input, &explaining(&[Pass::PromoteArrays]));
            assert_eq!(output.changed, !stays, "{loops}");
            assert_says(&output, if stays { "only short loops index it" } else { "moved `a`" });
        }
    }
}

#[test]
fn variable_pointers_keep_arrays_out_of_workgroup_memory() {
    let plain = shader("", "uint a[8]; a[x % 8] = x; dst[i] = a[x % 8];", &["--target-env", "vulkan1.1"]);
    let text = support::transform(&plain, &Options::default()).to_assembly().unwrap();
    for capability in ["VariablePointers", "VariablePointersStorageBuffer"] {
        let input = text.replace("OpCapability Shader", &format!("OpCapability Shader\nOpCapability {capability}"));
        let mut options = explaining(&ALL);
        let output = checked(input.as_bytes(), &options);
        assert!(!output.changed);
        assert_says(&output, "the module declares variable pointers");
        options.variable_pointers = false;
        for passes in [&ALL[..], &[Pass::PromoteArrays, Pass::LowerPointers]] {
            let output = checked(input.as_bytes(), &options.clone().with_passes(passes.iter().copied()));
            assert_says(&output, "moved `a`");
            assert_computes(&output, |x| x);
        }
    }
}

#[test]
fn a_function_with_255_parameters_cannot_take_the_lane() {
    let parameters: Vec<_> = (0..255).map(|number| format!("uint p{number}")).collect();
    let function = format!("uint f({}) {{ uint a[8]; a[p0] = p1; return a[p2]; }}", parameters.join(", "));
    let input = shader(&function, &format!("dst[i] = f({});", ["x"; 255].join(", ")), &[]);
    let output = checked(&input, &explaining(&[Pass::PromoteArrays]));
    assert_says(&output, "no room for more module-scope variables or parameters");
    assert!(!output.changed);
}

#[test]
fn each_inlined_copy_says_where_it_was_called() {
    let declarations = "uint lane(uint x) { return x + gl_LocalInvocationIndex; }
        uint twice(uint x) { return lane(x) - lane(0); }";
    let output = checked(&shader(declarations, "dst[i] = twice(x);", &["-gVS"]), &explaining(&[Pass::FlattenGlobals]));
    assert_eq!(count(&output.words, Op::Function), 1);
    let lengths = |number| {
        let found = support::instructions(&output.words).filter(|(op, words)| *op == Op::ExtInst && words[3] == number);
        found.map(|(_, words)| words.len() - 4).collect::<Vec<_>>()
    };
    let (inlined_at, function_definition) = (25, 101);
    // The line and the scope; and for the two inner calls, the outer one.
    assert_eq!(lengths(inlined_at), [2, 3, 3]);
    assert_eq!(lengths(function_definition).len(), 1);
    assert_computes(&output, |x| x);
}

/// `main` calls `f0`, and each function calls the next `calls` times. The last has a barrier.
fn call_tree(depth: usize, calls: usize) -> String {
    let mut text = String::from(
        "; Version: 1.3\nOpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %f0 \"main\"\n\
         OpExecutionMode %f0 LocalSize 1 1 1\n",
    );
    text.extend((1..=depth).map(|level| format!("OpName %f{level} \"f{level}\"\n")));
    text += "%void = OpTypeVoid\n%uint = OpTypeInt 32 0\n%c0 = OpConstant %uint 0\n%c2 = OpConstant %uint 2\n\
             %type = OpTypeFunction %void\n";
    for level in 0..=depth {
        let call = |number| format!("%call{level}_{number} = OpFunctionCall %void %f{}\n", level + 1);
        let body = if level == depth {
            "OpControlBarrier %c2 %c2 %c0\n".into()
        } else {
            (0..calls).map(call).collect::<String>()
        };
        text +=
            &format!("%f{level} = OpFunction %void None %type\n%l{level} = OpLabel\n{body}OpReturn\nOpFunctionEnd\n");
    }
    text
}

#[test]
fn growth_past_the_limit_is_refused_with_its_chain() {
    let error = spirv_stow::transform(call_tree(80, 2).as_bytes(), &explaining(&[Pass::FlattenGlobals])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit);
    assert!(error.notes()[0].contains("`main` -> `f1` -> `f2`"), "{error}");
    assert_eq!(error.notes()[1], "`f80` has a barrier");
}

/// Inlining level by level would copy 200 million instructions here.
#[test]
fn a_long_chain_is_copied_once() {
    let options = explaining(&[Pass::FlattenGlobals]).with_validation(spirv_stow::Validation::Off);
    let output = support::transform(call_tree(20_000, 1).as_bytes(), &options);
    assert_eq!([Op::Function, Op::ControlBarrier].map(|op| count(&output.words, op)), [1, 1]);
    assert!(output.words[3] < 200_000, "{} ids were used", output.words[3]);
}
