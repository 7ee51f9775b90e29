//! Building instructions and reading their operands.

use super::{Decoration, Id, Instruction, Op, Operand, StorageClass};
use rspirv::grammar;
use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

type Grammar = &'static grammar::Instruction<'static>;

/// Extensions' opcodes lie far apart above this, and most modules have none.
pub const CORE_OPCODES: usize = 512;

fn table(opcodes: Range<usize>) -> Vec<Option<Grammar>> {
    let mut table = vec![None; opcodes.len()];
    for class in grammar::INSTRUCTION_TABLE.iter().filter(|class| opcodes.contains(&(class.opcode as usize))) {
        table[class.opcode as usize - opcodes.start].get_or_insert(class);
    }
    table
}

/// The grammar of an opcode. rspirv's own lookup searches its whole table.
#[inline(always)]
pub fn grammar(opcode: u32) -> Option<Grammar> {
    static OF_CORE: LazyLock<Vec<Option<Grammar>>> = LazyLock::new(|| table(0..CORE_OPCODES));
    static OF_EXTENSIONS: LazyLock<Vec<Option<Grammar>>> = LazyLock::new(|| {
        let last = grammar::INSTRUCTION_TABLE.iter().map(|class| class.opcode as usize).max();
        table(CORE_OPCODES..last.map_or(CORE_OPCODES, |last| last + 1))
    });
    match (opcode as usize).checked_sub(CORE_OPCODES) {
        None => OF_CORE[opcode as usize],
        Some(above) => *OF_EXTENSIONS.get(above)?,
    }
}

#[inline(always)]
pub fn instruction(op: Op, result_type: Option<Id>, result_id: Option<Id>, operands: Vec<Operand>) -> Instruction {
    let class = grammar(op as u32).expect("every `Op` is in the grammar");
    Instruction { class, result_type, result_id, operands }
}

#[inline]
pub fn id_operands(ids: impl IntoIterator<Item = Id>) -> Vec<Operand> {
    ids.into_iter().map(Operand::IdRef).collect()
}

/// Operand access that cannot panic: what is absent reads as id 0, which nothing defines.
pub trait InstructionExt {
    fn op(&self) -> Op;
    fn id(&self) -> Id;
    fn ty(&self) -> Id;
    fn id_at(&self, position: usize) -> Id;
    fn literal_at(&self, position: usize) -> Option<u32>;
    fn class_at(&self, position: usize) -> Option<StorageClass>;
    /// The string that starts at `position`, with bytes that are not UTF-8 replaced.
    fn text_at(&self, position: usize) -> Cow<'_, str>;
    /// The ids among the operands from `position` on.
    fn ids_from(&self, position: usize) -> impl DoubleEndedIterator<Item = Id>;
    /// The result type and the id operands.
    fn uses(&self) -> impl Iterator<Item = Id>;
    fn uses_mut(&mut self) -> impl Iterator<Item = &mut Id>;
    /// The decoration that an annotation applies.
    fn decoration(&self) -> Option<Decoration>;
    /// The blocks that a terminator can go to.
    fn successors(&self) -> impl Iterator<Item = Id>;
    /// An `OpPhi`'s pairs of value and predecessor.
    fn incoming(&self) -> impl Iterator<Item = (Id, Id)>;
    /// The operation and its operands, looking through `OpSpecConstantOp`.
    fn operation(&self) -> (Op, &[Operand]);
    fn is_variable(&self) -> bool {
        matches!(self.op(), Op::Variable | Op::UntypedVariableKHR)
    }
    fn is_line(&self) -> bool {
        matches!(self.op(), Op::Line | Op::NoLine)
    }
    fn is_merge(&self) -> bool {
        matches!(self.op(), Op::SelectionMerge | Op::LoopMerge)
    }
    fn is_extended(&self) -> bool {
        matches!(self.op(), Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
    }
    fn is_atomic(&self) -> bool;
    /// A clone, at half the cost for the commonest operands.
    fn copied(&self) -> Instruction;
    /// A copy with another id at `position`.
    fn with_operand(&self, position: usize, id: Id) -> Instruction;
    fn retyped(self, ty: Id) -> Instruction;
    /// A variable's initializer.
    fn initializer(&self) -> Option<Id> {
        Some(self.id_at(if self.op() == Op::Variable { 1 } else { 2 })).filter(|&id| id != 0)
    }
}

impl InstructionExt for Instruction {
    #[inline]
    fn op(&self) -> Op {
        self.class.opcode
    }

    #[inline]
    fn id(&self) -> Id {
        self.result_id.unwrap_or(0)
    }

    #[inline]
    fn ty(&self) -> Id {
        self.result_type.unwrap_or(0)
    }

    #[inline]
    fn id_at(&self, position: usize) -> Id {
        self.operands.get(position).and_then(id_of).unwrap_or(0)
    }

