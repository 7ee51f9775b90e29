//! Writes functions anew, an instruction at a time.

use super::{Body, Editor, Edits, Plan, drop_dangling, planned};
use crate::diag::Result;
use crate::ir::{Block, BlockExt, Function, FunctionExt, Id, Instruction, Module};

/// An instruction, and where it stands.
#[derive(Clone, Copy)]
pub struct Site<'m> {
    pub function: &'m Function,
    pub block: Id,
    pub inst: &'m Instruction,
    /// Whether it is the function's first instruction after the variables.
    pub is_first: bool,
}

/// New declarations, and new blocks for some functions, by position.
pub struct Rewritten {
    edits: Edits,
    bodies: Vec<(usize, Vec<Block>)>,
}

impl Rewritten {
    pub fn new(editor: Editor, bodies: Vec<(usize, Vec<Block>)>) -> Result<Self> {
        Ok(Self { edits: editor.finish()?, bodies })
    }

    /// Writes anew the functions that `touches` picks. `lower` must push whatever it keeps.
    pub fn by_site<'i, 'm>(
        mut editor: Editor<'i, 'm>,
        touches: impl Fn(&Function) -> bool,
        mut lower: impl FnMut(&mut Body<'_, 'i, 'm>, Site<'m>) -> Result<()>,
    ) -> Result<Self> {
        let index = editor.index;
        let mut bodies = Vec::new();
        for (position, function) in index.module.functions.iter().enumerate().filter(|(_, f)| touches(f)) {
            let mut body = Body::new(&mut editor);
            for (number, block) in function.blocks.iter().enumerate() {
                let first = (number == 0).then(|| block.start());
                body.begin(block.id());
                for (at, inst) in block.instructions.iter().enumerate() {
                    let site = Site { function, block: block.id(), inst, is_first: first == Some(at) };
                    body.settle();
                    lower(&mut body, site).map_err(|error| error.at(index.locate(inst)))?;
                    body.editor.check_growth()?;
                }
                body.end();
            }
            bodies.push((position, body.finish(&Default::default())));
        }
        Self::new(editor, bodies)
    }

    /// Replaces the instructions that `wanted` picks by what `lower` pushes.
    pub fn by_instruction<'i, 'm>(
        editor: Editor<'i, 'm>,
        wanted: impl Fn(&Instruction) -> bool,
        mut lower: impl FnMut(&mut Body<'_, 'i, 'm>, &'m Instruction) -> Result<()>,
    ) -> Result<Self> {
        Self::by_site(
            editor,
            |function| function.body().any(&wanted),
            |body, site| match wanted(site.inst) {
                true => lower(body, site.inst),
                false => keep(body, site.inst),
            },
        )
    }

    pub fn plan(self) -> Plan {
        self.then(|_| {})
    }

    /// Plans this, and `finish` after it.
    pub fn then(self, finish: impl FnOnce(&mut Module) + 'static) -> Plan {
        planned(|module| {
            self.edits.apply(module);
            for (position, blocks) in self.bodies {
                module.functions[position].blocks = blocks;
            }
            finish(module);
            drop_dangling(module);
        })
    }
}

pub fn keep(body: &mut Body, inst: &Instruction) -> Result<()> {
    body.push(inst.clone());
    Ok(())
}
