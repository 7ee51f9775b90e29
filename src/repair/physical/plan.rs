//! Decides how pointers lie in memory, and refuses those whose class cannot be known.

use crate::analysis::flow::{Edge, Instance, Node, Role};
use crate::analysis::physical::{Address, Classes, OpenClasses, Origins};
use crate::analysis::{CallGraph, Partition};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, FunctionExt, Id, IdMap, Index, InstructionExt, Op, StorageClass, listed};
use crate::log::Log;
use crate::repair::functions::variant_label;
use crate::repair::roots::Roots;
use crate::repair::{Reach, Request, class_conflict};
use rustc_hash::FxHashSet;

/// What the bits of a rewritten pointer are, in memory, in an aggregate or as an integer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// An ordinary pointer of the one class that is ever put there.
    Plain(StorageClass),
    /// A 64-bit address with its class's tag in the top three bits; null is zero. Function and
    /// Workgroup addresses are far too small to reach those, and CrossWorkgroup's tag is zero.
    Tagged,
}

pub struct Plan<'a, 'i, 'm> {
    pub origins: Origins<'i, 'm>,
    pub open: &'a OpenClasses,
    open_types: IdMap<bool>,
    pub pointer_bits: u32,
    /// Whether the class of any pointer varies at run time.
    pub has_tags: bool,
    encodings: Vec<Encoding>,
}

/// Gives up the exports and unused imports whose types involve a Generic pointer, or refuses.
pub fn release_signatures(index: &Index, calls: &CallGraph, roots: &mut Roots, log: &mut Log) -> Result<()> {
    let globals = &index.module.types_global_values;
    let mut users = rustc_hash::FxHashMap::<_, Vec<_>>::default();
    globals
        .iter()
        .filter(|inst| inst.op().is_type())
        .for_each(|inst| inst.ids_from(0).for_each(|part| users.entry(part).or_default().push(inst.id())));
    let mut pending: Vec<_> =
        globals.iter().filter(|inst| inst.class_at(0) == Some(StorageClass::Generic)).map(InstructionExt::id).collect();
    let mut generic = FxHashSet::default();
    while let Some(ty) = pending.pop() {
        generic.insert(ty);
        pending.extend(users.remove(&ty).unwrap_or_default());
    }
    let is_generic = |ty| index.pointer(ty).is_some_and(|pointer| pointer.class == StorageClass::Generic);
    let is_fixed = calls.roots(index).into_iter().collect::<FxHashSet<_>>();
    // A kernel's buffers keep their layout, so only a Generic parameter itself is in its way.
    let functions =
        index.module.functions.iter().enumerate().filter(|(at, function)| match calls.is_entry_point[*at] {
            true => function.parameters.iter().any(|parameter| is_generic(parameter.ty())),
            false => {
                (is_fixed.contains(at) || function.blocks.is_empty())
                    && function.def.as_ref().is_some_and(|def| generic.contains(&def.id_at(1)))
            }
        });
    let variables =
        index.globals().filter(|variable| generic.contains(&variable.ty()) && index.linkage(variable.id()).is_some());
    for symbol in functions.map(|(_, function)| function.id()).chain(variables.map(InstructionExt::id)) {
        roots.release(index, calls, symbol, log, || {
            let message = format!(
                "{} shares a Generic pointer with code outside the module, so its storage class is unknown",
                index.label(symbol)
            );
            Diagnostic::unsupported("unknown-origin", message).at(index.locate_id(symbol))
        })?;
    }
    Ok(())
}

impl<'a, 'i, 'm> Plan<'a, 'i, 'm> {
    pub fn new(origins: Origins<'i, 'm>, open: &'a OpenClasses, request: Request) -> Result<Self> {
        let (index, mut open_types) = (origins.flow.index, IdMap::default());
        let pointer_bits = index.module.pointer_bits().unwrap_or(64);
        let types = index.module.types_global_values.iter().map(InstructionExt::id);
        types.filter(|&ty| open.is_open(index, ty)).for_each(|ty| open_types[ty] = true);
        let classes = || origins.flow.graph.nodes().map(|node| origins.classes(node));
        let needs_tags = classes().any(Classes::needs_tag);
        let has_tags = needs_tags && classes().any(Classes::is_mixed);
        let encodings = vec![Encoding::Plain(StorageClass::CrossWorkgroup); origins.flow.graph.nodes().len()];
        let mut plan = Self { origins, open, open_types, pointer_bits, has_tags, encodings };
        let pointers: Vec<Node> = plan.rewritten_pointers().collect();
        plan.check_pointers(&pointers, request.reach)?;
        // Otherwise all bits are CrossWorkgroup's, which are the same in any encoding.
        if needs_tags {
            plan.choose_encodings()?;
            plan.check_named_pointers()?;
        }
        plan.check_integers(&pointers)?;
        Ok(plan)
    }

    /// Whether a declared type is a pointer whose class says nothing.
    pub fn is_open(&self, ty: Id) -> bool {
        self.open_types[ty]
    }

