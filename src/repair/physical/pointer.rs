//! A pointer while a kernel is written, and the conversions between its forms.

use super::plan::Encoding;
use super::rewrite::Rewriter;
use crate::analysis::physical::Classes;
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, Id, Ids, Op, StorageClass};

type Arm<'a, R> = &'a mut dyn FnMut(&mut R, Form, StorageClass) -> Result<Option<Id>>;

#[derive(Clone, Copy)]
pub enum Form {
    /// It can only be null, or undefined.
    Null,
    Typed {
        id: Id,
        ty: Id,
        class: StorageClass,
        nullable: bool,
    },
    /// Two pointer-sized integers. Null is zero in both.
    Tagged {
        tag: Id,
        address: Id,
        classes: Classes,
    },
}

impl Rewriter<'_, '_, '_, '_> {
    pub fn integer_type(&mut self) -> Id {
        self.body.editor.int_type(self.plan.pointer_bits, false)
    }

    pub fn number(&mut self, value: u64) -> Id {
        let ty = self.integer_type();
        self.body.editor.constant(ty, value)
    }

    /// What a declared type will be once Generic pointer types have become integers.
    #[inline]
    pub fn settled(&mut self, ty: Id) -> Id {
        if self.settled_types[ty] == 0 { self.settle(ty) } else { self.settled_types[ty] }
    }

    #[cold]
    fn settle(&mut self, ty: Id) -> Id {
        let settled = match self.body.editor.pointer(ty) {
            Some(pointer) if pointer.class == StorageClass::Generic => self.integer_type(),
            Some(pointer) => {
                let pointee = self.settled(pointer.pointee);
                if pointee == pointer.pointee { ty } else { self.body.editor.pointer_type(pointer.class, pointee) }
            }
            None => ty,
        };
        self.settled_types[ty] = settled;
        settled
    }

    /// The declared pointer type, in another class.
    #[inline]
    pub fn in_class(&mut self, declared: Id, class: StorageClass) -> Id {
        self.types_in_class.get(declared, &class).unwrap_or_else(|| self.first_in_class(declared, class))
    }

    #[cold]
    fn first_in_class(&mut self, declared: Id, class: StorageClass) -> Id {
        let pointee = self.body.editor.pointer(declared).map_or(0, |pointer| pointer.pointee);
        let pointee = self.settled(pointee);
        let ty = self.body.editor.pointer_type_like(declared, crate::ir::Pointer { class, pointee });
        self.types_in_class.add(declared, class, ty);
        ty
    }

    /// The pointer as an ordinary one of type `ty`, where it is known to be of that class or null.
    #[inline(always)]
    pub fn typed(&mut self, form: Form, ty: Id) -> Id {
        match form {
            Form::Typed { id, ty: found, .. } if found == ty => id,
            _ => self.retyped(form, ty),
        }
    }

    fn retyped(&mut self, form: Form, ty: Id) -> Id {
        let wanted = self.body.editor.pointer(ty).map(|pointer| pointer.class);
        match form {
            Form::Typed { id, class, .. } if Some(class) == wanted => self.compute(Op::Bitcast, ty, &[id]),
            Form::Tagged { address, .. } => self.compute(Op::ConvertUToPtr, ty, &[address]),
            Form::Null | Form::Typed { .. } => self.body.editor.null(ty),
        }
    }

    /// The pointer as type `ty` if it is of that class, else null.
    pub fn typed_or_null(&mut self, form: Form, ty: Id) -> Id {
        let (typed, class) = (self.typed(form, ty), self.body.editor.pointer(ty).map(|pointer| pointer.class));
        let Form::Tagged { tag, .. } = form else { return typed };
        let (matches, null) = (self.has_class(tag, class.unwrap_or(StorageClass::Generic)), self.body.editor.null(ty));
        self.compute(Op::Select, ty, &[matches, typed, null])
    }

    pub fn has_class(&mut self, tag: Id, class: StorageClass) -> Id {
        let (bool, wanted) = (self.body.editor.bool(), self.number(Classes::tag(class).map_or(u64::MAX, u64::from)));
        self.compute(Op::IEqual, bool, &[tag, wanted])
    }

    /// The pointer's tag and address.
    pub fn tagged(&mut self, form: Form) -> [Id; 2] {
        let (integer, zero) = (self.integer_type(), self.number(0));
        match form {
            Form::Null => [zero, zero],
            Form::Tagged { tag, address, .. } => [tag, address],
            Form::Typed { id, ty, class, nullable } => {
                let parts = [
                    self.number(Classes::tag(class).unwrap_or(0).into()),
                    self.compute(Op::ConvertPtrToU, integer, &[id]),
                ];
                if !nullable || class == StorageClass::CrossWorkgroup {
                    return parts;
                }
                // In other classes zero can be a real address, and null something else.
                let (bool, null) = (self.body.editor.bool(), self.body.editor.null(ty));
                let null = self.compute(Op::ConvertPtrToU, integer, &[null]);
                let is_null = self.compute(Op::IEqual, bool, &[parts[1], null]);
                parts.map(|part| self.compute(Op::Select, integer, &[is_null, zero, part]))
            }
        }
    }

