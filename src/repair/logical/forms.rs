//! The new types of variables, pointers and aggregates, and the tag of each origin.

use super::plan::Plan;
use super::value::Native;
use crate::analysis::flow::{Node, Origin};
use crate::analysis::logical::{Place, RootId, Shape, Step};
use crate::analysis::{NearMap, TypeSet, legality};
use crate::diag::{Diagnostic, Result};
use crate::edit::Editor;
use crate::ir::{Applied, Defs, Id, IdMap, Ids, Pointer, StorageClass};
use crate::limits;
use crate::repair::carriers::packed_type;
use rustc_hash::FxHashMap;

/// Shared by all instances, so that they agree.
pub struct Forms {
    /// By origin.
    tags: IdMap<Option<u32>>,
    tag_count: u32,
    /// By root, once known; and whether that is its declared type.
    root_types: Vec<Option<Id>>,
    is_unchanged: Vec<bool>,
    /// By root: the variable or parameter that it is, once known.
    pub bases: Vec<Option<Native>>,
    /// By group of real pointers.
    group_types: IdMap<Option<Id>>,
    /// By the type that they are like, and the types of their pointers.
    variants: NearMap<Ids, Id>,
    /// Constant aggregates that hold pointers, rewritten.
    pub constants: FxHashMap<Id, Id>,
    /// The variables that got a layout-free type.
    pub twinned: Vec<Id>,
    pub laid_out: TypeSet,
    pub storage_only: TypeSet,
    depth: u32,
}

impl Forms {
    pub fn new(plan: &Plan) -> Self {
        let index = plan.origins.flow.index;
        let mut tags = IdMap::default();
        // Null is zero, so that a null aggregate holds null pointers.
        tags[Origin::NULL.0] = Some(0);
        Self {
            tags,
            tag_count: 0,
            root_types: vec![None; plan.origins.places.roots().len()],
            is_unchanged: vec![false; plan.origins.places.roots().len()],
            bases: vec![None; plan.origins.places.roots().len()],
            group_types: IdMap::default(),
            variants: NearMap::default(),
            constants: FxHashMap::default(),
            twinned: Vec::new(),
            laid_out: TypeSet::laid_out(index),
            storage_only: TypeSet::storage_only(index),
            depth: 0,
        }
    }

    pub fn tag(&mut self, origin: Origin) -> u32 {
        *self.tags[origin.0].get_or_insert_with(|| {
            self.tag_count += 1;
            self.tag_count
        })
    }

    /// The integers that a lowered value needs. In memory, it takes its whole group's shape instead.
    #[inline]
    pub fn own_shape(plan: &Plan, node: Node) -> Shape {
        Shape {
            tagged: plan.origins.flow.graph.origins(node).len() > 1,
            indices: plan.places(node).map(|place| place.indices).max().unwrap_or(0),
        }
    }

    /// What a variable, or what a parameter points to, now holds.
    pub fn root_type(&mut self, plan: &Plan, editor: &mut Editor, id: RootId) -> Result<Id> {
        if let Some(ty) = self.root_types[id.number()] {
            return Ok(ty);
        }
        let root = plan.origins.places.root(id);
        let mut ty = root.ty;
        if legality::needs_twin(editor.index, plan.request.rules, &self.laid_out, root.class, ty) {
            ty = editor.twin(ty);
            self.twinned.push(root.id);
        }
        if let Some(cells) = root.cells {
            ty = self.rebuild(plan, editor, root.ty, ty, cells)?;
        }
        (self.root_types[id.number()], self.is_unchanged[id.number()]) = (Some(ty), ty == root.ty);
        Ok(ty)
    }

    #[inline(always)]
    pub fn pointer(&mut self, plan: &Plan, editor: &mut Editor, origin: Origin) -> Result<Pointer> {
        let place = plan.origins.places.get(origin).ok_or_else(|| Diagnostic::internal("null has no type"))?;
        if self.is_unchanged[place.root.number()] {
            return Ok(place.pointer);
        }
        self.retyped_pointer(plan, editor, place)
    }

