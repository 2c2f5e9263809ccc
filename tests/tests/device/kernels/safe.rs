//! Kernels with no `unsafe`.
#![forbid(unsafe_code)]

use ptx_device::atomic::{Atomics, Ordering::*};
use ptx_device::{Float, Output, block, cluster, grid, thread, warp};
use ptx_sys::kernel;

#[kernel]
pub fn add_twice(x: &[u32], mut y: Output<'_, u32>) {
    for (i, y) in &mut y {
        *y += x[i];
    }
    for (i, y) in y {
        *y += x[i];
    }
}

#[kernel]
pub fn indices(out: Output<'_, [u32; 24]>) {
    let [a, b, c, d, e, f] = [
        thread::index(),
        block::index(),
        cluster::index(),
        cluster::block_index(),
        cluster::count(),
        cluster::size(),
    ];
    for (_, out) in out {
        *out = [
            a.x, a.y, a.z, b.x, b.y, b.z, c.x, c.y, c.z, d.x, d.y, d.z, e.x, e.y, e.z, f.x, f.y, f.z,
            thread::rank(), warp::index(), warp::lane(),
            cluster::block_rank(), cluster::blocks(), grid::threads() as u32,
        ];
    }
}

#[kernel]
pub fn histogram(values: &[u32], counts: Atomics<'_, u32>) {
    if let Some(&value) = values.get(grid::thread_rank()) {
        counts.at(value as usize).fetch_add(1, Relaxed);
    }
}

macro_rules! integer_updates {
    ($($name:ident $ty:ty),*) => {$(
        #[kernel]
        pub fn $name(cells: Atomics<'_, $ty>) {
            let rank = grid::thread_rank() as $ty;
            cells.at(0).fetch_add(rank, Relaxed);
            cells.at(1).fetch_sub(rank, Acquire);
            cells.at(2).fetch_min(rank.wrapping_sub(5), Release);
            cells.at(3).fetch_max(rank.wrapping_sub(5), AcqRel);
            cells.at(4).fetch_and(!(1 << (rank % 3)), SeqCst);
            cells.at(5).fetch_or(1 << (rank % 5), Relaxed);
            cells.at(6).fetch_xor(rank * rank, Relaxed);
            // Each value that is swapped in comes out once, but for the last.
            cells.at(7).fetch_add(cells.at(8).swap(7, Relaxed), Relaxed);
            let mut seen = cells.at(9).load(Relaxed);
            while let Err(found) = cells.at(9).compare_exchange(seen, seen + 3, Relaxed) {
                seen = found;
            }
            cells.at(10).store(11, Release);
        }
    )*};
}

integer_updates!(update_u32 u32, update_i32 i32, update_u64 u64, update_i64 i64);

#[kernel]
pub fn update_floats(single: Atomics<'_, f32>, double: Atomics<'_, f64>) {
    single.at(0).fetch_add(0.5, Relaxed);
    double.at(0).fetch_add(0.25, Relaxed);
}

#[kernel]
pub fn add_each(terms: &[f32], sums: Atomics<'_, f32>) {
    for i in grid::share(0..terms.len()) {
        sums.at(i).fetch_add(terms[i], Relaxed);
    }
}

macro_rules! float_methods {
    ($($name:ident $ty:ty),*) => {$(
        #[kernel]
        pub fn $name(inputs: &[$ty], out: Output<'_, [$ty; 38]>) {
            for (i, out) in out {
                let x = inputs[i];
                let (sine, cosine) = x.sin_cos();
                let (big, small) = (x.abs() + 1.0, x / 4.0);
                *out = [
                    x.mul_add(x, -(x * x)), big.sqrt(), x.floor(), x.ceil(), x.trunc(),
                    x.round_ties_even(), x.fract(), x.round(), big.rsqrt(), x.cbrt(), x.hypot(2.0),
                    big.powf(x), x.powi(-3), x.exp(), x.exp2(), x.exp_m1(), big.ln(), big.ln_1p(),
                    big.log(3.0), big.log2(), big.log10(), x.sin(), x.cos(), sine, cosine, x.tan(),
                    small.asin(), small.acos(), x.atan(), x.atan2(2.0), x.sinh(), x.cosh(), x.tanh(),
                    x.asinh(), big.acosh(), small.atanh(), Float::erf(x), Float::erfc(x),
                ];
            }
        }
    )*};
}

float_methods!(methods_f32 f32, methods_f64 f64);
