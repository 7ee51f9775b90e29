//! Offsets that run over the end of a row. They are added to one index, and carried into the indices before it
//! where the pointer is used.

use super::rewrite::Rewriter;
use super::value::Located;
use crate::analysis::logical::{Place, Step};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Decoration, Defs, Id, Ids, Index, Op, Type};

/// Arrays that lie in one another without gaps.
struct Nest {
    /// The position of the outermost one's index among those of the place.
    first: usize,
    /// Their types, outermost first.
    levels: Ids,
}

fn fills(index: &Index, inner: Id, outer: Id) -> bool {
    let stride = |array| index.literal(array, Decoration::ArrayStride);
    let step = match (index.kind(inner), index.kind(index.part(inner, 0).unwrap_or(0))) {
        (Type::Array { length: Some(_), .. }, _) => stride(inner),
        (Type::Vector { count: 3, .. }, _) if stride(outer).is_none() => return false,
        (Type::Vector { .. }, Type::Int { bits, .. } | Type::Float { bits }) => Some(bits / 8),
        _ => return false,
    };
    let size = step.zip(index.part_count(inner)).and_then(|(step, count)| step.checked_mul(count));
    matches!(index.kind(outer), Type::Array { .. }) && stride(outer).is_none_or(|stride| Some(stride) == size)
}

