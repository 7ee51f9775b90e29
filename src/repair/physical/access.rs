//! Runs an instruction on a pointer's real storage class.

use super::plan::Encoding;
use super::pointer::Form;
use super::rewrite::Rewriter;
use crate::analysis::flow::{Node, Site};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, Id, Ids, Instruction, InstructionExt, Op, Operand, StorageClass, Use, instruction, pointer_use};
use crate::repair::lowering::has_value;
use smallvec::{SmallVec, smallvec};

fn demands_generic(inst: &Instruction) -> bool {
    inst.op() as u32 >= Op::ReadPipe as u32
        && ["Pipe", "Enqueue", "GetKernel"].iter().any(|name| inst.class.opname.contains(name))
}

impl<'m> Rewriter<'_, '_, '_, 'm> {
    pub fn access(&mut self, inst: &'m Instruction) -> Result<()> {
        let pointee = self.body.editor.index.pointer_of(inst.id_at(0)).map_or(0, |pointer| pointer.pointee);
        match inst.op() {
            Op::Load if self.is_open(inst.ty()) => self.load_pointer(inst),
            Op::Store if self.is_open(pointee) || self.is_open(self.declared(inst.id_at(1))) => {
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
                let positions: SmallVec<[usize; 4]> =
                    (0..inst.operands.len()).filter(|&position| self.is_rewritten(inst.id_at(position))).collect();
                let forks = positions.iter().any(|&position| {
                    self.is_open(self.declared(inst.id_at(position))) && self.classes(inst.id_at(position)).is_mixed()
                });
                let types = Ids::from_iter(has_value(self.body.editor, inst).then(|| self.settled(inst.ty())));
                let results = self.each_combination(inst, inst.clone(), &positions, &types, forks)?;
                results.into_iter().filter(|&result| result != inst.id()).for_each(|result| self.define(inst, result));
                Ok(())
            }
        }
    }

    /// Settles the operands at `positions` in `settled`, then emits it.
    fn each_combination(
        &mut self,
        inst: &Instruction,
        mut settled: Instruction,
        positions: &[usize],
        types: &[Id],
        forks: bool,
    ) -> Result<Ids> {
        let Some((&position, rest)) = positions.split_first() else {
            settled.result_id = inst.result_id.map(|id| if forks { self.body.editor.fresh_like(id) } else { id });
            let results = Ids::from_iter(settled.result_id.filter(|_| !types.is_empty()));
            self.body.push(settled);
            return Ok(results);
        };
        let (value, usage) = (inst.id_at(position), pointer_use(self.body.editor, inst, position));
        let (form, declared) = (self.form(value)?, self.declared(value));
        // What is not an access, such as a `printf` argument, may well be null.
        if !self.is_open(declared)
            || usage == Use::Forward
            || matches!(form, Form::Null) && !matches!(inst.op(), Op::Load | Op::Store)
        {
            let class =
                self.body.editor.pointer(declared).map(|pointer| pointer.class).filter(|_| !self.is_open(declared));
            let ty = self.in_class(declared, class.unwrap_or(StorageClass::CrossWorkgroup));
            settled.operands[position] = Operand::IdRef(self.typed(form, ty));
            return self.each_combination(inst, settled, rest, types, forks);
        }
        if positions.len() > 4 && forks {
            return Err(Diagnostic::limit(format!(
                "Op{} takes more than four pointers whose storage class varies",
                inst.class.opname
            )));
        }
        let is_tagged = matches!(form, Form::Tagged { .. });
        self.dispatch(form, declared, types, &mut |this, form| {
            let Form::Typed { class, .. } = form else {
                return Err(Diagnostic::internal("a branch has no storage class"));
            };
            if usage == Use::Write && matches!(class, StorageClass::UniformConstant | StorageClass::Input) {
                return Err(Diagnostic::unsupported(
                    "read-only-store",
                    format!("a write through {} may reach read-only memory", this.body.editor.index.label(value)),
                ));
            }
            let ty = this.in_class(declared, class);
            // Only a fork comes here twice.
            let mut settled = if is_tagged {
                settled.clone()
            } else {
                Instruction { operands: std::mem::take(&mut settled.operands), ..settled }
            };
            settled.operands[position] = Operand::IdRef(this.typed(form, ty));
            this.each_combination(inst, settled, rest, types, forks)
        })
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
    fn move_pointer(&mut self, inst: &Instruction, moved: Id, value: Option<Id>) -> Result<Ids> {
        let (address, types) = (self.form(inst.id_at(0))?, Ids::from_iter(value.is_none().then_some(moved)));
        self.dispatch(address, self.declared(inst.id_at(0)), &types, &mut |this, form| {
            let Form::Typed { class, .. } = form else {
                return Err(Diagnostic::internal("a branch has no storage class"));
            };
            let (ty, mut operands) = (this.body.editor.pointer_type(class, moved), inst.operands.clone());
            operands[0] = Operand::IdRef(this.typed(form, ty));
            let Some(value) = value else { return Ok(smallvec![this.body.emit(Op::Load, moved, operands)]) };
            operands[1] = Operand::IdRef(value);
            this.body.push(instruction(Op::Store, None, None, operands));
            Ok(Ids::new())
        })
    }

    fn load_pointer(&mut self, inst: &'m Instruction) -> Result<()> {
        let (ty, _) = self.moved_type(inst, inst.id());
        let (id, classes) = (self.move_pointer(inst, ty, None)?[0], self.classes(inst.id()));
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
