//! Copies templates into a function that stays.

use super::debug::InlinedAt;
use super::template::{Templates, block, statement};
use crate::diag::{Diagnostic, Result};
use crate::edit::{self, Editor, Handles, loads_variable};
use crate::ir::{
    Block, BlockExt, Chain, DebugOp, Decoration, Defs, Function, FunctionExt, Id, Instruction, InstructionExt, Op,
    Operand, StorageClass, id_operands, instruction,
};
use rustc_hash::{FxHashMap, FxHashSet};

/// How many instructions may stand between an argument and its declaration.
const STEPS: usize = 16;

/// One copy of a function, being written.
struct Frame<'t> {
    blocks: std::slice::Iter<'t, Block>,
    renamed: FxHashMap<Id, Id>,
    /// `None` for the function that stays.
    site: Option<Site>,
    /// Its first block goes on from the site, after these.
    preamble: Vec<Instruction>,
}

struct Site {
    call: Instruction,
    after: Id,
    debug: InlinedAt,
}

struct Expander<'t, 'e, 'i, 'm> {
    editor: &'e mut Editor<'i, 'm>,
    templates: &'t Templates,
    blocks: Vec<Block>,
    variables: Vec<Instruction>,
    /// By a callee's variable or `ByVal` parameter. No two copies of a function run at once, so all
    /// share one variable, and inlining does not multiply private memory.
    shared: FxHashMap<Id, Id>,
    declared: FxHashSet<Id>,
    /// `None` in a kernel.
    handles: Option<Handles>,
    /// Those that were arguments. They must be made in each block that uses them.
    passed_handles: FxHashSet<Id>,
}

/// The blocks of `host`, with every site expanded.
pub fn expand(editor: &mut Editor, templates: &Templates, host: &Function) -> Result<Vec<Block>> {
    let handles = (!editor.index.module.is_kernel()).then(Handles::default);
    let mut expander = Expander {
        editor,
        templates,
        blocks: Vec::new(),
        variables: Vec::new(),
        shared: FxHashMap::default(),
        declared: FxHashSet::default(),
        handles,
        passed_handles: FxHashSet::default(),
    };
    let blocks = templates.hosts[&host.id()].iter();
    let mut stack = vec![Frame { blocks, renamed: FxHashMap::default(), site: None, preamble: Vec::new() }];
    while let Some(frame) = stack.last_mut() {
        match frame.blocks.next() {
            Some(template) => {
                let callee = expander.copy_block(frame, template)?;
                stack.extend(callee);
            }
            None => drop(stack.pop()),
        }
    }
    let Expander { mut blocks, variables, .. } = expander;
    if let Some(entry) = blocks.first_mut() {
        entry.instructions.splice(..0, variables);
    }
    Ok(blocks)
}

