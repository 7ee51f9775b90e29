//! One instruction's words to operands, by rspirv's grammar.
//!
//! rspirv's own parser refuses or mangles ordinary compiler output: literal operands of extended
//! instructions, repeated operands of `OpSpecConstantOp`, odd number widths, strings that are not
//! UTF-8.

use crate::diag::{Diagnostic, Result};
use crate::ir::{Id, IdMap, Instruction, InstructionExt, Op, Operand, grammar};
use rspirv::grammar::{self as syntax, ExtInstOp, InstructionTable, LogicalOperand, OperandKind, OperandQuantifier};
use rustc_hash::FxHashMap;
use spirv::Decoration::{ArrayStride, Binding, DescriptorSet, Location, MatrixStride, Offset};

pub struct OperandReader {
    bound: Id,
    /// Whether an id is a number type wider than a word, or a value of one.
    wide: IdMap<bool>,
    /// The grammar of each imported set that has literal operands.
    sets_with_literals: FxHashMap<Id, FxHashMap<u32, &'static [LogicalOperand]>>,
}

struct Cursor<'w> {
    words: &'w [u32],
    inst: Instruction,
}

fn malformed(message: impl AsRef<str>) -> Diagnostic {
    Diagnostic::bad_input("malformed", message)
}

impl Cursor<'_> {
    #[inline]
    fn word(&mut self) -> Result<u32> {
        let (&word, rest) = self.words.split_first().ok_or_else(|| malformed("an instruction lacks an operand"))?;
        self.words = rest;
        Ok(word)
    }

    #[inline]
    fn push(&mut self, operand: fn(u32) -> Operand) -> Result<()> {
        let word = self.word()?;
        self.inst.operands.push(operand(word));
        Ok(())
    }

    fn number(&mut self, wide: bool) -> Result<()> {
        if !wide {
            return self.push(Operand::LiteralBit32);
        }
        let value = u64::from(self.word()?) | u64::from(self.word()?) << 32;
        self.inst.operands.push(Operand::LiteralBit64(value));
        Ok(())
    }

    fn string(&mut self) -> Result<()> {
        let last = self.words.iter().position(|word| word.to_le_bytes().contains(&0));
        let (words, rest) = self.words.split_at(last.ok_or_else(|| malformed("a string has no terminator"))? + 1);
        self.words = rest;
        let mut bytes = super::to_bytes(words);
        while bytes.pop_if(|byte| *byte == 0).is_some() {}
        match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => self.inst.operands.push(Operand::LiteralString(text)),
            _ => self.inst.operands.extend(words.iter().copied().map(Operand::LiteralBit32)),
        }
        Ok(())
    }
}

impl OperandReader {
    pub fn new(bound: Id) -> Self {
        Self { bound, wide: IdMap::new(bound), sets_with_literals: FxHashMap::default() }
    }

    pub fn instruction(&mut self, class: &'static syntax::Instruction<'static>, words: &[u32]) -> Result<Instruction> {
        let mut cursor =
            Cursor { words, inst: Instruction { class, result_type: None, result_id: None, operands: Vec::new() } };
        let mut expected = class.operands;
        if let [LogicalOperand { kind: OperandKind::IdResultType, .. }, rest @ ..] = expected {
            (cursor.inst.result_type, expected) = (Some(cursor.word()?), rest);
        }
        if let [LogicalOperand { kind: OperandKind::IdResult, .. }, rest @ ..] = expected {
            (cursor.inst.result_id, expected) = (Some(cursor.word()?), rest);
        }
        // Strings take many words for one operand.
        cursor.inst.operands.reserve_exact(cursor.words.len().min(8));
        self.operands(&mut cursor, expected)?;
        if !cursor.words.is_empty() {
            return Err(malformed(
                "an instruction has more operands than its opcode takes, or is newer than this tool",
            ));
        }
        self.remember(&cursor.inst)?;
        Ok(cursor.inst)
    }

