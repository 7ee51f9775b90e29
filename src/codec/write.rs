//! Module to words.

use crate::diag::{Diagnostic, Result};
use crate::ir::{Anchor, FunctionExt, Instruction, InstructionExt, Module};
use crate::limits;
use rspirv::binary::Assemble;

struct Writer<'m> {
    module: &'m Module,
    words: Vec<u32>,
}

pub fn write(module: &Module) -> Result<Vec<u32>> {
    if module.header.bound > limits::ID_BOUND {
        return Err(Diagnostic::limit(format!("the result needs more than {} ids", limits::ID_BOUND)));
    }
    let mut writer = Writer { module, words: Vec::with_capacity(5 * module.instruction_count()) };
    module.header.assemble_into(&mut writer.words);
    module.global_inst_iter().try_for_each(|inst| writer.push(inst))?;
    for function in &module.functions {
        function.def.iter().chain(&function.parameters).try_for_each(|inst| writer.push_anchor(inst))?;
        for block in &function.blocks {
            block.label.iter().try_for_each(|label| writer.push_anchor(label))?;
            block.instructions.iter().try_for_each(|inst| writer.push(inst))?;
        }
        writer.push_asides(Anchor::EndOf(function.id()))?;
        function.end.iter().try_for_each(|end| writer.push(end))?;
    }
    writer.push_asides(Anchor::End)?;
    Ok(writer.words)
}

impl Writer<'_> {
    #[inline]
    fn push(&mut self, inst: &Instruction) -> Result<()> {
        let start = self.words.len();
        inst.assemble_into(&mut self.words);
        // rspirv lets the length wrap.
        if self.words.len() - start > usize::from(u16::MAX) {
            return Err(Diagnostic::limit(format!(
                "an Op{} in the result is longer than 65535 words",
                inst.class.opname
            )));
        }
        Ok(())
    }

    fn push_anchor(&mut self, inst: &Instruction) -> Result<()> {
        self.push_asides(Anchor::Before(inst.id()))?;
        self.push(inst)
    }

    fn push_asides(&mut self, anchor: Anchor) -> Result<()> {
        self.module.asides.get(&anchor).into_iter().flatten().try_for_each(|inst| self.push(inst))
    }
}
