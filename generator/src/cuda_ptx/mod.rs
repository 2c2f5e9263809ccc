//! The reader of CCCL's `cuda::ptx`: each `asm` statement becomes a variant and a wrapper.
//!
//! The asm and the `#if` guards are exact, so they are what is read. The ranges of immediates are
//! in `data/cuda_ptx`, and effects come from the ISA forms.

mod asm;
mod corrections;
mod faults;
mod guard;
mod header;
pub(crate) mod lexer;
mod names;
pub(crate) mod page;
mod signature;
mod statement;
mod syntax;
#[cfg(test)]
mod tests;
mod variant;
mod wrapper;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use ptx_schema::function::{Equivalent, Function, Module, Unbound};
use ptx_schema::instruction::{Allowed, Entry, Kind, Operand, Register, Variant, Wrapper};

use crate::output::{Error, Result};
use crate::sass::Opcodes;
use corrections::Corrections;
use statement::Statement;

/// The name of the Rust module, and of its catalogue file.
pub const MODULE: &str = "cuda_ptx";

/// Everything that `<cuda/ptx>` defines.
#[derive(Debug)]
pub struct Library {
    overloads: usize,
    instances: Vec<Instance>,
}

/// One instantiation of an overload, and the instruction that it emits.
#[derive(Debug)]
struct Instance {
    statement: Statement,
    /// The statement without NVIDIA's fault, if it has one. The variant is then this one's.
    mended: Option<Statement>,
    variant: Variant,
}

impl Instance {
    /// The wrapper `name`, which emits `variant`, unless an immediate is open-ended.
    fn function(&self, name: &str, variant: &Variant) -> Option<Function> {
        let Some(mended) = &self.mended else {
            return wrapper::lower(name, &self.statement.call, variant);
        };
        Some(Function {
            call: faults::assembly(mended),
            note: Some(
                "NVIDIA's function emits the wrong instruction. This has the right one.".into(),
            ),
            declarations: vec![self.statement.call.declaration()],
            ..wrapper::lower(name, &mended.call, variant)?
        })
    }
}

impl Library {
    /// Reads `cuda/ptx` in the folder `cccl`, and the headers of instructions that it includes.
    ///
    /// Wrappers that the `released` module has keep their names.
    pub fn read(cccl: &Path, released: &Module) -> Result<Self> {
        let corrections = Corrections::load()?;
        let mut library = Library {
            overloads: 0,
            instances: Vec::new(),
        };
        let mut waiting = BTreeSet::from(["cuda/ptx".to_owned()]);
        let mut seen = waiting.clone();
        while let Some(name) = waiting.pop_first() {
            let path = cccl.join(&name);
            let located = |error: Error| error.or_in_file(&path);
            let source = fs::read_to_string(&path)
                .map_err(|cause| Error::in_file(&path, format!("cannot read it: {cause}")))?;
            let header = header::read(&source).map_err(located)?;
            let includes = header.includes.into_iter();
            let includes = includes.filter(|name| name.starts_with("cuda/__ptx/instructions/"));
            waiting.extend(includes.filter(|name| seen.insert(name.clone())));
            library.overloads += header.overloads;
            for statement in header.statements {
                let mended = faults::mended(&statement);
                let variant = mended
                    .as_ref()
                    .unwrap_or(&statement)
                    .variant(&name, &corrections);
                let variant = variant.map_err(located)?;
                library.instances.push(Instance {
                    statement,
                    mended,
                    variant,
                });
            }
        }
        if library.instances.is_empty() {
            return Err(Error::in_file(
                cccl.join("cuda/ptx"),
                "defines no instruction",
            ));
        }
        library.name_wrappers(cccl, released)?;
        Ok(library)
    }

    fn name_wrappers(&mut self, cccl: &Path, released: &Module) -> Result<()> {
        let overloads = self.instances.iter().map(|each| names::Overload {
            call: &each.statement.call,
            mnemonic: &each.statement.mnemonic,
        });
        let names =
            names::assign(&Vec::from_iter(overloads), released).map_err(|(index, name)| {
                let Instance {
                    statement, variant, ..
                } = &self.instances[index];
                let message = format!("two overloads would both be called `{name}` in Rust");
                Error::at(cccl.join(&variant.source), statement.line, message)
            })?;
        for (
            Instance {
                statement, variant, ..
            },
            name,
        ) in self.instances.iter_mut().zip(names)
        {
            variant.wrapper = match wrapper::constants(&statement.call, variant) {
                Some(_) => Wrapper::Function(name),
                None => Wrapper::MacroOnly(statement.call.function.clone()),
            };
        }
        Ok(())
    }

