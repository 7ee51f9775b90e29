//! The walk that the rewrites share.

use crate::diag::Result;
use crate::edit::{self, Body, Editor, Edits};
use crate::ir::{
    Block, BlockExt, Decoration, Function, FunctionExt, Id, Index, Instruction, InstructionExt, Module, Op,
};
use rustc_hash::FxHashMap;

pub use crate::edit::{Plan, declare, planned};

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
            bodies.push((position, body.finish(FxHashMap::default())));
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
            edit::drop_dangling(module);
        })
    }
}

impl Body<'_, '_, '_> {
    /// Ends the open piece with `ending`, and goes on in a piece labelled `next`.
    pub(super) fn terminate(&mut self, ending: impl IntoIterator<Item = Instruction>, next: Id) {
        self.close_with(ending);
        self.resume(next);
    }
}

pub fn keep(body: &mut Body, inst: &Instruction) -> Result<()> {
    body.push(inst.clone());
    Ok(())
}

/// The instructions of every function.
pub fn code(module: &Module) -> impl Iterator<Item = &Instruction> {
    module.functions.iter().flat_map(FunctionExt::body)
}

/// Plans to replace the instructions that `opcodes` and then `wanted` pick by what `lower` pushes.
pub fn replace(
    index: &Index,
    opcodes: impl Fn(Op) -> bool,
    wanted: impl Fn(&Index, &Instruction) -> bool,
    lower: impl FnMut(&mut Body, &Instruction) -> Result<()>,
) -> Plan {
    if !index.code_with(&opcodes).any(|inst| wanted(index, inst)) {
        return Ok(None);
    }
    Rewritten::by_instruction(Editor::new(index), |inst| opcodes(inst.op()) && wanted(index, inst), lower)?.plan()
}

/// Like [`replace`], where `compute` gives a value to stand for each instruction's result.
pub fn replace_values(
    index: &Index,
    opcodes: impl Fn(Op) -> bool,
    wanted: impl Fn(&Index, &Instruction) -> bool,
    mut compute: impl FnMut(&mut Body, &Instruction) -> Result<Id>,
) -> Plan {
    replace(index, opcodes, wanted, |body, inst| {
        let value = compute(body, inst)?;
        body.define_as(inst.id(), inst.ty(), value);
        Ok(())
    })
}

/// Whether `picks` accepts any decoration, given its target.
pub fn is_decorated(module: &Module, picks: impl Fn(Id, Decoration) -> bool) -> bool {
    module.annotations.iter().any(|inst| inst.decoration().is_some_and(|decoration| picks(inst.id_at(0), decoration)))
}

/// Removes the decorations that `picks` accepts, given their target.
pub fn undecorate(module: &mut Module, picks: impl Fn(Id, Decoration) -> bool) {
    module.annotations.retain(|inst| !inst.decoration().is_some_and(|decoration| picks(inst.id_at(0), decoration)));
}
