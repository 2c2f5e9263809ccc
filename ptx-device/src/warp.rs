//! What the threads of a warp do together.
//!
//! Every lane of the warp should run a collective, at the same call. If some branch around it or
//! have exited, the kernel may hang or compute with unspecified values, but it stays memory-safe,
//! and the emulator reports it. The last warp of a block may have fewer than 32 lanes. For a subset
//! of lanes, use `ptx!` with a mask.

// Each `unsafe` below runs a `.sync` instruction with a mask of all lanes. PTX asks only that the
// mask has the caller, and makes it wait for the other lanes that have not exited.

use core::hint;

use ptx_sys::{DeviceCopy, KernelArg, ptx, select, target_supports};

use crate::bits::Words;
use crate::dim::block_threads;
use crate::share::{Share, Wide};
use crate::thread;

/// The threads of a whole warp.
#[doc(alias = "warpSize")]
pub const SIZE: u32 = 32;

const ALL: u32 = u32::MAX;

/// The calling thread's number in its warp.
#[inline(always)]
pub fn lane() -> u32 {
    let lane = ptx!("%laneid");
    // SAFETY: a warp has 32 lanes. Knowing so, the optimiser simplifies addresses made from it.
    unsafe { hint::assert_unchecked(lane < SIZE) };
    lane
}

/// The warp's number in its block.
#[inline(always)]
pub fn index() -> u32 {
    thread::rank() / SIZE
}

/// How many lanes the warp has: 32, unless it is the last of a block that 32 does not divide.
#[inline(always)]
pub fn lanes() -> u32 {
    match block_threads() % SIZE {
        0 => SIZE,
        _ => (block_threads() - index() * SIZE).min(SIZE),
    }
}

/// The calling thread's [share](Share) of some work that the warp does together.
#[inline(always)]
#[track_caller]
pub fn share<W: Share>(work: W) -> W::Own {
    work.share((thread::rank() % SIZE) as usize, lanes() as usize)
}

/// The calling thread's share of a slice, which the warp loads 16 bytes at a time.
#[inline(always)]
pub fn share_wide<T: DeviceCopy>(slice: &[T]) -> Wide<'_, T> {
    Wide::new(slice, (thread::rank() % SIZE) as usize, lanes() as usize)
}

/// Waits for the warp, and orders its memory accesses.
#[doc(alias = "__syncwarp")]
#[inline(always)]
pub fn sync() {
    unsafe { ptx!("bar.warp.sync", ALL) }
}

/// Is true in exactly one lane, the same one each time.
#[inline(always)]
pub fn elect() -> bool {
    select! {
        target_supports!("sm_90") => unsafe { ptx!("elect.sync _|p", ALL) },
        _ => lane() == 0,
    }
}

/// Whether `condition` holds in every lane.
#[doc(alias = "__all_sync")]
#[inline(always)]
pub fn all(condition: bool) -> bool {
    unsafe { ptx!("vote.sync.all.pred", condition, ALL) }
}

/// Whether `condition` holds in any lane.
#[doc(alias = "__any_sync")]
#[inline(always)]
pub fn any(condition: bool) -> bool {
    unsafe { ptx!("vote.sync.any.pred", condition, ALL) }
}

/// A bit for each lane in which `condition` holds.
#[doc(alias = "__ballot_sync")]
#[inline(always)]
pub fn ballot(condition: bool) -> u32 {
    unsafe { ptx!("vote.sync.ballot.b32", condition, ALL) }
}

/// The `value` of lane `from`, modulo 32. It is unspecified if the warp lacks that lane.
#[doc(alias = "__shfl_sync")]
#[inline(always)]
pub fn shuffle<T: KernelArg>(value: T, from: u32) -> T {
    map_words(value, |word| unsafe {
        ptx!("shfl.sync.idx.b32", word, from, 31, ALL)
    })
}

/// The `value` of lane `from`, which all lanes agree on. It is a [`shuffle`].
#[inline(always)]
pub fn broadcast<T: KernelArg>(value: T, from: u32) -> T {
    shuffle(value, from)
}

