//! What becomes of each of the module's functions, held until the analysis lets go of them.

use crate::edit::{Census, Pruner, harvest};
use crate::ir::{Block, Function, FunctionExt, Id, Instruction, InstructionExt, Module, Op, Operand, instruction};
use std::ops::Range;

/// An instance as it has just been written, with its original's ids. Whoever gets one empties it.
#[derive(Default)]
pub struct Draft {
    pub result: Id,
    pub ty: Id,
    pub parameters: Vec<Instruction>,
    pub blocks: Vec<Block>,
}

impl Draft {
    pub fn take(&mut self, original: &Function) -> Function {
        Function {
            def: original.def.as_ref().map(|def| def.with_operand(1, self.ty).retyped(self.result)),
            parameters: harvest(&mut self.parameters),
            blocks: harvest(&mut self.blocks),
            end: Some(instruction(Op::FunctionEnd, None, None, Vec::new())),
        }
    }
}

#[derive(Clone, Default)]
enum Fate {
    #[default]
    Removed,
    Kept,
    /// It gets this result, this type, and these runs of the parameters and blocks.
    Refilled {
        result: Id,
        ty: Id,
        parameters: Range<u32>,
        blocks: Range<u32>,
    },
    /// By this run of the functions.
    Replaced(Range<u32>),
}

pub struct Successors {
    fates: Vec<Fate>,
    parameters: Vec<Instruction>,
    blocks: Vec<Block>,
    functions: Vec<Function>,
    census: Census,
}

fn append<T>(all: &mut Vec<T>, more: &mut Vec<T>) -> Range<u32> {
    let start = all.len() as u32;
    all.append(more);
    start..all.len() as u32
}

fn take_run<T>(all: &mut [T], run: Range<u32>, empty: impl Fn() -> T) -> impl Iterator<Item = T> {
    all[run.start as usize..run.end as usize].iter_mut().map(move |item| std::mem::replace(item, empty()))
}

impl Successors {
    /// Given how many instances share their function with others, and how many are alone.
    pub fn new(module: &Module, several: usize, alone: usize) -> Self {
        Self {
            fates: vec![Fate::Removed; module.functions.len()],
            parameters: Vec::with_capacity(alone),
            blocks: Vec::with_capacity(alone),
            functions: Vec::with_capacity(several),
            census: Census::new(module.header.bound),
        }
    }

    pub fn keep(&mut self, position: usize, original: &Function) {
        self.census.add(original);
        self.fates[position] = Fate::Kept;
    }

    /// For a function's only instance, which can do without a new [`Function`].
    pub fn refill(&mut self, position: usize, original: &Function, draft: &mut Draft) {
        let &mut Draft { result, ty, ref mut parameters, ref mut blocks } = draft;
        self.census.add_pruned(original.id(), [result, ty], parameters, blocks);
        let (parameters, blocks) = (append(&mut self.parameters, parameters), append(&mut self.blocks, blocks));
        self.fates[position] = Fate::Refilled { result, ty, parameters, blocks };
    }

    pub fn replace(&mut self, position: usize, variants: &mut Vec<Function>) {
        variants.iter().for_each(|function| self.census.add(function));
        self.fates[position] = Fate::Replaced(append(&mut self.functions, variants));
    }

    /// Takes the pruner that the drafts went through.
    pub fn finish(mut self, pruner: Pruner) -> Self {
        self.census.pruner = pruner;
        self
    }

    /// Gives the census of the functions that the module then has.
    pub fn apply(mut self, module: &mut Module) -> Census {
        let nothing = || instruction(Op::Nop, None, None, Vec::new());
        module.replace_functions(|mut originals| {
            for (function, fate) in originals.iter_mut().zip(&self.fates) {
                if let (Fate::Refilled { result, ty, parameters, blocks }, Some(def)) =
                    (fate.clone(), &mut function.def)
                {
                    (def.result_type, def.operands[1]) = (Some(result), Operand::IdRef(ty));
                    function.parameters.clear();
                    function.parameters.extend(take_run(&mut self.parameters, parameters, nothing));
                    function.blocks.clear();
                    function.blocks.extend(take_run(&mut self.blocks, blocks, Block::default));
                }
            }
            if self.fates.iter().all(|fate| matches!(fate, Fate::Kept | Fate::Refilled { .. })) {
                return originals;
            }
            let mut functions = Vec::with_capacity(originals.len() + self.functions.len());
            for (original, fate) in originals.into_iter().zip(self.fates) {
                match fate {
                    Fate::Removed => {}
                    Fate::Kept | Fate::Refilled { .. } => functions.push(original),
                    Fate::Replaced(run) => functions.extend(take_run(&mut self.functions, run, Function::default)),
                }
            }
            functions
        });
        self.census
    }
}
