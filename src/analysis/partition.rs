//! Disjoint sets of small integers.

pub struct Partition {
    parents: Vec<u32>,
}

impl Partition {
    pub fn new(size: usize) -> Self {
        Self { parents: (0..size as u32).collect() }
    }

    /// The least member of the set that holds `item`.
    pub fn find(&mut self, mut item: usize) -> usize {
        while self.parents[item] as usize != item {
            self.parents[item] = self.parents[self.parents[item] as usize];
            item = self.parents[item] as usize;
        }
        item
    }

    /// For each item the number of its set, in the order of their least members; and how many sets there are.
    pub fn into_numbers(self) -> (Vec<u32>, usize) {
        let (mut numbers, mut sets) = (self.parents, 0);
        // No item comes before its parent.
        for item in 0..numbers.len() {
            let parent = numbers[item] as usize;
            numbers[item] = if parent == item { sets } else { numbers[parent] };
            sets += u32::from(parent == item);
        }
        (numbers, sets as usize)
    }

    #[inline]
    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.find(a), self.find(b));
        self.parents[a.max(b)] = a.min(b) as u32;
    }
}
