//! What the analysis can be asked, whichever the model.

use super::{Flow, Instance};
use crate::analysis::flow::{Node, NodeInfo, Origin, Role, Site};
use crate::ir::{Defs, Function, FunctionExt, Id, InstructionExt, Op, listed};

impl<'m> Flow<'_, 'm> {
    pub fn is_aggregate(&self, ty: Id) -> bool {
        matches!(self.index.op_of(ty), Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray | Op::TypeVector)
    }

    /// The first node of a value that holds pointers.
    #[inline(always)]
    pub fn node(&self, instance: Option<Instance>, value: Id) -> Option<Node> {
        let number = self.placements[value].checked_sub(1)?;
        match number.checked_sub(self.global_nodes) {
            None => Some(Node::numbered(number)),
            Some(offset) => Some(instance?.first_node.slot(offset)),
        }
    }

    /// Numbers the values that hold pointers and can be named in one function. Module-scope ones come first.
    #[inline(always)]
    pub fn value_number(&self, value: Id) -> Option<usize> {
        (self.placements[value] as usize).checked_sub(1)
    }

    /// More than the number of any module-scope value.
    pub fn global_values(&self) -> usize {
        self.global_nodes as usize
    }

    #[inline]
    pub fn nodes(&self, instance: Option<Instance>, value: Id) -> impl Iterator<Item = Node> + use<> {
        let first = self.node(instance, value);
        let width = first.map_or(0, |_| self.slots.width(self.index.type_of(value)));
        first.map_or(0..0, |first| first.number() as u32..first.number() as u32 + width).map(Node::numbered)
    }

    /// The origins of a value that is one pointer.
    #[inline]
    pub fn origins(&self, instance: Option<Instance>, value: Id) -> &[Origin] {
        self.node(instance, value).map_or(&[], |node| self.graph.origins(node))
    }

    /// The instruction whose result a node is.
    pub fn site(&self, node: Node) -> Option<Site<'m>> {
        let info = self.graph.info(node);
        Some(Site { instance: info.owner, inst: self.index.get(info.value)? })
    }

    /// The first node of an instance's return value.
    pub fn returned(&self, instance: Instance) -> Option<Node> {
        (self.slots.width(self.function(instance).return_type()) > 0).then_some(instance.first_node)
    }

    pub fn position(&self, instance: Instance) -> usize {
        self.instances[instance.number()].function as usize
    }

    pub fn function(&self, instance: Instance) -> &'m Function {
        &self.index.module.functions[self.position(instance)]
    }

    pub fn is_fixed(&self, instance: Instance) -> bool {
        self.instances[instance.number()].fixed
    }

    #[inline]
    pub fn runs(&self, instance: Instance) -> bool {
        !self.has_dead_instances || self.instances[instance.number()].live
    }

    #[inline]
    pub fn is_live(&self, node: Node) -> bool {
        !self.has_dead_instances || self.graph.info(node).owner.is_none_or(|owner| self.runs(owner))
    }

    /// More than any instance's number.
    pub fn instance_count(&self) -> usize {
        self.instances.len()
    }

    /// The instances that can run. Of one function, the fixed one comes first.
    pub fn instances(&self) -> impl Iterator<Item = Instance> {
        self.instances.iter().filter(|state| state.live).map(|state| state.instance)
    }

    /// Every instruction of every instance that can run.
    pub fn sites(&self) -> impl Iterator<Item = Site<'m>> {
        self.instances().flat_map(|instance| {
            self.function(instance).body().map(move |inst| Site { instance: Some(instance), inst })
        })
    }

    /// Every operand that is one pointer, with its position, in every instance that can run.
    pub fn operands(&self) -> impl Iterator<Item = (Site<'m>, usize, Node)> {
        self.sites().flat_map(move |site| {
            let tracked = (0..site.inst.operands.len()).filter_map(move |position| {
                Some((site, position, self.node(site.instance, site.inst.id_at(position))?))
            });
            tracked.filter(|&(.., node)| self.graph.info(node).role != Role::Part)
        })
    }

    /// The instance that a call goes to; `None` for an import.
    pub fn callee(&self, caller: Instance, call: Id) -> Option<Instance> {
        self.callees[(self.instances[caller.number()].calls.start + self.call_numbers[call].checked_sub(1)?) as usize]
    }

    /// `` `x` in `f` ``.
    pub fn node_label(&self, node: Node) -> String {
        self.info_label(self.graph.info(node))
    }

    fn info_label(&self, info: NodeInfo) -> String {
        match info.owner.map(|owner| self.function(owner).id()) {
            Some(function) if function == info.value => format!("the result of {}", self.index.label(function)),
            Some(function) => format!("{} in {}", self.index.label(info.value), self.index.label(function)),
            None => self.index.label(info.value),
        }
    }

    /// `, through ...`: the values that brought an origin to a node, if any lie between.
    pub fn route(&self, node: Node, origin: Origin) -> String {
        match self.graph.trail(node, origin).as_slice() {
            [_, between @ .., _] if !between.is_empty() => {
                format!(", through {}", listed(between.iter().map(|&info| self.info_label(info))))
            }
            _ => String::new(),
        }
    }
}