    /// A pointer of these classes, declared as `declared`, from its tag and address.
    pub fn of_parts(&mut self, [tag, address]: [Id; 2], classes: Classes, declared: Id) -> Form {
        let form = Form::Tagged { tag, address, classes };
        let Some(class) = classes.only() else { return if classes.is_mixed() { form } else { Form::Null } };
        let ty = self.in_class(declared, class);
        let id =
            if classes.nullable && classes.needs_tag() { self.typed_or_null(form, ty) } else { self.typed(form, ty) };
        Form::Typed { id, ty, class, nullable: classes.nullable }
    }

    /// The pointer's bits, as an integer.
    pub fn encode(&mut self, form: Form, declared: Id, encoding: Encoding) -> Id {
        let integer = self.integer_type();
        if let Encoding::Plain(class) = encoding {
            let ty = if let Form::Typed { ty, .. } = form { ty } else { self.in_class(declared, class) };
            if matches!(form, Form::Null) && class == StorageClass::CrossWorkgroup {
                return self.number(0);
            }
            let typed = self.typed(form, ty);
            return self.compute(Op::ConvertPtrToU, integer, &[typed]);
        }
        let [tag, address] = self.tagged(form);
        let high = match self.body.editor.integer(tag) {
            Some(0) => return address,
            Some(constant) => self.number(constant << Classes::TAG_SHIFT),
            None => {
                let shift = self.number(Classes::TAG_SHIFT);
                self.compute(Op::ShiftLeftLogical, integer, &[tag, shift])
            }
        };
        self.compute(Op::BitwiseOr, integer, &[address, high])
    }

    pub fn decode(&mut self, bits: Id, classes: Classes, declared: Id, encoding: Encoding) -> Form {
        let (integer, zero) = (self.integer_type(), self.number(0));
        if encoding != Encoding::Tagged || !classes.needs_tag() {
            let form = self.of_parts([zero, bits], classes.without_null(), declared);
            return if let Form::Typed { id, ty, class, .. } = form {
                Form::Typed { id, ty, class, nullable: classes.nullable }
            } else {
                form
            };
        }
        let shift = self.number(Classes::TAG_SHIFT);
        let mut tag = self.compute(Op::ShiftRightLogical, integer, &[bits, shift]);
        if classes.iter().any(|(tag, _)| tag == 0) {
            // A CrossWorkgroup address may have high bits of its own, as a canonical negative one does.
            let (bool, highest) =
                (self.body.editor.bool(), self.number(classes.iter().map(|(tag, _)| tag.into()).max().unwrap_or(0)));
            let is_tag = self.compute(Op::ULessThanEqual, bool, &[tag, highest]);
            tag = self.compute(Op::Select, integer, &[is_tag, tag, zero]);
        }
        let high = self.compute(Op::ShiftLeftLogical, integer, &[tag, shift]);
        let address = self.compute(Op::BitwiseXor, integer, &[bits, high]);
        self.of_parts([tag, address], classes, declared)
    }

    /// The bits without a tag, for an integer that becomes a pointer of a named class.
    pub fn untagged(&mut self, bits: Id) -> Id {
        let (integer, mask) = (self.integer_type(), self.number((1 << Classes::TAG_SHIFT) - 1));
        self.compute(Op::BitwiseAnd, integer, &[bits, mask])
    }

    /// Runs `arm` with the pointer as an ordinary one, once for each class that it can have. Gives its result, if it
    /// has one of type `ty`.
    #[inline(always)]
    pub fn dispatch(
        &mut self,
        form: Form,
        declared: Id,
        ty: Option<Id>,
        mut arm: impl FnMut(&mut Self, Form, StorageClass) -> Result<Option<Id>>,
    ) -> Result<Option<Id>> {
        match form {
            Form::Null => Ok(ty.map(|ty| self.body.editor.undef(ty))),
            Form::Typed { class, .. } => arm(self, form, class),
            Form::Tagged { tag, classes, .. } => self.branch(form, (tag, classes), declared, ty, &mut arm),
        }
    }

    fn branch(
        &mut self,
        form: Form,
        (tag, classes): (Id, Classes),
        declared: Id,
        ty: Option<Id>,
        arm: Arm<Self>,
    ) -> Result<Option<Id>> {
        if self.instance.is_none() {
            return Err(Diagnostic::unsupported("initializer", "a constant's storage class depends on specialization"));
        }
        let uint = self.body.editor.uint_type();
        let selector = if self.plan.pointer_bits == 32 { tag } else { self.compute(Op::UConvert, uint, &[tag]) };
        let mut fork = self.body.fork(selector, &classes.iter().map(|(tag, _)| tag).collect::<Ids>());
        for (_, class) in classes.iter() {
            self.body.enter(&fork);
            let typed = self.in_class(declared, class);
            let id = self.typed(form, typed);
            let result = arm(self, Form::Typed { id, ty: typed, class, nullable: false }, class)?;
            self.body.leave(&mut fork, Ids::from_slice(result.as_slice()));
            self.body.editor.check_growth()?;
        }
        Ok(self.body.join(fork, ty.as_slice()).first().copied())
    }
}
