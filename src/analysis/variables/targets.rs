//! What the origin analysis says of private variables, whichever the addressing model.

use super::is_private;
use crate::analysis::flow::{Flow, Origin, Role};
use crate::analysis::{CallGraph, logical, physical};
use crate::diag::Result;
use crate::ir::{Defs, Id, Index, StorageClass};
use crate::profile::Rules;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

/// For each pointer, over all calls of its function, the roots that it may point into. A root is a
/// private variable, or a parameter that stands for whichever of them a caller passes.
#[derive(Default)]
pub struct Targets {
    /// A function's id stands for what it returns. Pointers that never reach a root are left out.
    pub(super) roots: FxHashMap<Id, SmallVec<[Id; 2]>>,
    /// The roots that a parameter stands for.
    pub(super) actuals: FxHashMap<Id, Vec<Id>>,
}

impl Targets {
    /// Stands for any other memory, and for null.
    pub(super) const ELSEWHERE: Id = 0;

    /// `open` are the functions whose callers are unknown. The module must be free of recursion.
    pub fn solve(index: &Index, calls: &CallGraph, open: impl Fn(usize) -> bool) -> Result<Self> {
        let mut starts = calls.roots(index);
        starts.retain(|&function| open(function) || !calls.called[function] || calls.is_entry_point[function]);
        let mut targets = Self::default();
        if index.module.pointer_bits().is_some() {
            let origins = physical::Origins::solve(index, &physical::OpenClasses::new(index), &starts, true)?;
            targets.collect(&origins.flow, |origin| match origins.addresses.get(origin)?.target {
                physical::Target::Object(object, _) => {
                    index.def(object.variable).is_some_and(is_private).then_some(object.variable)
                }
                physical::Target::Plain | physical::Target::Wild => None,
            });
            return Ok(targets);
        }
        let origins = logical::Origins::solve(index, &Rules::CLASSES_ONLY, &starts, &FxHashSet::default())?;
        let private = |root: &logical::Root| {
            let is_known = root.source == logical::Source::Variable || !root.actuals.is_empty();
            (is_known && matches!(root.class, StorageClass::Function | StorageClass::Private)).then_some(root.id)
        };
        targets.collect(&origins.flow, |origin| private(origins.places.root_of(origin)?));
        for root in origins.places.roots.iter().filter(|root| root.is_parameter() && private(root).is_some()) {
            let passed = root.actuals.iter().map(|&actual| private(origins.places.root(actual)));
            targets.actuals.entry(root.id).or_default().extend(passed.map(|id| id.unwrap_or(Self::ELSEWHERE)));
        }
        Ok(targets)
    }

    fn collect(&mut self, flow: &Flow, root_of: impl Fn(Origin) -> Option<Id>) {
        for node in flow.graph.nodes().filter(|&node| flow.is_live(node)) {
            let info = flow.graph.info(node);
            let is_value = info.role != Role::Part && flow.index.type_of(info.value) == info.ty;
            if is_value && flow.index.pointer(info.ty).is_some() {
                let roots = flow.graph.origins(node).iter().map(|&origin| root_of(origin).unwrap_or(Self::ELSEWHERE));
                self.roots.entry(info.value).or_default().extend(roots);
            }
        }
        self.roots.retain(|_, roots| {
            roots.sort_unstable();
            roots.dedup();
            roots.iter().any(|&root| root != Self::ELSEWHERE)
        });
    }

    pub(super) fn of(&self, pointer: Id) -> &[Id] {
        self.roots.get(&pointer).map_or(&[], |roots| roots)
    }
}
