//! Strict naga, in process, with the options that wgpu gives it.

use crate::diag::{Diagnostic, Result};

#[cfg(feature = "naga")]
pub use present::{check, to_wgsl};

#[cfg(not(feature = "naga"))]
pub fn check(_: &[u32]) -> Result<()> {
    Err(Diagnostic::unsupported("naga-missing", "this build has no naga, which checks wgpu modules and writes WGSL")
        .with_help("build spirv-stow with its `naga` feature, or write SPIR-V with --no-validate"))
}

#[cfg(not(feature = "naga"))]
pub fn to_wgsl(words: &[u32]) -> Result<String> {
    check(words).map(|()| String::new())
}

#[cfg(feature = "naga")]
mod present {
    use super::{Diagnostic, Result};
    use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
    use naga::{Barrier, Block, Module, Statement};
    use std::cell::Cell;
    use std::panic::{self, UnwindSafe};
    use std::sync::Once;

    /// From this many words on, a module may nest deeply enough to overflow an ordinary stack.
    const LARGE: usize = 4096;
    /// Reserved, and touched only as far as naga recurses.
    const STACK_BYTES_PER_WORD: usize = 2048;

    pub fn check(words: &[u32]) -> Result<()> {
        guarded(words, || {
            let (module, info) = load(words)?;
            // wgpu does this as it makes a pipeline, and evaluates every constant expression if there are overrides.
            match naga::back::pipeline_constants::process_overrides(&module, &info, None, &Default::default()) {
                Ok(_) => Ok(()),
                Err(error) => Err(refusal("naga", "naga cannot apply the defaults of the overrides", &error)),
            }
        })
    }

    pub fn to_wgsl(words: &[u32]) -> Result<String> {
        guarded(words, || {
            let (mut module, info) = load(words)?;
            refuse_divergent_fences(&module)?;
            module.functions.iter_mut().for_each(|(_, function)| _ = end_cases(&mut function.body));
            naga::back::wgsl::write_string(&module, &info, naga::back::wgsl::WriterFlags::empty())
                .map_err(|error| refusal("wgsl", "naga cannot write the module as WGSL", &error))
        })
    }

