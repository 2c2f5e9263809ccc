//! The functions that a GPU's driver supplies to kernels. They are written in PTX, and added to
//! each module that calls them.

pub mod queue;

use std::ops::Range;

use ptx_emu::Emulator;
use ptx_text::{Item, Module};

use crate::error::Result;

const HEAP: &str = include_str!("heap.ptx");
const LAUNCHES: &str = include_str!("launches.ptx");

/// Each function of those files has one of these in its name.
const MARKS: [&str; 4] = ["malloc", "free", "__cudaCDP2", "cudaGraphSetConditional"];

/// The allocator's own words, at the start of the heap.
const HEAP_HEADER_BYTES: u64 = 512;

/// Whether this is the PTX of NVIDIA's own `libcudadevrt`, which these functions stand in for.
pub fn is_nvidias(ptx: &str) -> bool {
    let mut lines = ptx.lines();
    lines
        .any(|line| line.starts_with(".visible .func") && line.contains("__cudaCDP2LaunchDeviceV2"))
}

/// Adds what the module calls and does not define.
pub fn link(ptx: &mut String) {
    let mentions = MARKS.iter().any(|mark| ptx.contains(mark));
    let Some(module) = mentions.then(|| ptx.parse::<Module>().ok()).flatten() else {
        return;
    };
    let is_defined = |name: &str| {
        module
            .functions()
            .any(|it| it.name == name && it.body.is_some())
    };
    let mut wanted = Vec::from_iter(
        module
            .functions()
            .filter(|it| it.body.is_none())
            .map(|it| it.name.clone()),
    );
    for library in [LAUNCHES, HEAP] {
        let mut library: Module = library.parse().expect("the library is PTX");
        library.items.retain(|item| match item {
            Item::Function(it) => wanted.contains(&it.name) && !is_defined(&it.name),
            _ => true,
        });
        if library.functions().next().is_none() {
            continue;
        }
        library.visit_names_mut(&mut |name| wanted.push(name.clone()));
        // At the end, so that the lines of the program's own PTX stay as they are.
        let text = library.to_string();
        let items = text
            .find(".global")
            .expect("a library starts with its variable");
        *ptx += &format!("\n{}", &text[items..]);
    }
}

/// The memory of those functions. Each part is made when a kernel first needs it.
#[derive(Default)]
pub struct DeviceRuntime {
    pub heap: Option<Range<u64>>,
    queue: Option<Range<u64>>,
}

impl DeviceRuntime {
    /// Points a module's variables to that memory.
    pub fn attach(
        &mut self,
        emulator: &mut Emulator,
        module: &ptx_emu::Module,
        heap_bytes: usize,
    ) -> Result {
        // Blocks are powers of two, so they may take twice what was asked for.
        let heap_bytes = HEAP_HEADER_BYTES + 2 * heap_bytes as u64;
        for (variable, name, memory, bytes, header) in [
            (
                "__ptx_heap",
                "the heap",
                &mut self.heap,
                heap_bytes,
                [HEAP_HEADER_BYTES, heap_bytes],
            ),
            (
                "__ptx_queue",
                "the launches of kernels",
                &mut self.queue,
                queue::BYTES,
                [0, queue::MOST_RECORDS],
            ),
        ] {
            let Some((variable, _)) = module.global(variable) else {
                continue;
            };
            let start = match memory {
                Some(memory) => memory.start,
                None => {
                    let start = emulator.allocate(bytes as usize)?;
                    emulator.name_allocation(start, name);
                    emulator.write(start, header.map(u64::to_le_bytes).as_flattened())?;
                    memory.insert(start..start + bytes).start
                }
            };
            emulator.write(variable, &start.to_le_bytes())?;
        }
        Ok(())
    }

    pub fn reset(&mut self, emulator: &mut Emulator) -> Result {
        let mut all = self.heap.take().into_iter().chain(self.queue.take());
        Ok(all.try_for_each(|memory| emulator.free(memory.start))?)
    }

    /// Whether an address is in that memory, which the kernels of all streams share.
    pub fn holds(&self, address: u64) -> bool {
        self.heap
            .iter()
            .chain(&self.queue)
            .any(|it| it.contains(&address))
    }
}
