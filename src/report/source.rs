//! The names and source lines of variables, from whichever debug information there is.

use crate::ir::{DebugOp, Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Op};
use rustc_hash::FxHashMap;

pub struct Sources<'a, 'm> {
    index: &'a Index<'m>,
    /// Each variable's `DebugLocalVariable` or `DebugGlobalVariable`.
    descriptions: FxHashMap<Id, &'m Instruction>,
    /// The line instruction at each variable's declaration or first use.
    lines: FxHashMap<Id, &'m Instruction>,
}

/// Operands of both kinds of description.
const NAME: usize = 2;
const SOURCE: usize = 4;
const LINE: usize = 5;
const GLOBAL_VARIABLE: usize = 9;

impl<'a, 'm> Sources<'a, 'm> {
    pub fn new(index: &'a Index<'m>) -> Self {
        let mut sources = Self { index, descriptions: FxHashMap::default(), lines: FxHashMap::default() };
        // A line among the globals is meant for the next variable, not for all that follow it.
        for pair in index.module.types_global_values.windows(2) {
            if pair[0].op() == Op::Line && pair[1].is_variable() {
                sources.lines.insert(pair[1].id(), &pair[0]);
            } else if index.debug_op(&pair[1]) == Some(DebugOp::GlobalVariable) {
                sources.descriptions.insert(pair[1].id_at(GLOBAL_VARIABLE), &pair[1]);
            }
        }
        for function in &index.module.functions {
            let mut line = None;
            for inst in function.body() {
                match (inst.op(), index.debug_op(inst)) {
                    (Op::Line, _) | (_, Some(DebugOp::Line)) => line = Some(inst),
                    (Op::NoLine, _) | (_, Some(DebugOp::NoLine)) => line = None,
                    (_, Some(DebugOp::Declare)) if let Some(description) = index.get(inst.id_at(2)) => {
                        sources.descriptions.entry(inst.id_at(3)).or_insert(description);
                    }
                    _ if let Some(line) = line => {
                        let ids = inst.result_id.into_iter().chain(inst.ids_from(0));
                        for variable in ids.filter(|&id| index.def(id).is_some_and(InstructionExt::is_variable)) {
                            sources.lines.entry(variable).or_insert(line);
                        }
                    }
                    _ => {}
                }
            }
        }
        sources
    }

    fn text(&self, string: Id) -> Option<String> {
        let text = self.index.def(string).filter(|def| def.op() == Op::String)?.text_at(0);
        (!text.is_empty()).then(|| text.into())
    }

    pub fn name(&self, id: Id) -> Option<String> {
        self.index.name(id).or_else(|| self.text(self.descriptions.get(&id)?.id_at(NAME)))
    }

    pub fn line(&self, variable: Id) -> Option<String> {
        let described = self.descriptions.get(&variable).and_then(|description| {
            let literal = description.literal_at(LINE).map(u64::from);
            let line = literal.or_else(|| self.index.integer(description.id_at(LINE)))?;
            Some(format!("{}:{line}", self.text(self.index.def(description.id_at(SOURCE))?.id_at(2))?))
        });
        described.or_else(|| self.index.line_of(self.lines.get(&variable)?))
    }
}
