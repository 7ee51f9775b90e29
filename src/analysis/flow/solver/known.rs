//! The instances so far, by function and arguments.

use super::Instance;
use crate::ir::Ids;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::Hash;

pub struct Known<A> {
    /// Few arguments are distinct, and they are large, so keys hold their numbers.
    arguments: FxHashMap<A, u32>,
    instances: FxHashMap<Ids, Instance>,
}

impl<A: Eq + Hash> Known<A> {
    pub fn new(functions: usize) -> Self {
        Self {
            arguments: FxHashMap::default(),
            instances: FxHashMap::with_capacity_and_hasher(functions, FxBuildHasher),
        }
    }

    pub fn get(&self, function: usize, arguments: &[A]) -> Option<Instance> {
        let mut key = Ids::from_slice(&[function as u32]);
        for argument in arguments {
            key.push(*self.arguments.get(argument)?);
        }
        self.instances.get(&key).copied()
    }

    pub fn insert(&mut self, function: usize, arguments: impl IntoIterator<Item = A>, instance: Instance) {
        let mut key = Ids::from_slice(&[function as u32]);
        for argument in arguments {
            let next = self.arguments.len() as u32;
            key.push(*self.arguments.entry(argument).or_insert(next));
        }
        self.instances.insert(key, instance);
    }
}
