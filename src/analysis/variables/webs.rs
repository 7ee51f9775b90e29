//! Groups the variables that share pointers, and so can only move together.

use super::{Callers, Targets, Variable};
use crate::analysis::Partition;
use crate::ir::{
    Decoration, Defs, Function, FunctionExt, Id, IdMap, Index, Instruction, InstructionExt, Op, Operand, Use, is_chain,
    pointer_use,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::fmt;

/// Why not every pointer of a web can be rewritten.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Stored,
    Integer,
    Compared,
    Outside,
    ByValue,
    Mixed,
    Volatile,
    Used(Op),
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Stored => "its address is stored in memory or in a composite",
            Self::Integer => "its address is turned into an integer",
            Self::Compared => "its address is compared",
            Self::Outside => "code outside the module can see it",
            Self::ByValue => "it is passed as a ByVal argument",
            Self::Mixed => "a pointer to it may also point elsewhere",
            Self::Volatile => "it is volatile",
            Self::Used(op) => return write!(f, "Op{op:?} needs its address"),
        })
    }
}

/// An operand that is one of a web's pointers.
#[derive(Clone, Copy)]
pub struct Operation<'m> {
    pub function: usize,
    pub block: usize,
    pub inst: &'m Instruction,
    pub position: usize,
    pub pointer: Id,
    pub usage: Use,
}

impl Operation<'_> {
    pub fn is_access(&self) -> bool {
        matches!(self.usage, Use::Read | Use::Write)
    }
}

#[derive(Default)]
pub struct Web<'m> {
    pub variables: SmallVec<[Variable<'m>; 1]>,
    /// The definitions of its other pointers, with their functions. An `OpFunction` returns one.
    pub pointers: SmallVec<[(usize, &'m Instruction); 2]>,
    /// The locals that do nothing but hold one of its pointers, as unoptimized code has them.
    pub cells: Vec<&'m Instruction>,
    pub operations: Vec<Operation<'m>>,
    /// With none, its pointers come only from one another and go only to one another.
    pub obstacle: Option<Obstacle>,
}

impl Web<'_> {
    /// The functions that declare, make or use its pointers, with repeats.
    pub fn functions(&self) -> impl Iterator<Item = usize> {
        let owners = self.variables.iter().filter_map(|variable| variable.owner);
        let users = self.operations.iter().map(|operation| operation.function);
        owners.chain(users).chain(self.pointers.iter().map(|&(function, _)| function))
    }
}

pub struct Webs<'m> {
    pub all: Vec<Web<'m>>,
    numbers: IdMap<Option<u32>>,
}

impl<'m> Webs<'m> {
    pub fn new(index: &Index<'m>, targets: &Targets, callers: &Callers) -> Self {
        let bound = index.module.header.bound;
        let mut partition = Partition::new(bound as usize);
        let links = targets.roots.iter().map(|(id, roots)| (id, &roots[..]));
        let mut mixed = Vec::new();
        for (pointer, roots) in links.chain(targets.actuals.iter().map(|(&id, roots)| (id, &roots[..]))) {
            for &root in roots {
                match root {
                    Targets::ELSEWHERE => mixed.push(pointer),
                    _ => partition.join(pointer as usize, root as usize),
                }
            }
        }
        let mut webs = Self { all: Vec::with_capacity(Variable::all(index).count()), numbers: IdMap::new(bound) };
        let mut by_leader = IdMap::<Option<u32>>::new(bound);
        for variable in Variable::all(index) {
            let number =
                *by_leader[partition.find(variable.id() as usize) as Id].get_or_insert(webs.all.len() as u32) as usize;
            if number == webs.all.len() {
                webs.all.push(Web::default());
            }
            webs.all[number].variables.push(variable);
            webs.numbers[variable.id()] = Some(number as u32);
            if let Some(obstacle) = declared_obstacle(index, variable.inst) {
                webs.block(variable.id(), obstacle);
            }
        }
        for (pointer, _) in targets.roots.iter().filter(|(_, roots)| !roots.is_empty()) {
            webs.numbers[pointer] = by_leader[partition.find(pointer as usize) as Id];
        }
        for inst in index.module.types_global_values.iter().filter(|inst| !index.is_informative(inst)) {
            inst.ids_from(0).for_each(|id| webs.block(id, Obstacle::Stored));
        }
        let mut locals = index.locals().peekable();
        for (position, function) in index.module.functions.iter().enumerate() {
            let own = std::iter::from_fn(|| locals.next_if(|local| local.0 == position)).map(|local| local.1);
            let cells = webs.cells(index, function, own);
            webs.add_function(index, position, &cells, callers.is_open(position) || callers.is_launched(position));
        }
        mixed.into_iter().for_each(|pointer| webs.block(pointer, Obstacle::Mixed));
        webs
    }

