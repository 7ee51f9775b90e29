//! Wrapping and unwrapping, with and without an optimizer in between.

mod support;

use spirv::Op;
use spirv_stow::{Options, Pass};
use support::{Dispatch, tools};

fn wrap(module: &[u32]) -> Vec<u32> {
    support::run_passes(module, &[Pass::WrapConstantLoads]).words
}

fn unwrap(module: &[u32]) -> Vec<u32> {
    support::run_passes(module, &[Pass::UnwrapConstantLoads]).words
}

fn count(module: &[u32], wanted: Op) -> usize {
    support::instructions(module).filter(|(op, _)| *op == wanted).count()
}

fn read(path: &str) -> Vec<u32> {
    support::words(&std::fs::read(support::repository(path)).unwrap())
}

#[test]
fn unwrapping_gives_back_the_bytes() {
    let mut wrapped_some = 0;
    for path in ["shaders/vulkan", "shaders/opencl"].into_iter().flat_map(|folder| support::files(folder, "spv")) {
        let valid = support::transform(&std::fs::read(&path).unwrap(), &Options::default()).words;
        let wrapped = wrap(&valid);
        tools::validate(&wrapped).unwrap();
        wrapped_some += usize::from(wrapped != valid);
        assert!(wrap(&wrapped) == wrapped && unwrap(&wrapped) == valid, "{}", path.display());
    }
    assert!(wrapped_some >= 10);
}

#[test]
fn wrapped_modules_compute_the_same() {
    for name in ["shaders/vulkan/constant_methods.spv", "shaders/opencl/struct_copy_barrier.spv"] {
        let wrapped = support::run_passes(&read(name), &[Pass::LowerPointers, Pass::WrapConstantLoads]).words;
        assert_eq!(Dispatch::standard().run(&wrapped), support::expected(&support::repository(name)));
    }
}

/// The example in `docs/passes.md`.
#[test]
fn the_fence_keeps_the_optimizer_from_folding_a_table() {
    let module = support::assemble(&std::fs::read_to_string(support::repository("shaders/fence.spvasm")).unwrap());
    let flags = ["-O", "--strip-debug", "--compact-ids"];
    let unprotected = tools::optimize(&module, &flags);
    assert_eq!(count(&unprotected, Op::IMul), 0, "the optimizer multiplies by the table's 1 away");

    let protected = unwrap(&tools::optimize(&wrap(&module), &flags));
    tools::validate(&protected).unwrap();
    assert_eq!(
        (count(&protected, Op::IMul), count(&protected, Op::FunctionCall), count(&protected, Op::Function)),
        (1, 0, 1)
    );
    assert_eq!(Dispatch { src: vec![21], dst_words: 1, groups: 1, group_size: 1 }.run(&protected), [21]);
}

#[test]
fn unwrapping_works_after_loads_are_merged() {
    let source = "#version 460
        layout(local_size_x = 64) in;
        layout(binding = 0) readonly buffer Src { uint src[]; };
        layout(binding = 1) buffer Dst { uint dst[]; };
        layout(binding = 2) uniform Table { uvec4 table[64]; };
        void main() { uint i = gl_GlobalInvocationID.x; dst[i] = src[i] * src[i] + table[1].x + table[1].x + table[i / 4][i % 4]; }";
    let optimized = tools::optimize(&wrap(&tools::glslang(source, &[])), &["-O", "--strip-debug", "--compact-ids"]);
    assert!(count(&optimized, Op::FunctionCall) >= 5);
    let unwrapped = unwrap(&optimized);
    assert_eq!(count(&unwrapped, Op::FunctionCall), 0);
    let (dispatch, table) = (Dispatch::standard(), support::table());
    let expected: Vec<u32> =
        (dispatch.src.iter().zip(&table)).map(|(x, own)| x.wrapping_mul(*x).wrapping_add(2 * table[4] + own)).collect();
    assert_eq!(dispatch.run(&unwrapped), expected);
}

/// These files were written once, and must never be made again: they stand for what users have stored.
#[test]
fn stored_modules_of_format_1_unwrap() {
    assert_eq!(unwrap(&read("tests/stored/format1.wrapped.spv")), read("tests/stored/format1.original.spv"));
    assert_eq!(count(&unwrap(&read("tests/stored/format1.optimized.spv")), Op::Function), 1);
}
