//! Which functions use private memory, how much and why.
//!
//! The figures are a static estimate from the module as it stands. A driver keeps many variables in
//! registers, and spills values that were never variables.
//!
//! ```
//! let report = spirv_stow::report(&std::fs::read("shaders/private_memory/histogram.spv")?)?;
//! let main = &report.entry_points[0];
//! assert!(main.private.bytes >= 32 * 4);
//! assert_eq!(main.workgroup.bytes, 0);
//! println!("{report}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Names are as the module has them. Pass them through [`printable`](crate::printable) before showing them.

mod gather;
mod limits;
mod source;
mod text;

pub(crate) use gather::of;
pub use limits::{Excess, Limits, Memory};
pub use text::Summary;

/// The version of the serialized form. It rises when a field goes or changes its meaning.
pub const SCHEMA_VERSION: u32 = 1;

/// A module's use of private and Workgroup memory. `Display` gives it as tables.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Report {
    /// The most private memory first.
    pub entry_points: Vec<EntryPoint>,
    /// Every function with a body, the largest [`Function::stack`] first.
    pub functions: Vec<Function>,
    /// The Private and Workgroup variables, the largest first.
    pub globals: Vec<Variable>,
}

/// An amount of memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Size {
    /// By OpenCL C's layout in a kernel, and by std430 with four-byte bools in a shader.
    pub bytes: u64,
    /// Whether it holds only for the default values of specialization constants.
    pub specialized: bool,
    /// Whether there is more, of unknown size: an opaque object, or a kernel's `local` argument.
    pub incomplete: bool,
}

/// What one invocation of an entry point needs, and one group of them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct EntryPoint {
    /// The name that it is launched by.
    pub name: String,
    /// Its execution model, such as `GLCompute`.
    pub stage: String,
    /// Its group's dimensions, if they are fixed.
    pub group_size: Option<[u32; 3]>,
    /// Per invocation: [`Self::private_globals`] plus [`Self::stack`].
    pub private: Size,
    /// The Private variables that it reaches.
    pub private_globals: Size,
    /// The locals of the functions in [`Self::chain`].
    pub stack: Size,
    /// The call chain with the most bytes of locals, from the entry point down, as [`Function::id`]s.
    pub chain: Vec<u32>,
    /// Per group: the Workgroup variables that it reaches.
    pub workgroup: Size,
    /// The [`Variable::id`]s of the [`Report::globals`] that it reaches.
    pub globals: Vec<u32>,
}

/// A function's private memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Function {
    /// Its SPIR-V id.
    pub id: u32,
    /// Its name, or `%id` if it has none.
    pub name: String,
    /// Whether other modules may call it.
    pub exported: bool,
    /// Whether it has variables, Private globals, emulated operations or callees that need private memory.
    pub needs_private_memory: bool,
    /// Its own variables.
    pub frame: Size,
    /// [`Self::frame`], plus the largest stack of any callee.
    pub stack: Size,
    /// That callee, unless no callee has any bytes.
    pub deepest_callee: Option<u32>,
    /// Its locals and `ByVal` parameters, the largest first.
    pub variables: Vec<Variable>,
    /// The [`Variable::id`]s of the Private globals that it names.
    pub private_globals: Vec<u32>,
    /// Its operations that some GPUs emulate with scratch memory.
    pub emulated: Vec<Emulated>,
    /// Its callees that need private memory.
    pub needy_callees: Vec<u32>,
}

/// A variable, and what may keep it out of registers.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Variable {
    /// Its SPIR-V id.
    pub id: u32,
    /// Its name, or `%id` if it has none.
    pub name: String,
    /// Such as `u32[32]`.
    #[cfg_attr(feature = "serde", serde(rename = "type"))]
    pub type_name: String,
    /// Where it lives.
    pub storage: Storage,
    /// Of one instance.
    pub size: Size,
    /// `file:line` of its declaration, or failing that of its first use.
    pub line: Option<String>,
    /// Whether the part that is accessed is known only at run time, here or in a callee.
    pub indexed_dynamically: bool,
    /// Whether its address is passed, returned, stored or turned into an integer.
    pub escapes: bool,
    /// Whether a struct in it is loaded, stored or copied as one.
    pub accessed_as_struct: bool,
}

/// Where a [`Variable`] lives. Uses are followed only for `Function` and `Private`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Storage {
    /// A local.
    Function,
    /// The copy that a `ByVal` parameter stands for.
    ByValue,
    /// A global, one per invocation.
    Private,
    /// A global, one per group.
    Workgroup,
}

/// An operation that some GPUs emulate with scratch memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[cfg_attr(feature = "serde", derive(serde::Serialize), serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Emulated {
    /// Division or remainder of 64-bit integers.
    #[strum(to_string = "64-bit integer division")]
    IntegerDivision,
    /// Division or remainder of 64-bit floats.
    #[strum(to_string = "64-bit float division")]
    FloatDivision,
    /// A square root, or its inverse, of 64-bit floats.
    #[strum(to_string = "64-bit square root")]
    SquareRoot,
}

impl std::ops::Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            bytes: self.bytes.saturating_add(other.bytes),
            specialized: self.specialized || other.specialized,
            incomplete: self.incomplete || other.incomplete,
        }
    }
}

impl std::iter::Sum for Size {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), std::ops::Add::add)
    }
}
