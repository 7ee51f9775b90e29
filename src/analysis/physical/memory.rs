//! The contents of variables, by the byte ranges that are accessed.

use super::address::Object;
use super::span::Span;
use crate::analysis::flow::{Graph, Node, NodeInfo, Role};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// One pattern of access. Reads and writes are apart, so that a wide read does not mix up narrow ones.
#[derive(Clone, Copy)]
pub struct Cell {
    span: Span,
    size: u64,
    pub read: Node,
    pub written: Node,
}

#[derive(Default)]
struct Contents {
    exact: BTreeMap<(i64, u64), Cell>,
    widest: u64,
    spread: Vec<Cell>,
}

#[derive(Default)]
pub struct Memory {
    objects: FxHashMap<Object, Contents>,
    cells: FxHashMap<(Object, Span, u64), Cell>,
}

impl Memory {
    pub fn find(&self, object: Object, span: Span, size: u64) -> Option<Cell> {
        self.cells.get(&(object, span, size)).copied()
    }

    /// The cells that can share a byte with these.
    pub fn overlapping(&self, graph: &mut Graph, object: Object, span: Span, size: u64) -> Vec<Cell> {
        let Some(contents) = self.objects.get(&object) else { return Vec::new() };
        let reach = |bytes: u64| bytes.min(1 << 41) as i64;
        let nearby = span.exact().map_or((i64::MIN, 0)..(i64::MAX, 0), |start| {
            (start - reach(contents.widest), 0)..(start + reach(size), u64::MAX)
        });
        let candidates = contents.exact.range(nearby).map(|(_, other)| other).chain(&contents.spread);
        candidates
            .inspect(|_| graph.spend(1))
            .filter(|other| span.overlaps(size, other.span, other.size))
            .copied()
            .collect()
    }

    pub fn cell(&mut self, graph: &mut Graph, object: Object, span: Span, size: u64) -> Cell {
        if let Some(cell) = self.find(object, span, size) {
            return cell;
        }
        let info = NodeInfo { value: object.variable, ty: 0, owner: object.owner, role: Role::Part };
        let cell = Cell { span, size, read: graph.add_node(info), written: graph.add_node(info) };
        for other in self.overlapping(graph, object, span, size) {
            graph.copy(cell.written, other.read, 1);
            graph.copy(other.written, cell.read, 1);
        }
        let contents = self.objects.entry(object).or_default();
        graph.copy(cell.written, cell.read, 1);
        match span.exact() {
            Some(start) => {
                contents.exact.insert((start, size), cell);
                contents.widest = contents.widest.max(size);
            }
            None => contents.spread.push(cell),
        }
        self.cells.insert((object, span, size), cell);
        cell
    }
}
