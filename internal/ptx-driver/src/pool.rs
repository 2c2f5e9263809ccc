//! Pools of memory for streams. They keep nothing in reserve, so they only count and grant access.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use crate::context::Gpu;
use crate::handle::{Handle, Table};

#[derive(Default)]
pub struct Pool {
    pub gpu: Gpu,
    /// The other GPUs that can reach its memory.
    pub peers: BTreeSet<Gpu>,
    /// What stands for it in other processes, if it can be exported.
    pub file: Option<File>,
    /// The attributes that tune the reuse of memory, by number.
    pub settings: BTreeMap<u32, u64>,
    /// The most bytes that were in use at once.
    pub most_used: usize,
    /// Its memory outlives it.
    pub is_destroyed: bool,
}

#[derive(Default)]
pub struct Pools {
    pub all: Table<Pool>,
    defaults: BTreeMap<Gpu, Handle>,
    /// Those that a program has set in place of the defaults.
    pub chosen: BTreeMap<Gpu, Handle>,
}

impl Pools {
    pub fn default_of(&mut self, gpu: Gpu) -> Handle {
        let new = || {
            self.all.add(Pool {
                gpu,
                ..Pool::default()
            })
        };
        *self.defaults.entry(gpu).or_insert_with(new)
    }

    pub fn current_of(&mut self, gpu: Gpu) -> Handle {
        (self.chosen.get(&gpu).copied()).unwrap_or_else(|| self.default_of(gpu))
    }
}
