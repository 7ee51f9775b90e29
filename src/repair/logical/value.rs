//! A pointer while a function is written: as itself, as a tag and indices, or both.

use super::forms::Forms;
use super::rewrite::Rewriter;
use crate::analysis::flow::{Node, Origin};
use crate::analysis::logical::{Descriptor, Shape, Source, Step};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, Id, Ids, Instruction, Op, Operand, Pointer};
use crate::repair::carriers;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub struct Choice {
    pub origin: Origin,
    /// The value of the run-time tag that means this origin. An access chain changes only the origin.
    pub case: u32,
}

#[derive(Clone, Copy)]
pub struct Native {
    pub id: Id,
    pub ty: Id,
}

/// One pointer or handle. Its lists are in an arena, since it is copied at every use.
#[derive(Clone, Copy, Default)]
pub struct Located<'p> {
    pub native: Option<Native>,
    /// Whether it has only `native`. Its choice then merely tells its type.
    pub is_real: bool,
    /// Whether its last index is the result of an offset, as far as this function can see.
    pub is_offset: bool,
    /// The constant that it has been offset by outside any array, where no index can follow.
    pub overshoot: i64,
    /// Whether it, or a pointer that it comes from in this function, is `NonUniform`.
    pub is_non_uniform: bool,
    pub choices: &'p [Choice],
    pub tag: Option<Id>,
    /// Aligned at the end: a place with fewer indices ignores the first ones, which are zero. So an
    /// access chain just appends, and an offset goes to the last, whatever the origin.
    pub indices: &'p [Id],
}

