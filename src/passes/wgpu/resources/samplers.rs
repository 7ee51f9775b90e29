//! Splits each combined image sampler, or array of them, into an image and a sampler.
//!
//! Both get the old binding here; the sampler moves when clashes are settled.

use crate::edit::Editor;
use crate::ir::{
    Chain, Decoration, Defs, Id, Index, Instruction, InstructionExt, Op, StorageClass, id_operands, instruction,
};
use crate::passes::Context;
use crate::passes::wgpu::features::missing;
use crate::passes::wgpu::rewrite::{Plan, Rewritten};
use crate::passes::wgpu::values::Numbers;
use rustc_hash::FxHashMap;

const CLASS: StorageClass = StorageClass::UniformConstant;

/// The image and the sampler counterparts of a combined type, or of arrays of one.
fn halves(editor: &mut Editor, combined: Id) -> [Id; 2] {
    match editor.part(combined, 0) {
        Some(element) => halves(editor, element).map(|half| editor.variant(combined, &[half], |_| false)),
        None => [editor.def(combined).map_or(0, |def| def.id_at(0)), editor.intern(Op::TypeSampler, None, Vec::new())],
    }
}

pub fn split_samplers(index: &Index, _: &mut Context) -> Plan {
    let is_combined = |pointer: Id| index.op_of(index.innermost(index.pointee(pointer))) == Op::TypeSampledImage;
    let mut editor = Editor::new(index);
    // The old pointers lead to the images now. This has their counterparts.
    let mut samplers = FxHashMap::default();
    for id in index.globals().map(InstructionExt::id).filter(|&id| is_combined(id)) {
        let [image, sampler] = halves(&mut editor, index.pointee(id));
        editor.global(id, CLASS, image, None);
        let sampler = editor.new_global(CLASS, sampler, None);
        editor.name_after(sampler, id, "_sampler");
        let is_slot = |decoration| matches!(decoration, Decoration::DescriptorSet | Decoration::Binding);
        editor.copy_decorations(id, sampler, |applied| is_slot(applied.decoration));
        samplers.insert(id, sampler);
    }
    if samplers.is_empty() {
        return Ok(None);
    }
    let wanted = |inst: &Instruction| inst.ids_from(0).any(is_combined);
    let rewritten = Rewritten::by_instruction(editor, wanted, |body, inst| {
        let unknown = || missing(format_args!("Op{:?} on a combined image sampler", inst.op()));
        let bases = [inst.id_at(0), *samplers.get(&inst.id_at(0)).ok_or_else(unknown)?];
        if inst.op() == Op::Load && index.op_of(inst.ty()) == Op::TypeSampledImage {
            let types = halves(body.editor, inst.ty());
            let loaded = [0, 1].map(|half| body.apply(Op::Load, types[half], [bases[half]]));
            body.push(instruction(Op::SampledImage, inst.result_type, inst.result_id, id_operands(loaded)));
            return Ok(());
        }
        let indices: Vec<Id> = Chain::of(inst).ok_or_else(unknown)?.indices().collect();
        let [image, sampler] = halves(body.editor, index.pointee(inst.id()));
        samplers.insert(inst.id(), body.address(CLASS, sampler, bases[1], &indices));
        let result_type = Some(body.editor.pointer_type(CLASS, image));
        body.push(Instruction { result_type, ..inst.clone() });
        Ok(())
    })?;
    rewritten.plan()
}
