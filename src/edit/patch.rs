//! Replaces some of a function's instructions, and moves the others instead of copying them.

use super::Body;
use crate::ir::{Function, Instruction};

#[derive(Default)]
pub struct Patch {
    /// All the replacements, in order.
    pub code: Vec<Instruction>,
    /// For each instruction that goes: its block, its position there, and how many take its place.
    splices: Vec<(usize, usize, usize)>,
}

impl Patch {
    /// Puts what has been written to `body`, which must not branch, in place of a later instruction than the last.
    pub fn replace(&mut self, block: usize, position: usize, body: &mut Body) {
        let code = body.drain();
        self.splices.push((block, position, code.len()));
        self.code.extend(code);
    }

    pub fn apply(self, function: &mut Function) {
        let mut code = self.code.into_iter();
        for splices in self.splices.chunk_by(|a, b| a.0 == b.0) {
            let instructions = &mut function.blocks[splices[0].0].instructions;
            let length = instructions.len() - splices.len() + splices.iter().map(|splice| splice.2).sum::<usize>();
            let (mut old, mut next) = (std::mem::replace(instructions, Vec::with_capacity(length)).into_iter(), 0);
            for &(_, position, count) in splices {
                instructions.extend(old.by_ref().take(position - next).chain(code.by_ref().take(count)));
                (next, _) = (position + 1, old.next());
            }
            instructions.extend(old);
        }
    }
}
