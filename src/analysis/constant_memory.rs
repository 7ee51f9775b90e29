//! Which loads read memory that never changes while the module runs.

use super::CallGraph;
use super::logical::{Origins, Source};
use crate::diag::Result;
use crate::ir::{
    Decoration, Defs, FunctionExt, Index, Instruction, InstructionExt, Op, StorageClass, Use, pointer_use,
};
use crate::profile::Rules;
use rustc_hash::{FxHashMap, FxHashSet};

/// The loads of uniform blocks, push constants, read-only buffers, constant tables and OpenCL's
/// `constant` memory, in module order.
pub fn loads<'m>(index: &Index<'m>) -> Result<Vec<&'m Instruction>> {
    let all = index.module.functions.iter().flat_map(FunctionExt::body).filter(|inst| inst.op() == Op::Load);
    if index.module.pointer_bits().is_some() {
        // Nothing casts to or from this class, so the type says it all.
        return Ok(all
            .filter(|load| {
                index.pointer_of(load.id_at(0)).is_some_and(|pointer| pointer.class == StorageClass::UniformConstant)
            })
            .collect());
    }
    let calls = CallGraph::new(index);
    calls.bottom_up(index)?;
    let origins = Origins::solve(index, &Rules::CLASSES_ONLY, &calls.roots(index), &FxHashSet::default())?;
    let tables = constant_tables(&origins);
    let mut verdicts = FxHashMap::default();
    for site in origins.flow.sites().filter(|site| site.inst.op() == Op::Load) {
        let places: Vec<_> = origins
            .flow
            .origins(site.instance, site.inst.id_at(0))
            .iter()
            .filter_map(|&origin| origins.places.get(origin))
            .collect();
        let is_constant = places
            .iter()
            .all(|place| place.read_only && place.pointer.class != StorageClass::Input || tables[place.root.number()]);
        *verdicts.entry(site.inst.id()).or_insert(true) &= is_constant && !places.is_empty();
    }
    Ok(all.filter(|load| verdicts.get(&load.id()) == Some(&true)).collect())
}

/// By root: whether it is, or always stands for, an initialized variable that nothing writes.
fn constant_tables(origins: &Origins) -> Vec<bool> {
    let (flow, index, places) = (&origins.flow, origins.flow.index, &origins.places);
    let written = origins.roots_used(|site, position| {
        matches!(pointer_use(index, site.inst, position), Use::Write | Use::Unknown) || origins.calls_import(site)
    });
    let mut is_table: Vec<bool> = (places.roots().zip(written))
        .map(|((id, root), written)| match root.source {
            Source::Variable => {
                let is_initialized = index.def(root.id).is_some_and(|def| def.initializer().is_some());
                let is_aggregate = flow.is_aggregate(root.ty) || index.part(root.ty, 0).is_some();
                let is_own = matches!(root.class, StorageClass::Private | StorageClass::Function)
                    && !index.has(root.id, Decoration::LinkageAttributes);
                is_initialized && is_aggregate && is_own && !written
            }
            Source::Parameter => !places.actuals(id).is_empty(),
            Source::HandleParameter | Source::Opaque => false,
        })
        .collect();
    let mut parameters = vec![Vec::new(); is_table.len()];
    for (parameter, _) in places.roots() {
        places.actuals(parameter).iter().for_each(|actual| parameters[actual.number()].push(parameter.number()));
    }
    let mut pending: Vec<usize> = (0..is_table.len()).filter(|&root| !is_table[root]).collect();
    while let Some(root) = pending.pop() {
        pending.extend(parameters[root].iter().filter(|&&parameter| std::mem::take(&mut is_table[parameter])));
    }
    is_table
}
