//! Runs every `*.spvasm` in `tests/files`. Adding a file adds a test; `docs/architecture.md` lists the directives.

mod support;

use libtest_mimic::{Arguments, Failed, Trial};
use std::path::Path;
use std::process::{Command, Output};
use support::{Dispatch, tools};

#[derive(Default)]
struct Directives {
    arguments: Vec<String>,
    must_fail: bool,
    prelude: Option<String>,
    /// In order. `false` marks text that must not appear anywhere.
    checks: Vec<(bool, String)>,
    runs: Vec<(Vec<u32>, Vec<u32>)>,
    unchanged: bool,
}

fn directives(source: &str) -> Result<Directives, Failed> {
    let mut found = Directives::default();
    let is_directive = |name: &str| name.len() > 2 && name.chars().all(|c| c.is_ascii_uppercase() || c == '-');
    for (name, value) in source
        .lines()
        .filter_map(|line| line.strip_prefix("; ")?.split_once(':'))
        .filter(|(name, _)| is_directive(name))
    {
        let value = value.trim();
        match name {
            "RUN" | "FAIL" => {
                let mut words = value.split_whitespace();
                found.must_fail = name == "FAIL";
                found.arguments.extend(
                    words.next().filter(|&passes| passes != "default").map(|passes| format!("--passes={passes}")),
                );
                found.arguments.extend(words.map(String::from).chain(["--explain".into()]));
            }
            "WITH" => {
                found.prelude =
                    Some(std::fs::read_to_string(support::repository(&format!("tests/files/{value}.prelude")))?)
            }
            "CHECK" | "CHECK-NOT" => found.checks.push((name == "CHECK", value.into())),
            "UNCHANGED" => found.unchanged = true,
            "EXEC" => {
                let list = |text: &str, name| {
                    serde_json::from_str::<Vec<i64>>(text.trim().trim_start_matches(name))
                        .map(|list| list.into_iter().map(|n| n as u32).collect())
                };
                let (input, output) = value.split_once("->").ok_or("EXEC needs `in = [...] -> out = [...]`")?;
                found.runs.push((list(input, "in =")?, list(output, "out =")?));
            }
            _ => return Err(format!("unknown directive {name}").into()),
        }
    }
    if found.arguments.is_empty() || found.checks.is_empty() && found.runs.is_empty() && !found.unchanged {
        return Err("a test needs RUN or FAIL, and something to check".into());
    }
    Ok(found)
}

/// The prelude and the test as one module, each line in its section.
fn merge(prelude: &str, source: &str) -> String {
    const SECTIONS: [&[&str]; 9] = [
        &["; Version"],
        &["OpCapability"],
        &["OpExtension"],
        &["OpExtInstImport"],
        &["OpMemoryModel"],
        &["OpEntryPoint"],
        &["OpExecutionMode"],
        &["OpString", "OpSource"],
        &["OpName", "OpMemberName"],
    ];
    let section = |line: &str| {
        let opcode = line
            .split_once(" = ")
            .filter(|_| line.trim_start().starts_with('%'))
            .map_or(line, |(_, rest)| rest)
            .trim_start();
        let is_annotation =
            ["OpDecorat", "OpMemberDecorate", "OpGroupDecorate"].iter().any(|name| opcode.starts_with(name));
        SECTIONS
            .iter()
            .position(|names| names.iter().any(|name| opcode.starts_with(name)))
            .unwrap_or(SECTIONS.len() + usize::from(!is_annotation))
    };
    // The test's own version, memory model, entry point and execution mode replace the prelude's.
    let is_replaced =
        |line: &&str| [0, 4, 5, 6].contains(&section(line)) && source.lines().any(|own| section(own) == section(line));
    let is_named = |line: &&str| {
        ["= OpFunction ", "= OpFunctionParameter", "= OpVariable", "= OpSelect", "= OpPhi", "= OpTypeStruct"]
            .iter()
            .any(|op| line.contains(op))
    };
    let mut lines: Vec<&str> = prelude.lines().filter(|line| !is_replaced(line)).chain(source.lines()).collect();
    let ids =
        lines.iter().copied().filter(is_named).filter_map(|line| line.split_whitespace().next()?.strip_prefix('%'));
    let names: Vec<String> = ids.map(|id| format!("OpName %{id} \"{id}\"")).collect();
    lines.extend(names.iter().map(String::as_str));
    lines.sort_by_key(|line| section(line));
    lines.join("\n")
}

