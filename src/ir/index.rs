//! Definitions, decorations and names by id. It borrows the module, so it cannot go stale.

use super::defs::integer_of;
use super::id_map::IdLists;
use super::instruction::CORE_OPCODES;
use super::{
    Decoration, Defs, Function, FunctionExt, Id, IdMap, Instruction, InstructionExt, Module, Op, Operand, Pointer,
    instruction,
};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;

pub struct Index<'m> {
    pub module: &'m Module,
    /// [`Module::instruction_count`], without the walk.
    pub size: usize,
    /// [`Module::is_kernel`] and [`Module::is_structured`], without the search.
    pub is_kernel: bool,
    pub is_structured: bool,
    function_sizes: Vec<usize>,
    defs: IdMap<Definition<'m>>,
    pointers: IdMap<Option<Pointer>>,
    /// The integer constants, which every access chain asks about, and their numbers from 1.
    integers: Vec<u64>,
    integer_numbers: IdMap<u32>,
    /// The functions, numbered from 1.
    positions: IdMap<u32>,
    locals: Vec<(usize, &'m Instruction)>,
    /// Of the opcodes before `OpEnqueueKernel`, only a call takes a function.
    callers: Vec<(usize, &'m Instruction)>,
    /// Those in functions, each once.
    opcodes: Vec<Op>,
    decorations: OnceCell<IdLists<Applied<'m>>>,
    names: OnceCell<IdLists<&'m Instruction>>,
    /// Each function's first `OpEntryPoint`.
    entries: OnceCell<FxHashMap<Id, &'m Instruction>>,
}

/// An instruction, and what is asked of it so often that following the reference would cost more than the copy.
#[derive(Clone, Copy)]
struct Definition<'m> {
    inst: Option<&'m Instruction>,
    op: Op,
    ty: Id,
}

impl Default for Definition<'_> {
    fn default() -> Self {
        Self { inst: None, op: Op::Nop, ty: 0 }
    }
}

/// A decoration as it applies to one id, directly or through a group.
#[derive(Clone, Copy)]
pub struct Applied<'m> {
    inst: &'m Instruction,
    pub member: Option<u32>,
    pub decoration: Decoration,
}

impl<'m> Applied<'m> {
    /// The operands after the decoration.
    pub fn arguments(&self) -> &'m [Operand] {
        let position = self.inst.operands.iter().position(|operand| matches!(operand, Operand::Decoration(_)));
        &self.inst.operands[position.map_or(0, |at| at + 1)..]
    }

    pub fn literal(&self) -> Option<u32> {
        match self.arguments().first()? {
            Operand::LiteralBit32(value) => Some(*value),
            _ => None,
        }
    }

    /// The instruction that applies the same decoration to `target`.
    pub fn on(&self, target: Id) -> Instruction {
        let op = match (self.inst.op(), self.member) {
            (Op::Decorate, Some(_)) => Op::MemberDecorate,
            (Op::DecorateString, Some(_)) => Op::MemberDecorateString,
            (op, _) => op,
        };
        let head = [
            Some(Operand::IdRef(target)),
            self.member.map(Operand::LiteralBit32),
            Some(Operand::Decoration(self.decoration)),
        ];
        instruction(op, None, None, head.into_iter().flatten().chain(self.arguments().iter().cloned()).collect())
    }

    pub fn is_layout(&self) -> bool {
        use Decoration::*;
        matches!(self.decoration, Offset | ArrayStride | MatrixStride | RowMajor | ColMajor | Block | BufferBlock)
    }
}

impl Defs for Index<'_> {
    #[inline]
    fn def(&self, id: Id) -> Option<&Instruction> {
        self.defs[id].inst
    }

    #[inline]
    fn op_of(&self, id: Id) -> Op {
        self.defs[id].op
    }

    #[inline]
    fn type_of(&self, id: Id) -> Id {
        self.defs[id].ty
    }

    #[inline]
    fn pointer(&self, ty: Id) -> Option<Pointer> {
        self.pointers[ty]
    }

    #[inline(always)]
    fn integer(&self, id: Id) -> Option<u64> {
        self.integers.get((self.integer_numbers[id] as usize).wrapping_sub(1)).copied()
    }
}

