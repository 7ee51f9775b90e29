//! Past a limit the refusal is clear, and below one nothing recurses or explodes. Each run has a cap
//! on its memory, stack and processor time, far above what it needs.

#![cfg(target_os = "linux")]

mod support;

use spirv_stow::{Options, Validation, limits};
use std::process::Command;
use support::idioms::IDIOMS;
use support::shapes::{self, SHAPES, repeat};
use support::{Dispatch, tools};

/// The exit status and the messages.
fn capped(input: &[u8], arguments: &str) -> (Option<i32>, String) {
    let script = format!("ulimit -d 3000000 -s 1024 -t 60; \"$0\" - -o /dev/null {arguments}");
    let output = tools::pipe(Command::new("bash").args(["-c", &script, env!("CARGO_BIN_EXE_spirv-stow")]), input);
    (output.status.code(), String::from_utf8_lossy(&output.stderr).into())
}

fn assert_refused(input: &[u8], arguments: &str, cause: &str) {
    let (status, message) = capped(input, arguments);
    assert!(status == Some(1) && message.contains("error[limit]") && message.contains(cause), "{status:?}: {message}");
}

#[test]
fn large_modules_of_every_shape_are_repaired() {
    for shape in SHAPES.iter().chain(IDIOMS) {
        let module = support::bytes(&support::assemble(&(shape.assembly)(shape.like_libclc)));
        assert_eq!(capped(&module, "--no-validate"), (Some(0), String::new()), "{}", shape.name);
        let small = support::transform((shape.assembly)(50).as_bytes(), &Options::default());
        tools::validate(&small.words).unwrap();
    }
}

#[test]
fn each_use_of_a_wide_struct_costs_only_what_its_pointers_do() {
    let types =
        format!("%Wide = OpTypeStruct %ptr {}\n%wide_ptr = OpTypePointer Function %Wide", "%uint ".repeat(16_000));
    let start = "%wide = OpVariable %wide_ptr Function\n%none = OpUndef %Wide";
    let moves = "%first = OpCompositeInsert %Wide %word %none 0\nOpStore %wide %first\n".to_string()
        + &repeat(300_000, |n| format!("%v{n} = OpLoad %Wide %wide\nOpStore %wide %v{n}"));
    let kernel = shapes::kernel(&types, "", &moves).replace("%word =", &format!("{start}\n%word ="));
    for module in [shapes::shader("", &types, "", start, &moves), kernel] {
        assert_eq!(capped(&support::bytes(&support::assemble(&module)), "--no-validate"), (Some(0), String::new()));
    }
}

#[test]
fn past_the_clone_budget_tags_keep_the_output_small() {
    let unvalidated = Options::default().with_validation(Validation::Off);
    let input = support::assemble(&shapes::permutations(12, 60));
    let output = support::transform(&support::bytes(&input), &unvalidated).words;
    tools::validate(&output).unwrap();
    assert!(support::instructions(&output).count() < 3 * limits::clone_budget(support::instructions(&input).count()));
    assert!(support::instructions(&output).any(|(op, _)| op == spirv::Op::Switch));
}

#[test]
fn permuted_arguments_reach_the_right_variables() {
    let (width, depth) = (5, 6);
    let mut orders = vec![(0..width).collect::<Vec<usize>>()];
    for _ in 0..depth {
        orders = orders
            .into_iter()
            .flat_map(|order| [[&order[1..], &order[..1]].concat(), [&[order[1], order[0]], &order[2..]].concat()])
            .collect();
    }
    let expected: Vec<u32> = (0..width).map(|k| orders.iter().filter(|order| order[0] == k).count() as u32).collect();
    let output = support::transform(shapes::permutations(width, depth).as_bytes(), &Options::default()).words;
    assert_eq!(Dispatch { src: vec![0], dst_words: width, groups: 1, group_size: 1 }.run(&output), expected);
}

#[test]
fn file_size() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 40).unwrap();
    let output =
        Command::new(env!("CARGO_BIN_EXE_spirv-stow")).arg(file.path()).args(["-o", "/dev/null"]).output().unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("256 MiB"));
    assert_refused(&[], "< /dev/zero", "256 MiB");
}

