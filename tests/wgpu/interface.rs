//! What the host sees of a module, as text to compare: names, slots, layouts, inputs and outputs.

use wgpu::naga::{Binding, Handle, Module, Type, TypeInner};

fn layout(module: &Module, ty: Handle<Type>) -> String {
    match &module.types[ty].inner {
        TypeInner::Struct { members, .. } => {
            let members = members.iter().map(|member| format!("{}: {}", member.offset, layout(module, member.ty)));
            format!("{{ {} }}", members.collect::<Vec<_>>().join(", "))
        }
        TypeInner::Array { base, size, stride } => format!("[{}; {size:?} by {stride}]", layout(module, *base)),
        TypeInner::BindingArray { base, size } => format!("[{}; {size:?}]", layout(module, *base)),
        other => format!("{other:?}"),
    }
}

fn ports(module: &Module, ty: Handle<Type>, binding: Option<&Binding>) -> Vec<String> {
    match &module.types[ty].inner {
        TypeInner::Struct { members, .. } => {
            members.iter().flat_map(|member| ports(module, member.ty, member.binding.as_ref())).collect()
        }
        // These are the defaults, which only the reader of WGSL fills in.
        _ => vec![
            format!("{binding:?} {}", layout(module, ty))
                .replace("Some(Perspective), sampling: Some(Center)", "None, sampling: None"),
        ],
    }
}

pub fn describe(module: &Module) -> Vec<String> {
    let mut lines = Vec::new();
    for (_, variable) in module.global_variables.iter() {
        if variable.binding.is_some() || variable.space == wgpu::naga::AddressSpace::Immediate {
            let (slot, space, decorations) = (&variable.binding, variable.space, variable.memory_decorations);
            lines.push(format!("{slot:?} {space:?} {decorations:?} {}", layout(module, variable.ty)));
        }
    }
    lines.extend(
        module.overrides.iter().filter_map(|(_, it)| Some(format!("override {} {}", it.id?, layout(module, it.ty)))),
    );
    for entry in &module.entry_points {
        let (name, function) = (&entry.name, &entry.function);
        let tests_early = entry.early_depth_test == Some(wgpu::naga::EarlyDepthTest::Force);
        lines.push(format!("{name} {:?} {:?} {tests_early}", entry.stage, entry.workgroup_size));
        let inputs = function.arguments.iter().flat_map(|it| ports(module, it.ty, it.binding.as_ref()));
        let outputs = function.result.iter().flat_map(|it| ports(module, it.ty, it.binding.as_ref()));
        lines.extend(inputs.map(|port| format!("{name} in {port}")));
        lines.extend(outputs.map(|port| format!("{name} out {port}")));
    }
    lines.sort();
    lines
}
