//! naga drops `NoContraction`, and drivers then fuse and reorder: `a - ((a + b) - b)` becomes zero.
//! So the floats that enter and leave such an instruction pass through an integer operation.
//!
//! ```text
//! before  precise r = a * b      after  r = opaque(opaque(a) * opaque(b))
//!                                       opaque(x) = float_bits(min(uint_bits(x), 0xfffffffe))
//! ```
//!
//! That turns one NaN into another and leaves all else alone. As it is no identity, no compiler may remove it.

use crate::analysis::spec_constants::mask;
use crate::diag::Result;
use crate::edit::{Body, Editor};
use crate::ir::{Decoration, Defs, Id, Index, Instruction, InstructionExt, Op, Type};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, Rewritten, code, is_decorated, undecorate};
use crate::passes::wgpu::values::Numbers;
use spirv::GlslStd450Op;

pub fn isolate_precise(index: &Index, _: &mut Context) -> Plan {
    let is_mark = |_, decoration| decoration == Decoration::NoContraction;
    let wanted = |inst: &Instruction| is_precise(index, inst);
    if !is_decorated(index.module, is_mark) || !code(index.module).any(wanted) {
        return Ok(None);
    }
    Rewritten::by_instruction(Editor::new(index), wanted, isolate)?.then(move |module| undecorate(module, is_mark))
}

fn isolate(body: &mut Body, inst: &Instruction) -> Result<()> {
    let index = body.editor.index;
    let mut operands = inst.operands.clone();
    for id in operands.iter_mut().filter_map(|operand| operand.id_ref_any_mut()) {
        if may_be_fused(index, *id) {
            *id = opaque(body, index.type_of(*id), *id)?;
        }
    }
    let result = body.emit(inst.op(), inst.ty(), operands);
    let result = opaque(body, inst.ty(), result)?;
    body.define_as(inst.id(), inst.ty(), result);
    Ok(())
}

fn holds_floats(index: &Index, ty: Id) -> bool {
    matches!(index.kind(index.scalar(ty)), Type::Float { .. } | Type::Matrix { .. })
}

fn is_precise(index: &Index, inst: &Instruction) -> bool {
    index.has(inst.id(), Decoration::NoContraction) && holds_floats(index, inst.ty()) && inst.op() != Op::Phi
}

/// Whether a compiler may see float arithmetic behind an operand.
fn may_be_fused(index: &Index, value: Id) -> bool {
    let Some(def) = index.def(value).filter(|def| holds_floats(index, def.ty())) else { return false };
    def.op() != Op::Function && !def.op().is_constant() && !is_precise(index, def)
}

fn opaque(body: &mut Body, ty: Id, value: Id) -> Result<Id> {
    if body.editor.is_aggregate(ty) {
        return body.build(ty, |body, part, column_type| {
            let column = body.take(column_type, value, part);
            opaque(body, column_type, column)
        });
    }
    let uints = body.editor.with_sign(ty, false);
    let limit = body.editor.splat(uints, mask(body.editor.bits(ty)) & !1);
    let bits = body.bitcast(value, ty, uints);
    let limited = body.glsl(GlslStd450Op::UMin, uints, [bits, limit]);
    Ok(body.bitcast(limited, uints, ty))
}
