//! Where promoted arrays live.

use super::budget::Grant;
use super::candidate::{Candidate, Element};
use crate::analysis::variables::{Variable, Web};
use crate::edit::{Body, Editor};
use crate::ir::{Decoration, Id, IdMap, Index, Instruction, InstructionExt, Op, Operand, StorageClass, instruction};
use crate::log::Log;
use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Clone, Copy)]
pub enum Storage {
    Vector {
        ty: Id,
        components: u32,
        pointer: Id,
        initializer: Option<Id>,
    },
    /// Row `r` of lane `l` is at `r * lanes + l`, so that neighbouring invocations hit different banks.
    Slices {
        pointer: Id,
        lanes: u32,
    },
}

pub struct Home<'a, 'm> {
    pub number: usize,
    pub web: &'a Web<'m>,
    pub element: Element,
    /// 0 for slices in a module of kernels, each of which declares its own.
    pub variable: Id,
    pub storage: Storage,
}

/// What an id is to the promoted arrays.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Tie {
    #[default]
    None,
    Variable {
        home: u32,
        first_row: u32,
    },
    Pointer {
        home: u32,
    },
    Cell,
}

#[derive(Default)]
pub struct Homes<'a, 'm> {
    pub all: Vec<Home<'a, 'm>>,
    ties: IdMap<Tie>,
    /// By function: the variables whose slices it fills on entry.
    pub initialized: FxHashMap<Id, Vec<Variable<'m>>>,
}

impl<'a, 'm> Homes<'a, 'm> {
    pub fn new(index: &Index, webs: usize) -> Self {
        Self { all: Vec::with_capacity(webs), ties: IdMap::new(index.module.header.bound), ..Self::default() }
    }

    /// The home of a variable or pointer.
    pub fn of(&self, pointer: Id) -> Option<&Home<'a, 'm>> {
        match self.ties[pointer] {
            Tie::Variable { home, .. } | Tie::Pointer { home } => Some(&self.all[home as usize]),
            Tie::None | Tie::Cell => None,
        }
    }

    pub fn first_row(&self, variable: Id) -> Option<u32> {
        if let Tie::Variable { first_row, .. } = self.ties[variable] { Some(first_row) } else { None }
    }

    pub fn is_cell(&self, id: Id) -> bool {
        self.ties[id] == Tie::Cell
    }

    pub fn changes(&self, id: Id) -> bool {
        self.ties[id] != Tie::None
    }

    fn add(&mut self, editor: &Editor, candidate: Candidate<'a, 'm>, variable: Id, storage: Storage) {
        let Candidate { web, element, .. } = candidate;
        let (home, mut first_row) = (self.all.len() as u32, 0);
        for variable in &web.variables {
            self.ties[variable.id()] = Tie::Variable { home, first_row };
            first_row += element.count_in(editor, variable.ty).unwrap_or(0);
        }
        web.pointers.iter().for_each(|(_, inst)| self.ties[inst.id()] = Tie::Pointer { home });
        web.cells.iter().for_each(|cell| self.ties[cell.id()] = Tie::Cell);
        self.all.push(Home { number: self.all.len(), web, element, variable, storage });
    }

    pub fn add_vector(&mut self, editor: &mut Editor, candidate: Candidate<'a, 'm>, log: &mut Log) {
        let (index, array, element) = (editor.index, candidate.web.variables[0], candidate.element);
        let components = candidate.components.unwrap_or(candidate.rows);
        let class = array.inst.class_at(0).unwrap_or(StorageClass::Function);
        let ty = editor.vector_type(element.ty, components);
        let initializer = array.inst.initializer().map(|value| {
            let mut body = Body::new(editor);
            let mut parts = element.split(&mut body, value, array.ty);
            parts.resize_with(components as usize, || body.editor.null(element.ty));
            body.composite(ty, &parts)
        });
        let (id, pointer) = (editor.fresh(), editor.pointer_type(class, ty));
        editor.copy_names(array.id(), id);
        // A vector's own alignment may be greater than the array's.
        editor.copy_decorations(array.id(), id, |applied| applied.decoration != Decoration::Alignment);
        if array.owner.is_none() {
            editor.define(declaration(id, pointer, class, initializer));
        }
        log.changed(|| format!("made {} ({}) a vector of {components}", array.label(index), index.type_name(array.ty)));
        self.add(editor, candidate, id, Storage::Vector { ty, components, pointer, initializer });
    }

    pub fn add_slices(&mut self, editor: &mut Editor, candidate: Candidate<'a, 'm>, grant: Grant, log: &mut Log) {
        let (index, variables) = (editor.index, &candidate.web.variables);
        let ty = editor.array_type(candidate.element.ty, candidate.rows * grant.lanes);
        let pointer = editor.pointer_type(StorageClass::Workgroup, ty);
        let mut id = 0;
        if !index.module.is_kernel() {
            id = add_workgroup_variable(editor, pointer);
            editor.copy_names(variables[0].id(), id);
        }
        for variable in variables {
            log.changed(|| {
                let (label, ty) = (variable.label(index), index.type_name(variable.ty));
                format!("moved {label} ({ty}) to a Workgroup array of {} bytes for {} lanes", grant.bytes, grant.lanes)
            });
            if variable.inst.initializer().is_some() {
                let mut fillers: Vec<Id> = match variable.owner {
                    Some(owner) => Vec::from_iter(index.module.functions[owner].def_id()),
                    None => grant.entries.iter().map(|entry| entry.id_at(1)).collect(),
                };
                fillers.dedup();
                fillers.into_iter().for_each(|function| self.initialized.entry(function).or_default().push(*variable));
            }
        }
        self.add(editor, candidate, id, Storage::Slices { pointer, lanes: grant.lanes });
    }

    /// The functions that declare, make or use a promoted pointer.
    pub fn functions(&self) -> impl Iterator<Item = usize> {
        self.all.iter().flat_map(|home| home.web.functions())
    }

    /// The Private variables that have moved.
    pub fn globals(&self) -> FxHashSet<Id> {
        let variables = self.all.iter().flat_map(|home| &home.web.variables);
        variables.filter(|variable| variable.owner.is_none()).map(Variable::id).collect()
    }

    /// The vector that takes the place of each Private array, for debug information to name.
    pub fn private_vectors(&self) -> FxHashMap<Id, Id> {
        let vectors = self.all.iter().filter(|home| matches!(home.storage, Storage::Vector { .. }));
        let arrays = vectors.map(|home| (home.web.variables[0], home.variable));
        arrays.filter(|(array, _)| array.owner.is_none()).map(|(array, vector)| (array.id(), vector)).collect()
    }

    pub fn has_long_vectors(&self) -> bool {
        self.all.iter().any(|home| matches!(home.storage, Storage::Vector { components: 5.., .. }))
    }
}

pub fn declaration(id: Id, pointer: Id, class: StorageClass, initializer: Option<Id>) -> Instruction {
    let operands = [Operand::StorageClass(class)].into_iter().chain(initializer.map(Operand::IdRef));
    instruction(Op::Variable, Some(pointer), Some(id), operands.collect())
}

pub fn add_workgroup_variable(editor: &mut Editor, pointer: Id) -> Id {
    editor.add(Op::Variable, Some(pointer), vec![Operand::StorageClass(StorageClass::Workgroup)])
}
