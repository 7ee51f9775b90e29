//! A map for keys that each belong to a small number, which seldom has more than a few.

use crate::ir::IdMap;
use rustc_hash::FxHashMap;
use std::hash::Hash;

/// How many entries of one number are searched one by one.
const NEAR: u8 = 4;

/// Each number's first few entries lie in the order in which they came. So code that is followed in order finds them
/// in the cache, where hashing would scatter them over a table as large as the module.
pub struct NearMap<K, V> {
    /// By number, its latest near entry. These count from 1.
    latest: IdMap<u32>,
    near: Vec<Entry<K, V>>,
    /// The others, by number.
    far: FxHashMap<u32, FxHashMap<K, V>>,
}

struct Entry<K, V> {
    key: K,
    value: V,
    /// The number's entry before it.
    earlier: u32,
    /// How many the number has, up to this one.
    rank: u8,
}

impl<K, V> Default for NearMap<K, V> {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl<K, V> NearMap<K, V> {
    pub fn with_capacity(entries: usize) -> Self {
        Self { latest: IdMap::default(), near: Vec::with_capacity(entries), far: FxHashMap::default() }
    }

    #[inline(always)]
    fn entry(&self, link: u32) -> Option<&Entry<K, V>> {
        self.near.get((link as usize).wrapping_sub(1))
    }
}

impl<K: Eq + Hash, V: Copy> NearMap<K, V> {
    /// A number's first few entries, the latest first.
    #[inline]
    pub fn near(&self, number: u32) -> impl Iterator<Item = (&K, V)> {
        let entries = std::iter::successors(self.entry(self.latest[number]), |later| self.entry(later.earlier));
        entries.map(|entry| (&entry.key, entry.value))
    }

    /// Whether a number's next entry would not be among those.
    #[inline]
    pub fn is_crowded(&self, number: u32) -> bool {
        self.entry(self.latest[number]).is_some_and(|entry| entry.rank == NEAR)
    }

    #[inline(always)]
    pub fn get(&self, number: u32, key: &K) -> Option<V> {
        let mut link = self.latest[number];
        while let Some(entry) = self.entry(link) {
            if entry.key == *key {
                return Some(entry.value);
            }
            link = entry.earlier;
        }
        if self.far.is_empty() { None } else { self.get_far(number, key) }
    }

    #[inline(never)]
    fn get_far(&self, number: u32, key: &K) -> Option<V> {
        self.far.get(&number)?.get(key).copied()
    }

    /// Adds an entry whose key the number does not have yet.
    #[inline]
    pub fn add(&mut self, number: u32, key: K, value: V) {
        let earlier = self.latest[number];
        match self.entry(earlier).map_or(0, |entry| entry.rank) {
            NEAR => drop(self.far.entry(number).or_default().insert(key, value)),
            before => {
                self.near.push(Entry { key, value, earlier, rank: before + 1 });
                self.latest[number] = self.near.len() as u32;
            }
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
                prop_assert_eq!(map.get(number, &key), model.get(&(number, key)).copied());
                model.entry((number, key)).or_insert_with(|| {
                    map.add(number, key, value);
                    value
                });
            }
        }
    }
}
