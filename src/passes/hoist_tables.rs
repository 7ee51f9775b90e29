//! Not written yet.

use super::Context;
use crate::diag::{Diagnostic, Result};
use crate::ir::Module;

pub fn run(_module: &mut Module, _context: &mut Context) -> Result<bool> {
    Err(Diagnostic::unsupported("unwritten", "this pass is not written yet"))
}
