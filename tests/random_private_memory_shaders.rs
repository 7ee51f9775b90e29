//! Random pointer programs through the private-memory passes, on lavapipe.

mod support;

use spirv_stow::{Options, Pass};

#[test]
fn shaders_compute_what_the_evaluator_does() {
    use Pass::*;
    support::vulkan::use_current_lavapipe();
    let with = |passes: &[Pass]| Options::default().with_passes(passes.iter().copied());
    let mut flattest = with(&[LowerPointers, FlattenGlobals]);
    flattest.flatten_workgroup_users = true;
    let pipelines = [
        with(&[AssignStorage, LowerPointers, FlattenGlobals, HoistTables, PromoteArrays]),
        with(&[LowerPointers, PrivatizeLocals, PromoteArrays]),
        flattest,
    ];
    support::random::run(false, 150, &pipelines);
}
