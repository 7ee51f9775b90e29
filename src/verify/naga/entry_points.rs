//! Declares entry points as the module does. naga would write `conv3x3` as `conv3x3_`, could give one entry point's
//! name to another, and leaves out early fragment tests.

use crate::log::Log;
use naga::keywords::wgsl::{BUILTIN_IDENTIFIER_SET, RESERVED_SET};
use naga::proc::{CaseInsensitiveKeywordSet, NameKey, Namer};
use naga::{EarlyDepthTest, FastHashMap, Module, Type};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

const RESERVED_PREFIXES: [&str; 2] = ["__", "_naga"];

/// What must replace `fn NAME`, for each name that naga will write.
pub struct Declarations(FxHashMap<String, String>);

impl Declarations {
    /// Renames whatever else would take an entry point's name.
    pub fn prepare(module: &mut Module, log: &mut Log) -> Self {
        let wanted = choose(module, log);
        let mut names = as_written(module);
        if make_way(module, &names, &wanted) {
            names = as_written(module);
        }
        let written = (0..).map_while(|at| names.remove(&NameKey::EntryPoint(at)));
        let declarations = module.entry_points.iter().zip(wanted).map(|(entry, name)| match entry.early_depth_test {
            Some(EarlyDepthTest::Force) => format!("@early_depth_test(force)\nfn {name}"),
            // Conservative depth only allows an optimization.
            Some(EarlyDepthTest::Allow { .. }) | None => format!("fn {name}"),
        });
        Self(written.zip(declarations).collect())
    }

    /// Nothing calls an entry point, so only its declaration has the name.
    pub fn apply(&self, text: &str) -> String {
        let declaration = |line: &str| {
            let (name, rest) = line.strip_prefix("fn ")?.split_once('(')?;
            Some(format!("{}({rest}", self.0.get(name)?))
        };
        text.split_inclusive('\n').map(|line| declaration(line).map_or(Cow::Borrowed(line), Cow::Owned)).collect()
    }
}

/// Each entry point's own name, unless WGSL cannot have it or an earlier one has.
fn choose(module: &Module, log: &mut Log) -> Vec<String> {
    let own_names = || module.entry_points.iter().map(|entry| entry.name.as_str());
    let kept: FxHashSet<&str> = own_names().filter(|name| is_identifier(name)).collect();
    let mut unclaimed = kept.clone();
    let (mut namer, _) = start_namer(&Module::default());
    let chosen = module.entry_points.iter().map(|entry| {
        if unclaimed.remove(entry.name.as_str()) {
            return entry.name.clone();
        }
        let mut new = namer.call(&entry.name);
        while kept.contains(new.as_str()) {
            new = namer.call(&entry.name);
        }
        let (stage, old) = (entry.stage, &entry.name);
        log.notice(format!("the {stage:?} entry point `{old}` is `{new}` in WGSL, which cannot give it that name"));
        new
    });
    chosen.collect()
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && name != "_"
        && !RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        && !RESERVED_SET.contains(name)
        && !BUILTIN_IDENTIFIER_SET.contains(name)
}

fn as_written(module: &Module) -> FastHashMap<NameKey, String> {
    start_namer(module).1
}

/// As naga's WGSL writer does.
fn start_namer(module: &Module) -> (Namer, FastHashMap<NameKey, String>) {
    let (mut namer, mut names) = (Namer::default(), FastHashMap::default());
    let none = CaseInsensitiveKeywordSet::empty();
    namer.reset(module, &RESERVED_SET, &BUILTIN_IDENTIFIER_SET, none, &RESERVED_PREFIXES, &mut names);
    (namer, names)
}

/// naga numbers the names that have one stem, so all of those must go: the next would take the place of the first.
/// Says whether any did.
fn make_way(module: &mut Module, names: &FastHashMap<NameKey, String>, wanted: &[String]) -> bool {
    fn stem(name: &str) -> &str {
        name.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '_')
    }
    use NameKey::{Constant, Function, GlobalVariable, Override};
    let wanted: FxHashSet<&str> = wanted.iter().map(String::as_str).collect();
    let declared = || {
        let is_declared = |key: &NameKey| {
            matches!(key, NameKey::Type(_) | Function(_) | GlobalVariable(_) | Constant(_) | Override(_))
        };
        names.iter().filter(move |(key, _)| is_declared(key))
    };
    let contested: FxHashSet<&str> =
        declared().filter(|(_, name)| wanted.contains(name.as_str())).map(|(_, name)| stem(name)).collect();
    for (key, old) in declared().filter(|(_, name)| contested.contains(stem(name))) {
        let name = Some(format!("{old}_inner"));
        match *key {
            NameKey::Type(ty) => module.types.replace(ty, Type { name, inner: module.types[ty].inner.clone() }),
            Function(function) => module.functions[function].name = name,
            GlobalVariable(variable) => module.global_variables[variable].name = name,
            Constant(constant) => module.constants[constant].name = name,
            Override(constant) => module.overrides[constant].name = name,
            _ => {}
        }
    }
    !contested.is_empty()
}
