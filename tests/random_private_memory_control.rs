//! Random GLSL with early returns from nested loops, calls in loop headers, arrays and tables. Each
//! program is compiled as it is and in SSA form, transformed, run, and compared with its evaluator.
//!
//! `PROPTEST_CASES` sets how many run.

mod support;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};
use spirv_stow::{Level, Options, Pass, Validation};
use support::{Dispatch, tools};

const FUNCTIONS: usize = 4;
const GROUP: [u32; 3] = [2, 3, 2];
const INVOCATIONS: u32 = GROUP[0] * GROUP[1] * GROUP[2];
const TABLE: [u32; 6] = [3, 14, 15, 92, 65, 35];
/// Each function's arrays: one for a vector, one for a slice, and its caller's.
const ARRAYS: [(&str, usize); 3] = [("small", 3), ("large", 6), ("passed", 6)];

/// These leave the calls, and give phis, single-block loops and values that outlive their loops.
const OPTIMIZATIONS: [&str; 6] = [
    "--ssa-rewrite",
    "--merge-blocks",
    "--redundancy-elimination",
    "--simplify-instructions",
    "--eliminate-dead-branches",
    "--merge-blocks",
];

enum Value {
    Scalar(usize),
    Lane,
    Table(Box<Value>),
    Element(usize, Box<Value>),
    Mix(Box<Value>, Box<Value>, u32),
}

/// `x0 = callee(x1, large)`.
struct Call(usize);

enum Statement {
    Assign(usize, Value),
    Store(usize, Value, Value),
    Call(Call),
    If(Value, Vec<Statement>, Vec<Statement>),
    Switch(Value, [Vec<Statement>; 2]),
    /// Two trips, with calls before the test and in the continue construct. An endless one returns after them.
    Loop {
        before: Option<Call>,
        after: Option<Call>,
        endless: bool,
        body: Vec<Statement>,
    },
    Break,
    Continue,
    Return(Value),
}

struct Generator(TestRng);

impl Generator {
    fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    fn value(&mut self, depth: u32) -> Value {
        let inner = |this: &mut Self| Box::new(this.value(depth - 1));
        match self.below(if depth == 0 { 4 } else { 10 }) {
            0 => Value::Lane,
            1..4 => Value::Scalar(self.below(3)),
            4 => Value::Table(inner(self)),
            5 | 6 => Value::Element(self.below(3), inner(self)),
            _ => Value::Mix(inner(self), inner(self), self.below(100) as u32),
        }
    }

    fn call(&mut self, function: usize, odds: usize) -> Option<Call> {
        (function > 0 && self.below(odds) == 0).then(|| Call(self.below(function)))
    }

    fn block(&mut self, function: usize, depth: u32, in_loop: bool) -> Vec<Statement> {
        let mut block: Vec<_> = (0..1 + self.below(3)).map(|_| self.statement(function, depth, in_loop)).collect();
        match self.below(if depth == 3 { 1 } else { 7 }) {
            1 | 2 => block.push(Statement::Return(self.value(1))),
            3 if in_loop => block.push(Statement::Break),
            4 if in_loop => block.push(Statement::Continue),
            _ => {}
        }
        block
    }

    fn statement(&mut self, function: usize, depth: u32, in_loop: bool) -> Statement {
        let block = |this: &mut Self, in_loop| this.block(function, depth - 1, in_loop);
        match self.below(if depth == 0 { 3 } else { 8 }) {
            0 if let Some(call) = self.call(function, 2) => Statement::Call(call),
            0 | 1 => Statement::Assign(self.below(3), self.value(2)),
            2 => Statement::Store(self.below(3), self.value(1), self.value(1)),
            3 | 4 => Statement::If(self.value(1), block(self, in_loop), vec![]),
            5 if self.below(2) == 0 => Statement::If(self.value(1), block(self, in_loop), block(self, in_loop)),
            5 => Statement::Switch(self.value(1), [block(self, in_loop), block(self, in_loop)]),
            _ => Statement::Loop {
                before: self.call(function, 6),
                after: self.call(function, 4),
                endless: self.below(5) == 0,
                body: block(self, true),
            },
        }
    }
}

impl Value {
    fn glsl(&self) -> String {
        match self {
            Self::Scalar(number) => format!("x{number}"),
            Self::Lane => "gl_LocalInvocationIndex".into(),
            Self::Table(at) => format!("TABLE[{} % 6u]", at.glsl()),
            Self::Element(array, at) => format!("{}[{} % {}u]", ARRAYS[*array].0, at.glsl(), ARRAYS[*array].1),
            Self::Mix(a, b, constant) => format!("({} * 7u + ({} ^ {constant}u))", a.glsl(), b.glsl()),
        }
    }
}

