//! What decorations on types make naga do to other types, and to other memory.

use super::is_laid_out;
use super::survey::is_row_major;
use crate::analysis::TypeSet;
use crate::edit::Editor;
use crate::ir::{Decoration, Defs, Id, Index, InstructionExt, Op};
use crate::passes::Context;
use crate::passes::wgpu::rewrite::{Plan, is_decorated, planned, undecorate};
use rustc_hash::{FxHashMap, FxHashSet};

/// naga obeys offsets and `RowMajor` in any class, although a widened type no longer fits its offsets.
pub fn drop_idle_layout(index: &Index, _: &mut Context) -> Plan {
    let pointers = index.globals().filter_map(|variable| index.pointer_of(variable.id()));
    let mut held: FxHashSet<Id> = pointers.filter(|it| is_laid_out(it.class)).map(|pointer| pointer.pointee).collect();
    for ty in index.module.types_global_values.iter().rev() {
        if held.contains(&ty.id()) {
            held.extend(ty.ids_from(0));
        }
    }
    let laid_out = TypeSet::laid_out(index);
    use Decoration::{ArrayStride, BufferBlock, ColMajor, MatrixStride, Offset, RowMajor};
    let is_idle = move |id, decoration| {
        matches!(decoration, Offset | ArrayStride | MatrixStride | RowMajor | ColMajor | BufferBlock)
            && laid_out.contains(id)
            && !held.contains(&id)
    };
    if is_decorated(index.module, &is_idle) { planned(|module| undecorate(module, is_idle)) } else { Ok(None) }
}

/// naga merges structs that have equal names and members, and with them `BufferBlock` and `RowMajor`.
pub fn name_structs_apart(index: &Index, _: &mut Context) -> Plan {
    if !is_decorated(index.module, |_, it| matches!(it, Decoration::BufferBlock | Decoration::RowMajor)) {
        return Ok(None);
    }
    let structs = || index.module.types_global_values.iter().filter(|ty| ty.op() == Op::TypeStruct);
    let mut counts = FxHashMap::<Option<String>, u32>::default();
    structs().for_each(|ty| *counts.entry(index.name(ty.id())).or_default() += 1);
    let mut editor = Editor::new(index);
    let mut renamed = FxHashSet::default();
    for ty in structs().filter(|ty| index.has(ty.id(), Decoration::BufferBlock) || is_row_major(index, ty)) {
        let name = index.name(ty.id());
        if counts[&name] > 1 {
            let mut name = format!("{}_{}", name.as_deref().unwrap_or("block"), ty.id());
            while counts.insert(Some(name.clone()), 2).is_some() {
                name.push('_');
            }
            editor.name(ty.id(), name);
            renamed.insert(ty.id());
        }
    }
    if renamed.is_empty() {
        return Ok(None);
    }
    let edits = editor.finish()?;
    planned(move |module| {
        module.debug_names.retain(|inst| inst.op() != Op::Name || !renamed.contains(&inst.id_at(0)));
        edits.apply(module);
    })
}
