//! The checks that every result passes: our own pointer check, then `spirv-val`.

mod hazards;
#[cfg_attr(not(feature = "naga"), path = "no_naga.rs")]
pub mod naga;
mod newer_rules;

use crate::analysis::{CallGraph, legality};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Anchor, DebugOp, Defs, Index, InstructionExt, Module, Op};
use crate::options::Validation;
use crate::profile::{Profile, Rules, TargetEnv};
use crate::tools::{self, Verdict};

/// What the validators miss, or must not be given. Without `rules`, the pointers are known to be legal.
pub fn own_checks(module: &Module, profile: Profile, rules: Option<&Rules>) -> Result<()> {
    let index = Index::new(module);
    if let Some(rules) = rules.filter(|_| module.pointer_bits().is_none())
        && let Some(violation) = legality::first_violation(&index, &CallGraph::new(&index), rules)?
    {
        return Err(violation.diagnostic(&index));
    }
    hazards::for_spirv_tools(&index)?;
    if profile.facts().checked_by_naga {
        hazards::for_naga(&index)?;
    }
    newer_rules::check(&index)
}

/// The words to validate in place of the module's own, if they differ. spirv-opt closes debug scopes
/// between blocks, which only validators before 2026 object to.
pub fn stand_in(module: &mut Module) -> Result<Option<Vec<u32>>> {
    let is_within_function = |anchor: &Anchor, index: &Index| {
        matches!(anchor, Anchor::EndOf(_)) || matches!(anchor, Anchor::Before(id) if index.op_of(*id) == Op::Label)
    };
    if !module
        .asides
        .iter()
        .any(|(anchor, asides)| *anchor != Anchor::End && asides.iter().any(InstructionExt::is_extended))
    {
        return Ok(None);
    }
    let index = Index::new(module);
    let closes_scope = |inst| index.debug_op(inst) == Some(DebugOp::NoScope);
    let anchors: Vec<Anchor> = module
        .asides
        .iter()
        .filter(|(anchor, asides)| is_within_function(anchor, &index) && asides.iter().all(closes_scope))
        .map(|(anchor, _)| *anchor)
        .collect();
    anchors.iter().for_each(|anchor| drop(module.asides.remove(anchor)));
    (!anchors.is_empty()).then(|| crate::codec::write(module)).transpose()
}

/// What `spirv-val` needs to know of a module, so that the module can be freed before it runs.
pub struct Validator {
    environments: Vec<TargetEnv>,
    extensions: Vec<String>,
}

impl Validator {
    pub fn new(module: &Module, environments: Vec<TargetEnv>) -> Self {
        Self { environments, extensions: module.extensions.iter().map(|inst| inst.text_at(0).into()).collect() }
    }

    pub fn run(&self, words: &[u32], validation: &Validation) -> Result<()> {
        let mut first_complaint = None;
        for &env in &self.environments {
            let verdict = match validation {
                Validation::Off => Verdict::Valid,
                Validation::Default => tools::validate(words, env)?,
                Validation::Program(program) => tools::external::validate_with(program, words, env)?,
            };
            match verdict {
                Verdict::Valid => return Ok(()),
                Verdict::LacksCapability(complaint) => drop(first_complaint.get_or_insert((env, complaint))),
                Verdict::Invalid(complaint) => return Err(self.refusal(env, &complaint, validation)),
            }
        }
        first_complaint.map_or(Ok(()), |(env, complaint)| Err(self.refusal(env, &complaint, validation)))
    }

    fn refusal(&self, env: TargetEnv, complaint: &str, validation: &Validation) -> Diagnostic {
        let unknown: Vec<&str> = self
            .extensions
            .iter()
            .map(String::as_str)
            .filter(|name| *validation == Validation::Default && !tools::knows_extension(name))
            .collect();
        let mut lines = complaint.lines().map(str::trim).filter(|line| !line.is_empty());
        if !unknown.is_empty() {
            return Diagnostic::unsupported(
                "unknown-extension",
                format!("the bundled validator does not know {}", unknown.join(", ")),
            )
            .with_notes(lines.take(1))
            .with_help("name a newer spirv-val with --validator PATH");
        }
        let message = format!("the result is not valid for {env}: {}", lines.next().unwrap_or_default());
        let refusal = Diagnostic::bad_input("invalid", message).with_notes(lines.take(8));
        match validation {
            Validation::Default => {
                refusal.with_help("if a newer spirv-val accepts the input, name it with --validator PATH")
            }
            _ => refusal,
        }
    }
}
