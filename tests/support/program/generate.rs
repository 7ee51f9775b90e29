//! Makes a program from arbitrary bytes. Any bytes will do; when they run out, choices turn simple.

use super::{Expr, Function, Kind, Program, Shared, Statement, Target, Type, Value};
use arbitrary::Unstructured;

struct Generator<'a> {
    bytes: Unstructured<'a>,
    program: Program,
    /// The values in scope, and whether each may hold the address of one of this function's locals.
    scope: Vec<(Value, bool)>,
    block: Vec<Statement>,
    /// A hash of all that has been read, so that every load matters to the result.
    digest: Value,
    result_type: Type,
    calls_left: u32,
}

fn holder() -> Type {
    Type::Struct(vec![Type::Uint.pointer(Kind::Plain), Type::Uint, Type::item().pointer(Kind::Plain).array(2)])
}

fn has_pointers(ty: &Type) -> bool {
    matches!(ty, Type::Pointer(..)) || ty.parts().iter().any(has_pointers)
}

impl Program {
    pub fn generate(bytes: &[u8], kernel: bool) -> Self {
        let program =
            Program { target: Target::OpenCl, types: Vec::new(), privates: Vec::new(), functions: Vec::new() };
        let mut generator = Generator {
            bytes: Unstructured::new(bytes),
            program,
            scope: Vec::new(),
            block: Vec::new(),
            digest: 0,
            result_type: Type::Uint,
            calls_left: 0,
        };
        if !kernel {
            generator.program.target = Target::Vulkan {
                minor_version: 3 + generator.below(4) as u8,
                variable_pointers: generator.below(4) == 3,
            };
            generator.program.privates = vec![Type::Uint, Type::item(), Type::Uint.pointer(Kind::Plain), holder()];
        }
        (0..generator.below(4)).for_each(|_| generator.function(false));
        generator.function(true);
        generator.program
    }
}

