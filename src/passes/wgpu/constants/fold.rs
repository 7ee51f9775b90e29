//! Turns `OpSpecConstantOp` into plain constants, once its operands are.

use crate::analysis::spec_constants::{self, mask, scalar_bits};
use crate::edit::Editor;
use crate::ir::{Defs, Id, Instruction, InstructionExt, Op, Operand, Type, id_operands, instruction};
use crate::passes::wgpu::values::Numbers;

/// A plain scalar constant of type `ty`.
pub fn scalar_constant(defs: &impl Defs, ty: Id, id: Id, bits: u64) -> Instruction {
    let (op, literal) = match defs.kind(ty) {
        Type::Bool => (if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, None),
        _ if defs.bits(ty) == 64 => (Op::Constant, Some(Operand::LiteralBit64(bits))),
        _ => (Op::Constant, Some(Operand::LiteralBit32((bits & mask(defs.bits(ty))) as u32))),
    };
    instruction(op, Some(ty), Some(id), literal.into_iter().collect())
}

/// The plain constant that replaces `inst`. `None` if its value is undefined, or its operation unknown.
pub fn fold(editor: &mut Editor, inst: &Instruction) -> Option<Instruction> {
    let (ty, op) = (inst.ty(), inst.operation().0);
    let literals = |from| (from..inst.operands.len()).filter_map(|at| inst.literal_at(at));
    let parts = match op {
        Op::SpecConstantComposite => inst.ids_from(0).collect(),
        Op::CompositeExtract => {
            let part = literals(2).try_fold(inst.id_at(1), |whole, at| part_of(editor, whole, at))?;
            return Some(Instruction { result_id: inst.result_id, ..editor.def(part)?.clone() });
        }
        Op::VectorShuffle => {
            let (first, lanes) = (inst.id_at(1), editor.lanes(editor.type_of(inst.id_at(1))));
            let pick = |lane: u32| match lane.checked_sub(lanes) {
                None => part_of(editor, first, lane),
                Some(lane) => part_of(editor, inst.id_at(2), lane),
            };
            literals(3).map(pick).collect::<Option<_>>()?
        }
        _ if editor.lanes(ty) == 1 => {
            let bits = evaluate(editor, inst, &inst.ids_from(1).collect::<Vec<_>>())?;
            return Some(scalar_constant(editor, ty, inst.id(), bits));
        }
        _ => (0..editor.lanes(ty).min(4)).map(|lane| fold_lane(editor, inst, lane)).collect::<Option<Vec<_>>>()?,
    };
    Some(instruction(Op::ConstantComposite, inst.result_type, inst.result_id, id_operands(parts)))
}

fn fold_lane(editor: &mut Editor, inst: &Instruction, lane: u32) -> Option<Id> {
    let component = |id| if editor.lanes(editor.type_of(id)) == 1 { Some(id) } else { part_of(editor, id, lane) };
    let operands: Vec<Id> = inst.ids_from(1).map(component).collect::<Option<_>>()?;
    let bits = evaluate(editor, inst, &operands)?;
    let id = editor.fresh();
    Some(editor.define(scalar_constant(editor, editor.scalar(inst.ty()), id, bits)))
}

fn part_of(editor: &mut Editor, whole: Id, at: u32) -> Option<Id> {
    let def = editor.def(whole)?;
    match def.op() {
        Op::ConstantComposite => def.ids_from(at as usize).next(),
        Op::ConstantNull | Op::Undef => editor.part(def.ty(), at).map(|ty| editor.null(ty)),
        _ => None,
    }
}

fn evaluate(editor: &Editor, inst: &Instruction, operands: &[Id]) -> Option<u64> {
    let (op, ty) = (inst.operation().0, editor.scalar(inst.ty()));
    spec_constants::evaluate(editor, op, ty, operands, |id| scalar_bits(editor, editor.def(id)?))
}
