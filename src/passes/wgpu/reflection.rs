//! Reads `NonSemantic.ClspvReflection`, which naga refuses, before it is dropped.

use super::{Bindings, Kernel, KernelInput};
use crate::ir::{Defs, Index, Instruction, InstructionExt, Module, Op};
use rustc_hash::FxHashMap;

const KERNEL: u32 = 1;
pub const LITERAL_SAMPLER: &str = "literal-sampler";

/// A record's kind, and the names of the numbers that it starts with.
fn schema(number: u32) -> Option<(&'static str, &'static [&'static str])> {
    const BOUND: &[&str] = &["ordinal", "set", "binding"];
    const BOUND_RANGE: &[&str] = &["ordinal", "set", "binding", "offset", "size"];
    const PUSHED: &[&str] = &["ordinal", "offset", "size"];
    const RANGE: &[&str] = &["offset", "size"];
    const SLOT: &[&str] = &["set", "binding"];
    const AXES: &[&str] = &["spec_id_x", "spec_id_y", "spec_id_z"];
    Some(match number {
        3 => ("storage-buffer", BOUND),
        4 => ("uniform-buffer", BOUND),
        5 => ("pod-storage-buffer", BOUND_RANGE),
        6 => ("pod-uniform-buffer", BOUND_RANGE),
        7 => ("pod-push-constant", PUSHED),
        8 => ("sampled-image", BOUND),
        9 => ("storage-image", BOUND),
        10 => ("sampler", BOUND),
        11 => ("workgroup", &["ordinal", "spec_id", "element_size"]),
        12 => ("spec-workgroup-size", AXES),
        13 => ("spec-global-offset", AXES),
        14 => ("spec-work-dim", &["spec_id"]),
        15 => ("push-global-offset", RANGE),
        16 => ("push-enqueued-local-size", RANGE),
        17 => ("push-global-size", RANGE),
        18 => ("push-region-offset", RANGE),
        19 => ("push-num-workgroups", RANGE),
        20 => ("push-region-group-offset", RANGE),
        21 => ("constant-storage-buffer", SLOT),
        22 => ("constant-uniform-buffer", SLOT),
        23 => (LITERAL_SAMPLER, &["set", "binding", "mask"]),
        25 => ("spec-subgroup-max-size", &["spec_id"]),
        28 => ("program-scope-storage-buffer", SLOT),
        30 => ("push-image-channel-order", PUSHED),
        31 => ("push-image-channel-type", PUSHED),
        32 => ("uniform-image-channel-order", BOUND_RANGE),
        33 => ("uniform-image-channel-type", BOUND_RANGE),
        39 => ("printf-storage-buffer", &["set", "binding", "size"]),
        41 => ("push-sampler-mask", PUSHED),
        _ => return None,
    })
}

pub fn read(module: &Module, bindings: &mut Bindings) {
    let is_reflection = |set: &Instruction| set.text_at(0).starts_with("NonSemantic.ClspvReflection.");
    if !module.ext_inst_imports.iter().any(is_reflection) {
        return;
    }
    let index = Index::new(module);
    let is_record = |inst: &&Instruction| inst.is_extended() && index.def(inst.id_at(0)).is_some_and(is_reflection);
    let text = |id| index.def(id).filter(|def| def.op() == Op::String).map(|def| def.text_at(0).into_owned());
    let mut kernels = FxHashMap::default();
    for inst in module.types_global_values.iter().chain(module.asides.values().flatten()).filter(is_record) {
        let number = inst.literal_at(1).unwrap_or(0);
        if number == KERNEL {
            kernels.insert(inst.id(), bindings.kernels.len());
            bindings.kernels.push(Kernel { name: text(inst.id_at(3)).unwrap_or_default(), arguments: Vec::new() });
        }
        let Some((kind, names)) = schema(number) else { continue };
        let kernel = kernels.get(&inst.id_at(2));
        let first = 2 + usize::from(kernel.is_some());
        let numbers = names.iter().zip(inst.ids_from(first));
        let last = inst.id_at(first + names.len());
        let input = KernelInput {
            kind,
            name: index.get(last).filter(is_record).and_then(|info| text(info.id_at(2))),
            fields: numbers.filter_map(|(&name, id)| Some((name, index.integer(id)? as u32))).collect(),
            data: text(last),
        };
        match kernel {
            Some(&kernel) => bindings.kernels[kernel].arguments.push(input),
            None => bindings.module_inputs.push(input),
        }
    }
}
