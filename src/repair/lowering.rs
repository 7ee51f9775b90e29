//! Writes one instance, given how its pointers are carried.
//!
//! A pointer travels as one or more plain values, its *carriers*. Parameters, calls, returns, phis
//! and selects only move those around, so they are the same for every addressing model.

use super::carriers::{Carrier, Carriers, Returned, Slots};
use super::functions::Callees;
use crate::analysis::flow::{Flow, Instance, Node};
use crate::diag::{Diagnostic, Result};
use crate::edit::{Body, Pruner};
use crate::ir::{
    BlockExt, Defs, Function, FunctionExt, Id, Ids, Instruction, InstructionExt, Op, Operand, ScratchMap, id_operands,
    instruction, reachable_blocks,
};
use crate::limits;
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};
use std::cell::OnceCell;

pub trait Lowering<'e, 'i: 'e, 'm: 'i>: Sized {
    fn body(&mut self) -> &mut Body<'e, 'i, 'm>;
    fn into_body(self) -> Body<'e, 'i, 'm>;
    /// The carriers of the value of type `ty` whose first node is `node`. If several, they have one
    /// type, except in a parameter.
    fn carriers(&mut self, node: Node, ty: Id) -> Result<Carriers>;
    /// `value` as the carriers of `node`.
    fn split(&mut self, value: Id, node: Node, ty: Id) -> Result<Ids>;
    /// Records that `value` is now these carriers of `node`.
    fn bind(&mut self, value: Id, node: Node, ty: Id, carriers: &[Id]) -> Result<()>;
    /// Whether an instruction is right as it stands, given that all others in its function are, and all signatures.
    fn is_sound(&mut self, inst: &'m Instruction) -> Result<bool>;
    /// Writes any other instruction, given its result's first node.
    fn instruction(&mut self, inst: &'m Instruction, result: Option<Node>) -> Result<()>;
}

/// A pointer phi, its node, and one of its values.
type Handover<'m> = (&'m Instruction, Node, Id);

/// Tables that serve each function in turn. Unlike hash tables, they keep to the cache in a long one.
#[derive(Default)]
pub struct Scratch<'m> {
    pruner: Pruner,
    /// The ids of each pointer phi's carriers.
    phi_ids: ScratchMap<Ids>,
    /// For each of those carriers, its pairs of value and predecessor.
    incoming: ScratchMap<Ids>,
    /// What each block hands to the pointer phis of its successors.
    outgoing: ScratchMap<SmallVec<[Handover<'m>; 1]>>,
    slots: Slots,
}

struct Writer<'a, 'i, 'm, L> {
    lowering: L,
    flow: &'a Flow<'i, 'm>,
    callees: &'a Callees,
    instance: Instance,
    scratch: &'a mut Scratch<'m>,
    reachable: OnceCell<FxHashSet<Id>>,
}

/// Writes `instance`, unless it is its function's only one and needs nothing. `optional` picks the original
/// instructions that may go if they end up unused.
pub fn write<'e, 'i: 'e, 'm: 'i>(
    lowering: impl Lowering<'e, 'i, 'm>,
    flow: &Flow<'i, 'm>,
    callees: &Callees,
    instance: Instance,
    scratch: &mut Scratch<'m>,
    optional: impl Fn(&Instruction) -> bool,
) -> Result<Option<Function>> {
    let original = flow.function(instance);
    let mut writer = Writer { lowering, flow, callees, instance, scratch, reachable: OnceCell::new() };
    if callees.is_alone(flow, instance) && writer.needs_nothing()? {
        writer.lowering.body().keep(flow.index.function_size(flow.position(instance)));
        return Ok(None);
    }
    let located = |inst: &Instruction, error: Diagnostic| error.at(flow.index.locate(inst));
    let (def, parameters) = writer.signature(original)?;
    writer.scratch.incoming.clear();
    writer.scratch.phi_ids.clear();
    writer.scratch.outgoing.clear();
    let blocks = if flow.index.has_opcode(|op| op == Op::Phi) { &original.blocks[..] } else { &[] };
    for phi in blocks.iter().flat_map(|block| &block.instructions).filter(|inst| inst.op() == Op::Phi) {
        if let Some(node) = flow.node(Some(instance), phi.id()) {
            let carriers = writer.lowering.carriers(node, phi.ty())?;
            let ids = writer.ids_for(phi.id(), &carriers);
            writer.scratch.phi_ids.insert(phi.id(), ids);
            phi.incoming().for_each(|(value, block)| writer.scratch.outgoing.entry(block).push((phi, node, value)));
        }
    }
    writer.lowering.body().reserve_blocks(original.blocks.len());
    for block in &original.blocks {
        writer.lowering.body().begin(block.id());
        writer.lowering.body().reserve_instructions(block.instructions.len());
        let last = block.instructions.len() - 1;
        let has_successors_with_phis = writer.scratch.outgoing.get(block.id()).is_some();
        let exit = has_successors_with_phis
            .then(|| block.instructions.iter().position(InstructionExt::is_merge).unwrap_or(last));
        for (position, inst) in block.instructions.iter().enumerate() {
            if Some(position) == exit {
                for (phi, node, value) in std::mem::take(writer.scratch.outgoing.entry(block.id())) {
                    writer.hand_over(phi, node, value, block.id()).map_err(|error| located(phi, error))?;
                }
            }
            writer
                .instruction(inst)
                .and_then(|()| writer.lowering.body().editor.check_growth())
                .map_err(|error| located(inst, error))?;
        }
        writer.lowering.body().end();
    }
    let bound = flow.index.module.header.bound;
    let mut function = Function {
        def,
        parameters,
        blocks: writer.lowering.into_body().finish(&writer.scratch.incoming),
        end: original.end.clone(),
    };
    scratch.pruner.prune(&mut function, |inst| inst.id() >= bound || optional(inst));
    Ok(Some(function))
}

