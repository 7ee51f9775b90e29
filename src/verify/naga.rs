//! Strict naga, in process.

use crate::diag::{Diagnostic, Result};

pub fn check(_words: &[u32]) -> Result<()> {
    Err(Diagnostic::unsupported("wgpu", "the naga check is not written yet"))
}

pub fn to_wgsl(words: &[u32]) -> Result<String> {
    check(words).map(|()| String::new())
}
