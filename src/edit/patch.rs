//! Replaces some of the functions' instructions, and moves the others instead of copying them.

use super::Body;
use crate::ir::{Index, Instruction, Module};

/// Where an instruction is, by its position at each level.
#[derive(Clone, Copy)]
pub struct Spot {
    pub function: usize,
    pub block: usize,
    pub position: usize,
}

impl Spot {
    /// The instructions in a function's blocks, in order.
    pub fn all_in(module: &Module, function: usize) -> impl Iterator<Item = (Self, &Instruction)> {
        module.functions[function].blocks.iter().enumerate().flat_map(move |(block, code)| {
            code.instructions.iter().enumerate().map(move |(position, inst)| (Self { function, block, position }, inst))
        })
    }

    pub fn all(module: &Module) -> impl Iterator<Item = (Self, &Instruction)> {
        (0..module.functions.len()).flat_map(|function| Self::all_in(module, function))
    }
}

pub struct Patch {
    /// All the replacements, in order.
    pub code: Vec<Instruction>,
    /// Each instruction that goes, and how many take its place.
    splices: Vec<(Spot, usize)>,
}

impl Patch {
    /// Room that is never used costs no memory, and growing would copy everything.
    pub fn new(index: &Index) -> Self {
        Self { code: Vec::with_capacity(index.size), splices: Vec::with_capacity(index.size) }
    }

    /// Puts `code` in place of a later instruction than the last.
    pub fn replace(&mut self, spot: Spot, mut code: Vec<Instruction>) {
        self.take(spot, &mut code);
    }

    /// The same with what has been written to `body`, which must not branch.
    pub fn replace_by_body(&mut self, spot: Spot, body: &mut Body) {
        self.take(spot, body.open_piece());
    }

    fn take(&mut self, spot: Spot, code: &mut Vec<Instruction>) {
        self.splices.push((spot, code.len()));
        self.code.append(code);
    }

    pub fn apply(self, module: &mut Module) {
        let mut code = self.code.into_iter();
        for splices in self.splices.chunk_by(|(a, _), (b, _)| (a.function, a.block) == (b.function, b.block)) {
            let instructions = &mut module.functions[splices[0].0.function].blocks[splices[0].0.block].instructions;
            let length = instructions.len() - splices.len() + splices.iter().map(|(_, count)| count).sum::<usize>();
            let (mut old, mut next) = (std::mem::replace(instructions, Vec::with_capacity(length)).into_iter(), 0);
            for &(Spot { position, .. }, count) in splices {
                instructions.extend(old.by_ref().take(position - next));
                instructions.extend(code.by_ref().take(count));
                (next, _) = (position + 1, old.next());
            }
            instructions.extend(old);
        }
    }
}
