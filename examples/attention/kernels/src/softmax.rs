//! A softmax over rows that arrive a step at a time.

use core::f32::consts::LOG2_E;

use ptx_device::{Float, Fragment, warp};
use ptx_sys::ptx;

use crate::KEYS;

type Scores = Fragment<f32, KEYS>;

/// What a thread knows so far of its two rows.
pub struct Softmax {
    /// Turns a score into a power of two.
    scale: f32,
    /// Each row's greatest power, which weights are relative to, so that none overflows.
    peaks: [f32; 2],
    /// The sum of this thread's own weights in each row.
    totals: [f32; 2],
}

impl Softmax {
    #[inline(always)]
    pub fn new(scale: f32) -> Self {
        Softmax {
            scale: scale * LOG2_E,
            peaks: [f32::NEG_INFINITY; 2],
            totals: [0.0; 2],
        }
    }

    /// Turns `scores` into weights. Where they raise a row's peak, all that was summed with earlier
    /// weights has to shrink, and this gives each row's factor.
    ///
    /// # Safety
    /// The whole warp runs this call.
    #[inline(always)]
    pub unsafe fn weigh(&mut self, scores: &mut Scores) -> [f32; 2] {
        let greatest = scores.reduce_rows(f32::max);
        let peaks = [0, 1].map(|row| self.peaks[row].max(greatest[row] * self.scale));
        let shrink = [0, 1].map(|row| exp2(self.peaks[row] - peaks[row]));
        scores.for_each_by_row(peaks, |score, peak| {
            *score = exp2(Float::mul_add(*score, self.scale, -*peak));
        });
        let earlier = [0, 1].map(|row| self.totals[row] * shrink[row]);
        self.totals = scores.for_each_by_row(earlier, |weight, total| *total += *weight);
        self.peaks = peaks;
        shrink
    }

    /// One over the sum of each row's weights.
    ///
    /// # Safety
    /// The whole warp runs this call.
    #[inline(always)]
    pub unsafe fn normalisers(&self) -> [f32; 2] {
        let [upper, lower] = self.totals;
        let whole = |own| warp::reduce_groups::<4, f32>(own, |a, b| a + b);
        [whole(upper), whole(lower)].map(|total| ptx!("rcp.approx.ftz.f32", total))
    }
}

/// Gives no weight to any but the first `keys(row)` columns of each row.
#[inline(always)]
pub fn mask(scores: &mut Scores, keys: impl Fn(u32) -> u32) {
    // Counted from the thread's first column, each element's is a constant.
    let limits = [0, 2].map(|index| {
        let [row, column] = Scores::position(index);
        keys(row) as i32 - column as i32
    });
    scores.for_each(|index, score| {
        if (index / 4 * 8 + index % 2) as i32 >= limits[index / 2 % 2] {
            *score = f32::NEG_INFINITY;
        }
    });
}

/// One instruction, and far more accurate than the 16 bits that a weight is rounded to.
#[inline(always)]
fn exp2(x: f32) -> f32 {
    ptx!("ex2.approx.ftz.f32", x)
}
