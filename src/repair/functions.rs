//! Turns instances into functions: callees first, and those that come out equal shared.

use super::lowering::{Lowering, Writer};
use super::successors::Successors;
use super::twins::{Entry, Twins};
use crate::analysis::flow::{Flow, Instance};
use crate::diag::Result;
use crate::edit::Cloner;
use crate::ir::{FunctionExt, Id};
use smallvec::SmallVec;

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
    let alone = instances.iter().filter(|own| own.len() == 1).count();
    let mut functions = Successors::new(flow.index.module, flow.instance_count() - alone, alone);
    let mut written = Vec::new();
    let mut variants = Vec::with_capacity(flow.instance_count());
    for &position in bottom_up {
        let original = &originals[position];
        match instances[position][..] {
            [] if original.blocks.is_empty() && keeps_import(original.id()) => functions.keep(position, original),
            [] => {}
            [only] => {
                match writer.write(only, true)? {
                    Some(draft) => {
                        functions.refill(position, original, draft);
                        variants.push((only, 0));
                    }
                    None => functions.keep(position, original),
                }
                writer.lowering.body().editor.check_growth()?;
                writer.signatures.set_function(only, original.id());
            }
            ref several => {
                twins.restart();
                for &instance in several {
                    let (mark, variant) = (Cloner::mark(writer.lowering.body().editor), written.len());
                    written.extend(writer.write(instance, false)?.map(|draft| draft.take(original)));
                    let (distinction, editor) = (writer.lowering.distinction(), &mut *writer.lowering.body().editor);
                    editor.check_growth()?;
                    let entry = Entry { position: variant, said: mark..Cloner::mark(editor), distinction };
                    let twin = twins.find_or_add(&mut cloner, editor, &written, entry);
                    if twin.is_some() {
                        written.pop().inspect(|function| Cloner::discard(editor, function, mark));
                    } else {
                        // The first keeps the original's ids, and with them its linkage and entry points.
                        if variant > 0 {
                            cloner.make_clone(editor, &mut written[variant], mark, variant);
                        }
                        variants.push((instance, variant as u32));
                    }
                    writer.signatures.set_function(instance, written[twin.unwrap_or(variant)].id());
                }
                functions.replace(position, &mut written);
            }
        }
    }
    Ok(Emitted { functions: functions.finish(writer.pruner), variants })
}

/// How `--explain` names a variant.
pub fn variant_label(flow: &Flow, instance: Instance, number: u32) -> String {
    let label = flow.index.label(flow.function(instance).id());
    if number == 0 { format!("specialized {label}") } else { format!("made clone {number} of {label}") }
}
