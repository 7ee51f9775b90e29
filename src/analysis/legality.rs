//! Whether a module's pointers obey the target's rules.
//!
//! It is both the fast path, which leaves a sound module alone, and the check on every output: the
//! bundled validator accepts many illegal pointers. One scan settles it, unless the module has
//! variable pointers, whose rules depend on origins.

use super::flow::Slots;
use super::logical::{Fault, Origins, Webs};
use super::{CallGraph, TypeSet};
use crate::diag::{Diagnostic, Result};
use crate::ir::{
    Capability, Chain, Decoration, Defs, Function, FunctionExt, Id, Index, Instruction, InstructionExt, Op,
    StorageClass, Type, holds_descriptors, is_cast,
};
use crate::profile::Rules;
use rustc_hash::{FxHashMap, FxHashSet};

/// A broken rule.
pub struct Violation<'m> {
    inst: &'m Instruction,
    why: String,
}

impl Violation<'_> {
    pub fn diagnostic(&self, index: &Index) -> Diagnostic {
        Diagnostic::unsupported("illegal-pointer", &self.why).at(index.locate(self.inst))
    }
}

struct Scan<'a, 'm> {
    index: &'a Index<'m>,
    rules: &'a Rules,
    slots: Slots,
    /// The types that hold logical pointers, as opposed to handles.
    with_pointers: TypeSet,
    laid_out: TypeSet,
    has_variable_pointers: bool,
}

/// The first rule that the module breaks. Recursion is beyond repair, so it is an error.
pub fn first_violation<'m>(index: &Index<'m>, calls: &CallGraph, rules: &Rules) -> Result<Option<Violation<'m>>> {
    calls.check_entry_points(index)?;
    let mut scan = Scan {
        index,
        rules,
        slots: Origins::slots(index, rules)?,
        with_pointers: TypeSet::containing(index, |ty| {
            index.pointer(ty.id()).is_some_and(|pointer| pointer.class != StorageClass::PhysicalStorageBuffer)
        }),
        laid_out: TypeSet::laid_out(index),
        has_variable_pointers: false,
    };
    let at = |inst, result: Result<(), String>| result.map_err(|why| Violation { inst, why });
    let found = index
        .module
        .capabilities
        .iter()
        .chain(&index.module.types_global_values)
        .try_for_each(|inst| at(inst, scan.global(inst)))
        .and_then(|()| {
            index.module.functions.iter().try_for_each(|function| {
                function.all_inst_iter().try_for_each(|inst| at(inst, scan.instruction(function, inst)))
            })
        });
    match found {
        Ok(()) if scan.has_variable_pointers && rules.is_strict() => misused_variable_pointer(index, rules, calls),
        found => Ok(found.err()),
    }
}

fn misused_variable_pointer<'m>(index: &Index<'m>, rules: &Rules, calls: &CallGraph) -> Result<Option<Violation<'m>>> {
    calls.bottom_up(index)?;
    let origins = Origins::solve(index, rules, &calls.roots(index), &FxHashSet::default())?;
    let graph = &origins.flow.graph;
    // The validator wants one buffer per choice over all the calls of a function.
    let mut buffers = FxHashMap::default();
    let mut choices = graph.nodes().filter(|&node| {
        !rules.spans_buffers
            && origins.flow.is_live(node)
            && matches!(index.op_of(graph.info(node).value), Op::Select | Op::Phi)
    });
    let shared = choices.find(|&node| {
        graph
            .origins(node)
            .iter()
            .filter_map(|&origin| origins.places.root_of(origin))
            .any(|root| *buffers.entry(graph.info(node).value).or_insert(root.id) != root.id)
    });
    let webs = Webs::new(&origins, rules);
    // Handles that are merely returned or passed around are the scan's to judge.
    let fault = webs
        .faults()
        .find(|&(_, fault)| !matches!(fault, Fault::Handle | Fault::Class(_) | Fault::Mixed))
        .or(shared.map(|node| (node, Fault::SeveralBuffers)));
    Ok(fault
        .and_then(|(node, fault)| Some(Violation { inst: index.get(graph.info(node).value)?, why: fault.to_string() })))
}

