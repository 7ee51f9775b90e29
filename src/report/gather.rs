//! Works the report out from a module.

use super::source::Sources;
use super::{Emulated, EntryPoint, Function, Report, Size, Storage, Variable};
use crate::analysis::layout::Layout;
use crate::analysis::variables::{
    self, Callers, Footprint, GroupSize, GroupSizes, Reach, Targets, Usage, named_globals, usages,
};
use crate::diag::{Diagnostic, Result};
use crate::ir::{
    self, Defs, ExtSet, FunctionExt, Id, Index, Instruction, InstructionExt, Module, Op, StorageClass, Type,
};
use crate::limits;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

struct Gatherer<'a, 'm> {
    index: &'a Index<'m>,
    layout: Layout,
    sources: Sources<'a, 'm>,
    usages: FxHashMap<Id, Usage>,
    callers: Callers,
    /// By function: the Private and Workgroup variables that it names.
    named: Vec<Vec<Id>>,
}

fn storage_of(inst: &Instruction) -> Option<Storage> {
    match inst.class_at(0).filter(|_| inst.is_variable())? {
        StorageClass::Function => Some(Storage::Function),
        StorageClass::Private => Some(Storage::Private),
        StorageClass::Workgroup => Some(Storage::Workgroup),
        _ => None,
    }
}

pub fn of(module: &Module) -> Result<Report> {
    let index = &Index::new(module);
    let callers = Callers::new(index, false)?;
    let usages = usages(index, &Targets::solve(index, &callers)?);
    let gatherer = Gatherer {
        index,
        layout: Layout::new(index),
        sources: Sources::new(index),
        usages,
        callers,
        named: named_globals(index, |inst| storage_of(inst).is_some()),
    };
    let mut functions = gatherer.functions();
    let mut entry_points = gatherer.entry_points(&functions)?;
    let mut has_body = module.functions.iter().map(|function| !function.blocks.is_empty());
    functions.retain(|_| has_body.next().unwrap_or(false));
    functions.sort_by_key(|function| (Reverse(function.stack.bytes), !function.needs_private_memory));
    entry_points.sort_by_key(|entry| Reverse((entry.private.bytes, entry.workgroup.bytes)));
    let globals = gatherer.variables(index.globals().filter_map(|inst| Some((inst, storage_of(inst)?))));
    Ok(Report { entry_points, functions, globals })
}

impl Gatherer<'_, '_> {
    fn size(&self, variable: Id) -> Size {
        match self.layout.size(variables::content_type(self.index, variable)) {
            Some(size) => Size { bytes: size.bytes, specialized: size.specialized, incomplete: false },
            None => Size { incomplete: true, ..Size::default() },
        }
    }

    fn name(&self, id: Id) -> String {
        self.sources.name(id).or_else(|| self.index.entry_name(id)).unwrap_or_else(|| format!("%{id}"))
    }

