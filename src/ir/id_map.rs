//! A dense table keyed by id.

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
}

impl<T> Index<Id> for IdMap<T> {
    type Output = T;

    fn index(&self, id: Id) -> &T {
        self.values.get(id as usize).unwrap_or(&self.absent)
    }
}

impl<T: Clone + Default> IndexMut<Id> for IdMap<T> {
    fn index_mut(&mut self, id: Id) -> &mut T {
        if id as usize >= self.values.len() {
            self.values.resize(id as usize + 1, T::default());
        }
        &mut self.values[id as usize]
    }
}
