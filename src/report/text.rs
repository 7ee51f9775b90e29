//! Reports as tables, for people.

use super::{EntryPoint, Function, Report, Size, Storage, Variable};
use crate::diag::printable;
use crate::ir::listed;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter, Write};
use std::ops::Range;

const BAR_WIDTH: usize = 16;
/// The most functions of a chain that are shown.
const CHAIN_LINKS: usize = 12;
/// A longer cell pushes the rest of its own row aside, rather than widening every row.
const CELL_WIDTH: usize = 48;

/// `64`, `~64` if specialization can change it, and `64+` if there is more of unknown size.
impl Display for Size {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (before, after) = (if self.specialized { "~" } else { "" }, if self.incomplete { "+" } else { "" });
        match (before, after, f.width().or(f.precision())) {
            ("", "", None) => write!(f, "{}", self.bytes),
            _ => f.pad(&format!("{before}{}{after}", self.bytes)),
        }
    }
}

/// A report's functions and globals by id.
pub(super) struct Names<'r> {
    functions: FxHashMap<u32, &'r Function>,
    globals: FxHashMap<u32, &'r Variable>,
}

impl<'r> Names<'r> {
    pub fn new(report: &'r Report) -> Self {
        Self {
            functions: report.functions.iter().map(|function| (function.id, function)).collect(),
            globals: report.globals.iter().map(|variable| (variable.id, variable)).collect(),
        }
    }

    pub fn function(&self, id: u32) -> Option<&'r Function> {
        self.functions.get(&id).copied()
    }

    pub fn global(&self, id: u32) -> Option<&'r Variable> {
        self.globals.get(&id).copied()
    }

    fn of(&self, id: u32) -> String {
        let name = self.function(id).map(|function| &function.name).or(self.global(id).map(|variable| &variable.name));
        name.cloned().unwrap_or_else(|| format!("%{id}"))
    }

    fn chain(&self, chain: &[u32]) -> String {
        let more = chain.len().checked_sub(CHAIN_LINKS).filter(|&more| more > 0).map(|more| format!("({more} more)"));
        chain.iter().take(CHAIN_LINKS).map(|&id| self.of(id)).chain(more).collect::<Vec<_>>().join(" -> ")
    }
}

/// Columns of text. A heading that starts with `>` is of a column of numbers.
struct Table<const N: usize> {
    headings: [&'static str; N],
    /// The cells, end to end.
    text: String,
    /// Where each cell is in `text`, and how many characters it has.
    rows: Vec<[(Range<usize>, usize); N]>,
}

impl<const N: usize> Table<N> {
    fn new(headings: [&'static str; N]) -> Self {
        let mut table = Self { headings, text: String::new(), rows: Vec::new() };
        table.row(headings.map(|heading| heading.trim_start_matches('>')).each_ref().map(|heading| heading as _));
        table
    }

    fn row(&mut self, cells: [&dyn Display; N]) {
        let text = &mut self.text;
        self.rows.push(cells.map(|cell| {
            let start = text.len();
            write!(text, "{cell}").expect("a `String` takes any text");
            if text[start..].bytes().all(|byte| matches!(byte, b' '..=b'~')) {
                return (start..text.len(), text.len() - start);
            }
            let shown = printable(&text[start..]);
            text.replace_range(start.., &shown);
            (start..text.len(), shown.chars().count())
        }));
    }
}

impl<const N: usize> Display for Table<N> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.rows.len() == 1 {
            return Ok(());
        }
        let widest = |column: usize| self.rows.iter().map(|row| row[column].1).max().unwrap_or(0);
        let widths: [usize; N] = std::array::from_fn(|column| widest(column).min(CELL_WIDTH));
        // `{:width$}` would pad a character at a time.
        let (spaces, mut line) = (" ".repeat(CELL_WIDTH), String::new());
        for row in &self.rows {
            line.clear();
            for (((cell, length), width), heading) in row.iter().zip(widths).zip(self.headings) {
                let (cell, padding) = (&self.text[cell.clone()], &spaces[..width.saturating_sub(*length)]);
                line.extend(if heading.starts_with('>') { [padding, cell, "  "] } else { [cell, padding, "  "] });
            }
            writeln!(f, "{}", line.trim_end())?;
        }
        writeln!(f)
    }
}

/// Anything above zero gets at least one cell.
fn bar(size: Size, most: u64) -> String {
    let cells = (u128::from(size.bytes) * BAR_WIDTH as u128).div_ceil(most.max(1).into());
    "█".repeat(cells.min(BAR_WIDTH as u128) as usize)
}

fn details(variable: &Variable) -> String {
    let uses = [
        (variable.storage == Storage::ByValue, "passed by value"),
        (variable.indexed_dynamically, "indexed dynamically"),
        (variable.escapes, "escapes"),
        (variable.accessed_as_struct, "accessed as a struct"),
    ];
    let uses = uses.into_iter().filter_map(|(applies, text)| applies.then_some(text));
    [&*variable.type_name].into_iter().chain(uses).chain(variable.line.as_deref()).collect::<Vec<_>>().join(", ")
}