fn stow(input: &[u8], arguments: &[String]) -> Output {
    tools::pipe(Command::new(env!("CARGO_BIN_EXE_spirv-stow")).args(["-", "-o", "-"]).args(arguments), input)
}

fn check(path: &Path) -> Result<(), Failed> {
    let source = std::fs::read_to_string(path)?;
    let test = directives(&source)?;
    let input = support::assemble(&test.prelude.as_ref().map_or(source.clone(), |prelude| merge(prelude, &source)));
    let output = stow(&support::bytes(&input), &test.arguments);
    let mut shown: String = String::from_utf8(output.stderr)?
        .lines()
        .map(|line| format!("; {}\n", line.trim_start_matches("<stdin>: ")))
        .collect();
    if output.status.code() != Some(test.must_fail.into()) {
        return Err(format!("{}\n{shown}", output.status).into());
    }
    let result = support::words(&output.stdout);
    if !test.must_fail {
        let text =
            tools::pipe(tools::reference("spirv-dis").args(["--no-indent", "--no-header", "-"]), &output.stdout).stdout;
        shown.extend(
            String::from_utf8(text)?
                .lines()
                .filter(|line| result != input && !line.starts_with("OpName"))
                .map(|line| format!("{line}\n")),
        );
        tools::validate(&result)?;
        assert_eq!(result == input, test.unchanged, "UNCHANGED must say whether the module comes back as it is");
        assert!(stow(&support::bytes(&input), &test.arguments).stdout == output.stdout, "the output is not repeatable");
        assert!(stow(&output.stdout, &test.arguments).stdout == output.stdout, "a second run changes the module");
    }
    let mut rest = shown.as_str();
    for (wanted, text) in &test.checks {
        match (wanted, rest.split_once(text.as_str())) {
            (true, Some((_, after))) => rest = after,
            (false, _) if !shown.contains(text.as_str()) => {}
            _ => return Err(format!("{} `{text}` in:\n{shown}", if *wanted { "missing" } else { "unwanted" }).into()),
        }
    }
    for (src, expected) in &test.runs {
        let size = support::instructions(&result).find(|(op, operands)| {
            *op == spirv::Op::ExecutionMode && operands[1] == spirv::ExecutionMode::LocalSize as u32
        });
        let dispatch = Dispatch {
            src: src.clone(),
            dst_words: expected.len(),
            groups: 1,
            group_size: size.map_or(1, |(_, operands)| operands[2] as usize),
        };
        assert_eq!(&dispatch.run(&result), expected, "for {src:?}");
    }
    let pinned = path.with_extension("out");
    if std::env::var_os("BLESS").is_some() {
        std::fs::write(&pinned, &shown)?;
    }
    if std::fs::read_to_string(&pinned).ok().as_ref() != Some(&shown) {
        return Err(
            format!("the result is not {}; if it is right, run with BLESS=1:\n{shown}", pinned.display()).into()
        );
    }
    Ok(())
}

fn main() {
    support::opencl::load();
    let trial = |path: std::path::PathBuf| {
        let name = path.strip_prefix(support::repository("tests/files")).unwrap().with_extension("");
        Trial::test(name.to_string_lossy(), move || check(&path))
    };
    libtest_mimic::run(
        &Arguments::from_args(),
        support::files("tests/files", "spvasm").into_iter().map(trial).collect(),
    )
    .exit();
}