impl<'p> Rewriter<'_, 'p, '_, '_> {
    /// The nests on the way to a place that end in an array which is offset in.
    fn nests(&self, place: &Place) -> Vec<Nest> {
        let (index, mut nests) = (self.body.editor.index, Vec::<Nest>::new());
        if self.plan.origins.arithmetic.offsets.is_empty() {
            return nests;
        }
        let (mut ty, mut position, mut outer) = (self.plan.origins.places.root(place.root).ty, 0, None);
        for &step in self.plan.origins.places.path(place) {
            match nests.last_mut() {
                _ if step != Step::Index => {}
                Some(nest) if outer.is_some_and(|outer| fills(index, ty, outer)) => nest.levels.push(ty),
                _ => nests.push(Nest { first: position, levels: Ids::from_slice(&[ty]) }),
            }
            (outer, position) = ((step == Step::Index).then_some(ty), position + step.indices() as usize);
            ty = index.part(ty, if let Step::Member(member) = step { member } else { 0 }).unwrap_or(0);
        }
        nests.retain_mut(|nest| {
            let last = nest.levels.iter().rposition(|&level| self.plan.offset_arrays[level]);
            nest.levels.truncate(last.map_or(0, |last| last + 1));
            last.is_some()
        });
        nests
    }

    /// Exactly as many indices as the place takes.
    #[inline]
    fn indices_at(&mut self, value: &Located<'p>, place: &Place) -> &'p [Id] {
        let Some(extra) = value.indices.len().checked_sub(place.indices as usize) else {
            let indices = self.arena.alloc_slice_fill_copy(place.indices as usize, self.body.editor.uint(0));
            indices[place.indices as usize - value.indices.len()..].copy_from_slice(value.indices);
            return indices;
        };
        &value.indices[extra..]
    }

    fn length(&mut self, level: Id) -> Id {
        match self.body.editor.kind(level) {
            Type::Array { length: Some(length), .. } => self.body.as_uint(length),
            _ => self.body.editor.uint(self.body.editor.part_count(level).unwrap_or(1)),
        }
    }

    /// The position of an element among all those of a nest.
    fn flat(&mut self, nest: &Nest, indices: &[Id]) -> Id {
        let (uint, mut flat) = (self.body.editor.uint_type(), self.body.as_uint(indices[nest.first]));
        for (&index, &level) in indices[nest.first..].iter().zip(&nest.levels).skip(1) {
            let (index, length) = (self.body.as_uint(index), self.length(level));
            let rows = self.body.apply(Op::IMul, uint, [flat, length]);
            flat = self.body.apply(Op::IAdd, uint, [rows, index]);
        }
        flat
    }

    /// The indices of a place, each within its row.
    #[inline]
    pub fn carried(&mut self, value: &Located<'p>, place: &Place) -> &'p [Id] {
        let indices = self.indices_at(value, place);
        if indices.len() > 1 { self.carry(self.arena.alloc_slice_copy(indices), place) } else { indices }
    }

    fn carry(&mut self, indices: &'p mut [Id], place: &Place) -> &'p [Id] {
        for nest in self.nests(place) {
            let editor = &*self.body.editor;
            let is_within = |(&index, &level): (&Id, &Id)| {
                editor.integer(index).zip(editor.part_count(level)).is_some_and(|(index, length)| index < length.into())
            };
            if indices[nest.first..].iter().zip(&nest.levels).skip(1).all(is_within) {
                continue;
            }
            let (uint, mut flat) = (self.body.editor.uint_type(), self.flat(&nest, indices));
            for (index, &level) in indices[nest.first..].iter_mut().zip(&nest.levels).skip(1).rev() {
                let length = self.length(level);
                *index = self.body.apply(Op::UMod, uint, [flat, length]);
                flat = self.body.apply(Op::UDiv, uint, [flat, length]);
            }
            indices[nest.first] = flat;
        }
        indices
    }

    /// The pointer with one index for each nest, so that it can be compared and subtracted.
    pub fn flattened(&mut self, value: Located<'p>) -> Result<Located<'p>> {
        let places = &self.plan.origins.places;
        let mut known = value.choices.iter().filter_map(|choice| places.get(choice.origin));
        if !known.any(|place| self.nests(place).iter().any(|nest| nest.levels.len() > 1)) {
            return Ok(value);
        }
        let types = vec![self.body.editor.uint_type(); value.indices.len()];
        let indices = self.dispatch_many(&value, false, &types, &mut |this, one| {
            let place = this.place(one.origin())?;
            let (mut indices, zero) = (Ids::from_slice(this.indices_at(one, place)), this.body.editor.uint(0));
            for nest in this.nests(place) {
                let flat = this.flat(&nest, &indices);
                indices[nest.first..][..nest.levels.len()].fill(zero);
                indices[nest.first + nest.levels.len() - 1] = flat;
            }
            let flattened = Located { indices: this.arena.alloc_slice_copy(&indices), ..Located::default() };
            Ok((1..=types.len()).rev().map(|from_end| this.index_from_end(&flattened, from_end)).collect())
        })?;
        Ok(Located { indices: self.arena.alloc_slice_copy(&indices), ..value })
    }

    /// An offset past the end is undefined, but may have been meant to run on into what follows. Where nothing
    /// follows, a condition may guard it: one function can serve arrays of several lengths. A pointer that is not
    /// accessed may stand at the end, or before the start.
    #[inline]
    pub fn check_bounds(&mut self, value: &Located<'p>, place: &Place, is_accessed: bool) -> Result<()> {
        let is_known = value.is_offset && value.indices.iter().any(|&index| self.body.editor.integer(index).is_some());
        if is_known || value.overshoot != 0 { self.check_offset(value, place, is_known, is_accessed) } else { Ok(()) }
    }

    #[inline(never)]
    fn check_offset(&mut self, value: &Located<'p>, place: &Place, is_known: bool, is_accessed: bool) -> Result<()> {
        let is_certain = is_accessed
            && self.body.is_in_entry_block()
            && self.instance.is_some_and(|own| self.plan.origins.flow.is_fixed(own));
        let mut is_outside = is_certain && value.overshoot != 0;
        for nest in if is_known { self.nests(place) } else { Vec::new() } {
            let (indices, editor) = (self.indices_at(value, place), &*self.body.editor);
            let step = |(flat, all): (i64, i64), (&index, &level): (&Id, &Id)| {
                let (index, length) = (editor.signed_integer(index)?, i64::from(editor.part_count(level)?));
                Some((flat.checked_mul(length)?.checked_add(index)?, all.checked_mul(length)?))
            };
            let Some((flat, all)) = indices[nest.first..].iter().zip(&nest.levels).try_fold((0, 1), step) else {
                continue;
            };
            let has_neighbours = self.plan.origins.places.path(place).first() != Some(&Step::Index) || nest.first > 0;
            is_outside |= (has_neighbours || is_certain) && (flat > all || is_accessed && !(0..all).contains(&flat));
        }
        if is_outside {
            return Err(Diagnostic::unsupported("pointer-arithmetic", "a pointer is offset past the end of its array"));
        }
        Ok(())
    }
}
