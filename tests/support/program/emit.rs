//! A program as assembly. Every pointer is declared Function in a shader, and Generic in a kernel.

use super::{Expr, Function, INVOCATIONS, Program, Shared, Statement, Target, Type, Value};
use std::collections::HashMap;
use std::fmt::Write;

struct Emitter<'p> {
    program: &'p Program,
    is_kernel: bool,
    /// Types and constants, by what follows their `=`.
    known: HashMap<String, String>,
    annotations: String,
    globals: String,
    variables: String,
    code: String,
    label: String,
    next: usize,
    /// The values that are constants or variables, and so have an id of their own.
    names: HashMap<Value, String>,
}

macro_rules! line {
    ($text:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        writeln!($text, "{line}").unwrap()
    }};
}

const SHADER_LAYOUT: &str = "
OpDecorate %lane BuiltIn LocalInvocationIndex
OpDecorate %words ArrayStride 4
OpDecorate %Src Block
OpMemberDecorate %Src 0 Offset 0
OpDecorate %packed4 ArrayStride 4
OpMemberDecorate %PackedItem 0 Offset 0
OpMemberDecorate %PackedItem 1 Offset 4
OpDecorate %packed_items ArrayStride 20
OpMemberDecorate %Record 0 Offset 0
OpMemberDecorate %Record 1 Offset 20
OpMemberDecorate %Record 2 Offset 60
OpDecorate %records ArrayStride 64
OpDecorate %Dst Block
OpMemberDecorate %Dst 0 Offset 0
OpDecorate %padded4 ArrayStride 16
OpMemberDecorate %PaddedItem 0 Offset 0
OpMemberDecorate %PaddedItem 1 Offset 16
OpDecorate %Table Block
OpMemberDecorate %Table 0 Offset 0
OpDecorate %src DescriptorSet 0
OpDecorate %src Binding 0
OpDecorate %dst DescriptorSet 0
OpDecorate %dst Binding 1
OpDecorate %table DescriptorSet 0
OpDecorate %table Binding 2
";

const SHADER_BUFFERS: &str = "
%words = OpTypeRuntimeArray %uint
%Src = OpTypeStruct %words
%packed4 = OpTypeArray %uint $4
%PackedItem = OpTypeStruct %uint %packed4
%packed_items = OpTypeArray %PackedItem $2
%Record = OpTypeStruct %PackedItem %packed_items %uint
%records = OpTypeRuntimeArray %Record
%Dst = OpTypeStruct %records
%padded4 = OpTypeArray %uint $4
%PaddedItem = OpTypeStruct %uint %padded4
%Table = OpTypeStruct %PaddedItem
";

impl Program {
    /// Whether a value can be a module-scope constant.
    pub fn is_constant(&self, value: Value) -> bool {
        fn find(block: &[Statement], wanted: Value) -> Option<&Expr> {
            block.iter().find_map(|statement| match statement {
                Statement::Let(value, expr) => (*value == wanted).then_some(expr),
                Statement::If { arms, .. } => arms.iter().find_map(|arm| find(arm, wanted)),
                Statement::Loop { body, .. } => find(body, wanted),
                _ => None,
            })
        }
        match self.functions.iter().find_map(|function| find(&function.body, value)) {
            Some(Expr::Constant(_) | Expr::Null) => true,
            Some(Expr::Construct(parts)) => parts.iter().all(|&part| self.is_constant(part)),
            _ => false,
        }
    }

    pub fn to_assembly(&self) -> String {
        let text = String::new;
        let is_kernel = self.target == Target::OpenCl;
        let mut emitter = Emitter {
            program: self,
            is_kernel,
            known: HashMap::new(),
            annotations: text(),
            globals: text(),
            variables: text(),
            code: text(),
            label: text(),
            next: 0,
            names: HashMap::new(),
        };
        emitter.globals += "%void = OpTypeVoid\n%bool = OpTypeBool\n%uint = OpTypeInt 32 0\n";
        let head = if is_kernel { emitter.kernel_interface() } else { emitter.shader_interface() };
        let functions: String =
            self.functions.iter().enumerate().map(|(number, function)| emitter.function(number, function)).collect();
        let entry = emitter.entry_point();
        [head, emitter.annotations, emitter.globals, functions, entry].concat()
    }
}

