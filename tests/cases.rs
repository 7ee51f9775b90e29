//! The programs in `shaders/`, from real compilers: repaired, validated and run.

mod support;

use spirv::{Capability, Op};
use spirv_stow::{Options, Pass};
use support::{Dispatch, tools};

fn count(module: &[u32], test: impl Fn(Op, &[u32]) -> bool) -> usize {
    support::instructions(module).filter(|(op, operands)| test(*op, operands)).count()
}

/// Checks each module in a folder, and gives it with its result.
fn repair_all(folder: &str, options: &Options) -> Vec<(Vec<u32>, Vec<u32>)> {
    let repair = |path: std::path::PathBuf| {
        println!("{}", path.display());
        let input = std::fs::read(&path).unwrap();
        let output = support::transform(&input, options).words;
        tools::validate(&output).unwrap();
        // `producers/NAME-FLAGS.spv` is another build of `NAME.cl`.
        let name = path.file_stem().unwrap().to_str().unwrap().split('-').next().unwrap();
        assert_eq!(Dispatch::standard().run(&output), support::expected(&support::repository(folder).join(name)));
        assert!(!spirv_stow::transform_words(&output, options).unwrap().changed);
        (support::words(&input), output)
    };
    support::files(folder, "spv").into_iter().map(repair).collect()
}

#[test]
fn shaders_keep_their_functions_and_gain_no_feature() {
    for (input, output) in repair_all("shaders/vulkan", &Options::default()) {
        let kept =
            |op, operands: &[u32]| op == Op::Function && operands[2] & spirv::FunctionControl::DONT_INLINE.bits() != 0;
        assert!(count(&output, kept) >= count(&input, kept));
        assert_eq!(count(&output, |op, _| op == Op::Capability), count(&input, |op, _| op == Op::Capability));
    }
}

#[test]
fn shaders_work_with_every_local_private() {
    let options = Options::default().with_passes([Pass::PrivatizeLocals, Pass::AssignStorage, Pass::LowerPointers]);
    for (_, output) in repair_all("shaders/vulkan", &options) {
        assert_eq!(
            count(&output, |op, operands| op == Op::TypePointer && operands[1] == spirv::StorageClass::Function as u32),
            0
        );
    }
}

#[test]
fn shaders_work_without_variable_pointers() {
    let mut options = Options::default();
    options.variable_pointers = false;
    for (_, output) in repair_all("shaders/vulkan", &options) {
        assert!(!support::declares(&output, Capability::VariablePointers));
    }
}

#[test]
fn kernels_lose_generic_pointers() {
    for (input, output) in repair_all("shaders/opencl", &Options::default()) {
        assert!(
            support::declares(&input, Capability::GenericPointer)
                && !support::declares(&output, Capability::GenericPointer)
        );
    }
}

#[test]
fn a_valid_module_comes_back_byte_for_byte() {
    let input = std::fs::read(support::repository("shaders/vulkan/already_valid.spv")).unwrap();
    assert_eq!(support::transform(&input, &Options::default()).to_bytes(), input);
}

#[test]
fn refusals_name_their_cause() {
    let causes = [
        ("dangling_id", "undefined-id"),
        ("forbidden_store", "read-only-store"),
        ("glsl_source", "not-spirv"),
        ("no_bytes", "not-spirv"),
        ("partial_file", "truncated"),
        ("self_call", "recursion"),
    ];
    for (name, code) in causes {
        let input = std::fs::read(support::repository(&format!("shaders/refuse/{name}.spv"))).unwrap();
        assert_eq!(spirv_stow::transform(&input, &Options::default()).unwrap_err().code(), code);
    }
}

#[test]
fn each_clone_has_its_own_debug_function() {
    let input = std::fs::read(support::repository("shaders/vulkan/call_chain_debug_info.spv")).unwrap();
    let output = support::transform(&input, &Options::default()).words;
    const FUNCTION_DEFINITION: u32 = 101;
    let definitions = support::instructions(&output)
        .filter(|(op, operands)| *op == Op::ExtInst && operands[3] == FUNCTION_DEFINITION);
    let described: std::collections::HashSet<u32> = definitions.map(|(_, operands)| operands[4]).collect();
    // DXC describes every function but its own `main`.
    assert_eq!(described.len(), count(&output, |op, _| op == Op::Function) - 1);
    assert!(described.len() > 4);
}

