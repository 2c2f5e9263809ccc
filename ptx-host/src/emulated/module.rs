//! A module that is loaded on the emulator.

use std::collections::HashMap;
use std::sync::OnceLock;

use ptx_emu::Emulator;

use crate::error::Result;
use crate::properties::BlockLimits;

pub struct Module {
    pub loaded: ptx_emu::Module,
    ptx: String,
    /// Read on first use, which many programs never make.
    limits: OnceLock<HashMap<String, BlockLimits>>,
}

impl Module {
    pub fn load(emulator: &mut Emulator, ptx: &str) -> Result<Self> {
        Ok(Module {
            loaded: emulator.load(ptx)?,
            ptx: ptx.into(),
            limits: OnceLock::new(),
        })
    }

    pub fn block_limits(&self, name: &str) -> BlockLimits {
        let limits = self.limits.get_or_init(|| {
            let tree = self.ptx.parse::<ptx_text::Module>().ok();
            let functions = tree.iter().flat_map(ptx_text::Module::functions);
            functions
                .map(|f| (f.name.clone(), BlockLimits::of(f)))
                .collect()
        });
        limits.get(name).copied().unwrap_or_default()
    }
}