    /// The web that a variable or a pointer belongs to.
    pub fn number(&self, pointer: Id) -> Option<usize> {
        self.numbers[pointer].map(|number| number as usize)
    }

    fn block(&mut self, pointer: Id, obstacle: Obstacle) {
        if let Some(number) = self.number(pointer) {
            self.all[number].obstacle.get_or_insert(obstacle);
        }
    }

    /// The two hold the same pointer, so neither can be rewritten without the other.
    fn tie(&mut self, a: Id, b: Id) {
        if self.number(a) != self.number(b) {
            self.block(a, Obstacle::Mixed);
            self.block(b, Obstacle::Mixed);
        }
    }

    fn add_function(&mut self, index: &Index<'m>, at: usize, cells: &FxHashMap<Id, Id>, keeps_signature: bool) {
        let function = &index.module.functions[at];
        for inst in function.def.iter().chain(&function.parameters) {
            // A result's decorations are the function's own, so they cannot be left behind.
            let is_described = inst.op() == Op::Function
                && index.decorations(inst.id()).iter().any(|found| found.decoration != Decoration::LinkageAttributes);
            if keeps_signature || is_described {
                self.block(inst.id(), Obstacle::Outside);
            }
            if index.is_by_value(inst.id()) {
                self.block(inst.id(), Obstacle::ByValue);
            }
            self.add_pointer(at, inst);
        }
        for (block, code) in function.blocks.iter().enumerate() {
            for inst in &code.instructions {
                if inst.op() != Op::Variable {
                    self.add_pointer(at, inst);
                }
                self.tie_moves(index, function, inst, cells);
                for position in usize::from(inst.op() == Op::FunctionCall)..inst.operands.len() {
                    let pointer = inst.id_at(position);
                    let Some(number) = self.number(pointer) else { continue };
                    let (web, usage) = (&mut self.all[number], pointer_use(index, inst, position));
                    web.operations.push(Operation { function: at, block, inst, position, pointer, usage });
                    let fills_cell = inst.op() == Op::Store && position == 1 && cells.contains_key(&inst.id_at(0));
                    if web.obstacle.is_none() && !fills_cell {
                        web.obstacle = obstacle_at(index, inst, position, usage);
                    }
                }
            }
        }
    }

    fn add_pointer(&mut self, function: usize, inst: &'m Instruction) {
        if let Some(number) = self.number(inst.id()) {
            self.all[number].pointers.push((function, inst));
        }
    }

