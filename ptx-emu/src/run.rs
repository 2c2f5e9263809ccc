//! Runs a launch: on how many cores, and under how many schedules.
//!
//! A launch runs on all cores, and blocks that talk through global memory keep to the order that
//! they have on one. If blocks turn out to race or to wait for each other, the launch is undone and
//! repeated on one core.

use crate::error::{Error, Result};
use crate::exec;
use crate::fault::FaultKind;
use crate::footprint::Footprint;
use crate::machine::{Baton, Context, Legs, Sequencer};
use crate::memory::Memory;
use crate::observers::Shared;
use crate::options::{Options, Statistics};
use crate::profile::{KernelProfile, kernel_profile};
use crate::program::Program;
use crate::shape::Shape;
use std::sync::{Mutex, PoisonError};

/// A launch that has been checked.
pub struct Job<'a> {
    pub program: &'a Program,
    pub shape: Shape,
    pub memory: &'a Memory,
    pub parameters: &'a [u8],
}

/// All that a launch leaves besides memory, also after a fault.
pub struct Outcome {
    pub result: Result<Statistics>,
    pub output: Vec<u8>,
    pub footprint: Footprint,
    pub profile: Option<KernelProfile>,
}

impl Job<'_> {
    /// Gives the outcome of the first schedule that fails, or else of the first of all.
    pub fn run(&self, options: &Options) -> Result<Outcome> {
        if options.schedules <= 1 {
            return Ok(self.run_schedule(options));
        }
        let before = self.memory.save()?;
        let first = self.run_schedule(options);
        if first.result.is_err() {
            return Ok(first);
        }
        let after = self.memory.save()?;
        for index in 1..options.schedules {
            self.memory.restore(&before);
            let other = self.run_schedule(
                &options
                    .clone()
                    .seed(options.seed.wrapping_add(index.into())),
            );
            if other.result.is_err() {
                return Ok(other);
            }
        }
        self.memory.restore(&after);
        Ok(first)
    }

    fn run_schedule(&self, options: &Options) -> Outcome {
        let clusters = self.shape.clusters() as usize;
        let can_relay = clusters > 1 && !self.shape.cooperative;
        let legs = can_relay.then(|| Legs::of(self.program)).flatten();
        let cores = match options.threads {
            _ if self.program.blocks_interact && legs.is_none() || clusters == 1 => 1,
            0 => std::thread::available_parallelism().map_or(1, usize::from),
            threads => threads,
        };
        self.run_on(cores.min(clusters), options, legs.as_ref(), Vec::new())
    }

    /// `contested` is for the [`Baton`].
    fn run_on(
        &self,
        cores: usize,
        options: &Options,
        legs: Option<&Legs>,
        contested: Vec<usize>,
    ) -> Outcome {
        let mut context = Context::new(
            self.program,
            self.shape,
            self.memory,
            options,
            self.parameters,
        );
        let (width, is_independent) = (exec::least_resident(&context), cores > 1 && legs.is_none());
        context.legs = legs;
        context.baton = (cores > 1 && legs.is_some())
            .then(|| Baton::new(self.memory, width, self.shape.clusters(), contested));
        context.sequencer =
            (is_independent && self.program.has_reductions).then(Sequencer::default);
        let shared = Shared::new(&context, is_independent);
        // Each resident cluster needs a thread, though only one of those runs at a time.
        let threads = context.baton.as_ref().map_or(cores, |_| cores + width - 1);
        let mut results = exec::run(&context, threads, &|| shared.for_core(&context));
        if let Some(baton) = context.baton.take_if(|_| !results.errors.is_empty()) {
            drop(shared);
            return match baton.undo(self.memory) {
                Some(contested) => self.run_on(cores, options, legs, contested),
                None => self.run_on(1, options, legs, Vec::new()),
            };
        }
        let races = |error: &(u32, Box<Error>)| error.1.is(FaultKind::Race);
        if is_independent && options.checks && results.errors.iter().any(races) {
            shared.shadow.undo(self.memory);
            return self.run_on(1, options, legs, Vec::new());
        }
        let failure = results.errors.into_iter().min_by_key(|error| error.0);
        // On one core, later clusters would not have run.
        let last = failure
            .as_ref()
            .filter(|_| cores > 1)
            .map_or(u32::MAX, |failure| failure.0);
        results.output.retain(|printed| printed.0 <= last);
        results.output.sort_by_key(|printed| printed.0);
        let statistics = Statistics {
            steps: results.steps,
            memory: context.budget.used(),
        };
        let mut output = Vec::from_iter(results.output.into_iter().flat_map(|printed| printed.1));
        match inner(shared.trace) {
            trace if trace.is_empty() && options.trace.is_some() => {
                output.extend(b"trace: that thread has not run\n")
            }
            trace => output.extend(trace.into_bytes()),
        }
        Outcome {
            result: failure.map_or(Ok(statistics), |failure| Err(failure.1)),
            output,
            footprint: inner(shared.footprint),
            profile: options
                .profile
                .then(|| kernel_profile(&context, inner(shared.profile))),
        }
    }
}

fn inner<T>(mutex: Mutex<T>) -> T {
    mutex.into_inner().unwrap_or_else(PoisonError::into_inner)
}
