//! The instances so far, by function and arguments.

use super::Instance;
use crate::analysis::NearMap;
use crate::ir::Ids;
use rustc_hash::FxHashMap;
use std::hash::Hash;

pub struct Known<A> {
    /// The arguments of the call at hand.
    pub sought: Vec<A>,
    /// Few arguments are distinct, and they are large, so keys hold their numbers.
    numbers: FxHashMap<A, u32>,
    instances: NearMap<Ids, Instance>,
}

impl<A: Clone + Eq + Hash> Known<A> {
    pub fn new(functions: usize) -> Self {
        Self { sought: Vec::new(), numbers: FxHashMap::default(), instances: NearMap::with_capacity(4 * functions) }
    }

    /// What stands for the arguments at hand.
    pub fn key(&mut self) -> Ids {
        let mut key = Ids::new();
        for argument in &self.sought {
            key.push(self.numbers.get(argument).copied().unwrap_or_else(|| {
                let next = self.numbers.len() as u32;
                self.numbers.insert(argument.clone(), next);
                next
            }));
        }
        key
    }

    pub fn get(&self, function: usize, key: &Ids) -> Option<Instance> {
        self.instances.get(function as u32, key)
    }

    pub fn insert(&mut self, function: usize, key: Ids, instance: Instance) {
        self.instances.add(function as u32, key, instance);
    }
}