impl Emitter<'_> {
    fn fresh(&mut self) -> String {
        self.next += 1;
        format!("%t{}", self.next)
    }

    fn global(&mut self, definition: String) -> String {
        if !self.known.contains_key(&definition) {
            let id = self.fresh();
            line!(self.globals, "{id} = {definition}");
            self.known.insert(definition.clone(), id);
        }
        self.known[&definition].clone()
    }

    fn op(&mut self, instruction: String) -> String {
        let id = self.fresh();
        line!(self.code, "{id} = {instruction}");
        id
    }

    fn uint(&mut self, value: u32) -> String {
        self.global(format!("OpConstant %uint {value}"))
    }

    fn pointer(&mut self, class: &str, pointee: &str) -> String {
        self.global(format!("OpTypePointer {class} {pointee}"))
    }

    fn ty(&mut self, ty: &Type) -> String {
        let definition = match ty {
            Type::Uint => return "%uint".into(),
            Type::Array(element, length) => format!("OpTypeArray {} {}", self.ty(element), self.uint(*length)),
            Type::Struct(members) => {
                format!("OpTypeStruct {}", members.iter().map(|member| self.ty(member)).collect::<Vec<_>>().join(" "))
            }
            Type::Pointer(pointee, _) => {
                format!("OpTypePointer {} {}", if self.is_kernel { "Generic" } else { "Function" }, self.ty(pointee))
            }
        };
        self.global(definition)
    }

    fn name(&self, value: Value) -> String {
        self.names.get(&value).cloned().unwrap_or_else(|| format!("%v{value}"))
    }

    fn all(&self, values: &[Value]) -> String {
        values.iter().map(|&value| self.name(value)).collect::<Vec<_>>().join(" ")
    }

    fn variable(&mut self, name: &str, class: &str, pointee: &str, initializer: &str) {
        let ty = self.pointer(class, pointee);
        line!(self.globals, "{name} = OpVariable {ty} {class} {initializer}");
    }

    fn tile(&mut self) {
        let tile = self.ty(&Type::item().array(INVOCATIONS as u32));
        self.variable("%tile", "Workgroup", &tile, "");
    }

    fn shader_interface(&mut self) -> String {
        let Target::Vulkan { minor_version, variable_pointers } = self.program.target else { unreachable!() };
        self.annotations += SHADER_LAYOUT;
        let buffers = SHADER_BUFFERS.replace("$4", &self.uint(4)).replace("$2", &self.uint(2));
        self.globals += &buffers;
        for (name, class, ty) in [
            ("%src", "StorageBuffer", "%Src"),
            ("%dst", "StorageBuffer", "%Dst"),
            ("%table", "Uniform", "%Table"),
            ("%lane", "Input", "%uint"),
        ] {
            self.variable(name, class, ty, "");
        }
        self.tile();
        for (number, ty) in self.program.privates.iter().enumerate() {
            let ty = self.ty(ty);
            let null = self.global(format!("OpConstantNull {ty}"));
            self.variable(&format!("%private{number}"), "Private", &ty, &null);
        }
        let capability = if variable_pointers { "OpCapability VariablePointers" } else { "" };
        let interface =
            if minor_version >= 4 { "%src %dst %table %tile %private0 %private1 %private2 %private3" } else { "" };
        format!(
            "; Version: 1.{minor_version}\nOpCapability Shader\n{capability}\nOpMemoryModel Logical GLSL450\n\
             OpEntryPoint GLCompute %main \"main\" %lane {interface}\nOpExecutionMode %main LocalSize {INVOCATIONS} 1 1\n"
        )
    }

    fn kernel_interface(&mut self) -> String {
        self.globals += "%uchar = OpTypeInt 8 0\n%ulong = OpTypeInt 64 0\n%ulong3 = OpTypeVector %ulong 3\n";
        self.annotations += "OpDecorate %lane BuiltIn LocalInvocationId\nOpDecorate %lane Constant\n";
        self.annotations += "OpDecorate %lane LinkageAttributes \"__spirv_BuiltInLocalInvocationId\" Import\n";
        let (item, items) = (self.ty(&Type::item()), self.ty(&Type::item().array(2)));
        line!(self.globals, "%Record = OpTypeStruct {item} {items} %uint");
        self.variable("%lane", "Input", "%ulong3", "");
        self.tile();
        let capabilities = ["Addresses", "Linkage", "Kernel", "Int64", "Int8", "GenericPointer"]
            .map(|name| format!("OpCapability {name}\n"))
            .concat();
        // PoCL takes a local variable for the kernel's own only by this name.
        format!(
            "; Version: 1.4\n{capabilities}OpMemoryModel Physical64 OpenCL\nOpEntryPoint Kernel %main \"k\" %lane %tile\n\
             OpExecutionMode %main LocalSize {INVOCATIONS} 1 1\nOpName %tile \"k.tile\"\n"
        )
    }

    /// The types of what every function of a kernel is handed: its record, and its part of the tile.
    fn context_types(&mut self) -> [String; 2] {
        let item = self.ty(&Type::item());
        [self.pointer("CrossWorkgroup", "%Record"), self.pointer("Workgroup", &item)]
    }

    fn entry_point(&mut self) -> String {
        let (item, [zero, two]) = (self.ty(&Type::item()), [0, 2].map(|value| self.uint(value)));
        let (mine, null) = (self.pointer("Workgroup", &item), self.global(format!("OpConstantNull {item}")));
        let word = self.pointer(if self.is_kernel { "CrossWorkgroup" } else { "StorageBuffer" }, "%uint");
        let mut context = "";
        if self.is_kernel {
            let ([record, _], table) = (self.context_types(), self.pointer("UniformConstant", "%uint"));
            let signature = self.global(format!("OpTypeFunction %void {word} {record} {table}"));
            line!(
                self.code,
                "%main = OpFunction %void None {signature}\n%src = OpFunctionParameter {word}\n%dst = OpFunctionParameter {record}"
            );
            line!(
                self.code,
                "%table = OpFunctionParameter {table}\n%start = OpLabel\n%ids = OpLoad %ulong3 %lane\n%i = OpCompositeExtract %ulong %ids 0"
            );
            line!(
                self.code,
                "%in = OpInBoundsPtrAccessChain {word} %src %i\n%record = OpInBoundsPtrAccessChain {record} %dst %i"
            );
            line!(
                self.code,
                "%out = OpInBoundsPtrAccessChain {word} %record {zero} {two}\n%mine = OpInBoundsPtrAccessChain {mine} %tile {zero} %i"
            );
            context = "%record %mine";
        } else {
            let signature = self.global("OpTypeFunction %void".into());
            line!(
                self.code,
                "%main = OpFunction %void None {signature}\n%start = OpLabel\n%i = OpLoad %uint %lane\n%in = OpAccessChain {word} %src {zero} %i"
            );
            line!(self.code, "%out = OpAccessChain {word} %dst {zero} %i {two}\n%mine = OpAccessChain {mine} %tile %i");
        }
        line!(self.code, "OpStore %mine {null}\n%input = OpLoad %uint %in");
        let mut sum = self.op(format!("OpFunctionCall %uint %f{} %input {context}", self.program.functions.len() - 1));
        let (left, factor) = (self.op(format!("OpLoad {item} %mine")), self.uint(31));
        for path in ["0", "1 0", "1 1", "1 2", "1 3"] {
            let (word, scaled) = (
                self.op(format!("OpCompositeExtract %uint {left} {path}")),
                self.op(format!("OpIMul %uint {sum} {factor}")),
            );
            sum = self.op(format!("OpIAdd %uint {scaled} {word}"));
        }
        format!("{}OpStore %out {sum}\nOpReturn\nOpFunctionEnd\n", self.code)
    }

    fn function(&mut self, number: usize, function: &Function) -> String {
        let result = self.ty(&self.program.types[function.result]);
        let mut parameters: Vec<(String, String)> =
            function.parameters.iter().map(|&value| (self.name(value), self.ty(&self.program.types[value]))).collect();
        for &value in function
            .parameters
            .iter()
            .filter(|&&value| !self.is_kernel && matches!(self.program.types[value], Type::Pointer(..)))
        {
            line!(self.annotations, "OpDecorate %v{value} Aliased");
        }
        if self.is_kernel {
            parameters
                .extend([format!("%record{number}"), format!("%mine{number}")].into_iter().zip(self.context_types()));
        }
        let signature = self.global(format!(
            "OpTypeFunction {result} {}",
            parameters.iter().map(|parameter| parameter.1.as_str()).collect::<Vec<_>>().join(" ")
        ));
        let parameters: String =
            parameters.iter().map(|(name, ty)| format!("{name} = OpFunctionParameter {ty}\n")).collect();
        self.label = format!("%entry{number}");
        self.block(number, &function.body);
        let (variables, code, returned) =
            (std::mem::take(&mut self.variables), std::mem::take(&mut self.code), self.name(function.result));
        format!(
            "%f{number} = OpFunction {result} DontInline {signature}\n{parameters}%entry{number} = OpLabel\n{variables}{code}OpReturnValue {returned}\nOpFunctionEnd\n"
        )
    }

    fn start(&mut self, label: &str) {
        line!(self.code, "{label} = OpLabel");
        self.label = label.into();
    }

    fn is_odd(&mut self, value: Value) -> String {
        let zero = self.uint(0);
        self.op(format!("OpINotEqual %bool {} {zero}", self.name(value)))
    }

    fn merge(&mut self, instruction: String) {
        if !self.is_kernel {
            line!(self.code, "{instruction} None");
        }
    }

    fn block(&mut self, function: usize, statements: &[Statement]) {
        for statement in statements {
            match statement {
                Statement::Let(value, expr) => {
                    let id = self.expression(function, *value, expr);
                    self.names.insert(*value, id);
                }
                Statement::Store(address, value) => line!(self.code, "OpStore {}", self.all(&[*address, *value])),
                // LLVM's `memcpy` takes no overlap, not even with itself, through PoCL's reader.
                Statement::CopyMemory(target, source) if self.is_kernel => self.copy_bytes(*target, *source),
                Statement::CopyMemory(target, source) => {
                    line!(self.code, "OpCopyMemory {}", self.all(&[*target, *source]))
                }
                Statement::If { condition, arms, phis } => {
                    let (condition, [first, second, merge]) = (self.is_odd(*condition), [(); 3].map(|()| self.fresh()));
                    self.merge(format!("OpSelectionMerge {merge}"));
                    line!(self.code, "OpBranchConditional {condition} {first} {second}");
                    let [first, second] = [(first, &arms[0]), (second, &arms[1])].map(|(label, arm)| {
                        self.start(&label);
                        self.block(function, arm);
                        line!(self.code, "OpBranch {merge}");
                        self.label.clone()
                    });
                    self.start(&merge);
                    phis.iter().for_each(|&[result, a, b]| {
                        line!(
                            self.code,
                            "%v{result} = OpPhi {} {} {first} {} {second}",
                            self.ty(&self.program.types[result]),
                            self.name(a),
                            self.name(b)
                        )
                    });
                }
                Statement::Loop { count, body, phis } => self.repeat(function, *count, body, phis),
                Statement::ReturnIf(condition, value) => {
                    let (condition, [exit, merge]) = (self.is_odd(*condition), [(); 2].map(|()| self.fresh()));
                    self.merge(format!("OpSelectionMerge {merge}"));
                    line!(
                        self.code,
                        "OpBranchConditional {condition} {exit} {merge}\n{exit} = OpLabel\nOpReturnValue {}",
                        self.name(*value)
                    );
                    self.start(&merge);
                }
            }
        }
    }

    fn copy_bytes(&mut self, target: Value, source: Value) {
        fn size(ty: &Type) -> u32 {
            match ty {
                Type::Uint => 4,
                Type::Pointer(..) => 8,
                // The one struct with pointers has four bytes of padding.
                Type::Struct(members) if members.len() == 3 => 32,
                _ => ty.parts().iter().map(size).sum(),
            }
        }
        let Type::Pointer(pointee, _) = &self.program.types[target] else { unreachable!() };
        let (bytes, count) =
            (self.pointer("Generic", "%uchar"), self.global(format!("OpConstant %ulong {}", size(pointee))));
        let [target, source] = [target, source].map(|value| self.op(format!("OpBitcast {bytes} {}", self.name(value))));
        line!(self.code, "OpCopyMemorySized {target} {source} {count} Aligned 4");
    }

    /// A body without branches goes in the header, which makes a loop of one block.
    fn repeat(&mut self, function: usize, count: Value, body: &[Statement], phis: &[[Value; 3]]) {
        let is_straight = body.iter().all(|statement| {
            matches!(statement, Statement::Let(..) | Statement::Store(..) | Statement::CopyMemory(..))
        });
        let (before, [header, inner, latch, merge, trip, next]) = (self.label.clone(), [(); 6].map(|()| self.fresh()));
        let (latch, [zero, one]) =
            (if is_straight { header.clone() } else { latch }, [0, 1].map(|value| self.uint(value)));
        line!(self.code, "OpBranch {header}");
        self.start(&header);
        let outer = std::mem::take(&mut self.code);
        if !is_straight {
            self.merge(format!("OpLoopMerge {merge} {latch}"));
            line!(self.code, "OpBranch {inner}");
            self.start(&inner);
        }
        self.block(function, body);
        if !is_straight {
            line!(self.code, "OpBranch {latch}");
            self.start(&latch);
        }
        line!(self.code, "{next} = OpIAdd %uint {trip} {one}");
        let again = self.op(format!("OpULessThan %bool {trip} {}", self.name(count)));
        if is_straight {
            self.merge(format!("OpLoopMerge {merge} {latch}"));
        }
        line!(self.code, "OpBranchConditional {again} {header} {merge}");
        let body = std::mem::replace(&mut self.code, outer);
        line!(self.code, "{trip} = OpPhi %uint {zero} {before} {next} {latch}");
        phis.iter().for_each(|&[result, a, b]| {
            line!(
                self.code,
                "%v{result} = OpPhi {} {} {before} {} {latch}",
                self.ty(&self.program.types[result]),
                self.name(a),
                self.name(b)
            )
        });
        self.code += &body;
        self.start(&merge);
    }

    fn generic(&mut self, ty: &str, pointer: String) -> String {
        if self.is_kernel { self.op(format!("OpPtrCastToGeneric {ty} {pointer}")) } else { pointer }
    }

    fn address(&mut self, function: usize, name: Shared, result: Value) -> String {
        let Type::Pointer(pointee, _) = &self.program.types[result] else { unreachable!() };
        let (ty, pointee, zero) = (self.ty(&self.program.types[result]), self.ty(pointee), self.uint(0));
        let member = self.uint(u32::from(name == Shared::BufferItems));
        let lane = if self.is_kernel { String::new() } else { self.op("OpLoad %uint %lane".into()) };
        let (class, pointee, path) = match name {
            Shared::Private(number) => return format!("%private{number}"),
            Shared::Workgroup if self.is_kernel => return self.generic(&ty, format!("%mine{function}")),
            _ if self.is_kernel => ("CrossWorkgroup", pointee.as_str(), format!("%record{function} {member}")),
            Shared::Workgroup => ("Workgroup", pointee.as_str(), format!("%tile {lane}")),
            Shared::BufferItem => ("StorageBuffer", "%PackedItem", format!("%dst {zero} {lane} {member}")),
            Shared::BufferItems => ("StorageBuffer", "%packed_items", format!("%dst {zero} {lane} {member}")),
            Shared::Uniform => ("Uniform", "%PaddedItem", format!("%table {zero}")),
        };
        let chain = self.chain(class, pointee, path);
        self.generic(&ty, chain)
    }

    fn chain(&mut self, class: &str, pointee: &str, path: String) -> String {
        let ty = self.pointer(class, pointee);
        self.typed_chain(&ty, path)
    }

    /// Kernels get the form that LLVM writes, with an element of zero.
    fn typed_chain(&mut self, ty: &str, path: String) -> String {
        let (base, indices) = path.split_once(' ').unwrap();
        let instruction = if self.is_kernel {
            format!("OpInBoundsPtrAccessChain {ty} {base} {} {indices}", self.uint(0))
        } else {
            format!("OpAccessChain {ty} {path}")
        };
        self.op(instruction)
    }

    fn expression(&mut self, function: usize, result: Value, expr: &Expr) -> String {
        let ty = self.ty(&self.program.types[result]);
        let instruction = match expr {
            Expr::Constant(value) => return self.uint(*value),
            Expr::Null => return self.global(format!("OpConstantNull {ty}")),
            Expr::Construct(parts) if self.program.is_constant(result) => {
                return self.global(format!("OpConstantComposite {ty} {}", self.all(parts)));
            }
            Expr::Address(name) => return self.address(function, *name, result),
            Expr::Member(base, member) => {
                return self
                    .uint(*member)
                    .pipe(|member| self.typed_chain(&ty, format!("{} {member}", self.name(*base))));
            }
            Expr::Element(base, index) => return self.typed_chain(&ty, self.all(&[*base, *index])),
            Expr::Local(first) => {
                let (variable, is_initializer) = (self.fresh(), self.program.is_constant(*first));
                let pointer = self.ty(&self.program.types[*first]).pipe(|pointee| self.pointer("Function", &pointee));
                line!(
                    self.variables,
                    "{variable} = OpVariable {pointer} Function {}",
                    if is_initializer { self.name(*first) } else { String::new() }
                );
                if !is_initializer {
                    line!(self.code, "OpStore {variable} {}", self.name(*first));
                }
                return self.generic(&ty, variable);
            }
            Expr::Mix(a, b) => {
                let (sum, factor, shift) =
                    (self.op(format!("OpIAdd %uint {}", self.all(&[*a, *b]))), self.uint(0x9e37_79b1), self.uint(15));
                let product = self.op(format!("OpIMul %uint {sum} {factor}"));
                format!(
                    "OpBitwiseXor %uint {product} {}",
                    self.op(format!("OpShiftRightLogical %uint {product} {shift}"))
                )
            }
            Expr::Mask(value, mask) => format!("OpBitwiseAnd %uint {} {}", self.name(*value), self.uint(*mask)),
            Expr::Advance(base, steps) => format!("OpPtrAccessChain {ty} {}", self.all(&[*base, *steps])),
            Expr::Copy(value, 1) if self.is_kernel => {
                format!("OpConvertUToPtr {ty} {}", self.op(format!("OpConvertPtrToU %ulong {}", self.name(*value))))
            }
            Expr::Copy(value, 2) if self.is_kernel => format!(
                "OpBitcast {ty} {}",
                self.pointer("Generic", "%uchar")
                    .pipe(|bytes| self.op(format!("OpBitcast {bytes} {}", self.name(*value))))
            ),
            Expr::Copy(value, way) if self.is_kernel || *way > 1 => return self.name(*value),
            Expr::Copy(value, _) => format!("OpCopyObject {ty} {}", self.name(*value)),
            Expr::Select(condition, a, b) => {
                format!("OpSelect {ty} {} {}", self.is_odd(*condition), self.all(&[*a, *b]))
            }
            Expr::Equal(a, b) => {
                let test = match self.is_kernel && result.is_multiple_of(2) {
                    true => format!(
                        "OpIEqual %bool {}",
                        [a, b].map(|value| self.op(format!("OpConvertPtrToU %ulong {}", self.name(*value)))).join(" ")
                    ),
                    false => format!("OpPtrEqual %bool {}", self.all(&[*a, *b])),
                };
                format!("OpSelect %uint {} {} {}", self.op(test), self.uint(1), self.uint(0))
            }
            Expr::Distance(a, b) if self.is_kernel => {
                let addresses =
                    [a, b].map(|value| self.op(format!("OpConvertPtrToU %ulong {}", self.name(*value)))).join(" ");
                let bytes = self
                    .op(format!("OpISub %ulong {addresses}"))
                    .pipe(|wide| self.op(format!("OpUConvert %uint {wide}")));
                format!("OpUDiv %uint {bytes} {}", self.uint(4))
            }
            Expr::Distance(a, b) => format!("OpPtrDiff %uint {}", self.all(&[*a, *b])),
            Expr::Load(address) => format!("OpLoad {ty} {}", self.name(*address)),
            Expr::AtomicAdd(address, amount) => format!(
                "OpAtomicIAdd %uint {} {} {} {}",
                self.name(*address),
                self.uint(1),
                self.uint(0),
                self.name(*amount)
            ),
            Expr::Construct(parts) => format!("OpCompositeConstruct {ty} {}", self.all(parts)),
            Expr::Extract(whole, part) => format!("OpCompositeExtract {ty} {} {part}", self.name(*whole)),
            Expr::Insert(whole, part, new) => format!("OpCompositeInsert {ty} {} {part}", self.all(&[*new, *whole])),
            Expr::Call(callee, arguments) if self.is_kernel => {
                format!("OpFunctionCall {ty} %f{callee} {} %record{function} %mine{function}", self.all(arguments))
            }
            Expr::Call(callee, arguments) => format!("OpFunctionCall {ty} %f{callee} {}", self.all(arguments)),
        };
        self.op(instruction)
    }
}

/// Lets one `&mut self` call feed another within an expression.
trait Pipe: Sized {
    fn pipe<T>(self, next: impl FnOnce(Self) -> T) -> T {
        next(self)
    }
}

impl Pipe for String {}
