//! Modules in a bundle, and running them on a GPU.
//!
//! Each file of the bundle is one module: a line with the names of its functions, a line with those
//! that have already failed on the host or the emulator, and then its PTX.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ptx_build::Target;
use ptx_harness::Bundle;
use ptx_harness::workers::{self, Reply};
use ptx_host::{Device, Module};
use ptx_toolchain::Ptxas;
use rayon::prelude::*;

use crate::case::{Case, Name};
use crate::failure::Failure;
use crate::{device, program};

/// How long the driver may take over one module.
const TIMEOUT: Duration = Duration::from_secs(120);

/// The variable that names a ptxas on the GPU's machine.
const PTXAS: &str = "PTX_BUNDLE_PTXAS";

struct File {
    names: Vec<Name>,
    /// These are not run again.
    failed: Vec<Name>,
    ptx: String,
}

/// It changes with the source of `cases`, so that no module is mistaken for another.
fn file_name(cases: &[Case]) -> String {
    let seed = cases.first().map_or(0, |case| case.name.seed);
    format!("{seed:09}-{}", ptx_toolchain::key([program::device(cases)]))
}

/// Adds the module of `cases` to `bundle`.
pub fn add(bundle: &Bundle, cases: &[Case], ptx: &str, failures: &[Failure]) -> Result<()> {
    let names: Vec<_> = cases.iter().map(|case| case.name.to_string()).collect();
    let failed: Vec<_> = failures.iter().map(|it| it.name.to_string()).collect();
    let text = format!("{}\n{}\n{ptx}", names.join(" "), failed.join(" "));
    bundle.put(&file_name(cases), text.as_bytes())
}

/// Whether `bundle` has the module of `cases`, and none of them failed.
pub fn has_passed(bundle: &Bundle, cases: &[Case]) -> bool {
    read(bundle, &file_name(cases)).is_ok_and(|file| file.failed.is_empty())
}

fn read(bundle: &Bundle, name: &str) -> Result<File> {
    let text = bundle.text(name)?;
    let [names, failed, ptx] = text.splitn(3, '\n').collect::<Vec<_>>()[..] else {
        bail!("{name} is damaged");
    };
    let parse = |line: &str| {
        line.split_whitespace()
            .map(str::parse)
            .collect::<Result<_>>()
    };
    Ok(File {
        names: parse(names)?,
        failed: parse(failed)?,
        ptx: ptx.to_owned(),
    })
}

/// Has the driver compile `ptx`, or else the ptxas that [`PTXAS`] names.
fn load(gpu: &Device, ptx: &str) -> Result<Module> {
    let Some(program) = std::env::var_os(PTXAS) else {
        return Ok(gpu.load(ptx)?);
    };
    let cubin = Ptxas::at(program.into(), Target::SM_90A).assemble(ptx)?;
    // If the driver refuses the cubin, it must not compile the text in its place.
    let too_new = ptx.replacen(".version", ".version 99.0 //", 1);
    Ok(gpu.load_with_cubin(&too_new, Some(&cubin))?)
}

/// A module on the GPU.
struct Loaded {
    cases: Vec<Case>,
    failed: Vec<Name>,
    module: Module,
}

impl Loaded {
    fn new(gpu: &Device, bundle: &Bundle, name: &str) -> Result<Self> {
        let File { names, failed, ptx } = read(bundle, name)?;
        let cases: Vec<_> = names.iter().map(Case::named).collect::<Result<_>>()?;
        ensure!(
            file_name(&cases) == name,
            "it is from another version of the generator"
        );
        let module = load(gpu, &ptx)?;
        Ok(Loaded {
            cases,
            failed,
            module,
        })
    }

    /// How many of these functions ran, and each failure after a tab.
    fn answer(&self, numbers: Range<usize>) -> Result<String> {
        let numbers = numbers.filter(|&at| !self.failed.contains(&self.cases[at].name));
        let numbers: Vec<_> = numbers.collect();
        let failures = device::run(&self.module, &self.cases, &numbers);
        let failures = failures.with_context(|| format!("on {}", self.module.device()))?;
        let count = numbers.len().to_string();
        Ok(failures
            .iter()
            .fold(count, |line, failure| format!("{line}\t{failure}")))
    }
}

/// Runs the bundle's modules. Returns the number of functions that ran, and their failures.
///
/// Each module first runs as a whole, since processes take turns on the GPU. A fault does not say
/// whose it was, so that module runs again, a function at a time.
pub fn run(bundle: &Bundle) -> Result<(usize, Vec<Failure>)> {
    let files = bundle.files()?;
    let answers = workers::supervise(|| bundle.worker(&[]), &vec![1; files.len()], TIMEOUT)?;
    let outcomes = files.par_iter().zip(answers).map(|(file, answer)| {
        let answer = answer.unwrap_or_else(|why| why);
        parse(&answer).map(Ok).unwrap_or_else(|| {
            eprintln!("{file}: {answer}");
            run_singly(bundle, file).with_context(|| format!("cannot run {file}"))
        })
    });
    let (counts, failures): (Vec<_>, Vec<_>) = outcomes.with_max_len(1).collect::<Result<_>>()?;
    Ok((counts.iter().sum(), failures.concat()))
}

fn run_singly(bundle: &Bundle, file: &str) -> Result<(usize, Vec<Failure>)> {
    let names = read(bundle, file)?.names;
    let answers = workers::supervise(|| bundle.worker(&[file]), &[names.len()], TIMEOUT)?;
    let outcomes = names.into_iter().zip(answers).map(|(name, answer)| {
        let report = answer.unwrap_or_else(|why| why);
        parse(&report).unwrap_or((
            1,
            vec![Failure {
                name,
                row: 0,
                report,
            }],
        ))
    });
    let (counts, failures): (Vec<_>, Vec<_>) = outcomes.unzip();
    Ok((counts.iter().sum(), failures.concat()))
}

/// A worker's side of [`run`]. It is sent numbers of modules, or of the functions in `file`.
pub fn work(bundle: &Bundle, file: Option<&str>) -> Result<()> {
    let (gpu, files) = (ptx_harness::gpu()?, bundle.files()?);
    let load = |file| Loaded::new(&gpu, bundle, file);
    let loaded = file.map(load).transpose()?;
    workers::serve(|number| {
        let answer = match &loaded {
            Some(loaded) => loaded.answer(number..number + 1),
            None => load(&files[number]).and_then(|all| all.answer(0..all.cases.len())),
        };
        Ok(answer.map_or_else(|error| Reply::Fatal(format!("{error:#}")), Reply::Done))
    })
}

/// A worker's answer after a run without a fault: the number of functions, and their failures.
fn parse(answer: &str) -> Option<(usize, Vec<Failure>)> {
    let mut fields = answer.split('\t');
    let count = fields.next()?.parse().ok()?;
    Some((count, fields.map(str::parse).collect::<Result<_>>().ok()?))
}
