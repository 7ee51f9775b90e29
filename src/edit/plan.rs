//! Changes that are worked out on an index, and made once it is gone. Those that find nothing to do can share one.

use super::{Editor, Patch, Spot};
use crate::diag::Result;
use crate::ir::{Id, Instruction, InstructionExt, Module};
use rustc_hash::FxHashMap;

/// What a rewrite will do to the module, if anything. It cannot fail.
pub type Plan = Result<Option<Box<dyn FnOnce(&mut Module)>>>;

pub fn planned(change: impl FnOnce(&mut Module) + 'static) -> Plan {
    Ok(Some(Box::new(change)))
}

/// Plans just the editor's declarations, names and decorations.
pub fn declare(editor: Editor) -> Plan {
    let edits = editor.finish()?;
    planned(|module| edits.apply(module))
}

/// Plans those and a patch.
pub fn patched(editor: Editor, patch: Patch) -> Plan {
    let edits = editor.finish()?;
    planned(|module| {
        edits.apply(module);
        patch.apply(module);
    })
}

/// Plans to put a sequence in place of each instruction in a function whose result is a key.
pub fn replace_instructions(editor: Editor, mut replacements: FxHashMap<Id, Vec<Instruction>>) -> Plan {
    if replacements.is_empty() {
        return Ok(None);
    }
    let mut patch = Patch::new(editor.index);
    for (spot, inst) in Spot::all(editor.index.module) {
        if let Some(sequence) = replacements.remove(&inst.id()) {
            patch.replace(spot, sequence);
        }
    }
    patched(editor, patch)
}
