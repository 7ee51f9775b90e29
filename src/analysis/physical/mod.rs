//! Origins under physical addressing: a storage class, and for variables that can hold pointers, an
//! offset into one.
//!
//! Kernels cast freely, so memory is modelled by bytes, not by types, and integers as wide as a
//! pointer are followed too. What cannot be followed is [`Address::DATA`], never a guess.

mod accesses;
mod address;
mod chains;
mod fields;
mod integers;
mod memory;
mod model;
mod narrow;
mod open_classes;
mod origins;
mod span;
mod transits;

pub use address::{Address, Classes, Target};
pub use open_classes::OpenClasses;
pub use origins::Origins;
