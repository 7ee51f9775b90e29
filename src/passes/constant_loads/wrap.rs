//! Wrapping. Everything that it adds has an id from the old bound up, starting with the marker, which
//! is how unwrapping restores the bound.

use super::{MARKER, wrapping_calls};
use crate::analysis::{TypeSet, constant_memory};
use crate::diag::Result;
use crate::edit::Editor;
use crate::ir::{
    Block, Decoration, Defs, Function, Id, IdMap, Index, InstructionExt, Module, Op, Operand, StorageClass,
    id_operands, instruction,
};
use crate::passes::Context;
use rustc_hash::{FxHashMap, FxHashSet};

pub fn wrap(module: &mut Module, context: &mut Context) -> Result<bool> {
    let index = Index::new(module);
    let mut loads = constant_memory::loads(&index)?;
    let earlier = wrapping_calls(&index);
    let wrapped: FxHashSet<Id> = earlier.iter().map(|call| call.id_at(1)).collect();
    let is_physical = module.pointer_bits().is_some();
    let opaque = TypeSet::containing(&index, |ty| match ty.op() {
        Op::TypeBool
        | Op::TypeInt
        | Op::TypeFloat
        | Op::TypeVector
        | Op::TypeMatrix
        | Op::TypeArray
        | Op::TypeStruct => false,
        Op::TypePointer => !is_physical && ty.class_at(0) != Some(StorageClass::PhysicalStorageBuffer),
        _ => true,
    });
    let storage_only = (!is_physical).then(|| TypeSet::storage_only(&index));
    loads.retain(|load| {
        let unpassable = storage_only.as_ref().is_some_and(|types| types.contains(load.ty()));
        if unpassable {
            context.log.skipped(|| {
                format!(
                    "left the load {} unwrapped: the module may store a {}, but not pass one",
                    index.label(load.id()),
                    index.type_name(load.ty())
                )
            });
        }
        !unpassable && !opaque.contains(load.ty()) && !wrapped.contains(&load.id())
    });
    if loads.is_empty() {
        return Ok(false);
    }

    let mut editor = Editor::new(&index);
    let mut types = TypeFinder::new(&index);
    let marker = earlier.first().map_or_else(|| add_marker(&mut editor, &mut types), |call| call.id_at(2));
    let uint = editor.type_of(marker);
    let mut wrappers: FxHashMap<Id, Id> = earlier.iter().map(|call| (call.ty(), call.id_at(0))).collect();
    let mut functions = Vec::new();
    // For each load, the id that it takes on, and its wrapper.
    let mut plan = IdMap::<(Id, Id)>::new(module.header.bound);
    for load in &loads {
        let wrapper = *wrappers.entry(load.ty()).or_insert_with(|| {
            let signature = types.find_or_add(&mut editor, Op::TypeFunction, id_operands([load.ty(), load.ty(), uint]));
            functions.push(wrapper(&mut editor, signature, load.ty(), uint));
            functions.last().and_then(Function::def_id).unwrap_or(0)
        });
        plan[load.id()] = (editor.fresh(), wrapper);
    }
    context.log.changed(|| {
        format!("wrapped {} loads of constant memory, with {} new functions", loads.len(), functions.len())
    });
    editor.finish()?.apply(module);

    let plan = &plan;
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        let count = block.instructions.iter().filter(|inst| plan[inst.id()].0 != 0).count();
        if count == 0 {
            continue;
        }
        let room = Vec::with_capacity(block.instructions.len() + count);
        for mut inst in std::mem::replace(&mut block.instructions, room) {
            let (loaded, wrapper) = plan[inst.id()];
            // The call takes the load's id, so that no use changes.
            let call = (loaded != 0).then(|| {
                instruction(
                    Op::FunctionCall,
                    inst.result_type,
                    inst.result_id.replace(loaded),
                    id_operands([wrapper, loaded, marker]),
                )
            });
            block.instructions.push(inst);
            block.instructions.extend(call);
        }
    }
    module.functions.extend(functions);
    Ok(true)
}

/// The few types that cannot be declared twice. Interning would index every constant of the module.
struct TypeFinder(FxHashMap<(Op, Vec<Operand>), Id>);

impl TypeFinder {
    fn new(index: &Index) -> Self {
        let candidates = index
            .module
            .types_global_values
            .iter()
            .filter(|inst| matches!((inst.op(), inst.operands.len()), (Op::TypeInt, _) | (Op::TypeFunction, 3)));
        Self(candidates.map(|inst| ((inst.op(), inst.operands.clone()), inst.id())).collect())
    }

    fn find_or_add(&mut self, editor: &mut Editor, op: Op, operands: Vec<Operand>) -> Id {
        *self.0.entry((op, operands.clone())).or_insert_with(|| editor.add(op, None, operands))
    }
}

fn add_marker(editor: &mut Editor, types: &mut TypeFinder) -> Id {
    let marker = editor.fresh();
    let uint = types.find_or_add(editor, Op::TypeInt, vec![Operand::LiteralBit32(32), Operand::LiteralBit32(0)]);
    editor.define(instruction(Op::Constant, Some(uint), Some(marker), vec![Operand::LiteralBit32(MARKER)]))
}

fn wrapper(editor: &mut Editor, signature: Id, ty: Id, uint: Id) -> Function {
    let [id, value, marker, label] = [(); 4].map(|()| editor.fresh());
    editor.name(id, "stow.constant".into());
    if editor.pointer(editor.innermost(ty)).is_some_and(|pointer| pointer.class == StorageClass::PhysicalStorageBuffer)
    {
        editor.decorate(value, Decoration::Aliased, []);
    }
    let parameter = |ty, id| instruction(Op::FunctionParameter, Some(ty), Some(id), Vec::new());
    Function {
        def: Some(instruction(
            Op::Function,
            Some(ty),
            Some(id),
            vec![Operand::FunctionControl(spirv::FunctionControl::DONT_INLINE), Operand::IdRef(signature)],
        )),
        parameters: vec![parameter(ty, value), parameter(uint, marker)],
        blocks: vec![Block {
            label: Some(instruction(Op::Label, None, Some(label), Vec::new())),
            instructions: vec![instruction(Op::ReturnValue, None, None, id_operands([value]))],
        }],
        end: Some(instruction(Op::FunctionEnd, None, None, Vec::new())),
    }
}
