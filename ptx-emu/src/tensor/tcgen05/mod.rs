//! Blackwell's tensor memory, and what the `tcgen05` instructions compute on it.
//!
//! Knows nothing of when an instruction runs or of what orders it, and reads shared memory only
//! through its caller. `docs/reference/blackwell.md` gives the evidence for each rule.

mod copy;
mod instruction;
mod layout;
mod memory;
mod product;
mod transfer;
mod work;

pub use copy::SharedCopy;
pub use instruction::{Collector, CollectorUse, Mma};
pub use memory::{Address, COLUMNS, Region, TensorMemory};
pub use product::{MatrixA, Operands, Product};
pub use transfer::Transfer;
pub use work::{Role, Work};

/// Gives `count` bytes, at most 16, at an address in the shared memory of a pair's even (0) or odd
/// (1) block. An instruction for one block asks only for block 0, which is then its own.
pub type ReadShared<'a> = dyn FnMut(usize, u32, usize) -> u128 + 'a;

/// The rest of a sentence about an instruction, which says why it cannot run with its operands.
pub type Refusal = String;