impl<'e, 'i: 'e, 'm: 'i, L: Lowering<'e, 'i, 'm>> Writer<'_, 'i, 'm, L> {
    fn needs_nothing(&mut self) -> Result<bool> {
        let (flow, instance) = (self.flow, self.instance);
        if !self.keeps_signature(instance)? {
            return Ok(false);
        }
        let function = flow.function(instance);
        for run in [&function.parameters].into_iter().chain(function.blocks.iter().map(|block| &block.instructions)) {
            for inst in run {
                let callee = (inst.op() == Op::FunctionCall).then(|| flow.callee(instance, inst.id())).flatten();
                if let Some(callee) = callee
                    && (self.callees.id(callee) != inst.id_at(0) || !self.keeps_signature(callee)?)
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

    fn keeps_signature(&mut self, instance: Instance) -> Result<bool> {
        let (flow, function) = (self.flow, self.flow.function(instance));
        let parameters =
            function.parameters.iter().filter_map(|inst| Some((flow.node(Some(instance), inst.id())?, inst.ty())));
        for (node, declared) in parameters.chain(flow.returned(instance).map(|node| (node, function.return_type()))) {
            if !matches!(self.lowering.carriers(node, declared)?[..], [Carrier { ty, suffix: None }] if ty == declared)
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn ids_for(&mut self, value: Id, carriers: &[Carrier]) -> Ids {
        let editor = &mut self.lowering.body().editor;
        let id_for = |carrier: &Carrier| {
            carrier.suffix.map_or(value, |suffix| {
                let id = editor.fresh();
                editor.name_after(id, value, suffix);
                id
            })
        };
        carriers.iter().map(id_for).collect()
    }

    fn result(&mut self, instance: Instance) -> Result<Returned> {
        let function = self.flow.function(instance);
        let carriers = self.flow.returned(instance).map(|node| self.lowering.carriers(node, function.return_type()));
        Ok(Returned::new(self.lowering.body().editor, function, carriers.transpose()?))
    }

    fn signature(&mut self, original: &'m Function) -> Result<(Option<Instruction>, Vec<Instruction>)> {
        let mut parameters = Vec::with_capacity(original.parameters.len());
        for parameter in &original.parameters {
            let Some(node) = self.flow.node(Some(self.instance), parameter.id()) else {
                parameters.push(parameter.clone());
                continue;
            };
            let carriers = self.lowering.carriers(node, parameter.ty())?;
            let ids = self.ids_for(parameter.id(), &carriers);
            parameters.extend(
                carriers
                    .iter()
                    .zip(&ids)
                    .map(|(carrier, &id)| instruction(Op::FunctionParameter, Some(carrier.ty), Some(id), Vec::new())),
            );
            self.lowering.bind(parameter.id(), node, parameter.ty(), &ids)?;
        }
        if parameters.len() > limits::PARAMETERS.max(original.parameters.len()) {
            return Err(Diagnostic::limit(format!(
                "{} would need more than {} parameters",
                self.flow.index.label(original.id()),
                limits::PARAMETERS
            )));
        }
        let result = self.result(self.instance)?.ty;
        let mut def = original.def.clone();
        if let Some(def) = &mut def {
            def.result_type = Some(result);
            def.operands[1] = Operand::IdRef(
                self.lowering.body().editor.function_type(result, parameters.iter().map(InstructionExt::ty)),
            );
        }
        Ok((def, parameters))
    }

    fn hand_over(&mut self, phi: &Instruction, node: Node, value: Id, block: Id) -> Result<()> {
        let mut parts = self.lowering.split(value, node, phi.ty());
        // A block that never runs may name what is defined further down.
        let function = self.flow.function(self.instance);
        if parts.is_err() && !self.reachable.get_or_init(|| reachable_blocks(function)).contains(&block) {
            let carriers = self.lowering.carriers(node, phi.ty())?;
            parts = Ok(carriers.iter().map(|carrier| self.lowering.body().editor.undef(carrier.ty)).collect());
        }
        let Scratch { phi_ids, incoming, .. } = self.scratch;
        phi_ids.entry(phi.id()).iter().zip(parts?).for_each(|(&id, part)| incoming.entry(id).extend([part, block]));
        Ok(())
    }

    fn instruction(&mut self, inst: &'m Instruction) -> Result<()> {
        self.lowering.body().settle();
        match (inst.op(), self.flow.node(Some(self.instance), inst.id())) {
            (Op::FunctionCall, _) if let Some(callee) = self.flow.callee(self.instance, inst.id()) => {
                self.call(inst, callee)
            }
            (Op::ReturnValue, _) if let Some(node) = self.flow.returned(self.instance) => {
                let parts =
                    self.lowering.split(inst.id_at(0), node, self.flow.function(self.instance).return_type())?;
                self.result(self.instance)?.give(self.lowering.body(), &mut self.scratch.slots, parts);
                Ok(())
            }
            (Op::Phi, Some(node)) => {
                let ids = self.scratch.phi_ids.entry(inst.id()).clone();
                for (carrier, &id) in self.lowering.carriers(node, inst.ty())?.iter().zip(&ids) {
                    self.lowering.body().push(instruction(Op::Phi, Some(carrier.ty), Some(id), Vec::new()));
                }
                self.lowering.bind(inst.id(), node, inst.ty(), &ids)
            }
            (Op::Select, Some(node)) => {
                let carriers = self.lowering.carriers(node, inst.ty())?;
                let (first, second) = (
                    self.lowering.split(inst.id_at(1), node, inst.ty())?,
                    self.lowering.split(inst.id_at(2), node, inst.ty())?,
                );
                let mut ids = self.ids_for(inst.id(), &carriers);
                for (((id, carrier), first), second) in ids.iter_mut().zip(&carriers).zip(first).zip(second) {
                    match carrier.suffix {
                        Some(_) if first == second => *id = first,
                        _ => self.lowering.body().push(instruction(
                            Op::Select,
                            Some(carrier.ty),
                            Some(*id),
                            id_operands([inst.id_at(0), first, second]),
                        )),
                    }
                }
                self.lowering.bind(inst.id(), node, inst.ty(), &ids)
            }
            (_, result) => self.lowering.instruction(inst, result),
        }
    }

    fn call(&mut self, inst: &'m Instruction, callee: Instance) -> Result<()> {
        let code = self.flow.function(callee);
        let mut operands: Ids = smallvec![self.callees.id(callee)];
        for (argument, parameter) in inst.ids_from(1).zip(&code.parameters) {
            match self.flow.node(Some(callee), parameter.id()) {
                Some(node) => operands.extend(self.lowering.split(argument, node, parameter.ty())?),
                None => operands.push(argument),
            }
        }
        let returned = self.result(callee)?;
        let Some(node) = self.flow.returned(callee) else {
            self.lowering.body().push(instruction(
                Op::FunctionCall,
                inst.result_type,
                inst.result_id,
                id_operands(operands),
            ));
            return Ok(());
        };
        let id = if returned.carriers.len() == 1 {
            self.ids_for(inst.id(), &returned.carriers)[0]
        } else {
            self.lowering.body().editor.fresh()
        };
        let body = self.lowering.body();
        body.push(instruction(Op::FunctionCall, Some(returned.ty), Some(id), id_operands(operands)));
        let parts = returned.take(body, &mut self.scratch.slots, id);
        self.lowering.bind(inst.id(), node, code.return_type(), &parts)
    }
}

/// Whether an instruction's result is a value.
pub fn has_value(defs: &impl Defs, inst: &Instruction) -> bool {
    inst.result_type.is_some_and(|ty| defs.op_of(ty) != Op::TypeVoid)
}
