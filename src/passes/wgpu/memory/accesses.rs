//! Memory operands, `OpCopyMemory`, barriers, and the ordering of atomics.

use super::{has_relaxed_source, is_laid_out, may_span_work_groups};
use crate::edit::Body;
use crate::ir::{Defs, Id, Index, Instruction, InstructionExt, Op, Operand, id_operands, instruction};
use crate::passes::Context;
use crate::passes::wgpu::features::missing;
use crate::passes::wgpu::rewrite::{Plan, keep, replace};
use crate::passes::wgpu::values::Numbers;
use spirv::{ImageOperands, MemoryAccess, MemorySemantics as Semantics, Scope};

const CLASSES: Semantics = Semantics::UNIFORM_MEMORY.union(Semantics::WORKGROUP_MEMORY).union(Semantics::IMAGE_MEMORY);
const BOTH_WAYS: Semantics = Semantics::ACQUIRE_RELEASE.union(Semantics::SEQUENTIALLY_CONSISTENT);

pub fn simplify_accesses(index: &Index, _: &mut Context) -> Plan {
    let spans_groups = may_span_work_groups(index);
    let is_relaxed = has_relaxed_source(index.module);
    let wanted = |index: &Index, inst: &Instruction| match inst.op() {
        _ if spans_groups && is_shared_access(index, inst) => true,
        Op::Load => inst.operands.len() > 1,
        Op::Store => inst.operands.len() > 2,
        Op::CopyMemory => true,
        Op::ControlBarrier => barrier_semantics(index, inst) != semantics(index, inst.id_at(2)),
        _ => !is_relaxed && inst.is_atomic() && semantics(index, inst.id_at(2)).intersects(CLASSES),
    };
    replace(
        index,
        |_| true,
        wanted,
        |body, inst| {
            let index = body.editor.index;
            match inst.op() {
                _ if spans_groups && is_shared_access(index, inst) => {
                    Err(missing("accesses that are made visible or available beyond the work group"))
                }
                Op::Load => keep(body, &Instruction { operands: inst.operands[..1].into(), ..inst.clone() }),
                Op::Store => keep(body, &Instruction { operands: inst.operands[..2].into(), ..inst.clone() }),
                Op::CopyMemory => {
                    let value = body.apply(Op::Load, index.pointee(inst.id_at(1)), [inst.id_at(1)]);
                    keep(body, &instruction(Op::Store, None, None, id_operands([inst.id_at(0), value])))
                }
                Op::ControlBarrier => {
                    let mut barrier = inst.clone();
                    barrier.operands[2] =
                        Operand::IdMemorySemantics(body.editor.uint(barrier_semantics(index, inst).bits()));
                    keep(body, &barrier)
                }
                _ => {
                    fence_atomic(body, inst);
                    Ok(())
                }
            }
        },
    )
}

/// Whether the Vulkan memory model lets barriers carry an access to other work groups. naga drops what says so.
fn is_shared_access(index: &Index, inst: &Instruction) -> bool {
    let is_buffer = |id| index.pointer_of(id).is_some_and(|pointer| is_laid_out(pointer.class));
    inst.operands.iter().any(|operand| match operand {
        Operand::MemoryAccess(flags) => {
            flags.contains(MemoryAccess::NON_PRIVATE_POINTER) && inst.ids_from(0).any(is_buffer)
        }
        Operand::ImageOperands(flags) => flags.contains(ImageOperands::NON_PRIVATE_TEXEL),
        _ => false,
    })
}

fn semantics(index: &Index, constant: Id) -> Semantics {
    Semantics::from_bits_retain(index.integer(constant).unwrap_or(0) as u32)
}

/// naga takes who waits at a barrier from its semantics, and may write nothing for one that has none.
fn barrier_semantics(index: &Index, barrier: &Instruction) -> Semantics {
    let mut wanted = semantics(index, barrier.id_at(2));
    wanted.set(Semantics::SUBGROUP_MEMORY, index.integer(barrier.id_at(0)) == Some(Scope::Subgroup as u64));
    if !wanted.intersects(CLASSES) {
        wanted |= Semantics::WORKGROUP_MEMORY;
    }
    if !wanted.intersects(BOTH_WAYS | Semantics::ACQUIRE | Semantics::RELEASE) {
        wanted |= Semantics::ACQUIRE_RELEASE;
    }
    wanted
}

/// Every atomic is relaxed to naga, so its ordering moves to fences around it.
fn fence_atomic(body: &mut Body, atomic: &Instruction) {
    let asked = semantics(body.editor.index, atomic.id_at(2));
    let fence = |body: &mut Body, direction: Semantics| {
        if asked.intersects(direction | BOTH_WAYS) {
            let semantics = body.editor.uint((asked & CLASSES | Semantics::ACQUIRE_RELEASE).bits());
            let operands = vec![Operand::IdScope(atomic.id_at(1)), Operand::IdMemorySemantics(semantics)];
            body.push(instruction(Op::MemoryBarrier, None, None, operands));
        }
    };
    let mut relaxed = atomic.clone();
    for operand in relaxed.operands.iter_mut().filter(|operand| matches!(operand, Operand::IdMemorySemantics(_))) {
        *operand = Operand::IdMemorySemantics(body.editor.uint(0));
    }
    fence(body, Semantics::RELEASE);
    body.push(relaxed);
    fence(body, Semantics::ACQUIRE);
}
