//! What ptxas says of each kernel.

use std::collections::{HashMap, HashSet};
use std::fmt;

use ptx_schema::Target;
use ptx_text::{Function, Space, Statement};
use ptx_toolchain::ptxas::Message;
use ptx_toolchain::{Cuda, Ptxas};

use crate::error::Result;
use crate::link::{self, source_line};

/// What a build does about local memory, spills and serialised `wgmma`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResourceCheck {
    /// Does not run ptxas.
    Off,
    /// Warns of them if ptxas is installed or cached. Downloads nothing.
    #[default]
    Warn,
    /// Fails on them, and gets ptxas if need be.
    Deny,
}

/// What one kernel needs of the GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The kernel.
    pub kernel: String,
    /// Registers a thread.
    pub registers: u32,
    /// Bytes of stack a thread, with what a panic would take.
    pub stack_bytes: u32,
    /// Bytes of the stores that spill registers.
    pub spill_store_bytes: u32,
    /// Bytes of the loads that fetch them back.
    pub spill_load_bytes: u32,
    /// Bytes of static shared memory.
    pub shared_bytes: u32,
    /// Why ptxas made its `wgmma`s wait for each other, if it did.
    pub serialised_wgmma: Option<String>,
    /// Whether it has anything in local memory short of a panic.
    has_locals: bool,
}

impl Resources {
    /// What is likely to make it slow.
    pub fn warnings(&self) -> Vec<String> {
        let Resources {
            kernel,
            stack_bytes,
            spill_store_bytes,
            ..
        } = self;
        let local = match (stack_bytes, spill_store_bytes) {
            (0, 0) => None,
            (_, 0) if !self.has_locals => None,
            (_, 0) => Some(format!(
                "kernel `{kernel}` uses {stack_bytes} bytes of local memory, \
                 as an array with a run-time index or a formatted message does"
            )),
            _ => Some(format!(
                "kernel `{kernel}` spills {spill_store_bytes} bytes of registers to local memory"
            )),
        };
        let wgmma = self.serialised_wgmma.iter();
        let wgmma =
            wgmma.map(|cause| format!("kernel `{kernel}` has its wgmma serialised due to {cause}"));
        local.into_iter().chain(wgmma).collect()
    }
}

impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} registers; ", self.kernel, self.registers)?;
        write!(
            f,
            "bytes: {} stack, {} spill stores, ",
            self.stack_bytes, self.spill_store_bytes
        )?;
        write!(
            f,
            "{} spill loads, {} shared",
            self.spill_load_bytes, self.shared_bytes
        )
    }
}

pub(crate) fn measure(cuda: &Cuda, ptx: &str, target: Target) -> Result<Vec<Resources>> {
    let report = Ptxas::new(cuda, target).verbose().run(ptx)?;
    if report.cubin.is_none() {
        return Err(report.failure(|message| locate(ptx, message)).into());
    }
    let module = link::parse(ptx)?;
    let functions = module.functions().filter(|f| f.body.is_some());
    let functions = functions.map(|f| (f.name.as_str(), f)).collect();
    let kernels = report.kernels().into_iter().map(|usage| Resources {
        has_locals: has_locals(&usage.kernel, &functions, &mut HashSet::new()),
        kernel: usage.kernel,
        registers: usage.registers,
        stack_bytes: usage.stack_bytes,
        spill_store_bytes: usage.spill_store_bytes,
        spill_load_bytes: usage.spill_load_bytes,
        shared_bytes: usage.shared_bytes,
        serialised_wgmma: usage.serialised_wgmma,
    });
    Ok(kernels.collect())
}

/// Whether the function, or one that it calls and that returns, declares local memory.
fn has_locals(
    name: &str,
    functions: &HashMap<&str, &Function>,
    seen: &mut HashSet<String>,
) -> bool {
    let Some(function) = functions.get(name).filter(|_| seen.insert(name.into())) else {
        return false;
    };
    if function
        .signature
        .directives
        .iter()
        .any(|d| d.name == "noreturn")
    {
        return false;
    }
    let mut found = false;
    for statement in function.body.iter().flatten() {
        statement.walk(&mut |statement| {
            found |= match statement {
                Statement::Variable(variable) => variable.space == Space::Local,
                Statement::Instruction(instruction) => instruction
                    .as_call()
                    .is_some_and(|call| has_locals(call.callee, functions, seen)),
                _ => false,
            }
        });
    }
    found
}

/// The message, with the Rust line and the instruction in place of the module's line.
fn locate(ptx: &str, message: &Message) -> String {
    let earlier: Vec<_> = ptx.lines().take(message.line.unwrap_or(0)).collect();
    let Some(instruction) = earlier.last().map(|line| line.trim()) else {
        return message.to_string();
    };
    let place = source_line(ptx, &earlier).unwrap_or_default();
    let Message { severity, text, .. } = message;
    format!("{place}{severity}: {text}\n    {instruction}")
}
