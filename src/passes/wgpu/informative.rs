//! Drops what cannot change a result: non-semantic sets, line numbers, hints and string decorations.

use super::rewrite::code;
use crate::diag::Result;
use crate::edit;
use crate::ir::{Decoration, Defs, ExtSet, Id, Index, Instruction, InstructionExt, Module, Op, instruction, listed};
use crate::passes::Context;
use rustc_hash::FxHashSet;

pub fn strip(module: &mut Module, context: &mut Context) -> Result<bool> {
    let mut changed = expand_groups(module) | !std::mem::take(&mut module.asides).is_empty();
    let sets: Vec<_> =
        (module.ext_inst_imports).extract_if(.., |import| ExtSet::named(&import.text_at(0)).is_informative()).collect();
    if !sets.is_empty() {
        let names = listed(sets.iter().map(|set| set.text_at(0).into()));
        context.log.notice(format!("dropped the instructions of {names}"));
        changed = true;
    }
    let is_text =
        |inst: &Instruction| inst.is_line() || matches!(inst.op(), Op::DecorateString | Op::MemberDecorateString);
    if module.all_inst_iter().any(is_text) {
        context.log.notice("dropped line numbers and string decorations".into());
    }
    let sets: FxHashSet<Id> = sets.iter().map(InstructionExt::id).collect();
    let mut strip = |instructions: &mut Vec<Instruction>| {
        let count = instructions.len();
        instructions.retain(|inst| !(is_hint(inst) || inst.is_extended() && sets.contains(&inst.id_at(0))));
        changed |= instructions.len() < count;
    };
    let sections = &mut module.sections;
    let blocks = sections.functions.iter_mut().flat_map(|function| &mut function.blocks);
    blocks.map(|block| &mut block.instructions).for_each(&mut strip);
    [&mut sections.debug_string_source, &mut sections.annotations, &mut sections.types_global_values]
        .into_iter()
        .for_each(strip);
    if code(module).any(|inst| inst.op() == Op::ExpectKHR) {
        module.for_each_mut(|inst| {
            if inst.op() == Op::ExpectKHR {
                inst.operands.truncate(1);
                *inst = instruction(Op::CopyObject, inst.result_type, inst.result_id, inst.operands.clone());
            }
        });
        changed = true;
    }
    if changed {
        edit::drop_dangling(module);
    }
    Ok(changed)
}

fn is_hint(inst: &Instruction) -> bool {
    use Decoration::*;
    inst.is_line()
        || matches!(
            inst.op(),
            Op::Nop | Op::SourceContinued | Op::AssumeTrueKHR | Op::DecorateString | Op::MemberDecorateString
        )
        // naga works out for itself which indices are not uniform.
        || matches!(
            inst.decoration(),
            Some(NonUniform | CounterBuffer | Uniform | UniformId | NoSignedWrap | NoUnsignedWrap)
        )
}

/// Applies the decorations of each group to its targets directly.
fn expand_groups(module: &mut Module) -> bool {
    if !module.annotations.iter().any(|inst| inst.op() == Op::DecorationGroup) {
        return false;
    }
    let index = Index::new(module);
    let mut seen = FxHashSet::default();
    let mentioned = module.annotations.iter().flat_map(|inst| inst.ids_from(0));
    let targets = mentioned.filter(|&id| index.op_of(id) != Op::DecorationGroup && seen.insert(id));
    let direct = targets.flat_map(|id| index.decorations(id).iter().map(move |applied| applied.on(id))).collect();
    module.annotations = direct;
    true
}
