//! What a stream or a graph can hold.

use std::ffi::{c_char, c_int};
use std::sync::Arc;

use ptx_streams::races::Footprint;
use ptx_streams::{Timeline, Transfer, lock};

use crate::error::Result;
use crate::kernel::Prepared;
use crate::machine::Machine;

#[derive(Clone)]
pub enum Work {
    Launch(Box<Prepared>),
    /// One copy or fill, or one for each row of a rectangle.
    Transfers(Vec<Transfer>),
    /// A function of the program's, or a copy within its own memory.
    Host(Arc<dyn Fn() + Send + Sync>),
    Nothing,
}

impl Work {
    /// Runs it at this point of `timeline`. An error is a fault, or a race with another stream.
    pub fn run(&self, machine: &Machine, timeline: &Timeline) -> Result {
        match self {
            Work::Launch(it) => {
                let arguments = Vec::from_iter(it.arguments.iter().map(Vec::as_slice));
                let mut emulator = lock(&machine.emulator);
                let outcome = emulator.launch(&it.module, &it.kernel, &it.launch, &arguments);
                print(&emulator.take_output());
                outcome?;
                machine.check(timeline, Footprint::of_last_launch(&emulator, &it.kernel))
            }
            Work::Transfers(all) => all.iter().try_for_each(|transfer| {
                // SAFETY: the program vouches for its end of a copy.
                machine.check(timeline, unsafe {
                    transfer.emulate(&mut lock(&machine.emulator))?
                })
            }),
            Work::Host(function) => {
                function();
                Ok(())
            }
            Work::Nothing => Ok(()),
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
