//! What an instance knows of its logical pointer arguments.

use super::model::Logical;
use super::{RootId, Source, Step};
use crate::analysis::flow::{Edge, Flow, Node, Precision, Role, Site, SlotOrigins};
use crate::diag::Result;
use crate::ir::{Defs, Instruction, InstructionExt, Pointer, StorageClass, holds_descriptors};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Argument {
    /// Some variable of this type, and a path into it. `cells` is what the variable holds.
    Variable { source_is_handle: bool, pointer: Pointer, path: Box<[Step]>, cells: SlotOrigins },
    /// Exactly these origins, slot by slot.
    Origins(SlotOrigins),
}

impl<'m> Logical<'_, 'm> {
    /// The variable that can be passed in place of an argument's only origin.
    fn passable(&self, flow: &Flow, argument: Node) -> Option<(Pointer, &[Step], RootId)> {
        let info = flow.graph.info(argument);
        let &[origin] = flow.graph.origins(argument) else { return None };
        let (place, root) = (self.places.get(origin)?, self.places.root_of(origin)?);
        if info.role == Role::Part || root.owner.is_some() && root.owner != info.owner {
            return None;
        }
        match place.pointer.class {
            class if self.rules.names_globals(class) => None,
            StorageClass::UniformConstant if info.role == Role::Direct || !place.is_non_uniform => {
                Some((place.pointer, &[], place.root))
            }
            StorageClass::StorageBuffer | StorageClass::Image => None,
            StorageClass::Workgroup if self.rules.avoids_workgroup_arguments && root.source == Source::Variable => None,
            class if holds_descriptors(class) => None,
            class if root.source == Source::Opaque || !self.rules.may_pass(class) => None,
            class if place.is_whole() || root.owner.is_some() && !self.rules.may_vary(class) => {
                Some((Pointer { class, pointee: root.ty }, self.places.path(place), place.root))
            }
            _ => None,
        }
    }

    pub fn describe(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        call: u32,
        argument: Node,
        parameter: &'m Instruction,
        precision: Precision,
    ) -> Option<Argument> {
        let passable = self.passable(flow, argument).filter(|_| !self.pinned.contains(&parameter.id()));
        let source_is_handle = flow.index.is_handle(flow.graph.info(argument).ty);
        match (precision, passable) {
            (Precision::Exact, None) => {
                Some(Argument::Origins(SlotOrigins::of(&flow.graph, argument, flow.slots.width(parameter.ty()))))
            }
            (Precision::Exact, Some((pointer, path, root))) => {
                let (path, width, mut cells) = (path.into(), flow.slots.width(pointer.pointee), SlotOrigins::default());
                if let Some(first) = self.places.root(root).cells {
                    if self.watching.get(call, &root).is_none() {
                        self.watching.add(call, root, ());
                        (0..width).for_each(|slot| flow.graph.attach(first.slot(slot), Edge::Call(call)));
                    }
                    cells = SlotOrigins::of(&flow.graph, first, width);
                }
                Some(Argument::Variable { source_is_handle, pointer, path, cells })
            }
            (Precision::Declared, Some((pointer, [], root)))
                if self.places.root(root).cells.is_none() && pointer == Self::declared(flow.index, parameter.ty()) =>
            {
                Some(Argument::Variable { source_is_handle, pointer, path: [].into(), cells: SlotOrigins::default() })
            }
            _ => None,
        }
    }

    pub fn connect(
        &mut self,
        flow: &mut Flow<'_, 'm>,
        argument: Node,
        described: &Argument,
        parameter: Site<'m>,
    ) -> Result<()> {
        let Some(node) = flow.node(parameter.instance, parameter.inst.id()) else { return Ok(()) };
        match described {
            Argument::Origins(sets) => flow.bind_parameter(argument, sets, node),
            Argument::Variable { source_is_handle, pointer, path, cells } => {
                let passed = flow.graph.origins(argument)[0];
                if flow.graph.origins(node).is_empty() {
                    let source = if *source_is_handle { Source::HandleParameter } else { Source::Parameter };
                    let whole = self.add_root(flow, source, parameter.inst.id(), parameter.instance, *pointer)?;
                    let origin = path
                        .iter()
                        .try_fold(whole, |origin, &step| self.step(flow, parameter.inst, origin, Some(step)))?;
                    flow.graph.set_role(node, Role::Direct);
                    flow.graph.add_origin(node, origin, Some((argument, passed)));
                    flow.graph.seal(node);
                }
                let [Some(formal), Some(actual)] =
                    [flow.graph.origins(node)[0], passed].map(|origin| self.places.get(origin).map(|place| place.root))
                else {
                    return Ok(());
                };
                self.places.pass(formal, actual);
                if let (Some(inner), Some(outer)) = (self.places.root(formal).cells, self.places.root(actual).cells) {
                    flow.bind_exactly(outer, cells, inner);
                    flow.graph.copy(inner, outer, flow.slots.width(pointer.pointee));
                }
            }
        }
        Ok(())
    }
}
