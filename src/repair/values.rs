//! What has become of each value that holds pointers, in the function at hand and at module scope.

use crate::analysis::flow::{Flow, Instance};
use crate::ir::Id;

/// By the analysis's numbers for them.
pub struct Values<T>(Vec<Option<T>>);

impl<T> Default for Values<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Values<T> {
    #[inline(always)]
    pub fn get(&self, flow: &Flow, id: Id) -> Option<&T> {
        self.0.get(flow.value_number(id)?)?.as_ref()
    }

    /// Gives nothing for an id that holds no pointer.
    #[inline(always)]
    pub fn insert(&mut self, flow: &Flow, id: Id, value: T) -> Option<&mut T> {
        let number = flow.value_number(id)?;
        while self.0.len() <= number {
            self.0.push(None);
        }
        Some(self.0[number].insert(value))
    }

    /// Forgets all but the module-scope ones.
    pub fn enter(&mut self, flow: &Flow, instance: Instance) {
        self.0.truncate(flow.global_values());
        self.0.reserve(flow.index.function_size(flow.position(instance)));
    }
}
