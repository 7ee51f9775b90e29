//! Makes a local that only ever holds one constant aggregate a module-scope table.
//!
//! ```text
//! before  f:  %v = OpVariable %ptr_Function_T Function
//!             OpStore %v %constant
//!             %p = OpAccessChain %ptr_Function_E %v %i
//! after       %t = OpVariable %ptr_Private_T Private %constant     ; UniformConstant in a kernel
//!         f:  %p = OpAccessChain %ptr_Private_E %t %i
//! ```
//!
//! Needs: no recursion. Cost: the origin analysis, and one walk to rewrite.

mod changes;

use super::Context;
use crate::analysis::layout::Layout;
use crate::analysis::variables::{Callers, Contents, Targets, Variable, Web, Webs, construction, opaque_types};
use crate::diag::Result;
use crate::edit::{self, Body, DroppedExports, Editor};
use crate::ir::{
    Decoration, Defs, FunctionExt, Id, Index, InstructionExt, Module, Op, Operand, StorageClass, Type, id_operands,
};
use crate::limits;
use crate::log::Log;
use changes::Changes;
use rustc_hash::{FxHashMap, FxHashSet};

/// The `constant` memory that every OpenCL device has.
const CONSTANT_BYTES: u64 = 64 << 10;

const NOT_CONSTANT: &str = "it does not hold just one constant";

pub fn run(module: &mut Module, context: &mut Context) -> Result<bool> {
    let index = Index::new(module);
    let opaque = opaque_types(&index);
    let is_candidate = |variable: &Variable| {
        let is_aggregate = matches!(index.kind(variable.ty), Type::Array { .. } | Type::Struct { .. });
        variable.owner.is_some() && is_aggregate && !opaque.contains(variable.ty)
    };
    let candidates: Vec<Variable> = Variable::all(&index).filter(is_candidate).collect();
    if candidates.is_empty() {
        return Ok(false);
    }
    let skip = |log: &mut Log, variable: &Variable, why: &str| {
        log.skipped(|| format!("left {} a local: {why}", variable.label(&index)))
    };
    let (layout, ids) = (Layout::new(&index), candidates.iter().map(Variable::id).collect::<FxHashSet<_>>());
    if !Contents::may_be_constant(&index, &layout, |id| ids.contains(&id)) {
        candidates.iter().for_each(|variable| skip(&mut context.log, variable, NOT_CONSTANT));
        return Ok(false);
    }
    let callers = Callers::new(&index, context.options.keep_exports)?;
    let webs = Webs::new(&index, &Targets::solve(&index, &callers)?, &callers);
    let contents = Contents::new(&index, &layout, &webs);
    let has_private_class = context.profile.facts().has_private_class;
    let class = if has_private_class { StorageClass::Private } else { StorageClass::UniformConstant };

    let mut hoister = Hoister::new(&index, &layout, &contents, class);
    for web in webs.all.iter().filter(|web| web.variables.iter().any(is_candidate)) {
        match hoister.objection(web, is_candidate) {
            None => hoister.hoist(web, &mut context.log),
            Some(why) => {
                for variable in web.variables.iter().filter(|variable| is_candidate(variable)) {
                    skip(&mut context.log, variable, &why);
                }
            }
        }
    }
    if hoister.changes.is_empty() {
        return Ok(false);
    }
    hoister.retype_functions();
    let Hoister { editor, dropped, changes, .. } = hoister;
    drop(webs);
    editor.finish()?.apply(module);
    changes.apply(module);
    dropped.apply(module);
    edit::drop_dangling(module);
    edit::complete_interfaces(module);
    Ok(true)
}

struct Hoister<'a, 'i, 'm> {
    editor: Editor<'i, 'm>,
    layout: &'a Layout,
    contents: &'a Contents,
    class: StorageClass,
    /// By constant: its table, and the alignment that the table has.
    tables: FxHashMap<Id, (Id, u32)>,
    /// The constants that stand for values built by code.
    declared: FxHashMap<Id, Id>,
    globals: usize,
    constant_bytes: u64,
    changes: Changes,
    dropped: DroppedExports,
}

impl<'a, 'i, 'm> Hoister<'a, 'i, 'm> {
    fn new(index: &'i Index<'m>, layout: &'a Layout, contents: &'a Contents, class: StorageClass) -> Self {
        let (mut tables, mut constant_bytes) = (FxHashMap::default(), 0u64);
        for inst in index.globals().filter(|inst| inst.class_at(0) == Some(class)) {
            if let Some(constant) = contents.of(inst.id()).filter(|_| inst.initializer().is_some()) {
                let size = layout.size(index.type_of(constant));
                constant_bytes = constant_bytes.saturating_add(size.map_or(0, |size| size.bytes));
                if !index.has(inst.id(), Decoration::RelaxedPrecision) {
                    tables.entry(constant).or_insert((inst.id(), alignment(index, inst.id())));
                }
            }
        }
        Self {
            editor: Editor::new(index),
            layout,
            contents,
            class,
            tables,
            declared: FxHashMap::default(),
            globals: index.globals().count(),
            constant_bytes,
            changes: Changes::default(),
            dropped: DroppedExports::default(),
        }
    }

    fn existing_table(&self, variable: &Variable) -> Option<Id> {
        let &(table, aligned) = self.tables.get(&self.contents.of(variable.id())?)?;
        (aligned >= alignment(self.editor.index, variable.id())).then_some(table)
    }

