//! What is done to pointers besides moving them and going through them. It is rare, and has rules of its own.

use crate::analysis::flow::{Flow, Node, Site};
use crate::ir::{InstructionExt, Op};

/// An offset by something that may not be zero.
#[derive(Clone, Copy)]
pub struct Offset {
    pub base: Node,
    pub result: Node,
}

#[derive(Default)]
pub struct Arithmetic<'m> {
    pub offsets: Vec<Offset>,
    pub comparisons: Vec<(Site<'m>, [Node; 2])>,
    /// The pointers that the length of an array is taken through.
    pub lengths: Vec<(Site<'m>, Node)>,
}

impl<'m> Arithmetic<'m> {
    /// Notes a comparison or a length.
    pub(super) fn note(&mut self, flow: &Flow, site: Site<'m>) {
        match [0, 1].map(|position| flow.node(site.instance, site.inst.id_at(position))) {
            [Some(block), _] if site.inst.op() == Op::ArrayLength => self.lengths.push((site, block)),
            [Some(a), Some(b)] => self.comparisons.push((site, [a, b])),
            _ => {}
        }
    }

    /// Forgets what is not in an instance that can run.
    pub(super) fn retain_live(&mut self, flow: &Flow) {
        let is_live = |site: Site| site.instance.is_some_and(|instance| flow.runs(instance));
        self.offsets.retain(|offset| flow.is_live(offset.result));
        self.comparisons.retain(|comparison| is_live(comparison.0));
        self.lengths.retain(|length| is_live(length.0));
    }
}
