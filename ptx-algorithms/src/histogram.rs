//! How many elements fall into each bin.

use ptx_device::atomic::Ordering::Relaxed;
use ptx_device::prelude::*;
use ptx_sys::KernelParam;

use crate::tally::{ROWS, TABLE, Tally, increment};

/// A kernel's parameter that counts a buffer's elements in bins. The host gives
/// `Workspace::histogram`.
#[derive(KernelParam)]
pub struct Histogram<'a, T: KernelArg> {
    input: &'a [T],
    counts: Atomics<'a, u64>,
    /// An element for each block, from which the launcher works out the grid.
    blocks: Chunks<'a, u8, PerBlock>,
    workspace: Atomics<'a, u64>,
}

impl<T: KernelArg> Histogram<'_, T> {
    /// Sets each count to the number of elements for which `bin` gives its index. An element whose
    /// bin is past the last is not counted.
    #[inline(always)]
    pub fn run(self, bin: impl Fn(T) -> usize) {
        let (blocks, bins) = (self.blocks.len(), self.counts.len());
        let Some((own, _)) = self.blocks.own() else {
            return;
        };
        let table = shared_array![u32; TABLE];
        let Some(tally) = Tally::start(self.workspace, table, self.counts, [own, blocks]) else {
            return;
        };
        let input = tally.part(self.input);
        if bins <= ROWS as usize {
            count(input, table, 32, bin);
            tally.finish(32, 1);
        } else if bins <= TABLE {
            let columns = TABLE as u32 / (bins as u32).next_power_of_two();
            count(input, table, columns, bin);
            tally.finish(columns, 1);
        } else {
            tally.wait();
            block::share(input).for_each(|value| {
                if let Some(count) = self.counts.get(bin(value)) {
                    count.fetch_add(1, Relaxed);
                }
            });
        }
    }
}

/// Counts in every row that the table has. Those past the last bin are dropped afterwards, so a
/// byte needs no test.
#[inline(always)]
fn count<T: KernelArg>(
    input: &[T],
    table: SharedArray<'_, u32>,
    columns: u32,
    bin: impl Fn(T) -> usize,
) {
    let (rows, column) = (TABLE as u32 / columns, warp::lane() & (columns - 1));
    block::share_wide(input).fold(
        (),
        #[inline(always)]
        |(), value| {
            let bin = bin(value);
            if bin < rows as usize {
                let cell = (bin as u32 * columns + column) % TABLE as u32;
                increment(table, cell);
            }
        },
    );
}
