//! Access chains, casts, comparisons and queries of a pointer.

use super::plan::Encoding;
use super::pointer::Form;
use super::rewrite::Rewriter;
use crate::analysis::physical::Address;
use crate::diag::Result;
use crate::ir::{Chain, Defs, Id, Instruction, InstructionExt, Op, StorageClass, id_operands};

impl<'m> Rewriter<'_, '_, '_, 'm> {
    pub fn chain(&mut self, inst: &'m Instruction, chain: Chain) -> Result<()> {
        let (form, op) = (self.form(chain.base)?, inst.operation().0);
        let class = if let Form::Typed { class, .. } = form { class } else { StorageClass::CrossWorkgroup };
        let (base_type, ty) = (self.in_class(self.declared(chain.base), class), self.in_class(inst.ty(), class));
        let operands = |base| id_operands([base].into_iter().chain(chain.element).chain(chain.indices()));
        let base = self.typed(form, base_type);
        let form = match form {
            Form::Null if self.is_open(inst.ty()) => Form::Null,
            // The same offsets hold in every class, so they are added in one, with no promise of bounds.
            Form::Tagged { tag, classes, .. } => {
                let (op, id, integer) = (
                    if chain.element.is_some() { Op::PtrAccessChain } else { Op::AccessChain },
                    self.body.editor.fresh(),
                    self.integer_type(),
                );
                self.put(op, ty, id, operands(base));
                Form::Tagged { tag, address: self.compute(Op::ConvertPtrToU, integer, &[id]), classes }
            }
            _ if !self.is_open(inst.ty()) => {
                let ty = self.settled(inst.ty());
                let base = self.as_declared(chain.base, self.declared(chain.base))?;
                self.put(op, ty, inst.id(), operands(base));
                return Ok(());
            }
            _ => Form::Typed { id: self.put(op, ty, inst.id(), operands(base)), ty, class, nullable: false },
        };
        self.define_pointer(inst, form);
        Ok(())
    }

    /// Casts and conversions, with a pointer on at least one side.
    pub fn convert(&mut self, inst: &'m Instruction, source: Id) -> Result<()> {
        let (index, op, integer) = (self.body.editor.index, inst.operation().0, self.integer_type());
        let Some(result) = index.pointer(inst.ty()) else {
            let (form, declared) = (self.form(source)?, self.declared(source));
            let bits = match self.node(inst.id()).filter(|_| inst.ty() == integer && self.is_open(declared)) {
                Some(node) => self.encode(form, declared, self.plan.encoding(node)),
                None if self.is_open(declared) => self.tagged(form)[1],
                None => self.as_bits(form, declared, None, integer),
            };
            let value = if inst.ty() == integer {
                bits
            } else {
                self.compute(if op == Op::Bitcast { op } else { Op::UConvert }, inst.ty(), &[bits])
            };
            self.define(inst, value);
            return Ok(());
        };
        let form = match (index.pointer_of(source), self.node(source)) {
            (None, Some(node)) if self.is_open(inst.ty()) => {
                self.decode(source, self.classes(inst.id()), inst.ty(), self.plan.encoding(node))
            }
            (None, _) => {
                let has_tag = self.may_have_tag(source, result.class);
                let (bits, ty) = (if has_tag { self.untagged(source) } else { source }, self.settled(inst.ty()));
                self.put(op, ty, inst.id(), id_operands([bits]));
                return Ok(());
            }
            _ if matches!(op, Op::GenericCastToPtr | Op::GenericCastToPtrExplicit) => {
                let (form, ty) = (self.form(source)?, self.in_class(inst.ty(), result.class));
                Form::Typed { id: self.typed_or_null(form, ty), ty, class: result.class, nullable: true }
            }
            _ => self.form(source)?,
        };
        self.define_pointer(inst, form);
        Ok(())
    }

    /// Whether an integer that becomes a pointer of a named class may have a tag to lose first.
    pub fn may_have_tag(&self, bits: Id, class: StorageClass) -> bool {
        let has_tag = |node| self.plan.encoding(node) == Encoding::Tagged || self.plan.origins.may_be_lost(node, class);
        class != StorageClass::CrossWorkgroup && self.plan.pointer_bits == 64 && self.node(bits).is_some_and(has_tag)
    }

    /// The operands of a comparison, subtraction or XOR of a rewritten and a named pointer's address, with no tags.
    pub fn pair_with_named(&mut self, inst: &Instruction) -> Option<[Id; 2]> {
        let (operands, plan) = ([inst.id_at(0), inst.id_at(1)], self.plan);
        let [Some(a), Some(b)] = operands.map(|id| self.node(id)) else { return None };
        let has_tag = |node| plan.encoding(node) == Encoding::Tagged;
        let differ = |tagged, named| has_tag(tagged) && plan.origins.lacks_tag(named);
        // A distance has the origins of both its ends, and needs its sign.
        let is_address = |node| !plan.origins.flow.graph.origins(node).contains(&Address::DATA);
        (self.declared(operands[0]) == self.integer_type()
            && is_address(a)
            && is_address(b)
            && (differ(a, b) || differ(b, a)))
        .then(|| operands.map(|id| self.untagged(id)))
    }

    /// The operands of a comparison or subtraction of two addresses, if they need no tags.
    pub fn untagged_pair(&mut self, inst: &Instruction) -> Result<Option<[Id; 2]>> {
        let index = self.body.editor.index;
        let converted = |position| {
            index
                .get(inst.id_at(position))
                .filter(|def| def.op() == Op::ConvertPtrToU && self.is_open(self.declared(def.id_at(0))))
                .map(|def| def.id_at(0))
        };
        let (Some(a), Some(b)) = (converted(0), converted(1)) else { return Ok(None) };
        let Some(class) = self.classes(a).union(self.classes(b)).only() else { return Ok(None) };
        let mut plain =
            |value| self.form(value).map(|form| self.encode(form, self.declared(value), Encoding::Plain(class)));
        Ok(Some([plain(a)?, plain(b)?]).filter(|_| self.declared(inst.id_at(0)) == self.integer_type()))
    }

    pub fn compare(&mut self, inst: &'m Instruction) -> Result<()> {
        let (a, b, declared) = (self.form(inst.id_at(0))?, self.form(inst.id_at(1))?, self.declared(inst.id_at(0)));
        let shared_class = match (a, b) {
            (Form::Typed { class, .. }, Form::Null) | (Form::Null, Form::Typed { class, .. }) => Some(class),
            (Form::Typed { class, .. }, Form::Typed { class: other, .. }) if class == other => Some(class),
            // A difference is defined only within one object, and offsets are the same in every class.
            _ => (inst.op() == Op::PtrDiff).then_some(StorageClass::CrossWorkgroup),
        };
        if let Some(class) = shared_class {
            let ty = self.in_class(declared, class);
            let operands = [a, b].map(|form| match form {
                Form::Typed { class: own, .. } if own != class => {
                    let address = self.tagged(form)[1];
                    self.compute(Op::ConvertUToPtr, ty, &[address])
                }
                _ => self.typed(form, ty),
            });
            self.put(inst.op(), inst.ty(), inst.id(), id_operands(operands));
            return Ok(());
        }
        let (test, combine) =
            if inst.op() == Op::PtrEqual { (Op::IEqual, Op::LogicalAnd) } else { (Op::INotEqual, Op::LogicalOr) };
        let (a, b) = (self.tagged(a), self.tagged(b));
        let parts = [0, 1].map(|part| self.compute(test, inst.ty(), &[a[part], b[part]]));
        self.put(combine, inst.ty(), inst.id(), id_operands(parts));
        Ok(())
    }

    pub fn memory_semantics(&mut self, inst: &'m Instruction) -> Result<()> {
        let bits = |class| match class {
            StorageClass::Workgroup => spirv::MemorySemantics::WORKGROUP_MEMORY.bits(),
            StorageClass::CrossWorkgroup => spirv::MemorySemantics::CROSS_WORKGROUP_MEMORY.bits(),
            _ => 0,
        };
        let form = self.form(inst.id_at(0))?;
        let mut result = self
            .body
            .editor
            .constant(inst.ty(), if let Form::Typed { class, .. } = form { bits(class).into() } else { 0 });
        if let Form::Tagged { tag, classes, .. } = form {
            for (_, class) in classes.iter().filter(|&(_, class)| bits(class) != 0) {
                let (matches, value) =
                    (self.has_class(tag, class), self.body.editor.constant(inst.ty(), bits(class).into()));
                result = self.compute(Op::Select, inst.ty(), &[matches, value, result]);
            }
        }
        self.define(inst, result);
        Ok(())
    }
}
