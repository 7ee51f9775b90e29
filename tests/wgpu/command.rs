//! The profile's flags, and the bindings file.

use crate::support;
use serde_json::{Value, json};
use std::path::Path;
use std::process::{Command, Output};

fn stow(folder: &Path, input: &str, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_spirv-stow"));
    command.current_dir(folder).arg(support::repository(input)).args(arguments).output().unwrap()
}

#[test]
fn bindings_hold_the_kernel_arguments_and_fixed_sizes() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = ["--profile=wgpu", "-o", "k.spv", "--bindings", "k.json", "--spec", "0=32", "--spec", "3=0x20"];
    let output = stow(folder.path(), "shaders/wgpu/host/arguments.spv", &arguments);
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{messages}");
    assert!(messages.contains("constant 1 at its default, 1: it sets the work-group size"), "{messages}");
    let file: Value = serde_json::from_slice(&std::fs::read(folder.path().join("k.json")).unwrap()).unwrap();
    let module = &file["modules"][0];
    assert!(module["fixed"].as_array().unwrap().contains(&json!({ "id": 3, "value": 32, "default": false })));
    let slot = json!({ "set": 0, "binding": 0 });
    assert_eq!(module["resources"][0], json!({ "name": null, "kind": "storage-buffer", "old": slot, "new": slot }));
    assert_eq!(module["kernels"][0]["name"], "scale");
    let arguments = module["kernels"][0]["arguments"].as_array().unwrap();
    for argument in [
        json!({ "kind": "storage-buffer", "name": "data", "ordinal": 0, "set": 0, "binding": 0 }),
        json!({ "kind": "workgroup", "name": "tile", "ordinal": 1, "spec_id": 3, "element_size": 4 }),
        json!({ "kind": "pod-push-constant", "name": "factor", "ordinal": 2, "offset": 0, "size": 4 }),
    ] {
        assert!(arguments.contains(&argument), "{argument} is not in {arguments:#?}");
    }
}

#[test]
fn a_wgsl_output_implies_the_profile() {
    let folder = tempfile::tempdir().unwrap();
    assert!(stow(folder.path(), "shaders/wgpu/pointer_walk.spv", &["-o", "k.wgsl"]).status.success());
    assert!(std::fs::read_to_string(folder.path().join("k.wgsl")).unwrap().contains("@workgroup_size(64, 1, 1)"));
}

#[test]
fn misused_flags_are_wrong_usage() {
    let folder = tempfile::tempdir().unwrap();
    for flags in
        [["--profile=wgpu", "--spec=1"], ["--profile=wgpu", "--spec=1=many"], ["--profile=vulkan", "--spec=1=1"]]
    {
        let output = stow(folder.path(), "shaders/wgpu/pointer_walk.spv", &[&flags[..], &["-o", "k.spv"]].concat());
        assert_eq!(output.status.code(), Some(2), "{flags:?}");
    }
}

#[test]
fn an_entry_point_that_wgsl_must_rename_is_announced() {
    let folder = tempfile::tempdir().unwrap();
    let entries = "OpEntryPoint Fragment %pixel \"main\"\nOpExecutionMode %pixel OriginUpperLeft";
    let function = "%pixel = OpFunction %void None %main_type\n%only = OpLabel\nOpReturn\nOpFunctionEnd";
    let input = folder.path().join("two.spvasm");
    std::fs::write(&input, support::shapes::shader(entries, "", function, "", "")).unwrap();
    let messages = String::from_utf8(stow(folder.path(), input.to_str().unwrap(), &["-o", "k.wgsl"]).stderr).unwrap();
    assert!(messages.contains("notice: the Compute entry point `main` is `main_1` in WGSL"), "{messages}");
    let text = std::fs::read_to_string(folder.path().join("k.wgsl")).unwrap();
    assert!(text.contains("@fragment\nfn main(") && text.contains("(1, 1, 1)\nfn main_1("), "{text}");
}
