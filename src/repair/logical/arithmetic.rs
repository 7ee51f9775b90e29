//! Access chains, offsets and comparisons.

use super::rewrite::Rewriter;
use super::value::{Choice, Located, Native, Value};
use crate::analysis::flow::{Node, Origin, Role};
use crate::analysis::logical::{Place, Shape, Step};
use crate::diag::{Diagnostic, Result};
use crate::ir::{
    Chain, Defs, Id, Ids, Index, Instruction, InstructionExt, Op, Type, id_operands, instruction, is_cast,
};
use crate::repair::carriers::{packed_type, unpack};

/// Indices keep their meaning in the `actual` pointee only if the arrays that they pass are as long as declared.
#[cold]
fn check_lengths(index: &Index, chain: Chain, mut declared: Id, mut actual: Id) -> Result<()> {
    for value in chain.indices() {
        if declared == actual {
            break;
        }
        let part = index.integer(value).unwrap_or(0) as u32;
        [declared, actual] = [declared, actual].map(|ty| index.part(ty, part).unwrap_or(0));
        let length = |ty| index.part_count(ty).filter(|_| index.op_of(ty) == Op::TypeArray);
        if length(declared).zip(length(actual)).is_some_and(|(a, b)| a != b) {
            let message = format!("{} is indexed as {}", index.type_name(actual), index.type_name(declared));
            return Err(Diagnostic::bad_input("type-mismatch", message));
        }
    }
    Ok(())
}

impl<'p, 'm> Rewriter<'_, 'p, '_, 'm> {
    /// Applies an access chain or texel pointer to a tag and indices. Only an offset needs code.
    #[inline(always)]
    pub fn advance(&mut self, inst: &Instruction, chain: Option<Chain>, value: &mut Located<'p>) -> Result<()> {
        if let Some(offset) = chain.and_then(|chain| chain.offset(self.body.editor.index)) {
            self.offset(value, offset);
        }
        if chain.is_none_or(|chain| chain.has_indices()) {
            self.descend(inst, chain, value)?;
        }
        if let [only] = value.choices
            && let Some(place) = self.plan.origins.places.get(only.origin)
        {
            self.check_bounds(value, place, false)?;
        }
        value.native = None;
        Ok(())
    }

    #[inline(never)]
    fn offset(&mut self, value: &mut Located<'p>, offset: Id) {
        let places = &self.plan.origins.places;
        if !value.choices.iter().any(|choice| places.get(choice.origin).is_some_and(|place| place.array.is_some())) {
            value.overshoot = self.body.editor.signed_integer(offset).map_or(0, |by| value.overshoot.wrapping_add(by));
            return;
        }
        let (terms, uint) = ([self.index_from_end(value, 1), self.body.as_uint(offset)], self.body.editor.uint_type());
        let sum = match self.body.editor.integer(terms[0]) {
            Some(a) if let Some(b) = self.body.editor.integer(terms[1]) => self.body.editor.uint((a + b) as u32),
            Some(0) => terms[1],
            _ => self.body.apply(Op::IAdd, uint, terms),
        };
        value.indices.split_off_last();
        self.add_indices(value, &[sum]);
        value.is_offset = true;
    }