/// Whether a variable or parameter has a type with explicit layout where the target forbids one.
pub fn needs_twin(index: &Index, rules: &Rules, laid_out: &TypeSet, class: StorageClass, ty: Id) -> bool {
    let is_block = || {
        class == StorageClass::Workgroup
            && index.has(ty, Decoration::Block)
            && index.module.declares(Capability::WorkgroupMemoryExplicitLayoutKHR)
    };
    rules.forbids_layout(class) && laid_out.contains(ty) && !is_block()
}

impl Scan<'_, '_> {
    fn global(&mut self, inst: &Instruction) -> Result<(), String> {
        match (inst.op(), inst.operands.first()) {
            (Op::Capability, Some(&crate::ir::Operand::Capability(capability))) if self.rules.drops(capability) => {
                Err(format!("the target lacks the {capability:?} capability"))
            }
            (Op::TypePointer | Op::TypeUntypedPointerKHR, _) if inst.class_at(0) == Some(StorageClass::Generic) => {
                Err("the target has no Generic pointers".into())
            }
            (Op::Variable, _) if inst.class_at(0) == Some(StorageClass::Function) => {
                Err("a module-scope variable cannot be in the Function class".into())
            }
            (Op::Variable, _) if inst.class_at(0) != self.index.pointer(inst.ty()).map(|pointer| pointer.class) => {
                Err("a variable and its type disagree on the storage class".into())
            }
            _ => self.value(inst),
        }
    }

    fn same(&self, value: Id, wanted: Id) -> Result<(), String> {
        let found = self.index.type_of(value);
        if found == wanted || self.slots.width(found) == 0 && self.slots.width(wanted) == 0 {
            return Ok(());
        }
        Err(format!(
            "{} is a {}, but is used as a {}",
            self.index.label(value),
            self.index.type_name(found),
            self.index.type_name(wanted)
        ))
    }

    #[inline]
    fn holds(&self, address: Id, ty: Id) -> Result<(), String> {
        let index = self.index;
        match index.pointer_of(address) {
            Some(pointer) if pointer.pointee != ty && pointer.class != StorageClass::PhysicalStorageBuffer => {
                let [found, wanted] = [pointer.pointee, ty].map(|ty| index.type_name(ty));
                Err(format!("{} points to a {found}, but is accessed as a {wanted}", index.label(address)))
            }
            _ => Ok(()),
        }
    }

    /// A value of this type is chosen at run time, or kept in memory. What more an array of variable
    /// pointers may not do is left to the analysis.
    fn varies(&mut self, ty: Id) -> Result<(), String> {
        match self.index.kind(self.index.innermost(ty)) {
            _ if self.slots.width(ty) == 0 || !self.rules.is_strict() => Ok(()),
            Type::Pointer(pointer) if self.rules.may_vary(pointer.class) => {
                self.has_variable_pointers = true;
                Ok(())
            }
            Type::Pointer(pointer) => Err(Fault::Class(pointer.class).to_string()),
            _ if self.with_pointers.contains(ty) => Err(Fault::InComposite.to_string()),
            _ => Err(Fault::Handle.to_string()),
        }
    }

