//! Pointers where they are handed over: at parameters, returns, phis and selects.

use super::forms::Forms;
use super::rewrite::Rewriter;
use super::value::{Located, Native, Value};
use crate::analysis::flow::{Node, Origin, Role};
use crate::analysis::logical::{Place, Shape, Source};
use crate::diag::{Diagnostic, Result};
use crate::ir::{Decoration, Id, Ids, InstructionExt, Pointer};
use crate::repair::carriers::{Carriers, Port};

impl<'p> Rewriter<'_, 'p, '_, '_> {
    pub fn carriers_of(&mut self, node: Node, ty: Id) -> Result<Carriers> {
        let Some((_, formal)) = self.formal(node) else {
            if !self.plan.origins.flow.slots.is_leaf(ty) || !self.plan.is_lowered(node) {
                return self.stored_type(ty, Some(node)).map(Carriers::Itself);
            }
            let Shape { tagged, indices } = Forms::own_shape(self.plan, node);
            return Ok(Carriers::Indices { integer: self.body.editor.uint_type(), tagged, indices });
        };
        let root = self.plan.origins.places.root(formal.root);
        let whole @ Pointer { pointee, .. } = self.forms.pointer(self.plan, self.body.editor, root.whole)?;
        let editor = &mut *self.body.editor;
        let base = if root.source == Source::HandleParameter { pointee } else { editor.pointer_type_like(ty, whole) };
        Ok(match formal.is_whole() {
            true => Carriers::Itself(base),
            false => Carriers::Part { base, integer: editor.uint_type(), indices: formal.indices },
        })
    }

    pub fn split_at(&mut self, value: Id, port: &Port, parts: &mut Ids) -> Result<()> {
        match port.carriers {
            Carriers::Indices { tagged, indices, .. } => {
                let value = self.one(value)?;
                self.integers(&value, Shape { tagged, indices }, parts)
            }
            _ if let Some((_, formal)) = self.formal(port.node) => {
                self.split_for_formal(value, formal, port.carriers, parts)
            }
            _ => self.stored(value, Some(port.node), port.carriers.ty(0)).map(|stored| parts.push(stored)),
        }
    }

    pub fn bind_at(&mut self, value: Id, port: &Port, parts: &[Id]) -> Result<()> {
        let bound = match port.carriers {
            Carriers::Indices { tagged, indices, .. } => {
                self.inherit_aliased(value, port.node);
                Value::One(self.of_integers(port.node, Shape { tagged, indices }, parts))
            }
            _ if let Some((origin, formal)) = self.formal(port.node) => {
                let base = Native { id: parts[0], ty: port.carriers.ty(0) };
                self.forms.bases[formal.root.number()] = Some(base);
                // Two parts of one variable were distinct; two parameters for all of it are not.
                if !formal.is_whole() && self.has_other_pointer_parameters() {
                    self.body.editor.flag(base.id, Decoration::Aliased);
                }
                let (native, indices) = (formal.is_whole().then_some(base), self.keep(&parts[1..]));
                Value::One(Located { native, indices, ..self.at(origin) })
            }
            _ if self.plan.origins.flow.slots.is_leaf(port.declared) => Value::One(self.real(port.node, parts[0])?),
            _ => Value::Aggregate(Native { id: parts[0], ty: port.carriers.ty(0) }),
        };
        self.define(value, bound);
        Ok(())
    }

    /// The origin of a parameter that stands for a variable, if `node` is one.
    #[inline]
    fn formal(&self, node: Node) -> Option<(Origin, &'p Place)> {
        let graph = &self.plan.origins.flow.graph;
        let origin = *(graph.info(node).role == Role::Direct).then(|| graph.origins(node).first())??;
        Some((origin, self.plan.origins.places.get(origin)?))
    }

    /// The variable, or the whole that a part lies in, and the part's indices.
    fn split_for_formal(&mut self, value: Id, formal: &Place, carriers: Carriers, parts: &mut Ids) -> Result<()> {
        let (places, argument) = (&self.plan.origins.places, self.one(value)?);
        if places.root(formal.root).source == Source::HandleParameter {
            parts.push(self.handle(&argument)?);
            return Ok(());
        }
        let Some(place) =
            places.get(argument.origin()).filter(|place| !argument.is_real && (!formal.is_whole() || place.is_whole()))
        else {
            parts.push(self.native_as(&argument, carriers.ty(0))?);
            return Ok(());
        };
        let base = match argument.native.filter(|_| places.root(place.root).source == Source::Opaque) {
            Some(native) => native,
            None => self.base(place.root)?,
        };
        if base.ty != carriers.ty(0) {
            return Err(Diagnostic::unsupported(
                "type-mismatch",
                "the argument's pointer type is a duplicate of the parameter's, with other decorations",
            ));
        }
        parts.push(base.id);
        self.integers(&argument, Shape { tagged: false, indices: formal.indices }, parts)
    }

    fn has_other_pointer_parameters(&self) -> bool {
        let parameters = self.instance.into_iter().flat_map(|own| &self.plan.origins.flow.function(own).parameters);
        parameters.filter(|parameter| self.node(parameter.id()).is_some()).count() > 1
    }

    /// Declarations are assumed not to alias, so what a parameter could alias must now say so itself.
    fn inherit_aliased(&mut self, parameter: Id, node: Node) {
        let index = self.body.editor.index;
        if !index.has(parameter, Decoration::Aliased) {
            return;
        }
        for root in self.plan.places(node).map(|place| self.plan.origins.places.root(place.root)) {
            if root.owner.is_none() && !index.has(root.id, Decoration::Restrict) {
                self.body.editor.flag(root.id, Decoration::Aliased);
            }
        }
    }
}