    fn bytes(&self, variable: &Variable) -> u64 {
        self.layout.size(variable.ty).map_or(u64::MAX, |size| size.bytes)
    }

    fn objection(&self, web: &Web, is_candidate: impl Fn(&Variable) -> bool) -> Option<String> {
        let index = self.editor.index;
        if let Some(obstacle) = web.obstacle {
            return Some(obstacle.to_string());
        }
        if !web.variables.iter().all(|variable| is_candidate(variable) && self.contents.of(variable.id()).is_some()) {
            return Some(match web.variables.len() {
                1 => NOT_CONSTANT.into(),
                _ => "of the variables that share its pointers, not all hold just one constant".into(),
            });
        }
        let mut classes =
            web.pointers.iter().filter_map(|(_, inst)| index.pointer(inst.ty())).map(|pointer| pointer.class);
        if let Some(class) = classes.find(|&class| class != StorageClass::Function) {
            return Some(format!("it is reached through a {class:?} pointer"));
        }
        if let Some(atomic) = web.operations.iter().find(|operation| operation.inst.is_atomic()) {
            return Some(format!("Op{} needs its address", atomic.inst.class.opname));
        }
        let new_tables = || web.variables.iter().filter(|variable| self.existing_table(variable).is_none());
        if self.globals + new_tables().count() > limits::GLOBAL_VARIABLES {
            return Some("the module has no room for more module-scope variables".into());
        }
        let bytes = new_tables().map(|variable| self.bytes(variable)).fold(0, u64::saturating_add);
        let is_too_large = bytes > CONSTANT_BYTES.saturating_sub(self.constant_bytes);
        (self.class == StorageClass::UniformConstant && is_too_large)
            .then(|| format!("its {bytes} bytes would take the module's constant memory past {CONSTANT_BYTES}"))
    }

    fn hoist(&mut self, web: &Web, log: &mut Log) {
        let index = self.editor.index;
        for variable in &web.variables {
            let existing = self.existing_table(variable);
            let table = existing.unwrap_or_else(|| self.add_table(variable));
            log.changed(|| {
                let (label, ty) = (variable.label(index), index.type_name(variable.ty));
                format!("hoisted {label} ({ty}) to {} table", if existing.is_some() { "an equal" } else { "a new" })
            });
            (self.changes.tables[variable.id()], self.changes.is_hoisted[variable.id()]) = (Some(table), true);
        }
        self.changes.add(index, web);
        for &(function, inst) in &web.pointers {
            let ty = self.table_pointer(inst.ty());
            (self.changes.types[inst.id()], self.changes.is_hoisted[inst.id()]) = (Some(ty), true);
            if matches!(inst.op(), Op::Function | Op::FunctionParameter) {
                let function = index.module.functions[function].id();
                self.dropped.add(index, function, "its signature cannot be kept", log);
            }
        }
        for cell in &web.cells {
            let held = self.table_pointer(index.pointer(cell.ty()).map_or(0, |pointer| pointer.pointee));
            self.changes.types[cell.id()] = Some(self.editor.pointer_type(StorageClass::Function, held));
        }
    }

    fn table_pointer(&mut self, ty: Id) -> Id {
        self.editor.pointer(ty).map_or(ty, |pointer| self.editor.pointer_type(self.class, pointer.pointee))
    }

    fn add_table(&mut self, variable: &Variable) -> Id {
        let number = self.contents.of(variable.id()).unwrap_or(0);
        let (constant, ty) = (self.declare(number), self.table_pointer(variable.inst.ty()));
        let operands = [Operand::StorageClass(self.class)].into_iter().chain(id_operands([constant])).collect();
        let table = self.editor.add(Op::Variable, Some(ty), operands);
        self.editor.copy_names(variable.id(), table);
        self.editor.copy_decorations(variable.id(), table, |applied| applied.decoration == Decoration::Alignment);
        if self.class == StorageClass::UniformConstant {
            self.editor.decorate(table, Decoration::Constant, []);
        }
        self.tables.insert(number, (table, alignment(self.editor.index, variable.id())));
        self.globals += 1;
        self.constant_bytes = self.constant_bytes.saturating_add(self.bytes(variable));
        table
    }

    /// A constant with the value of one that code may have built.
    fn declare(&mut self, value: Id) -> Id {
        let Some(inst) = construction(self.editor.index, value) else { return value };
        if let Some(&constant) = self.declared.get(&value) {
            return constant;
        }
        let parts: Vec<Id> = inst.ids_from(0).map(|part| self.declare(part)).collect();
        let constant = Body::new(&mut self.editor).composite(inst.ty(), &parts);
        self.declared.insert(value, constant);
        constant
    }

    /// Gives the functions that take or return a table's pointer their new types.
    fn retype_functions(&mut self) {
        for function in &self.editor.index.module.functions {
            let (header, types) = (|| function.def.iter().chain(&function.parameters), &self.changes.types);
            if header().any(|inst| types[inst.id()].is_some()) {
                let mut parts = header().map(|inst| types[inst.id()].unwrap_or(inst.ty()));
                let ty = self.editor.function_type(parts.next().unwrap_or(0), parts);
                self.changes.signatures.insert(function.id(), ty);
            }
        }
    }
}

fn alignment(index: &Index, variable: Id) -> u32 {
    index.literal(variable, Decoration::Alignment).unwrap_or(0)
}
