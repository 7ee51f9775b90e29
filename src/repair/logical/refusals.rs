//! The writes, offsets and comparisons that no tag and indices can stand for.

use super::plan::Plan;
use crate::analysis::flow::Origin;
use crate::analysis::logical::{Offset, RootId, Source};
use crate::diag::Result;
use crate::ir::{Decoration, Defs, Instruction, StorageClass, Type, Use, pointer_use};
use crate::log::Log;
use rustc_hash::{FxHashMap, FxHashSet};

impl Plan<'_, '_, '_> {
    /// A write to read-only memory is undefined, so where it is one case of several it cannot be meant to run.
    pub fn check_writes(&self, log: &mut Log) -> Result<()> {
        let (flow, index) = (&self.origins.flow, self.origins.flow.index);
        let writes =
            || flow.operands().filter(|&(site, position, _)| pointer_use(index, site.inst, position) == Use::Write);
        let is_read_only = |node| self.places(node).next().is_some() && self.places(node).all(|place| place.read_only);
        if !self.origins.places.has_read_only || !writes().any(|(.., node)| is_read_only(node)) {
            return Ok(());
        }
        let possible: FxHashSet<*const Instruction> = writes()
            .filter(|&(.., node)| self.places(node).any(|place| !place.read_only))
            .map(|(site, ..)| site.inst as _)
            .collect();
        let mut reported = FxHashSet::default();
        for (site, _, node) in writes().filter(|&(.., node)| is_read_only(node)) {
            let always_runs = site.instance.is_some_and(|instance| {
                flow.function(instance).blocks[0].instructions.as_ptr_range().contains(&(site.inst as _))
            });
            if always_runs || !possible.contains(&(site.inst as _)) {
                let message = format!("a write through {} can only reach read-only memory", flow.node_label(node));
                return Err(self
                    .refusal("read-only-store", message, site, node)
                    .with_help("copy the value into a local, and pass that"));
            }
            if reported.insert(flow.graph.info(node).value) {
                log.notice(format!(
                    "left out a conditional write through {} for the calls that pass read-only memory",
                    flow.node_label(node)
                ));
            }
        }
        Ok(())
    }

    /// Adding to a lowered pointer adds to its last index, and comparing compares indices. That is
    /// right only within an array.
    pub fn check_arithmetic(&self) -> Result<()> {
        let (flow, index) = (&self.origins.flow, self.origins.flow.index);
        // Lone variables that are offset: fine for as long as the result is only ever undefined.
        let mut stepped_past = FxHashSet::default();
        // The last origin that was found right, and the type that it was offset as. The next is often the same.
        let mut right = (Origin::NULL, 0);
        let stride = |ty| index.literal(ty, Decoration::ArrayStride);
        for &Offset { base, result } in &self.origins.arithmetic.offsets {
            let ty = flow.graph.info(base).ty;
            for &origin in flow.graph.origins(base).iter().filter(|_| self.is_lowered(result)) {
                let Some(place) = self.origins.places.get(origin).filter(|_| right != (origin, ty)) else { continue };
                let Some(site) = flow.site(result) else { continue };
                let root = self.origins.places.root(place.root);
                let is_own = || {
                    matches!(
                        place.pointer.class,
                        StorageClass::Function | StorageClass::Private | StorageClass::Workgroup
                    ) && self.fixed_function(root).is_none()
                        && !self.is_laid_out(place)
                };
                let differs = |array, declared| match (index.kind(array), index.kind(place.pointer.pointee)) {
                    (Type::Array { .. }, _) => stride(array).is_some_and(|own| own != declared),
                    _ if is_own() => false,
                    (_, Type::Int { bits, .. } | Type::Float { bits }) => place.in_matrix || bits / 8 != declared,
                    _ => true,
                };
                let why = match place.array {
                    Some(array) if stride(ty).is_some_and(|declared| differs(array, declared)) => {
                        "by a stride that is not its array's"
                    }
                    // A neighbour may be meant.
                    None if !is_own() || !place.is_whole() => "but does not point into an array",
                    None => {
                        stepped_past
                            .extend([Some(origin), self.origins.follow(site.inst, origin)].into_iter().flatten());
                        continue;
                    }
                    Some(_) => {
                        right = (origin, ty);
                        continue;
                    }
                };
                return Err(self.refusal(
                    "pointer-arithmetic",
                    format!("{} is offset {why}", flow.node_label(base)),
                    site,
                    base,
                ));
            }
        }
        for (site, nodes) in self.lowered_comparisons() {
            let mut descriptors = FxHashMap::<RootId, (Origin, bool)>::default();
            for (node, origin) in
                nodes.into_iter().flat_map(|node| flow.graph.origins(node).iter().map(move |&origin| (node, origin)))
            {
                let Some(place) = self.origins.places.get(origin) else { continue };
                let (first, is_dynamic) =
                    *descriptors.entry(place.root).or_insert((origin, place.has_dynamic_descriptor));
                let why = match () {
                    () if stepped_past.contains(&origin) => "is offset outside any array",
                    () if first != origin && (is_dynamic || place.has_dynamic_descriptor) => {
                        "indexes an array of resources"
                    }
                    () if self.origins.places.root(place.root).source == Source::Opaque => {
                        "comes from somewhere unknown"
                    }
                    () => continue,
                };
                return Err(self.refusal(
                    "pointer-comparison",
                    format!("{} is compared, but {why}", flow.node_label(node)),
                    site,
                    node,
                ));
            }
        }
        Ok(())
    }
}
