//! Turns instances into functions: callees first, and those that come out equal shared.

use crate::analysis::flow::{Flow, Instance};
use crate::diag::Result;
use crate::edit::{Cloner, Editor};
use crate::ir::{Function, FunctionExt, Id};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The function that each instance became.
pub struct Callees(Vec<Id>);

impl Callees {
    pub fn id(&self, instance: Instance) -> Id {
        self.0[instance.number()]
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
    let mut instances = vec![SmallVec::<[Instance; 4]>::new(); originals.len()];
    flow.instances().for_each(|instance| instances[flow.position(instance)].push(instance));
    let mut cloner = Cloner::new(flow.index);
    let mut callees = Callees(vec![0; flow.instance_count()]);
    let mut functions = Vec::with_capacity(flow.instance_count());
    // For each original, its variants, and where the first is among the functions.
    let mut placed = vec![(SmallVec::<[Instance; 4]>::new(), 0); originals.len()];
    let mut known = FxHashMap::default();
    for &position in bottom_up {
        let (variants, first) = &mut placed[position];
        *first = functions.len();
        // Clearing a large table for each small function would not be linear.
        known.clear();
        known.shrink_to(2 * instances[position].len().max(4));
        for &instance in &instances[position] {
            let mark = Cloner::mark(editor);
            let Written { mut function, distinction } = write(editor, &callees, instance)?;
            editor.check_growth()?;
            let key =
                (instances[position].len() > 1).then(|| (cloner.fingerprint(editor, &function, mark), distinction));
            if let Some(&twin) = key.as_ref().and_then(|key| known.get(key)) {
                Cloner::discard(editor, &function, mark);
                callees.0[instance.number()] = twin;
                continue;
            }
            // The first keeps the original's ids, and with them its linkage and entry points.
            if !variants.is_empty() {
                cloner.make_clone(editor, &mut function, mark, variants.len());
            }
            known.extend(key.map(|key| (key, function.id())));
            callees.0[instance.number()] = function.id();
            variants.push(instance);
            functions.push(function);
        }
    }
    let mut emitted = Emitted { functions: Vec::with_capacity(functions.len()), variants: Vec::new() };
    for (original, (variants, first)) in originals.iter().zip(placed) {
        emitted.functions.extend((original.blocks.is_empty() && keeps_import(original.id())).then(|| original.clone()));
        emitted.functions.extend(functions[first..][..variants.len()].iter_mut().map(std::mem::take));
        emitted.variants.extend(variants.into_iter().zip(0..));
    }
    Ok(emitted)
}

/// How `--explain` names a variant.
pub fn variant_label(flow: &Flow, instance: Instance, number: usize) -> String {
    let label = flow.index.label(flow.function(instance).id());
    if number == 0 { format!("specialized {label}") } else { format!("made clone {number} of {label}") }
}
