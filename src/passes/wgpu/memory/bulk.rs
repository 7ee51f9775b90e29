//! naga gives the words that meet atomics a type of their own, and then cannot load or store a struct
//! or array that holds one. Such accesses go part by part.

use super::survey::usages;
use crate::diag::Result;
use crate::edit::Body;
use crate::ir::opcodes::is_atomic;
use crate::ir::{Defs, Id, Index, Instruction, InstructionExt, Op, StorageClass, Type};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, replace};
use crate::passes::wgpu::values::Numbers;
use rustc_hash::FxHashSet;

pub fn split_bulk_accesses(index: &Index, _: &mut Context) -> Plan {
    if !index.has_opcode(is_atomic) {
        return Ok(None);
    }
    let usages = usages(index)?.into_values();
    let pointers: FxHashSet<Id> = usages.filter(|usage| usage.has_atomics).flat_map(|usage| usage.bulk).collect();
    let wanted = |_: &Index, inst: &Instruction| pointers.contains(&inst.id_at(0));
    replace(
        index,
        |op| matches!(op, Op::Load | Op::Store),
        wanted,
        |body, inst| {
            let (address, ty) = (inst.id_at(0), body.editor.pointee(inst.id_at(0)));
            let class = body.editor.pointer_of(address).map_or(StorageClass::Workgroup, |pointer| pointer.class);
            if inst.op() == Op::Store {
                return store(body, class, ty, address, inst.id_at(1));
            }
            let value = load(body, class, ty, address)?;
            body.define_as(inst.id(), ty, value);
            Ok(())
        },
    )
}

pub fn is_bulk(defs: &impl Defs, ty: Id) -> bool {
    matches!(defs.kind(ty), Type::Struct { .. } | Type::Array { .. })
}

fn part_address(body: &mut Body, class: StorageClass, ty: Id, whole: Id, part: u32) -> Id {
    let part = body.editor.uint(part);
    body.address(class, ty, whole, &[part])
}

fn load(body: &mut Body, class: StorageClass, ty: Id, address: Id) -> Result<Id> {
    if !is_bulk(body.editor, ty) {
        return Ok(body.apply(Op::Load, ty, [address]));
    }
    body.build(ty, |body, part, ty| {
        let address = part_address(body, class, ty, address, part);
        load(body, class, ty, address)
    })
}

fn store(body: &mut Body, class: StorageClass, ty: Id, address: Id, value: Id) -> Result<()> {
    if !is_bulk(body.editor, ty) {
        body.store(address, value);
        return Ok(());
    }
    let store_part = |body: &mut Body, part, ty| {
        let (address, value) = (part_address(body, class, ty, address, part), body.take(ty, value, part));
        store(body, class, ty, address, value)
    };
    body.for_parts(ty, store_part).map(drop)
}
