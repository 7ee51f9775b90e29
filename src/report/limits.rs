//! Holds a report against limits, and names what is to blame.

use super::text::Names;
use super::{Report, Size, Storage, Variable};
use crate::diag::{Diagnostic, ErrorKind};
use std::cmp::Reverse;

/// How many variables are named for one excess.
const CULPRITS: usize = 5;

/// The most bytes that are acceptable. `None` accepts any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Limits {
    /// Per invocation.
    pub private: Option<u64>,
    /// Per group.
    pub workgroup: Option<u64>,
}

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Memory {
    /// Function and Private variables.
    #[strum(to_string = "private")]
    Private,
    /// Workgroup variables.
    Workgroup,
}

/// An entry point, or an export of a library, that is over a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Excess {
    /// The entry point or export.
    pub name: String,
    /// Which limit.
    pub memory: Memory,
    /// What it needs.
    pub size: Size,
    /// What it may have.
    pub limit: u64,
    /// Its largest variables, each in words.
    pub culprits: Vec<String>,
}

impl Excess {
    /// As an error with the code `over-limit`, and a note for each culprit.
    pub fn to_diagnostic(&self) -> Diagnostic {
        let Self { name, memory, size, limit, culprits } = self;
        let message = format!("`{name}` needs {size} bytes of {memory} memory, over the limit of {limit}");
        Diagnostic::new(ErrorKind::Limit, "over-limit", message).with_notes(culprits)
    }
}

/// A variable, and the name of its function.
type Culprit<'r> = (&'r Variable, Option<&'r str>);

/// Keeps the largest few.
fn largest<'r>(culprits: impl Iterator<Item = Culprit<'r>>) -> Vec<Culprit<'r>> {
    let mut culprits: Vec<_> = culprits.collect();
    culprits.sort_by_key(|(variable, _)| Reverse(variable.size.bytes));
    culprits.truncate(CULPRITS);
    culprits
}

fn in_words((variable, function): Culprit) -> String {
    let function = function.map_or(String::new(), |name| format!(" in `{name}`"));
    let line = variable.line.as_ref().map_or(String::new(), |line| format!(", {line}"));
    format!("`{}`{function} ({}, {} bytes{line})", variable.name, variable.type_name, variable.size)
}

impl Report {
    /// What is over the limits, the worst of each kind first. In a module without entry points, the
    /// private limit applies to each export's [`stack`](super::Function::stack).
    pub fn excesses(&self, limits: Limits) -> Vec<Excess> {
        let names = Names::new(self);
        // By function: the largest locals on its deepest chain. Memoized, as chains share their ends.
        let mut on_chain = rustc_hash::FxHashMap::<u32, Vec<Culprit>>::default();
        let mut locals = |top: u32| {
            let chain = std::iter::successors(names.function(top), |found| names.function(found.deepest_callee?));
            let unknown: Vec<_> = chain.take_while(|function| !on_chain.contains_key(&function.id)).collect();
            for function in unknown.into_iter().rev() {
                let own = function.variables.iter().take(CULPRITS).map(|variable| (variable, Some(&*function.name)));
                let below = function.deepest_callee.and_then(|callee| on_chain.get(&callee)).into_iter().flatten();
                on_chain.insert(function.id, largest(own.chain(below.copied())));
            }
            on_chain.get(&top).cloned().unwrap_or_default()
        };
        let mut excesses = Vec::new();
        let mut check = |name: &str, memory, size: Size, top: Option<u32>, globals: &[u32]| {
            let limit = if memory == Memory::Private { limits.private } else { limits.workgroup };
            let Some(limit) = limit.filter(|&limit| size.bytes > limit) else { return };
            let globals = (globals.iter().filter_map(|&id| names.global(id)))
                .filter(|variable| (variable.storage == Storage::Workgroup) == (memory == Memory::Workgroup));
            let culprits = top.map(&mut locals).into_iter().flatten().chain(globals.map(|variable| (variable, None)));
            let culprits = largest(culprits).into_iter().map(in_words).collect();
            excesses.push(Excess { name: name.into(), memory, size, limit, culprits });
        };
        for entry in &self.entry_points {
            check(&entry.name, Memory::Private, entry.private, entry.chain.first().copied(), &entry.globals);
            check(&entry.name, Memory::Workgroup, entry.workgroup, None, &entry.globals);
        }
        for export in self.functions.iter().filter(|function| function.exported && self.entry_points.is_empty()) {
            check(&export.name, Memory::Private, export.stack, Some(export.id), &[]);
        }
        excesses.sort_by_key(|excess| (excess.memory == Memory::Workgroup, Reverse(excess.size.bytes)));
        excesses
    }
}
