//! One call of `cuda::ptx`, as a kernel that is only read and never run.
//!
//! C++ and the wrapper take each value by its parameter's name, and `ptx!` in the order of the
//! operands. So only a right operand order makes them agree.

use ptx_cases::Form;
use ptx_schema::Target;
use ptx_schema::function::{Function, Module};
use ptx_schema::instruction::{Kind, Operand, Variant, embedded};
use ptx_validate::{Binding, source};

pub struct Case {
    pub kernel: String,
    pub form: Form,
    /// The C++ call, with one value for each immediate.
    pub call: ptx_cases::Function,
    pub wrapper: Option<ptx_cases::Function>,
}

impl Case {
    /// `variant` and `call` are as the header has them.
    pub fn new(
        kernel: String,
        module: &'static Module,
        mut variant: Variant,
        call: Function,
    ) -> Self {
        // The header's types are those of C++, and `ptx!` takes the catalogue's.
        let mut alike = embedded::find(&variant.mnemonic);
        alike.retain(|known| known.operands.len() == variant.operands.len());
        let catalogued = alike.into_iter().min_by_key(|known| {
            let pairs = known.operands.iter().zip(&variant.operands);
            pairs
                .filter(|(a, b)| a.registers() != b.registers())
                .count()
        });
        let catalogued = catalogued.unwrap_or_else(|| panic!("no entry has {}", call.call));
        let choose = |(operand, known): (&mut Operand, Operand)| match &operand.kind {
            Kind::Immediate(allowed) => allowed.ends()[0].to_string(),
            _ => {
                operand.kind = known.kind;
                String::new()
            }
        };
        let operands = variant.operands.iter_mut().zip(catalogued.operands);
        let choices = operands.map(choose).collect();
        let in_module = |model| ptx_cases::Function { module, model };
        let wrapper = module.functions.iter().find(|it| it.name == call.name);
        Case {
            kernel,
            form: Form {
                variant,
                choices,
                function: None,
            },
            call: in_module(Box::leak(Box::new(call))),
            wrapper: wrapper.map(in_module),
        }
    }

    pub fn source(&self, binding: &Binding, target: Target) -> String {
        let case = ptx_cases::Case::of_bare_call(self.form.clone(), target);
        source::kernel(&case, binding, &self.kernel)
    }

    /// The registers of all its operands.
    pub fn registers(&self) -> Vec<String> {
        let operands = 0..self.form.variant.operands.len();
        operands.flat_map(|at| self.form.registers(at)).collect()
    }
}
