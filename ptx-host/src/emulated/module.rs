//! A module that is loaded on the emulator.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use ptx_emu::Emulator;
use ptx_text::{Function, Operand, Space, Statement};

use crate::error::{Error, Result};
use crate::properties::BlockLimits;

pub struct Module {
    pub loaded: ptx_emu::Module,
    ptx: String,
    /// Each kernel's limits and bytes of static shared memory. Few programs ask.
    kernels: OnceLock<HashMap<String, (BlockLimits, u64)>>,
}

impl Module {
    pub fn load(emulator: &mut Emulator, ptx: &str) -> Result<Self> {
        Ok(Module {
            loaded: emulator.load(ptx)?,
            ptx: ptx.into(),
            kernels: OnceLock::new(),
        })
    }

    fn kernel(&self, name: &str) -> Option<(BlockLimits, u64)> {
        let kernels = self.kernels.get_or_init(|| {
            let tree = self.ptx.parse::<ptx_text::Module>().ok();
            let kernels = tree.iter().flat_map(|tree| {
                let facts = |f: &Function| (BlockLimits::of(f), static_shared_bytes(tree, f));
                (tree.functions().filter(|f| f.is_kernel)).map(move |f| (f.name.clone(), facts(f)))
            });
            kernels.collect()
        });
        kernels.get(name).copied()
    }

    pub fn block_limits(&self, name: &str) -> BlockLimits {
        self.kernel(name).unwrap_or_default().0
    }

    /// What an H100's multiprocessor holds if registers do not limit it. Only ptxas knows those.
    pub fn resident_blocks(&self, name: &str, threads: u32, shared_bytes: u32) -> Result<u32> {
        let (_, declared) = (self.kernel(name))
            .ok_or_else(|| Error::Invalid(format!("the module has no kernel `{name}`")))?;
        // Each block also has 1 KiB for the system, and gets a multiple of 128 bytes.
        let shared = (declared + u64::from(shared_bytes) + 1024).next_multiple_of(128);
        let by_shared = ((228 << 10) / shared) as u32;
        Ok(by_shared.min(64 / threads.div_ceil(32)).min(32))
    }
}

/// The shared variables that a kernel or anything that it calls declares or names.
fn static_shared_bytes(module: &ptx_text::Module, kernel: &Function) -> u64 {
    let (mut named, mut pending, mut bytes) = (HashSet::new(), vec![kernel], 0);
    while let Some(function) = pending.pop() {
        for statement in function.statements() {
            match statement {
                Statement::Variable(v) if v.space == Space::Shared => {
                    bytes += v.size().unwrap_or(0)
                }
                Statement::Instruction(instruction) => {
                    let names = instruction.operands.iter().flat_map(Operand::names);
                    for name in names.filter(|name| !name.starts_with('%') && named.insert(*name)) {
                        pending.extend(module.functions().filter(|f| f.name == name));
                    }
                }
                _ => {}
            }
        }
    }
    let shared = module.variables().filter(|v| v.space == Space::Shared);
    let used = shared.filter(|variable| named.contains(variable.name.as_str()));
    bytes + used.filter_map(|variable| variable.size()).sum::<u64>()
}