impl<'m> Index<'m> {
    pub fn new(module: &'m Module) -> Self {
        let (mut defs, mut positions) = (IdMap::new(module.header.bound), IdMap::new(module.header.bound));
        let (mut locals, mut callers, mut opcodes) = (Vec::new(), Vec::new(), Vec::new());
        let mut core_opcodes = [None; CORE_OPCODES];
        let mut define = |inst: &'m Instruction| {
            inst.result_id.inspect(|&id| defs[id] = Definition { inst: Some(inst), op: inst.op(), ty: inst.ty() })
        };
        module.global_inst_iter().chain(module.asides.values().flatten()).for_each(|inst| _ = define(inst));
        let mut function_sizes = Vec::with_capacity(module.functions.len());
        for (position, function) in module.functions.iter().enumerate() {
            function_sizes.push(function.size());
            positions[function.id()] = position as u32 + 1;
            function.for_each(|inst| {
                define(inst);
                let op = inst.op();
                match core_opcodes.get_mut(op as usize) {
                    Some(seen) => *seen = Some(op),
                    None => opcodes.extend((!opcodes.contains(&op)).then_some(op)),
                }
                if inst.is_variable() {
                    locals.push((position, inst));
                } else if inst.op() == Op::FunctionCall || inst.op() as u32 >= Op::EnqueueKernel as u32 {
                    callers.push((position, inst));
                }
            });
        }
        opcodes.extend(core_opcodes.into_iter().flatten());
        let mut pointers = IdMap::default();
        for ty in module.types_global_values.iter().filter(|inst| inst.op() == Op::TypePointer) {
            pointers[ty.id()] = Pointer::declared_by(ty);
        }
        let (decorations, names, entries) = Default::default();
        let size = module.types_global_values.len() + function_sizes.iter().sum::<usize>();
        let mut index = Self {
            module,
            integers: Vec::new(),
            integer_numbers: IdMap::default(),
            size,
            is_kernel: module.is_kernel(),
            is_structured: module.is_structured(),
            function_sizes,
            defs,
            pointers,
            positions,
            locals,
            callers,
            opcodes,
            decorations,
            names,
            entries,
        };
        for inst in &module.types_global_values {
            if let Some(bits) = integer_of(&index, inst) {
                index.integers.push(bits);
                index.integer_numbers[inst.id()] = index.integers.len() as u32;
            }
        }
        index
    }

    /// Whether a function has an instruction whose opcode is picked. It takes no scan.
    pub fn has_opcode(&self, picks: impl Fn(Op) -> bool) -> bool {
        self.opcodes.iter().any(|&op| picks(op))
    }

    /// The instructions in functions whose opcodes are picked. If there are none, it takes no scan.
    pub fn code_with(&self, picks: impl Fn(Op) -> bool) -> impl Iterator<Item = &'m Instruction> {
        let functions = if self.has_opcode(&picks) { &self.module.functions[..] } else { &[] };
        functions.iter().flat_map(FunctionExt::body).filter(move |inst| picks(inst.op()))
    }

    /// The variables in functions, each with its function's position.
    pub fn locals(&self) -> impl Iterator<Item = (usize, &'m Instruction)> {
        self.locals.iter().copied()
    }

    /// The instructions that may take a function, each with the position of its own.
    pub fn possible_calls(&self) -> impl Iterator<Item = (usize, &'m Instruction)> {
        self.callers.iter().copied()
    }

    pub fn calls(&self) -> impl Iterator<Item = (usize, &'m Instruction)> {
        self.possible_calls().filter(|(_, inst)| inst.op() == Op::FunctionCall)
    }

    /// Like [`Defs::def`], but outliving this borrow.
    pub fn get(&self, id: Id) -> Option<&'m Instruction> {
        self.defs[id].inst
    }

    /// A function's position in the module.
    pub fn position(&self, function: Id) -> Option<usize> {
        (self.positions[function] as usize).checked_sub(1)
    }

    pub fn function_size(&self, position: usize) -> usize {
        self.function_sizes[position]
    }

    pub fn function(&self, id: Id) -> Option<&'m Function> {
        self.position(id).map(|position| &self.module.functions[position])
    }

    /// The module-scope variables.
    pub fn globals(&self) -> impl Iterator<Item = &'m Instruction> + use<'m> {
        self.module.types_global_values.iter().filter(|inst| inst.is_variable())
    }

    #[inline(always)]
    pub fn decorations(&self, id: Id) -> &[Applied<'m>] {
        self.decorations.get_or_init(|| collect_decorations(self.module)).get(id)
    }

    /// The decorations of one member, or with `None` of the id as a whole.
    #[inline]
    pub fn decorations_of(&self, id: Id, member: Option<u32>) -> &[Applied<'m>] {
        let all = self.decorations(id);
        if all.is_empty() {
            return all;
        }
        &all[all.partition_point(|applied| applied.member < member)
            ..all.partition_point(|applied| applied.member <= member)]
    }

    #[inline]
    pub fn decoration(&self, id: Id, member: Option<u32>, decoration: Decoration) -> Option<Applied<'m>> {
        let all = self.decorations(id);
        let first = all.partition_point(|applied| (applied.member, applied.decoration) < (member, decoration));
        all.get(first).filter(|applied| (applied.member, applied.decoration) == (member, decoration)).copied()
    }

    #[inline(always)]
    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        !self.decorations(id).is_empty() && self.decoration(id, None, decoration).is_some()
    }

    pub fn literal(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decoration(id, None, decoration)?.literal()
    }

    pub fn built_in(&self, id: Id) -> Option<spirv::BuiltIn> {
        match self.decoration(id, None, Decoration::BuiltIn)?.arguments() {
            [Operand::BuiltIn(built_in)] => Some(*built_in),
            _ => None,
        }
    }

    pub fn linkage(&self, id: Id) -> Option<spirv::LinkageType> {
        match self.decoration(id, None, Decoration::LinkageAttributes)?.arguments().last()? {
            Operand::LinkageType(linkage) => Some(*linkage),
            _ => None,
        }
    }

    /// Whether a pointer parameter stands for a copy of what it points to.
    pub fn is_by_value(&self, parameter: Id) -> bool {
        self.decorations(parameter).iter().any(|applied| {
            applied.arguments() == [Operand::FunctionParameterAttribute(spirv::FunctionParameterAttribute::ByVal)]
        })
    }

    /// The `OpName` and `OpMemberName` instructions for an id.
    pub fn names(&self, id: Id) -> &[&'m Instruction] {
        let collect = || {
            let mut names: Vec<_> = self.module.debug_names.iter().map(|inst| (inst.id_at(0), inst)).collect();
            names.sort_by_key(|&(id, _)| id);
            IdLists::of_sorted(names)
        };
        self.names.get_or_init(collect).get(id)
    }

    /// An id's name, or failing that the name that it is linked by.
    pub fn name(&self, id: Id) -> Option<String> {
        let given = self.names(id).iter().find(|inst| inst.op() == Op::Name).map(|inst| inst.text_at(1));
        given.map(String::from).or_else(|| self.link_name(id)).filter(|name| !name.is_empty())
    }

    pub fn entry_name(&self, function: Id) -> Option<String> {
        let collect = || self.module.entry_points.iter().rev().map(|entry| (entry.id_at(1), entry)).collect();
        Some(self.entries.get_or_init(collect).get(&function)?.text_at(2).into())
    }

    pub fn link_name(&self, id: Id) -> Option<String> {
        Some(self.decoration(id, None, Decoration::LinkageAttributes)?.inst.text_at(2).into())
    }
}

