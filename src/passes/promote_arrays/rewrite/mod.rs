//! Rewrites one function to use rows in place of pointers.

mod copies;

use super::candidate::Element;
use super::homes::{Home, Homes, Storage, declaration};
use super::lane::{Lanes, Supply, to_uint};
use super::rows::{Rows, advance};
use crate::diag::Result;
use crate::edit::{self, Body, Editor, Patch, Spot};
use crate::ir::{
    BlockExt, Chain, Defs, Function, FunctionExt, Id, Ids, Index, Instruction, InstructionExt, Op, Operand, ScratchMap,
    StorageClass, id_operands, instruction,
};
use rustc_hash::FxHashMap;

pub struct Rewriter<'h, 'e, 'i, 'm> {
    body: Body<'e, 'i, 'm>,
    index: &'i Index<'m>,
    homes: &'h Homes<'h, 'm>,
    /// What stands for each pointer and cell. The ids are fresh, so that no pointer decoration stays on a row.
    renamed: ScratchMap<Id>,
    lane: Id,
    /// In a kernel module: what the function knows each home's Workgroup array as.
    arrays: FxHashMap<usize, Id>,
}

impl<'h, 'e, 'i, 'm> Rewriter<'h, 'e, 'i, 'm> {
    pub fn new(editor: &'e mut Editor<'i, 'm>, homes: &'h Homes<'h, 'm>) -> Self {
        let (renamed, arrays) = Default::default();
        Self { index: editor.index, body: Body::new(editor), homes, renamed, lane: 0, arrays }
    }

    /// Adds the changes to a function's blocks to `patch`. Gives its new header, without blocks, if that differs.
    pub fn run(&mut self, at: usize, lanes: &mut Lanes, patch: &mut Patch) -> Result<Option<Function>> {
        let (original, first) = (&self.index.module.functions[at], patch.code.len());
        (self.lane, self.arrays) = Default::default();
        self.renamed.clear();
        self.body.begin(0);
        let header = self.header(at, lanes);
        let start = original.blocks.first().map(|entry| (0, entry.start()));
        for (spot, inst) in Spot::all_in(self.index.module, at) {
            let has_prologue = start == Some((spot.block, spot.position)) && self.prologue(at, lanes)?;
            if !has_prologue && !self.is_affected(inst) {
                self.body.keep(1);
                continue;
            }
            self.instruction(inst, lanes)?;
            patch.replace_by_body(spot, &mut self.body);
            self.body.editor.check_growth()?;
        }
        // Only now is every operand of a phi known.
        patch.code[first..].iter_mut().for_each(|inst| edit::rename_by(inst, |id| self.renamed.get(id).copied()));
        Ok(header)
    }

    fn is_affected(&self, inst: &Instruction) -> bool {
        let changes = |id| self.homes.changes(id);
        inst.op() == Op::FunctionCall || changes(inst.id()) || inst.ids_from(0).any(changes)
    }

    fn header(&mut self, at: usize, lanes: &Lanes) -> Option<Function> {
        let (original, supply) = (&self.index.module.functions[at], lanes.supplies[at]);
        let uint = self.body.editor.uint_type();
        let takes_rows = original.parameters.iter().any(|parameter| self.homes.changes(parameter.id()));
        let is_changed = supply == Supply::Parameter || takes_rows || self.homes.changes(original.id());
        if !is_changed && lanes.arrays[at].is_empty() {
            return None;
        }
        let mut function = Function { def: original.def.clone(), ..Function::default() };
        if let Some(def) = function.def.as_mut().filter(|def| self.homes.changes(def.id())) {
            def.result_type = Some(uint);
        }
        function.parameters = original.parameters.iter().map(|parameter| self.with_row_result(parameter)).collect();
        let mut add_parameter = |editor: &mut Editor, ty| {
            let id = editor.fresh();
            function.parameters.push(instruction(Op::FunctionParameter, Some(ty), Some(id), Vec::new()));
            id
        };
        for home in lanes.arrays[at].iter().map(|&number| &self.homes.all[number]) {
            let Storage::Slices { pointer, .. } = home.storage else { continue };
            let array = match supply {
                Supply::Parameter => add_parameter(self.body.editor, pointer),
                _ => lanes.declare_array(self.body.editor, original.id(), home, pointer),
            };
            self.arrays.insert(home.number, array);
        }
        if supply == Supply::Parameter {
            self.lane = add_parameter(self.body.editor, uint);
            self.body.editor.name(self.lane, "lane".into());
        }
        is_changed.then(|| {
            self.body.editor.update_signature(&mut function);
            function
        })
    }

