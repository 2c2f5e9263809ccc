//! Shared memory and a barrier: the kernel that `docs/guide/tutorial.md` ends with.

use ptx_device::prelude::*;

/// Reverses each run of 64 values. The last run may be shorter.
#[kernel(threads = 64)]
pub fn reverse(values: Chunks<'_, u32, PerBlock, 64>) {
    let Some((_, mut own)) = values.own() else {
        return;
    };
    let (run, last) = (shared_array![u32; 64], own.len() - 1);
    for (i, value) in &mut own {
        run.set(i, *value);
    }
    block::sync();
    for (i, value) in own {
        *value = run.at(last - i);
    }
}
