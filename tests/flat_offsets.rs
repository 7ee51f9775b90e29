//! Offsets that cross the members of random structs, as clspv writes them, against a flat array of words.

mod support;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use spirv_stow::Options;
use support::{Dispatch, tools};

#[derive(Clone, Debug)]
enum Ty {
    Number(&'static str),
    Array(Box<Ty>, u32),
    Struct(Vec<Ty>),
}

fn structs() -> impl Strategy<Value = Ty> {
    let number = prop::sample::select(&["uint", "int", "float"][..]).prop_map(Ty::Number);
    let any = number.prop_recursive(3, 8, 3, |inner| {
        let array = (inner.clone(), 1u32..4).prop_map(|(element, length)| Ty::Array(element.into(), length));
        prop_oneof![array, prop::collection::vec(inner, 1..4).prop_map(Ty::Struct)]
    });
    let whole = prop::collection::vec(any, 2..4).prop_map(Ty::Struct);
    (whole, 0u32..3).prop_map(|(one, length)| if length == 0 { one } else { Ty::Array(one.into(), length) })
}

/// The indices and type of each number, in order.
fn numbers(ty: &Ty) -> Vec<(String, &'static str)> {
    let parts = match ty {
        Ty::Number(name) => return vec![(String::new(), name)],
        Ty::Array(element, length) => vec![&**element; *length as usize],
        Ty::Struct(members) => members.iter().collect(),
    };
    let within = |(at, part)| numbers(part).into_iter().map(move |(path, name)| (format!(" %c{at}{path}"), name));
    parts.into_iter().enumerate().flat_map(within).collect()
}

/// Declares a type as `name`, and gives its id. `layout` gets the decorations that a buffer needs.
fn declare(ty: &Ty, name: &str, types: &mut String, layout: &mut String) -> String {
    let line = match ty {
        Ty::Number(number) => return format!("%{number}"),
        Ty::Array(element, length) => {
            *layout += &format!("OpDecorate %{name} ArrayStride {}\n", 4 * numbers(element).len());
            format!("OpTypeArray {} %c{length}", declare(element, &format!("{name}_e"), types, layout))
        }
        Ty::Struct(members) => {
            let (mut line, mut offset) = ("OpTypeStruct".to_string(), 0);
            for (at, member) in members.iter().enumerate() {
                *layout += &format!("OpMemberDecorate %{name} {at} Offset {offset}\n");
                line += &format!(" {}", declare(member, &format!("{name}_{at}"), types, layout));
                offset += 4 * numbers(member).len();
            }
            line
        }
    };
    *types += &format!("%{name} = {line}\n");
    format!("%{name}")
}

/// Bits that are an ordinary number as any type.
fn initial(position: usize) -> u32 {
    0x4000_0000 + position as u32
}

/// Fills a variable, copies one number to another by offsets from the first, and leaves all of them in `dst`.
/// An offset that is not given is read from `src`.
fn module(ty: &Ty, class: &str, offsets: [Option<usize>; 2]) -> String {
    let (all, mut types, mut layout, mut code) = (numbers(ty), String::new(), String::new(), String::new());
    let whole = declare(ty, "T", &mut types, &mut layout);
    for name in ["uint", "int", "float"] {
        types += &format!("%to_{name} = OpTypePointer {class} %{name}\n");
    }
    types += &format!("%whole_ptr = OpTypePointer {class} {whole}\n");
    let variable = format!("%v = OpVariable %whole_ptr {class}\n");
    let is_dst = class == "StorageBuffer";
    if !is_dst {
        *(if class == "Function" { &mut code } else { &mut types }) += &variable;
    }
    let (base, layout, contents) = if is_dst { ("%dst %c0", &*layout, &*whole) } else { ("%v", "", "%words") };
    let constants: String = (0..all.len().max(4))
        .map(|at| format!("%c{at} = OpConstant %uint {at}\n%bits{at} = OpConstant %uint {}\n", initial(at)))
        .collect();
    for (at, (path, name)) in all.iter().enumerate() {
        code += &format!("%p{at} = OpAccessChain %to_{name} {base}{path}\n%a{at} = OpBitcast %{name} %bits{at}\n");
        code += &format!("OpStore %p{at} %a{at}\n");
    }
    let first = all[0].1;
    for (at, offset) in offsets.iter().enumerate() {
        code += &format!("%in{at} = OpAccessChain %word_ptr %src %c0 %c{at}\n%x{at} = OpLoad %uint %in{at}\n");
        let by = offset.map_or(format!("%x{at}"), |known| format!("%c{known}"));
        code += &format!("%q{at} = OpPtrAccessChain %to_{first} %p0 {by}\n");
    }
    code += &format!("%moved = OpLoad %{first} %q0\nOpStore %q1 %moved\n");
    for (at, (_, name)) in all.iter().enumerate().filter(|_| !is_dst) {
        code += &format!("%b{at} = OpLoad %{name} %p{at}\n%w{at} = OpBitcast %uint %b{at}\n");
        code += &format!("%out{at} = OpAccessChain %word_ptr %dst %c0 %c{at}\nOpStore %out{at} %w{at}\n");
    }
    format!(
        "; Version: 1.3\nOpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1\n{layout}OpDecorate %words ArrayStride 4
        OpDecorate %In Block\nOpMemberDecorate %In 0 Offset 0\nOpDecorate %Out Block\nOpMemberDecorate %Out 0 Offset 0
        OpDecorate %src DescriptorSet 0\nOpDecorate %src Binding 0\nOpDecorate %dst DescriptorSet 0\nOpDecorate %dst Binding 1
        %void = OpTypeVoid\n%uint = OpTypeInt 32 0\n%int = OpTypeInt 32 1\n%float = OpTypeFloat 32\n{constants}{types}
        %words = OpTypeRuntimeArray %uint\n%In = OpTypeStruct %words\n%Out = OpTypeStruct {contents}
        %in_ptr = OpTypePointer StorageBuffer %In\n%out_ptr = OpTypePointer StorageBuffer %Out
        %word_ptr = OpTypePointer StorageBuffer %uint\n%main_type = OpTypeFunction %void
        %src = OpVariable %in_ptr StorageBuffer\n%dst = OpVariable %out_ptr StorageBuffer
        %main = OpFunction %void None %main_type\n%start = OpLabel\n{code}OpReturn\nOpFunctionEnd"
    )
}

proptest! {
    #![proptest_config(Config { cases: 150, failure_persistence: None, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

    #[test]
    fn an_offset_from_the_first_number_reaches_any_other(
        ty in structs(),
        class in prop::sample::select(&["Function", "Private", "Workgroup", "StorageBuffer"][..]),
        picks: [(prop::sample::Index, bool); 2],
    ) {
        let mut expected: Vec<u32> = (0..numbers(&ty).len()).map(initial).collect();
        let [from, to] = picks.map(|(pick, _)| pick.index(expected.len()));
        expected[to] = expected[from];
        let text = module(&ty, class, [picks[0].1.then_some(from), picks[1].1.then_some(to)]);
        let output = support::transform(text.as_bytes(), &Options::default()).words;
        tools::validate(&output).unwrap();
        let dispatch = Dispatch { src: vec![from as u32, to as u32], dst_words: expected.len(), groups: 1, group_size: 1 };
        prop_assert_eq!(dispatch.run(&output), expected);
    }
}
