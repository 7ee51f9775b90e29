//! Every sign-sensitive instruction, on types of each width and signedness, against Rust's arithmetic.

use crate::support::{self, Dispatch};
use crate::{assert_computes, check_all, on_vulkan};
use std::fmt::Write;

/// An operand, read both ways.
#[derive(Clone, Copy)]
struct Value {
    u: i128,
    s: i128,
}

#[derive(Clone, Copy)]
struct Inputs {
    a: Value,
    /// Never 0 or -1.
    b: Value,
    /// Less than the width.
    n: i128,
    bits: u32,
}

/// Assembly that defines `$r` from `%a`, `%b` and `%n`, all of type `%T`, and its value.
type Case = (&'static str, fn(Inputs) -> i128);

fn highest_bit(value: i128) -> i128 {
    value.checked_ilog2().map_or(-1, i128::from)
}

#[rustfmt::skip]
const ANY_WIDTH: &[Case] = &[
    ("$r = OpIAdd %T %a %b", |x| x.a.u + x.b.u),
    ("$r = OpISub %T %a %b", |x| x.a.u - x.b.u),
    ("$r = OpIMul %T %a %b", |x| x.a.s * x.b.s),
    ("$r = OpNot %T %a", |x| !x.a.u),
    ("$r = OpSNegate %T %a", |x| -x.a.s),
    ("$r = OpSDiv %T %a %b", |x| x.a.s / x.b.s),
    ("$r = OpSRem %T %a %b", |x| x.a.s % x.b.s),
    ("$r = OpSMod %T %a %b", |x| (x.a.s % x.b.s + x.b.s) % x.b.s),
    ("$r = OpShiftLeftLogical %T %a %n", |x| x.a.u << x.n),
    ("$r = OpShiftRightLogical %T %a %n", |x| x.a.u >> x.n),
    ("$r = OpShiftRightArithmetic %T %a %n", |x| x.a.s >> x.n),
    ("$c = OpSLessThan %bool %a %b; $r = OpSelect %T $c %a %n", |x| if x.a.s < x.b.s { x.a.u } else { x.n }),
    ("$c = OpSGreaterThanEqual %bool %a %b; $r = OpSelect %T $c %a %n", |x| if x.a.s >= x.b.s { x.a.u } else { x.n }),
    ("$c = OpULessThanEqual %bool %a %b; $r = OpSelect %T $c %a %n", |x| if x.a.u <= x.b.u { x.a.u } else { x.n }),
    ("$c = OpUGreaterThan %bool %a %b; $r = OpSelect %T $c %a %n", |x| if x.a.u > x.b.u { x.a.u } else { x.n }),
    ("$r = OpExtInst %T %glsl SMin %a %b", |x| x.a.s.min(x.b.s)),
    ("$r = OpExtInst %T %glsl SMax %a %b", |x| x.a.s.max(x.b.s)),
    ("$r = OpExtInst %T %glsl UMin %a %b", |x| x.a.u.min(x.b.u)),
    ("$r = OpExtInst %T %glsl UMax %a %b", |x| x.a.u.max(x.b.u)),
    ("$r = OpExtInst %T %glsl SAbs %a", |x| x.a.s.abs()),
    ("$r = OpExtInst %T %glsl SSign %a", |x| x.a.s.signum()),
    ("$l = OpNot %T %n; $r = OpExtInst %T %glsl SClamp %a $l %n", |x| x.a.s.clamp(!x.n, x.n)),
    ("$h = OpNot %T %n; $r = OpExtInst %T %glsl UClamp %a %n $h", |x| x.a.u.clamp(x.n, (1 << x.bits) - 1 - x.n)),
    ("$p = OpSMulExtended %Pair %a %b; $r = OpCompositeExtract %T $p 1", |x| (x.a.s * x.b.s) >> x.bits),
    ("$w = OpSConvert %other %a; $r = OpSConvert %T $w", |x| if x.bits == 64 { x.a.s as i32 as i128 } else { x.a.s }),
    ("$w = OpSConvert %other %a; $h = OpShiftRightLogical %other $w %c9; $r = OpSConvert %T $h",
        |x| if x.bits == 64 { i128::from(x.a.s as u32 >> 9) } else { x.a.s >> 9 }),
    ("$w = OpUConvert %other %a; $h = OpShiftRightLogical %other $w %c9; $r = OpSConvert %T $h",
        |x| if x.bits == 64 { i128::from(x.a.s as u32 >> 9) } else { x.a.u >> 9 }),
    ("$l = OpNot %T %n; $f = OpConvertSToF %float $l; $r = OpConvertFToS %T $f", |x| !x.n),
    ("$f = OpConvertUToF %float %a; $c = OpFOrdLessThan %bool $f %zero; $r = OpSelect %T $c %a %n", |x| x.n),
];

#[rustfmt::skip]
const UNSIGNED: &[Case] = &[
    ("$r = OpUDiv %T %a %b", |x| x.a.u / x.b.u),
    ("$r = OpUMod %T %a %b", |x| x.a.u % x.b.u),
    ("$p = OpIAddCarry %Pair %a %b; $r = OpCompositeExtract %T $p 1", |x| (x.a.u + x.b.u) >> x.bits),
    ("$p = OpISubBorrow %Pair %a %b; $r = OpCompositeExtract %T $p 1", |x| (x.a.u < x.b.u).into()),
    ("$p = OpUMulExtended %Pair %a %b; $r = OpCompositeExtract %T $p 1", |x| ((x.a.u as u128 * x.b.u as u128) >> x.bits) as i128),
];

#[rustfmt::skip]
const WORD: &[Case] = &[
    ("$r = OpBitFieldSExtract %T %a %c9 %c9", |x| i128::from((x.a.s as i32) << 14 >> 23)),
    ("$r = OpBitFieldUExtract %T %a %c9 %c9", |x| x.a.u >> 9 & 511),
    ("$c = OpBitCount %Opposite %a; $r = OpBitcast %T $c", |x| x.a.u.count_ones().into()),
    ("$c = OpShiftLeftLogical %Opposite %a %n; $r = OpBitcast %T $c", |x| x.a.u << x.n),
    ("$r = OpExtInst %T %glsl FindUMsb %a", |x| highest_bit(x.a.u)),
    ("$r = OpExtInst %T %glsl FindSMsb %a", |x| highest_bit(x.a.s.max(!x.a.s))),
    ("$r = OpExtInst %T %glsl FindILsb %b", |x| x.b.u.trailing_zeros().into()),
    ("$e = OpNot %T %n; $f = OpExtInst %float %glsl Ldexp %one $e; $r = OpBitcast %T $f", |x| (127 + !x.n) << 23),
];

const HEAD: &str = r#"; Version: 1.3
OpCapability Shader
OpCapability Int8
OpCapability Int16
OpCapability Int64
OpCapability GroupNonUniformArithmetic
%glsl = OpExtInstImport "GLSL.std.450"
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %id
OpExecutionMode %main LocalSize 64 1 1
OpDecorate %id BuiltIn LocalInvocationIndex
OpDecorate %longs ArrayStride 8
OpDecorate %Buffer Block
OpMemberDecorate %Buffer 0 Offset 0
OpDecorate %src DescriptorSet 0
OpDecorate %src Binding 0
OpDecorate %dst DescriptorSet 0
OpDecorate %dst Binding 1
%void = OpTypeVoid
%bool = OpTypeBool
%float = OpTypeFloat 32
%u8 = OpTypeInt 8 0
%s8 = OpTypeInt 8 1
%u16 = OpTypeInt 16 0
%s16 = OpTypeInt 16 1
%u32 = OpTypeInt 32 0
%s32 = OpTypeInt 32 1
%u64 = OpTypeInt 64 0
%s64 = OpTypeInt 64 1
%Pair = OpTypeStruct %T %T
%zero = OpConstant %float 0
%one = OpConstant %float 1
%c9 = OpConstant %u32 9
%subgroup = OpConstant %u32 3
%longs = OpTypeRuntimeArray %u64
%Buffer = OpTypeStruct %longs
%buffer_ptr = OpTypePointer StorageBuffer %Buffer
%long_ptr = OpTypePointer StorageBuffer %u64
%id_ptr = OpTypePointer Input %u32
%main_type = OpTypeFunction %void
%src = OpVariable %buffer_ptr StorageBuffer
%dst = OpVariable %buffer_ptr StorageBuffer
%id = OpVariable %id_ptr Input
"#;

/// Row `k` of either buffer has a 64-bit number for each invocation.
fn module(cases: &[&str], bits: u32, signed: bool) -> Vec<u32> {
    let [ty, opposite] = [signed, !signed].map(|signed| format!("%{}{bits}", if signed { 's' } else { 'u' }));
    let (inward, outward) = if bits == 64 { ("OpBitcast", "OpBitcast") } else { ("OpSConvert", "OpUConvert") };
    let mut text = HEAD.to_owned();
    (0..cases.len().max(3)).for_each(|row| writeln!(text, "%row{row} = OpConstant %u32 {}", 64 * row).unwrap());
    text += "%main = OpFunction %void None %main_type\n%entry = OpLabel\n%i = OpLoad %u32 %id\n";
    let address = |row, buffer| {
        format!(
            "%{buffer}_at{row} = OpIAdd %u32 %i %row{row}\n%{buffer}{row} = OpAccessChain %long_ptr %{buffer} %row0 %{buffer}_at{row}"
        )
    };
    for (row, name) in ["a", "b", "n"].into_iter().enumerate() {
        writeln!(text, "{}\n%in{row} = OpLoad %u64 %src{row}\n%{name} = {inward} %T %in{row}", address(row, "src"))
            .unwrap();
    }
    for (row, code) in cases.iter().enumerate() {
        writeln!(text, "{}", code.replace("; ", "\n").replace('$', &format!("%case{row}_"))).unwrap();
        writeln!(text, "%out{row} = {outward} %u64 %case{row}_r\n{}\nOpStore %dst{row} %out{row}", address(row, "dst"))
            .unwrap();
    }
    text += "OpReturn\nOpFunctionEnd\n";
    let other = if bits == 64 { "%u32" } else { "%u64" };
    support::assemble(&text.replace("%T", &ty).replace("%Opposite", &opposite).replace("%other", other))
}

fn inputs(bits: u32) -> Vec<Inputs> {
    let value = |raw: i128| Value { u: raw & ((1 << bits) - 1), s: raw << (128 - bits) >> (128 - bits) };
    let least = -1i128 << (bits - 1);
    let firsts = [0, 1, -1, least, !least, least + 1, -77, 0x6a09_e667_f3bc_c909];
    let seconds = [1, 2, -2, 7, -7, least, !least, 0xbb67_ae85_84ca_a73b];
    (0..64)
        .map(|i| Inputs {
            a: value(firsts[i % 8]),
            b: value(seconds[i / 8]),
            n: (i as i128 * 5) % i128::from(bits),
            bits,
        })
        .collect()
}

fn words(values: impl Iterator<Item = i128>) -> Vec<u32> {
    values.flat_map(|value| [value as u32, (value >> 32) as u32]).collect()
}

fn dispatch(inputs: &[Inputs], cases: usize) -> Dispatch {
    let rows: [fn(&Inputs) -> i128; 3] = [|x| x.a.u, |x| x.b.u, |x| x.n];
    let src = words(rows.into_iter().flat_map(|row| inputs.iter().map(row)));
    Dispatch { src, dst_words: 2 * inputs.len() * cases, groups: 1, group_size: inputs.len() }
}

/// Against Vulkan, since the driver chooses the size of a subgroup.
#[test]
fn opcodes_decide_signedness_in_subgroups() {
    let cases = [
        "$r = OpGroupNonUniformSMin %T %subgroup Reduce %a",
        "$r = OpGroupNonUniformSMax %T %subgroup Reduce %a",
        "$r = OpGroupNonUniformUMin %T %subgroup Reduce %a",
        "$r = OpGroupNonUniformUMax %T %subgroup Reduce %a",
    ];
    let dispatch = dispatch(&inputs(32), cases.len());
    for signed in [false, true] {
        // The unsigned ones are valid only for an unsigned type.
        let module = module(&cases[..if signed { 2 } else { 4 }], 32, signed);
        assert_computes(&module, &dispatch, &on_vulkan(&module, &dispatch));
    }
}

#[test]
fn opcodes_decide_signedness() {
    let types = [8, 16, 32, 64].into_iter().flat_map(|bits| [(bits, false), (bits, true)]);
    check_all(types.map(|ty| (format!("{ty:?}"), ty)), |(bits, signed)| {
        let cases = [ANY_WIDTH, if signed { &[] } else { UNSIGNED }, if bits == 32 { WORD } else { &[] }].concat();
        let inputs = &inputs(bits);

        let expected = words(cases.iter().flat_map(|case| inputs.iter().map(|&x| case.1(x) & ((1 << bits) - 1))));
        let (module, dispatch) =
            (module(&Vec::from_iter(cases.iter().map(|case| case.0)), bits, signed), dispatch(inputs, cases.len()));
        // Vulkan leaves the remainders of negative numbers undefined.
        let (found, rows) = (on_vulkan(&module, &dispatch), expected.chunks(128).zip(&cases));
        for (found, (expected, (code, _))) in found.chunks(128).zip(rows) {
            assert!(
                found == expected || code.contains("OpSMod") || code.contains("OpSRem"),
                "Vulkan differs on {code}"
            );
        }
        assert_computes(&module, &dispatch, &expected);
    });
}
