//! Whether a web's arrays can be addressed by rows, and what moving them would gain.

use super::loops::Loops;
use crate::analysis::TypeSet;
use crate::analysis::layout::{Layout, Size};
use crate::analysis::variables::{Contents, Operation, Web, Webs, is_dynamic, is_dynamic_given, opaque_types};
use crate::ir::{Chain, Decoration, Defs, Id, Index, InstructionExt, Op, Type, is_chain};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::cmp::Ordering;

/// The most elements that one load, store or initializer may move, since each gets its own access.
const COPIED_ELEMENTS: u32 = 1024;
/// How many times a loop is taken to run, as a shift.
const LOOP_WEIGHT_BITS: u32 = 3;
const DEEPEST_WEIGHED_LOOP: u32 = 6;
/// The longest loop over an array that a driver is taken to unroll.
const UNROLLED_TURNS: u32 = 64;

pub struct Candidate<'a, 'm> {
    pub web: &'a Web<'m>,
    pub element: Element,
    /// The elements of all its arrays together.
    pub rows: u32,
    /// The length of the vector that can hold it.
    pub components: Option<u32>,
    /// How often it is accessed, roughly, if it needs a share of Workgroup memory.
    weight: u64,
}

impl Candidate<'_, '_> {
    /// By accesses per byte.
    pub fn most_useful_first(&self, other: &Self) -> Ordering {
        let density = |candidate: &Self| {
            candidate.weight as f64 / (f64::from(candidate.rows) * candidate.element.size.stride() as f64)
        };
        density(other).total_cmp(&density(self))
    }
}

/// What is left of an array under all its levels.
#[derive(Clone, Copy)]
pub struct Element {
    pub ty: Id,
    pub size: Size,
    /// Whether a part of it may lack its type's alignment.
    pub is_packed: bool,
}

impl Element {
    /// How many of it make a `ty`, if that is this element or arrays of it.
    pub fn count_in(self, defs: &impl Defs, mut ty: Id) -> Option<u32> {
        let mut count = 1u32;
        while ty != self.ty {
            let Type::Array { element, .. } = defs.kind(ty) else { return None };
            (count, ty) = (count.checked_mul(defs.part_count(ty).filter(|&length| length > 0)?)?, element);
        }
        Some(count)
    }

    /// How many of it a pointer points to.
    pub fn count_at(self, defs: &impl Defs, pointer: Id) -> Option<u32> {
        self.count_in(defs, defs.pointer_of(pointer)?.pointee)
    }

    /// How many of it an `OpCopyMemorySized` moves, given its size operand.
    pub fn count_of_bytes(self, defs: &impl Defs, size: Id) -> Option<u32> {
        let (bytes, stride) = (defs.integer(size)?, self.size.stride());
        (bytes.checked_rem(stride)? == 0).then(|| (bytes / stride).try_into().ok())?
    }

    /// Whether a pointer is to a part of one element. Those stay pointers; all others become rows.
    pub fn is_interior(self, defs: &impl Defs, pointer: Id) -> bool {
        is_chain(defs.op_of(pointer)) && self.count_at(defs, pointer).is_none()
    }
}

pub struct Examiner<'a, 'm> {
    index: &'a Index<'m>,
    layout: &'a Layout,
    webs: &'a Webs<'m>,
    /// Arrays that fit a vector do without it.
    contents: OnceCell<Contents>,
    opaque: TypeSet,
    laid_out: TypeSet,
    packed: TypeSet,
    vector_lengths: &'static [u32],
    /// By function.
    loops: FxHashMap<usize, Loops>,
}

impl<'a, 'm> Examiner<'a, 'm> {
    pub fn new(index: &'a Index<'m>, layout: &'a Layout, webs: &'a Webs<'m>) -> Self {
        Self {
            index,
            layout,
            webs,
            contents: OnceCell::new(),
            opaque: opaque_types(index),
            laid_out: TypeSet::laid_out(index),
            packed: TypeSet::containing(index, |ty| index.has(ty.id(), Decoration::CPacked)),
            vector_lengths: if index.module.is_kernel() { &[2, 3, 4, 8, 16] } else { &[2, 3, 4] },
            loops: FxHashMap::default(),
        }
    }

