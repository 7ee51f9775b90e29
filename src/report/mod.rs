//! Which functions use private memory, how much and why.

use crate::diag::{Diagnostic, Result};
use crate::ir::Module;

/// A module's use of private and Workgroup memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {}

pub(crate) fn of(_module: &Module) -> Result<Report> {
    Err(Diagnostic::unsupported("unwritten", "the report is not written yet"))
}