impl Generator<'_> {
    fn below(&mut self, bound: usize) -> usize {
        self.bytes.choose_index(bound).unwrap_or(0)
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// SPIR-V 1.3 cannot compare pointers, and so has no use for null ones.
    fn can_compare(&self) -> bool {
        !matches!(self.program.target, Target::Vulkan { minor_version: 3, .. })
    }

    fn pointee(&mut self) -> Type {
        let word = Type::Uint.pointer(Kind::Plain);
        let (words, nullable) = (word.clone().array(2), Type::Uint.pointer(Kind::Nullable));
        self.pick(&[
            Type::Uint,
            Type::Uint,
            Type::Uint,
            Type::Uint.array(4),
            Type::item(),
            Type::item(),
            word.clone(),
            holder(),
            words,
            nullable,
            word.pointer(Kind::Plain),
        ])
    }

    fn any_type(&mut self) -> Type {
        match self.below(10) {
            0..=4 => self.pointee().pointer(Kind::Plain),
            5 => Type::Uint.pointer(self.pick(&[Kind::Nullable, Kind::Cursor])),
            6 => self.pick(&[Type::Uint, Type::item()]).pointer(Kind::ReadOnly),
            _ => self.pointee(),
        }
    }

    fn declare(&mut self, ty: &Type, local: bool) -> Value {
        self.program.types.push(ty.clone());
        self.scope.push((self.program.types.len() - 1, local && has_pointers(ty)));
        self.program.types.len() - 1
    }

    fn is_local(&self, value: Value) -> bool {
        self.scope.iter().any(|&(known, local)| known == value && local)
    }

    fn define(&mut self, ty: &Type, expr: Expr) -> Value {
        let local = match &expr {
            Expr::Local(_) => true,
            Expr::Member(a, _)
            | Expr::Element(a, _)
            | Expr::Advance(a, _)
            | Expr::Copy(a, _)
            | Expr::Load(a)
            | Expr::Extract(a, _) => self.is_local(*a),
            Expr::Select(_, a, b) | Expr::Insert(a, _, b) => self.is_local(*a) || self.is_local(*b),
            Expr::Construct(values) | Expr::Call(_, values) => values.iter().any(|&value| self.is_local(value)),
            _ => false,
        };
        let value = self.declare(ty, local);
        self.block.push(Statement::Let(value, expr));
        value
    }

    fn number(&mut self, mask: u32) -> Value {
        let constant = self.below(256) as u32;
        if self.below(5) == 4 {
            return self.define(&Type::Uint, Expr::Constant(constant & mask));
        }
        let constant = self.define(&Type::Uint, Expr::Constant(constant));
        let mixed = self.define(&Type::Uint, Expr::Mix(self.digest, constant));
        if mask == u32::MAX { mixed } else { self.define(&Type::Uint, Expr::Mask(mixed, mask)) }
    }

    fn known(&mut self, locals: bool, wanted: impl Fn(&Type) -> bool) -> Option<Value> {
        let found: Vec<Value> = self
            .scope
            .iter()
            .filter(|&&(value, local)| (locals || !local) && wanted(&self.program.types[value]))
            .map(|known| known.0)
            .collect();
        (!found.is_empty()).then(|| found[found.len() - 1 - self.below(found.len())])
    }

    /// A value of a type. Without `locals` it outlives this call, unless no such thing can be made.
    fn value(&mut self, ty: &Type, locals: bool, depth: u32) -> Value {
        let way = if depth == 0 { 0 } else { self.below(10) };
        match (way, ty) {
            (_, Type::Uint) => self.number(u32::MAX),
            (0..=3, _) if let Some(value) = self.known(locals, |found| found == ty) => value,
            (4 | 5, Type::Pointer(..)) => {
                let (condition, a, b) =
                    (self.number(1), self.value(ty, locals, depth - 1), self.value(ty, locals, depth - 1));
                self.define(ty, Expr::Select(condition, a, b))
            }
            (6, _) if let Some(address) = self.known(locals, |found| *found == ty.clone().pointer(Kind::Plain)) => {
                self.define(ty, Expr::Load(address))
            }
            (7, _) if let Some(whole) = self.known(locals, |found| found.parts().contains(ty)) => {
                let part = self.program.types[whole].parts().iter().rposition(|part| part == ty).unwrap();
                self.define(ty, Expr::Extract(whole, part as u32))
            }
            (_, Type::Pointer(pointee, kind)) => self.address(pointee, *kind, locals, depth.saturating_sub(1)),
            (8, _) => {
                let part = self.below(ty.parts().len());
                let (whole, new) =
                    (self.value(ty, locals, depth - 1), self.value(&ty.parts()[part], locals, depth - 1));
                self.define(ty, Expr::Insert(whole, part as u32, new))
            }
            _ => {
                let parts = ty.parts().iter().map(|part| self.value(part, locals, depth.saturating_sub(1))).collect();
                self.define(ty, Expr::Construct(parts))
            }
        }
    }

    fn address(&mut self, pointee: &Type, kind: Kind, locals: bool, depth: u32) -> Value {
        let (ty, plain) = (pointee.clone().pointer(kind), pointee.clone().pointer(Kind::Plain));
        let (way, is_shader) = (self.below(8), self.program.target != Target::OpenCl);
        let containers = [
            Type::item(),
            Type::Uint.array(4),
            Type::item().array(2),
            holder(),
            Type::Uint.pointer(Kind::Plain).array(2),
            holder().parts()[2].clone(),
        ];
        let containers: Vec<Type> =
            containers.into_iter().filter(|container| container.parts().contains(pointee)).collect();
        let mut shared: Vec<Shared> = (0..self.program.privates.len())
            .filter(|&number| self.program.privates[number] == *pointee)
            .map(Shared::Private)
            .collect();
        shared.extend([Shared::Workgroup, Shared::BufferItem].into_iter().filter(|_| *pointee == Type::item()));
        shared.extend((*pointee == Type::item().array(2)).then_some(Shared::BufferItems));
        let expr = match (kind, way) {
            (Kind::Nullable, 0..=2) => Expr::Null,
            (Kind::Cursor, 0..=2) if let Some(cursor) = self.known(locals, |found| *found == ty) => {
                Expr::Advance(cursor, self.number(1))
            }
            (Kind::Cursor, _) => {
                Expr::Element(self.value(&Type::Uint.array(4).pointer(Kind::Plain), locals, depth), self.number(1))
            }
            (Kind::ReadOnly, 0..=3) if is_shader && *pointee == Type::item() => Expr::Address(Shared::Uniform),
            (Kind::ReadOnly, 0..=3) if *pointee == Type::Uint => {
                Expr::Member(self.value(&Type::item().pointer(kind), locals, depth), 0)
            }
            (Kind::Nullable | Kind::ReadOnly, _) => Expr::Copy(self.value(&plain, locals, depth), self.below(4) as u8),
            (Kind::Plain, 7) if self.can_compare() && *pointee == Type::Uint && depth > 0 => {
                let (pointer, null) = (
                    self.value(&Type::Uint.pointer(Kind::Nullable), locals, depth),
                    self.define(&Type::Uint.pointer(Kind::Nullable), Expr::Null),
                );
                let (is_null, fallback) =
                    (self.define(&Type::Uint, Expr::Equal(pointer, null)), self.value(&plain, locals, depth - 1));
                Expr::Select(is_null, fallback, pointer)
            }
            (Kind::Plain, 6) if *pointee == Type::Uint && depth > 0 => {
                Expr::Copy(self.value(&Type::Uint.pointer(Kind::Cursor), locals, depth), self.below(4) as u8)
            }
            (Kind::Plain, _) if !containers.is_empty() && (depth > 0 && way >= 4 || !locals && shared.is_empty()) => {
                let container = self.pick(&containers);
                let base = self.value(&container.clone().pointer(Kind::Plain), locals, depth.saturating_sub(1));
                match container {
                    Type::Array(_, length) => Expr::Element(base, self.number(length - 1)),
                    _ => Expr::Member(base, container.parts().iter().position(|part| part == pointee).unwrap() as u32),
                }
            }
            (Kind::Plain, _) if !shared.is_empty() && (way < 2 || !locals) => Expr::Address(self.pick(&shared)),
            (Kind::Plain, _) if way == 3 && !has_pointers(pointee) => Expr::Local(self.constant(pointee)),
            (Kind::Plain, _) => Expr::Local(self.value(pointee, locals, depth)),
        };
        self.define(&ty, expr)
    }

    fn constant(&mut self, ty: &Type) -> Value {
        let expr = if *ty == Type::Uint {
            Expr::Constant(self.below(256) as u32)
        } else {
            Expr::Construct(ty.parts().iter().map(|part| self.constant(part)).collect())
        };
        self.define(ty, expr)
    }

    /// Folds a value, or some of what it points to, into the digest.
    fn observe(&mut self, value: Value) {
        let ty = self.program.types[value].clone();
        let next = match &ty {
            Type::Uint => {
                self.digest = self.define(&Type::Uint, Expr::Mix(self.digest, value));
                return;
            }
            Type::Pointer(_, Kind::Nullable) if !self.can_compare() => return,
            Type::Pointer(_, Kind::Nullable) => {
                let null = self.define(&ty, Expr::Null);
                self.define(&Type::Uint, Expr::Equal(value, null))
            }
            Type::Pointer(pointee, _) => self.define(pointee, Expr::Load(value)),
            _ => {
                let part = self.below(ty.parts().len());
                self.define(&ty.parts()[part], Expr::Extract(value, part as u32))
            }
        };
        self.observe(next);
    }

    /// Generates a nested block, which ends by making a value of each type. The digest comes last.
    fn nested(&mut self, types: &[Type], depth: u32) -> (Vec<Statement>, Vec<(Value, bool)>) {
        let (outer, scope, digest) = (std::mem::take(&mut self.block), self.scope.len(), self.digest);
        (0..self.below(3)).for_each(|_| self.statement(depth));
        let mut results: Vec<Value> = types.iter().map(|ty| self.value(ty, true, 1)).collect();
        results.push(self.digest);
        let results = results.into_iter().map(|value| (value, self.is_local(value))).collect();
        self.scope.truncate(scope);
        self.digest = digest;
        (std::mem::replace(&mut self.block, outer), results)
    }

    fn statement(&mut self, depth: u32) {
        let word = Type::Uint.pointer(Kind::Plain);
        match self.below(16) {
            0..=2 => {
                let ty = self.any_type();
                let value = self.value(&ty, true, 3);
                self.observe(value);
            }
            3..=6 => {
                let ty = self.pointee();
                let address = self.value(&ty.clone().pointer(Kind::Plain), true, 2);
                // Only a local that is named directly is certain not to outlive what is stored in it.
                let locals =
                    self.block.iter().any(
                        |statement| matches!(statement, Statement::Let(value, Expr::Local(_)) if *value == address),
                    ) || self.below(8) == 7;
                let statement = match self.below(4) {
                    3 => Statement::CopyMemory(address, self.value(&ty.pointer(Kind::Plain), locals, 2)),
                    _ => Statement::Store(address, self.value(&ty, locals, 2)),
                };
                self.block.push(statement);
            }
            7..=10 if self.calls_left > 0 && !self.program.functions.is_empty() => {
                self.calls_left -= 1;
                let number = self.program.functions.len() - 1 - self.below(self.program.functions.len());
                let callee = self.program.functions[number].clone();
                let arguments = callee
                    .parameters
                    .iter()
                    .map(|&parameter| self.value(&self.program.types[parameter].clone(), true, 2))
                    .collect::<Vec<_>>();
                let result =
                    self.define(&self.program.types[callee.result].clone(), Expr::Call(number, arguments.clone()));
                arguments.into_iter().chain([result]).for_each(|value| self.observe(value));
            }
            11 if depth > 0 => {
                let (condition, types) = (self.number(1), [self.any_type(), Type::Uint]);
                let [(first, a), (second, b)] = [(); 2].map(|()| self.nested(&types[..1], depth - 1));
                let phis: Vec<_> = types
                    .iter()
                    .zip(a.iter().zip(b))
                    .map(|(ty, (a, b))| [self.declare(ty, a.1 || b.1), a.0, b.0])
                    .collect();
                self.digest = phis[1][0];
                self.block.push(Statement::If { condition, arms: [first, second], phis });
            }
            12 if depth > 0 => {
                let (count, ty) = (self.number(1), self.any_type());
                let first = [self.value(&ty, true, 1), self.value(&ty, true, 1), self.digest];
                let results = [&ty, &ty, &Type::Uint].map(|ty| self.declare(ty, true));
                self.digest = results[2];
                let (body, next) = self.nested(std::slice::from_ref(&ty), depth - 1);
                // The second takes the first's old value, so that phis swap.
                let phis = vec![
                    [results[0], first[0], next[0].0],
                    [results[1], first[1], results[0]],
                    [results[2], first[2], next[1].0],
                ];
                self.block.push(Statement::Loop { count, body, phis });
                self.observe(results[1]);
            }
            13 if self.can_compare() => {
                let (a, b) = (self.value(&word, true, 2), self.value(&word, true, 2));
                let cursor = self.value(&Type::Uint.pointer(Kind::Cursor), true, 1);
                let expr = if self.below(3) > 0 {
                    Expr::Equal(a, b)
                } else {
                    Expr::Distance(
                        {
                            let step = self.number(1);
                            self.define(&word, Expr::Advance(cursor, step))
                        },
                        cursor,
                    )
                };
                let answer = self.define(&Type::Uint, expr);
                self.observe(answer);
            }
            14 if self.below(3) == 2 => {
                let (condition, value) = (self.number(1), self.result());
                self.block.push(Statement::ReturnIf(condition, value));
            }
            _ => {
                let (address, amount) = (self.value(&word, true, 2), self.number(u32::MAX));
                let old = self.define(
                    &Type::Uint,
                    if self.program.target == Target::OpenCl {
                        Expr::Load(address)
                    } else {
                        Expr::AtomicAdd(address, amount)
                    },
                );
                self.observe(old);
            }
        }
    }

    fn result(&mut self) -> Value {
        if self.result_type == Type::Uint { self.digest } else { self.value(&self.result_type.clone(), false, 2) }
    }

    fn function(&mut self, is_main: bool) {
        (self.scope, self.calls_left) = (Vec::new(), 3);
        self.digest = self.declare(&Type::Uint, false);
        let mut parameters = vec![self.digest];
        for _ in 0..if is_main { 0 } else { 1 + self.below(3) } {
            let ty = self.any_type();
            parameters.push(self.declare(&ty, false));
        }
        let word = Type::Uint.pointer(Kind::Plain);
        let results = [
            Type::Uint,
            word,
            Type::item().pointer(Kind::Plain),
            holder(),
            Type::Uint.pointer(Kind::Nullable),
            self.program.types[parameters[parameters.len() - 1]].clone(),
        ];
        self.result_type = if is_main { Type::Uint } else { self.pick(&results) };
        for (number, ty) in
            self.program.privates.clone().iter().enumerate().filter(|(_, ty)| is_main && has_pointers(ty))
        {
            // Until its turn, a Private variable that holds pointers is not yet safe to read.
            let kept = self.program.privates.split_off(2);
            let value = self.value(ty, true, 1);
            self.program.privates.extend(kept);
            let address = self.define(&ty.clone().pointer(Kind::Plain), Expr::Address(Shared::Private(number)));
            self.block.push(Statement::Store(address, value));
        }
        (0..2 + self.below(if is_main { 7 } else { 4 })).for_each(|_| self.statement(2));
        for _ in 0..if is_main { 4 } else { 0 } {
            if let Some(pointer) = self.known(true, |ty| matches!(ty, Type::Pointer(_, Kind::Plain))) {
                self.observe(pointer);
            }
        }
        let result = self.result();
        self.program.functions.push(Function { parameters, body: std::mem::take(&mut self.block), result });
    }
}
