//! `NonReadable`, `NonWritable`, `Coherent` and `Volatile`, where naga looks for them and can take them.

use super::{is_storage_buffer, may_span_work_groups};
use crate::edit::Editor;
use crate::ir::{Decoration, Defs, Id, Index, InstructionExt};
use crate::passes::Context;
use crate::passes::wgpu::features::missing;
use crate::passes::wgpu::rewrite::{Plan, is_decorated, planned, undecorate};
use crate::passes::wgpu::values::Numbers;
use rustc_hash::FxHashSet;

pub fn adapt_access_flags(index: &Index, context: &mut Context) -> Plan {
    let mut editor = Editor::new(index);
    let needs_coherence = may_span_work_groups(index);
    let (mut buffers, mut changed) = (FxHashSet::<Id>::default(), false);
    for id in index.globals().map(InstructionExt::id) {
        let block = index.pointee(id);
        if !is_storage_buffer(index, id) {
            if needs_coherence && index.has(id, Decoration::Coherent) {
                return Err(missing("coherent images").at(index.locate_id(id)));
            }
            continue;
        }
        buffers.extend([id, block]);
        let members_with = |flag| index.decorations(block).iter().filter(|applied| applied.decoration == flag).count();
        let is_read_only = index.part_count(block) == Some(members_with(Decoration::NonWritable) as u32);
        let lifted = [
            (Decoration::NonWritable, is_read_only),
            (Decoration::Volatile, members_with(Decoration::Volatile) > 0),
            (Decoration::Coherent, needs_coherence && members_with(Decoration::Coherent) > 0),
        ];
        for (flag, _) in lifted.into_iter().filter(|&(flag, applies)| applies && !index.has(id, flag)) {
            editor.flag(id, flag);
            changed = true;
        }
        if needs_coherence && (index.has(id, Decoration::Coherent) || members_with(Decoration::Coherent) > 0) {
            let buffer = index.variable_label(id);
            context
                .log
                .notice(format!("{buffer} stays coherent, which needs wgpu's MEMORY_DECORATION_COHERENT feature"));
        }
    }
    let is_dropped = move |id, decoration| match decoration {
        // WebGPU has no write-only buffers.
        Decoration::NonReadable => buffers.contains(&id),
        // Within a work group, WebGPU's barriers make every write visible.
        Decoration::Coherent => !needs_coherence,
        _ => false,
    };
    if !changed && !is_decorated(index.module, &is_dropped) {
        return Ok(None);
    }
    let edits = editor.finish()?;
    planned(|module| {
        edits.apply(module);
        undecorate(module, is_dropped);
    })
}
