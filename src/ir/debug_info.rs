//! Extended instruction sets, and the debug instructions that passes must keep right.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExtSet {
    Glsl,
    OpenCl,
    /// `NonSemantic.Shader.DebugInfo`, whose numbers are constants' ids.
    ShaderDebugInfo,
    /// `OpenCL.DebugInfo.100` and its forerunners, whose numbers are literals.
    KernelDebugInfo,
    NonSemantic,
    Other,
}

impl ExtSet {
    pub fn named(name: &str) -> Self {
        match name {
            "GLSL.std.450" => Self::Glsl,
            "OpenCL.std" => Self::OpenCl,
            "OpenCL.DebugInfo.100" | "DebugInfo" | "SPIRV.debug" => Self::KernelDebugInfo,
            _ if name.starts_with("NonSemantic.Shader.DebugInfo.") => Self::ShaderDebugInfo,
            _ if name.starts_with("NonSemantic.") => Self::NonSemantic,
            _ => Self::Other,
        }
    }

    pub fn is_debug_info(self) -> bool {
        matches!(self, Self::ShaderDebugInfo | Self::KernelDebugInfo)
    }

    pub fn is_informative(self) -> bool {
        self.is_debug_info() || self == Self::NonSemantic
    }
}

/// The instructions that have the same number in every debug set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr)]
#[repr(u32)]
pub enum DebugOp {
    InfoNone = 0,
    CompilationUnit = 1,
    TypeBasic = 2,
    TypePointer = 3,
    TypeQualifier = 4,
    TypeArray = 5,
    Typedef = 7,
    TypeFunction = 8,
    TypeComposite = 10,
    TypeMember = 11,
    TypeInheritance = 12,
    TypeTemplate = 14,
    TypeTemplateParameter = 15,
    GlobalVariable = 18,
    FunctionDeclaration = 19,
    Function = 20,
    LexicalBlock = 21,
    LexicalBlockDiscriminator = 22,
    Scope = 23,
    NoScope = 24,
    InlinedAt = 25,
    LocalVariable = 26,
    Declare = 28,
    Value = 29,
    Source = 35,
    FunctionDefinition = 101,
    Line = 103,
    NoLine = 104,
    Other = u32::MAX,
}

impl DebugOp {
    pub fn numbered(number: u32) -> Self {
        Self::from_repr(number).unwrap_or(Self::Other)
    }
}
