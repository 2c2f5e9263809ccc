//! The launch of the kernel for an A of few rows.

use anyhow::Result;
use gemm_kernels::thin::{BLOCKS, COLUMNS, Storage, THREADS};
use ptx_host::Launch;
use ptx_sys::Bf16;

use crate::product::Plan;
use crate::{Kernels, Matrix};

/// A plan for these matrices, if A is thin enough.
pub(crate) fn plan<'a>(
    kernels: &'a Kernels,
    [a, b, c]: [&Matrix<Bf16>; 3],
) -> Result<Option<Plan<'a>>> {
    macro_rules! instance {
        ($kernel:ident<$rows:literal, $k:literal, $stages:literal>) => {{
            let blocks = b.shape[0].div_ceil(COLUMNS) as u32 * BLOCKS;
            let launch = Launch::new(blocks, THREADS)
                .shared_bytes(size_of::<Storage<$rows, $k, $stages>>() as u32);
            let steps = (a.shape[1] as u32).div_ceil($k * BLOCKS);
            let (a, b, c) = (a.map()?, b.map()?, c.map()?);
            // SAFETY: the kernel waits for the one before it. Its maps are of the matrices that the
            // launch was made for, which are freed in stream order.
            Some(Box::new(move || unsafe {
                kernels.$kernel(launch.early(), a, b, c, steps)
            }))
        }};
    }
    Ok(match a.shape[0] {
        ..=16 => instance!(thin_16<16, 128, 6>),
        17..=128 => instance!(thin_128<128, 64, 7>),
        _ => None,
    })
}