    /// Where an access chain or texel pointer leads from each choice.
    #[inline]
    fn reached(&self, inst: &Instruction, choices: &[Choice]) -> Result<&'p [Choice]> {
        let origins = &self.plan.origins;
        let only = if let &[only] = origins.flow.origins(self.instance, inst.id()) { Some(only) } else { None };
        if let (Some(only), [_]) = (only, choices) {
            return Ok(self.only(only));
        }
        let choices = self.arena.alloc_slice_copy(choices);
        for Choice { origin, .. } in &mut *choices {
            let reached = only.or_else(|| origins.follow(inst, *origin));
            *origin = reached.ok_or_else(|| Diagnostic::internal("an access chain was not analysed"))?;
        }
        Ok(choices)
    }

    /// Takes the steps of an access chain or texel pointer, from each place.
    #[inline(never)]
    fn descend(&mut self, inst: &Instruction, chain: Option<Chain>, value: &mut Located<'p>) -> Result<()> {
        let (places, index) = (&self.plan.origins.places, self.body.editor.index);
        let (choices, mut taken) = (self.reached(inst, value.choices)?, None::<&[Step]>);
        for (from, to) in value.choices.iter().zip(choices) {
            let (from, Some(to)) = (places.get(from.origin), places.get(to.origin)) else { continue };
            let steps = &places.path(to)[from.map_or(0, Place::depth)..];
            if let Some((chain, from)) = chain.zip(from)
                && let Some(declared) = index.pointer_of(chain.base).filter(|it| it.pointee != from.pointer.pointee)
            {
                check_lengths(index, chain, declared.pointee, from.pointer.pointee)?;
            }
            let is_alike =
                |taken: &[Step]| taken.iter().map(|step| step.indices()).eq(steps.iter().map(|step| step.indices()));
            if !taken.replace(steps).is_none_or(is_alike) {
                return Err(Diagnostic::bad_input("type-mismatch", "the base may point to types of different shapes"));
            }
        }
        let mut indices = Ids::new();
        match (chain, taken.unwrap_or_default()) {
            (Some(_), [Step::Member(_)]) => {}
            (Some(chain), steps) => chain
                .indices()
                .zip(steps)
                .filter(|(_, step)| !matches!(step, Step::Member(_)))
                .for_each(|(index, _)| indices.push(index)),
            (None, &[Step::Texel { coordinates, sample, .. }]) => {
                self.texel_indices(inst, coordinates, sample, &mut indices)
            }
            (None, _) => {}
        }
        value.choices = choices;
        self.add_indices(value, &indices);
        Ok(())
    }

    #[cold]
    fn texel_indices(&mut self, inst: &Instruction, coordinates: u32, sample: bool, indices: &mut Ids) {
        let (ty, uint) = (self.body.editor.type_of(inst.id_at(1)), self.body.editor.uint_type());
        let vector =
            if coordinates == 1 { None } else { Some(packed_type(self.body.editor, uint, coordinates as usize)) };
        let packed = vector
            .filter(|&vector| vector != ty)
            .map_or(inst.id_at(1), |vector| self.body.apply(Op::Bitcast, vector, [inst.id_at(1)]));
        indices.extend(unpack(&mut self.body, uint, packed, coordinates as usize));
        indices.extend(sample.then(|| inst.id_at(2)));
    }

    /// An access chain, a texel pointer, or a copy or cast of one pointer.
    #[inline(always)]
    pub fn derive(&mut self, inst: &'m Instruction, node: Node) -> Result<()> {
        match Chain::of(inst) {
            Some(chain) if !self.plan.is_real(node) => {
                let mut value = self.one(chain.base)?;
                self.derive_located(inst, Some(chain), node, &mut value)
            }
            _ => self.derive_rarer(inst, node),
        }
    }

    #[inline(never)]
    fn derive_located(
        &mut self,
        inst: &'m Instruction,
        chain: Option<Chain>,
        node: Node,
        value: &mut Located<'p>,
    ) -> Result<()> {
        let base = value.native.filter(|_| self.plan.origins.flow.graph.info(node).role == Role::Direct);
        self.advance(inst, chain, value)?;
        if let Some(base) = base.filter(|_| !self.plan.holds_nothing(value.origin())) {
            let pointer = self.forms.pointer(self.plan, self.body.editor, value.origin())?;
            let ty = self.body.editor.pointer_type_like(inst.ty(), pointer);
            self.body.push(inst.with_operand(0, base.id).retyped(ty));
            value.native = Some(Native { id: inst.id(), ty });
        }
        self.define(inst.id(), Value::One(*value));
        Ok(())
    }

    #[inline(never)]
    fn derive_rarer(&mut self, inst: &'m Instruction, node: Node) -> Result<()> {
        let is_copy = is_cast(inst.op());
        if is_copy && let deferred @ Value::Deferred(_) = self.value(inst.id_at(0))? {
            self.define(inst.id(), deferred);
            return Ok(());
        }
        let mut value = self.one(inst.id_at(0))?;
        if inst.op() == Op::ImageTexelPointer {
            value = self.through_alias(value, inst)?;
        }
        if is_copy {
            self.check_cast(inst)?;
        }
        let copy = |ty, base| instruction(Op::CopyObject, Some(ty), inst.result_id, id_operands([base]));
        if self.plan.is_real(node) {
            let ty = self.forms.leaf_type(self.plan, self.body.editor, node)?;
            let declared = self.body.editor.index.type_of(inst.id_at(0));
            let base_type = match value.origin() {
                _ if is_copy => ty,
                Origin::NULL => value.native.map_or(declared, |native| native.ty),
                _ if value.is_real => self.address(&value)?.ty,
                origin => self
                    .forms
                    .pointer(self.plan, self.body.editor, origin)
                    .map(|pointer| self.body.editor.pointer_type_like(declared, pointer))?,
            };
            let base = self.native_as(&value, base_type)?;
            self.body.push(if is_copy { copy(ty, base) } else { inst.with_operand(0, base).retyped(ty) });
            value = self.real(node, inst.id())?;
        } else if !is_copy {
            return self.derive_located(inst, None, node, &mut value);
        } else if let Some(native) = &mut value.native {
            self.body.push(copy(native.ty, native.id));
            native.id = inst.id();
        }
        self.define(inst.id(), Value::One(value));
        Ok(())
    }

    /// A cast may change only the class that a pointer is declared with, or take the layout from its pointee.
    fn check_cast(&self, inst: &Instruction) -> Result<()> {
        let index = self.body.editor.index;
        let Some((from, to)) = index.pointer_of(inst.id_at(0)).zip(index.pointer(inst.ty())) else { return Ok(()) };
        let mut places = self.node(inst.id_at(0)).into_iter().flat_map(|node| self.plan.places(node));
        let why = match inst.op() {
            Op::GenericCastToPtrExplicit if places.any(|place| place.pointer.class != to.class) => {
                "tests the storage class of a pointer"
            }
            Op::Bitcast
                if from.pointee != to.pointee
                    && (self.forms.laid_out.contains(to.pointee)
                        || !self.body.editor.match_logically(from.pointee, to.pointee)) =>
            {
                "views memory as another type"
            }
            _ => return Ok(()),
        };
        let message = format!("Op{} {why}, which logical addressing cannot do", inst.class.opname);
        Err(Diagnostic::unsupported("unknown-use", message))
    }

    pub fn compare(&mut self, inst: &'m Instruction) -> Result<()> {
        let (a, b) = (self.one(inst.id_at(0))?, self.one(inst.id_at(1))?);
        if let [Some(first), Some(second)] = [0, 1].map(|position| self.node(inst.id_at(position)))
            && self.plan.compares_natively([first, second])
        {
            let typed =
                [&a, &b].into_iter().max_by_key(|value| (value.origin() != Origin::NULL, value.is_real)).unwrap_or(&a);
            let ty = self.address(typed).or_else(|_| self.address(if a.is_real { &a } else { &b }))?.ty;
            let operands = [self.native_as(&a, ty)?, self.native_as(&b, ty)?];
            self.body.push(instruction(inst.op(), inst.result_type, inst.result_id, id_operands(operands)));
            return Ok(());
        }
        let (a, b) = (self.flattened(a)?, self.flattened(b)?);
        let (uint, ty) = (self.body.editor.uint_type(), inst.ty());
        let result = if inst.op() == Op::PtrDiff {
            let indices = [&a, &b].map(|value| self.index_from_end(value, 1));
            let difference = self.body.apply(Op::ISub, uint, indices);
            match self.body.editor.kind(ty) {
                _ if ty == uint => difference,
                Type::Int { bits: 32, .. } => self.body.apply(Op::Bitcast, ty, [difference]),
                _ => self.body.apply(Op::SConvert, ty, [difference]),
            }
        } else {
            let tagged = a.choices.iter().chain(b.choices).any(|choice| choice.origin != a.origin());
            let shape = Shape { tagged, indices: a.indices.len().max(b.indices.len()) as u32 };
            let (test, combine) =
                if inst.op() == Op::PtrEqual { (Op::IEqual, Op::LogicalAnd) } else { (Op::INotEqual, Op::LogicalOr) };
            let (mut result, mut first, mut second) = (None, Ids::new(), Ids::new());
            self.integers(&a, shape, &mut first)?;
            self.integers(&b, shape, &mut second)?;
            for pair in first.into_iter().zip(second) {
                let part = self.body.apply(test, ty, [pair.0, pair.1]);
                result = Some(result.map_or(part, |earlier| self.body.apply(combine, ty, [earlier, part])));
            }
            result.unwrap_or_else(|| self.body.editor.boolean(inst.op() == Op::PtrEqual))
        };
        self.body.define_as(inst.id(), ty, result);
        Ok(())
    }
}
