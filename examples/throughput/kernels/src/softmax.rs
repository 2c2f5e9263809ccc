//! The softmax of each row, which is read once: it waits in the registers of a warp, a block or a cluster.

use core::array::from_fn;
use core::f32::consts::LOG2_E;
use core::hint;

use ptx_device::{Mbarrier, block, cluster, thread, warp};
use ptx_sys::{Bf16, Bf16x2, Shared, kernel, ptx, shared};

use crate::Bf16x8;

/// The vectors that a thread holds.
pub const VECTORS: usize = 4;

/// The most warps that share a row.
pub const MOST_WARPS: u32 = 128;

/// Some numbers' greatest, and the sum of their weights relative to it.
type Summary = [f32; 2];

/// A row has `width` vectors.
///
/// # Safety
/// A block is either `[32, rows]`, for a row in each warp, or whole warps along `x`, for a row in each
/// cluster. Those have a thread at least for each [`VECTORS`] of a row, in at most [`MOST_WARPS`]. Grid
/// and cluster have one dimension, and `out` is as long as `matrix`.
#[kernel(max_threads = 512, contract)]
pub unsafe fn softmax(matrix: &[Bf16x8], width: u32, out: *mut Bf16x8) {
    let (size, at) = (block::size(), thread::index());
    unsafe { hint::assert_unchecked(block::threads().is_multiple_of(warp::SIZE)) };
    let exchange = unsafe { Exchange::start() };
    let start = (cluster::index().x * size.y + at.y) as usize * width as usize;
    let Some(row) = matrix.get(start..start + width as usize) else {
        return;
    };
    let first = cluster::block_rank() * size.x * VECTORS as u32 + at.x;
    let columns: [usize; VECTORS] = from_fn(|i| (first + i as u32 * size.x) as usize);
    let nothing = Bf16x8([Bf16x2::new(Bf16::NEG_INFINITY, Bf16::NEG_INFINITY); 4]);
    let own = columns.map(|column| row.get(column).copied().unwrap_or(nothing));

    let pairs = own.map(|Bf16x8([a, b, c, d])| a.max(b).max(c.max(d)));
    let [low, high] = pairs.into_iter().fold(pairs[0], Bf16x2::max).to_f32s();
    // A finite peak gives no weight to a part of a row that is all −∞.
    let peak = warp::max(low.max(high).max(f32::MIN));
    let totals = own.map(|vector| {
        vector
            .to_f32s()
            .map(|x| weight(x, peak))
            .iter()
            .sum::<f32>()
    });
    let [peak, total] = unsafe { exchange.combine([peak, warp::sum(totals.iter().sum::<f32>())]) };

    let shift = -ptx!("lg2.approx.ftz.f32", total);
    for (column, vector) in columns.into_iter().zip(own) {
        if column < row.len() {
            let y = afresh(vector).map(|x| exp2((x - peak) * LOG2_E + shift));
            unsafe { *out.add(start + column) = Bf16x8::from_f32s(y) };
        }
    }
}

/// The numbers, by other instructions than `to_f32s` takes. The compilers would keep its results,
/// which need twice the registers.
#[inline(always)]
fn afresh(vector: Bf16x8) -> [f32; 8] {
    from_fn(|i| {
        let (pair, selector) = (vector.0[i / 2].to_bits(), [0x1044, 0x3244][i % 2]);
        f32::from_bits(ptx!("prmt.b32", pair, 0u32, selector))
    })
}

#[inline(always)]
fn weight(x: f32, peak: f32) -> f32 {
    exp2((x - peak) * LOG2_E)
}

/// One instruction, and far more accurate than bf16.
#[inline(always)]
fn exp2(x: f32) -> f32 {
    ptx!("ex2.approx.ftz.f32", x)
}

/// How the warps of a row tell each other their summaries. All their threads run each call.
///
/// Each warp stores its own in every block, and the bytes complete on that block's barrier. A barrier of
/// the cluster would cost a fence across the GPU.
struct Exchange {
    slots: Shared<[Summary; MOST_WARPS as usize]>,
    full: Mbarrier,
    warps: u32,
}

impl Exchange {
    #[inline(always)]
    unsafe fn start() -> Self {
        let exchange = Exchange {
            slots: shared!([Summary; MOST_WARPS as usize], align = 8),
            full: Mbarrier::new(shared!(u64)),
            warps: cluster::blocks() * block::size().x / warp::SIZE,
        };
        if cluster::blocks() > 1 {
            unsafe {
                if thread::index().x == 0 {
                    exchange.full.init(1);
                    (exchange.full).arrive_expecting(exchange.warps * size_of::<Summary>() as u32);
                    Mbarrier::publish();
                }
                ptx!("barrier.cluster.arrive.relaxed");
            }
        }
        exchange
    }

    /// The summary of the row, from that of the caller's warp.
    #[inline(always)]
    unsafe fn combine(self, own: Summary) -> Summary {
        if self.warps == 1 {
            return own;
        }
        let lane = thread::index().x % warp::SIZE;
        let index = (cluster::block_rank() * block::size().x + thread::index().x) / warp::SIZE;
        let slot = self.slots.element(index as usize);
        unsafe {
            if cluster::blocks() > 1 {
                cluster::wait();
                if lane < cluster::blocks() {
                    let (slot, full) = (
                        cluster::map(slot, lane),
                        cluster::map(self.full.address(), lane),
                    );
                    ptx!(
                        "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.f32",
                        slot,
                        own,
                        full
                    );
                }
                self.full.wait(0);
            } else {
                if lane == 0 {
                    slot.write(own);
                }
                block::sync();
            }
        }
        let parts: [Summary; (MOST_WARPS / warp::SIZE) as usize] =
            from_fn(|i| match i as u32 * warp::SIZE + lane {
                index if index < self.warps => unsafe { self.slots.element(index as usize).read() },
                _ => [f32::MIN, 0.0],
            });
        let peak = warp::max(
            parts
                .iter()
                .fold(f32::MIN, |most, [peak, _]| most.max(*peak)),
        );
        let total: f32 = parts
            .iter()
            .map(|[own, total]| total * weight(*own, peak))
            .sum();
        [peak, warp::sum(total)]
    }
}
