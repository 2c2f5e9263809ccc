//! A kernel as steps that can be written in PTX, Rust or C++.

use std::collections::BTreeMap;

use crate::{Form, Trial};

/// Stands in a [`Step::Ptx`] for the kernel's name, after which its parameters are named.
pub const KERNEL: &str = "$kernel";

/// One step of a kernel.
#[derive(Clone, Debug)]
pub enum Step {
    /// Scaffolding. Its braces balance, and it jumps only to labels inside them.
    Ptx(String),
    /// The instruction under test, on its [registers](Form::registers).
    Call(Form),
    /// Steps for the threads in which the predicate register is true.
    When(String, Vec<Step>),
}

/// A kernel whose parameters are those of its [`Trial`].
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Declares what the scaffolding uses.
    pub(crate) declarations: String,
    /// What each thread does.
    pub steps: Vec<Step>,
    /// The kernel's `.maxnreg`.
    pub max_registers: Option<u32>,
    /// Its `.minperctamemory`.
    pub block_memory: Option<u32>,
}

impl Program {
    /// Each call, in the order written.
    pub fn calls(&self) -> Vec<&Form> {
        fn collect<'a>(steps: &'a [Step], calls: &mut Vec<&'a Form>) {
            for step in steps {
                match step {
                    Step::Ptx(_) => {}
                    Step::Call(form) => calls.push(form),
                    Step::When(_, steps) => collect(steps, calls),
                }
            }
        }
        let mut calls = Vec::new();
        collect(&self.steps, &mut calls);
        calls
    }

    /// The PTX that declares every register and variable, which comes before the steps.
    pub fn declarations(&self) -> String {
        let mut counts = BTreeMap::new();
        for form in self.calls() {
            for (at, operand) in form.variant.operands.iter().enumerate() {
                if let Some((register, count)) = operand.registers() {
                    let most = counts.entry((at, register)).or_default();
                    *most = count.max(*most);
                }
            }
        }
        let operands = counts.into_iter().map(|((at, register), count)| {
            format!(
                ".reg .{} {}<{count}>;\n",
                register.name(),
                Form::stem(at, register)
            )
        });
        operands.collect::<String>() + &self.declarations
    }

    /// The kernel `name`, with the catalogue's own text for each call.
    pub fn ptx(&self, name: &str, trial: &Trial) -> String {
        let buffers = (0..=trial.inputs.len()).map(|at| format!(".param .u64 {KERNEL}_param_{at}"));
        let by_value = trial.by_value.iter().map(|_| {
            let (align, size) = (Trial::VALUE_ALIGNMENT, Trial::VALUE_BYTES);
            format!(
                ".param .align {align} .b8 {KERNEL}_param_{}[{size}]",
                trial.inputs.len() + 1
            )
        });
        let parameters: Vec<_> = buffers.chain(by_value).collect();
        let mut text = format!(".visible .entry {KERNEL}({})\n", parameters.join(", "));
        text.extend(
            self.max_registers
                .map(|count| format!(".maxnreg {count}\n")),
        );
        text.extend((self.block_memory).map(|bytes| format!(".minperctamemory {bytes}\n")));
        text += &format!("{{\n{}", self.declarations());
        write(&self.steps, &mut text);
        (text + "ret;\n}\n").replace(KERNEL, name)
    }
}

fn write(steps: &[Step], text: &mut String) {
    for step in steps {
        let label = format!("step{}", text.len());
        match step {
            Step::Ptx(scaffolding) => *text += scaffolding,
            Step::Call(form) => *text += &(form.assembly() + "\n"),
            Step::When(predicate, steps) => {
                *text += &format!("@!{predicate} bra {label};\n");
                write(steps, text);
                *text += &format!("{label}:\n");
            }
        }
    }
}
