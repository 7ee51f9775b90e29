//! Which functions answer to callers that the module does not show.

use crate::analysis::CallGraph;
use crate::diag::Result;
use crate::ir::{FunctionExt, Index, InstructionExt};
use rustc_hash::FxHashSet;

pub struct Callers {
    pub calls: CallGraph,
    /// Every function, callees first.
    pub bottom_up: Vec<usize>,
    open: Vec<bool>,
    launched: Vec<bool>,
}

impl Callers {
    /// A module with entry points is a whole program, so its exports bind only if they must be kept.
    /// Refuses recursion.
    pub fn new(index: &Index, keep_exports: bool) -> Result<Self> {
        let (module, calls) = (index.module, CallGraph::new(index));
        let bottom_up = calls.bottom_up(index)?;
        let exports_bind = keep_exports || module.is_library();
        let functions = || module.functions.iter().map(FunctionExt::id).enumerate();
        let open = functions().map(|(at, id)| calls.referenced[at] || exports_bind && index.linkage(id).is_some());
        // llvm-spirv makes each entry point a wrapper around a function of the same name. Reading the
        // module back, it drops the wrapper and launches that function.
        let is_kernel = module.is_kernel();
        let kernels: FxHashSet<_> = module.entries().filter(|_| is_kernel).map(|entry| entry.text_at(2)).collect();
        let is_wrapped = |id| !kernels.is_empty() && index.name(id).is_some_and(|name| kernels.contains(&*name));
        let launched = functions().map(|(at, id)| calls.is_entry_point[at] || is_wrapped(id)).collect();
        Ok(Self { open: open.collect(), launched, bottom_up, calls })
    }

    /// Whether code that cannot be seen may call it, so that it must stay and keep its signature.
    pub fn is_open(&self, function: usize) -> bool {
        self.open[function]
    }

    /// Whether a driver may start it, so that its signature must stay.
    pub fn is_launched(&self, function: usize) -> bool {
        self.launched[function]
    }

    /// Marks everything that a marked function calls, however indirectly.
    pub fn spread_to_callees(&self, marks: &mut [bool]) {
        for &function in self.bottom_up.iter().rev() {
            if marks[function] {
                self.calls.callees[function].iter().for_each(|&callee| marks[callee] = true);
            }
        }
    }
}
