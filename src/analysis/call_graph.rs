//! Who calls whom. Functions are named by their position in the module.

use crate::diag::{Diagnostic, Result};
use crate::ir::{FunctionExt, Index, InstructionExt, Op};
use smallvec::SmallVec;
use std::cell::OnceCell;

pub struct CallGraph {
    /// Each function's callees and the functions that it hands on by name, once each.
    pub callees: Vec<SmallVec<[usize; 2]>>,
    /// Whether something other than a call or an entry point needs the function as it is.
    pub referenced: Vec<bool>,
    pub called: Vec<bool>,
    pub is_entry_point: Vec<bool>,
    bottom_up: OnceCell<Result<Vec<usize>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    Done,
}

impl CallGraph {
    pub fn new(index: &Index) -> Self {
        let count = index.module.functions.len();
        let mut graph = Self {
            callees: vec![SmallVec::new(); count],
            referenced: vec![false; count],
            called: vec![false; count],
            is_entry_point: vec![false; count],
            bottom_up: OnceCell::new(),
        };
        Self::entry_points(index).for_each(|function| graph.is_entry_point[function] = true);
        for (caller, inst) in index.possible_calls().filter(|(_, inst)| !inst.is_extended()) {
            if inst.op() == Op::FunctionCall {
                if let Some(callee) = index.position(inst.id_at(0)) {
                    graph.called[callee] = true;
                    graph.callees[caller].push(callee);
                }
                continue;
            }
            for callee in inst.ids_from(0).filter_map(|id| index.position(id)) {
                graph.referenced[callee] = true;
                // An enqueued kernel runs later, on a stack of its own.
                graph.callees[caller]
                    .extend((inst.op() as u32 > Op::GetKernelMaxNumSubgroups as u32).then_some(callee));
            }
        }
        for callees in graph.callees.iter_mut().filter(|callees| callees.len() > 1) {
            callees.sort_unstable();
            callees.dedup();
        }
        for inst in index.module.types_global_values.iter().filter(|inst| inst.op() == Op::ConstantFunctionPointerINTEL)
        {
            index.position(inst.id_at(0)).inspect(|&function| graph.referenced[function] = true);
        }
        graph
    }

    /// Every function, callees first. Refuses recursion.
    pub fn bottom_up(&self, index: &Index) -> Result<Vec<usize>> {
        self.bottom_up.get_or_init(|| self.reachable_bottom_up(index, 0..self.callees.len())).clone()
    }

    /// Refuses recursion that an entry point reaches.
    pub fn check_entry_points(&self, index: &Index) -> Result<()> {
        self.bottom_up(index).or_else(|_| self.reachable_bottom_up(index, Self::entry_points(index))).map(drop)
    }

    /// The functions that `roots` reach, callees first. Refuses recursion among them.
    pub fn reachable_bottom_up(&self, index: &Index, roots: impl IntoIterator<Item = usize>) -> Result<Vec<usize>> {
        let mut visits = vec![Visit::New; self.callees.len()];
        let mut order = Vec::new();
        let mut path = Vec::new();
        for root in roots {
            path.extend((visits[root] == Visit::New).then_some((root, 0)));
            while let Some((function, next)) = path.last_mut() {
                visits[*function] = Visit::Open;
                let Some(&callee) = self.callees[*function].get(*next) else {
                    visits[*function] = Visit::Done;
                    order.push(*function);
                    path.pop();
                    continue;
                };
                *next += 1;
                match visits[callee] {
                    Visit::New => path.push((callee, 0)),
                    Visit::Open => {
                        return Err(recursion(
                            index,
                            path.iter().map(|step| step.0).skip_while(|&f| f != callee).chain([callee]).collect(),
                        ));
                    }
                    Visit::Done => {}
                }
            }
        }
        Ok(order)
    }

    /// The defined functions whose callers are not all in the module, or that have none.
    pub fn roots(&self, index: &Index) -> Vec<usize> {
        let is_root = |at: usize| self.is_entry_point[at] || self.referenced[at] || !self.called[at];
        let functions = index.module.functions.iter().enumerate();
        functions
            .filter(|(at, function)| {
                !function.blocks.is_empty() && (is_root(*at) || index.linkage(function.id()).is_some())
            })
            .map(|(at, _)| at)
            .collect()
    }

    pub fn entry_points(index: &Index) -> impl Iterator<Item = usize> {
        index.module.entries().filter_map(|entry| index.position(entry.id_at(1)))
    }

    /// `` `a` -> `b` ``, with the middle of a long chain left out.
    pub fn chain(index: &Index, functions: &[usize]) -> String {
        let label = |&function: &usize| index.label(index.module.functions[function].id());
        let labels: Vec<_> = match functions.len() {
            ..=12 => functions.iter().map(label).collect(),
            length => functions[..6]
                .iter()
                .map(label)
                .chain([format!("({} more)", length - 12)])
                .chain(functions[length - 6..].iter().map(label))
                .collect(),
        };
        labels.join(" -> ")
    }
}

fn recursion(index: &Index, cycle: Vec<usize>) -> Diagnostic {
    let (caller, callee) = (&index.module.functions[cycle[cycle.len() - 2]], index.module.functions[cycle[0]].id());
    let call = caller.body().find(|inst| !inst.is_extended() && inst.ids_from(0).any(|id| id == callee));
    Diagnostic::unsupported("recursion", format!("the call graph has a cycle: {}", CallGraph::chain(index, &cycle)))
        .at(call.map_or_else(|| index.label(callee), |call| index.locate(call)))
        .with_note("Vulkan and OpenCL forbid recursion, and one module-scope variable cannot stand for the locals of several active calls")
        .with_help("rewrite the recursion as a loop with an explicit stack")
}
