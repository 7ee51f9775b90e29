//! The contents of variables, by the byte ranges that are accessed.

use super::address::Object;
use super::span::Span;
use crate::analysis::NearMap;
use crate::analysis::flow::{Graph, Node, NodeInfo, Role};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;

/// One pattern of access. Reads and writes are apart, so that a wide read does not mix up narrow ones.
#[derive(Clone, Copy)]
pub struct Cell {
    pub span: Span,
    size: u64,
    pub read: Node,
    pub written: Node,
}

#[derive(Default)]
struct Crowd {
    exact: BTreeMap<(i64, u64), Cell>,
    widest: u64,
    spread: Vec<Cell>,
}

pub struct Memory {
    cells: NearMap<(Span, u64), [Node; 2]>,
    /// The cells after each object's first few.
    crowds: FxHashMap<Object, Crowd>,
}

impl Memory {
    pub fn with_capacity(cells: usize) -> Self {
        Self { cells: NearMap::with_capacity(cells), crowds: FxHashMap::default() }
    }

    #[inline(always)]
    pub fn find(&self, object: Object, span: Span, size: u64) -> Option<Cell> {
        self.cells.get(object.number(), &(span, size)).map(|[read, written]| Cell { span, size, read, written })
    }

    /// The cells that can share a byte with these.
    pub fn overlapping(&self, graph: &mut Graph, object: Object, span: Span, size: u64) -> SmallVec<[Cell; 2]> {
        let reach = |bytes: u64| bytes.min(1 << 41) as i64;
        let nearby = |widest| {
            span.exact().map_or((i64::MIN, 0)..(i64::MAX, 0), |start| {
                (start - reach(widest), 0)..(start + reach(size), u64::MAX)
            })
        };
        let first =
            self.cells.near(object.number()).map(|(&(span, size), [read, written])| Cell { span, size, read, written });
        let later = self.crowds.get(&object).into_iter().flat_map(|crowd| {
            crowd.exact.range(nearby(crowd.widest)).map(|(_, other)| other).chain(&crowd.spread).copied()
        });
        first
            .chain(later)
            .inspect(|_| graph.spend(1))
            .filter(|other| span.overlaps(size, other.span, other.size))
            .collect()
    }

    #[inline]
    pub fn cell(&mut self, graph: &mut Graph, object: Object, span: Span, size: u64) -> Cell {
        self.find(object, span, size).unwrap_or_else(|| self.add(graph, object, span, size))
    }

    fn add(&mut self, graph: &mut Graph, object: Object, span: Span, size: u64) -> Cell {
        let info = NodeInfo { value: object.variable, ty: 0, owner: object.owner, role: Role::Part };
        let cell = Cell { span, size, read: graph.add_node(info), written: graph.add_node(info) };
        if self.cells.near(object.number()).next().is_some() {
            for other in self.overlapping(graph, object, span, size) {
                graph.copy(cell.written, other.read, 1);
                graph.copy(other.written, cell.read, 1);
            }
        }
        graph.copy(cell.written, cell.read, 1);
        if self.cells.is_crowded(object.number()) {
            let crowd = self.crowds.entry(object).or_default();
            match span.exact() {
                Some(start) => {
                    crowd.exact.insert((start, size), cell);
                    crowd.widest = crowd.widest.max(size);
                }
                None => crowd.spread.push(cell),
            }
        }
        self.cells.add(object.number(), (span, size), [cell.read, cell.written]);
        cell
    }
}