fn glsl(block: &[Statement], depth: u32) -> String {
    let call = |Call(callee): &Call| format!("x0 = f{callee}(x1, large)");
    let before_comma = |found: &Option<Call>| found.as_ref().map_or(String::new(), |found| call(found) + ", ");
    let inner = |block| format!("{{\n{}}}", glsl(block, depth + 1));
    let statement = |statement| match statement {
        &Statement::Assign(number, ref value) => format!("x{number} = {};", value.glsl()),
        Statement::Store(array, at, value) => {
            format!("{}[{} % {}u] = {};", ARRAYS[*array].0, at.glsl(), ARRAYS[*array].1, value.glsl())
        }
        Statement::Call(found) => call(found) + ";",
        Statement::If(test, yes, no) => format!("if ({} % 3u == 0u) {} else {}", test.glsl(), inner(yes), inner(no)),
        Statement::Switch(test, [first, second]) => {
            format!("switch ({} % 3u) {{ case 0u: {} case 1u: {} }}", test.glsl(), inner(first), inner(second))
        }
        Statement::Loop { before, after, endless, body } => {
            let (i, before, after, body) =
                (format!("i{depth}"), before_comma(before), before_comma(after), inner(body));
            match endless {
                true => format!("for (uint {i} = 0u;; {after}{i}++) {{ if ({before}{i} >= 2u) return x2; {body} }}"),
                false => format!("for (uint {i} = 0u; {before}{i} < 2u; {after}{i}++) {body}"),
            }
        }
        Statement::Break => "break;".into(),
        Statement::Continue => "continue;".into(),
        Statement::Return(value) => format!("return {};", value.glsl()),
    };
    block.iter().map(|found| statement(found) + "\n").collect()
}

fn source(functions: &[Vec<Statement>]) -> String {
    let ([x, y, z], table) = (GROUP, TABLE.map(|value| format!("{value}u")).join(", "));
    let function = |(number, body): (usize, &Vec<Statement>)| {
        format!(
            "uint f{number}(uint x0, inout uint passed[6]) {{
               uint x1 = x0 + 1u, x2 = 2u, small[3] = uint[](x0, 1u, 2u), large[6] = TABLE;
               {} return x0 + x1 * 3u + x2 * 5u + small[x0 % 3u] + large[x1 % 6u];
             }}\n",
            glsl(body, 0)
        )
    };
    format!(
        "#version 450
         layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
         layout(binding = 0) buffer Src {{ uint src[]; }};
         layout(binding = 1) buffer Dst {{ uint dst[]; }};
         const uint TABLE[6] = uint[]({table});
         {}
         void main() {{
           uint passed[6] = TABLE, hash = f{}(src[gl_LocalInvocationIndex], passed);
           for (uint i = 0u; i < 6u; i++) hash = hash * 31u + passed[i];
           dst[gl_LocalInvocationIndex] = hash;
         }}",
        functions.iter().enumerate().map(function).collect::<String>(),
        functions.len() - 1
    )
}

enum Jump {
    Break,
    Continue,
    Return(u32),
}

struct Frame<'a> {
    functions: &'a [Vec<Statement>],
    lane: u32,
    scalars: [u32; 3],
    arrays: [Vec<u32>; 3],
}

fn evaluate(functions: &[Vec<Statement>], function: usize, lane: u32, x: u32, passed: &mut Vec<u32>) -> u32 {
    let arrays = [vec![x, 1, 2], TABLE.into(), passed.clone()];
    let mut frame = Frame { functions, lane, scalars: [x, x.wrapping_add(1), 2], arrays };
    let jump = frame.run(&functions[function]);
    let ([x0, x1, x2], [small, large, inout]) = (frame.scalars, frame.arrays);
    *passed = inout;
    let terms = [x0, x1.wrapping_mul(3), x2.wrapping_mul(5), small[x0 as usize % 3], large[x1 as usize % 6]];
    if let Err(Jump::Return(value)) = jump { value } else { terms.into_iter().fold(0, u32::wrapping_add) }
}

