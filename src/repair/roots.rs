//! The functions that repair starts from, and what becomes of one whose signature cannot stay.

use crate::analysis::CallGraph;
use crate::diag::{Diagnostic, ErrorKind, Result};
use crate::edit;
use crate::ir::{FunctionExt, Id, Index, Module};
use crate::log::Log;
use rustc_hash::FxHashSet;

pub struct Roots {
    keep_exports: bool,
    /// Functions that no longer answer to unknown callers.
    released: FxHashSet<Id>,
}

impl Roots {
    pub fn new(keep_exports: bool) -> Self {
        Self { keep_exports, released: FxHashSet::default() }
    }

    pub fn list(&self, index: &Index, calls: &CallGraph) -> Vec<usize> {
        calls.roots(index).into_iter().filter(|&root| !self.is_released(index.module.functions[root].id())).collect()
    }

    pub fn is_released(&self, function: Id) -> bool {
        self.released.contains(&function)
    }

    /// Gives up a symbol's signature if the module can do without it; else refuses with `why`.
    pub fn release(
        &mut self,
        index: &Index,
        calls: &CallGraph,
        symbol: Id,
        log: &mut Log,
        why: impl FnOnce() -> Diagnostic,
    ) -> Result<()> {
        if self.is_released(symbol) {
            return Ok(());
        }
        let label = index.label(symbol);
        let (position, linkage) = (index.position(symbol), index.linkage(symbol));
        let is_import = linkage == Some(spirv::LinkageType::Import);
        match linkage {
            _ if position.map_or(linkage.is_none(), |at| calls.referenced[at] || calls.is_entry_point[at]) => {
                return Err(why());
            }
            Some(_) if is_import && (position.is_none_or(|at| calls.called[at]) || index.module.is_library()) => {
                return Err(why().with_help("link the module with its library first"));
            }
            Some(_) if index.module.is_library() => {
                return Err(why().with_help("link the library into a program first, or change what it exports"));
            }
            Some(_) if self.keep_exports => {
                return Err(why().with_help("without --keep-exports, the export is dropped"));
            }
            Some(_) if !is_import => log.notice(format!("dropped the export {label}: its signature cannot be kept")),
            _ => log.changed(|| format!("removed {label}: nothing calls it, and its signature cannot be kept")),
        }
        self.released.insert(symbol);
        Ok(())
    }

    /// Runs `work`. If that refuses, tries again without the functions that nothing calls, then
    /// without a program's exports: the fault may lie only in what unknown callers could do.
    pub fn attempt<T>(
        &mut self,
        index: &Index,
        calls: &CallGraph,
        log: &mut Log,
        mut work: impl FnMut(&mut Self, &mut Log) -> Result<T>,
    ) -> Result<T> {
        let mut result = work(self, log);
        for exported in [false, true] {
            let Some(error) = result.as_ref().err().filter(|error| error.kind() == ErrorKind::Unsupported) else {
                break;
            };
            let (count, roots) = (self.released.len(), self.list(index, calls));
            for function in roots
                .into_iter()
                .map(|root| index.module.functions[root].id())
                .filter(|&id| index.linkage(id).is_some() == exported)
            {
                // One that cannot be given up just stays.
                let _ = self.release(index, calls, function, log, || error.clone());
            }
            if self.released.len() > count {
                result = work(self, log);
            }
        }
        result
    }

    pub fn drop_exports(&self, module: &mut Module) {
        edit::drop_linkage(module, &self.released);
    }
}
