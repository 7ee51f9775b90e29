//! Words for ids, types and instructions, for messages.

use super::{Anchor, DebugOp, Decoration, Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Op, Type};
use rspirv::binary::Disassemble;

/// Joins items with commas, and counts those past the first few.
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(8).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

impl Index<'_> {
    /// `` `name` ``, or `%id` for what has none.
    pub fn label(&self, id: Id) -> String {
        self.name(id).or_else(|| self.entry_name(id)).map_or_else(|| format!("%{id}"), |name| format!("`{name}`"))
    }

    /// A variable's label, with its binding if it has one.
    pub fn variable_label(&self, id: Id) -> String {
        match (self.literal(id, Decoration::DescriptorSet), self.literal(id, Decoration::Binding)) {
            (Some(set), Some(binding)) => format!("{} (set {set}, binding {binding})", self.label(id)),
            _ => self.label(id),
        }
    }

    pub fn type_name(&self, ty: Id) -> String {
        match self.kind(ty) {
            Type::Void => "void".into(),
            Type::Bool => "bool".into(),
            Type::Int { bits, signed } => format!("{}{bits}", if signed { 'i' } else { 'u' }),
            Type::Float { bits } => format!("f{bits}"),
            Type::Vector { element, count } => format!("vec{count}<{}>", self.type_name(element)),
            Type::Matrix { column, count } => format!("mat{count}<{}>", self.type_name(column)),
            Type::Array { .. } => {
                let levels = std::iter::successors(Some(ty), |&ty| self.part(ty, 0))
                    .take_while(|&ty| matches!(self.kind(ty), Type::Array { .. }));
                let lengths =
                    levels.map(|level| self.part_count(level).map_or("[]".into(), |length| format!("[{length}]")));
                self.type_name(self.innermost(ty)) + &lengths.collect::<String>()
            }
            Type::Struct { .. } => self.name(ty).unwrap_or_else(|| format!("struct %{ty}")),
            Type::Pointer(pointer) => format!("{:?} {}*", pointer.class, self.type_name(pointer.pointee)),
            Type::Handle | Type::Other => {
                self.def(ty).map_or("?", |def| def.class.opname.trim_start_matches("Type")).into()
            }
        }
    }

    /// An instruction as assembly, with names for ids.
    pub fn quote(&self, inst: &Instruction) -> String {
        let id = |id: Id| self.name(id).map_or_else(|| format!("%{id}"), |name| format!("%{name}"));
        let result = inst.result_id.map(|result| format!("{} =", id(result)));
        let operands =
            inst.operands.iter().take(12).map(|operand| operand.id_ref_any().map_or_else(|| operand.disassemble(), id));
        let words = result
            .into_iter()
            .chain([format!("Op{}", inst.class.opname)])
            .chain(inst.result_type.map(id))
            .chain(operands);
        words.collect::<Vec<_>>().join(" ")
    }

    /// The `file:line` that an `OpLine` or `DebugLine` gives.
    pub fn line_of(&self, inst: &Instruction) -> Option<String> {
        let (file, line) = match inst.op() {
            Op::Line => (inst.id_at(0), u64::from(inst.literal_at(1)?)),
            _ if self.debug_op(inst) == Some(DebugOp::Line) => {
                (self.def(inst.id_at(2))?.id_at(2), self.integer(inst.id_at(3))?)
            }
            _ => return None,
        };
        Some(format!("{}:{line}", self.def(file)?.text_at(0)))
    }

    /// An instruction of this module, with its source line and function. Scans the module, so it is
    /// for refusals only.
    pub fn locate(&self, target: &Instruction) -> String {
        for function in &self.module.functions {
            let mut line = None;
            let before = self.module.asides.get(&Anchor::Before(function.id())).into_iter().flatten();
            for inst in before.chain(function.all_inst_iter()) {
                if inst.op() == Op::Line || self.debug_op(inst) == Some(DebugOp::Line) {
                    line = Some(inst);
                }
                if std::ptr::eq(inst, target) {
                    let source =
                        line.and_then(|line| self.line_of(line)).map_or(String::new(), |line| format!("{line}, "));
                    return format!("{source}in {}: {}", self.label(function.id()), self.quote(target));
                }
            }
        }
        self.quote(target)
    }

    pub fn locate_id(&self, id: Id) -> String {
        self.def(id).map_or_else(|| format!("%{id}"), |def| self.locate(def))
    }
}
