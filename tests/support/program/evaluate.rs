//! What a program computes, straight from its statements.

use super::{Expr, INVOCATIONS, Program, Shared, Statement, Type, Value};
use std::collections::HashMap;

#[derive(Clone, Debug, PartialEq)]
enum Data {
    Uint(u32),
    Parts(Vec<Data>),
    /// An object, and a path into it.
    Pointer(usize, Vec<u32>),
    Null,
}

/// `None` anywhere means that the program's behaviour is undefined for this input.
struct Machine<'p> {
    program: &'p Program,
    /// `None` once its function has returned.
    objects: Vec<Option<Data>>,
    shared: HashMap<Shared, usize>,
}

#[derive(Default)]
struct Frame {
    values: HashMap<Value, Data>,
    /// A local is one object for the whole call, however often a loop passes it.
    locals: HashMap<Value, usize>,
    returned: Option<Data>,
}

fn filled(ty: &Type, next: &mut impl FnMut() -> u32) -> Data {
    match ty {
        Type::Uint => Data::Uint(next()),
        Type::Pointer(..) => Data::Null,
        _ => Data::Parts(ty.parts().iter().map(|part| filled(part, next)).collect()),
    }
}

fn flatten(data: &Data) -> Vec<u32> {
    match data {
        Data::Uint(word) => vec![*word],
        Data::Parts(parts) => parts.iter().flat_map(flatten).collect(),
        Data::Pointer(..) | Data::Null => unreachable!("buffers hold no pointers"),
    }
}

impl Program {
    /// `src` and the `dst` that it must give, unless too few inputs keep the program defined.
    pub fn evaluate(&self) -> Option<(Vec<u32>, Vec<u32>)> {
        let inputs = (1..=4 * INVOCATIONS as u32).map(|number| number.wrapping_mul(0x9e37_79b9));
        let defined: Vec<(u32, Vec<u32>)> =
            inputs.filter_map(|input| Some((input, self.record(input)?))).take(INVOCATIONS).collect();
        let all = || defined.iter().cycle().take(INVOCATIONS);
        (defined.len() >= 4).then(|| (all().map(|run| run.0).collect(), all().flat_map(|run| run.1.clone()).collect()))
    }

    fn record(&self, input: u32) -> Option<Vec<u32>> {
        let mut machine = Machine { program: self, objects: Vec::new(), shared: HashMap::new() };
        // The uniform `Item` has a word every 16 bytes of the table.
        let mut table = (0..).step_by(4).map(|i| i * i + 7);
        let zeroed = [
            (Shared::Workgroup, Type::item()),
            (Shared::BufferItem, Type::item()),
            (Shared::BufferItems, Type::item().array(2)),
        ];
        let privates = self.privates.iter().cloned().enumerate().map(|(number, ty)| (Shared::Private(number), ty));
        for (name, ty) in zeroed.into_iter().chain(privates).chain([(Shared::Uniform, Type::item())]) {
            machine.shared.insert(name, machine.objects.len());
            machine
                .objects
                .push(Some(filled(&ty, &mut || if name == Shared::Uniform { table.next().unwrap() } else { 0 })));
        }
        let result = machine.call(self.functions.len() - 1, vec![Data::Uint(input)])?;
        let [workgroup, item, items] = [0, 1, 2].map(|object| flatten(machine.objects[object].as_ref().unwrap()));
        let result = workgroup.iter().fold(flatten(&result)[0], |sum, word| sum.wrapping_mul(31).wrapping_add(*word));
        Some([item, items, vec![result]].concat())
    }
}

impl Frame {
    fn uint(&self, value: Value) -> u32 {
        let Data::Uint(word) = self.values[&value] else { unreachable!("the generator is typed") };
        word
    }
}

