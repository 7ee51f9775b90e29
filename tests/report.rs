//! The report, as a library and as a command.

mod support;

use serde_json::{Value, json};
use spirv_stow::report::{Emulated, Function, Report, Storage, Variable};
use std::process::{Command, Output};
use support::{Dispatch, tools};

const SOURCE: &str = "#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 8, local_size_y = 4) in;
layout(binding = 0) buffer Data { uint data[]; };
layout(constant_id = 0) const uint N = 10;
struct Ray { vec3 origin; float reach; bool hit; };
shared vec4 tile[16];
shared uint unused[100];
uint history[6];
uint pure() { return data[0]; }
uint pick(uint list[8]) { return list[data[1]]; }
uint deep() {
  uint big[100];
  big[3] = pure();
  return big[3];
}
uint wide() {
  uint sized[N];
  sized[data[2]] = history[data[3]];
  return uint(uint64_t(data[4]) / uint64_t(sized[0])) + uint(sqrt(double(data[5]))) + data[6] / data[7];
}
uint between() { return deep(); }
void main() {
  uint list[8];
  Ray ray = Ray(vec3(0), 1, false);
  tile[0].x = ray.reach;
  data[0] = pick(list) + wide() + between();
}";

fn module(flags: &[&str]) -> Vec<u8> {
    support::bytes(&tools::glslang(SOURCE, flags))
}

fn function<'r>(report: &'r Report, name: &str) -> &'r Function {
    report.functions.iter().find(|function| function.name.split('(').next() == Some(name)).unwrap()
}

fn variable<'r>(variables: &'r [Variable], name: &str) -> &'r Variable {
    variables.iter().find(|variable| variable.name == name).unwrap()
}

fn command(arguments: &[&str], input: &[u8]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spirv-stow"));
    tools::pipe(command.current_dir(support::repository("")).arg("report").args(arguments), input)
}

fn text(bytes: &[u8]) -> &str {
    std::str::from_utf8(bytes).unwrap()
}

#[test]
fn sizes_are_those_of_sizeof_in_opencl_c() {
    let bytes = std::fs::read(support::repository("shaders/private_memory/sizes_kernel.spv")).unwrap();
    let report = spirv_stow::report(&bytes).unwrap();
    let names = ["padded", "packed", "nested", "either", "triples", "colours", "flags", "pointers", "grid"];
    let locals = names.map(|name| variable(&function(&report, "k").variables, name).size.bytes);
    let found: Vec<u32> = locals.into_iter().chain([report.workgroup().bytes]).map(|bytes| bytes as u32).collect();
    let dispatch = Dispatch { src: vec![0], dst_words: found.len(), groups: 1, group_size: 1 };
    assert_eq!(found, dispatch.run(&support::words(&bytes)));
    assert_eq!(variable(&function(&report, "k").variables, "nested").line.as_deref(), Some("./sizes.cl:13"));
}

#[test]
fn functions_say_why_they_need_private_memory() {
    let report = spirv_stow::report(&module(&[])).unwrap();
    assert!(!function(&report, "pure").needs_private_memory && !function(&report, "pick").needs_private_memory);
    let between = function(&report, "between");
    assert!(between.needs_private_memory);
    assert_eq!((between.frame.bytes, between.stack.bytes), (0, 400));
    assert_eq!(between.needy_callees, [function(&report, "deep").id]);
    assert_eq!(function(&report, "wide").emulated, [Emulated::IntegerDivision, Emulated::SquareRoot]);
    assert_eq!(function(&report, "wide").private_globals, [variable(&report.globals, "history").id]);

    let uses = |owner, name| {
        let found = variable(&function(&report, owner).variables, name);
        (found.size.bytes, found.indexed_dynamically, found.escapes, found.accessed_as_struct)
    };
    assert_eq!(uses("deep", "big"), (400, false, false, false));
    assert_eq!(uses("wide", "sized"), (40, true, false, false));
    assert_eq!(uses("main", "ray"), (32, false, false, true));
    assert_eq!(uses("main", "list"), (32, false, false, false));
    // glslang passes a copy, which the callee indexes.
    assert_eq!(uses("main", "param"), (32, true, true, false));
}

#[test]
fn an_entry_point_adds_its_globals_to_its_deepest_chain() {
    let report = spirv_stow::report(&module(&[])).unwrap();
    let [entry] = &report.entry_points[..] else { panic!("one entry point") };
    assert_eq!(entry.chain, ["main", "between", "deep"].map(|name| function(&report, name).id));
    assert_eq!([entry.private_globals, entry.stack, entry.private].map(|size| size.bytes), [24, 96 + 400, 520]);
    assert_eq!((entry.workgroup.bytes, entry.group_size, &*entry.stage), (256, Some([8, 4, 1]), "GLCompute"));
    assert_eq!(variable(&report.globals, "tile").storage, Storage::Workgroup);
    // A large enough `N` makes `wide` the deepest.
    assert!(entry.private.specialized && !entry.workgroup.specialized && !function(&report, "deep").stack.specialized);
}

