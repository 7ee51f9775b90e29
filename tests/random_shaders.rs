//! Random shaders on lavapipe.

mod support;

use spirv_stow::{Options, Pass};

#[test]
fn shaders_compute_what_the_evaluator_does() {
    use Pass::*;
    support::vulkan::use_current_lavapipe();
    let mut without_variable_pointers = Options::default();
    without_variable_pointers.variable_pointers = false;
    let with = |passes: &[Pass]| Options::default().with_passes(passes.iter().copied());
    let pipelines = [
        Options::default(),
        without_variable_pointers,
        with(&[PrivatizeLocals, AssignStorage, LowerPointers]),
        with(&[LowerPointers, WrapConstantLoads]),
    ];
    support::random::run(false, 300, &pipelines);
}
