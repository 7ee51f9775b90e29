//! Generated modules of any size.

use std::fmt::Write;

pub struct Shape {
    pub name: &'static str,
    /// The size at which it has about as many bytes as libclc, 2.6 MB.
    pub like_libclc: usize,
    pub assembly: fn(usize) -> String,
}

/// Each is large in one way, and needs repair: the first in one place, the others throughout.
pub const SHAPES: &[Shape] = &[
    Shape { name: "one fault", like_libclc: 3_600, assembly: one_fault },
    Shape { name: "functions", like_libclc: 15_000, assembly: functions },
    Shape { name: "blocks", like_libclc: 20_000, assembly: blocks },
    Shape { name: "variables", like_libclc: 22_000, assembly: variables },
    Shape { name: "entry points", like_libclc: 18_000, assembly: entry_points },
    Shape { name: "access chains", like_libclc: 130_000, assembly: access_chains },
    Shape { name: "call chain", like_libclc: 32_000, assembly: call_chain },
    Shape { name: "call diamonds", like_libclc: 17_000, assembly: call_diamonds },
    Shape { name: "kernel functions", like_libclc: 15_000, assembly: kernel_functions },
];

/// It needs no repair, and has work for every other pass in each function.
pub const ORDINARY: Shape = Shape { name: "ordinary", like_libclc: 3_600, assembly: ordinary };

pub fn repeat(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut text, number| {
        writeln!(text, "{}", line(number)).unwrap();
        text
    })
}

pub fn shader(entries: &str, globals: &str, functions: &str, variables: &str, body: &str) -> String {
    format!(
        "; Version: 1.3\nOpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\n{entries}
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %words ArrayStride 4\nOpDecorate %Buffer Block\nOpMemberDecorate %Buffer 0 Offset 0
        OpDecorate %dst DescriptorSet 0\nOpDecorate %dst Binding 1
        %void = OpTypeVoid\n%bool = OpTypeBool\n%uint = OpTypeInt 32 0\n%c0 = OpConstant %uint 0\n%c1 = OpConstant %uint 1
        %words = OpTypeRuntimeArray %uint\n%Buffer = OpTypeStruct %words\n%buffer_ptr = OpTypePointer StorageBuffer %Buffer
        %ptr = OpTypePointer Function %uint\n%private_ptr = OpTypePointer Private %uint\n%main_type = OpTypeFunction %void
        %takes_one = OpTypeFunction %void %ptr\n%dst = OpVariable %buffer_ptr StorageBuffer\n%global = OpVariable %private_ptr Private
        {globals}\n{functions}
        %main = OpFunction %void None %main_type\n%start = OpLabel\n%local = OpVariable %ptr Function %c0\n{variables}
        %word = OpAccessChain %ptr %dst %c0 %c0\n%x = OpLoad %uint %word\n%odd = OpIEqual %bool %x %c1
        {body}\nOpReturn\nOpFunctionEnd\n"
    )
}

fn function(number: usize, body: &str) -> String {
    format!(
        "%f{number} = OpFunction %void None %takes_one\n%p{number} = OpFunctionParameter %ptr\n%l{number} = OpLabel\n{body}\nOpReturn\nOpFunctionEnd"
    )
}

fn increment(number: usize, pointer: &str) -> String {
    format!(
        "%a{number} = OpLoad %uint {pointer}\n%b{number} = OpIAdd %uint %a{number} %c1\nOpStore {pointer} %b{number}"
    )
}

fn functions(count: usize) -> String {
    let calls = repeat(count, |n| {
        format!("%x{n} = OpFunctionCall %void %f{n} %word\n%y{n} = OpFunctionCall %void %f{n} %local")
    });
    shader("", "", &repeat(count, |n| function(n, &increment(n, &format!("%p{n}")))), "", &calls)
}

fn blocks(count: usize) -> String {
    let diamond = |n: usize| {
        let (before, next) = (format!("%m{n}"), n + 1);
        format!(
            "OpSelectionMerge %m{next} None\nOpBranchConditional %odd %t{n} %m{next}\n%t{n} = OpLabel\nOpBranch %m{next}\n%m{next} = OpLabel
            %q{next} = OpPhi %ptr %q{n} {before} %word %t{n}\n{}",
            increment(n, &format!("%q{next}"))
        )
    };
    shader(
        "",
        "",
        "",
        "",
        &format!("%q0 = OpCopyObject %ptr %local\nOpBranch %m0\n%m0 = OpLabel\n{}", repeat(count, diamond)),
    )
}

fn variables(count: usize) -> String {
    let slots = repeat(count, |n| format!("%v{n} = OpVariable %slot_ptr Function"));
    let body = repeat(count, |n| {
        format!(
            "%e{n} = OpAccessChain %ptr %dst %c0 %x\nOpStore %v{n} %e{n}\n%q{n} = OpLoad %ptr %v{n}\n{}",
            increment(n, &format!("%q{n}"))
        )
    });
    shader("", "%slot_ptr = OpTypePointer Function %ptr", "", &slots, &body)
}