fn reasons(function: &Function, names: &Names) -> String {
    let list = |verb: &str, ids: &[u32]| {
        (!ids.is_empty()).then(|| format!("{verb} {}", listed(ids.iter().map(|&id| names.of(id)))))
    };
    let others = [list("uses", &function.private_globals), list("calls", &function.needy_callees)];
    function.emulated.iter().map(ToString::to_string).chain(others.into_iter().flatten()).collect::<Vec<_>>().join("; ")
}

fn legend(f: &mut Formatter<'_>, sizes: impl Iterator<Item = Size>) -> fmt::Result {
    let all: Size = sizes.sum();
    write!(f, "Sizes are bytes, estimated statically.")?;
    if all.specialized {
        write!(f, " ~ depends on specialization constants.")?;
    }
    if all.incomplete {
        write!(f, " + has more of unknown size.")?;
    }
    writeln!(f)
}

fn entry_sizes(entry: &EntryPoint) -> [Size; 2] {
    [entry.private, entry.workgroup]
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let names = Names::new(self);
        let (functions, globals) = (self.functions.iter(), self.globals.iter());
        let private = globals.clone().filter(|variable| variable.storage != Storage::Workgroup);
        let sizes = functions.clone().map(|function| function.stack).chain(private.map(|variable| variable.size));
        let most = sizes.clone().chain(self.entry_points.iter().map(|entry| entry.private)).max().unwrap_or_default();

        let headings = ["Entry point", "Stage", ">Private", "", ">Globals", ">Stack", ">Workgroup", "Deepest chain"];
        let mut table = Table::new(headings);
        for entry in &self.entry_points {
            let EntryPoint { name, stage, private, private_globals, stack, workgroup, .. } = entry;
            let (bar, chain) = (bar(*private, most.bytes), names.chain(&entry.chain));
            table.row([name, stage, private, &bar, private_globals, stack, workgroup, &chain]);
        }
        write!(f, "{table}")?;

        let mut table = Table::new(["Function", ">Own", ">With callees", "", "Why"]);
        for function in functions.clone().filter(|function| function.needs_private_memory) {
            let Function { name, frame, stack, .. } = function;
            table.row([name, frame, stack, &bar(*stack, most.bytes), &reasons(function, &names)]);
            for variable in &function.variables {
                table.row([&format_args!("  {}", variable.name), &variable.size, &"", &"", &details(variable)]);
            }
        }
        write!(f, "{table}")?;

        let mut table = Table::new(["Global", "Storage", ">Size", "What"]);
        for variable in globals {
            table.row([&variable.name, &format!("{:?}", variable.storage), &variable.size, &details(variable)]);
        }
        write!(f, "{table}")?;

        let needy = functions.filter(|function| function.needs_private_memory).count();
        write!(f, "Private memory is needed by {needy} of {} functions. ", self.functions.len())?;
        legend(f, sizes.chain(self.entry_points.iter().flat_map(entry_sizes)))
    }
}

/// Many reports in one table: a line for each module's worst entry point, the worst first.
#[derive(Clone, Debug)]
pub struct Summary<'r> {
    modules: Vec<(&'r str, &'r Report)>,
}

impl<'r> Summary<'r> {
    /// From each module's name and report.
    pub fn new(modules: impl IntoIterator<Item = (&'r str, &'r Report)>) -> Self {
        let mut modules: Vec<_> = modules.into_iter().collect();
        modules.sort_by_cached_key(|(_, report)| Reverse((report.private().bytes, report.workgroup().bytes)));
        Self { modules }
    }
}

impl Report {
    /// The most private memory that any entry point needs; without entry points, any function.
    pub fn private(&self) -> Size {
        let of_functions = || self.functions.iter().map(|function| function.stack).max();
        self.entry_points.iter().map(|entry| entry.private).max().or_else(of_functions).unwrap_or_default()
    }

    /// The most Workgroup memory that any entry point needs.
    pub fn workgroup(&self) -> Size {
        self.entry_points.iter().map(|entry| entry.workgroup).max().unwrap_or_default()
    }
}

impl Display for Summary<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let reports = || self.modules.iter().map(|module| module.1);
        let [private, workgroup] =
            [Report::private, Report::workgroup].map(|size| reports().map(size).max().unwrap_or_default());
        let mut table = Table::new([">Private", "", ">Workgroup", "Largest private variable", "Module"]);
        let needy = self.modules.iter().filter(|(_, report)| report.private() + report.workgroup() != Size::default());
        for (name, report) in needy.clone() {
            let locals = report.functions.iter().filter_map(|function| function.variables.first());
            let global = report.globals.iter().find(|variable| variable.storage != Storage::Workgroup);
            let largest = locals.chain(global).min_by_key(|variable| Reverse(variable.size.bytes));
            let largest = largest.map_or(String::new(), |found| format!("{}: {}", found.name, found.type_name));
            table.row([&report.private(), &bar(report.private(), private.bytes), &report.workgroup(), &largest, name]);
        }
        write!(f, "{table}")?;
        let (count, idle) = (self.modules.len(), self.modules.len() - needy.count());
        let entry_points: usize = reports().map(|report| report.entry_points.len()).sum();
        let total: Size = reports().map(Report::private).sum();
        writeln!(f, "{count} modules with {entry_points} entry points; {idle} need no private or Workgroup memory.")?;
        writeln!(f, "Private: {private} at most, {total} in all. Workgroup: {workgroup} at most.")?;
        legend(f, reports().flat_map(|report| [report.private(), report.workgroup()]))
    }
}