    /// The candidate, or the reason to leave the web alone.
    pub fn examine<'w>(&mut self, web: &'w Web<'m>) -> Result<Candidate<'w, 'm>, String> {
        let index = self.index;
        if let Some(obstacle) = web.obstacle {
            return Err(obstacle.to_string());
        }
        let (element, rows) = self.shape(web)?;
        web.operations.iter().try_for_each(|operation| self.check(element, operation))?;
        let contents = || self.contents.get_or_init(|| Contents::new(index, self.layout, self.webs));
        let is_constant = || web.variables.iter().all(|variable| contents().of(variable.id()).is_some());
        if web.variables.iter().all(|variable| variable.owner.is_none()) && is_constant() {
            return Err("it is a constant table".into());
        }
        let accesses = || web.operations.iter().filter(|operation| operation.is_access());
        let is_scalar = match index.kind(element.ty) {
            Type::Bool => index.module.pointer_bits().is_none(),
            kind => matches!(kind, Type::Int { .. } | Type::Float { .. }),
        };
        let components = self.vector_lengths.iter().copied().find(|&length| rows <= length).filter(|_| {
            let [variable] = web.variables[..] else { return false };
            is_scalar && variable.owner.is_none_or(|owner| accesses().all(|access| access.function == owner))
        });
        if components.is_none() {
            if is_constant() {
                return Err("it only ever holds one constant, which is for hoist-tables".into());
            }
            if !web.operations.iter().any(|operation| is_dynamic(index, operation.inst)) && web.cells.is_empty() {
                return Err("every index is a constant, so a driver can keep it in registers".into());
            }
            if web.cells.is_empty() && web.operations.iter().all(|operation| self.is_fixed_unrolled(operation, rows)) {
                return Err("only short loops index it, so a driver can unroll them and keep it in registers".into());
            }
            if self.laid_out.contains(element.ty) {
                return Err("its elements have an explicit layout, which Workgroup memory may not".into());
            }
        }
        let weight = accesses().filter(|_| components.is_none()).map(|access| self.weight(access)).sum();
        Ok(Candidate { web, element, rows, components, weight })
    }

    fn shape(&self, web: &Web) -> Result<(Element, u32), String> {
        let index = self.index;
        let ty = web.variables.first().map_or(0, |variable| index.innermost(variable.ty));
        if web.variables.iter().any(|variable| index.innermost(variable.ty) != ty) {
            return Err("it shares pointers with a variable of another type".into());
        }
        if self.opaque.contains(ty) {
            return Err("it holds pointers or opaque objects".into());
        }
        let not_fixed = || "its size is not fixed, or is too large".to_string();
        let size = self.layout.size(ty).filter(|size| !size.specialized && size.bytes > 0).ok_or_else(not_fixed)?;
        let (element, mut rows) = (Element { ty, size, is_packed: self.packed.contains(ty) }, 0u32);
        for variable in &web.variables {
            let count = element.count_in(index, variable.ty).ok_or_else(not_fixed)?;
            rows = rows.checked_add(count).ok_or_else(not_fixed)?;
            if let Some(value) = variable.inst.initializer() {
                check_copy(count)?;
                if !self.is_spelled_out(value, variable.ty) {
                    return Err("its initializer is computed by specialization".into());
                }
            }
        }
        Ok((element, rows))
    }

    /// Whether each element of a constant is a constant that can be named.
    fn is_spelled_out(&self, constant: Id, ty: Id) -> bool {
        let (index, Some(def)) = (self.index, self.index.def(constant)) else { return false };
        match (index.kind(ty), def.op()) {
            _ if def.ty() != ty => false,
            (Type::Array { element, .. }, Op::ConstantComposite | Op::SpecConstantComposite) => {
                index.part_count(ty) == Some(def.operands.len() as u32)
                    && def.ids_from(0).all(|part| self.is_spelled_out(part, element))
            }
            (Type::Array { .. }, op) => op == Op::ConstantNull,
            (_, op) => op.is_constant() || op == Op::Undef,
        }
    }

    fn check(&self, element: Element, operation: &Operation) -> Result<(), String> {
        let (index, &Operation { inst, pointer, .. }) = (self.index, operation);
        let is_interior = element.is_interior(index, pointer);
        let count = if is_interior { Some(1) } else { element.count_at(index, pointer) };
        let count = count.ok_or_else(|| "it is accessed as another type".to_string());
        match (inst.op(), Chain::of(inst)) {
            (Op::LifetimeStart | Op::LifetimeStop, _) => Ok(()),
            _ if index.is_informative(inst) => Ok(()),
            (Op::Load | Op::CopyMemory, _) => check_copy(count?),
            (Op::Store, _) if operation.position == 0 => check_copy(count?),
            (_, Some(chain)) if !is_interior || chain.offset(index).is_none() => {
                let mut indices = chain.element.into_iter().chain(chain.indices());
                let are_integers = indices.all(|id| matches!(index.kind(index.type_of(id)), Type::Int { .. }));
                count.and(are_integers.then_some(()).ok_or_else(|| "an index is not an integer".into()))
            }
            _ if is_interior => Err("a pointer to a part of an element is passed on".into()),
            (Op::CopyMemorySized, _) if operation.position < 2 => {
                // Should both sides move, they exchange elements, which must then be of one type.
                let other = self.webs.number(inst.id_at(1 - operation.position)).map(|web| &self.webs.all[web]);
                let first = other.and_then(|web| web.variables.first());
                let may_move =
                    |ty| index.op_of(ty) == Op::TypeArray || other.is_some_and(|web| web.variables.len() > 1);
                if first.is_some_and(|first| may_move(first.ty) && index.innermost(first.ty) != element.ty) {
                    return Err("it is accessed as another type".into());
                }
                let count = element.count_of_bytes(index, inst.id_at(2));
                check_copy(count.ok_or("a copy may not cover whole elements")?)
            }
            _ if operation.is_access() => Err(format!("Op{} needs its address", inst.class.opname)),
            _ => Ok(()),
        }
    }

    fn loops(&mut self, function: usize) -> &Loops {
        let index = self.index;
        self.loops.entry(function).or_insert_with(|| Loops::new(index, &index.module.functions[function]))
    }

    /// Whether an operation reaches the same element each time, once the loops over `rows` elements are unrolled.
    fn is_fixed_unrolled(&mut self, operation: &Operation, rows: u32) -> bool {
        let (index, extent) = (self.index, rows.min(UNROLLED_TURNS).into());
        !is_dynamic_given(index, operation.inst, |id| self.loops(operation.function).is_constant_unrolled(id, extent))
    }

    fn weight(&mut self, access: &Operation) -> u64 {
        1 << (LOOP_WEIGHT_BITS * self.loops(access.function).depths[access.block].min(DEEPEST_WEIGHED_LOOP))
    }
}

fn check_copy(elements: u32) -> Result<(), String> {
    match elements {
        ..=COPIED_ELEMENTS => Ok(()),
        _ => Err(format!("more than {COPIED_ELEMENTS} of its elements are copied at once")),
    }
}
