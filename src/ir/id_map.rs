//! Dense tables keyed by id.

use super::Id;
use std::ops::{Index, IndexMut};

/// A vector indexed by id, in which every id starts with the default value.
#[derive(Clone, Debug, Default)]
pub struct IdMap<T> {
    values: Vec<T>,
    absent: T,
}

impl<T: Clone + Default> IdMap<T> {
    pub fn new(bound: Id) -> Self {
        Self { values: vec![T::default(); bound as usize], absent: T::default() }
    }

    /// With room for the ids that follow, since new ones come in order.
    #[cold]
    fn grow_to(&mut self, id: Id) -> &mut T {
        self.values.resize(id as usize + 256, T::default());
        &mut self.values[id as usize]
    }
}

impl<T> Index<Id> for IdMap<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: Id) -> &T {
        self.values.get(id as usize).unwrap_or_else(|| {
            std::hint::cold_path();
            &self.absent
        })
    }
}

impl<T: Clone + Default> IndexMut<Id> for IdMap<T> {
    #[inline(always)]
    fn index_mut(&mut self, id: Id) -> &mut T {
        if (id as usize) < self.values.len() { &mut self.values[id as usize] } else { self.grow_to(id) }
    }
}

/// A map that keeps its entries together. It is cleared in time proportional to its contents, so that one
/// serves each function of a module in turn.
pub struct ScratchMap<T> {
    /// Where each id's entry is, if it has one. The rest is stale.
    positions: IdMap<u32>,
    entries: Vec<(Id, T)>,
}

impl<T> Default for ScratchMap<T> {
    fn default() -> Self {
        Self { positions: IdMap::default(), entries: Vec::new() }
    }
}

impl<T> ScratchMap<T> {
    pub fn with_capacity(entries: usize) -> Self {
        Self { positions: IdMap::default(), entries: Vec::with_capacity(entries) }
    }

    #[inline]
    pub fn get(&self, id: Id) -> Option<&T> {
        self.entries.get(self.positions[id] as usize).filter(|entry| entry.0 == id).map(|entry| &entry.1)
    }

    /// Gives the value that it replaces.
    #[inline]
    pub fn insert(&mut self, id: Id, value: T) -> Option<T> {
        let position = &mut self.positions[id];
        if let Some(entry) = self.entries.get_mut(*position as usize).filter(|entry| entry.0 == id) {
            return Some(std::mem::replace(&mut entry.1, value));
        }
        *position = self.entries.len() as u32;
        self.entries.push((id, value));
        None
    }

    pub fn entry(&mut self, id: Id) -> &mut T
    where
        T: Default,
    {
        if self.get(id).is_none() {
            self.insert(id, T::default());
        }
        &mut self.entries[self.positions[id] as usize].1
    }

    pub fn iter(&self) -> impl Iterator<Item = (Id, &T)> {
        self.entries.iter().map(|(id, value)| (*id, value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.iter_mut().map(|(_, value)| value)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn clear(&mut self) {
        self.entries.clear();
    }
}

/// A list for each id, all in one allocation.
pub struct IdLists<T> {
    items: Vec<T>,
    ranges: IdMap<(u32, u32)>,
}

impl<T> IdLists<T> {
    /// `pairs` are sorted by id.
    pub fn of_sorted(pairs: Vec<(Id, T)>) -> Self {
        let (mut ranges, mut start) = (IdMap::new(pairs.last().map_or(0, |last| last.0 + 1)), 0);
        for run in pairs.chunk_by(|a, b| a.0 == b.0) {
            ranges[run[0].0] = (start, start + run.len() as u32);
            start += run.len() as u32;
        }
        Self { items: pairs.into_iter().map(|pair| pair.1).collect(), ranges }
    }

    #[inline]
    pub fn get(&self, id: Id) -> &[T] {
        let (start, end) = self.ranges[id];
        &self.items[start as usize..end as usize]
    }
}