fn collect_decorations(module: &Module) -> IdLists<Applied<'_>> {
    let sort = |all: &mut Vec<(Id, Applied)>| {
        all.sort_by_key(|(target, applied)| (*target, applied.member, applied.decoration))
    };
    let mut all = Vec::with_capacity(module.annotations.len());
    all.extend(module.annotations.iter().filter_map(|inst| {
        Some((inst.id_at(0), Applied { inst, member: inst.literal_at(1), decoration: inst.decoration()? }))
    }));
    sort(&mut all);
    let mut through_groups = Vec::new();
    for inst in
        module.annotations.iter().filter(|inst| matches!(inst.op(), Op::GroupDecorate | Op::GroupMemberDecorate))
    {
        let group = &all
            [all.partition_point(|pair| pair.0 < inst.id_at(0))..all.partition_point(|pair| pair.0 <= inst.id_at(0))];
        for (at, target) in (1..inst.operands.len()).map(|at| (at, inst.id_at(at))).filter(|&(_, target)| target != 0) {
            let member = inst.literal_at(at + 1);
            through_groups.extend(group.iter().map(|(_, applied)| (target, Applied { member, ..*applied })));
        }
    }
    if !through_groups.is_empty() {
        all.append(&mut through_groups);
        sort(&mut all);
    }
    IdLists::of_sorted(all)
}