fn entry_points(count: usize) -> String {
    let entries = repeat(count, |n| format!("OpEntryPoint GLCompute %e{n} \"e{n}\""))
        + &repeat(count, |n| format!("OpExecutionMode %e{n} LocalSize 1 1 1"));
    let entry = |n| {
        format!(
            "%e{n} = OpFunction %void None %main_type\n%s{n} = OpLabel\n%w{n} = OpAccessChain %ptr %dst %c0 %c1\n%x{n} = OpFunctionCall %void %f0 %w{n}\nOpReturn\nOpFunctionEnd"
        )
    };
    shader(&entries, "", &format!("{}\n{}", function(0, &increment(0, "%p0")), repeat(count, entry)), "", "")
}

fn access_chains(count: usize) -> String {
    let steps = repeat(count, |n| format!("%q{} = OpPtrAccessChain %ptr %q{n} %x", n + 1));
    shader("", "", "", "", &format!("%q0 = OpCopyObject %ptr %word\n{steps}{}", increment(0, &format!("%q{count}"))))
}

fn call_chain(depth: usize) -> String {
    let link = |n: usize| {
        function(
            n,
            &if n == 0 { increment(0, "%p0") } else { format!("%x{n} = OpFunctionCall %void %f{} %p{n}", n - 1) },
        )
    };
    let calls = ["%local", "%global", "%word"]
        .map(|argument| format!("{argument}_call = OpFunctionCall %void %f{} {argument}", depth - 1));
    shader("", "", &repeat(depth, link), "", &calls.join("\n"))
}

/// Each function calls the next twice, so that inlining would double the code at every level.
pub fn call_diamonds(depth: usize) -> String {
    let calls =
        |n: usize| format!("%x{n} = OpFunctionCall %void %f{0} %p{n}\n%y{n} = OpFunctionCall %void %f{0} %p{n}", n - 1);
    let link = |n: usize| {
        function(n, &format!("{}\n{}", increment(n, &format!("%p{n}")), if n == 0 { String::new() } else { calls(n) }))
    };
    let calls = ["%local", "%global", "%word"]
        .map(|argument| format!("{argument}_call = OpFunctionCall %void %f{} {argument}", depth - 1));
    shader("", "", &repeat(depth, link), "", &calls.join("\n"))
}

fn ordinary(count: usize) -> String {
    one_fault(count).replace("%word = OpAccessChain %ptr", "%word = OpAccessChain %word_ptr")
}

fn one_fault(count: usize) -> String {
    let decorations = "OpDecorate %lane BuiltIn LocalInvocationIndex\nOpDecorate %Settings Block
        OpMemberDecorate %Settings 0 Offset 0\nOpDecorate %settings DescriptorSet 0\nOpDecorate %settings Binding 2";
    let globals = "%c3 = OpConstant %uint 3\n%c4 = OpConstant %uint 4\n%four = OpTypeArray %uint %c4\n%four_ptr = OpTypePointer Function %four
        %Settings = OpTypeStruct %uint\n%settings_ptr = OpTypePointer Uniform %Settings\n%setting_ptr = OpTypePointer Uniform %uint
        %settings = OpVariable %settings_ptr Uniform\n%input_ptr = OpTypePointer Input %uint\n%lane = OpVariable %input_ptr Input
        %word_ptr = OpTypePointer StorageBuffer %uint\n%maps = OpTypeFunction %uint %uint";
    let constants = repeat(count, |n| {
        format!("%k{n} = OpConstant %uint {}\n%row{n} = OpConstantComposite %four %c1 %k{n} %c3 %c0", n + 5)
    });
    let step = |n: usize| {
        // Every eighth reads a built-in, and so is one to flatten.
        let salt = if n.is_multiple_of(8) { "OpLoad %uint %lane" } else { "OpNot %uint %x#" };
        format!(
            "%f# = OpFunction %uint None %maps\n%x# = OpFunctionParameter %uint\n%entry# = OpLabel
            %table# = OpVariable %four_ptr Function\n%bins# = OpVariable %four_ptr Function\n%sum# = OpVariable %ptr Function %c0
            OpStore %table# %row#\n%salt# = {salt}\n%setting# = OpAccessChain %setting_ptr %settings %c0\n%scale# = OpLoad %uint %setting#
            OpBranch %head#\n%head# = OpLabel\n%i# = OpPhi %uint %c0 %entry# %next# %body#\n%more# = OpULessThan %bool %i# %c4
            OpLoopMerge %done# %body# None\nOpBranchConditional %more# %body# %done#\n%body# = OpLabel
            %from# = OpAccessChain %ptr %table# %i#\n%weight# = OpLoad %uint %from#\n%scaled# = OpIMul %uint %weight# %scale#
            %mixed# = OpBitwiseXor %uint %scaled# %salt#\n%to# = OpAccessChain %ptr %bins# %i#\nOpStore %to# %mixed#
            %old# = OpLoad %uint %sum#\n%new# = OpIAdd %uint %old# %mixed#\nOpStore %sum# %new#\n%next# = OpIAdd %uint %i# %c1\nOpBranch %head#
            %done# = OpLabel\n%bin# = OpBitwiseAnd %uint %x# %c3\n%picked# = OpAccessChain %ptr %bins# %bin#\n%part# = OpLoad %uint %picked#
            %all# = OpLoad %uint %sum#\n%result# = OpISub %uint %all# %part#\nOpReturnValue %result#\nOpFunctionEnd"
        )
        .replace('#', &n.to_string())
    };
    let calls = repeat(count, |n| format!("%y{} = OpFunctionCall %uint %f{n} %y{n}", n + 1));
    let body = format!("%y0 = OpNot %uint %x\n{calls}OpStore %word %y{count}");
    shader("", &format!("{globals}\n{constants}"), &repeat(count, step), "", &body)
        .replace("\"main\"", "\"main\" %lane")
        .replace("LocalSize 1 1 1", &format!("LocalSize 1 1 1\n{decorations}"))
}

