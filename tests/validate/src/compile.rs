//! Builds the kernels of jobs with rustc and nvcc, and cuts the PTX into small modules.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use ptx_schema::{PtxVersion, Target};
use rayon::prelude::*;

use crate::job::{Binding, Job};
use crate::source;

/// The bytes of source that one run of a compiler gets.
const BATCH_BYTES: usize = 1 << 20;
/// A module is cut off past either of these. A GPU compiles it again after each kernel that faults.
const MODULE_BYTES: usize = 200 << 10;
const MODULE_KERNELS: usize = 24;
const ENTRY: &str = ".visible .entry ";

/// One kernel: a job, by its number among those that were compiled, and one of its bindings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Run {
    /// The job's number.
    pub job: usize,
    /// The binding's number.
    pub binding: usize,
}

/// A PTX module, and the kernels in it.
#[derive(Clone, Debug)]
pub struct Module {
    /// The module.
    pub ptx: String,
    /// Its kernels, each with its name.
    pub runs: Vec<(Run, String)>,
}

/// What one run of a compiler gets.
struct Batch {
    target: Target,
    is_rust: bool,
    source: String,
    runs: Vec<(Run, String)>,
}

/// The kernel of each binding of each job that `is_wanted`.
pub fn compile(jobs: &[&Job], is_wanted: impl Fn(&Binding) -> bool) -> Result<Vec<Module>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (number, job) in jobs.iter().enumerate() {
        for (at, binding) in job
            .bindings
            .iter()
            .enumerate()
            .filter(|(_, binding)| is_wanted(binding))
        {
            let module = match binding {
                Binding::Macro => None,
                Binding::Wrapper(function) | Binding::Cpp(function) => Some(&*function.module.name),
                Binding::CppTemplate(_) => None,
            };
            // What the driver cannot compile needs a cubin, so it stays apart.
            let is_new = job.case.version() > PtxVersion::CUDA_13;
            let group = groups.entry((job.case.target, is_new, binding.is_rust(), module));
            group.or_default().push(Run {
                job: number,
                binding: at,
            });
        }
    }
    let batches: Vec<_> = groups
        .values()
        .flat_map(|runs| batches(jobs, runs))
        .collect();
    let progress = ProgressBar::new(batches.len() as u64);
    let built = batches.par_iter().with_max_len(1).map(|batch| {
        let modules = batch.build(jobs);
        progress.inc(1);
        let first = &jobs[batch.runs[0].0.job].case.name;
        modules.with_context(|| format!("cannot build the kernels from `{first}` on"))
    });
    let (mut modules, mut errors) = (Vec::new(), Vec::new());
    for result in built.collect::<Vec<_>>() {
        match result {
            Ok(built) => modules.extend(built),
            Err(error) => errors.push(format!("{error:#}")),
        }
    }
    progress.finish_and_clear();
    ensure!(errors.is_empty(), "{}", errors.join("\n"));
    Ok(modules)
}

fn batches(jobs: &[&Job], runs: &[Run]) -> Vec<Batch> {
    let kernels = runs.par_iter().map(|&run| {
        let job = jobs[run.job];
        let name = format!("k{}_{}", job.fingerprint, run.binding);
        (
            run,
            source::kernel(&job.case, &job.bindings[run.binding], &name),
            name,
        )
    });
    let mut batches = Vec::<Batch>::new();
    for (run, kernel, name) in kernels.collect::<Vec<_>>() {
        if batches
            .last()
            .is_none_or(|batch| batch.source.len() > BATCH_BYTES)
        {
            let (job, binding) = (jobs[run.job], &jobs[run.job].bindings[run.binding]);
            let (target, source) = (job.case.target, source::prelude(binding));
            batches.push(Batch {
                target,
                is_rust: binding.is_rust(),
                source,
                runs: Vec::new(),
            });
        }
        let batch = batches.last_mut().expect("there is one now");
        batch.source += &kernel;
        batch.runs.push((run, name));
    }
    batches
}

impl Batch {
    fn build(&self, jobs: &[&Job]) -> Result<Vec<Module>> {
        let compile = if self.is_rust {
            ptx_harness::build
        } else {
            ptx_harness::nvcc
        };
        let ptx = compile(&self.source, self.target).map_err(|printed| anyhow!(printed))?;
        let (common, kernels) = split(&ptx);
        let mut modules = Vec::<Module>::new();
        for (run, name) in &self.runs {
            let kernel = kernels
                .get(&**name)
                .with_context(|| format!("the PTX lacks `{name}`"))?;
            if let Binding::Macro = jobs[run.job].bindings[run.binding] {
                check_spelling(jobs[run.job], kernel)?;
            }
            let is_full = |module: &Module| {
                module.runs.len() == MODULE_KERNELS
                    || module.ptx.len() > common.len() + MODULE_BYTES
            };
            if modules.last().is_none_or(is_full) {
                modules.push(Module {
                    ptx: common.clone(),
                    runs: Vec::new(),
                });
            }
            let module = modules.last_mut().expect("there is one now");
            module.ptx += kernel;
            module.runs.push((*run, name.clone()));
        }
        Ok(modules)
    }
}

/// Values cannot show an ordering, a scope or a cache hint, so the text must.
pub fn check_spelling(job: &Job, kernel: &str) -> Result<()> {
    let words: HashSet<_> = kernel.split([' ', '\t', '\n', ';', '{']).collect();
    for form in job.case.program.calls() {
        let mnemonic = &form.variant.mnemonic;
        // The build widens the 16-bit arithmetic that ptxas miscompiles.
        let widened = mnemonic
            .as_str()
            .replace(".s16", ".s32")
            .replace(".u16", ".u32");
        let may_widen = matches!(mnemonic.opcode(), "neg" | "abs" | "sub" | "min" | "max");
        ensure!(
            words.contains(mnemonic.as_str()) || may_widen && words.contains(&*widened),
            "`ptx!` did not emit `{mnemonic}`"
        );
    }
    Ok(())
}

/// The text outside the kernels, and each kernel by its name.
fn split(ptx: &str) -> (String, BTreeMap<&str, &str>) {
    let (mut common, mut kernels, mut rest) = (String::new(), BTreeMap::new(), ptx);
    while let Some(start) = rest.find(ENTRY) {
        let (before, kernel) = rest.split_at(start);
        let mut depth = 0;
        let end = kernel.bytes().position(|byte| {
            depth += i32::from(byte == b'{') - i32::from(byte == b'}');
            byte == b'}' && depth == 0
        });
        let (kernel, after) = kernel.split_at(end.map_or(kernel.len(), |end| end + 1));
        kernels.insert(
            kernel[ENTRY.len()..]
                .split('(')
                .next()
                .unwrap_or_default()
                .trim(),
            kernel,
        );
        common += before;
        rest = after;
    }
    common += rest;
    let lines = common
        .lines()
        .filter(|line| !line.trim_start().starts_with("//") && !line.trim().is_empty());
    (lines.flat_map(|line| [line, "\n"]).collect(), kernels)
}
