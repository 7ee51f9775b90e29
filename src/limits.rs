//! The stated limits. An input past one is refused with [`ErrorKind::Limit`](crate::ErrorKind::Limit).

/// Bytes in one input.
pub const INPUT_BYTES: usize = 256 << 20;
/// The id bound of an input or output: SPIR-V's universal limit.
pub const ID_BOUND: u32 = 4_194_303;
/// Levels of nesting in a type or a constant.
pub const NESTING: u32 = 255;
/// Pointers in one type, counting each array's element once.
pub const POINTERS_PER_TYPE: u32 = 4096;
/// Places that one pointer may point to.
pub const ORIGINS_PER_POINTER: usize = 4096;
/// Rounds of analysis in a shader's repair. Each settles all that it finds, so few are ever needed.
pub const REPAIR_ROUNDS: usize = 27;
/// Module-scope variables in an output: SPIR-V's universal limit.
pub const GLOBAL_VARIABLES: usize = 65_535;
/// Parameters of one function in an output: SPIR-V's universal limit.
pub const PARAMETERS: usize = 255;

/// Parts of one type, counted through members, elements and pointees, in a module that is validated.
pub const VALIDATED_TYPE_PARTS: u64 = 262_144;
/// Nested calls in a module that is validated.
pub const VALIDATED_CALL_DEPTH: usize = 2048;
/// Expressions that naga adds to a module that it checks or writes as WGSL. Each takes about 130 bytes.
pub const NAGA_EXPRESSIONS: u64 = 1 << 25;
/// Operations in one function of WGSL that is validated. naga's time to read them grows with their square.
pub const VALIDATED_WGSL_OPERATIONS: usize = 100_000;

/// How many instructions clones may add to a module of `instructions`. Past it, repair uses tags.
pub const fn clone_budget(instructions: usize) -> usize {
    16_384 + 8 * instructions
}

/// How many instructions one pass may add to a module of `instructions`.
pub const fn growth(instructions: usize) -> usize {
    1_000_000 + 32 * instructions
}

/// How many steps following the pointers of a module of `instructions` may take.
pub const fn analysis_steps(instructions: usize) -> usize {
    4_000_000 + 128 * instructions
}
