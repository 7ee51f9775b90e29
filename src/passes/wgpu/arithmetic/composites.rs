//! `OpCopyLogical`, and `OpSelect` of aggregates, part by part.

use crate::diag::{Diagnostic, Result};
use crate::edit::Body;
use crate::ir::{Defs, Id, Index, Instruction, InstructionExt, Module, Op};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::replace_values;
use crate::passes::wgpu::values::Numbers;

pub fn expand_composites(module: &mut Module, _: &mut Context) -> Result<bool> {
    let wanted = |index: &Index, inst: &Instruction| {
        inst.op() == Op::CopyLogical || inst.op() == Op::Select && index.is_aggregate(inst.ty())
    };
    replace_values(module, wanted, |body, inst| match inst.op() {
        Op::Select => select(body, inst.ty(), inst.id_at(0), [inst.id_at(1), inst.id_at(2)]),
        _ => copy(body, inst.id_at(0), body.editor.type_of(inst.id_at(0)), inst.ty()),
    })
}

/// An aggregate of type `ty`, whose parts `make` gives from their number and type.
fn by_parts(body: &mut Body, ty: Id, mut make: impl FnMut(&mut Body, u32, Id) -> Result<Id>) -> Result<Id> {
    let count = body.editor.part_count(ty).filter(|_| body.editor.is_aggregate(ty));
    let count = count.ok_or_else(|| Diagnostic::bad_input("type-mismatch", "the types differ in more than layout"))?;
    let mut parts = Vec::new();
    for part in 0..count {
        body.editor.check_growth()?;
        parts.push(make(body, part, body.editor.part(ty, part).unwrap_or(0))?);
    }
    Ok(body.apply(Op::CompositeConstruct, ty, parts))
}

fn extract(body: &mut Body, ty: Id, value: Id, part: u32) -> Id {
    body.emit(Op::CompositeExtract, ty, vec![crate::ir::Operand::IdRef(value), part.into()])
}

fn copy(body: &mut Body, value: Id, from: Id, to: Id) -> Result<Id> {
    if from == to {
        return Ok(value);
    }
    by_parts(body, to, |body, part, to| {
        let from = body.editor.part(from, part).unwrap_or(0);
        let value = extract(body, from, value, part);
        copy(body, value, from, to)
    })
}

fn select(body: &mut Body, ty: Id, condition: Id, choices: [Id; 2]) -> Result<Id> {
    if !body.editor.is_aggregate(ty) {
        return Ok(body.apply(Op::Select, ty, [condition, choices[0], choices[1]]));
    }
    by_parts(body, ty, |body, part, ty| {
        let choices = choices.map(|choice| extract(body, ty, choice, part));
        select(body, ty, condition, choices)
    })
}
