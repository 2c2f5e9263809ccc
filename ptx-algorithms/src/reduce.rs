//! One value from a whole buffer.

use ptx_device::prelude::*;
use ptx_sys::KernelParam;

use crate::chain::{Chain, Covers};
use crate::input::span;

/// A kernel's parameter that reduces a buffer. The host gives `Workspace::reduce`.
#[derive(KernelParam)]
pub struct Reduce<'a, T: KernelArg> {
    input: &'a [T],
    total: Scatter<'a, T>,
    /// An element for each block, from which the launcher works out the grid.
    blocks: Chunks<'a, u8, PerBlock>,
    workspace: Atomics<'a, u64>,
}

impl<T: KernelArg> Reduce<'_, T> {
    /// Combines all the elements, or gives `identity` if there is none. `combine` is associative
    /// and commutative. The order is fixed for a length and an alignment, so float results repeat.
    #[inline(always)]
    pub fn run(self, identity: T, combine: impl Fn(T, T) -> T) {
        let blocks = self.blocks.len();
        let Some((own, _)) = self.blocks.own() else {
            return;
        };
        let chain = Chain::join::<T>(self.workspace, blocks);
        let mut total = block::share_wide(span(self.input, own, blocks)).fold(identity, &combine);
        let is_last = own == blocks - 1;
        if is_last {
            for other in block::share(0..own) {
                let (_, value) = loop {
                    if let Some(found) = chain.peek(other) {
                        break found;
                    }
                };
                total = combine(total, value);
            }
        }
        let total = block::reduce(total, combine);
        match (thread::rank(), is_last) {
            (0, true) => {
                self.total.set(0, total);
                chain.finish();
            }
            (0, false) => chain.publish(own, Covers::Own, total),
            _ => {}
        }
    }
}
