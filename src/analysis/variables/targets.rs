//! What the origin analysis says of private variables, whichever the addressing model.

use super::{Callers, Variable, is_private};
use crate::analysis::flow::{Flow, Origin, Role};
use crate::analysis::{logical, physical};
use crate::diag::Result;
use crate::ir::{Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Op, ScratchMap, StorageClass};
use crate::profile::Rules;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

/// For each pointer, over all calls of its function, the roots that it may point into. A root is a
/// private variable, or a parameter that stands for whichever of them a caller passes.
#[derive(Default)]
pub struct Targets {
    /// A function's id stands for what it returns. Pointers that never reach a root have none.
    pub(super) roots: ScratchMap<SmallVec<[Id; 4]>>,
    /// The roots that a parameter stands for.
    pub(super) actuals: FxHashMap<Id, Vec<Id>>,
}

impl Targets {
    /// Stands for any other memory, and for null.
    pub(super) const ELSEWHERE: Id = 0;

    pub fn solve(index: &Index, callers: &Callers) -> Result<Self> {
        let (calls, takes_address) = (&callers.calls, address_takers(index, callers));
        let mut starts = calls.roots(index);
        starts
            .retain(|&at| takes_address[at] && (callers.is_open(at) || !calls.called[at] || calls.is_entry_point[at]));
        let mut targets = if starts.is_empty() { Self::default() } else { Self::follow(index, &starts)? };
        let typed = Variable::all(index).filter(|variable| variable.inst.op() == Op::Variable);
        typed.for_each(|variable| _ = targets.roots.insert(variable.id(), smallvec![variable.id()]));
        Ok(targets)
    }

    fn follow(index: &Index, starts: &[usize]) -> Result<Self> {
        let mut targets =
            Self { roots: ScratchMap::with_capacity(index.module.header.bound as usize), ..Self::default() };
        if index.module.pointer_bits().is_some() {
            let origins = physical::Origins::solve(index, &physical::OpenClasses::new(index), starts, true)?;
            targets.collect(&origins.flow, |origin| match origins.addresses.get(origin)?.target {
                physical::Target::Object(object, _) => {
                    index.def(object.variable).is_some_and(is_private).then_some(object.variable)
                }
                physical::Target::Plain | physical::Target::Wild => None,
            });
            return Ok(targets);
        }
        let origins = logical::Origins::solve(index, &Rules::CLASSES_ONLY, starts, &FxHashSet::default())?;
        let places = &origins.places;
        let private = |id: logical::RootId| {
            let root = places.root(id);
            let is_known = || root.source == logical::Source::Variable || !places.actuals(id).is_empty();
            (matches!(root.class, StorageClass::Function | StorageClass::Private) && is_known()).then_some(root.id)
        };
        targets.collect(&origins.flow, |origin| private(places.get(origin)?.root));
        for (id, root) in places.roots().filter(|&(id, root)| root.is_parameter() && private(id).is_some()) {
            let passed = places.actuals(id).iter().map(|&actual| private(actual));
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
                self.roots.entry(info.value).extend(roots);
            }
        }
        for roots in self.roots.values_mut() {
            roots.sort_unstable();
            roots.dedup();
            if roots[..] == [Self::ELSEWHERE] {
                roots.clear();
            }
        }
    }

    pub(super) fn of(&self, pointer: Id) -> &[Id] {
        self.roots.get(pointer).map_or(&[], |roots| roots)
    }
}

/// By function: whether it or a callee may make a pointer of a private variable. Where locals are only
/// loaded and stored by name, the origin analysis has nothing to find.
fn address_takers(index: &Index, callers: &Callers) -> Vec<bool> {
    let names_private =
        |id| matches!(index.op_of(id), Op::Variable | Op::UntypedVariableKHR) && index.def(id).is_some_and(is_private);
    let takes_address = |inst: &Instruction| {
        let by_name = matches!(inst.op(), Op::Load | Op::Store | Op::LifetimeStart | Op::LifetimeStop);
        inst.ids_from(by_name.into()).any(names_private) && !index.is_informative(inst)
    };
    // A pointer to one of those can pass between functions that do not call each other.
    let mut takers = vec![index.globals().any(is_private); index.module.functions.len()];
    for &at in &callers.bottom_up {
        takers[at] = takers[at]
            || callers.calls.callees[at].iter().any(|&callee| takers[callee])
            || index.module.functions[at].body().any(takes_address);
    }
    takers
}
