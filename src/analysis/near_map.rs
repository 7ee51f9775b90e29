//! A map for keys that each belong to a small number, which seldom has more than a few.

use crate::ir::IdMap;
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// How many entries of one number are searched one by one.
const NEAR: usize = 4;

/// Each number's first few entries lie in the order in which they came. So code that is followed in order finds them
/// in the cache, where hashing would scatter them over a table as large as the module.
pub struct NearMap<K, V> {
    /// By number, its latest near entry. These count from 1.
    latest: IdMap<u32>,
    /// Each with the one before it.
    near: Vec<(K, V, u32)>,
    far: FxHashMap<(u32, K), V>,
}

impl<K, V> Default for NearMap<K, V> {
    fn default() -> Self {
        Self { latest: IdMap::default(), near: Vec::new(), far: FxHashMap::default() }
    }
}

impl<K: Eq + Hash, V: Copy> NearMap<K, V> {
    /// A number's first few entries, the latest first.
    #[inline]
    pub fn near(&self, number: u32) -> impl Iterator<Item = (&K, V)> {
        let entry = |link: u32| self.near.get((link as usize).checked_sub(1)?);
        std::iter::successors(entry(self.latest[number]), move |later| entry(later.2)).map(|entry| (&entry.0, entry.1))
    }

    /// Whether a number's next entry would not be among those.
    pub fn is_crowded(&self, number: u32) -> bool {
        self.near(number).count() == NEAR
    }

    #[inline]
    pub fn get(&self, number: u32, key: K) -> Option<V> {
        match self.near(number).find(|&(other, _)| *other == key) {
            None if self.is_crowded(number) => self.far.get(&(number, key)).copied(),
            found => found.map(|(_, value)| value),
        }
    }

    /// Adds an entry whose key the number does not have yet.
    #[inline]
    pub fn add(&mut self, number: u32, key: K, value: V) {
        if self.is_crowded(number) {
            self.far.insert((number, key), value);
        } else {
            let earlier = std::mem::replace(&mut self.latest[number], self.near.len() as u32 + 1);
            self.near.push((key, value, earlier));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn it_agrees_with_a_hash_map(keys in prop::collection::vec((0u32..3, 0u8..12), 0..80)) {
            let (mut map, mut model) = (NearMap::default(), FxHashMap::default());
            for (value, (number, key)) in keys.into_iter().enumerate() {
                prop_assert_eq!(map.get(number, key), model.get(&(number, key)).copied());
                model.entry((number, key)).or_insert_with(|| {
                    map.add(number, key, value);
                    value
                });
            }
        }
    }
}
