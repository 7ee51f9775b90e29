//! Random pointer programs, repaired and adapted, against their evaluator.

use crate::support::program::{INVOCATIONS, Program, RECORD_WORDS};
use crate::support::{self, Dispatch};
use crate::{Random, assert_computes, check_all, seeds};

#[test]
fn random_pointer_programs_compute_what_the_evaluator_does() {
    check_all((0..seeds(40)).map(|seed| (format!("seed {seed}"), Random(seed))), |mut random| {
        let (program, (src, expected)) = std::iter::repeat_with(|| {
            let bytes: Vec<u8> = (0..64 + random.below(1200)).map(|_| random.below(256) as u8).collect();
            let program = Program::generate(&bytes, false);
            program.evaluate().map(|run| (program, run))
        })
        .find_map(std::convert::identity)
        .unwrap();
        let dispatch = Dispatch { src, dst_words: INVOCATIONS * RECORD_WORDS, groups: 1, group_size: INVOCATIONS };
        assert_computes(&support::assemble(&program.to_assembly()), &dispatch, &expected);
    });
}