    /// How many C++ overloads were read.
    pub fn overloads(&self) -> usize {
        self.overloads
    }

    /// The variant of each `asm` statement. Two C++ functions may emit the same one.
    pub fn statements(&self) -> impl Iterator<Item = &Variant> {
        self.instances.iter().map(|instance| &instance.variant)
    }

    /// Each distinct variant, with the first wrapper that emits it.
    pub fn variants(&self) -> Vec<Variant> {
        let mut distinct: Vec<Variant> = Vec::new();
        let mut positions = BTreeMap::new();
        for variant in self.statements() {
            let kinds: Vec<_> = variant
                .operands
                .iter()
                .map(|o| (&o.kind, o.placement))
                .collect();
            let position = *positions
                .entry((&variant.mnemonic, kinds))
                .or_insert(distinct.len());
            match distinct
                .get_mut(position)
                .map(|first| &mut first.availability)
            {
                Some(first) => first.targets = first.targets.union(variant.availability.targets),
                None => distinct.push(variant.clone()),
            }
        }
        distinct
    }

    /// Each variant with the C++ call that emits it, and one allowed value for each immediate.
    ///
    /// The function has the wrapper's name where there is one, but takes no immediates.
    pub fn examples(&self) -> impl Iterator<Item = (Variant, Function)> {
        const SMALL: i64 = 4;
        self.instances.iter().filter_map(|instance| {
            let mut variant = instance.variant.clone();
            for operand in &mut variant.operands {
                if let Kind::Immediate(allowed) = &mut operand.kind {
                    let value = if allowed.contains(SMALL) {
                        SMALL
                    } else {
                        allowed.ends()[1]
                    };
                    *allowed = Allowed::OneOf(vec![value]);
                }
            }
            let name = match &variant.wrapper {
                Wrapper::Function(name) => name,
                _ => "",
            };
            let function = instance.function(name, &variant)?;
            Some((variant, function))
        })
    }

    /// The module `ptx_sys::cuda_ptx`.
    ///
    /// The catalogue's `entries` know each variant's effects and where ptxas takes it. A wrapper
    /// exists where the header's guard lets its function through as well.
    pub fn module(&self, entries: &[Entry], opcodes: &Opcodes) -> Module {
        let mut catalogued = BTreeMap::<_, Vec<Variant>>::new();
        let declared = entries
            .iter()
            .filter(|entry| entry.wrapper != Wrapper::None);
        for variant in declared.flat_map(Entry::variants) {
            catalogued
                .entry(variant.mnemonic.clone())
                .or_default()
                .push(variant);
        }
        let mut module = Module {
            name: MODULE.to_owned(),
            summary: "CCCL's `cuda::ptx`: one function for each instruction that it wraps."
                .to_owned(),
            prelude: wrapper::PRELUDE.map(str::to_owned).into(),
            ..Module::default()
        };
        for instance in &self.instances {
            let (statement, mut variant) = (&instance.statement, instance.variant.clone());
            variant.availability.targets = statement.targets;
            let mut same_mnemonic = catalogued.get(&variant.mnemonic).into_iter().flatten();
            if let Some(known) = same_mnemonic.find(|known| registers(known) == registers(&variant))
            {
                variant.effects = known.effects;
                variant.availability.targets =
                    statement.targets.intersection(known.availability.targets);
            }
            let declaration = statement.call.declaration();
            match &variant.wrapper {
                _ if variant.availability.targets.is_empty() => module.unbound.push(Unbound {
                    reason: format!(
                        "the header offers `{}` on no known target",
                        variant.mnemonic
                    ),
                    line: statement.line as u32,
                    declaration,
                }),
                Wrapper::Function(name) => {
                    let sass = opcodes.of(&variant).unwrap_or_default().to_vec();
                    let function = instance.function(name, &variant);
                    module
                        .functions
                        .extend(function.map(|function| Function { sass, ..function }));
                }
                _ => module.equivalents.push(Equivalent {
                    rust: format!("ptx!(\"{}\")", variant.spelling()),
                    declaration,
                }),
            }
        }
        module
    }
}

/// What tells apart the variants of one mnemonic: the registers of all but addresses.
pub(crate) fn registers(variant: &Variant) -> Vec<Option<(Register, usize)>> {
    let value = |operand: &Operand| {
        operand
            .registers()
            .filter(|_| !matches!(operand.kind, Kind::Address(_)))
    };
    variant.operands.iter().map(value).collect()
}
