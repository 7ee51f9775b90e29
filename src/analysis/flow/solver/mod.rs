//! The part of the analysis that both addressing models share: values, calls and instances.

mod known;
mod queries;

use super::{Edge, Graph, Model, Node, NodeInfo, Origin, Precision, Role, Site, SlotOrigins, Slots};
use crate::diag::{Diagnostic, Result};
use crate::ir::opcodes::is_pointer_comparison;
use crate::ir::{Chain, Defs, FunctionExt, Id, IdMap, Index, Instruction, InstructionExt, Op};
use crate::limits;
use known::Known;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::num::NonZeroU32;

/// How often a call may move to a more general instance before it joins the shared one.
const REBINDINGS: u8 = 8;

/// A function, for one tuple of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Instance {
    /// From 1.
    ordinal: NonZeroU32,
    /// Here, since nearly every use of an instance is to find a node.
    first_node: Node,
}

impl Instance {
    pub fn number(self) -> usize {
        self.ordinal.get() as usize - 1
    }
}

/// What is done to a pointer besides moving it and going through it.
#[derive(Clone, Copy)]
pub enum Arithmetic {
    Comparison,
    /// By something that may not be zero.
    Offset,
    /// The length of its array is taken.
    Length,
}

impl Arithmetic {
    fn of(index: &Index, inst: &Instruction) -> Option<Self> {
        match inst.op() {
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => Chain::of(inst)?.offset(index).and(Some(Self::Offset)),
            Op::ArrayLength => Some(Self::Length),
            op => is_pointer_comparison(op).then_some(Self::Comparison),
        }
    }
}

/// Whether [`Flow::move_values`] may have a rule for it.
#[inline(always)]
fn moves_values(op: Op) -> bool {
    use Op::*;
    matches!(op, FunctionCall | ReturnValue | Phi | Select | CopyObject | CopyLogical | Undef | SpecConstantOp)
        || matches!(
            op,
            CompositeConstruct | CompositeInsert | CompositeExtract | ConstantComposite | SpecConstantComposite
        )
}

#[derive(Clone, Copy)]
pub struct Call<'m> {
    pub site: Site<'m>,
    pub callee: Option<Instance>,
    bindings: u8,
    queued: bool,
}

struct InstanceState {
    instance: Instance,
    function: usize,
    /// Whether its callers are unknown, so that its signature cannot change.
    fixed: bool,
    live: bool,
    calls: std::ops::Range<usize>,
}

/// Where a value's nodes are.
#[derive(Clone, Copy, Default)]
enum Placement {
    #[default]
    Untracked,
    Global(Node),
    /// After the first node of an instance.
    Local(u32),
}

pub struct Flow<'i, 'm> {
    pub index: &'i Index<'m>,
    pub slots: Slots,
    pub graph: Graph<'m>,
    placements: IdMap<Placement>,
    /// How many nodes the module-scope values have. Theirs come first.
    global_nodes: u32,
    instances: Vec<InstanceState>,
    calls: Vec<Call<'m>>,
    /// For a call's result, its place among its function's calls.
    call_numbers: IdMap<Option<u32>>,
    /// By kind. It is rare, and has rules of its own.
    arithmetic: [Vec<Site<'m>>; 3],
    /// Calls not yet bound, the next one last, so that functions are followed in program order.
    unbound: Vec<usize>,
    /// Calls whose arguments have grown. They wait for the unbound, which may grow them further.
    outdated: VecDeque<usize>,
    /// By function.
    has_instance: Vec<bool>,
    cloned: usize,
    has_dead_instances: bool,
}

impl<'i, 'm> Flow<'i, 'm> {
    /// Solves a module without recursion, from the functions whose callers are unknown.
    pub fn solve<M: Model<'m>>(index: &'i Index<'m>, slots: Slots, model: &mut M, roots: &[usize]) -> Result<Self> {
        let size = index.size;
        let mut flow = Self {
            index,
            slots,
            graph: Graph::for_instructions(size),
            placements: IdMap::new(index.module.header.bound),
            global_nodes: 0,
            instances: Vec::with_capacity(4 * index.module.functions.len()),
            calls: Vec::with_capacity(4 * index.calls().count()),
            call_numbers: IdMap::default(),
            arithmetic: Default::default(),
            unbound: Vec::new(),
            outdated: VecDeque::new(),
            has_instance: vec![false; index.module.functions.len()],
            cloned: 0,
            has_dead_instances: false,
        };
        for inst in index.module.types_global_values.iter().filter(|inst| inst.result_type.is_some()) {
            if let Some(first) = flow.add_nodes(inst.id(), inst.ty(), None, Role::Constant) {
                flow.placements[inst.id()] = Placement::Global(first);
            }
        }
        flow.global_nodes = flow.graph.nodes().len() as u32;
        for inst in &index.module.types_global_values {
            flow.constrain(model, Site { instance: None, inst }, flow.node(None, inst.id()))?;
        }
        let budget = limits::clone_budget(size);
        for &root in roots.iter().rev() {
            let instance = flow.instantiate(root, true);
            model.bind_unknown(&mut flow, instance)?;
            flow.constrain_body(model, instance)?;
            flow.graph.check_limits(index)?;
        }
        let mut known = Known::new(index.module.functions.len());
        loop {
            flow.graph.check_limits(index)?;
            if let Some((edge, (from, origin))) = flow.graph.next_delivery() {
                flow.deliver(model, edge, from, origin)?;
            } else if let Some(call) = flow.unbound.pop().or_else(|| flow.outdated.pop_front()) {
                flow.bind(model, &mut known, call, budget)?;
            } else if !model.settle(&mut flow) {
                break;
            }
        }
        flow.mark_live();
        let instances = &flow.instances;
        flow.has_dead_instances = instances.iter().any(|instance| !instance.live);
        if flow.has_dead_instances {
            flow.graph.retain_origins(|origin| model.owner(origin).is_none_or(|owner| instances[owner.number()].live));
        }
        Ok(flow)
    }

