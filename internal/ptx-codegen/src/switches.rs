//! Turns a `match` of a few arms into comparisons.
//!
//! The backend would also test for the value that cannot occur, and ptxas makes a jump table of that.

use crate::error::Result;
use crate::llvm::{Module, Opcode};

/// The most arms, with the default.
const FEW: usize = 5;

pub fn lower(module: Module) -> Result<()> {
    for function in module.functions() {
        let switches = function
            .blocks()
            .into_iter()
            .filter(|block| block.terminator().opcode() == Opcode::LLVMSwitch);
        if switches
            .map(|block| block.successors().len())
            .max()
            .is_some_and(|arms| arms <= FEW)
        {
            function.run_passes("lower-switch")?;
        }
    }
    Ok(())
}
