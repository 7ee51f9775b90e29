//! What each instance takes and gives. It is worked out once, when the instance is written, and so before any call.

use super::carriers::{Carriers, Port, Returned};
use super::lowering::Lowering;
use crate::analysis::flow::{Flow, Instance};
use crate::diag::Result;
use crate::ir::{FunctionExt, Id, InstructionExt};

#[derive(Clone, Copy, Default)]
pub struct Signature {
    /// The function that the instance became.
    pub function: Id,
    /// Its position among the results that hold pointers.
    returned: Option<u32>,
    pub is_as_declared: bool,
    first_parameter: u32,
}

pub struct Signatures {
    by_instance: Vec<Signature>,
    /// `None` for each that holds no pointer.
    parameters: Vec<Option<Port>>,
    returned: Vec<Returned>,
}

impl Signatures {
    pub fn new(flow: &Flow) -> Self {
        let count = flow.instance_count();
        Self {
            by_instance: vec![Signature::default(); count],
            parameters: Vec::with_capacity(count),
            returned: Vec::new(),
        }
    }

    pub fn add<'e, 'i: 'e, 'm: 'i>(
        &mut self,
        lowering: &mut impl Lowering<'e, 'i, 'm>,
        flow: &Flow,
        instance: Instance,
    ) -> Result<()> {
        let (function, signature) = (flow.function(instance), &mut self.by_instance[instance.number()]);
        (signature.first_parameter, signature.is_as_declared) = (self.parameters.len() as u32, true);
        for parameter in &function.parameters {
            let port = match flow.node(Some(instance), parameter.id()) {
                Some(node) => Some(lowering.port(node, parameter.ty())?),
                None => None,
            };
            signature.is_as_declared &= port.is_none_or(|port| port.carriers == Carriers::Itself(port.declared));
            self.parameters.push(port);
        }
        if let Some(node) = flow.returned(instance) {
            let port = lowering.port(node, function.return_type())?;
            signature.is_as_declared &= port.carriers == Carriers::Itself(port.declared);
            signature.returned = Some(self.returned.len() as u32);
            self.returned.push(Returned::new(lowering.body().editor, function, port));
        }
        Ok(())
    }

    pub fn of(&self, instance: Instance) -> &Signature {
        &self.by_instance[instance.number()]
    }

    /// `None` if the result holds no pointer.
    #[inline]
    pub fn returned(&self, instance: Instance) -> Option<&Returned> {
        self.returned.get(self.of(instance).returned? as usize)
    }

    /// An instance's parameters, and after them others'.
    pub fn parameters_from(&self, instance: Instance) -> &[Option<Port>] {
        &self.parameters[self.of(instance).first_parameter as usize..]
    }

    pub fn set_function(&mut self, instance: Instance, function: Id) {
        self.by_instance[instance.number()].function = function;
    }
}
