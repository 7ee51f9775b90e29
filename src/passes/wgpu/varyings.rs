//! Inputs and outputs. WebGPU has a scalar or a vector at each location, and nothing else.

use super::features::missing;
use super::rewrite::{Plan, Rewritten, code, declare, keep, undecorate};
use super::stages::entries_of;
use super::values::Numbers;
use crate::diag::Result;
use crate::edit::{Body, Editor};
use crate::ir::{
    Applied, Chain, Decoration, Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Op, Operand, StorageClass,
    Type,
};
use crate::passes::Context;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::ExecutionModel;

/// A scalar or vector within an aggregate, and the variable that now carries it.
struct Leaf {
    path: Vec<u32>,
    ty: Id,
    variable: Id,
}

/// An aggregate becomes a Private variable, which the entry point fills from its leaves as it
/// starts, or empties into them as it returns. naga would refuse it, or drop a struct's members.
pub fn split_aggregates(index: &Index, _: &mut Context) -> Plan {
    refuse_whole_built_in_blocks(index)?;
    let mut editor = Editor::new(index);
    let mut split = FxHashMap::default();
    for variable in index.globals().filter(|variable| needs_splitting(index, variable)) {
        let (id, class) = (variable.id(), variable.class_at(0).unwrap_or(StorageClass::Input));
        let location = index.literal(id, Decoration::Location).unwrap_or(0);
        let mut splitter = Splitter { editor: &mut editor, original: id, class, location, leaves: Vec::new() };
        splitter.visit(index.pointee(id), &[], index.decorations(id))?;
        split.insert(id, (class, splitter.leaves));
        editor.global(id, StorageClass::Private, index.pointee(id), None);
    }
    if split.is_empty() {
        return Ok(None);
    }
    let interfaces: FxHashMap<Id, &Instruction> = index.module.entries().map(|entry| (entry.id_at(1), entry)).collect();
    let mut moved: FxHashSet<Id> = split.keys().copied().collect();
    let rewritten = Rewritten::by_site(
        editor,
        |_| true,
        |body, site| {
            let copies = [(site.is_first, StorageClass::Input), (site.inst.op() == Op::Return, StorageClass::Output)];
            for (_, wanted) in copies.into_iter().filter(|copy| copy.0) {
                for id in interfaces.get(&site.function.id()).into_iter().flat_map(|entry| entry.ids_from(2)) {
                    let leaves = split.get(&id).filter(|split| split.0 == wanted).map_or(&[][..], |split| &split.1);
                    leaves.iter().for_each(|leaf| copy_leaf(body, id, leaf, wanted));
                }
            }
            let mut inst = site.inst.clone();
            if (Chain::of(&inst).is_some() || inst.op() == Op::CopyObject) && moved.contains(&inst.id_at(0)) {
                inst.result_type = Some(body.editor.pointer_type(StorageClass::Private, index.pointee(inst.id())));
                moved.insert(inst.id());
            }
            keep(body, &inst)
        },
    )?;
    let blocks: FxHashSet<Id> = split.keys().map(|&id| index.innermost(index.pointee(id))).collect();
    rewritten.then(move |module| {
        undecorate(module, |id, decoration| {
            split.contains_key(&id)
                || blocks.contains(&id)
                    && (is_inherited(decoration) || matches!(decoration, Decoration::Location | Decoration::Block))
        });
        // The leaves are listed once all rewrites are done, but the next one looks for them here.
        for entry in &mut module.entry_points {
            let replace = |operand: Operand| match operand.id_ref_any().and_then(|id| split.get(&id)) {
                Some((_, leaves)) => leaves.iter().map(|leaf| Operand::IdRef(leaf.variable)).collect(),
                None => vec![operand],
            };
            entry.operands = std::mem::take(&mut entry.operands).into_iter().flat_map(replace).collect();
        }
    })
}

fn has_built_in_members(index: &Index, ty: Id) -> bool {
    index.decoration(ty, Some(0), Decoration::BuiltIn).is_some()
}

fn needs_splitting(index: &Index, variable: &Instruction) -> bool {
    let (id, ty) = (variable.id(), index.pointee(variable.id()));
    matches!(variable.class_at(0), Some(StorageClass::Input | StorageClass::Output))
        && index.is_aggregate(ty)
        && !has_built_in_members(index, ty)
        && !index.has(id, Decoration::BuiltIn)
        && !index.has(id, Decoration::PerVertexKHR)
}

/// naga outputs only the members of `gl_PerVertex` that an access chain names.
fn refuse_whole_built_in_blocks(index: &Index) -> Result<()> {
    let is_whole =
        |inst: &&Instruction| inst.op() == Op::Store && has_built_in_members(index, index.pointee(inst.id_at(0)));
    let whole = code(index.module).find(is_whole);
    whole.map_or(Ok(()), |store| Err(missing("a store to a whole block of built-ins").at(index.locate(store))))
}

