//! The part of the analysis that both addressing models share: values and instances.

mod calls;
mod known;
mod queries;

use super::{Edge, Graph, Model, Node, NodeInfo, Origin, Role, Site, Slots};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, FunctionExt, Id, IdMap, Index, Instruction, InstructionExt, Op};
use crate::limits;
use calls::Call;
use known::Known;
use std::collections::VecDeque;
use std::num::NonZeroU32;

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

struct InstanceState {
    instance: Instance,
    function: u32,
    /// Whether its callers are unknown, so that its signature cannot change.
    fixed: bool,
    live: bool,
    calls: std::ops::Range<u32>,
}

pub struct Flow<'i, 'm> {
    pub index: &'i Index<'m>,
    pub slots: Slots,
    pub graph: Graph<'m>,
    /// For each value that holds pointers, one more than its [number](Self::value_number).
    placements: IdMap<u32>,
    /// How many nodes the module-scope values have. Theirs come first.
    global_nodes: u32,
    instances: Vec<InstanceState>,
    calls: Vec<Call<'m>>,
    /// For each call, the instance that it goes to. Writing needs nothing else of it.
    callees: Vec<Option<Instance>>,
    /// For a call's result, its place among its function's calls, from 1.
    call_numbers: IdMap<u32>,
    /// Calls not yet bound, the next one last, so that functions are followed in program order.
    unbound: Vec<usize>,
    /// Calls whose arguments have grown. They wait for the unbound, which may grow them further.
    outdated: VecDeque<usize>,
    /// The instructions of the latest instance that need constraints, each with its result's first node.
    unconstrained: Vec<(&'m Instruction, Option<Node>)>,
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
            callees: Vec::with_capacity(4 * index.calls().count()),
            call_numbers: IdMap::new(index.module.header.bound),
            unbound: Vec::new(),
            outdated: VecDeque::new(),
            unconstrained: Vec::new(),
            has_instance: vec![false; index.module.functions.len()],
            cloned: 0,
            has_dead_instances: false,
        };
        for inst in index.module.types_global_values.iter().filter(|inst| inst.result_type.is_some()) {
            if let Some(first) = flow.add_nodes(inst.id(), inst.ty(), None, Role::Constant) {
                flow.placements[inst.id()] = first.number() as u32 + 1;
            }
        }
        flow.global_nodes = flow.graph.nodes().len() as u32;
        for inst in &index.module.types_global_values {
            flow.constrain(model, Site { instance: None, inst }, flow.node(None, inst.id()))?;
        }
        let budget = limits::clone_budget(size);
        for &root in roots.iter().rev() {
            let instance = flow.instantiate::<M>(root, true);
            model.bind_unknown(&mut flow, instance)?;
            flow.constrain_body(model, instance)?;
            flow.graph.check_limits(index)?;
        }
        let mut known = Known::new(index.module.functions.len());
        loop {
            flow.deliver_all(model)?;
            if let Some(call) = flow.unbound.pop().or_else(|| flow.outdated.pop_front()) {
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

    #[inline]
    fn deliver_all(&mut self, model: &mut impl Model<'m>) -> Result<()> {
        loop {
            self.graph.check_limits(self.index)?;
            let Some((edge, (from, origin))) = self.graph.next_delivery() else { return Ok(()) };
            self.deliver(model, edge, from, origin)?;
        }
    }

    #[inline(never)]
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
        let (mut next, count) = self.graph.watch(node, site, position);
        let mut number = 0;
        while let Some(origin) = next {
            act(self, origin)?;
            (number, next) = (number + 1, None);
            if number < count {
                self.graph.check_limits(self.index)?;
                next = Some(self.graph.origins(node)[number]);
            }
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

    fn instantiate<M: Model<'m>>(&mut self, function: usize, fixed: bool) -> Instance {
        let first_node = self.graph.next_node();
        let instance = Instance { ordinal: NonZeroU32::MIN.saturating_add(self.instances.len() as u32), first_node };
        self.instances.push(InstanceState { instance, function: function as u32, fixed, live: false, calls: 0..0 });
        let code = self.function(instance);
        if std::mem::replace(&mut self.has_instance[function], true) {
            self.cloned += self.index.function_size(function);
        }
        self.add_nodes(code.id(), code.return_type(), Some(instance), Role::Scalar);
        self.unconstrained.reserve(self.index.function_size(function));
        code.parameters.iter().for_each(|parameter| _ = self.add_value(instance, parameter));
        for block in &code.blocks {
            for inst in &block.instructions {
                let result = self.add_value(instance, inst);
                if result.is_some() || matches!(inst.op(), Op::FunctionCall | Op::ReturnValue) || M::heeds(inst.op()) {
                    self.unconstrained.push((inst, result));
                }
            }
        }
        instance
    }

    #[inline(always)]
    fn add_value(&mut self, instance: Instance, inst: &Instruction) -> Option<Node> {
        let first = self.add_nodes(inst.id(), inst.result_type?, Some(instance), Role::Scalar)?;
        self.placements[inst.id()] = self.global_nodes + (first.number() - instance.first_node.number()) as u32 + 1;
        Some(first)
    }

    /// Comes after [`Self::instantiate`], once the parameters are bound.
    fn constrain_body<M: Model<'m>>(&mut self, model: &mut M, instance: Instance) -> Result<()> {
        let first_call = self.calls.len();
        self.instances[instance.number()].calls.start = first_call as u32;
        let mut code = std::mem::take(&mut self.unconstrained);
        for &(inst, result) in &code {
            self.constrain(model, Site { instance: Some(instance), inst }, result)?;
            // What is stored is then there for the next load, which spares its users a second visit.
            if inst.op() == Op::Store {
                self.deliver_all(model)?;
            }
        }
        code.clear();
        self.unconstrained = code;
        self.instances[instance.number()].calls.end = self.calls.len() as u32;
        self.unbound.extend((first_call..self.calls.len()).rev());
        Ok(())
    }

    #[inline(always)]
    fn constrain(&mut self, model: &mut impl Model<'m>, site: Site<'m>, result: Option<Node>) -> Result<()> {
        self.graph.check_limits(self.index)?;
        // Tests try every instruction, which keeps the list in step with the rules.
        let is_listed = moves_values(site.inst.op());
        if (is_listed || cfg!(debug_assertions)) && self.move_values(site, result)? {
            debug_assert!(is_listed, "`moves_values` lacks {:?}", site.inst.op());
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
                self.add_call(caller, site)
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

    #[cold]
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
}
