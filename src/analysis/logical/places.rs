//! The places that logical pointers point to.

use crate::analysis::NearMap;
use crate::analysis::flow::{Instance, Node, Origin, Slots};
use crate::ir::{Decoration, Defs, Id, IdLists, Index, Op, Pointer, StorageClass, holds_descriptors};
use std::cell::OnceCell;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RootId(u32);

impl RootId {
    pub fn number(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Variable,
    /// A parameter that stands for whichever variable a caller passes, so that callers share the
    /// instance and locals stay where they are.
    Parameter,
    /// A parameter that is an image or sampler itself.
    HandleParameter,
    /// The result of something that the analysis cannot see through.
    Opaque,
}

/// What a path starts from.
#[derive(Clone, Debug)]
pub struct Root {
    pub source: Source,
    pub id: Id,
    pub owner: Option<Instance>,
    pub class: StorageClass,
    pub ty: Id,
    /// The first of the pointers that it holds.
    pub cells: Option<Node>,
    /// The place that is all of it.
    pub whole: Origin,
}

impl Root {
    pub fn is_parameter(&self) -> bool {
        matches!(self.source, Source::Parameter | Source::HandleParameter)
    }
}

/// Which element of an array of resources. Choosing one at run time needs a device feature, and
/// may need `NonUniform`, so indices from different instructions are never merged into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Descriptor {
    Literal(u32),
    Specialized(Id),
    Dynamic { chain: Id, non_uniform: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Member(u32),
    /// Into an array, matrix or vector, by a run-time index.
    Index,
    Descriptor(Descriptor),
    /// To a texel of type `texel`. The indices are the coordinates, then the sample if there is one.
    Texel {
        texel: Id,
        coordinates: u32,
        sample: bool,
    },
}

impl Step {
    pub fn indices(self) -> u32 {
        match self {
            Self::Member(_) => 0,
            Self::Index | Self::Descriptor(_) => 1,
            Self::Texel { coordinates, sample, .. } => coordinates + u32::from(sample),
        }
    }
}

/// A run of the steps that [`Places`] keeps.
#[derive(Clone, Copy, Debug, Default)]
struct Path {
    start: u32,
    end: u32,
}

#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub root: RootId,
    path: Path,
    pub pointer: Pointer,
    /// The first of the pointers that it holds.
    pub cells: Option<Node>,
    /// How many run-time indices the path takes.
    pub indices: u32,
    pub read_only: bool,
    pub in_matrix: bool,
    /// The array that it is an element of.
    pub array: Option<Id>,
    pub is_non_uniform: bool,
    pub has_dynamic_descriptor: bool,
    /// Whether it is a resource or an array of them, and not within one.
    is_resource: bool,
    /// Where the first step from it led. Most places have no second.
    first_part: Origin,
}

impl Place {
    /// How many steps lead to it.
    pub fn depth(&self) -> usize {
        (self.path.end - self.path.start) as usize
    }

    pub fn is_whole(&self) -> bool {
        self.depth() == 0
    }
}

pub struct Places {
    pub has_read_only: bool,
    roots: Vec<Root>,
    /// By origin, from 1.
    places: Vec<Place>,
    steps: Vec<Step>,
    /// Where the steps after each place's first led.
    parts: NearMap<Step, Origin>,
    /// Each parameter's number, and a root that is passed to it.
    passed: Vec<(u32, RootId)>,
    /// The same by parameter, which few ask for.
    actuals: OnceCell<IdLists<RootId>>,
}

impl Places {
    /// Room that is never used costs no memory, and growing would copy everything.
    pub fn for_instructions(count: usize) -> Self {
        let (roots, places, steps) =
            (Vec::with_capacity(count / 2), Vec::with_capacity(count), Vec::with_capacity(count));
        Self {
            has_read_only: false,
            roots,
            places,
            steps,
            parts: NearMap::default(),
            passed: Vec::new(),
            actuals: OnceCell::new(),
        }
    }