    fn deliver(&mut self, model: &mut impl Model<'m>, edge: Edge<'m>, from: Node, origin: Origin) -> Result<()> {
        match edge {
            Edge::Copy(to) => self.graph.add_origin(to, origin, Some((from, origin))),
            Edge::Watch(site, position) => model.arrive(self, site, position, from, origin)?,
            Edge::Call(call) if !std::mem::replace(&mut self.calls[call as usize].queued, true) => {
                self.outdated.push_back(call as usize)
            }
            Edge::Call(_) | Edge::Same(_) => {}
        }
        Ok(())
    }

    /// Has the model act on each origin of the operand at `node`. Those that it has by now go to `act` at once, so
    /// code that is read in order needs no second visit.
    #[inline(always)]
    pub fn watch(
        &mut self,
        site: Site<'m>,
        position: u32,
        node: Node,
        mut act: impl FnMut(&mut Self, Origin) -> Result<()>,
    ) -> Result<()> {
        self.graph.attach(node, Edge::Watch(site, position));
        for number in 0..self.graph.origins(node).len() {
            self.graph.check_limits(self.index)?;
            let origin = self.graph.origins(node)[number];
            act(self, origin)?;
        }
        Ok(())
    }

    /// One node per slot of `ty`. `role` is for a lone pointer.
    #[inline(always)]
    pub fn add_nodes(&mut self, value: Id, ty: Id, owner: Option<Instance>, role: Role) -> Option<Node> {
        match self.slots.width(ty) {
            0 => None,
            _ if self.slots.is_leaf(ty) => Some(self.graph.add_node(NodeInfo { value, ty, owner, role })),
            _ => Some(self.add_parts(value, ty, owner)),
        }
    }

    fn add_parts(&mut self, value: Id, ty: Id, owner: Option<Instance>) -> Node {
        let first = self.graph.next_node();
        self.slots
            .leaves(ty, &mut |leaf| _ = self.graph.add_node(NodeInfo { value, ty: leaf, owner, role: Role::Part }));
        first
    }

    fn instantiate(&mut self, function: usize, fixed: bool) -> Instance {
        let first_node = self.graph.next_node();
        let instance = Instance { ordinal: NonZeroU32::MIN.saturating_add(self.instances.len() as u32), first_node };
        self.instances.push(InstanceState { instance, function, fixed, live: false, calls: 0..0 });
        let code = self.function(instance);
        if std::mem::replace(&mut self.has_instance[function], true) {
            self.cloned += self.index.function_size(function);
        }
        self.add_nodes(code.id(), code.return_type(), Some(instance), Role::Scalar);
        for run in [&code.parameters].into_iter().chain(code.blocks.iter().map(|block| &block.instructions)) {
            for inst in run {
                if let Some(first) = self.add_nodes(inst.id(), inst.ty(), Some(instance), Role::Scalar) {
                    self.placements[inst.id()] = Placement::Local((first.number() - first_node.number()) as u32);
                }
            }
        }
        instance
    }