fn is_inherited(decoration: Decoration) -> bool {
    use Decoration::*;
    matches!(decoration, Flat | NoPerspective | Centroid | Sample | Invariant | Index)
}

struct Splitter<'e, 'i, 'm> {
    editor: &'e mut Editor<'i, 'm>,
    original: Id,
    class: StorageClass,
    /// The next leaf's.
    location: u32,
    leaves: Vec<Leaf>,
}

impl<'m> Splitter<'_, '_, 'm> {
    fn visit(&mut self, ty: Id, path: &[u32], inherited: &[Applied<'m>]) -> Result<()> {
        let index = self.editor.index;
        self.editor.check_growth()?;
        if !index.is_aggregate(ty) {
            self.add_leaf(ty, path, inherited);
            return Ok(());
        }
        let is_struct = matches!(index.kind(ty), Type::Struct { .. });
        let count = index.part_count(ty).filter(|&count| count > 0);
        for part in 0..count.ok_or_else(|| missing("inputs or outputs without a size"))? {
            let own = index.decorations_of(ty, Some(part)).iter().filter(|_| is_struct);
            let location = own.clone().find(|applied| applied.decoration == Decoration::Location);
            self.location = location.and_then(Applied::literal).unwrap_or(self.location);
            let decorations: Vec<_> = inherited.iter().chain(own).copied().collect();
            self.visit(index.part(ty, part).unwrap_or(0), &[path, &[part]].concat(), &decorations)?;
        }
        Ok(())
    }

    fn add_leaf(&mut self, ty: Id, path: &[u32], inherited: &[Applied]) {
        let editor = &mut *self.editor;
        let variable = editor.new_global(self.class, ty, None);
        editor.name_after(variable, self.original, format_args!("_{}", self.location));
        editor.decorate(variable, Decoration::Location, [Operand::LiteralBit32(self.location)]);
        for applied in inherited.iter().filter(|applied| is_inherited(applied.decoration)) {
            editor.decorate(variable, applied.decoration, applied.arguments().iter().cloned());
        }
        self.location = self.location.saturating_add((editor.bits(ty) * editor.lanes(ty)).div_ceil(128));
        self.leaves.push(Leaf { path: path.into(), ty, variable });
    }
}

fn copy_leaf(body: &mut Body, aggregate: Id, leaf: &Leaf, class: StorageClass) {
    let indices: Vec<Id> = leaf.path.iter().map(|&part| body.editor.uint(part)).collect();
    let part = body.address(StorageClass::Private, leaf.ty, aggregate, &indices);
    let (from, to) = if class == StorageClass::Input { (leaf.variable, part) } else { (part, leaf.variable) };
    let value = body.apply(Op::Load, leaf.ty, [from]);
    body.store(to, value);
}

/// naga resets the sampling of a perspective-correct input to the pixel's centre. Changes nothing.
pub fn refuse_lost_sampling(index: &Index, _: &mut Context) -> Plan {
    use Decoration::{Centroid, Flat, NoPerspective, Sample};
    let has_any = |id, decorations: [Decoration; 2]| decorations.iter().any(|&decoration| index.has(id, decoration));
    let is_input = |id| index.pointer_of(id).is_some_and(|pointer| pointer.class == StorageClass::Input);
    let is_lost = |&id: &Id| is_input(id) && has_any(id, [Centroid, Sample]) && !has_any(id, [Flat, NoPerspective]);
    match entries_of(index.module, ExecutionModel::Fragment).flat_map(|entry| entry.ids_from(2)).find(is_lost) {
        Some(id) => Err(missing("perspective-correct `centroid` and `sample` inputs").at(index.locate_id(id))),
        None => Ok(None),
    }
}

/// Vulkan reads `Flat` from the fragment shader alone, where integers must have it. WebGPU wants both sides.
pub fn flatten_integers(index: &Index, _: &mut Context) -> Plan {
    let mut editor = Editor::new(index);
    let mut changed = false;
    for id in entries_of(index.module, ExecutionModel::Vertex).flat_map(|entry| entry.ids_from(2)) {
        let is_integer_output = (index.pointer_of(id))
            .is_some_and(|pointer| pointer.class == StorageClass::Output && index.is_signed(pointer.pointee).is_some());
        if is_integer_output && index.has(id, Decoration::Location) && !index.has(id, Decoration::Flat) {
            editor.flag(id, Decoration::Flat);
            changed = true;
        }
    }
    if changed { declare(editor) } else { Ok(None) }
}