    fn literal_at(&self, position: usize) -> Option<u32> {
        match self.operands.get(position)? {
            Operand::LiteralBit32(value) | Operand::LiteralExtInstInteger(value) => Some(*value),
            _ => None,
        }
    }

    fn class_at(&self, position: usize) -> Option<StorageClass> {
        match self.operands.get(position)? {
            Operand::StorageClass(class) => Some(*class),
            _ => None,
        }
    }

    fn text_at(&self, position: usize) -> Cow<'_, str> {
        if let Some(Operand::LiteralString(text)) = self.operands.get(position) {
            return Cow::Borrowed(text);
        }
        // The reader keeps as raw words any string that `String` would not give back unchanged.
        let words = (position..).map_while(|at| self.literal_at(at));
        let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect();
        Cow::Owned(String::from_utf8_lossy(&bytes).into_owned())
    }

    #[inline]
    fn ids_from(&self, position: usize) -> impl DoubleEndedIterator<Item = Id> {
        self.operands.get(position..).unwrap_or_default().iter().filter_map(id_of)
    }

    #[inline]
    fn uses(&self) -> impl Iterator<Item = Id> {
        self.result_type.into_iter().chain(self.ids_from(0))
    }

    #[inline]
    fn uses_mut(&mut self) -> impl Iterator<Item = &mut Id> {
        self.result_type.iter_mut().chain(self.operands.iter_mut().filter_map(Operand::id_ref_any_mut))
    }

    fn decoration(&self) -> Option<Decoration> {
        self.operands.iter().take(3).find_map(|operand| match operand {
            Operand::Decoration(decoration) => Some(*decoration),
            _ => None,
        })
    }

    fn successors(&self) -> impl Iterator<Item = Id> {
        self.ids_from(match self.op() {
            Op::Branch => 0,
            Op::BranchConditional | Op::Switch => 1,
            _ => usize::MAX,
        })
    }

    fn incoming(&self) -> impl Iterator<Item = (Id, Id)> {
        (0..self.operands.len() / 2).map(|pair| (self.id_at(2 * pair), self.id_at(2 * pair + 1)))
    }

    #[inline]
    fn operation(&self) -> (Op, &[Operand]) {
        // Operands lie elsewhere in memory, so the opcode is asked first.
        match self.operands.split_first().filter(|_| self.op() == Op::SpecConstantOp) {
            Some((Operand::LiteralSpecConstantOpInteger(op), rest)) => (*op, rest),
            _ => (self.op(), &self.operands),
        }
    }

    fn is_atomic(&self) -> bool {
        is_atomic(self.class)
    }

    #[inline(always)]
    fn copied(&self) -> Instruction {
        Instruction { operands: copy_operands(&self.operands), ..*self }
    }

    #[inline(always)]
    fn with_operand(&self, position: usize, id: Id) -> Instruction {
        let mut operands = copy_operands(&self.operands);
        operands.get_mut(position).and_then(Operand::id_ref_any_mut).into_iter().for_each(|old| *old = id);
        Instruction { operands, ..*self }
    }

    #[inline]
    fn retyped(self, ty: Id) -> Instruction {
        Instruction { result_type: Some(ty), ..self }
    }
}

/// Nearly all that functions hold is of these few forms, which take no loop.
fn copy_operands(operands: &[Operand]) -> Vec<Operand> {
    use Operand::{FunctionControl, IdRef, LiteralBit32, MemoryAccess};
    match *operands {
        [] => Vec::new(),
        [IdRef(a)] => vec![IdRef(a)],
        [IdRef(a), IdRef(b)] => vec![IdRef(a), IdRef(b)],
        [IdRef(a), IdRef(b), IdRef(c)] => vec![IdRef(a), IdRef(b), IdRef(c)],
        [IdRef(a), MemoryAccess(mask), LiteralBit32(n)] => vec![IdRef(a), MemoryAccess(mask), LiteralBit32(n)],
        [IdRef(a), IdRef(b), MemoryAccess(mask), LiteralBit32(n)] => {
            vec![IdRef(a), IdRef(b), MemoryAccess(mask), LiteralBit32(n)]
        }
        [FunctionControl(control), IdRef(ty)] => vec![FunctionControl(control), IdRef(ty)],
        [Operand::StorageClass(class)] => vec![Operand::StorageClass(class)],
        _ => operands.to_vec(),
    }
}

#[inline]
pub fn is_atomic(grammar: Grammar) -> bool {
    grammar.opcode as u32 >= Op::AtomicLoad as u32 && grammar.opname.starts_with("Atomic")
}

/// `Operand::id_ref_any`, where it can be inlined into the scans that every pass runs.
#[inline]
pub(super) fn id_of(operand: &Operand) -> Option<Id> {
    match operand {
        Operand::IdRef(id) | Operand::IdScope(id) | Operand::IdMemorySemantics(id) => Some(*id),
        _ => None,
    }
}
