//! Random pointer programs: a generator, an evaluator that never sees SPIR-V, and an emitter of the
//! illegal module that a compiler without storage classes would write.
//!
//! Each of [`INVOCATIONS`] invocations reads `src[i]` and owns one [`RECORD_WORDS`]-word record of
//! `dst`, so that all of them can use buffers and Workgroup memory without a race.

mod emit;
mod evaluate;
mod generate;

pub const INVOCATIONS: usize = 16;
/// An `Item`, an array of two, and the result.
pub const RECORD_WORDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Vulkan { minor_version: u8, variable_pointers: bool },
    OpenCl,
}

/// What the generator knows of a pointer, to keep the program defined. SPIR-V sees no difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Plain,
    Nullable,
    /// Into an array, near its start, so that it can be advanced.
    Cursor,
    /// It may point to constant memory.
    ReadOnly,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    Uint,
    Array(Box<Type>, u32),
    Struct(Vec<Type>),
    Pointer(Box<Type>, Kind),
}

impl Type {
    /// `struct { uint; uint[4]; }`, which exists in every storage class.
    pub fn item() -> Self {
        Self::Struct(vec![Self::Uint, Self::Uint.array(4)])
    }

    pub fn array(self, length: u32) -> Self {
        Self::Array(Box::new(self), length)
    }

    pub fn pointer(self, kind: Kind) -> Self {
        Self::Pointer(Box::new(self), kind)
    }

    pub fn parts(&self) -> Vec<Type> {
        match self {
            Self::Array(element, length) => vec![(**element).clone(); *length as usize],
            Self::Struct(members) => members.clone(),
            Self::Uint | Self::Pointer(..) => Vec::new(),
        }
    }
}

/// A value's number. Each has one definition, and its type in [`Program::types`].
pub type Value = usize;

/// Memory that any function can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shared {
    /// The Private variable with this number; shaders only.
    Private(usize),
    /// The invocation's `Item` in Workgroup memory.
    Workgroup,
    /// The `Item` and the `Item[2]` of the invocation's record.
    BufferItem,
    BufferItems,
    /// A read-only `Item` in the uniform buffer; shaders only.
    Uniform,
}

#[derive(Clone, Debug)]
pub enum Expr {
    Constant(u32),
    /// `a * 31 + b`, then scrambled.
    Mix(Value, Value),
    Mask(Value, u32),
    /// A new variable with a first value, as an initializer if that is a constant.
    Local(Value),
    Address(Shared),
    Null,
    Member(Value, u32),
    Element(Value, Value),
    Advance(Value, Value),
    /// The same pointer, in a way chosen by the number.
    Copy(Value, u8),
    /// The first if the condition is odd.
    Select(Value, Value, Value),
    Equal(Value, Value),
    Distance(Value, Value),
    Load(Value),
    AtomicAdd(Value, Value),
    Construct(Vec<Value>),
    Extract(Value, u32),
    Insert(Value, u32, Value),
    Call(usize, Vec<Value>),
}

#[derive(Clone, Debug)]
pub enum Statement {
    Let(Value, Expr),
    Store(Value, Value),
    CopyMemory(Value, Value),
    /// Each phi is its result and its value after either arm.
    If {
        condition: Value,
        arms: [Vec<Statement>; 2],
        phis: Vec<[Value; 3]>,
    },
    /// Runs `1 + count` times. Each phi is its result, its first value and its next.
    Loop {
        count: Value,
        body: Vec<Statement>,
        phis: Vec<[Value; 3]>,
    },
    ReturnIf(Value, Value),
}

#[derive(Clone, Debug)]
pub struct Function {
    pub parameters: Vec<Value>,
    pub body: Vec<Statement>,
    pub result: Value,
}

#[derive(Clone, Debug)]
pub struct Program {
    pub target: Target,
    pub types: Vec<Type>,
    pub privates: Vec<Type>,
    /// Each calls only earlier ones. The last takes `src[i]` and gives the result.
    pub functions: Vec<Function>,
}
