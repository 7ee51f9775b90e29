//! Writes one instance after another, given how their pointers are carried.
//!
//! A pointer travels as one or more plain values, its *carriers*. Parameters, calls, returns, phis
//! and selects only move those around, so they are the same for every addressing model.

use super::carriers::{Carriers, Port, Slots};
use super::signatures::Signatures;
use super::successors::Draft;
use crate::analysis::flow::{Flow, Instance, Node};
use crate::diag::{Diagnostic, Result};
use crate::edit::{Body, Pruner};
use crate::ir::{
    Block, BlockExt, Defs, Function, FunctionExt, Id, Ids, Instruction, InstructionExt, Op, ScratchMap, id_operands,
    instruction, reachable_blocks,
};
use crate::limits;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

pub trait Lowering<'e, 'i: 'e, 'm: 'i> {
    fn body(&mut self) -> &mut Body<'e, 'i, 'm>;
    /// Goes on to another instance.
    fn enter(&mut self, instance: Instance);
    /// The carriers of the value of type `ty` whose first node is `node`.
    fn carriers(&mut self, node: Node, ty: Id) -> Result<Carriers>;
    #[inline]
    fn port(&mut self, node: Node, declared: Id) -> Result<Port> {
        Ok(Port { node, declared, carriers: self.carriers(node, declared)? })
    }
    /// Adds `value`, as the carriers of `port`, to `parts`.
    fn split(&mut self, value: Id, port: &Port, parts: &mut Ids) -> Result<()>;
    /// Records that `value` is now these carriers of `port`.
    fn bind(&mut self, value: Id, port: &Port, parts: &[Id]) -> Result<()>;
    /// Whether an instruction is right as it stands, given that all others in its function are, and all signatures.
    fn is_sound(&mut self, inst: &'m Instruction) -> Result<bool>;
    /// Writes any other instruction, given its result's first node.
    fn instruction(&mut self, inst: &'m Instruction, result: Option<Node>) -> Result<()>;
    /// Whether an original instruction may go if it ends up unused.
    fn is_optional(&self, inst: &Instruction) -> bool;
    /// What must be equal, besides their code, for two instances to be shared.
    fn distinction(&self) -> Vec<u32> {
        Vec::new()
    }
}

/// A pointer phi, and one of its values.
type Handover<'m> = (&'m Instruction, Id);

/// The pointer phis of the function at hand. Unlike hash tables, these keep to the cache in a long one.
#[derive(Default)]
struct Phis<'m> {
    /// Each, with the ids of its carriers.
    ports: ScratchMap<(Port, Ids)>,
    /// For each of those carriers, its pairs of value and predecessor.
    incoming: ScratchMap<Ids>,
    /// What each block hands to those of its successors.
    outgoing: ScratchMap<SmallVec<[Handover<'m>; 1]>>,
    reachable: Option<FxHashSet<Id>>,
}

pub struct Writer<'a, 'i, 'm, L> {
    pub lowering: &'a mut L,
    pub signatures: Signatures,
    flow: &'a Flow<'i, 'm>,
    has_phis: bool,
    phis: Phis<'m>,
    draft: Draft,
    pub pruner: Pruner,
    slots: Slots,
}

impl<'a, 'e, 'i: 'e, 'm: 'i, L: Lowering<'e, 'i, 'm>> Writer<'a, 'i, 'm, L> {
    pub fn new(lowering: &'a mut L, flow: &'a Flow<'i, 'm>) -> Self {
        let (has_phis, (phis, draft, slots)) = (flow.index.has_opcode(|op| op == Op::Phi), Default::default());
        let pruner = Pruner::new(flow.index.module.header.bound);
        Self { lowering, signatures: Signatures::new(flow), flow, has_phis, phis, draft, pruner, slots }
    }

