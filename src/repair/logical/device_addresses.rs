//! PhysicalStorageBuffer pointers are plain values, which the origin analysis leaves alone. Where one is
//! used as a logical pointer it gets a *view*: a copy, of a logical type, that the analysis takes for an origin.

use super::rewrite::Rewriter;
use super::value::{Located, Native, Value};
use crate::analysis::flow::{Node, Origin};
use crate::diag::{Diagnostic, Result};
use crate::edit::{Editor, Patch, Plan, Spot, patched};
use crate::ir::{
    Capability, Chain, Defs, Id, Index, Instruction, InstructionExt, Op, Operand, StorageClass, Type, id_operands,
    instruction,
};

/// Whether an operand is a device address, if it is a pointer where one of the other kind is expected.
fn mismatch(index: &Index, inst: &Instruction, position: usize) -> Option<bool> {
    let is_device = |ty| index.pointer(ty).map(|pointer| pointer.class == StorageClass::PhysicalStorageBuffer);
    let found = is_device(index.type_of(inst.id_at(position)))?;
    let expected = match inst.op() {
        Op::FunctionCall => index.function(inst.id_at(0))?.parameters.get(position.checked_sub(1)?)?.ty(),
        Op::CopyMemory if position < 2 && found => index.type_of(inst.id_at(1 - position)),
        Op::Store if position == 1 && !found => index.pointer_of(inst.id_at(0))?.pointee,
        _ => Chain::of(inst).filter(|_| position == 0).and(inst.result_type)?,
    };
    (is_device(expected)? != found).then_some(found)
}

/// Slang writes this for `T* p = &local`. Retyping is no repair: its optimizer, which cannot follow such a
/// pointer, may have dropped the stores to the local.
fn false_address(index: &Index, inst: &Instruction, pointer: Id) -> Diagnostic {
    let message = format!("{} is a logical pointer, but is used as a device address", index.label(pointer));
    Diagnostic::unsupported("unknown-use", message)
        .at(index.locate(inst))
        .with_help("pass the variable by reference, instead of taking its address")
}

pub fn add_views(index: &Index) -> Plan {
    let module = index.module;
    if !module.declares(Capability::PhysicalStorageBufferAddresses) {
        return Ok(None);
    }
    let (mut editor, mut patch) = (Editor::new(index), Patch::new(index));
    for (spot, original) in Spot::all(module) {
        let mismatches = || (0..original.operands.len()).filter_map(|at| Some((at, mismatch(index, original, at)?)));
        if mismatches().next().is_none() {
            continue;
        }
        let (mut inst, mut code) = (original.clone(), Vec::new());
        for (position, is_device) in mismatches() {
            if !is_device {
                return Err(false_address(index, original, original.id_at(position)));
            }
            let (address, view) = (original.id_at(position), editor.fresh());
            let pointee = index.pointer_of(address).map_or(0, |pointer| pointer.pointee);
            let ty = editor.pointer_type(StorageClass::Function, pointee);
            code.push(instruction(Op::CopyObject, Some(ty), Some(view), id_operands([address])));
            inst.operands[position] = Operand::IdRef(view);
        }
        code.push(inst);
        patch.replace(spot, code);
    }
    patched(editor, patch)
}

/// What any layout aligns a type to: the size of its first number.
pub fn least_alignment(defs: &impl Defs, mut ty: Id) -> u32 {
    while let Some(part) = defs.part(ty, 0) {
        ty = part;
    }
    match defs.kind(ty) {
        Type::Int { bits, .. } | Type::Float { bits } => bits.div_ceil(8),
        _ => 8,
    }
}

impl<'p> Rewriter<'_, 'p, '_, '_> {
    /// A view is the address itself.
    pub fn view(&mut self, inst: &Instruction, node: Node) -> Result<()> {
        let (id, flow) = (inst.id_at(0), &self.plan.origins.flow);
        if flow.index.pointer_of(id).is_none() {
            return Err(Diagnostic::bad_input("type-mismatch", "a pointer is a copy of something else"));
        }
        let native = Some(Native { id, ty: flow.index.type_of(id) });
        let origin = flow.graph.origins(node).first().copied().unwrap_or(Origin::NULL);
        self.define(inst.id(), Value::One(Located { native, ..self.at(origin) }));
        Ok(())
    }
}
