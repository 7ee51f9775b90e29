//! rspirv's module, plus the instructions that it has no place for.

use super::{Block, Capability, Function, Id, Instruction, InstructionExt, Op, Operand};
use rspirv::dr;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, DerefMut};

/// The minor version of SPIR-V 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u8);

impl Version {
    pub const LATEST: Self = Self(6);
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

/// Where an aside stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Anchor {
    /// Before the function, parameter or label with this id.
    Before(Id),
    /// Before this function's `OpFunctionEnd`.
    EndOf(Id),
    /// After the last function.
    End,
}

#[derive(Clone, Debug)]
pub struct Module {
    pub header: dr::ModuleHeader,
    /// Everything but the header, which is always `None` in here.
    pub sections: dr::Module,
    /// Line and non-semantic instructions that lie between functions or blocks.
    pub asides: BTreeMap<Anchor, Vec<Instruction>>,
}

impl Deref for Module {
    type Target = dr::Module;

    fn deref(&self) -> &dr::Module {
        &self.sections
    }
}

impl DerefMut for Module {
    fn deref_mut(&mut self) -> &mut dr::Module {
        &mut self.sections
    }
}

impl Module {
    pub fn version(&self) -> Version {
        Version(self.header.version().1)
    }

    pub fn declares(&self, capability: Capability) -> bool {
        self.capabilities.iter().any(|inst| inst.operands.first() == Some(&Operand::Capability(capability)))
    }

    /// Other capabilities imply `Kernel`, so the memory model counts too.
    pub fn is_kernel(&self) -> bool {
        let model = self.memory_model.as_ref().and_then(|inst| inst.operands.get(1));
        self.declares(Capability::Kernel) || model == Some(&Operand::MemoryModel(spirv::MemoryModel::OpenCL))
    }

    /// Whether branches need merge blocks. They do in a kernel too, if it declares or implies `Shader`.
    pub fn is_structured(&self) -> bool {
        fn implies_shader(capability: &Operand) -> bool {
            *capability == Operand::Capability(Capability::Shader)
                || capability.required_capabilities().into_iter().any(|next| implies_shader(&Operand::Capability(next)))
        }
        !self.is_kernel() || self.capabilities.iter().flat_map(|inst| &inst.operands).any(implies_shader)
    }

    pub fn has_vulkan_memory_model(&self) -> bool {
        let model = self.memory_model.as_ref().and_then(|inst| inst.operands.get(1));
        model == Some(&Operand::MemoryModel(spirv::MemoryModel::Vulkan))
    }

