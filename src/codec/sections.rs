//! Files instructions under their sections. Nothing is moved: what is out of order is refused.

use super::structure::declares_type;
use crate::diag::{Diagnostic, Result};
use crate::ir::{Anchor, Block, Function, FunctionExt, Instruction, InstructionExt, Module, Op};
use rspirv::dr;
use rspirv::grammar::reflect::is_block_terminator;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Capabilities,
    Extensions,
    Imports,
    MemoryModel,
    EntryPoints,
    ExecutionModes,
    Sources,
    Names,
    Processes,
    Annotations,
    Globals,
    Functions,
}

/// The section of an instruction that cannot be in a function.
fn section_of(op: Op) -> Option<Section> {
    Some(match op {
        Op::Capability | Op::ConditionalCapabilityINTEL => Section::Capabilities,
        Op::Extension | Op::ConditionalExtensionINTEL => Section::Extensions,
        Op::ExtInstImport => Section::Imports,
        Op::MemoryModel => Section::MemoryModel,
        Op::EntryPoint | Op::SamplerImageAddressingModeNV => Section::EntryPoints,
        Op::ExecutionMode | Op::ExecutionModeId => Section::ExecutionModes,
        Op::String | Op::Source | Op::SourceContinued | Op::SourceExtension => Section::Sources,
        Op::Name | Op::MemberName => Section::Names,
        Op::ModuleProcessed => Section::Processes,
        _ if op.is_annotation() => Section::Annotations,
        _ if op.is_type() || op.is_constant() => Section::Globals,
        _ => return None,
    })
}

fn may_be_global(inst: &Instruction) -> bool {
    let is_vendors = ["INTEL", "AMDX", "ARM"].iter().any(|vendor| inst.class.opname.ends_with(vendor));
    let is_unclassed = declares_type(inst) || matches!(inst.op(), Op::Undef | Op::ConstantPipeStorage);
    inst.is_variable() || inst.is_line() || inst.is_extended() || is_unclassed || is_vendors
}

fn misplaced(why: &str) -> Diagnostic {
    Diagnostic::bad_input("misplaced", format!("an instruction is out of place: {why}"))
}

pub struct Sections {
    module: Module,
    section: Section,
    function: Option<Function>,
    /// The label of the open block.
    label: Option<Instruction>,
    /// The open block's instructions, or between blocks the asides that await an anchor.
    pending: Vec<Instruction>,
}

impl Sections {
    pub fn new(header: dr::ModuleHeader) -> Self {
        let module = Module { header, sections: dr::Module::new(), asides: Default::default() };
        Self { module, section: Section::Capabilities, function: None, label: None, pending: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, inst: Instruction) -> Result<()> {
        let Some(function) = &mut self.function else { return self.push_outside_functions(inst) };
        let op = inst.op();
        if self.label.is_some() {
            if matches!(op, Op::Label | Op::Function | Op::FunctionParameter | Op::FunctionEnd) {
                return Err(misplaced("the block before it has no terminator"));
            }
            if section_of(op).is_some() {
                return Err(misplaced("it cannot be in a function"));
            }
            self.pending.push(inst);
            if is_block_terminator(op) {
                // Many functions have one block, or one parameter, and the first growth would make room for four.
                function.blocks.reserve_exact(function.blocks.is_empty().into());
                // Draining gives each block an exact allocation and keeps the scratch space.
                function
                    .blocks
                    .push(Block { label: self.label.take(), instructions: self.pending.drain(..).collect() });
            }
            return Ok(());
        }
        let anchor = if op == Op::FunctionEnd { Anchor::EndOf(function.id()) } else { Anchor::Before(inst.id()) };
        match op {
            Op::Line | Op::NoLine | Op::ExtInst => {
                self.pending.push(inst);
                return Ok(());
            }
            Op::FunctionParameter if function.blocks.is_empty() => {
                function.parameters.reserve_exact(function.parameters.is_empty().into());
                function.parameters.push(inst)
            }
            Op::Label => self.label = Some(inst),
            Op::FunctionEnd => {
                function.end = Some(inst);
                self.module.functions.extend(self.function.take());
            }
            _ => return Err(misplaced("it is outside any block")),
        }
        self.anchor(anchor);
        Ok(())
    }

    fn push_outside_functions(&mut self, inst: Instruction) -> Result<()> {
        if inst.op() == Op::Function {
            self.section = Section::Functions;
            self.anchor(Anchor::Before(inst.id()));
            self.function = Some(Function { def: Some(inst), ..Function::default() });
            return Ok(());
        }
        let section = match section_of(inst.op()) {
            Some(section) => section,
            None if self.section == Section::Functions && (inst.is_line() || inst.is_extended()) => Section::Functions,
            None if may_be_global(&inst) => Section::Globals,
            None => return Err(misplaced("it is outside any function")),
        };
        if section < self.section {
            return Err(misplaced(&format!("it belongs under {section:?}, before {:?}", self.section)));
        }
        self.section = section;
        let module = &mut self.module;
        match section {
            Section::Capabilities => module.capabilities.push(inst),
            Section::Extensions => module.extensions.push(inst),
            Section::Imports => module.ext_inst_imports.push(inst),
            Section::MemoryModel if module.memory_model.is_some() => {
                return Err(misplaced("the module has a memory model already"));
            }
            Section::MemoryModel => module.memory_model = Some(inst),
            Section::EntryPoints => module.entry_points.push(inst),
            Section::ExecutionModes => module.execution_modes.push(inst),
            Section::Sources => module.debug_string_source.push(inst),
            Section::Names => module.debug_names.push(inst),
            Section::Processes => module.debug_module_processed.push(inst),
            Section::Annotations => module.annotations.push(inst),
            Section::Globals => module.types_global_values.push(inst),
            Section::Functions => self.pending.push(inst),
        }
        Ok(())
    }

    fn anchor(&mut self, anchor: Anchor) {
        if !self.pending.is_empty() {
            self.module.asides.entry(anchor).or_default().append(&mut self.pending);
        }
    }

    pub fn finish(mut self) -> Result<Module> {
        if self.function.is_some() {
            return Err(Diagnostic::bad_input("truncated", "the module is truncated: it ends inside a function"));
        }
        if self.module.memory_model.is_none() {
            return Err(Diagnostic::bad_input("truncated", "the module is incomplete: it has no OpMemoryModel"));
        }
        self.anchor(Anchor::End);
        Ok(self.module)
    }
}
