//! The variables that only ever hold one constant.
//!
//! Until it is first written, a variable's contents are undefined, and so may as well be that
//! constant too. Hence the order of stores and loads does not matter.

use super::Webs;
use crate::analysis::layout::Layout;
use crate::ir::{Chain, Defs, FunctionExt, Id, Index, Instruction, InstructionExt, Op, Operand, StorageClass, Use};
use crate::limits;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many casts may stand between a variable and a copy of all of it.
const CASTS: usize = 8;

pub struct Contents {
    /// Equal constants have the same id here. It may be that of a [`construction`].
    constants: FxHashMap<Id, Id>,
}

/// What is written to a variable.
enum Source {
    Value(Id),
    ContentsOf(Id),
}

/// The parts of a value that code builds from one value per part.
pub fn construction<'m>(index: &Index<'m>, value: Id) -> Option<&'m Instruction> {
    let inst = index.get(value).filter(|inst| inst.op() == Op::CompositeConstruct)?;
    let fits = |(part, id)| index.part(inst.ty(), part) == Some(index.type_of(id));
    (index.part_count(inst.ty()) == Some(inst.operands.len() as u32) && (0..).zip(inst.ids_from(0)).all(fits))
        .then_some(inst)
}

impl Contents {
    pub fn new(index: &Index, layout: &Layout, webs: &Webs) -> Self {
        let mut sources = FxHashMap::<Id, Vec<Source>>::default();
        let mut order = Vec::new();
        // In a shader, that class holds OpenGL's uniforms, which the host may set.
        let is_kernel = index.module.is_kernel();
        for inst in index.globals().filter(|inst| is_kernel && inst.class_at(0) == Some(StorageClass::UniformConstant))
        {
            if let Some(value) = inst.initializer() {
                sources.insert(inst.id(), vec![Source::Value(value)]);
                order.push(inst.id());
            }
        }
        for web in webs.all.iter().filter(|web| web.obstacle.is_none()) {
            let writes = web.operations.iter().filter(|operation| operation.usage == Use::Write);
            let Some(writes) = writes.map(|write| whole_write(index, layout, write.inst)).collect::<Option<Vec<_>>>()
            else {
                continue;
            };
            let variables = web.variables.iter().map(|variable| variable.inst);
            let initializers = variables.filter_map(|inst| Some((inst.id(), Source::Value(inst.initializer()?))));
            initializers.chain(writes).for_each(|(variable, source)| sources.entry(variable).or_default().push(source));
            order.extend(web.variables.iter().map(|variable| variable.id()));
        }
        Self { constants: resolve(index, &sources, order) }
    }

    /// Whether any variable that `picks` accepts gets all of a constant, or of another variable. If not,
    /// none holds one constant, and the origin analysis can be spared.
    pub fn may_be_constant(index: &Index, layout: &Layout, picks: impl Fn(Id) -> bool) -> bool {
        let may_fill = |inst: &Instruction| match inst.op() {
            Op::Variable => inst.initializer().is_some() && picks(inst.id()),
            Op::Store | Op::CopyMemory | Op::CopyMemorySized => match whole_write(index, layout, inst) {
                Some((variable, Source::Value(value))) => {
                    picks(variable) && (index.op_of(value).is_constant() || construction(index, value).is_some())
                }
                found => found.is_some_and(|(variable, _)| picks(variable)),
            },
            _ => false,
        };
        index.module.functions.iter().flat_map(FunctionExt::body).any(may_fill)
    }

    pub fn of(&self, variable: Id) -> Option<Id> {
        self.constants.get(&variable).copied()
    }
}

