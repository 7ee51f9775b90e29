//! Runs an instruction on a pointer's real storage class.

use super::plan::Encoding;
use super::pointer::Form;
use super::rewrite::Rewriter;
use crate::analysis::flow::{Node, Site};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, Id, Instruction, InstructionExt, Op, Operand, StorageClass, Use, pointer_use};
use crate::repair::lowering::value_type;

fn demands_generic(inst: &Instruction) -> bool {
    inst.op() as u32 >= Op::ReadPipe as u32
        && ["Pipe", "Enqueue", "GetKernel"].iter().any(|name| inst.class.opname.contains(name))
}

impl<'m> Rewriter<'_, '_, '_, 'm> {
    pub fn access(&mut self, inst: &'m Instruction) -> Result<()> {
        let pointee = || self.body.editor.index.pointer_of(inst.id_at(0)).map_or(0, |pointer| pointer.pointee);
        match inst.op() {
            Op::Load if self.is_open(inst.ty()) => self.load_pointer(inst),
            Op::Store if self.is_open(pointee()) || self.is_open(self.declared(inst.id_at(1))) => {
                self.store_pointer(inst)
            }
            _ if self.body.editor.is_informative(inst) => self.mention(inst),
            // Markers only promise something, and only of Function memory.
            Op::LifetimeStart | Op::LifetimeStop
                if !matches!(self.form(inst.id_at(0))?, Form::Typed { class: StorageClass::Function, .. }) =>
            {
                Ok(())
            }
            _ if self.is_open(inst.ty()) || demands_generic(inst) => Err(Diagnostic::unsupported(
                "unknown-use",
                format!("Op{} cannot do without a Generic pointer", inst.class.opname),
            )),
            _ => {
                let is_mixed = |id| self.is_open(self.declared(id)) && self.classes(id).is_mixed();
                let forks = self.plan.has_tags && inst.ids_from(0).any(is_mixed);
                let ty = value_type(self.body.editor.index, inst).map(|ty| self.settled(ty));
                let result = self.each_combination(inst, inst.copied(), 0, ty, forks)?;
                result.filter(|&result| result != inst.id()).inspect(|&result| self.define(inst, result));
                Ok(())
            }
        }
    }

    /// Settles the operands of `settled` from `first` on, then emits it.
    fn each_combination(
        &mut self,
        inst: &Instruction,
        mut settled: Instruction,
        first: usize,
        ty: Option<Id>,
        forks: bool,
    ) -> Result<Option<Id>> {
        for position in first..inst.operands.len() {
            let value = inst.id_at(position);
            if !self.is_rewritten(value) {
                continue;
            }
            let (form, declared) = (self.form(value)?, self.declared(value));
            let usage = pointer_use(self.body.editor.index, inst, position);
            // What is not an access, such as a `printf` argument, may well be null.
            let is_accessed = self.is_open(declared)
                && usage != Use::Forward
                && (!matches!(form, Form::Null) || matches!(inst.op(), Op::Load | Op::Store));
            if is_accessed && forks && inst.ids_from(position).filter(|&id| self.is_rewritten(id)).count() > 4 {
                return Err(Diagnostic::limit(format!(
                    "Op{} takes more than four pointers whose storage class varies",
                    inst.class.opname
                )));
            }
            let id = match form {
                _ if !is_accessed => {
                    let named = self.body.editor.pointer(declared).filter(|_| !self.is_open(declared));
                    let ty = self.in_class(declared, named.map_or(StorageClass::CrossWorkgroup, |named| named.class));
                    self.typed(form, ty)
                }
                Form::Typed { class, .. } => self.accessed(value, usage, form, class)?,
                Form::Null | Form::Tagged { .. } => {
                    return self.dispatch(form, declared, ty, |this, form, class| {
                        let settled = settled.with_operand(position, this.accessed(value, usage, form, class)?);
                        this.each_combination(inst, settled, position + 1, ty, forks)
                    });
                }
            };
            settled.operands[position] = Operand::IdRef(id);
        }
        settled.result_id = inst.result_id.map(|id| if forks { self.body.editor.fresh_like(id) } else { id });
        let result = settled.result_id.filter(|_| ty.is_some());
        self.body.push(settled);
        Ok(result)
    }

    /// What `value` is accessed through, where it has this class.
    #[inline]
    fn accessed(&mut self, value: Id, usage: Use, form: Form, class: StorageClass) -> Result<Id> {
        if usage == Use::Write && matches!(class, StorageClass::UniformConstant | StorageClass::Input) {
            return Err(Diagnostic::unsupported(
                "read-only-store",
                format!("a write through {} may reach read-only memory", self.body.editor.index.label(value)),
            ));
        }
        let ty = self.in_class(self.declared(value), class);
        Ok(self.typed(form, ty))
    }

    /// The type in which a load or store moves a pointer.
    fn moved_type(&mut self, inst: &'m Instruction, pointer: Id) -> (Id, Option<Node>) {
        let node = self.plan.origins.in_transit(Site { instance: self.instance, inst }, pointer);
        match node.map(|node| self.plan.encoding(node)) {
            Some(Encoding::Plain(class)) => (self.in_class(self.declared(pointer), class), node),
            _ => (self.integer_type(), node),
        }
    }

    /// Emits a load or store of a `moved`, at whichever class its address has.
    fn move_pointer(&mut self, inst: &Instruction, moved: Id, value: Option<Id>) -> Result<Option<Id>> {
        let (address, result) = (self.form(inst.id_at(0))?, value.is_none().then_some(moved));
        self.dispatch(address, self.declared(inst.id_at(0)), result, |this, form, class| {
            let ty = this.body.editor.pointer_type(class, moved);
            let mut access = inst.with_operand(0, this.typed(form, ty));
            match value {
                Some(value) => access.operands[1] = Operand::IdRef(value),
                None => (access.result_type, access.result_id) = (result, Some(this.body.editor.fresh())),
            }
            let loaded = access.result_id;
            this.body.push(access);
            Ok(loaded)
        })
    }

    fn load_pointer(&mut self, inst: &'m Instruction) -> Result<()> {
        let (ty, _) = self.moved_type(inst, inst.id());
        let (id, classes) = (self.move_pointer(inst, ty, None)?.unwrap_or(0), self.classes(inst.id()));
        let form = match self.body.editor.pointer(ty) {
            Some(pointer) if classes.only() == Some(pointer.class) => {
                Form::Typed { id, ty, class: pointer.class, nullable: classes.nullable }
            }
            Some(_) => Form::Null,
            None => self.decode(id, classes, inst.ty(), Encoding::Tagged),
        };
        self.define_pointer(inst, form);
        Ok(())
    }

    fn store_pointer(&mut self, inst: &'m Instruction) -> Result<()> {
        let (form, declared) = (self.form(inst.id_at(1))?, self.declared(inst.id_at(1)));
        let (ty, node) = self.moved_type(inst, inst.id_at(1));
        let value = self.as_bits(form, declared, node, ty);
        self.move_pointer(inst, ty, Some(value)).map(drop)
    }

    /// Debug information keeps a pointer that is still one value; a tagged one has no location.
    fn mention(&mut self, inst: &'m Instruction) -> Result<()> {
        let mut kept = inst.clone();
        let is_declaration = self.body.editor.debug_op(inst) == Some(crate::ir::DebugOp::Declare);
        for id in kept.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
            match self.is_rewritten(*id).then(|| self.form(*id)) {
                None => {}
                Some(Ok(Form::Typed { id: typed, .. }))
                    if typed == *id || !is_declaration || self.body.editor.op_of(typed) == Op::Variable =>
                {
                    *id = typed
                }
                Some(_) => return Ok(()),
            }
        }
        self.body.push(kept);
        Ok(())
    }
}