/// The `value` of the lane `distance` below, or the caller's own if there is none.
#[doc(alias = "__shfl_up_sync")]
#[inline(always)]
pub fn shuffle_up<T: KernelArg>(value: T, distance: u32) -> T {
    let distance = within_warp(distance);
    map_words(value, |word| unsafe {
        ptx!("shfl.sync.up.b32", word, distance, 0, ALL)
    })
}

/// The `value` of the lane `distance` above, or the caller's own if there is none.
#[doc(alias = "__shfl_down_sync")]
#[inline(always)]
pub fn shuffle_down<T: KernelArg>(value: T, distance: u32) -> T {
    let (distance, last) = (within_warp(distance), lanes() - 1);
    map_words(value, |word| unsafe {
        ptx!("shfl.sync.down.b32", word, distance, last, ALL)
    })
}

/// The `value` of the lane whose number differs in the bits of `mask`, or the caller's own if there
/// is none.
#[doc(alias = "__shfl_xor_sync")]
#[inline(always)]
pub fn shuffle_xor<T: KernelArg>(value: T, mask: u32) -> T {
    let (mask, last) = (within_warp(mask), lanes() - 1);
    map_words(value, |word| unsafe {
        ptx!("shfl.sync.bfly.b32", word, mask, last, ALL)
    })
}

/// `shfl` reads only five bits of a distance, and so would take 33 for 1.
#[inline(always)]
fn within_warp(distance: u32) -> u32 {
    if distance < SIZE { distance } else { 0 }
}

/// Combines every lane's `value`, and gives each the result. `combine` is associative and
/// commutative.
#[inline(always)]
pub fn reduce<T: KernelArg>(value: T, combine: impl Fn(T, T) -> T) -> T {
    reduce_groups::<SIZE, T>(value, combine)
}

/// [`reduce`] within each run of `LANES` lanes, such as the four that hold a row of a fragment.
#[inline(always)]
pub fn reduce_groups<const LANES: u32, T: KernelArg>(
    mut value: T,
    combine: impl Fn(T, T) -> T,
) -> T {
    const {
        assert!(
            LANES.is_power_of_two() && LANES <= SIZE,
            "`LANES` must divide 32"
        )
    };
    if !block_threads().is_multiple_of(LANES) {
        return reduce_ragged_groups::<LANES, T>(value, combine);
    }
    for step in (0..LANES.ilog2()).rev() {
        let exchange = |word| unsafe { ptx!("shfl.sync.bfly.b32", word, 1 << step, 31, ALL) };
        value = combine(value, map_words(value, exchange));
    }
    value
}

/// For a block whose last group lacks lanes. Only each group's first lane is sure to see all the
/// others, so it hands the result round. A kernel that fixes `threads` to whole groups drops this.
#[inline(always)]
fn reduce_ragged_groups<const LANES: u32, T: KernelArg>(
    mut value: T,
    combine: impl Fn(T, T) -> T,
) -> T {
    let (first, mut distance) = (lane() / LANES * LANES, 1);
    while distance < LANES.min(block_threads()) {
        let other = shuffle_down(value, distance);
        if lane() + distance < lanes().min(first + LANES) {
            value = combine(value, other);
        }
        distance *= 2;
    }
    shuffle(value, first)
}

/// The sum over the warp, which wraps for integers.
#[inline(always)]
pub fn sum<T: Number>(value: T) -> T {
    value.warp_sum()
}

/// The least value in the warp. A NaN counts only if all are.
#[inline(always)]
pub fn min<T: Number>(value: T) -> T {
    value.warp_min()
}

/// The greatest value in the warp. A NaN counts only if all are.
#[inline(always)]
pub fn max<T: Number>(value: T) -> T {
    value.warp_max()
}

