//! Random structured control flow, in shapes that no high-level compiler needs to produce, against Vulkan.

use crate::support::{self, Dispatch};
use crate::{Random, assert_computes, check_all, on_vulkan, seeds};
use std::fmt::Write;

/// Where a statement may branch to.
#[derive(Clone, Copy, Default)]
struct Exits {
    loop_merge: Option<u32>,
    loop_continue: Option<u32>,
    switch_merge: Option<u32>,
}

struct Generator {
    random: Random,
    next_id: u32,
    variables: String,
    code: String,
}

impl Generator {
    fn ids<const N: usize>(&mut self) -> [u32; N] {
        self.next_id += N as u32;
        std::array::from_fn(|at| self.next_id - at as u32)
    }

    fn emit(&mut self, lines: String) {
        writeln!(self.code, "{}", lines.replace("; ", "\n")).unwrap();
    }

    /// Stirs the hash, so that it records the path taken. Gives a number below `bound`.
    fn draw(&mut self, bound: u32) -> u32 {
        let ([old, product, new, high, drawn], salt) = (self.ids(), self.random.below(8));
        self.emit(format!(
            "%v{old} = OpLoad %uint %hash; %v{product} = OpIMul %uint %v{old} %prime; \
             %v{new} = OpIAdd %uint %v{product} %c{salt}; OpStore %hash %v{new}; OpStore %out %v{new}; \
             %v{high} = OpShiftRightLogical %uint %v{new} %c7; %v{drawn} = OpUMod %uint %v{high} %c{bound}"
        ));
        drawn
    }

    fn condition(&mut self) -> u32 {
        let ([test], drawn) = (self.ids(), self.draw(3));
        self.emit(format!("%v{test} = OpIEqual %bool %v{drawn} %c0"));
        test
    }

    /// Statements, then a branch to `end` or now and then elsewhere.
    fn block(&mut self, depth: u32, exits: Exits, end: u32) {
        for _ in 0..=self.random.below(2) {
            match if depth == 0 { 0 } else { self.random.below(6) } {
                0 => _ = self.draw(2),
                1 => self.selection(depth - 1, exits),
                2 => self.repetition(depth - 1),
                3 | 4 => self.switch(depth - 1, exits),
                _ => self.conditional_exit(exits),
            }
        }
        let target = if self.random.below(4) == 0 { self.exit(exits).unwrap_or(end) } else { end };
        self.emit(format!("OpBranch %v{target}"));
    }

    fn exit(&mut self, exits: Exits) -> Option<u32> {
        [exits.loop_merge, exits.loop_continue, exits.switch_merge][self.random.below(3) as usize]
    }

    fn conditional_exit(&mut self, exits: Exits) {
        if let Some(target) = self.exit(exits) {
            let ([rest], test) = (self.ids(), self.condition());
            self.emit(format!("OpBranchConditional %v{test} %v{target} %v{rest}; %v{rest} = OpLabel"));
        }
    }

    fn selection(&mut self, depth: u32, exits: Exits) {
        let ([yes, no, merge], test) = (self.ids(), self.condition());
        self.emit(format!("OpSelectionMerge %v{merge} None; OpBranchConditional %v{test} %v{yes} %v{no}"));
        for arm in [yes, no] {
            self.emit(format!("%v{arm} = OpLabel"));
            self.block(depth, exits, merge);
        }
        self.emit(format!("%v{merge} = OpLabel"));
    }

    /// Its header is the current block if that is empty, even if it is a merge block or a case.
    fn repetition(&mut self, depth: u32) {
        let [counter, fresh, body, latch, merge, old, sum, new, more] = self.ids();
        writeln!(self.variables, "%v{counter} = OpVariable %ptr Function %c0").unwrap();
        let current = self.code.lines().next_back().and_then(|line| line.strip_suffix(" = OpLabel")).map(String::from);
        let header = current.unwrap_or_else(|| {
            self.emit(format!("OpBranch %v{fresh}; %v{fresh} = OpLabel"));
            format!("%v{fresh}")
        });
        self.emit(format!("OpLoopMerge %v{merge} %v{latch} None; OpBranch %v{body}; %v{body} = OpLabel"));
        self.block(depth, Exits { loop_merge: Some(merge), loop_continue: Some(latch), switch_merge: None }, latch);
        self.emit(format!(
            "%v{latch} = OpLabel; %v{old} = OpLoad %uint %v{counter}; %v{sum} = OpIAdd %uint %v{old} %c1; \
             %v{new} = OpUMod %uint %v{sum} %c3; OpStore %v{counter} %v{new}; %v{more} = OpINotEqual %bool %v{new} %c0; \
             OpBranchConditional %v{more} {header} %v{merge}; %v{merge} = OpLabel"
        ));
    }

    /// Any case may fall into the next, and any may be the default, with or without a literal.
    fn switch(&mut self, depth: u32, exits: Exits) {
        let (targets, selector) = (self.ids::<4>(), self.draw(5));
        let (merge, default, keeps_literal) =
            (targets[3], targets[self.random.below(4) as usize], self.random.below(2) == 0);
        let listed = targets.iter().enumerate().filter(|&(_, &target)| keeps_literal || target != default);
        let cases = listed.map(|(literal, target)| format!("{literal} %v{target}")).collect::<Vec<_>>().join(" ");
        self.emit(format!("OpSelectionMerge %v{merge} None; OpSwitch %v{selector} %v{default} {cases}"));
        for pair in targets.windows(2) {
            let end = if self.random.below(3) == 0 { pair[1] } else { merge };
            self.emit(format!("%v{} = OpLabel", pair[0]));
            self.block(depth, Exits { switch_merge: Some(merge), ..exits }, end);
        }
        self.emit(format!("%v{merge} = OpLabel"));
    }
}

fn program(seed: u64) -> Vec<u32> {
    let mut generator = Generator { random: Random(seed), next_id: 0, variables: String::new(), code: String::new() };
    generator.block(3, Exits::default(), 0);
    let Generator { variables, code, .. } = generator;
    let frame = std::fs::read_to_string(support::repository("tests/wgpu/control_flow.spvasm")).unwrap();
    support::assemble(&frame.replace("; variables\n", &variables).replace("; code\n", &code))
}

#[test]
fn random_control_flow_computes_what_vulkan_does() {
    // Mesa 26.2 miscompiles these if a `continue` is left within nested ladders.
    let seeds = (0..seeds(24)).chain([154, 181, 253, 283]);
    check_all(seeds.map(|seed| (format!("seed {seed}"), program(seed))), |module| {
        support::tools::validate(&module).unwrap();
        let dispatch = Dispatch { dst_words: 64, groups: 1, ..Dispatch::standard() };
        let expected = on_vulkan(&module, &dispatch);
        assert_computes(&module, &dispatch, &expected);
        // With phis, values that cross blocks, and merge blocks that are also headers.
        let optimized = support::tools::optimize(&module, &["--ssa-rewrite", "--merge-blocks"]);
        assert_computes(&optimized, &dispatch, &expected);
    });
}