    #[inline(never)]
    fn retyped_pointer(&mut self, plan: &Plan, editor: &mut Editor, place: &Place) -> Result<Pointer> {
        let step = |ty, step: &Step, editor: &Editor| match *step {
            Step::Member(member) => editor.part(ty, member).unwrap_or(0),
            Step::Index | Step::Descriptor(_) => editor.part(ty, 0).unwrap_or(0),
            Step::Texel { texel, .. } => texel,
        };
        let root = self.root_type(plan, editor, place.root)?;
        Ok(Pointer {
            class: place.pointer.class,
            pointee: plan.origins.places.path(place).iter().fold(root, |ty, next| step(ty, next, editor)),
        })
    }

    /// The type of one pointer in memory or in an aggregate, which is also that of a real pointer anywhere.
    #[inline(always)]
    pub fn leaf_type(&mut self, plan: &Plan, editor: &mut Editor, node: Node) -> Result<Id> {
        let Some(shape) = plan.stored_shape(node) else { return self.real_type(plan, editor, node) };
        let uint = editor.uint_type();
        Ok(packed_type(editor, uint, shape.len() as usize))
    }

    #[inline(never)]
    fn real_type(&mut self, plan: &Plan, editor: &mut Editor, node: Node) -> Result<Id> {
        let (number, group) = (plan.webs.group_number(node), plan.webs.group(node));
        if let Some(ty) = self.group_types[number as u32] {
            return Ok(ty);
        }
        let declared = group.declared.unwrap_or(plan.origins.flow.graph.info(node).ty);
        let ty = match (group.origin.filter(|&origin| origin != Origin::NULL), editor.pointer(declared)) {
            (Some(origin), _) => {
                self.depth += 1;
                if self.depth > limits::NESTING {
                    return Err(Diagnostic::bad_input("type-mismatch", "a variable holds a pointer to itself"));
                }
                let pointer = self.pointer(plan, editor, origin)?;
                self.depth -= 1;
                editor.pointer_type_like(declared, pointer)
            }
            (None, Some(Pointer { class: StorageClass::Generic, pointee })) => {
                editor.pointer_type(StorageClass::Function, pointee)
            }
            (None, _) => declared,
        };
        self.group_types[number as u32] = Some(ty);
        Ok(ty)
    }

    /// The new type of a value or content of type `ty` whose first node is `first`.
    #[inline]
    pub fn stored_type(&mut self, plan: &Plan, editor: &mut Editor, ty: Id, first: Option<Node>) -> Result<Id> {
        first.map_or(Ok(ty), |first| self.rebuild(plan, editor, ty, ty, first))
    }

    /// `model`, which is `declared` or its twin, with each pointer in its new form.
    #[inline(always)]
    fn rebuild(&mut self, plan: &Plan, editor: &mut Editor, declared: Id, model: Id, first: Node) -> Result<Id> {
        let flow = &plan.origins.flow;
        match flow.slots.width(declared) {
            0 => Ok(model),
            _ if flow.slots.is_leaf(declared) => self.leaf_type(plan, editor, first),
            _ => self.rebuild_aggregate(plan, editor, [declared, model], first),
        }
    }

    #[inline(never)]
    fn rebuild_aggregate(&mut self, plan: &Plan, editor: &mut Editor, types: [Id; 2], first: Node) -> Result<Id> {
        let (flow, [declared, model]) = (&plan.origins.flow, types);
        let mut key = Ids::new();
        for slot in 0..flow.slots.width(declared) {
            key.push(self.leaf_type(plan, editor, first.slot(slot))?);
        }
        match self.variants.get(model, &key) {
            Some(known) => Ok(known),
            None => self.variant(plan, editor, types, first).inspect(|&ty| self.variants.add(model, key, ty)),
        }
    }

    #[cold]
    fn variant(&mut self, plan: &Plan, editor: &mut Editor, [declared, model]: [Id; 2], first: Node) -> Result<Id> {
        let flow = &plan.origins.flow;
        let old = editor.parts(model);
        let mut new = Ids::new();
        for (number, (part, &like)) in (0..).zip(editor.parts(declared).into_iter().zip(&old)) {
            new.push(self.rebuild(plan, editor, part, like, first.slot(flow.slots.offset(declared, number)))?);
        }
        let keeps = |applied: &Applied| model == declared || !applied.is_layout();
        Ok(if new == old { model } else { editor.variant(model, &new, keeps) })
    }
}