    fn constrain_body<M: Model<'m>>(&mut self, model: &mut M, instance: Instance) -> Result<()> {
        let first_call = self.calls.len();
        self.instances[instance.number()].calls = first_call..first_call;
        for block in &self.function(instance).blocks {
            for inst in &block.instructions {
                let site = Site { instance: Some(instance), inst };
                if let Some(kind) = Arithmetic::of(self.index, inst) {
                    self.arithmetic[kind as usize].push(site);
                }
                let result = self.node(site.instance, inst.id());
                if result.is_some() || matches!(inst.op(), Op::FunctionCall | Op::ReturnValue) || M::heeds(inst.op()) {
                    self.constrain(model, site, result)?;
                }
            }
        }
        self.instances[instance.number()].calls.end = self.calls.len();
        self.unbound.extend((first_call..self.calls.len()).rev());
        Ok(())
    }

    #[inline(always)]
    fn constrain(&mut self, model: &mut impl Model<'m>, site: Site<'m>, result: Option<Node>) -> Result<()> {
        self.graph.check_limits(self.index)?;
        if moves_values(site.inst.op()) && self.move_values(site, result)? {
            return Ok(());
        }
        model.constrain(self, site, result)
    }

    /// Says whether the instruction does no more than that.
    fn move_values(&mut self, site: Site<'m>, result: Option<Node>) -> Result<bool> {
        let (inst, index) = (site.inst, self.index);
        let literals = || (0..inst.operands.len()).filter_map(|at| inst.literal_at(at));
        let ids = || inst.ids_from(0);
        match (inst.operation().0, result, site.instance) {
            (Op::FunctionCall, _, Some(caller))
                if index.function(inst.id_at(0)).is_some_and(|callee| !callee.blocks.is_empty()) =>
            {
                let call = self.calls.len();
                self.calls.push(Call { site, callee: None, bindings: 0, queued: true });
                self.call_numbers[inst.id()] = Some((call - self.instances[caller.number()].calls.start) as u32);
                for argument in inst.ids_from(1) {
                    self.nodes(site.instance, argument)
                        .for_each(|node| self.graph.attach(node, Edge::Call(call as u32)));
                }
            }
            (Op::ReturnValue, _, Some(instance)) if let Some(returned) = self.returned(instance) => {
                self.copy_value(site, inst.id_at(0), returned, self.function(instance).return_type())?;
            }
            (Op::Phi, Some(to), _) => {
                inst.incoming().try_for_each(|(value, _)| self.copy_value(site, value, to, inst.ty()))?
            }
            (Op::Select, Some(to), _) => {
                ids().skip(1).try_for_each(|value| self.copy_value(site, value, to, inst.ty()))?
            }
            (Op::CopyObject | Op::CopyLogical, Some(to), _) if self.is_aggregate(inst.ty()) => {
                self.copy_value(site, inst.id_at(0), to, inst.ty())?
            }
            // Its parts may be shorter vectors.
            (Op::CompositeConstruct, Some(to), _) if index.op_of(inst.ty()) == Op::TypeVector => {
                ids().for_each(|part| self.nodes(site.instance, part).for_each(|from| self.graph.copy(from, to, 1)))
            }
            (Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite, Some(to), _) => {
                for (part, value) in (0..).zip(ids()) {
                    let (ty, slot) = self.descend(inst, inst.ty(), [part].into_iter())?;
                    self.copy_value(site, value, to.slot(slot), ty)?;
                }
            }
            (Op::CompositeInsert, Some(to), _)
                if let (Some(object), Some(composite)) = (ids().next(), ids().nth(1)) =>
            {
                let (ty, slot) = self.descend(inst, inst.ty(), literals())?;
                self.copy_value(site, object, to.slot(slot), ty)?;
                self.copy_value(site, composite, to, inst.ty())?;
            }
            (Op::CompositeExtract, Some(to), _)
                if let Some((composite, from)) = ids().find_map(|id| Some((id, self.node(site.instance, id)?))) =>
            {
                let (ty, slot) = self.descend(inst, index.type_of(composite), literals())?;
                self.expect_same_width(inst, ty, inst.ty())?;
                self.graph.copy(from.slot(slot), to, self.slots.width(ty));
            }
            (Op::Undef, ..) => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn descend(&self, inst: &Instruction, ty: Id, path: impl Iterator<Item = u32>) -> Result<(Id, u32)> {
        self.slots
            .descend(self.index, ty, path)
            .ok_or_else(|| self.mismatch(inst, "an index does not fit the composite's type"))
    }

    pub fn mismatch(&self, inst: &Instruction, message: impl AsRef<str>) -> Diagnostic {
        Diagnostic::bad_input("type-mismatch", message).at(self.index.locate(inst))
    }

    #[inline]
    pub fn expect_same_width(&self, inst: &Instruction, found: Id, wanted: Id) -> Result<()> {
        if found == wanted { Ok(()) } else { self.compare_widths(inst, found, wanted) }
    }

    fn compare_widths(&self, inst: &Instruction, found: Id, wanted: Id) -> Result<()> {
        let slots = &self.slots;
        if slots.width(found) == slots.width(wanted) && slots.is_leaf(found) == slots.is_leaf(wanted) {
            return Ok(());
        }
        Err(self.mismatch(inst, format!("{} is used as {}", self.index.type_name(found), self.index.type_name(wanted))))
    }

    /// Makes `value` flow to the nodes at `to`, which are those of a `ty`.
    #[inline]
    pub fn copy_value(&mut self, site: Site<'m>, value: Id, to: Node, ty: Id) -> Result<()> {
        self.expect_same_width(site.inst, self.index.type_of(value), ty)?;
        if let Some(from) = self.node(site.instance, value) {
            self.graph.copy(from, to, self.slots.width(ty));
        }
        Ok(())
    }

    fn bind<M: Model<'m>>(
        &mut self,
        model: &mut M,
        known: &mut Known<Option<M::Argument>>,
        call: usize,
        budget: usize,
    ) -> Result<()> {
        let Call { site, callee: previous, bindings, .. } = self.calls[call];
        self.calls[call].queued = false;
        let Some(function) = self.index.position(site.inst.id_at(0)) else { return Ok(()) };
        let code = &self.index.module.functions[function];
        let mut tracked = SmallVec::<[_; 4]>::new();
        for (argument, parameter) in site.inst.ids_from(1).zip(&code.parameters) {
            self.expect_same_width(site.inst, self.index.type_of(argument), parameter.ty())?;
            tracked.extend(self.node(site.instance, argument).map(|node| (node, parameter)));
        }
        let mut precision = if bindings < REBINDINGS { Precision::Exact } else { Precision::Merged };
        let (key, existing) = loop {
            known.sought.clear();
            for &(node, parameter) in &tracked {
                known.sought.push(model.argument(self, call as u32, node, parameter, precision));
            }
            let key = known.key();
            let existing = known.get(function, &key);
            let cloned = self.cloned + self.index.function_size(function);
            precision = match precision {
                _ if existing.is_some() || !self.has_instance[function] => break (key, existing),
                Precision::Exact if cloned > budget => Precision::Declared,
                Precision::Declared if cloned > 2 * budget => Precision::Merged,
                _ => break (key, existing),
            };
        };
        if existing.is_some() && existing == previous {
            return Ok(());
        }
        let callee = existing.unwrap_or_else(|| self.instantiate(function, false));
        (self.calls[call].callee, self.calls[call].bindings) = (Some(callee), bindings.saturating_add(1));
        for (&(argument, inst), described) in tracked.iter().zip(&known.sought) {
            match (described, self.node(Some(callee), inst.id())) {
                (Some(described), _) => model.bind(self, argument, described, Site { instance: Some(callee), inst })?,
                (None, Some(parameter)) => self.graph.copy(argument, parameter, self.slots.width(inst.ty())),
                (None, None) => {}
            }
        }
        self.expect_same_width(site.inst, code.return_type(), site.inst.ty())?;
        if let (Some(returned), Some(result)) = (self.returned(callee), self.node(site.instance, site.inst.id())) {
            self.graph.copy(returned, result, self.slots.width(code.return_type()));
        }
        if existing.is_none() {
            known.insert(function, key, callee);
            self.constrain_body(model, callee)?;
        }
        Ok(())
    }

    /// An instance that every call has moved on from never runs, and neither do its variables exist.
    fn mark_live(&mut self) {
        let mut pending: Vec<_> = (0..self.instances.len()).filter(|&number| self.instances[number].fixed).collect();
        while let Some(number) = pending.pop() {
            if !std::mem::replace(&mut self.instances[number].live, true) {
                pending.extend(
                    self.calls[self.instances[number].calls.clone()]
                        .iter()
                        .filter_map(|call| call.callee)
                        .map(Instance::number),
                );
            }
        }
    }

    /// An instance takes exactly the origins that it was made for: an edge would also bring in what one caller's
    /// argument gains later.
    #[inline]
    pub fn bind_exactly(&mut self, outer: Node, sets: &SlotOrigins, inner: Node) {
        for (slot, origins) in (0..).zip(sets.slots()) {
            let (outer, inner) = (outer.slot(slot), inner.slot(slot));
            self.graph.attach(outer, Edge::Same(inner));
            origins.iter().for_each(|&origin| self.graph.add_origin(inner, origin, Some((outer, origin))));
        }
    }

    /// The same for a value, which unlike memory gains nothing later.
    pub fn bind_parameter(&mut self, argument: Node, sets: &SlotOrigins, parameter: Node) {
        self.bind_exactly(argument, sets, parameter);
        self.graph.seal(parameter);
    }
}
