//! For each load or store of one pointer, its bits on their way.

use crate::analysis::NearMap;
use crate::analysis::flow::{Flow, Instance, Node, NodeInfo, Role, Site};
use crate::ir::{Defs, Id, Instruction};

/// By the node of the pointer that is moved.
pub struct Transits(NearMap<(Option<Instance>, *const Instruction), Node>);

impl Transits {
    pub fn with_capacity(count: usize) -> Self {
        Self(NearMap::with_capacity(count))
    }

    /// Notes that an instruction moves `value`, if that is one pointer.
    #[inline(always)]
    pub fn begin(&mut self, flow: &mut Flow, site: Site, value: Id, to_memory: bool) {
        if let Some(node) = flow.node(site.instance, value).filter(|_| flow.index.pointer_of(value).is_some()) {
            self.add(flow, site, node, to_memory);
        }
    }

    fn add(&mut self, flow: &mut Flow, site: Site, node: Node, to_memory: bool) {
        let bits = flow.graph.add_node(NodeInfo { role: Role::Part, owner: site.instance, ..flow.graph.info(node) });
        self.0.add(node.number() as u32, (site.instance, site.inst), bits);
        if to_memory { flow.graph.copy(node, bits, 1) } else { flow.graph.copy(bits, node, 1) }
    }

    #[inline]
    pub fn bits(&self, flow: &Flow, site: Site, value: Id) -> Option<Node> {
        self.0.get(flow.node(site.instance, value)?.number() as u32, &(site.instance, site.inst))
    }
}
