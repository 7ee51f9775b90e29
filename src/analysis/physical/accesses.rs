//! What loads, stores and copies do to the contents of variables.

use super::address::{Address, Object, Target};
use super::fields::Fields;
use super::model::Physical;
use super::span::Span;
use crate::analysis::flow::{Flow, Node, Origin, Site};
use crate::ir::{Defs, ExtSet, Id, Index, Instruction, InstructionExt, Op, Type};

/// The most words that a copy is followed by, one at a time.
const COPIED_WORDS: u64 = 1024;

/// A part of a copy: its offset, its size, and how often it repeats, or 0.
type Piece = (i64, u64, u64);

/// The pointer that a store's one byte was loaded through. llvm-spirv makes loops of these for `memmove`.
pub fn copied_byte(index: &Index, store: &Instruction) -> Option<Id> {
    let value = store.id_at(1);
    index.loaded_through(value).filter(|_| matches!(index.kind(index.type_of(value)), Type::Int { bits: 8, .. }))
}

impl<'m> Physical<'_> {
    fn moved_node(&self, flow: &Flow, site: Site, value: Id) -> Option<Node> {
        self.transits.bits(flow, site, value).or_else(|| flow.node(site.instance, value))
    }

    pub fn store(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, value: Id, object: Object, span: Span) {
        let (index, mut fields) = (flow.index, Fields::new());
        self.fields(flow, index.type_of(value), span, 0, &mut fields);
        let is_zero = || index.op_of(value) == Op::ConstantNull || index.integer(value) == Some(0);
        for &(span, size, slot) in &fields {
            match slot.zip(self.moved_node(flow, site, value)) {
                Some((slot, first)) => {
                    let cell = self.memory.cell(&mut flow.graph, object, span, size);
                    flow.graph.copy(first.slot(slot), cell.written, 1);
                }
                None if index.op_of(value) == Op::Undef => {}
                None if is_zero() => self.write_data(flow, object, span, size, Address::ZERO),
                None => {
                    let source = index.loaded_through(value).and_then(|pointer| flow.node(site.instance, pointer));
                    self.write_number(flow, object, span, size, source)
                }
            }
        }
    }

    /// A store instruction, where its pointer has this origin.
    pub fn store_through(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, origin: Origin) {
        match self.written(flow, site, origin) {
            Some((object, span)) => self.store(flow, site, site.inst.id_at(1), object, span),
            None => self.expose(flow, site, site.inst.id_at(1)),
        }
    }

    pub fn write_data(&mut self, flow: &mut Flow, object: Object, span: Span, size: u64, origin: Origin) {
        let cell = self.memory.cell(&mut flow.graph, object, span, size);
        flow.graph.add_origin(cell.written, origin, None);
    }

    /// What an atomic or a library function writes, given the `size` of what its pointer is to.
    pub fn write_output(&mut self, flow: &mut Flow, inst: &Instruction, object: Object, span: Span, size: u64) {
        use spirv::OpenclStd100Op::{self, *};
        let index = flow.index;
        let function = inst.literal_at(1).filter(|_| index.ext_set(inst) == Some(ExtSet::OpenCl));
        let (span, size) = match function.and_then(OpenclStd100Op::from_u32) {
            Some(
                op @ (vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r | vstorea_halfn
                | vstorea_halfn_r),
            ) => {
                let count = u64::from(index.part_count(index.type_of(inst.id_at(2))).unwrap_or(1));
                let stride =
                    if matches!(op, vstorea_halfn | vstorea_halfn_r) { count.next_power_of_two() } else { count };
                let bytes = |offset: i64| offset.checked_mul(size.checked_mul(stride)?.try_into().ok()?);
                match index.signed_integer(inst.id_at(3)).and_then(bytes) {
                    Some(bytes) if span.exact().is_some() => (span.shifted(bytes), size.saturating_mul(count)),
                    _ => (span.indexed(size, None), size),
                }
            }
            Some(_) => (span, size),
            None => (if inst.is_atomic() { span } else { span.indexed(size, None) }, size),
        };
        self.write_number(flow, object, span, size, None);
    }

    /// A read of a `ty` as numbers, which may be those of a pointer. With no type, it may be of any bytes.
    #[inline]
    pub fn read_numbers(&mut self, flow: &mut Flow, origin: Origin, ty: Option<Id>) {
        if let Some(Address { target: Target::Object(object, span), .. }) = self.addresses.get(origin) {
            let (span, size) = ty.map_or((Span::ANYWHERE, 1), |ty| (span, self.size(ty)));
            self.read_as_numbers.push(self.memory.cell(&mut flow.graph, object, span, size).read);
        }
    }