#[test]
fn id_bound() {
    let mut module = support::assemble(&shapes::call_diamonds(2));
    module[3] = u32::MAX;
    assert_refused(&support::bytes(&module), "", "id bound");
    module[3] = limits::ID_BOUND;
    assert_refused(&support::bytes(&module), "", "ids");
}

#[test]
fn type_nesting() {
    let nested = |depth| {
        shapes::shader(
            "",
            &format!("%t0 = OpTypeArray %uint %c1\n{}", repeat(depth, |n| format!("%t{} = OpTypeStruct %t{n}", n + 1))),
            "",
            "",
            "",
        )
    };
    assert_eq!(capped(nested(240).as_bytes(), "").0, Some(0));
    assert_refused(nested(100_000).as_bytes(), "", "levels deep");
}

#[test]
fn what_would_stall_the_validator() {
    let doubling = repeat(60, |n| format!("%t{} = OpTypeStruct %t{n} %t{n}", n + 1));
    let globals = format!("%t0 = OpTypeStruct %uint\n{doubling}%huge_ptr = OpTypePointer Function %t60");
    let huge = shapes::shader("", &globals, "", "%huge = OpVariable %huge_ptr Function", "");
    assert_refused(huge.as_bytes(), "", "too many to validate");
    assert_eq!(capped(huge.as_bytes(), "--no-validate").0, Some(0));
    assert_refused(shapes::call_diamonds(10_000).as_bytes(), "", "too deep to validate");
}

#[test]
fn what_would_exhaust_naga() {
    let long = "%length = OpConstant %uint 100000000\n%Long = OpTypeArray %uint %length\n%zeros = OpConstantNull %Long";
    let insert = shapes::shader("", long, "", "", "%one = OpCompositeInsert %Long %x %zeros 7");
    assert_refused(insert.as_bytes(), "--profile wgpu", "takes apart 100000000 elements");

    let constants = repeat(6000, |n| format!("%k{n} = OpConstant %uint {}", n + 2));
    let functions = repeat(6000, |n| {
        format!(
            "%f{n} = OpFunction %void None %main_type\n%l{n} = OpLabel\nOpStore %global %k{n}\nOpReturn\nOpFunctionEnd"
        )
    });
    let calls = repeat(6000, |n| format!("%r{n} = OpFunctionCall %void %f{n}"));
    let wide = shapes::shader("", &constants, &functions, "", &calls);
    assert_refused(wide.as_bytes(), "--profile wgpu", "each of 6001 functions");
    assert_eq!(capped(wide.as_bytes(), "--profile wgpu --no-validate").0, Some(0));
}

#[test]
fn pointers_per_type() {
    let doubling = repeat(60, |n| format!("%t{} = OpTypeStruct %t{n} %t{n}", n + 1));
    assert_refused(
        shapes::shader("", &format!("%t0 = OpTypeStruct %ptr\n{doubling}"), "", "", "").as_bytes(),
        "",
        "4096 pointers",
    );
}

#[test]
fn origins_per_pointer() {
    let count = limits::ORIGINS_PER_POINTER + 1;
    let variables =
        repeat(count, |n| format!("%v{n} = OpVariable %ptr Function")) + "%slot = OpVariable %slot_ptr Function";
    let module = shapes::shader(
        "",
        "%slot_ptr = OpTypePointer Function %ptr",
        "",
        &variables,
        &repeat(count, |n| format!("OpStore %slot %v{n}")),
    );
    assert_refused(module.as_bytes(), "", "more than 4096 places");
}

#[test]
fn output_growth() {
    let variables =
        repeat(1000, |n| format!("%v{n} = OpVariable %ptr Function")) + "%slot = OpVariable %slot_ptr Function";
    let body = repeat(1000, |n| format!("OpStore %slot %v{n}"))
        + "%p = OpLoad %ptr %slot\n"
        + &"OpStore %p %c1\n".repeat(1000);
    assert_refused(
        shapes::shader("", "%slot_ptr = OpTypePointer Function %ptr", "", &variables, &body).as_bytes(),
        "",
        "would grow",
    );
}

#[test]
fn global_variables() {
    let variables = repeat(limits::GLOBAL_VARIABLES, |n| format!("%v{n} = OpVariable %ptr Function"));
    assert_refused(
        shapes::shader("", "", "", &variables, "").as_bytes(),
        "--passes privatize-locals",
        "module-scope variables",
    );
}
