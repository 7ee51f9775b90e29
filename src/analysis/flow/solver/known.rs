//! The instances so far, by function and arguments.

use super::Instance;
use crate::analysis::NearMap;
use crate::ir::Ids;
use rustc_hash::FxHashMap;
use std::hash::Hash;

pub struct Known<A> {
    /// Few arguments are distinct, and they are large, so keys hold their numbers.
    arguments: FxHashMap<A, u32>,
    instances: NearMap<Ids, Instance>,
}

impl<A: Eq + Hash> Known<A> {
    pub fn new() -> Self {
        Self { arguments: FxHashMap::default(), instances: NearMap::default() }
    }

    pub fn get(&self, function: usize, arguments: &[A]) -> Option<Instance> {
        let mut key = Ids::new();
        for argument in arguments {
            key.push(*self.arguments.get(argument)?);
        }
        self.instances.get(function as u32, key)
    }

    pub fn insert(&mut self, function: usize, arguments: impl IntoIterator<Item = A>, instance: Instance) {
        let mut key = Ids::new();
        for argument in arguments {
            let next = self.arguments.len() as u32;
            key.push(*self.arguments.entry(argument).or_insert(next));
        }
        self.instances.add(function as u32, key, instance);
    }
}
