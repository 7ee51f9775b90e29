//! Shares out each entry point's Workgroup memory.

use super::candidate::Candidate;
use crate::analysis::layout::{Layout, Size};
use crate::analysis::variables::{Callers, Footprint, GroupSize, GroupSizes, Reach, named_globals};
use crate::diag::Result;
use crate::ir::{Id, Index, Instruction, InstructionExt, StorageClass};
use crate::limits;

/// What a function uses.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Item {
    Shared(Id),
    Candidate(usize),
}

struct Entry<'m> {
    inst: &'m Instruction,
    group: GroupSize,
    used: Footprint,
}

pub struct Budgets<'a, 'm> {
    limit: u64,
    entries: Vec<Entry<'m>>,
    /// By candidate: the entry points that reach it, or why it is reached in other ways too.
    users: Vec<std::result::Result<Vec<usize>, &'static str>>,
    globals: usize,
    is_kernel: bool,
    callers: &'a Callers,
    /// The most that any function may come to have.
    parameters: usize,
}

/// Workgroup memory for one candidate.
pub struct Grant<'m> {
    /// The invocations in the largest group that uses it.
    pub lanes: u32,
    pub bytes: u64,
    pub entries: Vec<&'m Instruction>,
}

impl<'a, 'm> Budgets<'a, 'm> {
    pub fn new(
        index: &Index<'m>,
        layout: &Layout,
        callers: &'a Callers,
        candidates: &[Candidate],
        limit: u64,
    ) -> Result<Self> {
        let functions = &index.module.functions;
        // A task payload counts against the same limits as Workgroup memory.
        let shared = named_globals(index, |inst| {
            matches!(inst.class_at(0), Some(StorageClass::Workgroup | StorageClass::TaskPayloadWorkgroupEXT))
        });
        let mut items: Vec<Vec<_>> =
            shared.into_iter().map(|ids| ids.into_iter().map(Item::Shared).collect()).collect();
        let mut exposed: Vec<bool> = (0..functions.len()).map(|function| callers.is_open(function)).collect();
        callers.spread_to_callees(&mut exposed);
        // OpenCL leaves it open what becomes of the `local` variables of a kernel that another calls.
        let mut callers_of = vec![0; functions.len()];
        callers.calls.callees.iter().flatten().for_each(|&callee| callers_of[callee] += 1);
        let mut nested: Vec<bool> =
            (0..functions.len()).map(|at| callers.is_launched(at) && callers_of[at] > 1).collect();
        callers.spread_to_callees(&mut nested);
        let mut users = vec![Ok(Vec::new()); candidates.len()];
        for (number, candidate) in candidates.iter().enumerate() {
            for function in candidate.web.functions() {
                if items[function].last() != Some(&Item::Candidate(number)) {
                    items[function].push(Item::Candidate(number));
                }
                if exposed[function] {
                    users[number] = Err("code outside the module can call it, in groups of any size");
                } else if nested[function] {
                    users[number] = Err("it belongs to a kernel that another kernel calls");
                }
            }
        }
        let (mut reach, sizes, mut entries) = (Reach::new(index, callers, items), GroupSizes::new(index), Vec::new());
        for inst in index.module.entries() {
            let mut variables = Vec::new();
            for item in index.position(inst.id_at(1)).map_or(Ok(Vec::new()), |function| reach.below(function))? {
                match item {
                    Item::Shared(variable) => variables.push(variable),
                    Item::Candidate(number) => users[number].iter_mut().for_each(|users| users.push(entries.len())),
                }
            }
            let used = Footprint::of(index, layout, inst, variables.into_iter());
            entries.push(Entry { inst, group: sizes.of(inst), used });
        }
        // With the lane's parameter, and the two built-ins that it may take.
        let helpers = (0..functions.len()).filter(|&function| !callers.is_launched(function));
        let parameters = helpers.map(|function| functions[function].parameters.len() + 1).max().unwrap_or(0);
        let globals = index.globals().count() + 2;
        Ok(Self { limit, entries, users, globals, is_kernel: index.module.is_kernel(), callers, parameters })
    }

    /// Takes the candidate's memory from every entry point that reaches it, or says why not.
    pub fn grant(&mut self, number: usize, candidate: &Candidate) -> std::result::Result<Grant<'m>, String> {
        let users = self.users[number].as_ref().map_err(|why| why.to_string())?;
        // Each kernel declares its own array, and may have to pass it down.
        let globals = self.globals + if self.is_kernel { users.len() } else { 1 };
        let is_passed = candidate.web.functions().any(|function| !self.callers.is_launched(function));
        let parameters = self.parameters + usize::from(self.is_kernel && is_passed);
        if globals > limits::GLOBAL_VARIABLES || parameters > limits::PARAMETERS {
            return Err("the module has no room for more module-scope variables or parameters".into());
        }
        let lanes = users.iter().map(|&user| self.entries[user].lanes()).collect::<std::result::Result<Vec<_>, _>>()?;
        let lanes = lanes.into_iter().max().ok_or("no entry point reaches it")?;
        let length = lanes.saturating_mul(candidate.rows.into());
        let size = Size { bytes: candidate.element.size.stride().saturating_mul(length), ..candidate.element.size };
        for entry in users.iter().map(|&user| &self.entries[user]) {
            let mut after = entry.used.clone();
            after.add(size);
            // Indices count as signed.
            if after.padded_bytes() > self.limit || length > i32::MAX as u64 {
                let (name, left) = (entry.inst.text_at(2), self.limit.saturating_sub(entry.used.padded_bytes()));
                let needed = after.padded_bytes().saturating_sub(entry.used.padded_bytes());
                return Err(format!("it needs {needed} bytes of Workgroup memory, and `{name}` has {left} left"));
            }
        }
        users.iter().for_each(|&user| self.entries[user].used.add(size));
        (self.globals, self.parameters) = (globals, parameters);
        let entries = users.iter().map(|&user| self.entries[user].inst).collect();
        Ok(Grant { lanes: lanes as u32, bytes: size.bytes, entries })
    }
}

impl Entry<'_> {
    /// The invocations in a group, or why the entry point cannot take a slice for each.
    fn lanes(&self) -> std::result::Result<u64, String> {
        let why = match self.group {
            GroupSize::NoGroups => "is of a stage without Workgroup memory",
            GroupSize::Open => "has no fixed group size",
            _ if self.used.incomplete => "uses Workgroup memory whose size is not known until launch",
            _ if self.used.specialized => "uses Workgroup memory whose size depends on specialization",
            _ if self.used.has_blocks() => "lays out its Workgroup memory explicitly",
            GroupSize::Fixed(size) => return Ok(size.into_iter().map(u64::from).fold(1, u64::saturating_mul)),
        };
        Err(format!("`{}` {why}", self.inst.text_at(2)))
    }
}
