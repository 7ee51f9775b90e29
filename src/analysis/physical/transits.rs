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

    /// Notes that an instruction moves `value`, if that is one pointer, and gives its node and that of its bits.
    #[inline(always)]
    pub fn begin(&mut self, flow: &mut Flow, site: Site, value: Id) -> Option<(Node, Node)> {
        let node = flow.node(site.instance, value).filter(|_| flow.index.pointer_of(value).is_some())?;
        Some((node, self.add(flow, site, node)))
    }

    /// The same on the way to memory.
    #[inline(always)]
    pub fn begin_store(&mut self, flow: &mut Flow, site: Site, value: Id) {
        self.begin(flow, site, value).inspect(|&(node, bits)| flow.graph.copy(node, bits, 1));
    }

    fn add(&mut self, flow: &mut Flow, site: Site, node: Node) -> Node {
        let bits = flow.graph.add_node(NodeInfo { role: Role::Part, owner: site.instance, ..flow.graph.info(node) });
        self.0.add(node.number() as u32, (site.instance, site.inst), bits);
        bits
    }

    #[inline]
    pub fn bits(&self, flow: &Flow, site: Site, value: Id) -> Option<Node> {
        self.0.get(flow.node(site.instance, value)?.number() as u32, &(site.instance, site.inst))
    }
}