    /// Says whether the function has one.
    fn prologue(&mut self, at: usize, lanes: &mut Lanes) -> Result<bool> {
        let function = self.index.module.functions[at].id();
        if lanes.supplies[at] == Supply::BuiltIn {
            self.lane = lanes.read(&mut self.body, function)?;
        }
        for variable in self.homes.initialized.get(&function).into_iter().flatten() {
            self.store(variable.id(), variable.inst.initializer().unwrap_or(0));
            self.body.editor.check_growth()?;
        }
        Ok(!self.body.is_empty())
    }

    fn rename(&mut self, original: Id) -> Id {
        let id = self.body.editor.fresh();
        self.body.editor.copy_names(original, id);
        self.renamed.insert(original, id);
        id
    }

    fn with_row_result(&mut self, inst: &Instruction) -> Instruction {
        let mut copy = inst.clone();
        if self.homes.of(inst.id()).is_some() {
            (copy.result_type, copy.result_id) = (Some(self.body.editor.uint_type()), Some(self.rename(inst.id())));
        }
        copy
    }

    fn row(&mut self, pointer: Id) -> Id {
        match self.homes.first_row(pointer) {
            Some(row) => self.body.editor.uint(row),
            None => self.renamed.get(pointer).copied().unwrap_or(pointer),
        }
    }

