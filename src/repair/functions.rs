//! Turns instances into functions: callees first, and those that come out equal shared.

use crate::analysis::flow::{Flow, Instance};
use crate::diag::Result;
use crate::edit::{Cloner, Editor};
use crate::ir::{Function, FunctionExt, Id};
use rustc_hash::FxHashMap;

/// The function that each instance became.
#[derive(Default)]
pub struct Callees(FxHashMap<Instance, Id>);

impl Callees {
    pub fn id(&self, instance: Instance) -> Id {
        self.0.get(&instance).copied().unwrap_or(0)
    }
}

/// An instance written out with its original's ids.
pub struct Written {
    pub function: Function,
    /// What else must be equal for it to be shared.
    pub distinction: Vec<u32>,
}

pub struct Emitted {
    /// In the order of their originals.
    pub functions: Vec<Function>,
    /// The instance behind each defined function, and its number among its original's.
    pub variants: Vec<(Instance, usize)>,
}

pub fn emit<'i, 'm>(
    flow: &Flow<'i, 'm>,
    bottom_up: &[usize],
    editor: &mut Editor<'i, 'm>,
    keeps_import: impl Fn(Id) -> bool,
    mut write: impl FnMut(&mut Editor<'i, 'm>, &Callees, Instance) -> Result<Written>,
) -> Result<Emitted> {
    let originals = &flow.index.module.functions;
    let mut instances = vec![Vec::new(); originals.len()];
    flow.instances().for_each(|instance| instances[flow.position(instance)].push(instance));
    let cloner = Cloner::new(flow.index);
    let mut callees = Callees::default();
    let mut written: Vec<Vec<(Instance, Function)>> = vec![Vec::new(); originals.len()];
    for &position in bottom_up {
        let mut known = FxHashMap::default();
        for &instance in &instances[position] {
            let mark = Cloner::mark(editor);
            let Written { mut function, distinction } = write(editor, &callees, instance)?;
            editor.check_growth()?;
            let key =
                (instances[position].len() > 1).then(|| (Cloner::fingerprint(editor, &function, mark), distinction));
            if let Some(&twin) = known.get(&key) {
                Cloner::discard(editor, &function, mark);
                callees.0.insert(instance, twin);
                continue;
            }
            // The first keeps the original's ids, and with them its linkage and entry points.
            if !written[position].is_empty() {
                cloner.make_clone(editor, &mut function, mark, written[position].len());
            }
            known.insert(key, function.id());
            callees.0.insert(instance, function.id());
            written[position].push((instance, function));
        }
    }
    let mut emitted = Emitted { functions: Vec::new(), variants: Vec::new() };
    for (original, variants) in originals.iter().zip(written) {
        emitted.functions.extend((original.blocks.is_empty() && keeps_import(original.id())).then(|| original.clone()));
        for (number, (instance, function)) in variants.into_iter().enumerate() {
            emitted.variants.push((instance, number));
            emitted.functions.push(function);
        }
    }
    Ok(emitted)
}

/// How `--explain` names a variant.
pub fn variant_label(flow: &Flow, instance: Instance, number: usize) -> String {
    let label = flow.index.label(flow.function(instance).id());
    if number == 0 { format!("specialized {label}") } else { format!("made clone {number} of {label}") }
}
