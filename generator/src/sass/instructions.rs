//! Measuring instructions: each variant alone in a PTX function.

use std::collections::HashSet;

use ptx_schema::Target;
use ptx_schema::instruction::Entry;
use ptx_toolchain::ptxas::Message;

use super::disassembly::{self, Line};
use super::samples;
use super::subject::{Compilers, Subject};
use crate::isa;
use crate::output::{Error, Result};

const KERNEL: &str = ".visible .entry";
const PLACEHOLDER: &str = "measured";

/// The functions, and the kernels, which ptxas has to compile differently.
pub(super) fn subjects<'e>(entries: impl Iterator<Item = &'e Entry>) -> [Vec<Subject<String>>; 2] {
    let mut seen = HashSet::new();
    let on_hopper = entries.filter(|entry| entry.availability.targets.contains(Target::SM_90A));
    let variants = on_hopper
        .flat_map(samples::of)
        .filter(|v| seen.insert(samples::subject(v)));
    let subject = |variant| {
        let text = isa::ptx_function(&variant, PLACEHOLDER);
        Subject::new(samples::subject(&variant), &text, text.clone())
    };
    let (functions, kernels) = variants.map(subject).partition(|each| !is_kernel(each));
    [functions, kernels]
}

fn is_kernel(subject: &Subject<String>) -> bool {
    subject.code.starts_with(KERNEL)
}

pub(super) fn compile(
    batch: &[&Subject<String>],
    compilers: &Compilers,
) -> Result<Vec<Vec<String>>> {
    let name = |index| format!("variant{index}");
    let functions = batch
        .iter()
        .enumerate()
        .map(|(at, each)| each.code.replace(PLACEHOLDER, &name(at)));
    let body = functions.collect::<Vec<_>>().join("\n");
    let module = isa::ptx_module(Target::SM_90A, &body);
    let ptxas = match is_kernel(batch[0]) {
        true => compilers.ptxas.clone(),
        false => compilers.ptxas.clone().relocatable(),
    };
    let cubin = ptxas.run(&module).and_then(|mut report| {
        let quote = |message: &Message| {
            let line = message.line.and_then(|line| module.lines().nth(line - 1));
            format!("{message}: {}", line.unwrap_or_default())
        };
        report.cubin.take().ok_or_else(|| report.failure(quote))
    });
    let listing = compilers.disassemble(cubin)?;
    let mut found = disassembly::opcodes(&listing, |line| {
        if line == isa::INSTRUCTION_LINE {
            Line::Subject
        } else {
            Line::Glue
        }
    });
    let opcodes = |(at, each): (usize, &&Subject<String>)| {
        found
            .remove(&*name(at))
            .ok_or_else(|| Error::new(format!("ptxas made no code for `{}`", each.name)))
    };
    batch.iter().enumerate().map(opcodes).collect()
}
