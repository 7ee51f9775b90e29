//! Reading then writing gives the same words, and files are taken as people save them.

mod support;

use proptest::prelude::*;
use spirv::Op;
use spirv_stow::{ErrorKind, Options, reencode, transform};

const HEAD: &str = "OpCapability Kernel\nOpCapability Addresses\nOpCapability Linkage\n%std = OpExtInstImport \"OpenCL.std\"\nOpMemoryModel Physical64 OpenCL\n";
const TYPES: &str =
    "%void = OpTypeVoid\n%uint = OpTypeInt 32 0\n%one = OpConstant %uint 1\n%type = OpTypeFunction %void %uint\n";

fn sample(extension: &str) -> Vec<u8> {
    std::fs::read(support::repository(&format!("shaders/vulkan/get_ref.{extension}"))).unwrap()
}

fn repaired(bytes: &[u8]) -> Vec<u32> {
    support::transform(bytes, &Options::default()).words
}

fn refusal(bytes: &[u8]) -> spirv_stow::Diagnostic {
    transform(bytes, &Options::default()).unwrap_err()
}

#[test]
fn real_modules_round_trip() {
    for path in support::files("shaders", "spv").into_iter().filter(|path| !path.parent().unwrap().ends_with("refuse"))
    {
        let words = support::words(&std::fs::read(&path).unwrap());
        assert!(reencode(&words).unwrap() == words, "{}", path.display());
    }
}

#[test]
fn what_rspirv_cannot_load_round_trips() {
    let bodies = [
        "%file = OpString \"a\"\n{TYPES}OpLine %file 1 1\n%f = OpFunction %void None %type\nOpLine %file 2 1\n%p = OpFunctionParameter %uint\nOpNoLine\n%a = OpLabel\n\
         OpBranch %b\nOpLine %file 3 1\n%b = OpLabel\nOpReturn\nOpNoLine\nOpFunctionEnd\nOpLine %file 4 1\n%g = OpFunction %void None %type\n%q = OpFunctionParameter %uint\nOpFunctionEnd",
        "{TYPES}%v = OpTypeVector %uint 2\n%pair = OpConstantComposite %v %one %one\n%s = OpSpecConstantOp %v VectorShuffle %pair %pair 3 0",
        "{TYPES}%odd = OpTypeInt 24 0\n%c = OpConstant %odd 77\n%long = OpTypeInt 64 0\n%d = OpConstant %long 0x100000001",
        // These start with a constant, or are in no class of the grammar.
        "{TYPES}%layout = OpTypeTensorLayoutNV %one %one",
        "{TYPES}%payload = OpTypeAvcImePayloadINTEL\n%none = OpUndef %payload\n%to_payload = OpTypePointer Function %payload",
        "{TYPES}%storage = OpTypePipeStorage\n%pipe = OpConstantPipeStorage %storage 4 4 1",
        // spirv-opt closes a debug scope after the last block.
        "{TYPES}%f = OpFunction %void None %type\n%p = OpFunctionParameter %uint\n%a = OpLabel\nOpReturn\n%x = OpExtInst %uint %std clz %one\nOpFunctionEnd",
        // 9999 is no id, and must not be taken for one.
        "{TYPES}%f = OpFunction %void None %type\n%p = OpFunctionParameter %uint\n%a = OpLabel\n%x = OpExtInst %uint %std vloadn %one %p 9999\nOpReturn\nOpFunctionEnd",
    ];
    for body in bodies {
        let words = support::assemble(&format!("{HEAD}{}", body.replace("{TYPES}", TYPES)));
        assert_eq!(reencode(&words).unwrap(), words);
    }
}

/// `get_ref` with other words for its first name.
fn with_name(name: &[u32]) -> Vec<u32> {
    let words = support::words(&sample("spv"));
    let mut module = words[..5].to_vec();
    let mut replaced = false;
    for (op, operands) in support::instructions(&words) {
        let operands = if op == Op::Name && !std::mem::replace(&mut replaced, true) {
            [&operands[..1], name].concat()
        } else {
            operands.into()
        };
        module.push((operands.len() as u32 + 1) << 16 | op as u32);
        module.extend(operands);
    }
    module
}

