//! Run times before and after promotion and hoisting.

fn main() {}
