//! Which functions are inlined, and whether the result stays within the growth limit.

use crate::analysis::CallGraph;
use crate::analysis::variables::{Callers, named_globals};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Function, FunctionExt, Id, Index, Instruction, InstructionExt, Op, StorageClass};
use crate::limits;
use crate::log::Log;
use crate::options::Options;

/// The operands that count as one more instruction.
const OPERANDS_PER_INSTRUCTION: usize = 16;

/// Why a function must be flat.
#[derive(Clone, Copy)]
enum Reason {
    Barrier,
    Names(Id),
    Calls(usize),
}

/// The vectors are by function.
pub struct Plan {
    pub callers: Callers,
    reasons: Vec<Option<Reason>>,
    /// Whether it calls any function that is inlined.
    pub has_sites: Vec<bool>,
    pub is_inlined: Vec<bool>,
    pub stays: Vec<bool>,
}

fn is_work_item(built_in: spirv::BuiltIn) -> bool {
    use spirv::BuiltIn::*;
    let of_item = matches!(built_in, LocalInvocationId | LocalInvocationIndex | GlobalInvocationId | GlobalLinearId);
    let of_group = matches!(built_in, WorkgroupId | WorkgroupSize | EnqueuedWorkgroupSize | NumWorkgroups);
    let of_subgroup = matches!(
        built_in,
        SubgroupId | SubgroupLocalInvocationId | SubgroupSize | SubgroupMaxSize | NumSubgroups | NumEnqueuedSubgroups
    );
    of_item || of_group || of_subgroup || matches!(built_in, GlobalSize | GlobalOffset | WorkDim)
}

fn is_barrier(inst: &Instruction) -> bool {
    use Op::*;
    matches!(inst.op(), ControlBarrier | MemoryNamedBarrier | ControlBarrierArriveINTEL | ControlBarrierWaitINTEL)
}

/// The callee of each call, in order.
fn callees<'a>(index: &'a Index, function: &'a Function) -> impl Iterator<Item = usize> {
    function.body().filter(|inst| inst.op() == Op::FunctionCall).filter_map(|call| index.position(call.id_at(0)))
}

impl Plan {
    /// `None` if there is nothing to inline.
    pub fn new(index: &Index, options: &Options) -> Result<Option<Self>> {
        let functions = &index.module.functions;
        if functions.len() < 2 {
            return Ok(None);
        }
        let named = named_globals(index, |inst| {
            index.built_in(inst.id()).is_some_and(is_work_item)
                || options.flatten_workgroup_users && inst.class_at(0) == Some(StorageClass::Workgroup)
        });
        let own_reason = |(function, named): (&Function, Vec<Id>)| {
            named.first().map(|&id| Reason::Names(id)).or(function.body().any(is_barrier).then_some(Reason::Barrier))
        };
        let mut reasons: Vec<_> = functions.iter().zip(named).map(own_reason).collect();
        if !functions.iter().flat_map(|function| callees(index, function)).any(|callee| reasons[callee].is_some()) {
            return Ok(None);
        }
        let callers = Callers::new(index, options.keep_exports)?;
        let (mut has_sites, mut is_inlined) = (vec![false; functions.len()], vec![false; functions.len()]);
        for &function in &callers.bottom_up {
            for callee in callees(index, &functions[function]) {
                if reasons[callee].is_some() {
                    (has_sites[function], is_inlined[callee]) = (true, true);
                    reasons[function].get_or_insert(Reason::Calls(callee));
                }
            }
        }
        let stays = (0..functions.len())
            .map(|function| {
                !is_inlined[function] || callers.is_open(function) || callers.calls.is_entry_point[function]
            })
            .collect();
        let plan = Self { callers, reasons, has_sites, is_inlined, stays };
        plan.check_growth(index)?;
        Ok(Some(plan))
    }

    fn check_growth(&self, index: &Index) -> Result<()> {
        let functions = &index.module.functions;
        let weight = |inst: &Instruction| {
            let said = index.decorations(inst.id()).len() + index.names(inst.id()).len();
            1 + said + inst.operands.len() / OPERANDS_PER_INSTRUCTION
        };
        let mut sizes = vec![0usize; functions.len()];
        let mut added = vec![0usize; functions.len()];
        let inlined_callees = |at: usize| callees(index, &functions[at]).filter(|&callee| self.is_inlined[callee]);
        for &function in self.callers.bottom_up.iter().filter(|&&function| self.reasons[function].is_some()) {
            added[function] = inlined_callees(function).map(|callee| sizes[callee]).fold(0, usize::saturating_add);
            sizes[function] = added[function].saturating_add(functions[function].all_inst_iter().map(weight).sum());
        }
        let staying = || (0..functions.len()).filter(|&function| self.stays[function]);
        let allowed = limits::growth(index.size);
        if staying().map(|function| added[function]).fold(0, usize::saturating_add) <= allowed {
            return Ok(());
        }
        let heaviest_callee = |&function: &usize| inlined_callees(function).max_by_key(|&callee| sizes[callee]);
        let worst = staying().max_by_key(|&function| added[function]);
        let chain: Vec<usize> = std::iter::successors(worst, heaviest_callee).collect();
        let message = format!("inlining would add more than {allowed} instructions");
        Err(Diagnostic::limit(message)
            .with_note(format!("the most comes from {}", CallGraph::chain(index, &chain)))
            .with_notes(chain.last().map(|&last| format!("{} {}", label(index, last), self.reason(index, last))))
            .with_help("read the built-in once and pass its value down, or leave flatten-globals out of --passes"))
    }

    fn reason(&self, index: &Index, function: usize) -> String {
        match self.reasons[function] {
            Some(Reason::Barrier) => "has a barrier".into(),
            Some(Reason::Names(id)) => match index.built_in(id) {
                Some(built_in) => format!("uses {built_in:?}"),
                None => format!("uses the Workgroup variable {}", index.label(id)),
            },
            Some(Reason::Calls(callee)) => format!("calls {}", label(index, callee)),
            None => "reaches no work-item built-in and no barrier".into(),
        }
    }

    pub fn explain(&self, index: &Index, log: &mut Log) {
        for function in (0..self.stays.len()).filter(|&function| self.callers.calls.called[function]) {
            let said = |verb: &str| format!("{verb} {}: it {}", label(index, function), self.reason(index, function));
            if self.is_inlined[function] {
                log.changed(|| said("inlined"));
            } else if !index.module.functions[function].blocks.is_empty() {
                log.skipped(|| said("kept"));
            }
        }
    }
}

fn label(index: &Index, function: usize) -> String {
    index.label(index.module.functions[function].id())
}