impl Machine<'_> {
    fn call(&mut self, function: usize, arguments: Vec<Data>) -> Option<Data> {
        let function = &self.program.functions[function];
        let mut frame =
            Frame { values: function.parameters.iter().copied().zip(arguments).collect(), ..Frame::default() };
        self.block(&function.body, &mut frame)?;
        frame.locals.values().for_each(|&object| self.objects[object] = None);
        frame.returned.or_else(|| frame.values.remove(&function.result))
    }

    fn place(&mut self, pointer: &Data) -> Option<&mut Data> {
        let Data::Pointer(object, path) = pointer else { return None };
        path.iter().try_fold(self.objects[*object].as_mut()?, |data, &part| {
            if let Data::Parts(parts) = data { parts.get_mut(part as usize) } else { None }
        })
    }

    fn block(&mut self, statements: &[Statement], frame: &mut Frame) -> Option<()> {
        let assign = |frame: &mut Frame, phis: &[[Value; 3]], side: usize| {
            let values: Vec<_> = phis
                .iter()
                .filter(|_| frame.returned.is_none())
                .map(|phi| (phi[0], frame.values[&phi[side]].clone()))
                .collect();
            frame.values.extend(values);
        };
        for statement in statements {
            match statement {
                _ if frame.returned.is_some() => break,
                Statement::Let(value, expr) => {
                    let data = self.expression(*value, expr, frame)?;
                    frame.values.insert(*value, data);
                }
                Statement::Store(address, value) => *self.place(&frame.values[address])? = frame.values[value].clone(),
                Statement::CopyMemory(target, source) => {
                    let data = self.place(&frame.values[source])?.clone();
                    *self.place(&frame.values[target])? = data;
                }
                Statement::If { condition, arms, phis } => {
                    let arm = usize::from(frame.uint(*condition) & 1 == 0);
                    self.block(&arms[arm], frame)?;
                    assign(frame, phis, 1 + arm);
                }
                Statement::Loop { count, body, phis } => {
                    for trip in 0..=frame.uint(*count) {
                        assign(frame, phis, if trip == 0 { 1 } else { 2 });
                        self.block(body, frame)?;
                    }
                }
                Statement::ReturnIf(condition, value) => {
                    frame.returned = (frame.uint(*condition) & 1 == 1).then(|| frame.values[value].clone())
                }
            }
        }
        Some(())
    }

    fn expression(&mut self, result: Value, expr: &Expr, frame: &mut Frame) -> Option<Data> {
        let get = |value: &Value| frame.values[value].clone();
        let path_of =
            |value: &Value| if let Data::Pointer(object, path) = get(value) { Some((object, path)) } else { None };
        let parts_of = |value: &Value| {
            if let Data::Parts(parts) = get(value) { parts } else { unreachable!("the generator is typed") }
        };
        Some(match expr {
            Expr::Constant(word) => Data::Uint(*word),
            Expr::Mix(a, b) => {
                let product = frame.uint(*a).wrapping_add(frame.uint(*b)).wrapping_mul(0x9e37_79b1);
                Data::Uint(product ^ product >> 15)
            }
            Expr::Mask(value, mask) => Data::Uint(frame.uint(*value) & mask),
            Expr::Local(first) => {
                let (data, is_initializer) = (get(first), self.program.is_constant(*first));
                let next = self.objects.len();
                let object = *frame.locals.entry(result).or_insert(next);
                self.objects.resize(next.max(object + 1), None);
                // An initializer runs once per call; a store, each time that it is passed.
                if object == next || !is_initializer {
                    self.objects[object] = Some(data);
                }
                Data::Pointer(object, Vec::new())
            }
            Expr::Address(name) => Data::Pointer(self.shared[name], Vec::new()),
            Expr::Null => Data::Null,
            Expr::Member(base, member) => {
                path_of(base).map(|(object, path)| Data::Pointer(object, [path, vec![*member]].concat()))?
            }
            Expr::Element(base, index) => {
                path_of(base).map(|(object, path)| Data::Pointer(object, [path, vec![frame.uint(*index)]].concat()))?
            }
            Expr::Advance(base, steps) => {
                let (object, mut path) = path_of(base)?;
                *path.last_mut()? += frame.uint(*steps);
                let advanced = Data::Pointer(object, path);
                self.place(&advanced)?;
                advanced
            }
            Expr::Copy(value, _) => get(value),
            Expr::Select(condition, a, b) => get(if frame.uint(*condition) & 1 == 1 { a } else { b }),
            Expr::Equal(a, b) => {
                [get(a), get(b)].iter().try_for_each(|pointer| {
                    if *pointer == Data::Null { Some(()) } else { self.place(pointer).map(drop) }
                })?;
                Data::Uint((get(a) == get(b)).into())
            }
            Expr::Distance(a, b) => Data::Uint(path_of(a)?.1.last()? - path_of(b)?.1.last()?),
            Expr::Load(address) => self.place(&get(address))?.clone(),
            Expr::AtomicAdd(address, amount) => {
                let place = self.place(&get(address))?;
                let sum = flatten(place)[0].wrapping_add(frame.uint(*amount));
                std::mem::replace(place, Data::Uint(sum))
            }
            Expr::Construct(parts) => Data::Parts(parts.iter().map(get).collect()),
            Expr::Extract(whole, part) => parts_of(whole).swap_remove(*part as usize),
            Expr::Insert(whole, part, new) => {
                let mut parts = parts_of(whole);
                parts[*part as usize] = get(new);
                Data::Parts(parts)
            }
            Expr::Call(function, arguments) => self.call(*function, arguments.iter().map(get).collect())?,
        })
    }
}