#[test]
fn a_library_and_its_user_link_after_privatizing() {
    const HEAD: &str = "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450";
    const TYPES: &str = "%void = OpTypeVoid\n%uint = OpTypeInt 32 0\n%ptr = OpTypePointer Function %uint\n%type = OpTypeFunction %void %ptr
        %c0 = OpConstant %uint 0\n%c5 = OpConstant %uint 5";
    let library = format!(
        "{HEAD}\nOpDecorate %add LinkageAttributes \"add\" Export\n{TYPES}
        %add = OpFunction %void None %type\n%p = OpFunctionParameter %ptr\n%1 = OpLabel\n%step = OpVariable %ptr Function %c5
        %a = OpLoad %uint %p\n%b = OpLoad %uint %step\n%sum = OpIAdd %uint %a %b\nOpStore %p %sum\nOpStore %step %c0\nOpReturn\nOpFunctionEnd"
    );
    let user = format!(
        "{HEAD}\nOpEntryPoint GLCompute %main \"main\"\nOpExecutionMode %main LocalSize 1 1 1\nOpDecorate %add LinkageAttributes \"add\" Import
        OpDecorate %Out Block\nOpMemberDecorate %Out 0 Offset 0\nOpDecorate %dst DescriptorSet 0\nOpDecorate %dst Binding 1\n{TYPES}
        %Out = OpTypeStruct %uint\n%out_ptr = OpTypePointer StorageBuffer %Out\n%word_ptr = OpTypePointer StorageBuffer %uint
        %dst = OpVariable %out_ptr StorageBuffer\n%main_type = OpTypeFunction %void
        %add = OpFunction %void None %type\n%p = OpFunctionParameter %ptr\nOpFunctionEnd
        %main = OpFunction %void None %main_type\n%1 = OpLabel\n%total = OpVariable %ptr Function %c5
        %2 = OpFunctionCall %void %add %total\n%3 = OpFunctionCall %void %add %total
        %word = OpAccessChain %word_ptr %dst %c0\nOpCopyMemory %word %total\nOpReturn\nOpFunctionEnd"
    );
    for version in ["1.3", "1.5"] {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [("library.spv", &library), ("user.spv", &user)] {
            let module = support::run_passes(
                &support::assemble(&format!("; Version: {version}\n{text}")),
                &[Pass::PrivatizeLocals],
            );
            std::fs::write(folder.path().join(name), module.to_bytes()).unwrap();
        }
        let link = tools::reference("spirv-link")
            .current_dir(&folder)
            .args(["library.spv", "user.spv", "-o", "linked.spv"])
            .output()
            .unwrap();
        assert!(link.status.success(), "{}", String::from_utf8_lossy(&link.stderr));
        let linked = support::transform(&std::fs::read(folder.path().join("linked.spv")).unwrap(), &Options::default());
        assert!(!linked.changed);
        assert_eq!(Dispatch { src: vec![0], dst_words: 1, groups: 1, group_size: 1 }.run(&linked.words), [15]);
    }
}

#[test]
fn privatizing_changes_pointer_types_at_any_depth() {
    let text = "; Version: 1.3\nOpCapability Shader\nOpCapability Linkage\n%debug = OpExtInstImport \"OpenCL.DebugInfo.100\"\nOpMemoryModel Logical GLSL450
        %name = OpString \"uint\"\n%void = OpTypeVoid\n%uint = OpTypeInt 32 0\n%c2 = OpConstant %uint 2\n%ptr = OpTypePointer Function %uint
        %pair = OpTypeArray %ptr %c2\n%Holder = OpTypeStruct %pair\n%deep = OpTypePointer Private %Holder\n%null = OpConstantNull %ptr
        %type = OpTypeFunction %ptr %deep\n%basic = OpExtInst %void %debug DebugTypeBasic %name %c2 Unsigned
        %described = OpExtInst %void %debug DebugTypePointer %basic Function None";
    let options = Options::default().with_passes([Pass::PrivatizeLocals]).with_validation(spirv_stow::Validation::Off);
    let result = support::transform(text.as_bytes(), &options).to_assembly().unwrap();
    assert!(
        result.contains("OpTypeArray %_ptr_Private_uint") && result.contains("OpConstantNull %_ptr_Private_uint"),
        "{result}"
    );
    assert!(result.contains("Private None") && !result.contains(" Function "), "{result}");
}

#[test]
fn glslang_debug_information_survives_privatizing() {
    let source = "#version 460
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Src { uint src[]; };
        layout(binding = 1) buffer Dst { uint dst[]; };
        void triple(inout uint x) { uint twice = x + x; x += twice; }
        void main() { uint value = src[gl_GlobalInvocationID.x]; triple(value); dst[gl_GlobalInvocationID.x] = value; }";
    for flags in [&["-g"][..], &["-gVS", "--target-env", "vulkan1.3"]] {
        let input = tools::glslang(source, flags);
        assert_eq!(spirv_stow::reencode(&input).unwrap(), input);
        let optimized = tools::optimize(&input, &["--ssa-rewrite", "--merge-blocks"]);
        assert_eq!(support::run_passes(&optimized, &[Pass::LowerPointers]).words, optimized);

        let output = support::run_passes(&input, &[Pass::PrivatizeLocals]).words;
        tools::validate(&output).unwrap();
        let is_debug = |op, _: &[u32]| matches!(op, Op::ExtInst | Op::Line | Op::String);
        assert_eq!(count(&output, is_debug), count(&input, is_debug));
        let dispatch = Dispatch::standard();
        assert_eq!(dispatch.run(&output), dispatch.src.iter().map(|x| 3 * x).collect::<Vec<_>>());
    }
}
