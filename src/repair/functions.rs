//! Turns instances into functions: callees first, and those that come out equal shared.

use super::twins::{Entry, Twins};
use crate::analysis::flow::{Flow, Instance};
use crate::diag::Result;
use crate::edit::{Cloner, Editor};
use crate::ir::{Function, FunctionExt, Id, Module};
use smallvec::SmallVec;
use std::ops::Range;

/// The function that each instance became.
pub struct Callees {
    ids: Vec<Id>,
    /// By function.
    instances: Vec<SmallVec<[Instance; 4]>>,
}

impl Callees {
    pub fn id(&self, instance: Instance) -> Id {
        self.ids[instance.number()]
    }

    pub fn is_alone(&self, flow: &Flow, instance: Instance) -> bool {
        self.instances[flow.position(instance)].len() == 1
    }
}

/// What becomes of the module's functions.
pub struct Successors {
    written: Vec<Function>,
    /// For each original, the run of those that takes its place, or `None` if it stays.
    runs: Vec<Option<Range<usize>>>,
}

impl Successors {
    pub fn apply(mut self, module: &mut Module) {
        module.replace_functions(|originals| {
            let mut functions = Vec::with_capacity(self.written.len());
            for (original, run) in originals.into_iter().zip(self.runs) {
                match run {
                    Some(run) => functions.extend(self.written[run].iter_mut().map(std::mem::take)),
                    None => functions.push(original),
                }
            }
            functions
        });
    }
}

/// An instance written out with its original's ids.
pub struct Written {
    pub function: Function,
    /// What else must be equal for it to be shared.
    pub distinction: Vec<u32>,
}

pub struct Emitted {
    pub functions: Successors,
    /// The instance behind each written function, and its number among its original's.
    variants: Vec<(Instance, usize)>,
}

impl Emitted {
    /// In the order of their originals.
    pub fn variants(&mut self, flow: &Flow) -> &[(Instance, usize)] {
        self.variants.sort_by_key(|&(instance, _)| flow.position(instance));
        &self.variants
    }
}

pub fn emit<'i, 'm>(
    flow: &Flow<'i, 'm>,
    bottom_up: &[usize],
    editor: &mut Editor<'i, 'm>,
    keeps_import: impl Fn(Id) -> bool,
    mut write: impl FnMut(&mut Editor<'i, 'm>, &Callees, Instance) -> Result<Option<Written>>,
) -> Result<Emitted> {
    let originals = &flow.index.module.functions;
    let mut instances = vec![SmallVec::<[Instance; 4]>::new(); originals.len()];
    flow.instances().for_each(|instance| instances[flow.position(instance)].push(instance));
    let mut cloner = Cloner::new(flow.index);
    let mut callees = Callees { ids: vec![0; flow.instance_count()], instances };
    let (mut written, mut runs) = (Vec::with_capacity(flow.instance_count()), vec![None; originals.len()]);
    let (mut twins, mut variants) = (Twins::default(), Vec::new());
    for &position in bottom_up {
        let (original, first, count) = (&originals[position], written.len(), callees.instances[position].len());
        let mut stays = original.blocks.is_empty() && keeps_import(original.id());
        twins.restart();
        for number in 0..count {
            let (instance, mark) = (callees.instances[position][number], Cloner::mark(editor));
            let Some(Written { function, distinction }) = write(editor, &callees, instance)? else {
                (callees.ids[instance.number()], stays) = (original.id(), true);
                continue;
            };
            editor.check_growth()?;
            let variant = written.len() - first;
            written.push(function);
            let entry = Entry { position: first + variant, said: mark..Cloner::mark(editor), distinction };
            if let Some(twin) = (count > 1).then(|| twins.find_or_add(&mut cloner, editor, &written, entry)).flatten() {
                written.pop().inspect(|function| Cloner::discard(editor, function, mark));
                callees.ids[instance.number()] = written[twin].id();
                continue;
            }
            // The first keeps the original's ids, and with them its linkage and entry points.
            if variant > 0 {
                cloner.make_clone(editor, &mut written[first + variant], mark, variant);
            }
            callees.ids[instance.number()] = written[first + variant].id();
            variants.push((instance, variant));
        }
        runs[position] = (!stays).then_some(first..written.len());
    }
    Ok(Emitted { functions: Successors { written, runs }, variants })
}

/// How `--explain` names a variant.
pub fn variant_label(flow: &Flow, instance: Instance, number: usize) -> String {
    let label = flow.index.label(flow.function(instance).id());
    if number == 0 { format!("specialized {label}") } else { format!("made clone {number} of {label}") }
}
