//! Turns instances into functions: callees first, and those that come out equal shared.

use super::lowering::{Lowering, Writer};
use super::twins::{Entry, Twins};
use crate::analysis::flow::{Flow, Instance};
use crate::diag::Result;
use crate::edit::{Census, Cloner};
use crate::ir::{Function, FunctionExt, Id, Module};
use smallvec::SmallVec;
use std::ops::Range;

/// What becomes of the module's functions.
pub struct Successors {
    written: Vec<Function>,
    /// For each original, the run of those that takes its place, or `None` if it stays.
    runs: Vec<Option<Range<u32>>>,
    census: Census,
}

impl Successors {
    /// Gives the census of the functions that the module then has.
    pub fn apply(mut self, module: &mut Module) -> Census {
        let mut take = |position: u32| std::mem::take(&mut self.written[position as usize]);
        module.replace_functions(|mut originals| {
            if self.runs.iter().flatten().all(|run| run.len() == 1) {
                for (original, run) in originals.iter_mut().zip(self.runs) {
                    run.inspect(|run| *original = take(run.start));
                }
                return originals;
            }
            let mut functions =
                Vec::with_capacity(self.runs.iter().map(|run| run.as_ref().map_or(1, Range::len)).sum());
            for (original, run) in originals.into_iter().zip(self.runs) {
                match run {
                    Some(run) => functions.extend(run.map(&mut take)),
                    None => functions.push(original),
                }
            }
            functions
        });
        self.census
    }
}

pub struct Emitted {
    pub functions: Successors,
    /// The instance behind each written function, and its number among its original's.
    variants: Vec<(Instance, u32)>,
}

impl Emitted {
    /// In the order of their originals.
    pub fn variants(&mut self, flow: &Flow) -> &[(Instance, u32)] {
        self.variants.sort_by_key(|&(instance, _)| flow.position(instance));
        &self.variants
    }
}

pub fn emit<'e, 'i: 'e, 'm: 'i>(
    lowering: &mut impl Lowering<'e, 'i, 'm>,
    flow: &Flow<'i, 'm>,
    bottom_up: &[usize],
    keeps_import: impl Fn(Id) -> bool,
) -> Result<Emitted> {
    let originals = &flow.index.module.functions;
    let mut instances = vec![SmallVec::<[Instance; 2]>::new(); originals.len()];
    flow.instances().for_each(|instance| instances[flow.position(instance)].push(instance));
    let (mut writer, mut cloner, mut twins) = (Writer::new(lowering, flow), Cloner::new(flow.index), Twins::default());
    let (mut written, mut runs) = (Vec::with_capacity(flow.instance_count()), vec![None; originals.len()]);
    let (mut variants, mut census) =
        (Vec::with_capacity(flow.instance_count()), Census::new(flow.index.module.header.bound));
    for &position in bottom_up {
        let (original, first, is_alone) = (&originals[position], written.len(), instances[position].len() == 1);
        let mut stays = original.blocks.is_empty() && keeps_import(original.id());
        if !is_alone {
            twins.restart();
        }
        for &instance in &instances[position] {
            let (mark, variant) = (Cloner::mark(writer.lowering.body().editor), written.len() - first);
            if !writer.write(instance, is_alone, &mut written)? {
                writer.signatures.set_function(instance, original.id());
                stays = true;
                continue;
            }
            let distinction = (!is_alone).then(|| writer.lowering.distinction());
            let editor = &mut *writer.lowering.body().editor;
            editor.check_growth()?;
            let twin = distinction.and_then(|distinction| {
                let entry = Entry { position: first + variant, said: mark..Cloner::mark(editor), distinction };
                twins.find_or_add(&mut cloner, editor, &written, entry)
            });
            if twin.is_some() {
                written.pop().inspect(|function| Cloner::discard(editor, function, mark));
            } else {
                // The first keeps the original's ids, and with them its linkage and entry points.
                if variant > 0 {
                    cloner.make_clone(editor, &mut written[first + variant], mark, variant);
                }
                census.add(&written[first + variant]);
                variants.push((instance, variant as u32));
            }
            writer.signatures.set_function(instance, written[twin.unwrap_or(first + variant)].id());
        }
        if stays {
            census.add(original);
        } else {
            runs[position] = Some(first as u32..written.len() as u32);
        }
    }
    Ok(Emitted { functions: Successors { written, runs, census }, variants })
}

/// How `--explain` names a variant.
pub fn variant_label(flow: &Flow, instance: Instance, number: u32) -> String {
    let label = flow.index.label(flow.function(instance).id());
    if number == 0 { format!("specialized {label}") } else { format!("made clone {number} of {label}") }
}
