//! The command: files, folders, messages and exit codes. Nothing may be lost or left half written.

#![cfg(target_os = "linux")]

mod support;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const STOW: &str = env!("CARGO_BIN_EXE_spirv-stow");

struct Folder(tempfile::TempDir);

struct Run {
    status: Option<i32>,
    stdout: Vec<u8>,
    stderr: String,
}

fn sample(name: &str) -> Vec<u8> {
    fs::read(support::repository(&format!("shaders/{name}"))).unwrap()
}

fn illegal() -> Vec<u8> {
    sample("vulkan/get_ref.spv")
}

fn repaired() -> Vec<u8> {
    support::transform(&illegal(), &Default::default()).to_bytes()
}

impl Folder {
    /// With an illegal module under each name.
    fn with(names: &[&str]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        names.iter().for_each(|name| folder.write(name, &illegal()));
        folder
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: impl AsRef<Path>, bytes: &[u8]) {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: impl AsRef<Path>) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let entries = walkdir::WalkDir::new(&self.0)
            .sort_by_file_name()
            .into_iter()
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file());
        entries.map(|entry| entry.path().strip_prefix(&self.0).unwrap().to_string_lossy().into()).collect()
    }

    /// Runs a shell line in which `stow` is the command.
    fn run(&self, line: &str) -> Run {
        let script = format!("stow() {{ \"$STOW\" \"$@\"; }}; set -o pipefail; {line}");
        let output =
            Command::new("bash").args(["-c", &script]).env("STOW", STOW).current_dir(&self.0).output().unwrap();
        Run { status: output.status.code(), stdout: output.stdout, stderr: String::from_utf8(output.stderr).unwrap() }
    }

    fn expect(&self, line: &str, status: i32, message: &str) -> Run {
        let run = self.run(line);
        assert!(
            run.status == Some(status) && run.stderr.contains(message),
            "`{line}` gave {:?}: {}",
            run.status,
            run.stderr
        );
        run
    }
}

#[test]
fn files_streams_and_assembly() {
    let folder = Folder::with(&["a.spv"]);
    assert_eq!(folder.expect("stow a.spv -o new/b.spv", 0, "").stderr, "");
    assert_eq!(folder.read("new/b.spv"), repaired());
    assert_eq!(folder.expect("stow - -o - < a.spv", 0, "").stdout, repaired());
    folder.expect("stow a.spv -o a.SPVASM && stow a.SPVASM -o c.spv && stow a.spv -o new", 0, "");
    assert!(folder.read("a.SPVASM").starts_with(b"; SPIR-V\n; Version: 1.3"));
    assert_eq!(folder.read("c.spv").len(), repaired().len());
    assert_eq!(folder.read("new/a.spv"), repaired());
}

