//! `OpCopyLogical`, and `OpSelect` of aggregates, part by part.

use crate::diag::Result;
use crate::edit::Body;
use crate::ir::{Defs, Id, Index, Instruction, InstructionExt, Op};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, replace_values};
use crate::passes::wgpu::values::Numbers;

pub fn expand_composites(index: &Index, _: &mut Context) -> Plan {
    let wanted = |index: &Index, inst: &Instruction| inst.op() == Op::CopyLogical || index.is_aggregate(inst.ty());
    replace_values(
        index,
        |op| matches!(op, Op::CopyLogical | Op::Select),
        wanted,
        |body, inst| match inst.op() {
            Op::Select => select(body, inst.ty(), inst.id_at(0), [inst.id_at(1), inst.id_at(2)]),
            _ => copy(body, inst.id_at(0), body.editor.type_of(inst.id_at(0)), inst.ty()),
        },
    )
}

fn copy(body: &mut Body, value: Id, from: Id, to: Id) -> Result<Id> {
    if from == to {
        return Ok(value);
    }
    body.build(to, |body, part, to| {
        let from = body.editor.part(from, part).unwrap_or(0);
        let value = body.take(from, value, part);
        copy(body, value, from, to)
    })
}

fn select(body: &mut Body, ty: Id, condition: Id, choices: [Id; 2]) -> Result<Id> {
    if !body.editor.is_aggregate(ty) {
        return Ok(body.apply(Op::Select, ty, [condition, choices[0], choices[1]]));
    }
    body.build(ty, |body, part, ty| {
        let choices = choices.map(|choice| body.take(ty, choice, part));
        select(body, ty, condition, choices)
    })
}
