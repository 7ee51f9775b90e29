//! Runs the passes in order, then writes and verifies the result.

use crate::diag::{Diagnostic, ErrorKind, Result};
use crate::ir::Module;
use crate::log::{Event, Log};
use crate::options::{Options, Validation};
use crate::passes::{self, Context};
use crate::profile::{Pass, Profile};
use crate::verify::{self, Validator};
use crate::{codec, tools};
use std::time::{Duration, Instant};

/// A transformed module, and the record of what was done to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// The module. If nothing changed, these are the input's words, in the input's byte order.
    pub words: Vec<u32>,
    /// Whether any pass changed anything.
    pub changed: bool,
    /// What the passes did.
    pub events: Vec<Event>,
    /// Where the `wgpu` profile has put the resources.
    pub bindings: passes::wgpu::Bindings,
    /// How long each step took, under [`Options::timings`].
    pub timings: Vec<(&'static str, Duration)>,
    is_validated: bool,
}

impl Output {
    /// The module as a `.spv` file.
    pub fn to_bytes(&self) -> Vec<u8> {
        codec::to_bytes(&self.words)
    }

    /// The module as WGSL, if naga takes it: use the `wgpu` profile. Needs the `naga` feature.
    ///
    /// Unless validation was off, the text has been read back, as wgpu will read it.
    pub fn to_wgsl(&self) -> Result<String> {
        self.to_wgsl_with_notices().map(|(text, _)| text)
    }

    /// [`to_wgsl`](Self::to_wgsl), and a notice for each entry point whose name WGSL cannot have, such as `filter`.
    pub fn to_wgsl_with_notices(&self) -> Result<(String, Vec<Event>)> {
        let mut module = codec::read(&self.words)?;
        passes::wgpu::prepare_for_wgsl(&mut module)?;
        verify::naga::to_wgsl(&module, self.is_validated)
    }

    /// The module as assembly text.
    pub fn to_assembly(&self) -> Result<String> {
        tools::disassemble(&self.words)
    }
}

/// Times steps if asked to. Some targets have no clock.
struct Stopwatch {
    last: Option<Instant>,
    laps: Vec<(&'static str, Duration)>,
}

impl Stopwatch {
    fn lap(&mut self, step: &'static str) {
        if let Some(last) = &mut self.last {
            self.laps.push((step, last.elapsed()));
            *last = Instant::now();
        }
    }
}

pub fn run(input: &[u32], options: &Options) -> Result<Output> {
    let mut stopwatch = Stopwatch { last: options.timings.then(Instant::now), laps: Vec::new() };
    let mut module = codec::read(input)?;
    stopwatch.lap("read");
    let profile = profile_for(&module, options)?;
    let mut context = Context {
        options,
        profile,
        log: Log { explain: options.explain, ..Log::default() },
        bindings: Default::default(),
    };
    let mut changed = false;
    let mut known_legal = false;
    let passes = schedule(options.passes.as_deref().unwrap_or(profile.facts().default_passes));
    for &pass in &passes {
        context.log.pass = Some(pass);
        let acted = passes::run(pass, &mut module, &mut context).map_err(|error| match error.kind() {
            ErrorKind::Internal => error.with_note(format!("in the {pass} pass")),
            _ => error,
        })?;
        known_legal = !acted && (known_legal || pass == Pass::LowerPointers);
        changed |= acted;
        stopwatch.lap(pass.into());
    }
    let is_validated = options.validation != Validation::Off;
    if is_validated {
        let rules = (!known_legal).then(|| context.rules(&module));
        verify::own_checks(&module, profile, rules.as_ref()).map_err(|error| {
            match passes.contains(&Pass::LowerPointers) || error.code() != "illegal-pointer" {
                true => error,
                false => error.with_help("add `lower-pointers` to --passes"),
            }
        })?;
        stopwatch.lap("own checks");
    }
    let words = if changed { codec::write(&module)? } else { input.to_vec() };
    let validator =
        Validator::new(&module, options.target_env.map_or_else(|| profile.environments(&module), |env| vec![env]));
    let stand_in = verify::stand_in(&mut module)?;
    drop(module);

    stopwatch.lap("write");
    validator.run(stand_in.as_ref().unwrap_or(&words), &options.validation)?;
    stopwatch.lap("validate");
    if profile.facts().checked_by_naga && is_validated {
        verify::naga::check(&words)?;
        stopwatch.lap("naga");
    }
    let Context { log, bindings, .. } = context;
    Ok(Output { words, changed, events: log.events, bindings, timings: stopwatch.laps, is_validated })
}

pub fn profile_for(module: &Module, options: &Options) -> Result<Profile> {
    let profile = options.profile.unwrap_or_else(|| Profile::of(module));
    let is_kernel = module.is_kernel();
    if profile.facts().takes_kernels != is_kernel {
        let message =
            format!("the {profile} profile cannot take a {} module", if is_kernel { "Kernel" } else { "Shader" });
        return Err(Diagnostic::unsupported("wrong-profile", message)
            .with_help(format!("use --profile {}", Profile::of(module))));
    }
    Ok(profile)
}

/// `lower-pointers` assigns storage classes too, on the same analysis. So where it comes later, it
/// runs in place of `assign-storage`, which alone would have to refuse what needs a tag.
fn schedule(passes: &[Pass]) -> Vec<Pass> {
    let lowers_later = |position: usize| passes[position..].contains(&Pass::LowerPointers);
    let fused = passes.iter().enumerate().map(|(position, &pass)| {
        if pass == Pass::AssignStorage && lowers_later(position) { Pass::LowerPointers } else { pass }
    });
    let mut schedule: Vec<Pass> = fused.collect();
    schedule.dedup();
    schedule
}
