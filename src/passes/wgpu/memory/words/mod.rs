//! Turns a variable whose type naga cannot take into an array of 32-bit words, byte for byte the same.
//!
//! ```text
//! before  buffer { uchar data[]; }      after  buffer { uint words[]; }
//!         x = data[i]                          x = uchar(words[i >> 2] >> 8 * (i & 3))
//!         data[i] = y                          atomicAnd(words[i >> 2], ...); atomicOr(words[i >> 2], ...)
//! ```
//!
//! That covers narrow integers, strides and offsets that WGSL lacks, row-major matrices, arrays in push
//! constants, and the atomics that naga cannot give a type. An access chain becomes a byte offset.
//!
//! Needs: each pointer into these variables is an access chain, and accesses have no memory operands.

mod access;
mod storage;

use super::layout::{Layouts, Placed};
use super::survey::{layout_class, misfits};
use crate::diag::{Diagnostic, Result};
use crate::edit::{Body, Editor};
use crate::ir::{Chain, Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Op, Type};
use crate::passes::Context;
use crate::passes::wgpu::features::missing;
use crate::passes::wgpu::rewrite::{Plan, Rewritten, keep};
use crate::passes::wgpu::values::Numbers;
use access::Access;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use storage::{Offset, Storage};

/// What a pointer has become.
#[derive(Clone, Copy)]
struct Address {
    variable: Id,
    offset: Offset,
    placed: Placed,
}

pub fn flatten(index: &Index, context: &mut Context) -> Plan {
    let mut layouts = FxHashMap::default();
    for class in index.globals().filter_map(|variable| layout_class(index, variable.id())) {
        layouts.entry(class).or_insert_with(|| Layouts::new(index, class));
    }
    if layouts.is_empty() {
        return Ok(None);
    }
    let mut editor = Editor::new(index);
    let mut storages = BTreeMap::new();
    let mut addresses = FxHashMap::default();
    for (variable, usage, reason) in misfits(index, &layouts)? {
        let Some(class) = layout_class(index, variable) else { continue };
        let placed = Placed::whole(index.pointee(variable));
        let size = layouts[&class].size(placed);
        let storage = Storage::declare(&mut editor, variable, class, size, usage.compares_signed)
            .map_err(|error| error.at(index.locate_id(variable)))?;
        context.log.changed(|| format!("made {} an array of words: {reason}", index.variable_label(variable)));
        storages.insert(variable, storage);
        addresses.insert(variable, Address { variable, offset: Offset::default(), placed });
    }
    if storages.is_empty() {
        return Ok(None);
    }
    let rewritten = Rewritten::by_site(
        editor,
        |_| true,
        |body, site| {
            if site.is_first {
                let mut named: Vec<Id> = site
                    .function
                    .body()
                    .flat_map(|inst| inst.ids_from(0))
                    .filter(|id| storages.contains_key(id))
                    .collect();
                named.sort_unstable();
                named.dedup();
                storage::begin_function(body, &mut storages, &named);
            }
            let inst = site.inst;
            let Some(address) = inst.ids_from(0).find_map(|id| addresses.get(&id)).copied() else {
                return keep(body, inst);
            };
            let storage = &storages[&address.variable];
            let mut access = Access { body, storage, layouts: &layouts[&storage.rules] };
            match Chain::of(inst).filter(|chain| chain.element.is_none() && addresses.contains_key(&chain.base)) {
                Some(chain) => {
                    let address =
                        chain.indices().try_fold(address, |address, step| follow(&mut access, address, step))?;
                    addresses.insert(inst.id(), address);
                    Ok(())
                }
                None => dereference(&mut access, inst, address, addresses.contains_key(&inst.id_at(0))),
            }
        },
    )?;
    rewritten.then(move |module| module.annotations.extend(storages.values().flat_map(Storage::offsets)))
}

fn no_layout() -> Diagnostic {
    Diagnostic::bad_input("invalid", "an access does not match the type and layout of its variable")
}

fn follow(access: &mut Access, address: Address, step: Id) -> Result<Address> {
    let (index, ty) = (access.body.editor.index, address.placed.ty);
    let constant = index.integer(step).map(|step| step as u32);
    let (offset, placed) = if let Type::Struct { .. } = index.kind(ty) {
        let (offset, member) = constant.and_then(|member| access.layouts.member(ty, member)).ok_or_else(no_layout)?;
        (address.offset.plus(offset), member)
    } else {
        let (stride, element) = access.layouts.element(address.placed).ok_or_else(no_layout)?;
        match constant {
            Some(constant) => (address.offset.plus(constant.wrapping_mul(stride)), element),
            None => (address.offset.plus_scaled(access.body, step, stride), element),
        }
    };
    Ok(Address { offset, placed, ..address })
}

fn dereference(access: &mut Access, inst: &Instruction, address: Address, is_first_operand: bool) -> Result<()> {
    let Address { offset, placed, .. } = address;
    let value = match inst.op() {
        Op::Load => access.load(offset, placed)?,
        Op::Store if is_first_operand => return access.store(offset, placed, inst.id_at(1)),
        Op::AtomicStore if is_first_operand => return access.atomic(inst, offset, placed.ty).map(drop),
        _ if inst.is_atomic() && is_first_operand => access.atomic(inst, offset, placed.ty)?,
        Op::ArrayLength => array_length(access, inst, address)?,
        op => return Err(missing(format_args!("Op{op:?} on memory that has to be rewritten as words"))),
    };
    let body: &mut Body = access.body;
    body.define_as(inst.id(), inst.ty(), value);
    Ok(())
}

fn array_length(access: &mut Access, inst: &Instruction, address: Address) -> Result<Id> {
    let member = inst.literal_at(1).and_then(|member| access.layouts.member(address.placed.ty, member));
    let (start, array) = member.ok_or_else(no_layout)?;
    let (stride, _) = access.layouts.element(array).ok_or_else(no_layout)?;
    let (body, ty) = (&mut *access.body, inst.ty());
    let words = body.emit(Op::ArrayLength, ty, vec![inst.operands[0].clone(), 0u32.into()]);
    let bytes = body.with_constant(Op::IMul, ty, words, 4);
    let bytes = body.with_constant(Op::ISub, ty, bytes, start.into());
    Ok(body.with_constant(Op::UDiv, ty, bytes, stride.into()))
}