#[test]
fn lines_come_from_either_kind_of_debug_information() {
    for (flags, line) in [(&[][..], None), (&["-g"], Some("a.comp:14")), (&["-gVS"], Some("a.comp:13"))] {
        let report = spirv_stow::report(&module(flags)).unwrap();
        assert_eq!(variable(&function(&report, "deep").variables, "big").line.as_deref(), line, "{flags:?}");
    }
}

#[test]
fn the_table_has_the_worst_first_and_marks_specialized_sizes() {
    let output = command(&["-"], &module(&[]));
    assert!(output.status.success() && output.stderr.is_empty());
    let table = text(&output.stdout);
    let places = ["~520  ████████████████", "main -> between( -> deep(", "\nmain ", "\ndeep(", "\nwide(", "~ depends"];
    places
        .into_iter()
        .fold(table, |rest, place| rest.split_once(place).unwrap_or_else(|| panic!("{place}:\n{table}")).1);
    assert!(!table.contains("pure("));
}

#[test]
fn limits_name_the_culprits() {
    let input = module(&[]);
    assert!(command(&["-", "--max-private=520", "--max-workgroup=256"], &input).status.success());
    for (flag, message, culprit) in [
        ("--max-private=519", "needs ~520 bytes of private memory, over the limit of 519", "`big` in `deep(`"),
        ("--max-workgroup=255", "needs 256 bytes of Workgroup memory, over the limit of 255", "`tile`"),
    ] {
        let output = command(&["-", flag], &input);
        let lines: Vec<_> = text(&output.stderr).lines().collect();
        assert_eq!(output.status.code(), Some(1));
        assert_eq!(lines[0], format!("<stdin>: error[over-limit]: `main` {message}"));
        assert!(lines[1].contains(culprit), "{lines:?}");
    }
}

#[test]
fn json_has_the_documented_fields() {
    let output = command(&["--json", "--max-private=1", "-", "shaders/refuse/no_bytes.spv"], &module(&[]));
    assert_eq!(output.status.code(), Some(1));
    let document: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(
        (&document["schema_version"], &document["refused"]),
        (&json!(1), &json!(["shaders/refuse/no_bytes.spv"]))
    );
    let module = &document["modules"][0];
    assert_eq!(module["entry_points"][0]["private"], json!({"bytes": 520, "specialized": true, "incomplete": false}));
    assert_eq!(module["excesses"][0]["memory"], "private");

    let manual = std::fs::read_to_string(support::repository("docs/private-memory.md")).unwrap();
    let mut pending = vec![&document];
    while let Some(value) = pending.pop() {
        pending.extend(value.as_array().into_iter().flatten());
        for (key, value) in value.as_object().into_iter().flatten() {
            assert!(manual.contains(&format!("`{key}`")), "`{key}` is not documented");
            pending.push(value);
        }
    }
}

#[test]
fn a_folder_is_summed_up() {
    let output = command(&["shaders/private_memory"], &[]);
    let lines: Vec<_> = text(&output.stdout).lines().collect();
    assert!(lines[1].contains("indexable: u32[64]") && lines[1].ends_with("lookup.spv"), "{lines:#?}");
    assert!(lines.iter().any(|line| line.starts_with("9 modules with 9 entry points")));
    assert_eq!(text(&command(&["--each", "shaders/private_memory"], &[]).stdout).matches("Entry point ").count(), 9);
}

const LIBRARY: &str =
    "OpCapability Addresses\nOpCapability Kernel\nOpCapability Linkage\nOpMemoryModel Physical32 OpenCL
OpName %copy \"a\u{1b}[2J\u{9b}b\"
OpDecorate %f LinkageAttributes \"f\" Export
OpDecorate %copy FuncParamAttr ByVal
%void = OpTypeVoid\n%uint = OpTypeInt 32 0\n%Pair = OpTypeStruct %uint %uint\n%ptr = OpTypePointer Function %Pair
%type = OpTypeFunction %void %ptr
%f = OpFunction %void None %type\n%copy = OpFunctionParameter %ptr\n%entry = OpLabel\nOpReturn\nOpFunctionEnd";

#[test]
fn a_library_is_held_to_the_limit_by_its_exports_and_its_names_stay_text() {
    for format in [&[][..], &["--json"]] {
        let output = command(&[&["-", "--max-private=7"], format].concat(), LIBRARY.as_bytes());
        assert!(text(&output.stderr).contains("`f` needs 8 bytes"), "{}", text(&output.stderr));
        assert!([&output.stdout, &output.stderr].iter().all(|stream| !text(stream).contains(['\u{1b}', '\u{9b}'])));
    }
}

#[test]
fn recursion_has_no_deepest_chain() {
    let bytes = std::fs::read(support::repository("shaders/refuse/self_call.spv")).unwrap();
    assert_eq!(spirv_stow::report(&bytes).unwrap_err().code(), "recursion");
}
