//! What a function's loops mean for an array in it. These are estimates: they decide what is worth moving, never how.

use crate::ir::opcodes::{is_integer_comparison, is_integer_operation};
use crate::ir::{
    BlockExt, Defs, Function, FunctionExt, Id, Index, Instruction, InstructionExt, Op, Operand, successors,
};
use rustc_hash::FxHashMap;

pub struct Loops {
    /// How many backward branches span each block.
    pub depths: Vec<u32>,
    /// The integers that become constants once loops are unrolled, each with how far its counters run.
    extents: FxHashMap<Id, u64>,
}

/// A phi or a local that may count a loop from one constant to another.
#[derive(Default)]
struct Counter {
    /// The largest constant that it starts at or is tested against.
    extent: u64,
    is_stepped: bool,
    is_tested: bool,
}

impl Loops {
    pub fn new(index: &Index, function: &Function) -> Self {
        let positions: FxHashMap<Id, usize> = function.blocks.iter().map(BlockExt::id).zip(0..).collect();
        let (mut changes, mut latches) = (vec![0i64; function.blocks.len() + 1], Vec::new());
        for (at, block) in function.blocks.iter().enumerate() {
            for &header in successors(block).filter_map(|target| positions.get(&target)).filter(|&&header| header <= at)
            {
                changes[header] += 1;
                changes[at + 1] -= 1;
                latches.push(at);
            }
        }
        let sum = |depth: &mut i64, change| {
            *depth += change;
            Some(*depth as u32)
        };
        let may_unroll = !latches.is_empty() && !function.body().any(forbids_unrolling);
        let extents = if may_unroll {
            extents(index, function, &counters(index, function, &latches))
        } else {
            Default::default()
        };
        Self { depths: changes.into_iter().scan(0, sum).collect(), extents }
    }

    /// Whether an integer is a constant in every copy of loops that count to at most `extent`.
    pub fn is_constant_unrolled(&self, id: Id, extent: u64) -> bool {
        self.extents.get(&id).is_some_and(|&found| found <= extent)
    }
}

fn forbids_unrolling(inst: &Instruction) -> bool {
    matches!(inst.operands.get(2), Some(Operand::LoopControl(control)) if control.contains(spirv::LoopControl::DONT_UNROLL))
}

/// The local that a value was loaded from, or else the value.
fn source(index: &Index, value: Id) -> Id {
    index.loaded_through(value).unwrap_or(value)
}

/// What a value is a constant step away from.
fn stepped_from(index: &Index, value: Id) -> Option<Id> {
    let step = index.get(value).filter(|inst| matches!(inst.op(), Op::IAdd | Op::ISub))?;
    index.integer(step.id_at(1)).map(|_| source(index, step.id_at(0)))
}

fn counters(index: &Index, function: &Function, latches: &[usize]) -> FxHashMap<Id, Counter> {
    let may_count = |inst: &&Instruction| match inst.op() {
        Op::Variable => inst.initializer().is_none(),
        op => op == Op::Phi && inst.incoming().count() == 2,
    };
    let mut counters: FxHashMap<_, _> =
        function.body().filter(may_count).map(|inst| (inst.id(), Counter::default())).collect();
    let magnitude = |constant| index.signed_integer(constant).map(i64::unsigned_abs);
    // A step that not every turn of the loop takes depends on data, as a stack's depth does.
    let assign = |counters: &mut FxHashMap<Id, Counter>, id, value, is_each_turn: bool| {
        let Some(counter) = counters.get_mut(&id) else { return };
        match magnitude(value) {
            Some(start) => counter.extent = counter.extent.max(start),
            None if is_each_turn && stepped_from(index, value) == Some(id) => counter.is_stepped = true,
            None => drop(counters.remove(&id)),
        }
    };
    for (at, block) in function.blocks.iter().enumerate() {
        let is_latch = latches.binary_search(&at).is_ok();
        for inst in &block.instructions {
            match inst.op() {
                Op::Phi => inst.incoming().for_each(|(value, _)| assign(&mut counters, inst.id(), value, true)),
                Op::Store => assign(&mut counters, inst.id_at(0), inst.id_at(1), is_latch),
                Op::FunctionCall | Op::CopyMemory => {
                    for local in inst.ids_from(0).filter(|&id| index.op_of(id) == Op::Variable) {
                        counters.remove(&local);
                    }
                }
                Op::BranchConditional => {
                    let Some(test) = index.get(inst.id_at(0)).filter(|test| is_integer_comparison(test.op())) else {
                        continue;
                    };
                    for (tested, bound) in [(test.id_at(0), test.id_at(1)), (test.id_at(1), test.id_at(0))] {
                        let id = stepped_from(index, tested).unwrap_or_else(|| source(index, tested));
                        if let Some(counter) = counters.get_mut(&id) {
                            counter.extent = counter.extent.max(magnitude(bound).unwrap_or(u64::MAX));
                            counter.is_tested = true;
                        }
                    }
                }
                _ => {}
            }
        }
    }
    counters.retain(|_, counter| counter.is_stepped && counter.is_tested);
    counters
}

fn extents(index: &Index, function: &Function, counters: &FxHashMap<Id, Counter>) -> FxHashMap<Id, u64> {
    let mut extents = FxHashMap::<Id, u64>::default();
    for inst in function.body().take_while(|_| !counters.is_empty()) {
        let extent = match inst.op() {
            Op::Phi | Op::Load => counters.get(&source(index, inst.id())).map(|counter| counter.extent),
            op if is_integer_operation(op) || matches!(op, Op::UConvert | Op::SConvert | Op::Bitcast) => {
                let mut varying = inst.ids_from(0).filter(|&id| !index.op_of(id).is_constant());
                varying.try_fold(0, |most, id| Some(*extents.get(&id)?.max(&most)))
            }
            _ => None,
        };
        extents.extend(extent.map(|extent| (inst.id(), extent)));
    }
    extents
}