    fn remember(&mut self, inst: &Instruction) -> Result<()> {
        let Some(id) = inst.result_id else { return Ok(()) };
        if id == 0 || id >= self.bound {
            return Err(malformed(format!("invalid id %{id}: the header's bound is {}", self.bound)));
        }
        self.wide[id] = match inst.op() {
            Op::TypeInt | Op::TypeFloat => inst.literal_at(0) > Some(32),
            _ => self.wide[inst.ty()],
        };
        if inst.op() == Op::ExtInstImport
            && let Some(table) = set_with_literals(&inst.text_at(0))
        {
            self.sets_with_literals
                .insert(id, table.iter().map(|entry| (entry.opcode.into(), entry.operands)).collect());
        }
        Ok(())
    }

    fn operands(&self, cursor: &mut Cursor, expected: &[LogicalOperand]) -> Result<()> {
        for operand in expected {
            if operand.quantifier == OperandQuantifier::One {
                self.operand(cursor, operand.kind)?;
                continue;
            }
            while !cursor.words.is_empty() {
                self.operand(cursor, operand.kind)?;
                if operand.quantifier == OperandQuantifier::ZeroOrOne {
                    break;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn operand(&self, cursor: &mut Cursor, kind: OperandKind) -> Result<()> {
        match kind {
            OperandKind::IdRef => cursor.push(Operand::IdRef),
            OperandKind::LiteralInteger | OperandKind::LiteralFloat => cursor.push(Operand::LiteralBit32),
            _ => self.rarer_operand(cursor, kind),
        }
    }

    fn rarer_operand(&self, cursor: &mut Cursor, kind: OperandKind) -> Result<()> {
        match kind {
            OperandKind::IdScope => cursor.push(Operand::IdScope),
            OperandKind::IdMemorySemantics => cursor.push(Operand::IdMemorySemantics),
            OperandKind::LiteralString => cursor.string(),
            OperandKind::LiteralContextDependentNumber => {
                cursor.number(self.wide[cursor.inst.ty()])?;
                // Integers of arbitrary precision go on for more words.
                while self.wide[cursor.inst.ty()] && !cursor.words.is_empty() {
                    cursor.push(Operand::LiteralBit32)?;
                }
                Ok(())
            }
            OperandKind::PairLiteralIntegerIdRef => {
                cursor.number(self.wide[cursor.inst.id_at(0)]).and_then(|()| cursor.push(Operand::IdRef))
            }
            OperandKind::PairIdRefLiteralInteger => {
                cursor.push(Operand::IdRef).and_then(|()| cursor.push(Operand::LiteralBit32))
            }
            OperandKind::PairIdRefIdRef => cursor.push(Operand::IdRef).and_then(|()| cursor.push(Operand::IdRef)),
            OperandKind::LiteralExtInstInteger => self.extended(cursor),
            OperandKind::LiteralSpecConstantOpInteger => self.spec_constant_op(cursor),
            _ => self.enumerant(cursor, kind),
        }
    }

    /// Producers disagree with the debug sets' grammar on trailing operands, so only kinds are taken from it.
    fn extended(&self, cursor: &mut Cursor) -> Result<()> {
        let number = cursor.word()?;
        cursor.inst.operands.push(Operand::LiteralExtInstInteger(number));
        let Some(set) = self.sets_with_literals.get(&cursor.inst.id_at(0)) else { return Ok(()) };
        let expected =
            set.get(&number).ok_or_else(|| malformed(format!("extended instruction {number} is not in its set")))?;
        let repeated = expected.last().filter(|last| last.quantifier == OperandQuantifier::ZeroOrMore);
        for operand in expected.iter().chain(repeated.into_iter().cycle()) {
            match operand.kind {
                _ if cursor.words.is_empty() => break,
                OperandKind::IdRef | OperandKind::PairIdRefIdRef => cursor.push(Operand::IdRef)?,
                _ => cursor.push(Operand::LiteralBit32)?,
            }
        }
        Ok(())
    }

    fn spec_constant_op(&self, cursor: &mut Cursor) -> Result<()> {
        let opcode = cursor.word()?;
        let is_plain =
            |operand: &LogicalOperand| matches!(operand.kind, OperandKind::IdRef | OperandKind::LiteralInteger);
        match grammar(opcode).map(|class| (class.opcode, class.operands)) {
            Some((op, [LogicalOperand { kind: OperandKind::IdResultType, .. }, _, expected @ ..]))
                if expected.iter().all(is_plain) =>
            {
                cursor.inst.operands.push(Operand::LiteralSpecConstantOpInteger(op));
                self.operands(cursor, expected)
            }
            _ => Err(malformed(format!("opcode {opcode} cannot be a specialization constant operation"))),
        }
    }

    fn enumerant(&self, cursor: &mut Cursor, kind: OperandKind) -> Result<()> {
        let word = cursor.word()?;
        let unknown = || {
            let message = format!("{kind:?} {word} is unknown: the module is damaged, or newer than this tool");
            Diagnostic::unsupported("unknown-instruction", message)
        };
        let operand = decode_enumerant(kind, word).ok_or_else(unknown)?;
        match operand {
            // The commonest by far; `additional_operands` allocates.
            Operand::MemoryAccess(spirv::MemoryAccess::ALIGNED)
            | Operand::Decoration(Offset | Location | Binding | DescriptorSet | ArrayStride | MatrixStride) => {
                cursor.inst.operands.push(operand);
                cursor.push(Operand::LiteralBit32)
            }
            Operand::Decoration(_) | Operand::ExecutionMode(_) => {
                let expected = operand.additional_operands();
                cursor.inst.operands.push(operand);
                self.operands(cursor, &expected)
            }
            Operand::ImageOperands(_)
            | Operand::LoopControl(_)
            | Operand::MemoryAccess(_)
            | Operand::TensorAddressingOperands(_)
            | Operand::TensorOperands(_) => {
                cursor.inst.operands.push(operand);
                // Operands follow in bit order, which rspirv does not keep for a whole mask.
                let bits = (0..32).map(|bit| word & 1 << bit).filter(|&bit| bit != 0);
                bits.filter_map(|bit| decode_enumerant(kind, bit))
                    .try_for_each(|flag| self.operands(cursor, &flag.additional_operands()))
            }
            _ => {
                cursor.inst.operands.push(operand);
                Ok(())
            }
        }
    }
}

fn set_with_literals(name: &str) -> Option<&'static InstructionTable<ExtInstOp>> {
    match name {
        "SPIRV.debug" => syntax::ext_inst_table("OpenCL.DebugInfo.100"),
        "OpenCL.std" | "OpenCL.DebugInfo.100" | "DebugInfo" => syntax::ext_inst_table(name),
        _ => None,
    }
}

fn decode_enumerant(kind: OperandKind, word: u32) -> Option<Operand> {
    macro_rules! decode {
        (masks: $($mask:ident)*; values: $($value:ident)*) => {
            match kind {
                $(OperandKind::$mask => spirv::$mask::from_bits(word).map(Operand::$mask),)*
                $(OperandKind::$value => spirv::$value::from_u32(word).map(Operand::$value),)*
                _ => None,
            }
        };
    }
    decode! {
        masks: ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl MemorySemantics MemoryAccess
            KernelProfilingInfo RayFlags FragmentShadingRate RawAccessChainOperands CooperativeMatrixOperands
            CooperativeMatrixReduce TensorAddressingOperands MatrixMultiplyAccumulateOperands TensorOperands;
        values: SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass Dim
            SamplerAddressingMode SamplerFilterMode ImageFormat ImageChannelOrder ImageChannelDataType FPRoundingMode
            FPDenormMode QuantizationModes FPOperationMode OverflowModes LinkageType AccessQualifier HostAccessQualifier
            FunctionParameterAttribute Decoration BuiltIn Scope GroupOperation KernelEnqueueFlags Capability
            RayQueryIntersection RayQueryCommittedIntersectionType RayQueryCandidateIntersectionType PackedVectorFormat
            CooperativeMatrixLayout CooperativeMatrixUse TensorClampMode InitializationModeQualifier LoadCacheControl
            StoreCacheControl NamedMaximumNumberOfRegisters FPEncoding CooperativeVectorMatrixLayout ComponentType
    }
}
