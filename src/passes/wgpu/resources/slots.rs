//! Gives each resource of an entry point a slot of its own, and records them all.
//!
//! The stages of a pipeline are adapted one by one, so a move must not depend on what else the module
//! binds: it adds a fixed step to the binding.

use super::images::Image;
use super::slot_of;
use crate::analysis::CallGraph;
use crate::diag::Diagnostic;
use crate::ir::{Decoration, Defs, FunctionExt, Id, Index, InstructionExt, Op, Operand};
use crate::passes::Context;
use crate::passes::wgpu::features::missing;
use crate::passes::wgpu::memory::is_storage_buffer;
use crate::passes::wgpu::rewrite::{Plan, planned};
use crate::passes::wgpu::values::Numbers;
use crate::passes::wgpu::{Resource, ResourceKind, Slot};
use rustc_hash::{FxHashMap, FxHashSet};

const STEP: u32 = 128;

fn kind_of(index: &Index, variable: Id) -> ResourceKind {
    let ty = index.innermost(index.pointee(variable));
    match Image::of_type(index, ty) {
        Some(image) if image.is_storage => ResourceKind::StorageTexture,
        Some(_) => ResourceKind::Texture,
        None if index.op_of(ty) == Op::TypeSampler => ResourceKind::Sampler,
        None if !is_storage_buffer(index, variable) => ResourceKind::UniformBuffer,
        None if index.has(variable, Decoration::NonWritable) => ResourceKind::ReadOnlyStorageBuffer,
        None => ResourceKind::StorageBuffer,
    }
}

/// For each of the `variables`, the entry points that use it.
fn users(index: &Index, variables: &FxHashSet<Id>) -> FxHashMap<Id, Vec<usize>> {
    let calls = CallGraph::new(index);
    let named = |function: &crate::ir::Function| -> FxHashSet<Id> {
        function.body().flat_map(|inst| inst.ids_from(0)).filter(|id| variables.contains(id)).collect()
    };
    let named: Vec<_> = index.module.functions.iter().map(named).collect();
    let mut users = FxHashMap::<Id, Vec<usize>>::default();
    for entry in CallGraph::entry_points(index) {
        let (mut pending, mut seen) = (vec![entry], FxHashSet::default());
        while let Some(function) = pending.pop() {
            named[function].iter().for_each(|&variable| users.entry(variable).or_default().push(entry));
            pending.extend(calls.callees[function].iter().filter(|&&callee| seen.insert(callee)));
        }
    }
    users
}

pub fn assign_slots(index: &Index, context: &mut Context) -> Plan {
    let resource = |id: Id| {
        let (old, name) = (slot_of(index, id)?, index.name(id).or_else(|| index.name(index.pointee(id))));
        Some((id, Resource { name, kind: kind_of(index, id), old, new: old }))
    };
    let mut resources: Vec<_> = index.globals().map(InstructionExt::id).filter_map(resource).collect();
    // Of those that share a slot, the first keeps it: so a sampler never does.
    resources.sort_by_key(|(_, resource)| (resource.old, resource.kind));
    let declared: FxHashSet<Slot> = resources.iter().map(|(_, resource)| resource.old).collect();
    let users = match declared.len() < resources.len() {
        true => users(index, &resources.iter().map(|(id, _)| *id).collect()),
        false => FxHashMap::default(),
    };
    let (mut taken, mut textures, mut moves) = (FxHashSet::default(), FxHashSet::default(), FxHashMap::default());
    for (id, resource) in &mut resources {
        let entries = users.get(id).map_or(&[][..], |entries| entries);
        let is_paired = resource.kind == ResourceKind::Sampler && textures.contains(&resource.old);
        textures.extend((resource.kind == ResourceKind::Texture).then_some(resource.old));
        let clashes = |slot: Slot| entries.iter().any(|&entry| taken.contains(&(slot, entry)));
        if is_paired || clashes(resource.old) {
            if index.has(*id, Decoration::Aliased) {
                return Err(missing("aliased resources at one binding").at(index.variable_label(*id)));
            }
            let later = (1..=512).map_while(|steps| resource.old.binding.checked_add(steps * STEP));
            resource.new = (later.map(|binding| Slot { binding, ..resource.old }))
                .find(|&slot| !declared.contains(&slot) && !clashes(slot))
                .ok_or_else(|| Diagnostic::limit(format!("too many resources share {}", resource.old)))?;
            let what = if is_paired { "sampler" } else { "resource" };
            let (label, Resource { old, new, .. }) = (index.label(*id), &resource);
            context.log.notice(format!("moved the {what} {label} from {old} to binding {}", new.binding));
            moves.insert(*id, new.binding);
        }
        taken.extend(entries.iter().map(|&entry| (resource.new, entry)));
    }
    resources.sort_by_key(|(_, resource)| resource.new);
    context.bindings.resources = resources.into_iter().map(|(_, resource)| resource).collect();
    if moves.is_empty() {
        return Ok(None);
    }
    planned(move |module| {
        for inst in module.annotations.iter_mut().filter(|inst| inst.decoration() == Some(Decoration::Binding)) {
            if let Some((&binding, operand)) = moves.get(&inst.id_at(0)).zip(inst.operands.last_mut()) {
                *operand = Operand::LiteralBit32(binding);
            }
        }
    })
}
