//! Random kernels on PoCL.

mod support;

use spirv_stow::Options;

#[test]
fn kernels_compute_what_the_evaluator_does() {
    support::random::run(true, 60, &[Options::default()]);
}
