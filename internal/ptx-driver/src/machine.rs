//! The emulator, with the check that work on different streams does not race.

use std::ops::Range;
use std::sync::Mutex;

use ptx_emu::{Emulator, Options};
use ptx_streams::races::{Footprint, Races};
use ptx_streams::{Timeline, lock};

use crate::error::{Code, Result};

pub struct Machine {
    pub emulator: Mutex<Emulator>,
    /// Absent if checks are off.
    races: Option<Mutex<Races>>,
}

impl Machine {
    pub fn new(options: Options) -> Self {
        Machine {
            races: options.checks.then(Mutex::default),
            emulator: Mutex::new(Emulator::new(options.footprint(true))),
        }
    }

    /// Notes work that has just run, and fails if it races with that of another stream.
    pub fn check(&self, stream: &Timeline, footprint: Footprint) -> Result {
        let outcome = self
            .races
            .iter()
            .try_for_each(|races| lock(races).add(stream, footprint.clone()));
        outcome.map_err(|race| Code::LaunchFailed.because(race))
    }

    /// To another stream that still uses some memory, freeing it is as bad as writing it.
    pub fn check_free(&self, stream: &Timeline, memory: Range<u64>) -> Result {
        self.check(
            stream,
            Footprint::new("a free".into(), [vec![], vec![memory], vec![]]),
        )
    }
}