fn kernel_functions(count: usize) -> String {
    let functions = repeat(count, |n| function(n, &increment(n, &format!("%p{n}"))));
    let calls =
        repeat(count, |n| format!("%x{n} = OpFunctionCall %void %f{n} %word\n%y{n} = OpFunctionCall %void %f{n} %own"));
    kernel("", &functions, &calls)
}

pub fn kernel(types: &str, functions: &str, calls: &str) -> String {
    format!(
        "; Version: 1.0\nOpCapability Addresses\nOpCapability Kernel\nOpCapability Int64\nOpCapability GenericPointer\nOpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k \"k\"\n%void = OpTypeVoid\n%uint = OpTypeInt 32 0\n%c1 = OpConstant %uint 1\n%ptr = OpTypePointer Generic %uint
        %global_ptr = OpTypePointer CrossWorkgroup %uint\n%private_ptr = OpTypePointer Function %uint\n%takes_one = OpTypeFunction %void %ptr
        %kernel_type = OpTypeFunction %void %global_ptr\n{types}\n{functions}
        %k = OpFunction %void None %kernel_type\n%dst = OpFunctionParameter %global_ptr\n%start = OpLabel\n%local = OpVariable %private_ptr Function %c1
        %word = OpPtrCastToGeneric %ptr %dst\n%own = OpPtrCastToGeneric %ptr %local\n{calls}OpReturn\nOpFunctionEnd\n"
    )
}

/// Each level passes its `width` pointers on in two orders, so that there are `width!` tuples to clone for.
/// Adds one to `dst[k]` each time that the last function's first pointer is to it.
pub fn permutations(width: usize, depth: usize) -> String {
    let targets =
        repeat(width, |k| format!("%k{k} = OpConstant %uint {}\n%g{k} = OpVariable %pair_ptr Private %zeros", k + 2));
    let globals = format!(
        "%two = OpConstant %uint 2\n%pair = OpTypeArray %uint %two\n%zeros = OpConstantNull %pair\n%pair_ptr = OpTypePointer Private %pair\n%takes_all = OpTypeFunction %void {}\n{targets}",
        "%ptr ".repeat(width)
    );
    let level = |n: usize| {
        let arguments =
            |order: &dyn Fn(usize) -> usize| (0..width).map(|k| format!("%p{n}_{} ", order(k))).collect::<String>();
        let body = match n {
            0 => increment(0, "%p0_0"),
            _ => format!(
                "%x{n} = OpFunctionCall %void %f{0} {1}\n%y{n} = OpFunctionCall %void %f{0} {2}",
                n - 1,
                arguments(&|k| (k + 1) % width),
                arguments(&|k| if k < 2 { 1 - k } else { k })
            ),
        };
        format!(
            "%f{n} = OpFunction %void None %takes_all\n{}%l{n} = OpLabel\n{body}\nOpReturn\nOpFunctionEnd",
            repeat(width, |k| format!("%p{n}_{k} = OpFunctionParameter %ptr"))
        )
    };
    let chains = repeat(width, |k| format!("%e{k} = OpAccessChain %ptr %g{k} %c1"));
    let results = repeat(width, |k| {
        format!("%i{k} = OpISub %uint %k{k} %two\n%o{k} = OpAccessChain %ptr %dst %c0 %i{k}\nOpCopyMemory %o{k} %e{k}")
    });
    let call =
        format!("%all = OpFunctionCall %void %f{depth} {}", (0..width).map(|k| format!("%e{k} ")).collect::<String>());
    shader("", &globals, &repeat(depth + 1, level), "", &format!("{chains}{call}\n{results}"))
}
