//! Pointer repair: the machinery behind `assign-storage` and `lower-pointers`.
//!
//! The origin analysis decides which instances of each function exist and where each pointer can
//! point. Each instance is then written out with every pointer in its cheapest legal form. The two
//! passes differ only in their [`Rules`], and in whether a pointer may become integers.

mod carriers;
mod functions;
mod logical;
mod lowering;
mod misfiled;
mod physical;
mod roots;
mod signatures;
mod successors;
mod twins;
mod values;

use crate::diag::{Diagnostic, Result};
use crate::edit::{self, Census, Edits};
use crate::ir::{Id, InstructionExt, Module};
use crate::log::Log;
use crate::profile::Rules;
use roots::Roots;
use rustc_hash::FxHashSet;

/// How far repair may go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Retype and clone; a pointer of several classes is a conflict.
    Classes,
    /// Also replace pointers by tags and indices.
    Tags,
}

/// What stays the same throughout one repair.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub rules: &'a Rules,
    pub reach: Reach,
    pub keep_exports: bool,
    /// Whether some variable no longer has the class that its accesses were written for.
    has_refiled: bool,
}

impl<'a> Request<'a> {
    pub fn new(rules: &'a Rules, reach: Reach, keep_exports: bool) -> Self {
        Self { rules, reach, keep_exports, has_refiled: false }
    }
}

/// A module's new functions, and what goes with them.
struct Repaired {
    functions: successors::Successors,
    edits: Edits,
    /// The old declarations that go unless something still uses them.
    outdated: FxHashSet<Id>,
}

impl Repaired {
    /// `finish` runs before what is unused goes.
    fn apply(self, module: &mut Module, roots: &Roots, finish: impl FnOnce(&mut Module, &mut Census)) {
        let bound = module.header.bound;
        self.edits.apply(module);
        let mut census = self.functions.apply(module);
        roots.drop_exports(module);
        finish(module, &mut census);
        edit::sweep_counted(module, census, |inst| {
            self.outdated.contains(&inst.id()) || inst.id() >= bound && !inst.is_extended()
        });
    }
}

/// Repairs the module, and says whether it needed anything.
pub fn run(module: &mut Module, request: Request, log: &mut Log) -> Result<bool> {
    let repaired = if module.pointer_bits().is_some() {
        physical::run(module, request, log)?
    } else {
        logical::run(module, request, log)?
    };
    if repaired {
        edit::drop_capabilities(module, |capability| request.rules.drops(capability));
    }
    let listed = edit::complete_interfaces(module);
    if listed && !repaired {
        log.changed(|| "listed the variables that an entry point uses in its interface".into());
    }
    Ok(repaired || listed)
}

fn class_conflict(pointer: &str, location: String, trails: Vec<String>) -> Diagnostic {
    Diagnostic::unsupported("class-conflict", format!("{pointer} has no single storage class and type"))
        .at(location)
        .with_notes(trails)
        .with_note("the choice is made at run time, so cloning cannot separate them")
        .with_help("add `lower-pointers` to --passes, or move the access into each branch")
}
