//! The checks on ids that let passes work on a module that is not yet valid.

use crate::diag::{Diagnostic, Result};
use crate::ir::{Function, FunctionExt, Id, IdMap, Instruction, InstructionExt, Module, Op};
use crate::limits;
use rspirv::binary::Disassemble;

/// Where an id is defined.
#[derive(Clone, Copy, Default)]
struct Definition<'m> {
    inst: Option<&'m Instruction>,
    /// The function that it is local to, or 0.
    owner: Id,
    /// For a type or constant that has been passed: its levels of nesting, from 1.
    depth: u32,
}

struct Checker<'m> {
    ids: IdMap<Definition<'m>>,
}

pub fn check(module: &Module) -> Result<()> {
    let mut checker = Checker { ids: IdMap::new(module.header.bound) };
    let outside = || module.global_inst_iter().chain(module.asides.values().flatten());
    outside().try_for_each(|inst| checker.define(inst, 0))?;
    for function in &module.functions {
        let owner = function.id();
        function
            .all_inst_iter()
            .try_for_each(|inst| checker.define(inst, if inst.op() == Op::Function { 0 } else { owner }))?;
    }
    // Names, decorations and debug information may mention the ids of any function.
    outside().try_for_each(|inst| checker.uses(inst, None))?;
    module.types_global_values.iter().try_for_each(|inst| checker.global(inst))?;
    module.entries().try_for_each(|entry| checker.expect(entry, entry.id_at(1), Op::Function))?;
    module.functions.iter().try_for_each(|function| checker.function(function))
}

/// The grammar files some vendors' types under no class.
pub fn declares_type(inst: &Instruction) -> bool {
    inst.op().is_type() || inst.class.opname.starts_with("Type")
}

#[cold]
fn refuse<T>(code: &'static str, message: String, inst: &Instruction) -> Result<T> {
    Err(Diagnostic::bad_input(code, message).at(inst.disassemble().chars().take(200).collect::<String>()))
}

impl<'m> Checker<'m> {
    #[inline]
    fn define(&mut self, inst: &'m Instruction, owner: Id) -> Result<()> {
        let Some(id) = inst.result_id else { return Ok(()) };
        match std::mem::replace(&mut self.ids[id], Definition { inst: Some(inst), owner, depth: 0 }).inst {
            Some(_) => refuse("malformed", format!("%{id} is defined twice"), inst),
            None => Ok(()),
        }
    }

    #[inline]
    fn uses(&self, inst: &Instruction, function: Option<Id>) -> Result<()> {
        for id in inst.uses() {
            let Definition { inst: def, owner, .. } = self.ids[id];
            if def.is_none() {
                return refuse("undefined-id", format!("%{id} is used but never defined"), inst);
            }
            if owner != 0 && function.is_some_and(|function| function != owner) {
                return refuse("undefined-id", format!("%{id} is not defined in the function that uses it"), inst);
            }
        }
        match inst.result_type {
            Some(ty) if !self.ids[ty].inst.is_some_and(declares_type) => {
                refuse("malformed", format!("%{ty} is not a type"), inst)
            }
            _ => Ok(()),
        }
    }

    fn expect(&self, inst: &Instruction, id: Id, op: Op) -> Result<()> {
        match self.ids[id].inst {
            Some(def) if def.op() == op => Ok(()),
            _ => refuse("malformed", format!("%{id} is not an Op{op:?}"), inst),
        }
    }

    /// Types, constants and variables use only what precedes them, so walks over them end.
    fn global(&mut self, inst: &Instruction) -> Result<()> {
        if inst.op() == Op::TypeForwardPointer {
            self.ids[inst.id_at(0)].depth = 1;
            // So that every cycle of types has a struct in it.
            return match self.ids[inst.id_at(0)].inst {
                Some(pointer) if pointer.op() == Op::TypePointer => self.expect(inst, pointer.id_at(1), Op::TypeStruct),
                _ => self.expect(inst, inst.id_at(0), Op::TypeUntypedPointerKHR),
            };
        }
        let mut depth = 0;
        if inst.op().is_type() || inst.op().is_constant() || inst.is_variable() {
            for id in inst.uses() {
                let used = self.ids[id];
                if used.depth == 0 && used.inst.is_some_and(|def| def.op() != Op::String) {
                    return refuse("undefined-id", format!("%{id} is not defined before this use"), inst);
                }
                let must_be_a_type = match inst.op() {
                    Op::TypeStruct | Op::TypePointer | Op::TypeFunction => true,
                    Op::TypeTensorLayoutNV | Op::TypeTensorViewNV => false,
                    op => op.is_type() && id == inst.id_at(0),
                };
                if must_be_a_type && !used.inst.is_some_and(declares_type) {
                    return refuse("malformed", format!("%{id} is not a type"), inst);
                }
                depth = depth.max(used.depth);
            }
        }
        if depth >= limits::NESTING {
            return Err(Diagnostic::limit(format!("%{} nests more than {} levels deep", inst.id(), limits::NESTING)));
        }
        if let Some(id) = inst.result_id {
            self.ids[id].depth = depth + 1;
        }
        self.variable(inst)
    }

    fn variable(&self, inst: &Instruction) -> Result<()> {
        if inst.op() == Op::Variable { self.expect(inst, inst.ty(), Op::TypePointer) } else { Ok(()) }
    }

    fn signature(&self, function: Id) -> Option<&'m Instruction> {
        self.ids[self.ids[function].inst?.id_at(1)].inst
    }

    fn function(&self, function: &Function) -> Result<()> {
        let owner = function.id();
        function.all_inst_iter().try_for_each(|inst| {
            self.uses(inst, Some(owner))?;
            let arity = |function| self.signature(function).map_or(0, |signature| signature.operands.len());
            match inst.op() {
                Op::Function => {
                    self.expect(inst, inst.id_at(1), Op::TypeFunction)?;
                    if arity(owner) != function.parameters.len() + 1 {
                        return refuse(
                            "malformed",
                            format!("function %{owner} and its type differ in their number of parameters"),
                            inst,
                        );
                    }
                    Ok(())
                }
                Op::FunctionCall => {
                    self.expect(inst, inst.id_at(0), Op::Function)?;
                    if arity(inst.id_at(0)) != inst.operands.len() {
                        return refuse("malformed", "a call has the wrong number of arguments".into(), inst);
                    }
                    Ok(())
                }
                Op::Variable => self.variable(inst),
                Op::Phi => inst.incoming().try_for_each(|(_, block)| self.expect(inst, block, Op::Label)),
                Op::SelectionMerge | Op::LoopMerge => {
                    inst.ids_from(0).try_for_each(|block| self.expect(inst, block, Op::Label))
                }
                Op::Branch | Op::BranchConditional | Op::Switch => {
                    inst.successors().try_for_each(|block| self.expect(inst, block, Op::Label))
                }
                _ => Ok(()),
            }
        })
    }
}