/// Settles each variable once all that it is copied from are settled.
fn resolve(index: &Index, sources: &FxHashMap<Id, Vec<Source>>, order: Vec<Id>) -> FxHashMap<Id, Id> {
    let (mut waiting_for, mut copies) = (FxHashMap::default(), FxHashMap::<Id, Vec<Id>>::default());
    for &variable in &order {
        let mut originals = FxHashSet::default();
        for source in sources.get(&variable).into_iter().flatten() {
            // Copying a variable to itself changes nothing.
            if let &Source::ContentsOf(original) = source
                && original != variable
                && originals.insert(original)
            {
                copies.entry(original).or_default().push(variable);
            }
        }
        waiting_for.insert(variable, originals.len());
    }
    let mut ready: Vec<Id> = order.into_iter().rev().filter(|variable| waiting_for[variable] == 0).collect();
    let (mut numbering, mut constants) = (Numbering::default(), FxHashMap::<Id, Id>::default());
    while let Some(variable) = ready.pop() {
        let mut values = sources.get(&variable).into_iter().flatten().filter_map(|source| match *source {
            Source::Value(value) => Some(numbering.number(index, value, 0)),
            Source::ContentsOf(original) => (original != variable).then(|| constants.get(&original).copied()),
        });
        let ty = index.pointer_of(variable).map(|pointer| pointer.pointee);
        let Some(Some(first)) = values.next() else { continue };
        if values.all(|value| value == Some(first)) && Some(index.type_of(first)) == ty {
            constants.insert(variable, first);
            for &copy in copies.get(&variable).into_iter().flatten() {
                let count = waiting_for.entry(copy).or_insert(1);
                *count -= 1;
                ready.extend((*count == 0).then_some(copy));
            }
        }
    }
    constants
}

/// The variable that an instruction writes all of, and with what.
fn whole_write(index: &Index, layout: &Layout, inst: &Instruction) -> Option<(Id, Source)> {
    let pointee = |pointer| index.pointer_of(pointer).map(|pointer| pointer.pointee);
    let variable = variable_at(index, inst.id_at(0))?;
    let ty = pointee(variable)?;
    let contents_of = |pointer| variable_at(index, pointer).map(Source::ContentsOf);
    let source = match inst.op() {
        Op::Store if index.type_of(inst.id_at(1)) == ty => match index.def(inst.id_at(1))? {
            load if load.op() == Op::Load => contents_of(load.id_at(0))?,
            value => Source::Value(value.id()),
        },
        Op::CopyMemory if pointee(inst.id_at(0)) == Some(ty) => contents_of(inst.id_at(1))?,
        Op::CopyMemorySized => {
            let size = layout.size(ty).filter(|size| !size.specialized)?;
            (index.integer(inst.id_at(2))? == size.bytes).then(|| contents_of(inst.id_at(1)))??
        }
        _ => return None,
    };
    Some((variable, source))
}

/// The variable whose first byte a pointer plainly is.
pub fn variable_at(index: &Index, mut pointer: Id) -> Option<Id> {
    for _ in 0..CASTS {
        let def = index.def(pointer)?;
        pointer = match (def.operation(), Chain::of(def)) {
            ((Op::Variable, _), _) => return Some(pointer),
            ((Op::CopyObject | Op::Bitcast, [source]), _) => source.id_ref_any()?,
            (_, Some(chain))
                if chain.element.into_iter().chain(chain.indices()).all(|id| index.integer(id) == Some(0)) =>
            {
                chain.base
            }
            _ => return None,
        };
    }
    None
}

/// Gives equal constants one id, whether they are declared or built by code.
#[derive(Default)]
struct Numbering {
    numbers: FxHashMap<Id, Option<Id>>,
    first_with: FxHashMap<(Op, Id, Vec<Operand>), Id>,
}

impl Numbering {
    fn number(&mut self, index: &Index, value: Id, depth: u32) -> Option<Id> {
        if let Some(&known) = self.numbers.get(&value) {
            return known;
        }
        let def = index.def(value).filter(|_| depth < limits::NESTING)?;
        self.numbers.insert(value, None);
        let is_declared = def.op().is_constant();
        let key = match def.op() {
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse | Op::ConstantNull => {
                Some((def.op(), def.ty(), def.operands.clone()))
            }
            op if matches!(op, Op::ConstantComposite | Op::SpecConstantComposite)
                || construction(index, value).is_some() =>
            {
                let parts = def.ids_from(0).map(|part| self.number(index, part, depth + 1).map(Operand::IdRef));
                parts.collect::<Option<_>>().map(|parts| (Op::ConstantComposite, def.ty(), parts))
            }
            _ => None,
        };
        let number = key.map(|key| *self.first_with.entry(key).or_insert(value)).or(is_declared.then_some(value));
        self.numbers.insert(value, number);
        number
    }
}
