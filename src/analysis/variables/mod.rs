//! Facts about private variables, the same for both addressing models, and about the entry points
//! that they belong to.

mod callers;
mod constants;
mod footprint;
mod group;
mod reach;
mod targets;
mod usage;
mod webs;

pub use callers::Callers;
pub use constants::{Contents, construction, variable_at};
pub use footprint::Footprint;
pub use group::{GroupSize, GroupSizes};
pub use reach::{Reach, named_globals};
pub use targets::Targets;
pub use usage::{Usage, is_dynamic, is_dynamic_given, usages};
pub use webs::{Operation, Web, Webs};

use super::TypeSet;
use crate::ir::{Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Op, StorageClass};

/// A Function or Private variable.
#[derive(Clone, Copy)]
pub struct Variable<'m> {
    pub inst: &'m Instruction,
    /// The position of the function that it is local to.
    pub owner: Option<usize>,
    /// The type of its contents.
    pub ty: Id,
}

impl<'m> Variable<'m> {
    /// The module's, in order.
    pub fn all(index: &Index<'m>) -> impl Iterator<Item = Self> {
        let locals = index.locals().map(|(at, inst)| (Some(at), inst));
        index
            .globals()
            .map(|inst| (None, inst))
            .chain(locals)
            .filter(|(_, inst)| is_private(inst))
            .map(|(owner, inst)| Self { inst, owner, ty: content_type(index, inst.id()) })
    }

    pub fn id(&self) -> Id {
        self.inst.id()
    }

    /// `` `x` in `f` ``.
    pub fn label(&self, index: &Index) -> String {
        match self.owner {
            Some(owner) => format!("{} in {}", index.label(self.id()), index.label(index.module.functions[owner].id())),
            None => index.label(self.id()),
        }
    }
}

/// The type of what a variable holds, or of what a parameter points to.
pub fn content_type(index: &Index, variable: Id) -> Id {
    let untyped = || index.def(variable).map_or(0, |def| def.id_at(1));
    index.pointer_of(variable).map_or_else(untyped, |pointer| pointer.pointee)
}

fn is_private(inst: &Instruction) -> bool {
    inst.is_variable() && matches!(inst.class_at(0), Some(StorageClass::Function | StorageClass::Private))
}

/// The types that hold anything but numbers and bools.
pub fn opaque_types(index: &Index) -> TypeSet {
    use Op::*;
    TypeSet::containing(index, |ty| {
        !matches!(ty.op(), TypeBool | TypeInt | TypeFloat | TypeVector | TypeMatrix | TypeArray | TypeStruct)
    })
}