impl Frame<'_> {
    fn value(&self, value: &Value) -> u32 {
        match value {
            Value::Scalar(number) => self.scalars[*number],
            Value::Lane => self.lane,
            Value::Table(at) => TABLE[self.value(at) as usize % 6],
            Value::Element(array, at) => self.arrays[*array][self.value(at) as usize % ARRAYS[*array].1],
            Value::Mix(a, b, constant) => self.value(a).wrapping_mul(7).wrapping_add(self.value(b) ^ constant),
        }
    }

    fn call(&mut self, call: Option<&Call>) {
        if let Some(&Call(callee)) = call {
            self.scalars[0] = evaluate(self.functions, callee, self.lane, self.scalars[1], &mut self.arrays[1]);
        }
    }

    fn run(&mut self, block: &[Statement]) -> Result<(), Jump> {
        block.iter().try_for_each(|statement| self.step(statement))
    }

    fn step(&mut self, statement: &Statement) -> Result<(), Jump> {
        match statement {
            Statement::Assign(number, value) => self.scalars[*number] = self.value(value),
            Statement::Store(array, at, value) => {
                let (at, value) = (self.value(at) as usize % ARRAYS[*array].1, self.value(value));
                self.arrays[*array][at] = value;
            }
            Statement::Call(call) => self.call(Some(call)),
            Statement::If(test, yes, no) => self.run(if self.value(test).is_multiple_of(3) { yes } else { no })?,
            Statement::Switch(test, cases) => {
                match cases[self.value(test) as usize % 3..].iter().try_for_each(|case| self.run(case)) {
                    Err(Jump::Break) => {}
                    other => other?,
                }
            }
            Statement::Loop { before, after, endless, body } => {
                for _ in 0..2 {
                    self.call(before.as_ref());
                    match self.run(body) {
                        Err(Jump::Break) => return Ok(()),
                        Ok(()) | Err(Jump::Continue) => self.call(after.as_ref()),
                        returned => return returned,
                    }
                }
                self.call(before.as_ref());
                return if *endless { Err(Jump::Return(self.scalars[2])) } else { Ok(()) };
            }
            Statement::Break => return Err(Jump::Break),
            Statement::Continue => return Err(Jump::Continue),
            Statement::Return(value) => return Err(Jump::Return(self.value(value))),
        }
        Ok(())
    }
}

#[test]
fn programs_compute_what_the_evaluator_does() {
    use Pass::*;
    support::vulkan::use_current_lavapipe();
    let cases = std::env::var("PROPTEST_CASES").map_or(16, |count| count.parse().unwrap());
    let mut generator = Generator(TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let src: Vec<u32> = Dispatch::standard().src[..INVOCATIONS as usize].into();
    let dispatch = Dispatch { src: src.clone(), dst_words: src.len(), groups: 1, group_size: src.len() };
    let mut acted = Vec::new();
    for case in 0..cases {
        let functions: Vec<_> = (0..FUNCTIONS).map(|function| generator.block(function, 3, false)).collect();
        let run = |(lane, &x)| {
            let mut passed = TABLE.into();
            let result = evaluate(&functions, FUNCTIONS - 1, lane, x, &mut passed);
            passed.into_iter().fold(result, |hash, value| hash.wrapping_mul(31).wrapping_add(value))
        };
        let (expected, source): (Vec<u32>, _) = ((0..).zip(&src).map(run).collect(), source(&functions));
        let flags: &[&str] = [&[][..], &["--target-env", "vulkan1.3"], &["-gVS"]][case % 3];
        let mut module = tools::glslang(&source, flags);
        if case % 4 > 0 {
            module = tools::optimize(&module, &OPTIMIZATIONS[..2 * (case % 4)]);
        }
        let passes: &[Pass] =
            if case % 5 == 0 { &[PromoteArrays] } else { &[FlattenGlobals, HoistTables, PromoteArrays] };
        let mut options = Options::default().with_passes(passes.iter().copied());
        options.explain = true;
        // The bundled validator refuses the `DebugNoScope` that spirv-opt 2026.4 puts after a function's last block.
        options.validation = Validation::Program(tools::installed("spirv/bin/spirv-val"));
        let kept = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("last_control.spv");
        std::fs::write(&kept, support::bytes(&module)).unwrap();
        let output = support::transform(&support::bytes(&module), &options);
        assert_eq!(tools::validate(&output.words), Ok(()), "for {}", kept.display());
        assert!(!support::transform(&output.to_bytes(), &options).changed, "a second run changes {}", kept.display());
        assert_eq!(dispatch.run(&output.words), expected, "for {}:\n{source}", kept.display());
        acted.extend(output.events.iter().filter(|event| event.level == Level::Changed).map(|event| event.pass));
    }
    assert!([FlattenGlobals, HoistTables, PromoteArrays].iter().all(|&pass| acted.contains(&Some(pass))));
}