    /// A function's cells, each with a pointer that is stored in it.
    fn cells(
        &mut self,
        index: &Index<'m>,
        function: &'m Function,
        locals: impl Iterator<Item = &'m Instruction>,
    ) -> FxHashMap<Id, Id> {
        let is_cell = |inst: &&Instruction| {
            inst.op() == Op::Variable
                && inst.initializer().is_none()
                && index.pointer(inst.ty()).is_some_and(|pointer| index.pointer(pointer.pointee).is_some())
        };
        let mut plain: FxHashSet<Id> = locals.filter(is_cell).map(InstructionExt::id).collect();
        let mut cells = FxHashMap::default();
        if plain.is_empty() {
            return cells;
        }
        for inst in function.body().filter(|inst| !index.is_informative(inst)) {
            let others = inst.ids_from(usize::from(matches!(inst.op(), Op::Load | Op::Store)));
            for id in others {
                plain.remove(&id);
            }
        }
        for store in function.body().filter(|inst| inst.op() == Op::Store && plain.contains(&inst.id_at(0))) {
            if let Some(number) = self.number(store.id_at(1)).filter(|_| !cells.contains_key(&store.id_at(0))) {
                cells.insert(store.id_at(0), store.id_at(1));
                self.all[number].cells.extend(index.get(store.id_at(0)));
            }
        }
        cells
    }

    fn tie_moves(&mut self, index: &Index, function: &Function, inst: &Instruction, cells: &FxHashMap<Id, Id>) {
        let (result, first) = (inst.id(), inst.id_at(0));
        match inst.op() {
            Op::Phi => inst.incoming().for_each(|(value, _)| self.tie(value, result)),
            Op::Select => inst.ids_from(1).for_each(|value| self.tie(value, result)),
            Op::ReturnValue => self.tie(first, function.id()),
            Op::Store if let Some(&held) = cells.get(&first) => self.tie(inst.id_at(1), held),
            Op::Load if let Some(&held) = cells.get(&first) => self.tie(result, held),
            Op::FunctionCall if let Some(callee) = index.function(first).filter(|found| !found.blocks.is_empty()) => {
                self.tie(first, result);
                let pairs = inst.ids_from(1).zip(&callee.parameters);
                pairs.for_each(|(argument, parameter)| self.tie(argument, parameter.id()));
            }
            _ if self.number(first).is_none() && self.number(result).is_none() => {}
            _ if derives(index, inst) => self.tie(first, result),
            Op::Variable => {}
            _ => self.block(result, Obstacle::Mixed),
        }
    }
}

/// Whether the result is a pointer computed from the first operand.
fn derives(index: &Index, inst: &Instruction) -> bool {
    let is_cast = matches!(inst.op(), Op::CopyObject | Op::Bitcast | Op::PtrCastToGeneric);
    (is_cast || is_chain(inst.op())) && index.pointer(inst.ty()).is_some()
}

fn declared_obstacle(index: &Index, variable: &Instruction) -> Option<Obstacle> {
    match variable.op() {
        Op::Variable if index.linkage(variable.id()).is_some() => Some(Obstacle::Outside),
        Op::Variable => index.has(variable.id(), Decoration::Volatile).then_some(Obstacle::Volatile),
        op => Some(Obstacle::Used(op)),
    }
}

fn obstacle_at(index: &Index, inst: &Instruction, position: usize, usage: Use) -> Option<Obstacle> {
    let is_volatile = |operand: &Operand| matches!(operand, Operand::MemoryAccess(access) if access.contains(spirv::MemoryAccess::VOLATILE));
    Some(match (inst.op(), usage) {
        (_, Use::Mention) | (Op::Phi | Op::ReturnValue | Op::LifetimeStart | Op::LifetimeStop, _) => return None,
        (Op::Select, _) if position > 0 => return None,
        _ if position == 0 && derives(index, inst) => return None,
        (Op::FunctionCall, _) if index.function(inst.id_at(0)).is_some_and(|f| !f.blocks.is_empty()) => return None,
        (Op::FunctionCall, _) => Obstacle::Outside,
        (Op::ConvertPtrToU | Op::Bitcast, _) => Obstacle::Integer,
        (_, Use::Compare) => Obstacle::Compared,
        (Op::Store | Op::Variable | Op::CompositeConstruct | Op::CompositeInsert, Use::Forward) => Obstacle::Stored,
        (_, Use::Read | Use::Write) if inst.operands.iter().any(is_volatile) => Obstacle::Volatile,
        (_, Use::Read | Use::Write) => return None,
        (op, _) => Obstacle::Used(op),
    })
}
