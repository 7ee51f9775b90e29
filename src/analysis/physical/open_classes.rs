//! The declared classes that say nothing of where a kernel's pointers really point.

use crate::ir::{
    Capability, Chain, Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Op, StorageClass, is_chain,
};

/// Generic, and any class that the module gives to a pointer of another class.
pub struct OpenClasses {
    misdeclared: Vec<StorageClass>,
    has_generic: bool,
}

impl OpenClasses {
    pub fn new(index: &Index) -> Self {
        let module = index.module;
        let has_generic = module.declares(Capability::GenericPointer)
            || module.types_global_values.iter().any(|inst| inst.class_at(0) == Some(StorageClass::Generic));
        let mut misdeclared = Vec::new();
        let mut expect = |value: Id, declared: Id| {
            if let Some(declared) = index.pointer(declared)
                && index.pointer_of(value).is_some_and(|found| found.class != declared.class)
                && !misdeclared.contains(&declared.class)
            {
                misdeclared.push(declared.class);
            }
        };
        let mut visit = |returned, inst: &Instruction| {
            let pointee = |ty| index.pointer(ty).map_or(0, |pointer| pointer.pointee);
            match inst.operation().0 {
                Op::Store => expect(inst.id_at(1), pointee(index.type_of(inst.id_at(0)))),
                Op::Variable => expect(inst.id_at(1), pointee(inst.ty())),
                Op::ReturnValue => expect(inst.id_at(0), returned),
                Op::FunctionCall => {
                    let parameters = index.function(inst.id_at(0)).into_iter().flat_map(|callee| &callee.parameters);
                    inst.ids_from(1).zip(parameters).for_each(|(argument, parameter)| expect(argument, parameter.ty()));
                }
                Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite
                    if index.op_of(inst.ty()) != Op::TypeVector =>
                {
                    (0..)
                        .zip(inst.ids_from(0))
                        .for_each(|(part, value)| expect(value, index.part(inst.ty(), part).unwrap_or(0)));
                }
                Op::Phi | Op::Select | Op::CopyObject | Op::Bitcast if index.pointer(inst.ty()).is_some() => {
                    inst.ids_from(0).for_each(|value| expect(value, inst.ty()))
                }
                op if is_chain(op) => Chain::of(inst).into_iter().for_each(|chain| expect(chain.base, inst.ty())),
                _ => {}
            }
        };
        let blocks = module
            .functions
            .iter()
            .flat_map(|function| function.blocks.iter().map(|block| (function.return_type(), &block.instructions)));
        for (returned, code) in [(0, &module.types_global_values)].into_iter().chain(blocks) {
            code.iter().for_each(|inst| visit(returned, inst));
        }
        Self { misdeclared, has_generic }
    }

    /// Whether there is anything to repair.
    pub fn any(&self) -> bool {
        self.has_generic || self.any_named()
    }

    pub fn any_named(&self) -> bool {
        self.misdeclared.iter().any(|&class| class != StorageClass::Generic)
    }

    pub fn contains(&self, class: StorageClass) -> bool {
        class == StorageClass::Generic || self.misdeclared.contains(&class)
    }

    /// Whether `ty` is a pointer type of such a class.
    pub fn is_open(&self, defs: &impl Defs, ty: Id) -> bool {
        defs.pointer(ty).is_some_and(|pointer| self.contains(pointer.class))
    }
}
