//! Gives what naga has read from SPIR-V a shape that WGSL can hold. What it computes stays the same.

use naga::{Block, Expression, Function, Handle, Module, Span, Statement, TypeInner};

/// Operations in one statement, each within the next. Parsers give up not far past the 127 levels of blocks.
const EXPRESSION_DEPTH: u32 = 24;

pub fn for_wgsl(module: &mut Module) {
    name_tables(module);
    // An entry point only calls one of these.
    for (_, function) in module.functions.iter_mut() {
        end_cases(&mut function.body);
        unnest(&mut function.body);
        end_with_return(function);
        cut_expressions(function);
    }
}

/// A constant without a name is spelled out wherever it is used.
fn name_tables(module: &mut Module) {
    for (_, constant) in module.constants.iter_mut() {
        if matches!(module.types[constant.ty].inner, TypeInner::Array { .. } | TypeInner::Struct { .. })
            && matches!(module.global_expressions[constant.init], Expression::Compose { .. })
        {
            constant.name.get_or_insert_with(|| "table".into());
        }
    }
}

/// naga marks a case as falling through, which WGSL cannot say, even when it ends in an `if` whose
/// arms both leave. Says whether `block` always leaves.
fn end_cases(block: &mut Block) -> bool {
    let mut leaves = false;
    for statement in block.iter_mut() {
        leaves |= match statement {
            Statement::Block(inner) => end_cases(inner),
            Statement::If { accept, reject, .. } => end_cases(accept) & end_cases(reject),
            Statement::Loop { body, continuing, .. } => {
                end_cases(body);
                end_cases(continuing);
                false
            }
            Statement::Switch { cases, .. } => {
                cases.iter_mut().for_each(|case| case.fall_through &= !end_cases(&mut case.body));
                false
            }
            other => other.is_terminator(),
        };
    }
    leaves
}

/// naga puts all that follows a conditional exit in the other arm, so that each exit costs a level of nesting.
fn unnest(block: &mut Block) {
    unnest_into(std::mem::take(block), block);
}

fn unnest_into(nested: Block, flat: &mut Block) {
    // `discard` does not leave.
    let exits =
        |arm: &Block| matches!(arm.last(), Some(Statement::Break | Statement::Continue | Statement::Return { .. }));
    for (mut statement, span) in nested.span_into_iter() {
        let mut rest = Block::new();
        match &mut statement {
            Statement::If { accept, reject, .. } => {
                if exits(accept) {
                    rest = std::mem::take(reject);
                } else if exits(reject) {
                    rest = std::mem::take(accept);
                }
                unnest(accept);
                unnest(reject);
            }
            Statement::Block(inner) => unnest(inner),
            Statement::Loop { body, continuing, .. } => {
                unnest(body);
                unnest(continuing);
            }
            Statement::Switch { cases, .. } => cases.iter_mut().for_each(|case| unnest(&mut case.body)),
            _ => {}
        }
        flat.push(statement, span);
        unnest_into(rest, flat);
    }
}

/// WGSL has no `OpUnreachable`, as follows a loop that only a return leaves.
fn end_with_return(function: &mut Function) {
    if let Some(result) = &function.result
        && !matches!(function.body.last(), Some(Statement::Return { .. }))
    {
        let zero = function.expressions.append(Expression::ZeroValue(result.ty), Span::UNDEFINED);
        function.body.push(Statement::Return { value: Some(zero) }, Span::UNDEFINED);
    }
}

/// A value that is used once is written where it is used, unless it has a name.
fn cut_expressions(function: &mut Function) {
    let mut depths = Vec::with_capacity(function.expressions.len());
    for (handle, expression) in function.expressions.iter() {
        let of = |operand: Handle<Expression>| -> u32 { depths[operand.index()] };
        let below = match *expression {
            Expression::Unary { expr, .. } | Expression::As { expr, .. } => of(expr),
            Expression::Splat { value, .. } | Expression::Swizzle { vector: value, .. } => of(value),
            Expression::Relational { argument, .. } => of(argument),
            Expression::AccessIndex { base, .. } => of(base),
            Expression::Access { base: left, index: right } | Expression::Binary { left, right, .. } => {
                of(left).max(of(right))
            }
            Expression::Select { condition, accept, reject } => of(condition).max(of(accept)).max(of(reject)),
            Expression::Math { arg, arg1, arg2, arg3, .. } => {
                [arg1, arg2, arg3].into_iter().flatten().map(of).fold(of(arg), u32::max)
            }
            Expression::Compose { ref components, .. } => components.iter().copied().map(of).max().unwrap_or(0),
            _ => 0,
        };
        // An access may give a pointer, which cannot always be named.
        let is_cut = below >= EXPRESSION_DEPTH
            && !matches!(expression, Expression::Access { .. } | Expression::AccessIndex { .. });
        if is_cut {
            function.named_expressions.entry(handle).or_insert_with(|| "partial".into());
        }
        depths.push(if is_cut { 0 } else { below + 1 });
    }
}
