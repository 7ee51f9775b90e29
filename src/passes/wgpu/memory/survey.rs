//! Finds the variables that naga cannot take with the type that they have.

use super::atomics::{compares_signed, is_misread};
use super::bulk::is_bulk;
use super::layout::Layouts;
use super::{is_laid_out, is_storage_buffer};
use crate::analysis::logical::{Origins, Place, Source, Step};
use crate::analysis::{CallGraph, TypeSet};
use crate::diag::Result;
use crate::ir::opcodes::is_atomic;
use crate::ir::{Decoration, Defs, Id, Index, Instruction, InstructionExt, Op, StorageClass, Type};
use crate::passes::wgpu::rewrite::is_decorated;
use crate::passes::wgpu::values::Numbers;
use crate::profile::Rules;
use rustc_hash::{FxHashMap, FxHashSet};

/// How one variable is used.
#[derive(Default)]
pub struct Usage {
    pub has_atomics: bool,
    pub compares_signed: bool,
    /// The pointers through which a struct or an array is loaded or stored.
    pub bulk: Vec<Id>,
    /// Why it must become words, if a single access shows that.
    fault: Option<&'static str>,
}

/// The class whose layout rules apply to a variable, if it is shared memory.
pub fn layout_class(index: &Index, variable: Id) -> Option<StorageClass> {
    let class = index.pointer_of(variable)?.class;
    (is_laid_out(class) || class == StorageClass::Workgroup)
        .then(|| if is_storage_buffer(index, variable) { StorageClass::StorageBuffer } else { class })
}

pub fn is_row_major(index: &Index, ty: &Instruction) -> bool {
    index.decorations(ty.id()).iter().any(|applied| applied.decoration == Decoration::RowMajor)
}

fn holding_row_major(index: &Index) -> TypeSet {
    TypeSet::containing(index, |ty| is_row_major(index, ty))
}

/// The variables that must become arrays of words, each with its usage and the reason.
pub fn misfits(index: &Index, layouts: &FxHashMap<StorageClass, Layouts>) -> Result<Vec<(Id, Usage, &'static str)>> {
    let row_major = holding_row_major(index);
    // Nothing else can make an access a fault, and following the pointers is dear.
    let may_have_faults =
        is_decorated(index.module, |_, decoration| decoration == Decoration::RowMajor) || index.has_opcode(is_atomic);
    let mut usages = if may_have_faults { usages(index)? } else { FxHashMap::default() };
    // naga would transpose what it loads from a local of such a type too.
    let is_local_copy = |ty: &Instruction| {
        index.pointer(ty.id()).is_some_and(|pointer| !is_laid_out(pointer.class) && row_major.contains(pointer.pointee))
    };
    let has_local_copies = index.module.types_global_values.iter().any(is_local_copy);
    let misfit = |id: Id| {
        let (ty, usage) = (index.pointee(id), usages.remove(&id).unwrap_or_default());
        let reason = match () {
            () if !layouts.get(&layout_class(index, id)?)?.is_natural(ty) => "WGSL cannot declare its layout",
            () if has_local_copies && row_major.contains(ty) => "its row-major matrices are copied to variables",
            () => usage.fault?,
        };
        Some((id, usage, reason))
    };
    Ok(index.globals().map(InstructionExt::id).filter_map(misfit).collect())
}

pub fn usages(index: &Index) -> Result<FxHashMap<Id, Usage>> {
    let row_major = &holding_row_major(index);
    let roots = CallGraph::new(index).roots(index);
    let origins = Origins::solve(index, &Rules::CLASSES_ONLY, &roots, &FxHashSet::default())?;
    let mut usages = FxHashMap::<Id, Usage>::default();
    for site in origins.flow.sites() {
        let inst = site.inst;
        if !matches!(inst.op(), Op::Load | Op::Store) && !inst.is_atomic() {
            continue;
        }
        let pointer = inst.id_at(0);
        for place in
            origins.flow.origins(site.instance, pointer).iter().filter_map(|&origin| origins.places.get(origin))
        {
            let root = origins.places.root(place.root);
            if root.source != Source::Variable {
                continue;
            }
            let usage = usages.entry(root.id).or_default();
            usage.has_atomics |= inst.is_atomic();
            usage.compares_signed |= compares_signed(inst.op()) == Some(true);
            usage.bulk.extend(is_bulk(index, place.pointer.pointee).then_some(pointer));
            let in_vector = place.array.is_some_and(|holder| index.lanes(holder) > 1);
            usage.fault = usage.fault.or(match () {
                () if inst.is_atomic() && in_vector => Some("it has atomics on components of vectors"),
                () if is_misread(index, inst)
                    && compares_signed(inst.op()) == Some(true)
                    && index.bits(inst.ty()) == 32 =>
                {
                    Some("it has signed atomics on unsigned words")
                }
                () if row_major.contains(root.ty)
                    && !reads_whole_matrix(index, row_major, root.ty, place, origins.places.path(place)) =>
                {
                    Some("naga misreads how its row-major matrices are accessed")
                }
                () => None,
            });
        }
    }
    Ok(usages)
}

/// Whether naga gets an access right in a variable with row-major matrices. It loads and transposes
/// where the pointer is made, from a member or from one array of matrices.
fn reads_whole_matrix(index: &Index, row_major: &TypeSet, mut ty: Id, place: &Place, path: &[Step]) -> bool {
    // The steps that have been taken since a row-major member.
    let mut depth = None;
    for step in path {
        let member = if let Step::Member(member) = *step { Some(member) } else { None };
        let is_transposed = member.is_some() && index.decoration(ty, member, Decoration::RowMajor).is_some();
        depth = if is_transposed { Some(0) } else { depth.map(|depth| depth + 1) };
        ty = index.part(ty, member.unwrap_or(0)).unwrap_or(0);
    }
    match depth {
        None => !row_major.contains(ty),
        Some(depth) => place.read_only && depth <= 1 && matches!(index.kind(ty), Type::Matrix { .. }),
    }
}
