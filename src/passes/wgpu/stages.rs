//! What only vertex or fragment shaders have: draw parameters, and kinds of discard.

use super::features::missing;
use super::flow::{choice, statement};
use super::rewrite::{Plan, Rewritten, code, keep, replace};
use crate::diag::Diagnostic;
use crate::edit::{self, Editor};
use crate::ir::{
    Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Module, Op, Operand, StorageClass, Use, instruction,
    pointer_use,
};
use crate::passes::Context;
use rustc_hash::FxHashSet;
use spirv::{BuiltIn, ExecutionModel};

pub fn entries_of(module: &Module, stage: ExecutionModel) -> impl Iterator<Item = &Instruction> {
    module.entries().filter(move |entry| entry.operands.first() == Some(&Operand::ExecutionModel(stage)))
}

/// Slang subtracts these from `VertexIndex` and `InstanceIndex`, to count as HLSL does.
pub fn assume_zero_base(index: &Index, context: &mut Context) -> Plan {
    let is_base = |&id: &Id| matches!(index.built_in(id), Some(BuiltIn::BaseVertex | BuiltIn::BaseInstance));
    let bases: FxHashSet<Id> = index.globals().map(InstructionExt::id).filter(is_base).collect();
    let Some(&first) = bases.iter().min() else { return Ok(None) };
    if !context.options.wgpu.assume_zero_base {
        return Err(Diagnostic::unsupported("wgpu-assumption", "wgpu cannot read BaseVertex or BaseInstance")
            .at(index.locate_id(first))
            .with_help("if every draw starts at vertex 0 and instance 0, pass --assume-zero-base"));
    }
    context.log.notice("assumed that BaseVertex and BaseInstance are zero".into());
    let is_read = |inst: &Instruction| inst.op() == Op::Load && bases.contains(&inst.id_at(0));
    let rewritten = Rewritten::by_instruction(Editor::new(index), is_read, |body, load| {
        let zero = body.editor.constant(load.ty(), 0);
        body.push(instruction(Op::CopyObject, load.result_type, load.result_id, vec![Operand::IdRef(zero)]));
        Ok(())
    })?;
    rewritten.then(move |module| edit::sweep(module, |inst| bases.contains(&inst.id())))
}

pub fn kill_terminations(index: &Index, _: &mut Context) -> Plan {
    replace(index, |op| op == Op::TerminateInvocation, |_, _| true, |body, _| keep(body, &statement(Op::Kill, [])))
}

/// A demoted invocation goes on for the sake of its neighbours' derivatives. So it sets a flag here,
/// and is killed as the entry point returns.
pub fn defer_demotion(index: &Index, _: &mut Context) -> Plan {
    let module = index.module;
    if !index.has_opcode(|op| op == Op::DemoteToHelperInvocation) {
        return Ok(None);
    }
    let writes_resource = |inst: &&Instruction| {
        let writes_buffer = |at: usize| {
            let class = index.pointer_of(inst.id_at(at)).map(|pointer| pointer.class);
            matches!(class, Some(StorageClass::Uniform | StorageClass::StorageBuffer))
                && pointer_use(index, inst, at) == Use::Write
        };
        inst.op() == Op::ImageWrite || (0..inst.operands.len()).any(writes_buffer)
    };
    if let Some(write) = code(module).find(writes_resource) {
        return Err(missing("demotion to a helper invocation in a module that writes to buffers or images")
            .at(index.locate(write)));
    }
    let entries: FxHashSet<Id> = entries_of(module, ExecutionModel::Fragment).map(|entry| entry.id_at(1)).collect();
    let mut editor = Editor::new(index);
    let (uint, [zero, one]) = (editor.uint_type(), [0, 1].map(|value| editor.uint(value)));
    let demoted = editor.new_global(StorageClass::Private, uint, Some(zero));
    editor.name(demoted, "demoted".into());
    let rewritten = Rewritten::by_site(
        editor,
        |_| true,
        |body, site| match site.inst.op() {
            Op::DemoteToHelperInvocation => {
                body.store(demoted, one);
                Ok(())
            }
            Op::Return if entries.contains(&site.function.id()) => {
                let flag = body.apply(Op::Load, uint, [demoted]);
                let is_set = body.compare_with(Op::IEqual, uint, flag, 1);
                let [kill, rest] = [(); 2].map(|()| body.editor.fresh());
                body.terminate(choice(is_set, kill, rest), kill);
                body.terminate([statement(Op::Kill, [])], rest);
                keep(body, site.inst)
            }
            _ => keep(body, site.inst),
        },
    )?;
    rewritten.plan()
}
