//! The types that are a run of numbers of one width, with no gaps, so that a position says which number is meant.

use crate::analysis::TypeSet;
use crate::ir::{Decoration, Defs, Id, Index, Instruction, InstructionExt, Op, Type};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub struct Run {
    /// Of one number.
    pub bytes: u32,
    pub count: u32,
}

pub struct Runs {
    all: FxHashMap<Id, Run>,
    /// For a struct, how many numbers lie before each member.
    starts: FxHashMap<Id, Vec<u32>>,
    pub laid_out: TypeSet,
}

impl Runs {
    pub fn new(index: &Index) -> Self {
        let mut runs =
            Self { all: FxHashMap::default(), starts: FxHashMap::default(), laid_out: TypeSet::laid_out(index) };
        for ty in &index.module.types_global_values {
            let run = runs.measure(index, ty).filter(|run| run.count > 0);
            runs.all.extend(run.map(|run| (ty.id(), run)));
        }
        runs
    }

    fn measure(&mut self, index: &Index, ty: &Instruction) -> Option<Run> {
        match index.kind(ty.id()) {
            Type::Int { bits, .. } | Type::Float { bits } => Some(Run { bytes: bits / 8, count: 1 }),
            Type::Vector { count: 3, .. } => None,
            Type::Array { element, .. } | Type::Vector { element, .. } => {
                let run = self.get(element)?;
                // An array of blocks has no stride: each element is a buffer of its own.
                let is_dense = match index.literal(ty.id(), Decoration::ArrayStride) {
                    Some(stride) => run.bytes.checked_mul(run.count) == Some(stride),
                    None => !self.laid_out.contains(element),
                };
                let length = match ty.op() {
                    Op::TypeRuntimeArray => u32::MAX / 2 / run.count,
                    _ => index.part_count(ty.id())?,
                };
                is_dense.then_some(Run { count: run.count.checked_mul(length)?, ..run })
            }
            Type::Struct { .. } => {
                let (mut whole, mut starts) = (Run { count: 0, ..self.get(ty.id_at(0))? }, Vec::new());
                for (number, member) in (0..).zip(ty.ids_from(0)) {
                    let follows_at_once = match index.decoration(ty.id(), Some(number), Decoration::Offset) {
                        Some(offset) => offset.literal() == whole.bytes.checked_mul(whole.count),
                        // A vector's alignment could leave a gap.
                        None => index.op_of(index.innermost(member)) != Op::TypeVector,
                    };
                    let run = self.get(member).filter(|run| follows_at_once && run.bytes == whole.bytes)?;
                    starts.push(whole.count);
                    whole.count = whole.count.checked_add(run.count)?;
                }
                self.starts.insert(ty.id(), starts);
                Some(whole)
            }
            _ => None,
        }
    }

    pub fn get(&self, ty: Id) -> Option<Run> {
        self.all.get(&ty).copied()
    }

    /// How many numbers lie before each member of a struct.
    pub fn starts(&self, ty: Id) -> Option<&[u32]> {
        self.starts.get(&ty).map(Vec::as_slice)
    }

    /// How many numbers lie before a part.
    pub fn start(&self, index: &Index, ty: Id, part: u32) -> Option<u32> {
        match self.starts(ty) {
            Some(starts) => starts.get(part as usize).copied(),
            None => self.get(index.part(ty, 0)?)?.count.checked_mul(part),
        }
    }

    /// The indices of the number at `position`, and its type.
    pub fn path(&self, index: &Index, mut ty: Id, mut position: u32) -> Option<(Vec<u32>, Id)> {
        let mut path = Vec::new();
        while let Some(first) = index.part(ty, 0) {
            let part = match self.starts(ty) {
                Some(starts) => starts.partition_point(|&start| start <= position) as u32 - 1,
                None => position / self.get(first)?.count,
            };
            position -= self.start(index, ty, part)?;
            path.push(part);
            ty = index.part(ty, part)?;
        }
        Some((path, ty))
    }
}
