//! Measuring functions: each in a CUDA C++ kernel that makes that one call.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use ptx_schema::Target;
use ptx_schema::function::{Function, Module};

use super::disassembly::{self, Line};
use super::subject::{Compilers, Subject};
use crate::api::{Layouts, probe};
use crate::output::{Error, Result};

type Call<'a> = (&'a Module, &'a Function);

pub(super) fn subject(module: &str, function: &Function) -> String {
    format!("{module}::{}", function.name)
}

pub(super) struct Probes<'a> {
    layouts: Layouts<'a>,
    /// The folder of the headers of our own that a module's prelude includes.
    shims: &'a Path,
}

impl<'a> Probes<'a> {
    pub fn new(modules: &'a [Module], shims: &'a Path) -> Self {
        Probes {
            layouts: Layouts::new(modules),
            shims,
        }
    }

    pub fn subjects(&self, module: &'a Module) -> Vec<Subject<Call<'a>>> {
        let own_headers = module
            .prelude
            .iter()
            .filter_map(|line| line.split('"').nth(1));
        let own_headers: String = own_headers
            .filter_map(|name| fs::read_to_string(self.shims.join(name)).ok())
            .collect();
        let on_hopper = module
            .functions
            .iter()
            .filter(|f| f.targets.contains(Target::SM_90A));
        let measured = on_hopper.map(|function| {
            let text = probe::source(module, [function], &self.layouts) + &own_headers;
            Subject::new(subject(&module.name, function), &text, (module, function))
        });
        measured.collect()
    }

    /// Compiles a batch, whose functions are all of one module.
    pub fn compile(
        &self,
        batch: &[&Subject<Call<'a>>],
        compilers: &Compilers,
    ) -> Result<Vec<Vec<String>>> {
        let module = batch[0].code.0;
        let probes = probe::source(module, batch.iter().map(|each| each.code.1), &self.layouts);
        // nvcc knows that a kernel's parameter is global, and would fold `__isGlobal` away.
        let probes = probes.replace(
            "void const*)ptx_memory",
            "void const*)*(volatile size_t*)ptx_memory",
        );
        // Each call gets a line to itself, so that the store of its result does not count.
        let (mut source, mut call_lines) = (Vec::new(), HashSet::new());
        let mut calls = batch
            .iter()
            .map(|each| format!("{};", each.code.1.call))
            .peekable();
        for line in probes.lines() {
            let statement = line.trim_start().trim_start_matches("auto ptx_result = ");
            match calls.next_if(|call| statement.starts_with(call)) {
                Some(call) => {
                    let (first, rest) = line.split_at(line.len() - statement.len() + call.len());
                    call_lines.insert(source.len() + 1);
                    source.extend([first, rest]);
                }
                None => source.push(line),
            }
        }
        if let Some(call) = calls.next() {
            return Err(Error::new(format!(
                "no line of its probe starts with `{call}`"
            )));
        }
        let nvcc = compilers.nvcc.clone().include(self.shims);
        let listing = compilers.disassemble(nvcc.cubin(&source.join("\n")))?;
        let mut found =
            disassembly::opcodes(&listing, |line| match source.get(line.wrapping_sub(1)) {
                _ if call_lines.contains(&line) => Line::Subject,
                Some(text) if text.contains("threadIdx.x *") => Line::Glue,
                _ => Line::Beside,
            });
        let opcodes = |each: &&Subject<Call>| {
            let kernel = probe::kernel_name(module, each.code.1);
            found
                .remove(&*kernel)
                .ok_or_else(|| Error::new(format!("nvcc made no code for `{}`", each.name)))
        };
        batch.iter().map(opcodes).collect()
    }
}