    /// Whether a node is a value that is one pointer, as opposed to bits.
    fn is_pointer(&self, node: Node) -> bool {
        let info = self.origins.flow.graph.info(node);
        info.role != Role::Part && self.origins.flow.index.pointer(info.ty).is_some()
    }

    fn rewritten_pointers(&self) -> impl Iterator<Item = Node> {
        let flow = &self.origins.flow;
        flow.graph
            .nodes()
            .filter(|&node| flow.is_live(node) && self.is_open(flow.graph.info(node).ty) && self.is_pointer(node))
    }

    fn check_pointers(&self, pointers: &[Node], reach: Reach) -> Result<()> {
        let (flow, index) = (&self.origins.flow, self.origins.flow.index);
        for &node in pointers {
            let location = || index.locate_id(flow.graph.info(node).value);
            if let Some(origin) = self.origins.unknown(node) {
                return Err(Diagnostic::unsupported(
                    "unknown-origin",
                    format!("the storage class of {} cannot be known", flow.node_label(node)),
                )
                .at(location())
                .with_note(self.origins.trail(node, origin))
                .with_help("give the pointer an address space where it enters the kernel, such as `global`"));
            }
            if reach == Reach::Classes && self.origins.classes(node).is_mixed() {
                return Err(class_conflict(&flow.node_label(node), location(), self.origins.trails(node)));
            }
        }
        let vectors =
            index.module.types_global_values.iter().filter(|ty| ty.op() == Op::TypeVector && self.is_open(ty.id_at(0)));
        let untyped = index.module.types_global_values.iter().filter(|ty| ty.op() == Op::TypeUntypedPointerKHR);
        match vectors.chain(untyped).next() {
            Some(ty) => Err(Diagnostic::unsupported(
                "unknown-use",
                "untyped pointers and vectors of Generic pointers cannot be followed",
            )
            .at(index.quote(ty))),
            None => Ok(()),
        }
    }

    /// Bits that can be copied to one another share an encoding.
    fn choose_encodings(&mut self) -> Result<()> {
        let (flow, graph) = (&self.origins.flow, &self.origins.flow.graph);
        let holds_address =
            |node| graph.origins(node).iter().any(|&origin| self.origins.addresses.get(origin).is_some());
        let is_integer = |node| flow.index.op_of(graph.info(node).ty) == Op::TypeInt;
        let joins = |node| {
            flow.is_live(node) && (graph.info(node).role == Role::Part || is_integer(node) && holds_address(node))
        };
        let joins: Vec<bool> = graph.nodes().map(joins).collect();
        let members = || graph.nodes().zip(&joins).filter_map(|(node, joins)| joins.then_some(node));
        let mut webs = Partition::new(joins.len());
        for node in members() {
            for edge in graph.edges(node) {
                if let Edge::Copy(to) | Edge::Same(to) = edge
                    && joins[to.number()]
                {
                    webs.join(node.number(), to.number());
                }
            }
        }
        // For each web: its classes, and whether its bits are seen as numbers, which must then be canonical.
        let (webs, count) = webs.into_numbers();
        let (web, mut facts) = (|node: Node| webs[node.number()] as usize, vec![(Classes::default(), false); count]);
        for node in members() {
            let (classes, numeric) = &mut facts[web(node)];
            *classes = classes.union(self.origins.classes(node));
            *numeric |= is_integer(node) || graph.origins(node).contains(&Address::ZERO);
            if self.pointer_bits < 64 && classes.is_mixed() {
                return Err(self.no_room(node));
            }
        }
        self.origins.read_as_numbers.iter().for_each(|&node| facts[web(node)].1 = true);
        let choose = |(classes, numeric): (Classes, bool)| {
            let is_tagged = classes.is_mixed() || numeric && classes.needs_tag() && self.pointer_bits == 64;
            if is_tagged {
                Encoding::Tagged
            } else {
                Encoding::Plain(classes.only().unwrap_or(StorageClass::CrossWorkgroup))
            }
        };
        let by_web: Vec<Encoding> = facts.into_iter().map(choose).collect();
        self.encodings = webs.iter().map(|&web| by_web[web as usize]).collect();
        self.check_narrow_comparisons()
    }

    /// A pointer of a named class is read as it lies, so it must not be one that lies with a tag.
    fn check_named_pointers(&self) -> Result<()> {
        let (flow, graph) = (&self.origins.flow, &self.origins.flow.graph);
        for bits in
            graph.nodes().filter(|&node| self.encoding(node) == Encoding::Tagged && graph.info(node).role == Role::Part)
        {
            for edge in graph.edges(bits) {
                let Edge::Copy(to) = edge else { continue };
                let named = flow
                    .index
                    .pointer(graph.info(to).ty)
                    .filter(|pointer| self.is_pointer(to) && !self.open.contains(pointer.class));
                if named.is_some_and(|named| {
                    self.origins.classes(bits).iter().any(|(tag, class)| tag != 0 && class == named.class)
                }) {
                    let message =
                        format!("{} is read from where a Generic pointer may have been stored", flow.node_label(to));
                    return Err(Diagnostic::unsupported("unknown-origin", message)
                        .at(flow.index.locate_id(graph.info(to).value))
                        .with_notes(self.origins.trails(bits)));
                }
            }
        }
        Ok(())
    }

