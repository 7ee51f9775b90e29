//! The passes. None imports another: what two of them need lives in `analysis`, `edit` or `repair`.

mod constant_loads;
mod flatten_globals;
mod hoist_tables;
mod privatize_locals;
mod promote_arrays;
pub mod wgpu;

use crate::diag::Result;
use crate::ir::Module;
use crate::log::Log;
use crate::options::Options;
use crate::profile::{Pass, Profile, Rules};
use crate::repair::{self, Reach, Request};

/// What a pass works with, besides the module.
pub struct Context<'a> {
    pub options: &'a Options,
    pub profile: Profile,
    pub log: Log,
    pub bindings: wgpu::Bindings,
}

impl Context<'_> {
    pub fn rules(&self, module: &Module) -> Rules {
        Rules::new(self.profile, module, self.options.variable_pointers)
    }
}

/// Runs a pass, and says whether it changed the module.
pub fn run(pass: Pass, module: &mut Module, context: &mut Context) -> Result<bool> {
    let keep_exports = context.options.keep_exports;
    match pass {
        Pass::AssignStorage => {
            repair::run(module, Request::new(&Rules::CLASSES_ONLY, Reach::Classes, keep_exports), &mut context.log)
        }
        Pass::LowerPointers => {
            repair::run(module, Request::new(&context.rules(module), Reach::Tags, keep_exports), &mut context.log)
        }
        Pass::FlattenGlobals => flatten_globals::run(module, context),
        Pass::PromoteArrays => promote_arrays::run(module, context),
        Pass::HoistTables => hoist_tables::run(module, context),
        Pass::AdaptWgpu => wgpu::run(module, context),
        Pass::PrivatizeLocals => privatize_locals::run(module, context),
        Pass::WrapConstantLoads => constant_loads::wrap(module, context),
        Pass::UnwrapConstantLoads => constant_loads::unwrap(module, context),
    }
}