    #[inline]
    fn instruction(&mut self, function: &Function, inst: &Instruction) -> Result<(), String> {
        let index = self.index;
        match inst.op() {
            Op::Store if self.slots.width(index.type_of(inst.id_at(1))) > 0 => {
                self.varies(index.type_of(inst.id_at(1)))?;
                self.same(inst.id_at(1), index.pointer_of(inst.id_at(0)).map_or(0, |pointer| pointer.pointee))
            }
            Op::Store => self.holds(inst.id_at(0), index.type_of(inst.id_at(1))),
            Op::Load => self.holds(inst.id_at(0), inst.ty()).and_then(|()| self.value(inst)),
            Op::CopyMemory => index.pointer_of(inst.id_at(0)).map_or(Ok(()), |target| {
                self.varies(target.pointee).and_then(|()| self.holds(inst.id_at(1), target.pointee))
            }),
            Op::Bitcast if self.rules.is_strict() && self.with_pointers.contains(index.type_of(inst.id_at(0))) => {
                Err("the target cannot cast a pointer".into())
            }
            Op::ReturnValue => self.same(inst.id_at(0), function.return_type()),
            Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
                self.varies(index.type_of(inst.id_at(0)))?;
                self.same(inst.id_at(1), index.type_of(inst.id_at(0)))
            }
            Op::FunctionCall => {
                let parameters = index.function(inst.id_at(0)).into_iter().flat_map(|callee| &callee.parameters);
                inst.ids_from(1)
                    .zip(parameters)
                    .try_for_each(|(argument, parameter)| self.argument(argument, parameter.ty()))?;
                self.same(inst.id_at(0), inst.ty())?;
                self.value(inst)
            }
            _ if inst.is_atomic() && self.rules.is_strict() => match index.pointer_of(inst.id_at(0)) {
                Some(pointer) if matches!(pointer.class, StorageClass::Function | StorageClass::Private) => {
                    Err(format!("the target has no atomics on {:?} memory", pointer.class))
                }
                _ => Ok(()),
            },
            _ => self.value(inst),
        }
    }

    fn argument(&mut self, argument: Id, wanted: Id) -> Result<(), String> {
        self.same(argument, wanted)?;
        if self.index.kind(wanted) == Type::Handle && self.rules.names_globals(StorageClass::UniformConstant) {
            return Err("the target cannot pass an image or sampler to a function".into());
        }
        let Some(class) = self.index.pointer(wanted).map(|pointer| pointer.class) else { return Ok(()) };
        let is_whole = matches!(self.index.op_of(argument), Op::Variable | Op::FunctionParameter);
        if !self.rules.may_pass(class) || self.rules.names_globals(class) {
            return Err(format!("the target cannot pass a {class:?} pointer to a function"));
        }
        if !is_whole && !self.rules.may_vary(class) && class != StorageClass::UniformConstant {
            return Err(format!(
                "{} is not a whole variable, as a {class:?} argument must be",
                self.index.label(argument)
            ));
        }
        Ok(())
    }

    #[inline]
    fn value(&mut self, inst: &Instruction) -> Result<(), String> {
        if self.slots.width(inst.ty()) == 0 { Ok(()) } else { self.tracked_value(inst) }
    }

    fn tracked_value(&mut self, inst: &Instruction) -> Result<(), String> {
        let (index, ty) = (self.index, inst.ty());
        let pointer = index.pointer(ty);
        if let Some(chain) = Chain::of(inst) {
            if let Some((base, result)) =
                index.pointer_of(chain.base).zip(pointer).filter(|(base, result)| base.class != result.class)
            {
                return Err(format!("an access chain into {:?} memory is declared as {:?}", base.class, result.class));
            }
            return if chain.element.is_some() || inst.op().is_constant() { self.varies(ty) } else { Ok(()) };
        }
        match (inst.op(), pointer) {
            (Op::Variable | Op::FunctionParameter, Some(pointer)) => {
                if needs_twin(index, self.rules, &self.laid_out, pointer.class, pointer.pointee)
                    && (inst.is_variable() || pointer.class != StorageClass::Workgroup)
                {
                    return Err(format!("a {:?} variable cannot have a type with explicit layout", pointer.class));
                }
                inst.initializer().map_or(Ok(()), |initializer| self.same(initializer, pointer.pointee))?;
                if self.with_pointers.contains(pointer.pointee) { self.varies(pointer.pointee) } else { Ok(()) }
            }
            (Op::Phi, _) => {
                self.varies(ty).and_then(|()| inst.incoming().try_for_each(|(value, _)| self.same(value, ty)))
            }
            (Op::Select, _) => {
                self.varies(ty).and_then(|()| inst.ids_from(1).try_for_each(|value| self.same(value, ty)))
            }
            (Op::CopyObject, _) => self.same(inst.id_at(0), ty),
            (Op::Load, _) if self.with_pointers.contains(ty) => self.varies(ty),
            (Op::Load, _) => match index.pointer_of(inst.id_at(0)) {
                Some(address) if !holds_descriptors(address.class) => self.varies(ty),
                _ => Ok(()),
            },
            (Op::CompositeConstruct, _) => self.varies(ty).and_then(|()| {
                (0..)
                    .zip(inst.ids_from(0))
                    .try_for_each(|(part, value)| self.same(value, index.part(ty, part).unwrap_or(0)))
            }),
            (Op::CompositeInsert, _) => self.varies(ty),
            (op, Some(_)) if is_cast(op) && self.rules.is_strict() => Err("the target cannot cast a pointer".into()),
            (Op::Function | Op::FunctionCall | Op::ConstantNull, Some(_)) => self.varies(ty),
            (Op::CompositeExtract, Some(_)) => self.varies(ty),
            (_, None) if self.with_pointers.contains(ty) => self.varies(ty),
            _ => Ok(()),
        }
    }
}