    /// Refuses the pointers that are made from integers which do not say their class.
    fn check_integers(&self, pointers: &[Node]) -> Result<()> {
        let flow = &self.origins.flow;
        let ops = [Op::ConvertUToPtr, Op::Bitcast, Op::PtrAccessChain, Op::InBoundsPtrAccessChain];
        if !flow.index.has_opcode(|op| ops.contains(&op)) {
            return Ok(());
        }
        for result in
            pointers.iter().copied().filter(|&node| ops.contains(&flow.index.op_of(flow.graph.info(node).value)))
        {
            let Some(site) = flow.site(result).filter(|site| site.instance.is_some()) else { continue };
            let operand = |position| flow.node(site.instance, site.inst.id_at(position));
            let is_empty = |node| self.origins.classes(node).iter().next().is_none();
            let source = match (site.inst.op(), operand(0), operand(1)) {
                (Op::ConvertUToPtr | Op::Bitcast, Some(bits), _)
                    if !self.is_pointer(bits)
                        && self.origins.lacks_tag(bits)
                        && (self.origins.classes(result).is_mixed() || self.encoding(bits) == Encoding::Tagged) =>
                {
                    bits
                }
                (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, Some(base), Some(offset))
                    if is_empty(base) && !is_empty(offset) && !flow.graph.origins(offset).contains(&Address::DATA) =>
                {
                    offset
                }
                _ => continue,
            };
            let message = format!("{} is made from a number that does not say its class", flow.node_label(result));
            return Err(Diagnostic::unsupported("unknown-origin", message)
                .at(flow.index.locate(site.inst))
                .with_notes(self.origins.trails(source)));
        }
        Ok(())
    }

    /// Without tags, addresses of two classes can be equal as numbers.
    fn check_narrow_comparisons(&self) -> Result<()> {
        let flow = &self.origins.flow;
        for site in flow
            .sites()
            .take_while(|_| self.pointer_bits < 64)
            .filter(|site| matches!(site.inst.op(), Op::IEqual | Op::INotEqual))
        {
            if let [Some(a), Some(b)] = [0, 1].map(|position| flow.node(site.instance, site.inst.id_at(position)))
                && self.origins.classes(a).union(self.origins.classes(b)).is_mixed()
            {
                return Err(self.no_room(a).with_notes(self.origins.trails(b)));
            }
        }
        Ok(())
    }

    fn no_room(&self, node: Node) -> Diagnostic {
        let flow = &self.origins.flow;
        Diagnostic::unsupported(
            "no-room-for-tag",
            format!(
                "{} keeps pointers of several storage classes in 32 bits, which leaves no room for a tag",
                flow.node_label(node)
            ),
        )
        .at(flow.index.locate_id(flow.graph.info(node).value))
        .with_notes(self.origins.trails(node))
        .with_help("compile for 64-bit addresses, or optimize so that the pointer stays out of memory")
    }

    pub fn encoding(&self, node: Node) -> Encoding {
        self.encodings[node.number()]
    }

    pub fn explain(&self, variants: &[(Instance, u32)], log: &mut Log) {
        let (flow, index) = (&self.origins.flow, self.origins.flow.index);
        let names = |node| {
            self.origins.classes(node).iter().map(|(_, class)| format!("{class:?}")).collect::<Vec<_>>().join(" or ")
        };
        for &(instance, number) in variants {
            let open = flow.function(instance).parameters.iter().filter(|parameter| self.is_open(parameter.ty()));
            let described = open.filter_map(|parameter| {
                Some((index.label(parameter.id()), names(flow.node(Some(instance), parameter.id())?)))
            });
            let parameters = listed(
                described
                    .map(|(label, names)| format!("{label} is {}", if names.is_empty() { "null" } else { &names })),
            );
            match (parameters.is_empty(), number) {
                (true, 0) => {}
                (true, _) => log.changed(|| {
                    format!("{}, for other pointers in its arguments", variant_label(flow, instance, number))
                }),
                _ => log
                    .changed(|| format!("{} for the calls where {parameters}", variant_label(flow, instance, number))),
            }
        }
        let mut told = FxHashSet::default();
        for node in self.rewritten_pointers().filter(|&node| self.origins.classes(node).is_mixed()) {
            let value = flow.graph.info(node).value;
            if matches!(index.op_of(value), Op::Select | Op::Phi | Op::Load | Op::Function | Op::ConvertUToPtr)
                && told.insert(value)
            {
                log.changed(|| format!("gave {} a tag: it is {} at run time", flow.node_label(node), names(node)));
            }
        }
    }
}
