//! Random pointer programs through the private-memory passes, on PoCL.

mod support;

use spirv_stow::{Options, Pass};

#[test]
fn kernels_compute_what_the_evaluator_does() {
    use Pass::*;
    let passes = [AssignStorage, LowerPointers, FlattenGlobals, HoistTables, PromoteArrays];
    let mut flattest = Options::default().with_passes([LowerPointers, FlattenGlobals]);
    flattest.flatten_workgroup_users = true;
    support::random::run(true, 30, &[Options::default().with_passes(passes), flattest]);
}
