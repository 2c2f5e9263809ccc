//! The reader of CCCL's `cuda::ptx`: each `asm` statement becomes a variant and a wrapper.
//!
//! The asm and the `#if` guards are exact, so they are what is read. The ranges of immediates are
//! in `data/cuda_ptx`, and effects come from the ISA forms.

mod asm;
mod assembly;
mod conditions;
mod corrections;
mod faults;
mod guard;
mod header;
pub(crate) mod lexer;
mod names;
pub(crate) mod page;
mod release;
mod signature;
mod statement;
mod syntax;
#[cfg(test)]
mod tests;
mod variant;
mod wrapper;

use std::collections::BTreeMap;
use std::path::Path;

use ptx_schema::function::{Declaration, Equivalent, Function, Module, Unbound};
use ptx_schema::instruction::{Allowed, Entry, Kind, Operand, Register, Variant, Wrapper};

use crate::output::{Error, Result};
use crate::sass::Opcodes;
use release::Release;
use statement::Statement;

/// The name of the Rust module, and of its catalogue file.
pub const MODULE: &str = "cuda_ptx";

/// Everything that `<cuda/ptx>` defines, or once did.
#[derive(Debug, Default)]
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
    /// Whether the last release that was read has the function, with no fault and no ambiguity.
    is_callable: bool,
}

impl Instance {
    /// The statement that the wrapper emits.
    fn right(&self) -> &Statement {
        self.mended.as_ref().unwrap_or(&self.statement)
    }

    /// What is equal for the same function in every release.
    fn identity(&self) -> (Declaration, String) {
        (
            self.right().call.declaration(),
            self.variant.mnemonic.canonical(),
        )
    }

    /// The wrapper `name`, which emits `variant`, unless an immediate is open-ended.
    fn function(&self, name: &str, variant: &Variant) -> Option<Function> {
        let mut function = wrapper::lower(name, &self.right().call, variant, self.is_callable)?;
        if self.mended.is_some() {
            function
                .declarations
                .insert(0, self.statement.call.declaration());
            function
                .declarations
                .truncate(if self.is_callable { 2 } else { 1 });
            function.declarations.dedup();
            function.note = Some(
                match self.is_callable {
                    true => "In older toolkits, NVIDIA's function emits the wrong instruction.",
                    false => {
                        "NVIDIA's function emits the wrong instruction. This has the right one."
                    }
                }
                .into(),
            );
        }
        Some(function)
    }
}

impl Library {
    /// Reads the releases of CCCL in the folders `cccls`, oldest first. What a later one drops stays.
    ///
    /// Wrappers that the `released` module has keep their names, and so do those of each release.
    pub fn read(cccls: &[&Path], released: &Module) -> Result<Self> {
        let releases = cccls.iter().map(|cccl| release::read(cccl));
        Library::of(releases.collect::<Result<_>>()?, released)
    }

    fn of(releases: Vec<Release>, released: &Module) -> Result<Self> {
        let (mut library, mut names) = (Library::default(), names::Kept::of(released));
        for release in releases {
            library.overloads = release.overloads;
            library.add(release.instances);
            library.name_wrappers(&release.folder, &mut names)?;
        }
        Ok(library)
    }

    fn add(&mut self, newer: Vec<Instance>) {
        let mut known = BTreeMap::new();
        for (index, instance) in self.instances.iter_mut().enumerate() {
            instance.is_callable = false;
            known.insert(instance.identity(), index);
        }
        for instance in newer {
            let Some(&index) = known.get(&instance.identity()) else {
                self.instances.push(instance);
                continue;
            };
            let older = &mut self.instances[index];
            older.is_callable = instance.is_callable;
            older.statement.targets = older.statement.targets.union(instance.statement.targets);
        }
    }

    fn name_wrappers(&mut self, cccl: &Path, kept: &mut names::Kept) -> Result<()> {
        let overloads = self.instances.iter().map(|each| names::Overload {
            call: &each.statement.call,
            mnemonic: &each.statement.mnemonic,
        });
        let names = names::assign(&Vec::from_iter(overloads), kept).map_err(|(index, name)| {
            let Instance {
                statement, variant, ..
            } = &self.instances[index];
            let message = format!("two overloads would both be called `{name}` in Rust");
            Error::at(cccl.join(&variant.source), statement.line, message)
        })?;
        for (instance, name) in self.instances.iter_mut().zip(names) {
            let (call, variant) = (&instance.statement.call, &mut instance.variant);
            variant.wrapper = match wrapper::constants(call, variant) {
                Some(_) => {
                    kept.insert(&call.declaration(), &name);
                    Wrapper::Function(name)
                }
                None => Wrapper::MacroOnly(call.function.clone()),
            };
        }
        Ok(())
    }

    /// How many C++ overloads the last release has.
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
                variant.availability.version = known.availability.version;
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