    /// `None` for null.
    #[inline(always)]
    pub fn get(&self, origin: Origin) -> Option<&Place> {
        self.places.get((origin.0 as usize).wrapping_sub(1))
    }

    /// More than any origin.
    pub fn bound(&self) -> usize {
        self.places.len() + 1
    }

    /// The steps from a place's root to it.
    #[inline]
    pub fn path(&self, place: &Place) -> &[Step] {
        &self.steps[place.path.start as usize..place.path.end as usize]
    }

    pub fn root(&self, root: RootId) -> &Root {
        &self.roots[root.number()]
    }

    pub(super) fn pass(&mut self, parameter: RootId, actual: RootId) {
        self.passed.push((parameter.0, actual));
        self.actuals.take();
    }

    /// The roots that callers pass to a parameter.
    pub fn actuals(&self, parameter: RootId) -> &[RootId] {
        let collect = || {
            let mut passed = self.passed.clone();
            passed.sort_by_key(|pair| pair.0);
            IdLists::of_sorted(passed)
        };
        self.actuals.get_or_init(collect).get(parameter.0)
    }

    pub fn roots(&self) -> impl ExactSizeIterator<Item = (RootId, &Root)> {
        self.roots.iter().enumerate().map(|(number, root)| (RootId(number as u32), root))
    }

    pub fn root_of(&self, origin: Origin) -> Option<&Root> {
        self.get(origin).map(|place| self.root(place.root))
    }

    /// The first of the pointers held at a place.
    pub fn cells(&self, origin: Origin) -> Option<Node> {
        self.get(origin)?.cells
    }

    #[inline(always)]
    fn push(&mut self, place: Place) -> Origin {
        self.has_read_only |= place.read_only;
        self.places.push(place);
        Origin(self.places.len() as u32)
    }

    #[inline]
    pub fn add_root(
        &mut self,
        index: &Index,
        source: Source,
        id: Id,
        owner: Option<Instance>,
        pointer: Pointer,
        cells: Option<Node>,
    ) -> Origin {
        use StorageClass::*;
        let read_only = match pointer.class {
            PushConstant | Input | ShaderRecordBufferKHR => true,
            class if holds_descriptors(class) => true,
            Uniform if index.has(index.innermost(pointer.pointee), Decoration::Block) => true,
            Uniform | StorageBuffer => source == Source::Variable && index.has(id, Decoration::NonWritable),
            _ => false,
        };
        let root = RootId(self.roots.len() as u32);
        let whole = self.push(Place {
            root,
            path: Path::default(),
            pointer,
            cells,
            indices: 0,
            read_only,
            in_matrix: false,
            array: None,
            is_non_uniform: false,
            has_dynamic_descriptor: false,
            is_resource: source != Source::Opaque
                && (matches!(pointer.class, Uniform | StorageBuffer) || holds_descriptors(pointer.class)),
            first_part: Origin::NULL,
        });
        self.roots.push(Root { source, id, owner, class: pointer.class, ty: pointer.pointee, cells, whole });
        whole
    }

    /// The step that an access chain's index takes from a place.
    #[inline(always)]
    pub fn step_for(index: &Index, from: &Place, chain: Id, value: Id) -> Option<Step> {
        Some(match index.op_of(from.pointer.pointee) {
            Op::TypeStruct => Step::Member(index.integer(value)?.try_into().ok()?),
            Op::TypeArray | Op::TypeRuntimeArray if from.is_resource => Step::Descriptor(match index.integer(value) {
                Some(literal) => Descriptor::Literal(literal.try_into().ok()?),
                None if index.op_of(value).is_constant() => Descriptor::Specialized(value),
                None => Descriptor::Dynamic {
                    chain,
                    non_uniform: [chain, value].iter().any(|&id| index.has(id, Decoration::NonUniform)),
                },
            }),
            _ => Step::Index,
        })
    }

