//! Writes WGSL, and reads it back: naga writes some that the language does not have.

use super::entry_points::Declarations;
use super::{fences, guard, parse, refusal, reshape, validate};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Index, Module};
use crate::log::{Event, Log};
use crate::verify::hazards;
use crate::{codec, limits};
use naga::back::wgsl::{WriterFlags, write_string};

/// Enough for the deepest text that naga reads, which a small module can give.
const STACK_TO_READ_BACK: usize = 16 << 20;
const INVALID: &str = "wgpu could not load the module's WGSL";

pub fn to_wgsl(module: &Module, is_validated: bool) -> Result<(String, Vec<Event>)> {
    hazards::for_naga(&Index::new(module))?;
    let words = &codec::write(module)?;
    guard::guarded(guard::stack_to_read(words).max(Some(STACK_TO_READ_BACK)), || {
        let module = parse(words)?;
        if !is_validated {
            return write(module);
        }
        refuse_long_functions(&module)?;
        let (text, notices) = write(module)?;
        read_back(&text).map_err(|error| error.with_help("write SPIR-V instead"))?;
        Ok((text, notices))
    })
}

fn write(mut module: naga::Module) -> Result<(String, Vec<Event>)> {
    fences::refuse_divergent(&module)?;
    reshape::for_wgsl(&mut module);
    let mut log = Log::default();
    let declarations = Declarations::prepare(&mut module, &mut log);
    let info = validate(&module, "naga", "naga rejects the module")?;
    let text = write_string(&module, &info, WriterFlags::empty())
        .map_err(|error| refusal("wgsl", "naga cannot write the module as WGSL", &error))?;
    Ok((declarations.apply(&text), log.events))
}

fn refuse_long_functions(module: &naga::Module) -> Result<()> {
    let operations = |function: &naga::Function| {
        function.expressions.iter().filter(|(_, expression)| !expression.needs_pre_emit()).count()
    };
    let most = module.functions.iter().map(|(_, function)| operations(function)).max().unwrap_or(0);
    if most <= limits::VALIDATED_WGSL_OPERATIONS {
        return Ok(());
    }
    Err(Diagnostic::limit(format!("a function would have {most} operations in WGSL, too many to validate"))
        .with_note(format!("the limit is {}", limits::VALIDATED_WGSL_OPERATIONS))
        .with_help("write SPIR-V instead; --no-validate has no such limit"))
}

fn read_back(text: &str) -> Result<()> {
    let module = naga::front::wgsl::parse_str(text).map_err(|error| {
        let line = error.location(text).and_then(|at| text.lines().nth(at.line_number as usize - 1));
        refusal("wgsl", INVALID, &error).with_notes(line.map(|line| format!("it would have: {:.200}", line.trim())))
    })?;
    validate(&module, "wgsl", INVALID).map(drop)
}