    /// The width of a pointer in bits, under physical addressing.
    pub fn pointer_bits(&self) -> Option<u32> {
        match self.memory_model.as_ref()?.operands.first()? {
            Operand::AddressingModel(spirv::AddressingModel::Physical32) => Some(32),
            Operand::AddressingModel(spirv::AddressingModel::Physical64) => Some(64),
            _ => None,
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Instruction> {
        self.entry_points.iter().filter(|inst| inst.op() == Op::EntryPoint)
    }

    pub fn is_library(&self) -> bool {
        self.entries().next().is_none()
    }

    /// Visits every instruction: the globals, the functions, then the asides.
    pub fn for_each<'m>(&'m self, mut visit: impl FnMut(&'m Instruction)) {
        self.global_inst_iter().for_each(&mut visit);
        for function in &self.functions {
            function.for_each(&mut visit);
        }
        self.asides.values().flatten().for_each(visit);
    }

    pub fn for_each_mut(&mut self, mut visit: impl FnMut(&mut Instruction)) {
        self.sections.global_inst_iter_mut().for_each(&mut visit);
        for function in &mut self.sections.functions {
            function.for_each_mut(&mut visit);
        }
        self.asides.values_mut().flatten().for_each(visit);
    }

    pub fn for_each_outside_functions(&mut self, visit: impl FnMut(&mut Instruction)) {
        self.sections.global_inst_iter_mut().chain(self.asides.values_mut().flatten()).for_each(visit);
    }

    pub fn instruction_count(&self) -> usize {
        self.types_global_values.len() + self.functions.iter().map(FunctionExt::size).sum::<usize>()
    }

    /// Replaces the functions. Non-semantic instructions before one that goes move on to the next.
    pub fn replace_functions(&mut self, replace: impl FnOnce(Vec<Function>) -> Vec<Function>) {
        let old = self.functions.iter().take_while(|_| !self.asides.is_empty()).map(FunctionExt::id).collect();
        self.sections.functions = replace(std::mem::take(&mut self.sections.functions));
        self.rehome_asides(old);
    }

    pub fn retain_functions(&mut self, keep: impl FnMut(&Function) -> bool) {
        self.replace_functions(|functions| functions.into_iter().filter(keep).collect());
    }

    fn rehome_asides(&mut self, old_functions: Vec<Id>) {
        if self.asides.is_empty() {
            return;
        }
        let headers = self
            .functions
            .iter()
            .flat_map(|f| f.def.iter().chain(&f.parameters).chain(f.blocks.iter().flat_map(|b| &b.label)));
        let anchors: FxHashSet<Id> = headers.map(InstructionExt::id).collect();
        let mut homeless = Vec::new();
        for anchor in old_functions.into_iter().map(Anchor::Before).chain([Anchor::End]) {
            homeless.extend(self.asides.remove(&anchor).unwrap_or_default());
            if matches!(anchor, Anchor::Before(id) if !anchors.contains(&id)) {
                homeless.retain(InstructionExt::is_extended);
            } else if !homeless.is_empty() {
                self.asides.insert(anchor, std::mem::take(&mut homeless));
            }
        }
        self.asides.retain(|anchor, _| match anchor {
            Anchor::Before(id) | Anchor::EndOf(id) => anchors.contains(id),
            Anchor::End => true,
        });
    }
}

pub trait FunctionExt {
    fn id(&self) -> Id;
    fn return_type(&self) -> Id;
    fn is_never_inlined(&self) -> bool;
    /// The instructions in its blocks, without the labels.
    fn body(&self) -> impl Iterator<Item = &Instruction>;
    fn size(&self) -> usize;
    /// Visits every instruction, in loops that cost a third of rspirv's iterators.
    fn for_each<'m>(&'m self, visit: impl FnMut(&'m Instruction));
    fn for_each_mut(&mut self, visit: impl FnMut(&mut Instruction));
}

impl FunctionExt for Function {
    fn id(&self) -> Id {
        self.def_id().unwrap_or(0)
    }

    fn return_type(&self) -> Id {
        self.def.as_ref().map_or(0, InstructionExt::ty)
    }

    fn is_never_inlined(&self) -> bool {
        let control = self.def.as_ref().and_then(|def| def.operands.first());
        matches!(control, Some(Operand::FunctionControl(control)) if control.contains(spirv::FunctionControl::DONT_INLINE))
    }

    fn body(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    fn size(&self) -> usize {
        2 + self.parameters.len() + self.blocks.iter().map(|block| 1 + block.instructions.len()).sum::<usize>()
    }

    #[inline]
    fn for_each<'m>(&'m self, mut visit: impl FnMut(&'m Instruction)) {
        let mut visit_all = |run: &'m [Instruction]| run.iter().for_each(&mut visit);
        visit_all(self.def.as_slice());
        visit_all(&self.parameters);
        for block in &self.blocks {
            visit_all(block.label.as_slice());
            visit_all(&block.instructions);
        }
        visit_all(self.end.as_slice());
    }

    #[inline]
    fn for_each_mut(&mut self, mut visit: impl FnMut(&mut Instruction)) {
        let mut visit_all = |run: &mut [Instruction]| run.iter_mut().for_each(&mut visit);
        visit_all(self.def.as_mut_slice());
        visit_all(&mut self.parameters);
        for block in &mut self.blocks {
            visit_all(block.label.as_mut_slice());
            visit_all(&mut block.instructions);
        }
        visit_all(self.end.as_mut_slice());
    }
}

/// The blocks that a block's terminator can go to.
pub fn successors(block: &Block) -> impl Iterator<Item = Id> {
    block.instructions.last().into_iter().flat_map(InstructionExt::successors)
}

/// The labels of the blocks that can run.
pub fn reachable_blocks(function: &Function) -> FxHashSet<Id> {
    let mut unvisited: FxHashMap<Id, &Block> = function.blocks.iter().map(|block| (block.id(), block)).collect();
    let (mut reached, mut pending) = (FxHashSet::default(), Vec::from_iter(function.blocks.first().map(BlockExt::id)));
    while let Some(label) = pending.pop() {
        reached.insert(label);
        pending.extend(unvisited.remove(&label).into_iter().flat_map(successors));
    }
    reached
}

pub trait BlockExt {
    fn id(&self) -> Id;
    /// Where ordinary instructions may start: after the last variable or phi.
    fn start(&self) -> usize;
}

impl BlockExt for Block {
    fn id(&self) -> Id {
        self.label_id().unwrap_or(0)
    }

    fn start(&self) -> usize {
        self.instructions.iter().rposition(|inst| inst.is_variable() || inst.op() == Op::Phi).map_or(0, |last| last + 1)
    }
}
