//! The one emulated GPU, and how a call enters it.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::env;
use std::sync::{LazyLock, Mutex};

use ptx_emu::Options;
use ptx_streams::lock;

use crate::array::Array;
use crate::error::{Code, Error, Result};
use crate::graph::Graph;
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
    pub graphs: Table<Graph>,
    /// Graphs that can be launched.
    pub executables: Table<Graph>,
    /// All contexts share the one device's memory.
    pub contexts: Table<()>,
    pub primary_context: Handle,
    /// A kernel's fault, which every later call returns, as on a GPU.
    pub failure: Option<Code>,
    told: HashSet<String>,
}

static DEVICE: LazyLock<Mutex<Device>> = LazyLock::new(|| {
    // The emulator writes its profile when it is dropped, and a static never is.
    extern "C" fn drop_emulator() {
        if let Ok(mut device) = DEVICE.try_lock() {
            device.reset();
        }
    }
    // SAFETY: the function does not exit.
    unsafe { libc::atexit(drop_emulator) };
    let mut contexts = Table::default();
    Mutex::new(Device {
        machine: Machine::new(options()),
        memory: Memory::default(),
        arrays: Table::default(),
        programs: Programs::default(),
        streams: Streams::default(),
        graphs: Table::default(),
        executables: Table::default(),
        primary_context: contexts.add(()),
        contexts,
        failure: None,
        told: HashSet::new(),
    })
});

thread_local! {
    /// What `cudaGetLastError` gives.
    pub static LAST_ERROR: Cell<u32> = const { Cell::new(0) };
    /// The current context is the last.
    pub static CONTEXTS: RefCell<Vec<Handle>> = const { RefCell::new(Vec::new()) };
}

/// What `cargo ptx emulate` was asked for.
fn options() -> Options {
    let number = |name| env::var(name).ok()?.parse::<u64>().ok();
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
    if is_runtime {
        // The runtime makes the primary context current by itself. A thread that is ending has none.
        let _ = CONTEXTS.try_with(|stack| {
            let mut stack = stack.borrow_mut();
            if stack.is_empty() {
                stack.push(device.primary_context);
            }
        });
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
    /// Fails if work cannot be given to the device.
    pub fn check(&self) -> Result {
        let has_context = CONTEXTS.try_with(|stack| !stack.borrow().is_empty());
        Code::InvalidContext.unless(has_context != Ok(false))?;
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

    /// Forgets all memory, streams and faults. The program's modules are loaded again when needed.
    pub fn reset(&mut self) {
        self.machine = Machine::new(options());
        (self.memory, self.arrays, self.streams) = Default::default();
        (self.graphs, self.executables) = Default::default();
        self.programs.unload_all();
        self.failure = None;
    }
}