    /// The place that a step leads to, if the type there allows it.
    #[inline]
    pub fn step(&mut self, index: &Index, slots: &Slots, origin: Origin, step: Step) -> Option<Origin> {
        self.find_step(origin, step).or_else(|| self.add_step(index, slots, origin, step))
    }

    #[inline(always)]
    fn add_step(&mut self, index: &Index, slots: &Slots, origin: Origin, step: Step) -> Option<Origin> {
        let mut place = Place { first_part: Origin::NULL, ..*self.get(origin)? };
        let ty = place.pointer.pointee;
        match step {
            Step::Texel { texel, .. } if index.is_handle(ty) => {
                (place.pointer, place.read_only) = (Pointer { class: StorageClass::Image, pointee: texel }, false)
            }
            Step::Texel { .. } => return None,
            Step::Member(member) => {
                place.pointer.pointee = index.part(ty, member)?;
                place.cells = place
                    .cells
                    .filter(|_| slots.width(place.pointer.pointee) > 0)
                    .map(|first| first.slot(slots.offset(ty, member)));
                let is_buffer = matches!(place.pointer.class, StorageClass::Uniform | StorageClass::StorageBuffer);
                place.read_only |= is_buffer && index.decoration(ty, Some(member), Decoration::NonWritable).is_some();
            }
            Step::Index | Step::Descriptor(_) => place.pointer.pointee = index.part(ty, 0)?,
        }
        place.cells = place.cells.filter(|_| !matches!(step, Step::Texel { .. }));
        place.in_matrix |= index.op_of(ty) == Op::TypeMatrix;
        place.array = (step == Step::Index).then_some(ty);
        place.indices += step.indices();
        place.is_resource &= matches!(step, Step::Descriptor(_));
        if let Step::Descriptor(descriptor) = step {
            place.is_non_uniform |= matches!(descriptor, Descriptor::Dynamic { non_uniform: true, .. });
            place.has_dynamic_descriptor |= !matches!(descriptor, Descriptor::Literal(_));
        }
        let start = self.steps.len() as u32;
        if !place.is_whole() {
            self.steps.extend_from_within(place.path.start as usize..place.path.end as usize);
        }
        self.steps.push(step);
        place.path = Path { start, end: self.steps.len() as u32 };
        let next = self.push(place);
        match &mut self.places[origin.0 as usize - 1].first_part {
            first @ &mut Origin::NULL => *first = next,
            _ => self.parts.add(origin.0, step, next),
        }
        Some(next)
    }

    /// A step that the analysis has taken.
    #[inline(always)]
    pub fn find_step(&self, origin: Origin, step: Step) -> Option<Origin> {
        let first = self.get(origin)?.first_part;
        if self.path(self.get(first)?).last() == Some(&step) { Some(first) } else { self.parts.get(origin.0, &step) }
    }

    /// Such as ``Workgroup: an element of `tile` ``.
    pub fn describe(&self, index: &Index, origin: Origin) -> String {
        let Some(place) = self.get(origin) else { return "null".into() };
        let (mut root, mut path) = (place.root, self.path(place));
        while let Some(&actual) = self.actuals(root).first() {
            (root, path) = (actual, &[]);
        }
        let root = self.root(root);
        let part = match path.last() {
            None if root.ty == place.pointer.pointee => "",
            None => "a part of ",
            Some(Step::Member(_)) => "a member of ",
            Some(Step::Index | Step::Descriptor(_)) => "an element of ",
            Some(Step::Texel { .. }) => "a texel of ",
        };
        let what = match root.source {
            Source::Variable => index.variable_label(root.id),
            Source::Parameter | Source::HandleParameter => {
                format!("what an unknown caller passes as {}", index.label(root.id))
            }
            Source::Opaque => format!("whatever {} holds", index.label(root.id)),
        };
        format!("{part}{what} ({:?})", place.pointer.class)
    }
}