proptest! {
    #![proptest_config(ProptestConfig { failure_persistence: None, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_bytes_in_a_string_survive(text in prop::collection::vec(1u8.., 0..12), padding in any::<[u8; 3]>()) {
        let bytes: Vec<u8> = text.iter().copied().chain([0]).chain(padding).take((text.len() / 4 + 1) * 4).collect();
        let module = with_name(&support::words(&bytes));
        prop_assert_eq!(reencode(&module).unwrap(), module);
    }

    #[test]
    fn whatever_is_read_is_written_back(changes in prop::collection::vec((1usize..462, prop_oneof![0u32..80, any::<u32>()]), 1..3)) {
        let mut words = support::words(&sample("spv"));
        changes.into_iter().for_each(|(at, word)| words[at] = word);
        prop_assert!(reencode(&words).ok().is_none_or(|written| written == words));
    }
}

#[test]
fn a_module_cut_anywhere_is_refused() {
    let module = sample("spv");
    for length in 0..module.len() {
        assert_eq!(refusal(&module[..length]).kind(), ErrorKind::BadInput, "at {length}");
    }
}

#[test]
fn big_endian_input_gives_the_same_result() {
    let swap = |bytes: &[u8]| bytes.chunks(4).flat_map(|word| word.iter().rev().copied()).collect::<Vec<_>>();
    let clean = repaired(&sample("spv"));
    assert_eq!(repaired(&swap(&sample("spv"))), clean);
    let valid = swap(&support::bytes(&clean));
    assert_eq!(support::transform(&valid, &Options::default()).to_bytes(), valid);
    let text = |bytes: &[u8]| support::transform(bytes, &Options::default()).to_assembly().unwrap();
    assert_eq!(text(&valid), text(&support::bytes(&clean)));
}

#[test]
fn assembly_is_taken_as_editors_save_it() {
    let text = format!("; Version: 1.3\n{}", String::from_utf8(sample("spvasm")).unwrap());
    let (clean, windows) = (repaired(text.as_bytes()), format!("\u{feff}{}", text.replace('\n', "\r\n")));
    assert_eq!(clean[1], 0x0001_0300);
    assert_eq!(repaired(windows.as_bytes()), clean);
    assert_eq!(repaired(&windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), clean);
    assert_eq!(repaired(&windows.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>()), clean);
    assert_eq!(repaired(text.trim_end().as_bytes()), clean);
}

#[test]
fn other_formats_are_named_by_how_they_start() {
    let files: [(&[u8], &str); 4] = [
        (b"#version 450\nvoid main() {}", "#version 450\\n"),
        (b"DXBC\x01\x02\x03\x04", "DXBC\\x01"),
        (b"BC\xc0\xde\x35\x14", "BC\\xc0\\xde"),
        (b"version https://git-lfs.github.com/spec/v1\n", "version https://git-lfs"),
    ];
    for (bytes, start) in files {
        let message = refusal(bytes).to_string();
        assert!(message.contains("is not SPIR-V") && message.contains(start), "{message}");
    }
}

#[test]
fn misplaced_instructions_are_refused_not_moved() {
    for tail in [
        "OpMemoryModel Logical GLSL450",
        "{TYPES}OpName %one \"late\"",
        "{TYPES}%f = OpFunction %void None %type\n%p = OpFunctionParameter %uint\n%a = OpLabel\n%c = OpConstant %uint 2\nOpReturn\nOpFunctionEnd",
    ] {
        assert_eq!(refusal(format!("{HEAD}{}", tail.replace("{TYPES}", TYPES)).as_bytes()).code(), "misplaced");
    }
}

#[test]
fn an_rspirv_module_is_taken_as_it_is() {
    let module = spirv_stow::rspirv::dr::load_bytes(sample("spv")).unwrap();
    assert_eq!(
        spirv_stow::transform_module(&module, &Options::default()).unwrap().words[3..],
        repaired(&sample("spv"))[3..]
    );
}

#[test]
fn bytes_at_any_address_give_the_same_result() {
    let module = sample("spv");
    for offset in 1..4 {
        let buffer = [&[0; 3][..offset], &module].concat();
        assert_eq!(repaired(&buffer[offset..]), repaired(&module));
    }
}