    fn load(words: &[u32]) -> Result<(Module, ModuleInfo)> {
        let options = naga::front::spv::Options {
            adjust_coordinate_space: false,
            strict_capabilities: true,
            block_ctx_dump_prefix: None,
        };
        // A module that needed nothing is still in the byte order that it came in.
        let is_swapped = words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes());
        let words = words.iter().map(|word| if is_swapped { word.swap_bytes() } else { *word });
        let module = naga::front::spv::Frontend::new(words, &options)
            .parse()
            .map_err(|error| refusal("naga", "naga cannot read the module", &error))?;
        let info = Validator::new(ValidationFlags::all(), Capabilities::all())
            .validate(&module)
            .map_err(|error| refusal("naga", "naga rejects the module", error.as_inner()))?;
        Ok((module, info))
    }

    /// The innermost cause is the one that says what is wrong; the others say where.
    fn refusal(code: &'static str, what: &str, error: &dyn std::error::Error) -> Diagnostic {
        let mut causes: Vec<_> =
            std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
        let innermost = causes.pop().unwrap_or_default();
        Diagnostic::unsupported(code, format!("{what}: {innermost}")).with_notes(causes)
    }

    /// naga marks a case as falling through, which WGSL cannot say, even when it ends in an `if` whose
    /// arms both leave. Says whether `block` always leaves.
    fn end_cases(block: &mut Block) -> bool {
        let mut leaves = false;
        for statement in block.iter_mut() {
            leaves |= match statement {
                Statement::Block(inner) => end_cases(inner),
                Statement::If { accept, reject, .. } => end_cases(accept) & end_cases(reject),
                Statement::Loop { body, continuing, .. } => {
                    end_cases(body);
                    end_cases(continuing);
                    false
                }
                Statement::Switch { cases, .. } => {
                    cases.iter_mut().for_each(|case| case.fall_through &= !end_cases(&mut case.body));
                    false
                }
                other => other.is_terminator(),
            };
        }
        leaves
    }

    /// WGSL has a fence only as part of a barrier, which the whole work group must reach.
    fn refuse_divergent_fences(module: &Module) -> Result<()> {
        let mut fencing = Vec::new();
        // Callees come first. An entry point only calls one of these.
        for (_, function) in module.functions.iter() {
            fencing.push(find_fences(&function.body, true, &fencing)?.fences);
        }
        Ok(())
    }

    #[derive(Default)]
    struct Found {
        /// A fence that is sound only if the whole work group enters the block.
        fences: bool,
        returns: bool,
    }

    fn nested(statement: &Statement) -> Vec<&Block> {
        match statement {
            Statement::Block(inner) => vec![inner],
            Statement::If { accept, reject, .. } => vec![accept, reject],
            Statement::Loop { body, continuing, .. } => vec![body, continuing],
            Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
            _ => Vec::new(),
        }
    }

    /// `fencing` says which functions have [`Found::fences`].
    fn find_fences(block: &Block, is_outermost: bool, fencing: &[bool]) -> Result<Found> {
        let is_fence = |statement: &Statement| match *statement {
            Statement::MemoryBarrier(flags) => !(flags - Barrier::SUB_GROUP).is_empty(),
            Statement::ControlBarrier(flags) => flags.contains(Barrier::SUB_GROUP) && flags != Barrier::SUB_GROUP,
            Statement::Call { function, .. } => fencing[function.index()],
            _ => false,
        };
        let is_barrier = |statement: &Statement| match *statement {
            Statement::ControlBarrier(flags) => !flags.contains(Barrier::SUB_GROUP),
            _ => false,
        };
        let mut found = Found::default();
        for run in block.split_inclusive(|statement| !nested(statement).is_empty()) {
            // Whoever reaches a fence beside a barrier reaches the barrier, and so all do.
            if run.iter().any(is_fence) && !run.iter().any(is_barrier) {
                if !is_outermost || found.returns {
                    let message = "WGSL cannot hold a fence that only part of the work group may reach";
                    return Err(Diagnostic::unsupported("wgsl", message)
                        .with_help("write SPIR-V, or move the fence beside a barrier"));
                }
                found.fences = true;
            }
            for inner in run.iter().flat_map(nested) {
                found.returns |= find_fences(inner, false, fencing)?.returns;
            }
        }
        found.returns |= block.iter().any(|statement| matches!(statement, Statement::Return { .. }));
        Ok(found)
    }

    thread_local! {
        static IS_QUIET: Cell<bool> = const { Cell::new(false) };
    }

    /// Runs naga with room to recurse, and turns a panic in it into a refusal.
    fn guarded<T: Send>(words: &[u32], work: impl Fn() -> Result<T> + Copy + Send + UnwindSafe) -> Result<T> {
        static HOOK: Once = Once::new();
        // The library never prints. Panics elsewhere still reach the hook that was there.
        HOOK.call_once(|| {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                if !IS_QUIET.get() {
                    earlier(info);
                }
            }));
        });
        let quietly = move || {
            IS_QUIET.set(true);
            let outcome = panic::catch_unwind(work);
            IS_QUIET.set(false);
            outcome
        };
        let stack = words.len().saturating_mul(STACK_BYTES_PER_WORD).min(1 << 30);
        let outcome = std::thread::scope(|scope| {
            let spawn = || std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, quietly).ok();
            match (words.len() >= LARGE).then(spawn).flatten() {
                Some(thread) => thread.join().and_then(|outcome| outcome),
                None => quietly(),
            }
        });
        outcome.unwrap_or_else(|payload| {
            let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
            Err(Diagnostic::unsupported("naga", format!("naga panics on the module: {}", text.unwrap_or("no message"))))
        })
    }
}