    fn variables<'m>(&self, declared: impl Iterator<Item = (&'m Instruction, Storage)>) -> Vec<Variable> {
        let describe = |(inst, storage): (&Instruction, Storage)| {
            let (id, usage) = (inst.id(), self.usages.get(&inst.id()).copied().unwrap_or_default());
            Variable {
                id,
                name: self.name(id),
                type_name: self.index.type_name(variables::content_type(self.index, id)),
                storage,
                size: self.size(id),
                line: self.sources.line(id),
                indexed_dynamically: usage.dynamic,
                escapes: usage.escapes,
                accessed_as_struct: usage.whole_struct || storage == Storage::ByValue,
            }
        };
        let mut variables: Vec<_> = declared.map(describe).collect();
        variables.sort_by_key(|variable| Reverse(variable.size.bytes));
        variables
    }

    fn is_private(&self, variable: Id) -> bool {
        self.index.def(variable).and_then(storage_of) != Some(Storage::Workgroup)
    }

    /// In the module's order.
    fn functions(&self) -> Vec<Function> {
        let all = self.index.module.functions.iter().enumerate();
        let mut functions: Vec<Function> = all.map(|(at, function)| self.function(at, function)).collect();
        for &at in &self.callers.bottom_up {
            let callees = || self.callers.calls.callees[at].iter().map(|&callee| &functions[callee]);
            let needy: Vec<Id> =
                callees().filter(|callee| callee.needs_private_memory).map(|callee| callee.id).collect();
            let deepest = callees().min_by_key(|callee| Reverse(callee.stack.bytes));
            let deepest = deepest.filter(|callee| callee.stack.bytes > 0).map(|callee| (callee.id, callee.stack.bytes));
            // Under other specialization constants, any other chain may be the deepest.
            let below = Size { bytes: deepest.map_or(0, |(_, bytes)| bytes), ..callees().map(|f| f.stack).sum() };
            let function = &mut functions[at];
            function.needs_private_memory |= !needy.is_empty();
            (function.stack, function.needy_callees) = (function.frame + below, needy);
            function.deepest_callee = deepest.map(|(id, _)| id);
        }
        functions
    }

    /// Without what its callees add.
    fn function(&self, at: usize, function: &ir::Function) -> Function {
        let index = self.index;
        // A kernel's own arguments are not copied by any caller in the module.
        let by_value = (function.parameters.iter())
            .filter(|inst| !self.callers.calls.is_entry_point[at] && index.is_by_value(inst.id()))
            .map(|inst| (inst, Storage::ByValue));
        let locals = function.body().filter(|inst| inst.is_variable()).map(|inst| (inst, Storage::Function));
        let variables = self.variables(by_value.chain(locals));
        let mut emulated: Vec<_> = function.body().filter_map(|inst| emulation(index, inst)).collect();
        emulated.sort_unstable();
        emulated.dedup();
        let private_globals: Vec<Id> = self.named[at].iter().copied().filter(|&id| self.is_private(id)).collect();
        Function {
            id: function.id(),
            name: self.name(function.id()),
            exported: index.linkage(function.id()).is_some(),
            needs_private_memory: !(variables.is_empty() && emulated.is_empty() && private_globals.is_empty()),
            frame: variables.iter().map(|variable| variable.size).sum(),
            stack: Size::default(),
            deepest_callee: None,
            variables,
            private_globals,
            emulated,
            needy_callees: Vec::new(),
        }
    }

    fn entry_points(&self, functions: &[Function]) -> Result<Vec<EntryPoint>> {
        let index = self.index;
        let (mut reach, sizes) = (Reach::new(index, &self.callers, self.named.clone()), GroupSizes::new(index));
        let mut links_left = limits::growth(index.size);
        let mut entry_points = Vec::new();
        for entry in index.module.entries() {
            let Some(at) = index.position(entry.id_at(1)) else { continue };
            let globals = reach.below(at)?;
            let private_globals = globals.iter().filter(|&&id| self.is_private(id)).map(|&id| self.size(id)).sum();
            let shared = globals.iter().copied().filter(|&id| !self.is_private(id));
            let shared = Footprint::of(index, &self.layout, entry, shared);
            let below = |&id: &Id| functions[index.position(id)?].deepest_callee;
            let chain: Vec<Id> = std::iter::successors(Some(functions[at].id), below).collect();
            links_left = links_left
                .checked_sub(chain.len())
                .ok_or_else(|| Diagnostic::limit("the entry points' call chains are too long to list"))?;
            entry_points.push(EntryPoint {
                name: entry.text_at(2).into(),
                stage: entry.operands.first().map(ToString::to_string).unwrap_or_default(),
                group_size: if let GroupSize::Fixed(size) = sizes.of(entry) { Some(size) } else { None },
                private: functions[at].stack + private_globals,
                private_globals,
                stack: functions[at].stack,
                chain,
                workgroup: Size {
                    bytes: shared.bytes(),
                    specialized: shared.specialized,
                    incomplete: shared.incomplete,
                },
                globals,
            });
        }
        Ok(entry_points)
    }
}

fn emulation(index: &Index, inst: &Instruction) -> Option<Emulated> {
    use spirv::{GlslStd450Op as Glsl, OpenclStd100Op as OpenCl};
    let is_one_of = |numbers: &[u32]| inst.literal_at(1).is_some_and(|number| numbers.contains(&number));
    let operation = match (inst.op(), index.ext_set(inst)) {
        (Op::UDiv | Op::SDiv | Op::UMod | Op::SMod | Op::SRem, _) => Emulated::IntegerDivision,
        (Op::FDiv | Op::FMod | Op::FRem, _) => Emulated::FloatDivision,
        (_, Some(ExtSet::OpenCl)) if is_one_of(&[OpenCl::fmod as u32, OpenCl::remainder as u32]) => {
            Emulated::FloatDivision
        }
        (_, Some(ExtSet::OpenCl)) if is_one_of(&[OpenCl::sqrt as u32, OpenCl::rsqrt as u32]) => Emulated::SquareRoot,
        (_, Some(ExtSet::Glsl)) if is_one_of(&[Glsl::Sqrt as u32, Glsl::InverseSqrt as u32]) => Emulated::SquareRoot,
        _ => return None,
    };
    let scalar = index.part(inst.ty(), 0).unwrap_or(inst.ty());
    matches!(index.kind(scalar), Type::Int { bits: 64, .. } | Type::Float { bits: 64 }).then_some(operation)
}