#[derive(Clone, Copy)]
pub enum Value<'p, 'm> {
    One(Located<'p>),
    /// An aggregate that holds pointers, and its new type.
    Aggregate(Native),
    /// An image made from handles that are not at hand yet. It is made anew at each use.
    Deferred(&'m Instruction),
}

pub fn deferred_image() -> Diagnostic {
    Diagnostic::unsupported("unknown-origin", "an image that is made from a chosen resource cannot be passed on")
}

impl Located<'_> {
    pub fn origin(&self) -> Origin {
        self.choices.first().map_or(Origin::NULL, |choice| choice.origin)
    }
}

impl<'p> Rewriter<'_, 'p, '_, '_> {
    #[inline(always)]
    pub fn only(&self, origin: Origin) -> &'p [Choice] {
        std::slice::from_ref(&self.only_choices[origin.0 as usize])
    }

    #[inline(always)]
    pub fn at(&self, origin: Origin) -> Located<'p> {
        Located { choices: self.only(origin), ..Located::default() }
    }

    /// Indices, for as long as any pointer may have them.
    #[inline(always)]
    pub fn keep(&self, indices: &[Id]) -> &'p [Id] {
        match *indices {
            [] => &[],
            [only] => self.arena.alloc([only]),
            _ => self.arena.alloc_slice_copy(indices),
        }
    }

    /// The same pointer, where it is known to have this origin.
    pub fn narrowed(&self, value: &Located<'p>, origin: Origin) -> Located<'p> {
        let is_offset = value.is_offset && value.choices.len() == 1;
        Located { is_offset, choices: self.only(origin), tag: None, ..*value }
    }

    /// Puts `more` after a pointer's indices.
    #[inline(always)]
    pub fn add_indices(&self, value: &mut Located<'p>, more: &[Id]) {
        value.indices = match value.indices {
            old if more.is_empty() => old,
            [] => self.keep(more),
            old => {
                let index = |at: usize| old.get(at).copied().unwrap_or_else(|| more[at - old.len()]);
                self.arena.alloc_slice_fill_with(old.len() + more.len(), index)
            }
        };
    }

    /// A pointer that stays one, in the group of `node`.
    pub fn real(&mut self, node: Node, id: Id) -> Result<Located<'p>> {
        let native = Some(Native { id, ty: self.forms.leaf_type(self.plan, self.body.editor, node)? });
        let own = self.plan.origins.flow.graph.origins(node).iter().copied().filter(|&origin| origin != Origin::NULL);
        let origin = own
            .min_by_key(|&origin| self.plan.origins.places.get(origin).is_some_and(|place| place.read_only))
            .or(self.plan.webs.group(node).origin);
        Ok(Located { native, is_real: true, ..self.at(origin.unwrap_or(Origin::NULL)) })
    }

    /// The pointer with the origins of `node` that these integers stand for.
    #[inline]
    pub fn of_integers(&mut self, node: Node, shape: Shape, integers: &[Id]) -> Located<'p> {
        let indices = self.keep(&integers[usize::from(shape.tagged)..]);
        let (choices, tag) = match *self.plan.origins.flow.graph.origins(node) {
            [] => (&[][..], None),
            [only] => (self.only(only), None),
            _ => (self.choices_of(node), integers.first().copied().filter(|_| shape.tagged)),
        };
        Located { choices, tag, indices, ..Located::default() }
    }

    fn choices_of(&mut self, node: Node) -> &'p [Choice] {
        let origins = self.plan.origins.flow.graph.origins(node).iter();
        let choices = self.arena.alloc_slice_fill_iter(origins.map(|&origin| Choice { origin, case: 0 }));
        choices.sort_unstable_by_key(|choice| choice.origin);
        choices.iter_mut().for_each(|choice| choice.case = self.forms.tag(choice.origin));
        choices
    }

    /// Adds a pointer's tag and indices to `integers`.
    #[inline]
    pub fn integers(&mut self, value: &Located<'p>, shape: Shape, integers: &mut Ids) -> Result<()> {
        if value.is_real {
            return Err(Diagnostic::internal("a pointer that was kept meets one that was lowered"));
        }
        if shape.tagged {
            integers.push(self.tag_of(value));
        }
        for from_end in (0..shape.indices as usize).rev() {
            integers.push(self.index_from_end(value, from_end + 1));
        }
        Ok(())
    }

    #[inline(always)]
    pub fn index_from_end(&mut self, value: &Located<'p>, from_end: usize) -> Id {
        match value.indices.len().checked_sub(from_end) {
            Some(position) => self.body.as_uint(value.indices[position]),
            None => self.body.editor.uint(0),
        }
    }

    /// The run-time tag, in the numbering that all pointers share.
    fn tag_of(&mut self, value: &Located<'p>) -> Id {
        if let [only] = value.choices {
            return self.body.editor.uint(self.forms.tag(only.origin));
        }
        let pairs: SmallVec<[(u32, u32); 4]> =
            value.choices.iter().map(|choice| (choice.case, self.forms.tag(choice.origin))).collect();
        let (uint, &(last_case, last_tag)) = (self.body.editor.uint_type(), pairs.last().unwrap_or(&(0, 0)));
        let Some(tag) = value.tag.filter(|_| pairs.len() > 1) else { return self.body.editor.uint(last_tag) };
        let shift = last_tag.wrapping_sub(last_case);
        if pairs.iter().all(|&(case, tag)| tag.wrapping_sub(case) == shift) {
            let amount = self.body.editor.uint(shift);
            return if shift == 0 { tag } else { self.body.apply(Op::IAdd, uint, [tag, amount]) };
        }
        let (bool, otherwise) = (self.body.editor.bool(), self.body.editor.uint(last_tag));
        pairs[..pairs.len() - 1].iter().fold(otherwise, |otherwise, &(case, new)| {
            let [case, new] = [case, new].map(|number| self.body.editor.uint(number));
            let matches = self.body.apply(Op::IEqual, bool, [tag, case]);
            self.body.apply(Op::Select, uint, [matches, new, otherwise])
        })
    }

    /// A pointer as it lies in memory or in an aggregate, in the slot of `node`.
    pub fn pack(&mut self, value: &Located<'p>, node: Node) -> Result<Id> {
        let Some(shape) = self.plan.stored_shape(node) else {
            let ty = self.forms.leaf_type(self.plan, self.body.editor, node)?;
            return self.native_as(value, ty);
        };
        let (mut integers, uint) = (Ids::new(), self.body.editor.uint_type());
        self.integers(value, shape, &mut integers)?;
        Ok(carriers::pack(&mut self.body, uint, &integers))
    }

    pub fn unpack(&mut self, packed: Id, node: Node) -> Result<Located<'p>> {
        let Some(shape) = self.plan.stored_shape(node) else { return self.real(node, packed) };
        let uint = self.body.editor.uint_type();
        let integers = carriers::unpack(&mut self.body, uint, packed, shape.len() as usize);
        let mut value = self.of_integers(node, shape, &integers);
        if shape.tagged {
            value.indices = &value.indices[(shape.indices - Forms::own_shape(self.plan, node).indices) as usize..];
        }
        Ok(value)
    }

    /// A real pointer of exactly this type.
    pub fn native_as(&mut self, value: &Located<'p>, ty: Id) -> Result<Id> {
        match (value.native, value.choices) {
            (Some(native), _) if native.ty == ty => Ok(native.id),
            (_, []) => Ok(self.body.editor.undef(ty)),
            (_, [only]) if only.origin == Origin::NULL => Ok(self.body.editor.null(ty)),
            (Some(native), _) if self.body.editor.pointer(native.ty) == self.body.editor.pointer(ty) => {
                Ok(self.body.apply(Op::AccessChain, ty, [native.id]))
            }
            (None, [_]) => {
                let native = self.address(value)?;
                self.native_as(&Located { native: Some(native), ..*value }, ty)
            }
            _ => Err(Diagnostic::unsupported(
                "class-conflict",
                "pointers of different storage classes or types meet here",
            )
            .with_help("add `lower-pointers` to --passes")),
        }
    }

    /// A real pointer to a value's one place. Its indices are taken as they were captured.
    #[inline(always)]
    pub fn address(&mut self, value: &Located<'p>) -> Result<Native> {
        value.native.map_or_else(|| self.make_address(value), Ok)
    }

    #[inline(never)]
    fn make_address(&mut self, value: &Located<'p>) -> Result<Native> {
        let (plan, place) = (self.plan, self.place(value.origin())?);
        self.check_bounds(value, place, true)?;
        let mut native = self.base(place.root)?;
        if place.is_whole() {
            return Ok(native);
        }
        let (mut remaining, mut texel) = (self.carried(value, place), None);
        let mut operands = Vec::with_capacity(1 + place.depth());
        operands.push(Operand::IdRef(native.id));
        for &step in plan.origins.places.path(place) {
            let indices = remaining.split_off(..step.indices() as usize).unwrap_or_default();
            operands.push(Operand::IdRef(match step {
                Step::Member(literal) | Step::Descriptor(Descriptor::Literal(literal)) => {
                    self.body.editor.uint(literal)
                }
                Step::Descriptor(Descriptor::Specialized(constant)) => constant,
                Step::Descriptor(Descriptor::Dynamic { non_uniform, .. }) if non_uniform || value.is_non_uniform => {
                    let (index, uint) = (self.body.as_uint(indices[0]), self.body.editor.uint_type());
                    let copy = self.body.apply(Op::CopyObject, uint, [index]);
                    self.body.mark_non_uniform(copy);
                    copy
                }
                Step::Index | Step::Descriptor(_) => indices[0],
                Step::Texel { sample, .. } => {
                    texel = Some((indices, sample));
                    continue;
                }
            }));
        }
        let pointer = self.forms.pointer(plan, self.body.editor, value.origin())?;
        if operands.len() > 1 {
            let root = plan.origins.places.root(place.root);
            let image = || Pointer { class: root.class, pointee: self.body.editor.innermost(root.ty) };
            let reached = if texel.is_some() { image() } else { pointer };
            let ty = self.body.editor.pointer_type(reached.class, reached.pointee);
            native = Native { id: self.body.emit(Op::AccessChain, ty, operands), ty };
            self.inherit_non_uniform(value, native.id);
        }
        if let Some((indices, has_sample)) = texel {
            let mut coordinates: Ids = indices.iter().map(|&index| self.body.as_uint(index)).collect();
            let sample = if has_sample { coordinates.pop() } else { None }.unwrap_or_else(|| self.body.editor.uint(0));
            let (uint, ty) =
                (self.body.editor.uint_type(), self.body.editor.pointer_type(pointer.class, pointer.pointee));
            let coordinates = carriers::pack(&mut self.body, uint, &coordinates);
            native = Native { id: self.body.apply(Op::ImageTexelPointer, ty, [native.id, coordinates, sample]), ty };
            self.inherit_non_uniform(value, native.id);
        }
        Ok(native)
    }

    /// The image or sampler in a value's one place.
    pub fn handle(&mut self, value: &Located<'p>) -> Result<Id> {
        let address = self.address(value)?;
        let is_loaded = value.native.is_some()
            || self
                .plan
                .origins
                .places
                .root_of(value.origin())
                .is_some_and(|root| root.source == Source::HandleParameter);
        let Some(pointer) = self.body.editor.pointer(address.ty).filter(|_| !is_loaded) else { return Ok(address.id) };
        let handle = self.body.apply(Op::Load, pointer.pointee, [address.id]);
        self.inherit_non_uniform(value, handle);
        Ok(handle)
    }

    pub fn is_non_uniform(&self, value: &Located<'p>) -> bool {
        value.native.is_none()
            && self
                .plan
                .origins
                .places
                .get(value.origin())
                .is_some_and(|place| place.is_non_uniform || value.is_non_uniform && place.has_dynamic_descriptor)
    }

    #[inline]
    fn inherit_non_uniform(&mut self, value: &Located<'p>, id: Id) {
        if self.plan.has_non_uniform && self.is_non_uniform(value) {
            self.body.mark_non_uniform(id);
        }
    }
}
