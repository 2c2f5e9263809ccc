//! What a stream or a graph can hold, and how it runs.

use std::ffi::{c_char, c_int};
use std::sync::Arc;

use ptx_streams::races::Footprint;
use ptx_streams::{Timeline, Transfer, lock};

use crate::copy::Direction;
use crate::device::Device;
use crate::device_runtime::queue::Request;
use crate::error::{Code, Error, Result};
use crate::graph::Nested;
use crate::kernel::{Arguments, Prepared};

#[derive(Clone)]
pub enum Work {
    Launch(Box<Prepared>),
    /// One copy or fill, or one for each row of a rectangle.
    Transfers(Vec<Transfer>),
    /// A function of the program's, or a copy within its own memory.
    Host(Arc<dyn Fn() + Send + Sync>),
    /// Of a graph's memory, whose address is kept for as long as some node has it.
    Allocate(Arc<u64>),
    Free(u64),
    Nested(Nested),
    Nothing,
}

impl Device {
    /// Runs `work` at this point of `timeline`. An error is a fault, or a race with another stream.
    pub fn perform(&mut self, work: &Work, timeline: &Timeline) -> Result {
        match work {
            Work::Launch(launch) => self.launch_family(launch, timeline),
            Work::Transfers(all) => all.iter().try_for_each(|it| self.transfer(it, timeline)),
            Work::Host(function) => Ok(function()),
            Work::Allocate(address) => self.memory.set_live(**address, true).map(drop),
            Work::Free(address) => {
                let memory = self.memory.set_live(*address, false)?;
                self.machine.check_free(timeline, memory)
            }
            Work::Nested(nested) => self.run_nested(nested, timeline),
            Work::Nothing => Ok(()),
        }
    }

    fn transfer(&mut self, transfer: &Transfer, timeline: &Timeline) -> Result {
        // SAFETY: the program vouches for its end of a copy.
        let footprint = unsafe { transfer.emulate(&mut lock(&self.machine.emulator))? };
        let [_, writes, _] = &footprint.ranges;
        // It may be a constant, and footprints leave those out.
        if writes
            .iter()
            .any(|range| self.memory.find(range.start).is_none())
        {
            self.memory.repeats.forget();
        }
        self.memory
            .check_reach(&footprint.name, None, &footprint.ranges)?;
        self.machine.check(timeline, footprint)
    }

    /// Runs a kernel, and then what it has launched, each with its own descendants before the next.
    fn launch_family(&mut self, first: &Prepared, timeline: &Timeline) -> Result {
        let mut pending = self.launch_one(first, timeline)?;
        while let Some(work) = pending.pop() {
            match work {
                Work::Launch(child) => pending.extend(self.launch_one(&child, timeline)?),
                other => self.perform(&other, timeline)?,
            }
        }
        Ok(())
    }

    /// Gives the work that the kernel has queued, last first.
    fn launch_one(&mut self, it: &Prepared, timeline: &Timeline) -> Result<Vec<Work>> {
        let (memory, mut emulator) = (&mut self.memory, lock(&self.machine.emulator));
        memory
            .runtime
            .attach(&mut emulator, &it.module, self.programs.heap_bytes)?;
        let touched = match memory.repeats.recall(&mut emulator, it) {
            Ok(touched) => touched,
            Err(expected) => {
                let arguments = Vec::from_iter(it.arguments.iter().map(Vec::as_slice));
                let outcome = emulator.launch(&it.module, &it.kernel, &it.launch, &arguments);
                let output = emulator.take_output();
                print(&output);
                let (steps, touched) = (outcome?.steps, emulator.footprint().clone());
                let lists = [&touched.reads, &touched.writes, &touched.atomics];
                let is_private =
                    (lists.into_iter().flatten()).all(|it| memory.is_private(it.start));
                if is_private
                    && output.is_empty()
                    && self.recalls
                    && !self.programs.has_managed_variables()
                {
                    memory.repeats.note(&emulator, it, steps, expected);
                }
                touched
            }
        };
        let requests = memory.runtime.take_requests(&mut emulator)?;
        drop(emulator);
        let mut ranges = [touched.reads, touched.writes, touched.atomics];
        for list in &mut ranges {
            list.retain(|range| !memory.runtime.holds(range.start));
        }
        let footprint = Footprint::of_kernel(&it.name, ranges);
        memory.check_reach(&footprint.name, Some(it.gpu), &footprint.ranges)?;
        let parent = footprint.name.clone();
        self.machine.check(timeline, footprint)?;
        let refuse = |Error { code, message }| {
            let why = message.unwrap_or_else(|| format!("{code:?}"));
            Code::LaunchFailed.because(format!("{parent} queues work that cannot run: {why}"))
        };
        let children = requests.into_iter().rev();
        children
            .map(|request| self.work_of(it, request).map_err(refuse))
            .collect()
    }

    fn work_of(&mut self, parent: &Prepared, request: Request) -> Result<Work> {
        match request {
            Request::Copy { to, from, bytes } => self.copy(to, from, bytes, Direction::WITHIN),
            Request::Fill { to, value, bytes } => self.fill_rows(to, 0, &[value], bytes, 1),
            Request::Launch {
                kernel,
                shape,
                arguments,
            } => {
                let emulator = &mut lock(&self.machine.emulator);
                let name = parent.module.kernel_at(kernel);
                let name = name.ok_or_else(|| {
                    Code::InvalidHandle.because(format!("no kernel is at {kernel:#x}"))
                })?;
                let kernel = self.programs.find_kernel(emulator, parent.source, name)?;
                let arguments = Arguments::Packed(arguments.as_ptr(), arguments.len());
                // SAFETY: packed arguments are read within their length.
                let child = unsafe {
                    self.programs
                        .prepare(emulator, parent.gpu, kernel, shape, arguments)?
                };
                Ok(Work::Launch(Box::new(child)))
            }
        }
    }
}

/// Through C's buffer, so that it keeps its place among the program's own lines.
fn print(text: &str) {
    unsafe extern "C" {
        fn printf(format: *const c_char, ...) -> c_int;
    }
    // SAFETY: the format takes a length and that many bytes.
    unsafe { printf(c"%.*s".as_ptr(), text.len() as c_int, text.as_ptr()) };
}
