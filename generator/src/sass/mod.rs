//! The SASS in the catalogue: the encodings from `data/sass`, and the opcodes that each entry
//! becomes on sm_90.
//!
//! Opcodes are measured by compiling each entry alone. A measurement is checked in with a hash of
//! its code and of the toolkit's version, and is made again only when that changes.

mod disassembly;
mod functions;
mod instructions;
mod samples;
mod subject;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use indicatif::{ProgressBar, ProgressStyle};
use ptx_schema::function::Module;
use ptx_schema::instruction::Entry;
use ptx_schema::sass::{self, Encoding, Measurement};
use ptx_toolchain::{Cuda, Tools};
use rayon::prelude::*;

use crate::output::{Error, Output, Result};
use subject::{Compilers, Subject};

pub use samples::Opcodes;

/// The folder of the catalogue that holds SASS.
pub(crate) const CATALOGUE: &str = "internal/ptx-schema/catalogue/sass";

/// The encodings of `data/sass`, corrected.
pub fn encodings() -> Result<Vec<Encoding>> {
    sass::read_encodings(include_str!("../../data/sass/encodings.txt")).map_err(|cause| {
        Error::at(
            "generator/data/sass/encodings.txt",
            cause.line,
            cause.message,
        )
    })
}

/// Measures opcodes, or takes them from the checked-in catalogue.
pub(crate) struct Measurer<'a> {
    pub repository: &'a Path,
    pub tools: &'a Tools,
    /// The pinned toolkit. With `None`, what is not checked in stays unmeasured.
    pub cuda: Option<&'a Cuda>,
}

impl Measurer<'_> {
    /// Adds the encodings, and the opcodes of a sample of each entry's variants.
    pub fn instructions<'e>(
        &self,
        entries: impl Iterator<Item = &'e Entry>,
        output: &mut Output,
    ) -> Result<Opcodes> {
        output.text(
            format!("{CATALOGUE}/encodings.txt"),
            sass::write_encodings(&encodings()?),
        )?;
        let subjects = instructions::subjects(entries);
        let measured = self.measure("instructions", &subjects, instructions::compile, output)?;
        Ok(Opcodes::new(measured))
    }

    /// The opcodes of instructions as they are checked in.
    pub fn released_instructions(&self) -> Result<Opcodes> {
        self.released("instructions").map(Opcodes::new)
    }

    /// Sets the opcodes of every function.
    pub fn functions(&self, modules: &mut [Module], output: &mut Output) -> Result<()> {
        let shims = self.repository.join("ptx-sys/shims");
        let probes = functions::Probes::new(modules, &shims);
        let groups: Vec<_> = modules
            .iter()
            .map(|module| probes.subjects(module))
            .collect();
        let measured = self.measure(
            "functions",
            &groups,
            |batch, compilers| probes.compile(batch, compilers),
            output,
        )?;
        let mut opcodes: HashMap<_, _> = measured
            .into_iter()
            .map(|m| (m.subject, m.opcodes))
            .collect();
        for module in modules {
            for function in &mut module.functions {
                let measured = opcodes.remove(&functions::subject(&module.name, function));
                function.sass = measured.unwrap_or_default();
            }
        }
        Ok(())
    }

    fn released(&self, kind: &str) -> Result<Vec<Measurement>> {
        let file = self.repository.join(format!("{CATALOGUE}/{kind}.txt"));
        match fs::read_to_string(&file) {
            Ok(text) => {
                sass::read_measurements(&text).map_err(|e| Error::at(file, e.line, e.message))
            }
            Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(cause) => Err(Error::in_file(file, cause)),
        }
    }

    /// Measures what has changed, in batches that never mix two groups, and adds the file `kind`.
    fn measure<T: Sync>(
        &self,
        kind: &str,
        groups: &[Vec<Subject<T>>],
        compile: impl Fn(&[&Subject<T>], &Compilers) -> Result<Vec<Vec<String>>> + Sync,
        output: &mut Output,
    ) -> Result<Vec<Measurement>> {
        const BATCH: usize = 200;
        let released = self.released(kind)?.into_iter();
        let mut known: HashMap<_, _> = released
            .map(|m| ((m.subject, m.fingerprint), m.opcodes))
            .collect();
        let key = |subject: &Subject<T>| (subject.name.clone(), subject.fingerprint.clone());
        let changed = groups
            .iter()
            .map(|group| group.iter().filter(|s| !known.contains_key(&key(s))));
        let changed: Vec<Vec<_>> = changed.map(Iterator::collect).collect();
        let batches: Vec<_> = changed
            .iter()
            .flat_map(|group| group.chunks(BATCH))
            .collect();
        if let Some(cuda) = self.cuda.filter(|_| !batches.is_empty()) {
            let compilers = Compilers::new(self.tools, cuda).map_err(Error::new)?;
            let style =
                ProgressStyle::with_template("measuring the SASS of {msg} {wide_bar} {pos}/{len}");
            let progress = ProgressBar::new(batches.len() as u64)
                .with_style(style.map_err(Error::new)?)
                .with_message(kind.to_owned());
            let measured = batches.par_iter().with_max_len(1).map(|batch| {
                let opcodes = compile(batch, &compilers)?;
                progress.inc(1);
                Ok(batch
                    .iter()
                    .map(|subject| key(subject))
                    .zip(opcodes)
                    .collect::<Vec<_>>())
            });
            known.extend(measured.collect::<Result<Vec<_>>>()?.into_iter().flatten());
            progress.finish_and_clear();
        }
        let measurement = |subject: &Subject<T>| {
            let ((subject, fingerprint), opcodes) = known.remove_entry(&key(subject))?;
            Some(Measurement {
                subject,
                opcodes,
                fingerprint,
            })
        };
        let measurements: Vec<_> = groups.iter().flatten().filter_map(measurement).collect();
        output.text(
            format!("{CATALOGUE}/{kind}.txt"),
            sass::write_measurements(&measurements),
        )?;
        Ok(measurements)
    }
}