    /// The home of a pointer that has become a row.
    fn home(&self, pointer: Id) -> Option<&'h Home<'h, 'm>> {
        self.homes.of(pointer).filter(|home| !home.element.is_interior(self.index, pointer))
    }

    fn rows(&mut self, pointer: Id) -> Option<Rows<'h, 'h, 'm>> {
        let (home, first) = (self.home(pointer)?, self.row(pointer));
        Some(self.rows_from(home, first))
    }

    fn rows_from(&self, home: &'h Home<'h, 'm>, first: Id) -> Rows<'h, 'h, 'm> {
        let variable = self.arrays.get(&home.number).copied().unwrap_or(home.variable);
        Rows { home, variable, first, lane: self.lane }
    }

    fn pointee(&self, pointer: Id) -> Id {
        self.index.pointer_of(pointer).map_or(0, |pointer| pointer.pointee)
    }

    fn instruction(&mut self, inst: &Instruction, lanes: &Lanes) -> Result<()> {
        let (homes, id, first) = (self.homes, inst.id(), inst.id_at(0));
        match inst.op() {
            Op::Variable if let Some(home) = homes.of(id) => {
                if let Storage::Vector { pointer, initializer, .. } = home.storage {
                    let class = inst.class_at(0).unwrap_or(StorageClass::Function);
                    self.body.push(declaration(home.variable, pointer, class, initializer));
                }
            }
            Op::Variable if homes.is_cell(id) => {
                let (uint, cell) = (self.body.editor.uint_type(), self.rename(id));
                let ty = self.body.editor.pointer_type(StorageClass::Function, uint);
                self.body.push(Instruction { result_type: Some(ty), result_id: Some(cell), ..inst.clone() });
            }
            Op::LifetimeStart | Op::LifetimeStop if homes.of(first).is_some() => {}
            Op::Load if homes.of(first).is_some() => {
                let value = self.load(first);
                self.body.define_as(id, inst.ty(), value);
            }
            Op::Store if homes.of(first).is_some() => self.store(first, inst.id_at(1)),
            Op::Load | Op::Store if homes.is_cell(first) => {
                // A row is less aligned than a pointer.
                let mut access = inst.clone();
                access.operands.truncate(if inst.op() == Op::Load { 1 } else { 2 });
                self.pass_on(&access, lanes);
            }
            Op::CopyMemory | Op::CopyMemorySized if inst.ids_from(0).take(2).any(|side| homes.of(side).is_some()) => {
                self.copy(inst)
            }
            Op::CopyObject | Op::Bitcast | Op::PtrCastToGeneric if homes.of(id).is_some() => {
                let row = self.row(first);
                self.renamed.insert(id, row);
            }
            _ if let (Some(home), Some(chain)) = (homes.of(id), Chain::of(inst)) => self.chain(inst, chain, home)?,
            _ if self.index.is_informative(inst) => self.mention(inst),
            _ => self.pass_on(inst, lanes),
        }
        Ok(())
    }

    /// An instruction that at most moves rows from place to place.
    fn pass_on(&mut self, inst: &Instruction, lanes: &Lanes) {
        let mut copy = self.with_row_result(inst);
        for id in copy.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
            if self.homes.first_row(*id).is_some() {
                *id = self.row(*id);
            }
        }
        let callee = self.index.position(inst.id_at(0)).filter(|_| inst.op() == Op::FunctionCall);
        if let Some(callee) = callee.filter(|&callee| lanes.supplies[callee] == Supply::Parameter) {
            let arrays = lanes.arrays[callee].iter().filter_map(|number| self.arrays.get(number).copied());
            copy.operands.extend(id_operands(arrays.chain([self.lane])));
        }
        self.body.push(copy);
    }

    /// Debug information can follow an array into a vector, but not into a slice.
    fn mention(&mut self, inst: &Instruction) {
        let mut copy = inst.clone();
        for id in copy.operands.iter_mut().filter_map(Operand::id_ref_any_mut) {
            match self.homes.of(*id) {
                Some(Home { storage: Storage::Vector { .. }, variable, .. }) if self.homes.first_row(*id).is_some() => {
                    *id = *variable
                }
                Some(_) if self.index.op_of(*id) != Op::Function => return,
                _ if self.homes.is_cell(*id) => return,
                _ => {}
            }
        }
        self.body.push(copy);
    }

    fn chain(&mut self, inst: &Instruction, chain: Chain, home: &'h Home<'h, 'm>) -> Result<()> {
        let (index, element) = (self.index, home.element);
        let (mut row, mut ty, mut indices) = (self.row(chain.base), self.pointee(chain.base), chain.indices());
        let mut operands = Ids::from_slice(&[row]);
        if !element.is_interior(index, chain.base) {
            if let Some(offset) = chain.element {
                row = self.step(row, offset, element, ty)?;
            }
            while let Some(value) = (ty != element.ty).then(|| indices.next()).flatten() {
                ty = index.part(ty, 0).unwrap_or(element.ty);
                row = self.step(row, value, element, ty)?;
            }
            if !element.is_interior(index, inst.id()) {
                self.renamed.insert(inst.id(), row);
                return Ok(());
            }
            let rows = self.rows_from(home, row);
            operands = Ids::from_slice(&[rows.variable, rows.position(&mut self.body, 0)]);
        }
        let ty = self.body.editor.pointer_type(StorageClass::Workgroup, self.pointee(inst.id()));
        let address = self.body.apply(Op::AccessChain, ty, operands.into_iter().chain(indices));
        self.renamed.insert(inst.id(), address);
        Ok(())
    }

    /// The row that is `count` values of type `ty` on.
    fn step(&mut self, row: Id, count: Id, element: Element, ty: Id) -> Result<Id> {
        let count = match self.index.integer(count) {
            Some(_) => count,
            None => to_uint(&mut self.body, count, self.index.type_of(count))?,
        };
        Ok(advance(&mut self.body, row, count, element.count_in(self.index, ty).unwrap_or(1)))
    }

    /// The memory operands for an access through a part of an element. What the old ones promised
    /// about alignment was of the old place.
    fn part_operands(&self, pointer: Id) -> Vec<Operand> {
        if self.homes.of(pointer).is_some_and(|home| home.element.is_packed) { aligned(1) } else { Vec::new() }
    }

    fn load(&mut self, pointer: Id) -> Id {
        let ty = self.pointee(pointer);
        let Some(rows) = self.rows(pointer) else {
            return self.body.emit(Op::Load, ty, accessed([pointer], self.part_operands(pointer)));
        };
        let element = rows.home.element;
        let values = rows.read(&mut self.body, element.count_in(self.index, ty).unwrap_or(0));
        element.join(&mut self.body, &mut values.into_iter(), ty)
    }

    fn store(&mut self, pointer: Id, value: Id) {
        let ty = self.pointee(pointer);
        let Some(rows) = self.rows(pointer) else {
            return self.statement(Op::Store, [pointer, value], self.part_operands(pointer));
        };
        let values = rows.home.element.split(&mut self.body, value, ty);
        rows.write(&mut self.body, values);
    }

    fn statement(&mut self, op: Op, ids: impl IntoIterator<Item = Id>, memory_operands: Vec<Operand>) {
        self.body.push(instruction(op, None, None, accessed(ids, memory_operands)));
    }
}

fn accessed(ids: impl IntoIterator<Item = Id>, memory_operands: Vec<Operand>) -> Vec<Operand> {
    id_operands(ids).into_iter().chain(memory_operands).collect()
}

fn aligned(bytes: u32) -> Vec<Operand> {
    vec![Operand::MemoryAccess(spirv::MemoryAccess::ALIGNED), Operand::LiteralBit32(bytes)]
}
