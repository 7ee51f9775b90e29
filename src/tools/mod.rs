//! SPIRV-Tools, compiled in or run as programs: the validator, the assembler and the disassembler.

#[cfg(feature = "bundled")]
pub mod bundled;
pub mod external;

#[cfg(feature = "bundled")]
pub use bundled::{assemble, disassemble, knows_extension, validate};
#[cfg(not(feature = "bundled"))]
pub use external::{assemble, disassemble, knows_extension, validate};

/// A validator's answer.
pub enum Verdict {
    Valid,
    /// A newer environment may have the capability that this one lacks.
    LacksCapability(String),
    Invalid(String),
}

impl Verdict {
    fn of_complaint(complaint: String) -> Self {
        if complaint.contains("Capability") && complaint.contains("is not allowed by") {
            Self::LacksCapability(complaint)
        } else {
            Self::Invalid(complaint)
        }
    }
}
