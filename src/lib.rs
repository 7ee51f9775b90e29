//! Puts every variable and pointer of a SPIR-V module in a storage class that the target accepts,
//! and keeps the module's functions.
//!
//! ```
//! use spirv_stow::{Options, transform};
//!
//! // A reference that is a global or the caller's local, chosen at run time: illegal for Vulkan.
//! let input = std::fs::read("shaders/vulkan/get_ref.spv")?;
//! let output = transform(&input, &Options::default())?;
//! assert!(output.changed);
//!
//! // A module that needs nothing comes back as it is.
//! let again = transform(&output.to_bytes(), &Options::default())?;
//! assert_eq!(again.words, output.words);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The library never prints or exits. What it cannot transform safely, it refuses with a [`Diagnostic`].

#![warn(missing_docs)]

mod analysis;
mod codec;
mod diag;
mod edit;
mod ir;
pub mod limits;
mod log;
mod options;
mod passes;
mod pipeline;
mod profile;
mod repair;
pub mod report;
mod tools;
mod verify;

pub use diag::{Diagnostic, ErrorKind, printable};
pub use log::{Event, Level};
pub use options::{Options, Validation};
pub use passes::wgpu;
pub use pipeline::Output;
pub use profile::{Pass, Profile, TargetEnv};
pub use rspirv;

use codec::Input;
use std::borrow::Cow;

#[cfg(doctest)]
#[doc = concat!(include_str!("../README.md"), include_str!("../docs/recipes.md"))]
struct Manual;

/// Transforms the contents of a file: a binary module in either byte order, or assembly text.
///
/// Assembly has the version in its `; Version:` comment, else that of [`Options::target_env`], else the latest.
pub fn transform(bytes: &[u8], options: &Options) -> Result<Output, Diagnostic> {
    transform_words(&words_of(bytes, options)?, options)
}

/// Transforms a module given as words.
pub fn transform_words(words: &[u32], options: &Options) -> Result<Output, Diagnostic> {
    pipeline::run(words, options)
}

/// Transforms a module that was built or loaded with rspirv.
pub fn transform_module(module: &rspirv::dr::Module, options: &Options) -> Result<Output, Diagnostic> {
    transform_words(&rspirv::binary::Assemble::assemble(module), options)
}

/// Estimates the private and Workgroup memory of a module, given as for [`transform`].
pub fn report(bytes: &[u8]) -> Result<report::Report, Diagnostic> {
    report::of(&codec::read(&words_of(bytes, &Options::default())?)?)
}

/// Reads a module and writes it again, which gives the same words in this machine's byte order.
/// It is the floor for the time that any pass takes.
pub fn reencode(words: &[u32]) -> Result<Vec<u32>, Diagnostic> {
    codec::write(&codec::read(words)?)
}

fn words_of<'a>(bytes: &'a [u8], options: &Options) -> Result<Cow<'a, [u32]>, Diagnostic> {
    match codec::decode(bytes)? {
        Input::Words(words) => Ok(words),
        Input::Assembly(text, version) => {
            let version = version.or(options.target_env.map(TargetEnv::version)).unwrap_or(ir::Version::LATEST);
            tools::assemble(&text, TargetEnv::universal(version)).map(Cow::Owned)
        }
    }
}