    pub fn load(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, origin: Origin) {
        let (inst, mut fields) = (site.inst, Fields::new());
        match self.addresses.get(origin) {
            Some(Address { target: Target::Object(object, span), .. }) => {
                self.fields(flow, inst.ty(), span, 0, &mut fields);
                for &(span, size, slot) in &fields {
                    if let Some((slot, first)) = slot.zip(self.moved_node(flow, site, inst.id())) {
                        let cell = self.memory.cell(&mut flow.graph, object, span, size);
                        flow.graph.copy(cell.read, first.slot(slot), 1);
                    }
                }
            }
            address if address.is_some() || origin == Address::DATA => Self::fill(flow, site, inst.id(), Address::DATA),
            _ => {}
        }
    }

    /// Acts on a write through `origin` that is not to an object, and gives the object if it is.
    pub fn written(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, origin: Origin) -> Option<(Object, Span)> {
        match self.addresses.get(origin).map(|address| address.target) {
            Some(Target::Object(object, span)) => return Some((object, span)),
            Some(Target::Wild) => self.write_anywhere_exposed(flow, site),
            None if origin == Address::DATA => self.write_anywhere_exposed(flow, site),
            Some(Target::Plain) | None => {}
        }
        None
    }

    /// Cuts a copy where its first followed side may have the edge of a pointer. Any cut is sound.
    fn pieces(&self, index: &Index, bytes: Option<u64>, sides: [Origin; 2]) -> Vec<Piece> {
        let followed = sides.into_iter().find_map(|side| match self.addresses.get(side)?.target {
            Target::Object(object, span) => Some((object, span)),
            Target::Plain | Target::Wild => None,
        });
        let (word, most) = (self.word, COPIED_WORDS * self.word);
        let element = followed.and_then(|(object, _)| index.pointer_of(object.variable));
        let element = element.map(|pointer| self.size(index.innermost(pointer.pointee)));
        // A copy of another length repeats the variable's element.
        let (length, period) = match (bytes, element) {
            (Some(bytes), _) if (1..=most).contains(&bytes) => (bytes, 0),
            (_, Some(element)) if (1..=most).contains(&element) => (element, element),
            _ => return vec![(0, word, 1)],
        };
        let skew = followed.map_or(0, |(_, span)| span.remainder(word));
        let cuts: Vec<u64> =
            [0].into_iter().chain((word - skew..length).step_by(word as usize)).chain([length]).collect();
        cuts.windows(2).map(|cut| (cut[0] as i64, cut[1] - cut[0], period)).collect()
    }

    /// Acts on an origin of one side of a copy, given its target and its source.
    pub fn copy_between(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        site: Site<'m>,
        sides: [Id; 2],
        side: usize,
        origin: Origin,
    ) {
        for other in flow.origins(site.instance, sides[1 - side]).to_vec() {
            let (target, source) = if side == 0 { (origin, other) } else { (other, origin) };
            self.copy_memory(flow, site, target, source);
        }
    }

    fn copy_memory(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, target: Origin, source: Origin) {
        let (inst, index) = (site.inst, flow.index);
        let bytes = match inst.op() {
            Op::CopyMemory => index.pointer_of(inst.id_at(0)).map(|pointer| self.size(pointer.pointee)),
            Op::Store => Some(1),
            _ => index.integer(inst.id_at(2)),
        };
        let pieces = self.pieces(index, bytes, [source, target]);
        let cells = |this: &mut Self, flow: &mut Flow, object, span: Span| -> Vec<_> {
            let cell = |&(at, size, period): &Piece| {
                this.memory.cell(&mut flow.graph, object, span.shifted(at).indexed(period, None), size)
            };
            pieces.iter().map(cell).collect()
        };
        let from = match self.addresses.get(source) {
            Some(Address { target: Target::Object(object, span), .. }) => Some(cells(self, flow, object, span)),
            None if source != Address::DATA => return,
            _ => None,
        };
        match (self.written(flow, site, target).map(|(object, span)| cells(self, flow, object, span)), from) {
            (Some(to), Some(from)) => {
                from.iter().zip(to).for_each(|(from, to)| flow.graph.copy(from.read, to.written, 1))
            }
            (Some(to), None) => to.iter().for_each(|to| flow.graph.add_origin(to.written, Address::DATA, None)),
            (None, Some(from)) => {
                let sink = self.lost(flow, site).0;
                from.iter().for_each(|from| flow.graph.copy(from.read, sink, 1));
            }
            (None, None) => {}
        }
    }
}
