//! The emulated GPUs, and how a call enters them.

use std::cell::Cell;
use std::collections::HashSet;
use std::env;
use std::sync::{LazyLock, Mutex};

use ptx_emu::Options;
use ptx_streams::lock;

use crate::array::Array;
use crate::context::{self, Context, Gpu};
use crate::error::{Code, Error, Result};
use crate::graph::Executable;
use crate::handle::{Handle, Table};
use crate::kernel::Programs;
use crate::machine::Machine;
use crate::memory::Memory;
use crate::stream::Streams;

pub struct Device {
    pub machine: Machine,
    pub memory: Memory,
    pub arrays: Table<Array>,
    pub programs: Programs,
    pub streams: Streams,
    pub executables: Table<Executable>,
    pub contexts: Table<Gpu>,
    /// One for each GPU.
    primary_contexts: Vec<Handle>,
    /// Whether a launch that repeats may be recalled. A profile has to count each.
    pub recalls: bool,
    /// A kernel's fault, which every later call returns, as on a GPU.
    pub failure: Option<Code>,
    told: HashSet<String>,
}

static DEVICE: LazyLock<Mutex<Device>> = LazyLock::new(|| {
    // The emulator writes its profile when it is dropped, and a static never is.
    extern "C" fn drop_emulator() {
        if let Ok(device) = DEVICE.try_lock() {
            *lock(&device.machine.emulator) = Default::default();
        }
    }
    // SAFETY: the function does not exit.
    unsafe { libc::atexit(drop_emulator) };
    let mut contexts = Table::default();
    let gpus = 0..number("PTX_EMULATE_GPUS").unwrap_or(1).max(1) as usize;
    Mutex::new(Device {
        machine: Machine::new(options()),
        memory: Memory::default(),
        arrays: Table::default(),
        programs: Programs::default(),
        streams: Streams::default(),
        executables: Table::default(),
        primary_contexts: gpus.map(|ordinal| contexts.add(Gpu(ordinal))).collect(),
        recalls: env::var_os("PTX_PROFILE").is_none(),
        contexts,
        failure: None,
        told: HashSet::new(),
    })
});

thread_local! {
    /// What `cudaGetLastError` gives.
    pub static LAST_ERROR: Cell<u32> = const { Cell::new(0) };
}

fn number(variable: &str) -> Option<u64> {
    env::var(variable).ok()?.parse().ok()
}

/// What `cargo ptx emulate` was asked for.
fn options() -> Options {
    let default = Options::default();
    (default.clone())
        .checks(number("PTX_EMULATE_CHECKS") != Some(0))
        .seed(number("PTX_EMULATE_SEED").unwrap_or(default.seed))
        .step_limit(number("PTX_EMULATE_STEP_LIMIT").unwrap_or(default.step_limit))
        .memory_limit(number("PTX_EMULATE_MEMORY_LIMIT").unwrap_or(default.memory_limit))
}

/// Runs the body of the C function `name`, and gives its code.
pub fn call(name: &str, body: impl FnOnce(&mut Device) -> Result) -> u32 {
    let mut device = lock(&DEVICE);
    let is_runtime = name.starts_with("cuda") || name.starts_with("__cuda");
    // The runtime makes a primary context current by itself.
    if is_runtime && context::current().is_none() {
        context::push(device.primary_context(Gpu::default()));
    }
    let Err(error) = body(&mut device) else {
        return 0;
    };
    if let Some(message) = &error.message {
        device.tell(format!("{name}: {message}"));
    }
    if is_runtime {
        LAST_ERROR.set(error.code as u32);
    }
    error.code as u32
}

impl Device {
    pub fn gpu_count(&self) -> usize {
        self.primary_contexts.len()
    }

    pub fn gpu(&self, ordinal: i32) -> Result<Gpu> {
        Code::InvalidDevice.unless((ordinal as usize) < self.gpu_count())?;
        Ok(Gpu(ordinal as usize))
    }

    pub fn primary_context(&self, gpu: Gpu) -> Context {
        let handle = self.primary_contexts[gpu.0];
        Context { handle, gpu }
    }

    /// Fails if work cannot be given to the device.
    pub fn check(&self) -> Result {
        Code::InvalidContext.unless(context::current().is_some() || context::has_ended())?;
        self.failure.map_or(Ok(()), |code| Err(code.into()))
    }

    /// Notes a fault of work that was queued. The call that queued it still succeeds.
    pub fn fail(&mut self, error: Error) {
        self.failure = Some(error.code);
        self.tell(error.message.unwrap_or_default());
        // A program may expect its own assertion to fail. Nothing else is to pass unnoticed.
        if let Some(path) = env::var_os("PTX_EMULATE_FAULT_FILE")
            && error.code != Code::Assert
        {
            let _ = std::fs::write(path, "");
        }
    }

    fn tell(&mut self, message: String) {
        if self.told.insert(message.clone()) {
            eprintln!("ptx-emu: {message}");
        }
    }

    /// Forgets faults, and a GPU's memory and streams. Its modules are loaded again when needed.
    pub fn reset(&mut self, gpu: Gpu) -> Result {
        self.streams.reset(gpu);
        self.programs.unload(gpu);
        self.memory.reset(&mut lock(&self.machine.emulator), gpu)?;
        (self.arrays.0).retain(|_, array| self.memory.find(array.address).is_some());
        Ok(self.failure = None)
    }
}
