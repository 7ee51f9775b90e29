//! Finds the instances of one function that came out equal.

use crate::edit::{Cloner, Editor, Mark};
use crate::ir::{Function, Id, InstructionExt};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A written instance.
pub struct Entry {
    pub position: usize,
    /// What the editor said while it was written.
    pub said: Range<Mark>,
    /// What else must be equal for it to be shared.
    pub distinction: Vec<u32>,
}

#[derive(Default)]
pub struct Twins {
    /// By function type, its first instance, until a second makes it worth reading. Most differ in their types.
    unread: FxHashMap<Id, Option<Entry>>,
    positions: FxHashMap<(Vec<u32>, Vec<u32>), usize>,
}

impl Twins {
    /// Goes on to another function. Clearing a large table for each would not be linear.
    pub fn restart(&mut self) {
        self.unread.clear();
        self.unread.shrink_to(8);
        self.positions = FxHashMap::default();
    }

    /// The position of an earlier function that equals this one, which must still have its original's ids.
    pub fn find_or_add(
        &mut self,
        cloner: &mut Cloner,
        editor: &Editor,
        written: &[Function],
        entry: Entry,
    ) -> Option<usize> {
        let ty = written[entry.position].def.as_ref().map_or(0, |def| def.id_at(1));
        if !self.unread.contains_key(&ty) && !cloner.copies_scopes() {
            self.unread.insert(ty, Some(entry));
            return None;
        }
        let mut add = |Entry { position, said, distinction }| {
            let key = (cloner.fingerprint(editor, &written[position], said), distinction);
            Some(*self.positions.entry(key).or_insert(position)).filter(|&first| first != position)
        };
        self.unread.get_mut(&ty).and_then(Option::take).map(&mut add);
        add(entry)
    }
}