/// Combines the values of the lanes up to the caller's, in order. `combine` is associative.
#[inline(always)]
pub fn inclusive_scan<T: KernelArg>(value: T, combine: impl Fn(T, T) -> T) -> T {
    let mut total = value;
    for step in 0..SIZE.ilog2() {
        let mut exists = false;
        let earlier = map_words(total, |mut word| {
            (word, exists) = unsafe { ptx!("shfl.sync.up.b32|p", word, 1 << step, 0, ALL) };
            word
        });
        if exists {
            total = combine(earlier, total);
        }
    }
    total
}

/// Combines the values of the lanes before the caller's, in order. Lane 0 gets `identity`.
#[inline(always)]
pub fn exclusive_scan<T: KernelArg>(value: T, identity: T, combine: impl Fn(T, T) -> T) -> T {
    let earlier = shuffle_up(inclusive_scan(value, combine), 1);
    if lane() == 0 { identity } else { earlier }
}

/// Passes each 32 bits of `value` through `exchange`. Whatever comes back, the result is valid.
#[inline(always)]
fn map_words<T: KernelArg>(value: T, mut exchange: impl FnMut(u32) -> u32) -> T {
    let mut bits = Words::of(value);
    for word in bits.words() {
        *word = exchange(*word);
    }
    bits.value()
}

/// A type that [`sum`], [`min`] and [`max`] take. From `sm_80` on, they need no shuffle for 32-bit
/// integers, nor do `min` and `max` for `f32`.
pub trait Number: sealed::Number {}

mod sealed {
    pub trait Number: ptx_sys::KernelArg {
        fn plus(self, other: Self) -> Self;
        fn least(self, other: Self) -> Self;
        fn greatest(self, other: Self) -> Self;
        fn warp_sum(self) -> Self;
        fn warp_min(self) -> Self;
        fn warp_max(self) -> Self;
    }
}

macro_rules! numbers {
    ($($ty:ident: $add:expr, [$($sum:expr)?], [$($min:expr)?], [$($max:expr)?];)*) => {$(
        impl Number for $ty {}

        impl sealed::Number for $ty {
            numbers!(@one plus warp_sum $add $(, $sum)?);
            numbers!(@one least warp_min <$ty>::min $(, $min)?);
            numbers!(@one greatest warp_max <$ty>::max $(, $max)?);
        }
    )*};
    (@one $pair:ident $warp:ident $combine:expr $(, $from_sm_80:expr)?) => {
        #[inline(always)]
        fn $pair(self, other: Self) -> Self {
            $combine(self, other)
        }

        #[inline(always)]
        fn $warp(self) -> Self {
            select! {
                $(target_supports!("sm_80") => { $from_sm_80(self) },)?
                _ => reduce(self, Self::$pair),
            }
        }
    };
}

macro_rules! redux {
    ($operation:literal) => {
        |value| unsafe { ptx!(concat!("redux.sync.", $operation), value, ALL) }
    };
}

numbers! {
    u32: u32::wrapping_add, [redux!("add.u32")], [redux!("min.u32")], [redux!("max.u32")];
    i32: i32::wrapping_add, [redux!("add.s32")], [redux!("min.s32")], [redux!("max.s32")];
    u64: u64::wrapping_add, [], [], [];
    i64: i64::wrapping_add, [], [], [];
    usize: usize::wrapping_add, [], [], [];
    f32: core::ops::Add::add, [], [|x| by_order(x, i32::MAX, min)], [|x| by_order(x, i32::MIN, max)];
    f64: core::ops::Add::add, [], [], [];
}

/// Picks among floats as among integers of the same order. A NaN stands as `loser`, which is a NaN
/// again on the way back.
#[inline(always)]
fn by_order(value: f32, loser: i32, pick: impl Fn(i32) -> i32) -> f32 {
    let mirror = |bits: i32| bits ^ (bits >> 31 & i32::MAX);
    let key = if value.is_nan() {
        loser
    } else {
        mirror(value.to_bits() as i32)
    };
    f32::from_bits(mirror(pick(key)) as u32)
}