#[test]
fn writing_in_place_keeps_permissions_and_links() {
    let folder = Folder::with(&["a.spv", "b.spv"]);
    fs::set_permissions(folder.path("a.spv"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("b.spv", folder.path("link.spv")).unwrap();
    folder.expect("stow a.spv -o a.spv && stow link.spv -o link.spv && stow a.spv -o /dev/null", 0, "");
    assert_eq!((folder.read("a.spv"), folder.read("b.spv")), (repaired(), repaired()));
    assert_eq!(fs::metadata(folder.path("a.spv")).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(folder.path("link.spv").is_symlink());
}

#[test]
fn an_output_that_is_already_right_only_gets_a_new_date() {
    let folder = Folder::with(&["a.spv"]);
    let mut stale = repaired();
    *stale.last_mut().unwrap() ^= 1;
    for (old, is_kept) in [(repaired(), true), (stale, false)] {
        folder.write("b.spv", &old);
        folder.expect("touch -d 2001-01-01 b.spv && ln -f b.spv before && touch a.spv && stow a.spv -o b.spv", 0, "");
        assert_eq!(folder.read("b.spv"), repaired());
        folder.expect("test ! b.spv -ot a.spv", 0, "");
        folder.expect("test b.spv -ef before", if is_kept { 0 } else { 1 }, "");
    }
}

#[test]
fn a_batch_mirrors_its_tree_and_goes_on_past_failures() {
    let folder = Folder::with(&["in/a.spv", "in/déjà vu/B.SPV", "in/notes.txt"]);
    let odd_name = OsStr::from_bytes(b"\xff.spv");
    folder.write(Path::new("in").join(odd_name), &illegal());
    folder.write("in/loop.spv", &sample("refuse/self_call.spv"));
    folder.write("in/text.spv", b"void main() {}");
    folder.write("out/loop.spv", b"old");
    let run = folder.expect("stow in -o out -j 3", 1, "3 written (3 changed), 2 refused: 1 not-spirv, 1 recursion");
    for name in [Path::new("a.spv"), Path::new("déjà vu/B.SPV"), Path::new(odd_name)] {
        assert_eq!(folder.read(Path::new("out").join(name)), repaired());
    }
    assert_eq!(folder.read("out/loop.spv"), b"old");
    assert!(!folder.path("out/text.spv").exists() && !folder.path("out/notes.txt").exists());
    assert_eq!(folder.run("stow in -o out -j 1").stderr, run.stderr);
}

#[test]
fn inputs_of_one_name_stay_apart() {
    let folder = Folder::with(&["x/a.spv", "y/a.spv"]);
    folder.expect("stow x/a.spv y/a.spv x/a.spv -o out", 0, "2 written");
    assert_eq!(folder.files()[..2], ["out/x/a.spv", "out/y/a.spv"]);
}

#[test]
fn two_inputs_with_one_output_are_both_refused() {
    let folder = Folder::with(&["a.spv", "b.spv"]);
    folder.write("a.spvasm", &sample("vulkan/get_ref.spvasm"));
    folder.expect("stow a.spv a.spvasm b.spv -o out", 1, "another input has the same output");
    assert_eq!(folder.files(), ["a.spv", "a.spvasm", "b.spv", "out/b.spv"]);
}

#[test]
fn an_output_never_replaces_another_input() {
    let folder = Folder::with(&["in/a.spv", "in/in/a.spv"]);
    folder.expect("stow in -o .", 1, "is another input");
    assert_eq!(folder.read("in/a.spv"), illegal());
}

#[test]
fn an_output_folder_inside_the_input_is_not_read() {
    let folder = Folder::with(&["a.spv", "b.spv"]);
    folder.expect("stow . -o out && stow . -o ./out/", 0, "2 written");
    assert_eq!(folder.files(), ["a.spv", "b.spv", "out/a.spv", "out/b.spv"]);
    folder.expect("rm -r out && stow . -o .", 0, "2 written");
    assert_eq!(folder.read("a.spv"), repaired());
}

#[test]
fn a_loop_of_links_ends() {
    let folder = Folder::with(&["in/a.spv", "in/deep/b.spv"]);
    symlink("..", folder.path("in/deep/up")).unwrap();
    symlink("self.spv", folder.path("in/self.spv")).unwrap();
    folder.expect("stow in -o out", 1, "2 written (2 changed), 1 refused: 1 file");
}

#[test]
fn a_full_disk_or_a_kill_leaves_the_old_file_and_nothing_else() {
    let folder = Folder::with(&["a.spv"]);
    folder.write("old.spv", b"old");
    // The file size limit makes the write fail part of the way, or with its signal, kills the writer there.
    folder.expect("trap '' XFSZ; ulimit -f 1; stow a.spv -o old.spv", 1, "cannot write old.spv");
    folder.expect("ulimit -c 0 -f 1; stow a.spv -o old.spv; stow a.spv -o new.spv; exit $?", 128 + 25, "");
    assert_eq!((folder.files(), folder.read("old.spv")), (vec!["a.spv".into(), "old.spv".into()], b"old".into()));
    folder.expect("stow a.spv -o - > /dev/full", 1, "No space left");
    folder.expect("stow a.spv -o /dev/full", 1, "No space left");
}

#[test]
fn an_unwritable_folder_is_an_error() {
    let folder = Folder::with(&["a.spv"]);
    // Unlike permissions, these stop root too.
    folder.expect("stow a.spv -o /proc/a.spv", 1, "cannot write /proc/a.spv");
    folder.expect("stow a.spv -o a.spv/b.spv", 1, "cannot write");
    assert_eq!(folder.read("a.spv"), illegal());
}

#[test]
fn a_closed_pipe_is_quiet() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let input = support::repository("shaders/vulkan/get_ref.spv");
    let output =
        Command::new(STOW).arg(input).args(["-o", "-"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn wrong_usage_exits_with_2() {
    let folder = Folder::with(&["a.spv", "b.spv"]);
    folder.expect("stow a.spv", 2, "--output");
    folder.expect("stow a.spv -o c.spv --passes privatise-locals", 2, "a similar value exists: 'privatize-locals'");
    folder.expect("stow a.spv b.spv -o -", 2, "need a folder");
    folder.expect("stow a.spv b.spv -o b.spv", 2, "need a folder");
    folder.expect("stow missing.spv -o c.spv", 1, "missing.spv: error[file]: cannot read");
    folder.expect("mkdir empty; stow empty -o out", 1, "holds no *.spv");
    assert_eq!(folder.files(), ["a.spv", "b.spv"]);
}

#[test]
fn a_terminal_gets_colour_but_no_binary() {
    let folder = Folder::with(&["a.spv"]);
    let on_terminal = |line: &str| {
        String::from_utf8(folder.run(&format!("TERM=xterm script -qec '{line}' /dev/null </dev/null")).stdout).unwrap()
    };
    assert!(on_terminal("$STOW a.spv -o -").contains("not written to a terminal"));
    assert!(on_terminal("$STOW a.spv -o - --text").contains("OpFunction"));
    assert!(on_terminal("env -u NO_COLOR $STOW missing.spv -o b.spv").contains('\x1b'));
    assert!(!on_terminal("NO_COLOR=1 $STOW missing.spv -o b.spv").contains('\x1b'));
}

#[test]
fn only_a_terminal_gets_a_progress_bar() {
    let folder = Folder::with(&["in/a.spv", "in/b.spv", "in/c.spv"]);
    // Writing to the pipe holds the batch up for longer than the bar waits.
    let line = "mkdir -p out; mkfifo out/a.spv; (sleep 1; cat out/a.spv >/dev/null) &";
    let on_terminal = folder.run(&format!("{line} TERM=xterm script -qec '$STOW in -o out -j 1' /dev/null </dev/null"));
    assert!(String::from_utf8_lossy(&on_terminal.stdout).contains("1/3 modules"));
    let piped = folder.expect(&format!("rm -r out; {line} TERM=xterm stow in -o out -j 1"), 0, "3 written");
    assert_eq!(piped.stderr.lines().count(), 1);
    assert!(!piped.stderr.contains("modules"));
}

#[test]
fn names_stay_text() {
    let folder = Folder::with(&[]);
    let hostile = |name: &str| {
        String::from_utf8(sample(name))
            .unwrap()
            .replace("\"descend\"", "\"\x1b[2Jx\"")
            .replace("\"get_ref\"", "\"\x1b[2Jx\"")
    };
    folder.write("bad\x07.spvasm", hostile("refuse/self_call.spvasm").as_bytes());
    folder.write("good.spvasm", hostile("vulkan/get_ref.spvasm").as_bytes());
    let messages = folder.expect("CLICOLOR_FORCE=1 stow *.spvasm -o out --explain", 1, "`\\u{1b}[2Jx`").stderr;
    assert!(!messages.contains("\x1b[2J") && !messages.contains('\x07'), "{messages}");
    let shown = folder.run("script -qec '$STOW good.spvasm -o - --text' /dev/null </dev/null").stdout;
    assert!(String::from_utf8_lossy(&shown).contains("[2Jx") && !shown.contains(&0x1b));
}

#[test]
fn messages_can_be_json() {
    let folder = Folder::with(&["a.spv"]);
    folder.write("b.spv", &sample("refuse/forbidden_store.spv"));
    let run = folder.expect("stow a.spv b.spv -o out --message-format json --explain --timings", 1, "");
    let lines: Vec<serde_json::Value> = run.stderr.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let with_level = |level: &str| lines.iter().find(|line| line["level"] == level).unwrap();
    assert_eq!(
        (&with_level("error")["input"], &with_level("error")["code"]),
        (&"b.spv".into(), &"read-only-store".into())
    );
    assert_eq!(with_level("changed")["pass"], "lower-pointers");
    assert_eq!(with_level("timing")["step"], "read");
    assert_eq!(with_level("summary")["causes"]["read-only-store"], 1);
}

#[test]
fn an_external_validator_is_asked_and_may_die() {
    let folder = Folder::with(&["a.spv"]);
    let validator = support::tools::installed("spirv/bin/spirv-val");
    folder.expect(&format!("stow a.spv -o b.spv --validator {}", validator.display()), 0, "");
    folder.expect(
        &format!("stow a.spv -o c.spv --validator {} --target-env vulkan1.0", validator.display()),
        1,
        "not valid for vulkan1.0",
    );
    folder.expect(
        "printf '#!/bin/sh\\nkill -KILL $$' > dies; chmod +x dies; stow a.spv -o c.spv --validator ./dies",
        1,
        "`./dies` died",
    );
    folder.expect("stow a.spv -o c.spv --validator ./absent", 1, "could not be run");
    assert!(!folder.path("c.spv").exists());
}

#[test]
fn a_batch_outlives_a_fatal_signal() {
    let folder = Folder::with(&["in/a.spv", "in/b.spv"]);
    folder.write("in/c.spv", &sample("refuse/self_call.spv"));
    // Writing to the pipe holds the command in mid-batch, where it gets a failed assertion's signal.
    let line = "mkdir out; mkfifo out/b.spv; \"$STOW\" in -o out -j 1 & until [ -e out/a.spv ]; do sleep 0.01; done; kill -ABRT $!
        until grep -q isolate /proc/$!/cmdline; do sleep 0.01; done; cat out/b.spv > b.spv; wait $!";
    folder.expect(line, 1, "2 written (2 changed), 1 refused: 1 recursion");
    assert_eq!((folder.read("out/a.spv"), folder.read("b.spv")), (repaired(), repaired()));
}

#[test]
fn only_no_validate_writes_an_illegal_module() {
    let folder = Folder::with(&["a.spv"]);
    folder.expect("stow a.spv -o b.spv --passes privatize-locals", 1, "add `lower-pointers`");
    folder.expect("stow a.spv -o b.spv --passes privatize-locals --no-validate", 0, "");
}

#[test]
fn completions_know_the_passes() {
    let script = Folder::with(&[]).expect("stow completions bash", 0, "").stdout;
    assert!(String::from_utf8(script).unwrap().contains("wrap-constant-loads"));
}

#[test]
fn equal_inputs_each_get_their_output_and_messages() {
    let folder = Folder::with(&["in/a.spv", "in/b.spv", "in/d.spv"]);
    let other = sample("vulkan/already_valid.spv");
    folder.write("in/c.spv", &other);
    let messages = folder.expect("stow in -o out -j 1 --explain", 0, "4 written (3 changed)").stderr;
    let said_of = |name| messages.lines().filter_map(|line| line.strip_prefix(name)).collect::<Vec<_>>();
    assert!(!said_of("in/a.spv").is_empty() && said_of("in/a.spv") == said_of("in/d.spv"));
    let outputs = ["a", "b", "c", "d"].map(|name| folder.read(format!("out/{name}.spv")));
    assert_eq!(outputs, [repaired(), repaired(), other, repaired()]);
}
