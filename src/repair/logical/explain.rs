//! Says what repair did to which function, pointer and variable, and why.

use super::forms::Forms;
use super::plan::Plan;
use crate::analysis::flow::{Instance, Node, Role};
use crate::ir::{Defs, InstructionExt, Op, listed};
use crate::log::Log;
use crate::repair::functions::variant_label;
use rustc_hash::FxHashSet;

pub fn explain(plan: &Plan, forms: &Forms, variants: &[(Instance, u32)], log: &mut Log) {
    let (flow, places, index) = (&plan.origins.flow, &plan.origins.places, plan.origins.flow.index);
    let targets = |node: Node| listed(flow.graph.origins(node).iter().map(|&origin| places.describe(index, origin)));
    for &(instance, number) in variants {
        let describe = |parameter: &crate::ir::Instruction| {
            let node = flow.node(Some(instance), parameter.id())?;
            let place = plan.places(node).next()?;
            let is_as_declared = index.pointer(parameter.ty()).is_none_or(|declared| declared == place.pointer);
            let how = match flow.graph.info(node).role {
                Role::Direct if !place.is_whole() => {
                    format!("a part of any {:?} {}", place.pointer.class, index.type_name(places.root(place.root).ty))
                }
                _ if plan.is_lowered(node) => targets(node),
                _ if !is_as_declared => {
                    format!("any {:?} {}", place.pointer.class, index.type_name(place.pointer.pointee))
                }
                _ => return None,
            };
            Some(format!("{} is {how}", index.label(parameter.id())))
        };
        let parameters: Vec<String> = flow.function(instance).parameters.iter().filter_map(describe).collect();
        match (parameters.is_empty(), number) {
            (true, 0) => {}
            (true, _) => log
                .changed(|| format!("{}, for other pointers in its arguments", variant_label(flow, instance, number))),
            _ => log.changed(|| {
                format!("{} for the calls where {}", variant_label(flow, instance, number), parameters.join(", and "))
            }),
        }
    }
    let mut told = FxHashSet::default();
    for node in flow.graph.nodes().filter(|&node| flow.is_live(node)) {
        let value = flow.graph.info(node).value;
        let is_choice = matches!(index.op_of(value), Op::Variable | Op::Select | Op::Phi | Op::Function);
        let Some((_, fault)) =
            plan.webs.fault(node).filter(|_| is_choice && !flow.graph.origins(node).is_empty() && told.insert(value))
        else {
            continue;
        };
        let form = match Forms::own_shape(plan, node) {
            shape if shape.tagged && shape.indices > 0 => "a tag and indices",
            shape if shape.tagged => "a tag",
            shape if shape.indices > 0 => "indices",
            _ => "its one target",
        };
        log.changed(|| format!("lowered {} to {form}, for {}: {fault}", flow.node_label(node), targets(node)));
    }
    for &variable in forms.twinned.iter().filter(|&&id| index.op_of(id) == Op::Variable && told.insert(id)) {
        log.changed(|| {
            format!(
                "gave {} a type without explicit layout, as Vulkan requires of its storage class",
                index.label(variable)
            )
        });
    }
}