    /// Writes an instance, unless it may stay as it is and needs nothing.
    pub fn write(&mut self, instance: Instance, may_stay: bool) -> Result<Option<&mut Draft>> {
        let (flow, original) = (self.flow, self.flow.function(instance));
        self.lowering.enter(instance);
        self.signatures.add(self.lowering, flow, instance)?;
        if may_stay && self.needs_nothing(instance)? {
            self.lowering.body().keep(flow.index.function_size(flow.position(instance)));
            return Ok(None);
        }
        self.head(instance, original)?;
        if self.has_phis {
            self.plan_phis(instance, original)?;
        }
        self.lowering.body().reserve_blocks(original.blocks.len());
        for block in &original.blocks {
            self.block(instance, block)?;
        }
        self.lowering.body().finish_into(&self.phis.incoming, &mut self.draft.blocks);
        let (bound, lowering) = (flow.index.module.header.bound, &*self.lowering);
        self.pruner.prune(&mut self.draft.blocks, |inst| inst.id() >= bound || lowering.is_optional(inst));
        Ok(Some(&mut self.draft))
    }

    fn needs_nothing(&mut self, instance: Instance) -> Result<bool> {
        let (flow, function) = (self.flow, self.flow.function(instance));
        if !self.signatures.of(instance).is_as_declared {
            return Ok(false);
        }
        for run in [&function.parameters].into_iter().chain(function.blocks.iter().map(|block| &block.instructions)) {
            for inst in run {
                if inst.op() == Op::FunctionCall
                    && let Some(callee) = flow.callee(instance, inst.id()).map(|callee| self.signatures.of(callee))
                    && (callee.function != inst.id_at(0) || !callee.is_as_declared)
                {
                    return Ok(false);
                }
                if !self.lowering.is_sound(inst)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn head(&mut self, instance: Instance, original: &'m Function) -> Result<()> {
        let Draft { result, ty, parameters, .. } = &mut self.draft;
        let mut add = |ty, id| parameters.push(instruction(Op::FunctionParameter, Some(ty), Some(id), Vec::new()));
        for (parameter, port) in original.parameters.iter().zip(self.signatures.parameters_from(instance)) {
            let Some(port) = port else {
                add(parameter.ty(), parameter.id());
                continue;
            };
            let ids = port.carriers.new_ids(self.lowering.body().editor, parameter.id());
            ids.iter().enumerate().for_each(|(number, &id)| add(port.carriers.ty(number), id));
            self.lowering.bind(parameter.id(), port, &ids)?;
        }
        if parameters.len() > limits::PARAMETERS.max(original.parameters.len()) {
            return Err(Diagnostic::limit(format!(
                "{} would need more than {} parameters",
                self.flow.index.label(original.id()),
                limits::PARAMETERS
            )));
        }
        *result = self.signatures.returned(instance).map_or(original.return_type(), |returned| returned.ty);
        *ty = self.lowering.body().editor.function_type(*result, parameters.iter().map(InstructionExt::ty));
        Ok(())
    }

    fn plan_phis(&mut self, instance: Instance, original: &'m Function) -> Result<()> {
        let Phis { ports, incoming, outgoing, reachable } = &mut self.phis;
        ports.clear();
        incoming.clear();
        outgoing.clear();
        *reachable = None;
        for phi in original.body().filter(|inst| inst.op() == Op::Phi) {
            if let Some(node) = self.flow.node(Some(instance), phi.id()) {
                let port = self.lowering.port(node, phi.ty())?;
                ports.insert(phi.id(), (port, port.carriers.new_ids(self.lowering.body().editor, phi.id())));
                phi.incoming().for_each(|(value, block)| outgoing.entry(block).push((phi, value)));
            }
        }
        Ok(())
    }

    fn block(&mut self, instance: Instance, block: &'m Block) -> Result<()> {
        let code = &block.instructions[..];
        self.lowering.body().begin(block.id());
        self.lowering.body().reserve_instructions(code.len());
        if self.phis.outgoing.get(block.id()).is_some() {
            let (body, exit) = code.split_at(code.iter().position(InstructionExt::is_merge).unwrap_or(code.len() - 1));
            self.run(instance, body)?;
            for (phi, value) in std::mem::take(self.phis.outgoing.entry(block.id())) {
                self.hand_over(instance, phi.id(), value, block.id())
                    .map_err(|error| error.at(self.flow.index.locate(phi)))?;
            }
            self.run(instance, exit)?;
        } else {
            self.run(instance, code)?;
        }
        self.lowering.body().end();
        Ok(())
    }

    fn hand_over(&mut self, instance: Instance, phi: Id, value: Id, block: Id) -> Result<()> {
        let Phis { ports, incoming, reachable, .. } = &mut self.phis;
        let (Some((port, ids)), mut parts) = (ports.get(phi), Ids::new()) else { return Ok(()) };
        if let Err(error) = self.lowering.split(value, port, &mut parts) {
            // A block that never runs may name what is defined further down.
            if reachable.get_or_insert_with(|| reachable_blocks(self.flow.function(instance))).contains(&block) {
                return Err(error);
            }
            parts = (0..ids.len()).map(|number| self.lowering.body().editor.undef(port.carriers.ty(number))).collect();
        }
        ids.iter().zip(&parts).for_each(|(&id, &part)| incoming.entry(id).extend_from_slice(&[part, block]));
        Ok(())
    }

    fn run(&mut self, instance: Instance, code: &'m [Instruction]) -> Result<()> {
        for inst in code {
            self.instruction(instance, inst)
                .and_then(|()| self.lowering.body().editor.check_growth())
                .map_err(|error| error.at(self.flow.index.locate(inst)))?;
        }
        Ok(())
    }

    #[inline]
    fn instruction(&mut self, instance: Instance, inst: &'m Instruction) -> Result<()> {
        self.lowering.body().settle();
        match (inst.op(), self.flow.node(Some(instance), inst.id())) {
            (Op::FunctionCall, _) if let Some(callee) = self.flow.callee(instance, inst.id()) => {
                self.call(inst, callee)
            }
            (Op::ReturnValue, _) if let Some(returned) = self.signatures.returned(instance) => {
                let mut parts = Ids::new();
                self.lowering.split(inst.id_at(0), &returned.port, &mut parts)?;
                returned.give(self.lowering.body(), &mut self.slots, &parts);
                Ok(())
            }
            (Op::Phi, _) if let Some((port, ids)) = self.phis.ports.get(inst.id()) => {
                for (number, &id) in ids.iter().enumerate() {
                    let phi = instruction(Op::Phi, Some(port.carriers.ty(number)), Some(id), Vec::new());
                    self.lowering.body().push(phi);
                }
                self.lowering.bind(inst.id(), port, ids)
            }
            (Op::Select, Some(node)) => self.select(inst, node),
            (_, result) => self.lowering.instruction(inst, result),
        }
    }

    fn select(&mut self, inst: &'m Instruction, node: Node) -> Result<()> {
        let (port, mut first, mut second) = (self.lowering.port(node, inst.ty())?, Ids::new(), Ids::new());
        self.lowering.split(inst.id_at(1), &port, &mut first)?;
        self.lowering.split(inst.id_at(2), &port, &mut second)?;
        let body = self.lowering.body();
        for (number, (part, &other)) in first.iter_mut().zip(&second).enumerate() {
            if *part != other || matches!(port.carriers, Carriers::Itself(_)) {
                let operands = id_operands([inst.id_at(0), *part, other]);
                *part = port.carriers.new_id(body.editor, inst.id(), number);
                body.push(instruction(Op::Select, Some(port.carriers.ty(number)), Some(*part), operands));
            }
        }
        self.lowering.bind(inst.id(), &port, &first)
    }

    fn call(&mut self, inst: &'m Instruction, callee: Instance) -> Result<()> {
        let mut operands = Ids::new();
        operands.push(self.signatures.of(callee).function);
        for (argument, port) in inst.ids_from(1).zip(self.signatures.parameters_from(callee)) {
            match port {
                Some(port) => self.lowering.split(argument, port, &mut operands)?,
                None => operands.push(argument),
            }
        }
        let (body, operands) = (self.lowering.body(), id_operands(operands.iter().copied()));
        let Some(returned) = self.signatures.returned(callee) else {
            body.push(Instruction { operands, ..*inst });
            return Ok(());
        };
        let carriers = returned.port.carriers;
        let id = if carriers.len() == 1 { carriers.new_id(body.editor, inst.id(), 0) } else { body.editor.fresh() };
        body.push(instruction(Op::FunctionCall, Some(returned.ty), Some(id), operands));
        let parts = returned.take(body, &mut self.slots, id);
        self.lowering.bind(inst.id(), &returned.port, &parts)
    }
}

/// An instruction's result type, if its result is a value.
pub fn value_type(defs: &impl Defs, inst: &Instruction) -> Option<Id> {
    inst.result_type.filter(|&ty| defs.op_of(ty) != Op::TypeVoid)
}
