//! Where logical pointers start: at variables, and wherever code outside the module has a say.

use super::Source;
use super::model::Logical;
use crate::analysis::flow::{Flow, Instance, Node, Origin, Role, Site};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Defs, FunctionExt, Id, Index, InstructionExt, Op, Pointer, StorageClass, Type, holds_descriptors};
use crate::limits;

/// A pointer that code outside the module sees, so that it must stay as it is declared.
#[derive(Clone, Copy)]
pub struct Opening {
    pub node: Node,
    /// The exported or imported function or variable.
    pub symbol: Id,
}

impl<'m> Logical<'_, 'm> {
    /// What a value of a declared type points to; a handle points to its descriptor.
    pub fn declared(index: &Index, ty: Id) -> Pointer {
        index.pointer(ty).unwrap_or(Pointer { class: StorageClass::UniformConstant, pointee: ty })
    }

    pub fn add_root(
        &mut self,
        flow: &mut Flow,
        source: Source,
        id: Id,
        owner: Option<Instance>,
        pointer: Pointer,
    ) -> Result<Origin> {
        use StorageClass::*;
        let holds_pointers = flow.slots.width(pointer.pointee) > 0 && !holds_descriptors(pointer.class);
        if holds_pointers && !matches!(pointer.class, Function | Private | Workgroup | Generic) {
            let message = format!(
                "{} keeps a pointer or resource in {:?} memory, where it has no representation",
                flow.index.label(id),
                pointer.class
            );
            return Err(Diagnostic::unsupported("pointer-in-interface", message).at(flow.index.locate_id(id)));
        }
        // Only Function and Private memory can hold a real pointer.
        let role = if pointer.class == Workgroup { Role::Part } else { Role::Cell };
        let cells = holds_pointers.then(|| flow.add_nodes(id, pointer.pointee, owner, role)).flatten();
        Ok(self.places.add_root(flow.index, source, id, owner, pointer, cells))
    }

    /// Marks `width` nodes as seen from outside, and gives them what outside code may put there.
    pub fn open(&mut self, flow: &mut Flow, first: Node, width: u32, symbol: Id) -> Result<()> {
        for node in (0..width).map(|slot| first.slot(slot)) {
            let info = flow.graph.info(node);
            self.openings.push(Opening { node, symbol });
            let origin =
                self.add_root(flow, Source::Opaque, info.value, info.owner, Self::declared(flow.index, info.ty))?;
            flow.graph.add_origin(node, origin, None);
            self.open_contents(flow, origin, symbol)?;
        }
        Ok(())
    }

    pub fn open_contents(&mut self, flow: &mut Flow, origin: Origin, symbol: Id) -> Result<()> {
        match (self.places.cells(origin), self.places.get(origin)) {
            (Some(cells), Some(place)) if self.openings.len() < limits::analysis_steps(0) => {
                self.open(flow, cells, flow.slots.width(place.pointer.pointee), symbol)
            }
            (Some(_), _) => Err(Diagnostic::limit(format!(
                "the signature of {} reaches too many pointers",
                flow.index.label(symbol)
            ))),
            _ => Ok(()),
        }
    }

    /// Gives a result an origin of its own.
    pub fn define(&mut self, flow: &mut Flow, site: Site, source: Source, node: Node) -> Result<Origin> {
        // The only pointer that is copied here is a device address, which keeps its class.
        let ty = if site.inst.op() == Op::CopyObject { flow.index.type_of(site.inst.id_at(0)) } else { site.inst.ty() };
        let origin = self.add_root(flow, source, site.inst.id(), site.instance, Self::declared(flow.index, ty))?;
        flow.graph.set_role(node, Role::Direct);
        flow.graph.add_origin(node, origin, None);
        flow.graph.seal(node);
        Ok(origin)
    }

    #[inline(never)]
    pub fn variable(&mut self, flow: &mut Flow<'_, 'm>, site: Site<'m>, node: Node) -> Result<()> {
        let (inst, index) = (site.inst, flow.index);
        let origin = self.define(flow, site, Source::Variable, node)?;
        if let (Some(cells), Some(initializer), Some(pointer)) =
            (self.places.cells(origin), inst.initializer(), index.pointer(inst.ty()))
        {
            flow.copy_value(site, initializer, cells, pointer.pointee)?;
        }
        if site.instance.is_none()
            && index
                .linkage(inst.id())
                .is_some_and(|linkage| linkage == spirv::LinkageType::Import || index.module.is_library())
        {
            self.open_contents(flow, origin, inst.id())?;
        }
        Ok(())
    }

    pub fn open_signature(&mut self, flow: &mut Flow<'_, 'm>, instance: Instance) -> Result<()> {
        let function = flow.function(instance);
        for inst in &function.parameters {
            let Some(node) = flow.node(Some(instance), inst.id()) else { continue };
            if flow.is_aggregate(inst.ty()) {
                self.open(flow, node, flow.slots.width(inst.ty()), function.id())?;
                continue;
            }
            let source =
                if flow.index.kind(inst.ty()) == Type::Handle { Source::HandleParameter } else { Source::Parameter };
            let origin = self.define(flow, Site { instance: Some(instance), inst }, source, node)?;
            self.open_contents(flow, origin, function.id())?;
        }
        if let Some(first) = flow.returned(instance) {
            self.openings.extend(
                (0..flow.slots.width(function.return_type()))
                    .map(|slot| Opening { node: first.slot(slot), symbol: function.id() }),
            );
        }
        Ok(())
    }
}