impl<'t> Expander<'t, '_, '_, '_> {
    /// Gives the frame to go on with, if the block ends in a site.
    fn copy_block(&mut self, frame: &mut Frame, template: &Block) -> Result<Option<Frame<'t>>> {
        let label = frame.renamed.get(&template.id()).copied().unwrap_or(template.id());
        let mut code = std::mem::take(&mut frame.preamble);
        let start = code.len();
        for original in &template.instructions {
            let mut inst = original.clone();
            edit::rename(&mut inst, &frame.renamed);
            if inst.op() == Op::FunctionCall && self.templates.inlined.contains_key(&inst.id_at(0)) {
                let after = template.instructions.last().map_or(0, |branch| branch.id_at(0));
                let after = frame.renamed.get(&after).copied().unwrap_or(after);
                let site = Site { call: inst, after, debug: InlinedAt::new(self.editor, &code[start..]) };
                return self.enter(site, original, &frame.renamed, label, code).map(Some);
            }
            match (inst.op(), &mut frame.site) {
                (Op::Variable, Some(_)) => {
                    code.extend(inst.initializer().map(|value| statement(Op::Store, [inst.id(), value])))
                }
                (Op::Return | Op::ReturnValue, Some(Site { call, after, .. })) => {
                    if inst.op() == Op::ReturnValue {
                        let result = instruction(Op::CopyObject, call.result_type, call.result_id, inst.operands);
                        self.push(result, label, &mut code);
                        self.passed_handles.extend(self.is_handle(call.id()).then_some(call.id()));
                    }
                    code.push(statement(Op::Branch, [*after]));
                }
                (_, Some(site)) if inst.is_extended() => {
                    let (index, declared) = (self.editor.index, &self.declared);
                    let is_declaration =
                        |id| declared.contains(&id) || matches!(index.op_of(id), Op::Variable | Op::FunctionParameter);
                    // A pointer into something has no form in debug information.
                    let is_lost = index.debug_op(original) == Some(DebugOp::Declare)
                        && index.pointer_of(original.id_at(3)).is_some()
                        && !is_declaration(inst.id_at(3));
                    if !is_lost && site.debug.adjust(self.editor, &mut inst, is_declaration) {
                        self.push(inst, label, &mut code);
                    }
                }
                (Op::Load, _) if loads_variable(self.editor, original) => code.push(inst),
                _ => self.push(inst, label, &mut code),
            }
        }
        self.blocks.push(block(label, code));
        self.editor.check_growth().map(|()| None)
    }

    fn is_handle(&self, id: Id) -> bool {
        self.handles.as_ref().is_some_and(|handles| handles.contains(id))
    }

    fn push(&mut self, mut inst: Instruction, label: Id, code: &mut Vec<Instruction>) {
        if let Some(handles) = &mut self.handles {
            if !self.passed_handles.is_empty() && inst.op() != Op::Phi && !self.editor.is_informative(&inst) {
                for id in inst.uses_mut().filter(|id| self.passed_handles.contains(id)) {
                    *id = handles.remake(self.editor, *id, label, code);
                }
            }
            handles.note(self.editor, &inst, label);
        }
        code.push(inst);
    }

    /// `original` is the call as the caller's template has it, and `outer` the caller's ids.
    fn enter(
        &mut self,
        site: Site,
        original: &Instruction,
        outer: &FxHashMap<Id, Id>,
        label: Id,
        mut preamble: Vec<Instruction>,
    ) -> Result<Frame<'t>> {
        let (index, callee) = (self.editor.index, site.call.id_at(0));
        let blocks = &self.templates.inlined[&callee];
        let mut renamed = FxHashMap::default();
        let parameters = index.function(callee).into_iter().flat_map(|function| &function.parameters);
        for (parameter, (argument, as_written)) in parameters.zip(site.call.ids_from(1).zip(original.ids_from(1))) {
            self.pass_qualifiers(parameter, as_written, outer)?;
            self.passed_handles.extend(self.is_handle(argument).then_some(argument));
            renamed.insert(parameter.id(), self.bind(parameter, argument, label, &mut preamble)?);
        }
        for (position, template) in blocks.iter().enumerate() {
            renamed.insert(template.id(), if position == 0 { label } else { self.editor.fresh() });
            for inst in template.instructions.iter().filter(|inst| inst.result_id.is_some()) {
                let id = match inst.op() {
                    Op::Variable => self.variable(inst.id(), inst.ty(), |_| true),
                    Op::UntypedVariableKHR => return Err(self.refusal(inst, "an untyped local")),
                    _ => {
                        let id = self.editor.fresh_like(inst.id());
                        self.editor.copy_names(inst.id(), id);
                        id
                    }
                };
                renamed.insert(inst.id(), id);
            }
        }
        Ok(Frame { blocks: blocks.iter(), renamed, site: Some(site), preamble })
    }

    fn variable(&mut self, original: Id, ty: Id, keeps: impl Fn(Decoration) -> bool) -> Id {
        *self.shared.entry(original).or_insert_with(|| {
            let id = self.editor.fresh();
            self.editor.copy_names(original, id);
            self.editor.copy_decorations(original, id, |applied| keeps(applied.decoration));
            let class = vec![Operand::StorageClass(StorageClass::Function)];
            self.variables.push(instruction(Op::Variable, Some(ty), Some(id), class));
            self.declared.insert(id);
            id
        })
    }

    /// What a parameter stands for in this copy.
    fn bind(&mut self, parameter: &Instruction, argument: Id, label: Id, code: &mut Vec<Instruction>) -> Result<Id> {
        let index = self.editor.index;
        let (op, source) = match index.pointer(parameter.ty()).filter(|_| index.is_by_value(parameter.id())) {
            Some(pointer) => {
                let is_generic = pointer.class == StorageClass::Generic;
                if !is_generic && pointer.class != StorageClass::Function {
                    return Err(self.refusal(parameter, &format!("a ByVal parameter in {:?} memory", pointer.class)));
                }
                let ty = if is_generic {
                    self.editor.pointer_type(StorageClass::Function, pointer.pointee)
                } else {
                    parameter.ty()
                };
                let copy = self.variable(parameter.id(), ty, |decoration| decoration == Decoration::Alignment);
                code.push(statement(Op::CopyMemory, [copy, argument]));
                if !is_generic {
                    return Ok(copy);
                }
                (Op::PtrCastToGeneric, copy)
            }
            None if index.has(parameter.id(), Decoration::NonUniform) && index.pointer(parameter.ty()).is_none() => {
                (Op::CopyObject, argument)
            }
            None => return Ok(argument),
        };
        let id = self.editor.fresh();
        if op == Op::CopyObject {
            self.editor.flag(id, Decoration::NonUniform);
        }
        self.push(instruction(op, parameter.result_type, Some(id), id_operands([source])), label, code);
        self.passed_handles.extend(self.is_handle(id).then_some(id));
        Ok(id)
    }

    /// A parameter may be `Volatile` or `Coherent` where its argument is not. Only a declaration can
    /// take those, and there they can only make accesses stricter.
    fn pass_qualifiers(&mut self, parameter: &Instruction, argument: Id, outer: &FxHashMap<Id, Id>) -> Result<()> {
        let index = self.editor.index;
        for qualifier in [Decoration::Volatile, Decoration::Coherent] {
            if !index.has(parameter.id(), qualifier) {
                continue;
            }
            let bases = std::iter::successors(Some(argument), |&id| Some(Chain::of(index.def(id)?)?.base));
            let base = bases.take(STEPS).last().unwrap_or(argument);
            match outer.get(&base).copied().unwrap_or(base) {
                _ if index.has(base, qualifier) => {}
                id if self.declared.contains(&id)
                    || matches!(index.op_of(id), Op::Variable | Op::FunctionParameter) =>
                {
                    self.editor.flag(id, qualifier)
                }
                _ => {
                    return Err(self.refusal(parameter, &format!("a {qualifier:?} parameter with a computed argument")));
                }
            }
        }
        Ok(())
    }

    fn refusal(&self, inst: &Instruction, what: &str) -> Diagnostic {
        Diagnostic::unsupported("cannot-inline", format!("a function with {what} cannot be inlined"))
            .at(self.editor.index.locate_id(inst.id()))
    }
}
