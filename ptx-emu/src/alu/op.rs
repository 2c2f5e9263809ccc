//! A decoded instruction, and the loop that applies it to a warp.

use std::fmt;
use std::sync::Arc;

use super::types::{Kind, low_mask};

/// One register of each thread of a warp.
pub type Lanes = [u64; 32];

/// An instruction that computes from its source operands alone.
///
/// Sources lie in the low end of a `u64`, and higher bits are ignored. Results are zero-extended,
/// but for `cvt` to a signed integer, whose register may be wider than its type.
#[derive(Clone)]
pub struct Op {
    sources: Box<[Kind]>,
    destinations: Box<[Kind]>,
    reads_carry: bool,
    writes_carry: bool,
    function: Arc<dyn Function>,
}

/// Each meaning gets a loop of its own, so a warp costs one indirect call.
trait Function: Send + Sync {
    fn thread(&self, sources: &[u64]) -> [u64; 2];
    fn warp(&self, sources: &[&Lanes], out: &mut Lanes, second: &mut Lanes);
}

struct Masked<F, const SOURCES: usize, const RESULTS: usize> {
    meaning: F,
    source_masks: [u64; SOURCES],
    result_mask: u64,
}

impl<F, const SOURCES: usize, const RESULTS: usize> Masked<F, SOURCES, RESULTS>
where
    F: Fn([u64; SOURCES]) -> [u64; RESULTS],
{
    #[inline(always)]
    fn call(&self, source: impl Fn(usize) -> u64) -> [u64; RESULTS] {
        let mut operands = self.source_masks;
        let mut index = 0;
        // Iterator adapters are slow in the lightly optimised builds that users test with.
        while index < SOURCES {
            operands[index] &= source(index);
            index += 1;
        }
        let mut results = (self.meaning)(operands);
        results[0] &= self.result_mask;
        results
    }
}

impl<F, const SOURCES: usize, const RESULTS: usize> Function for Masked<F, SOURCES, RESULTS>
where
    F: Fn([u64; SOURCES]) -> [u64; RESULTS] + Send + Sync,
{
    fn thread(&self, sources: &[u64]) -> [u64; 2] {
        let mut both = [0; 2];
        both[..RESULTS].copy_from_slice(&self.call(|index| sources[index]));
        both
    }

    #[inline(always)]
    fn warp(&self, sources: &[&Lanes], out: &mut Lanes, second: &mut Lanes) {
        let sources: [&Lanes; SOURCES] = first(sources);
        let mut lane = 0;
        while lane < 32 {
            let results = self.call(|index| sources[index][lane]);
            out[lane] = results[0];
            if RESULTS == 2 {
                second[lane] = results[RESULTS - 1];
            }
            lane += 1;
        }
    }
}

/// A function whose loop is compiled again for AVX2. One is made only on a processor that has that.
#[cfg(target_arch = "x86_64")]
struct Avx2<F>(F);

#[cfg(target_arch = "x86_64")]
impl<F: Function> Function for Avx2<F> {
    fn thread(&self, sources: &[u64]) -> [u64; 2] {
        self.0.thread(sources)
    }

    fn warp(&self, sources: &[&Lanes], out: &mut Lanes, second: &mut Lanes) {
        #[target_feature(enable = "avx2,fma")]
        fn warp(function: &impl Function, sources: &[&Lanes], out: &mut Lanes, second: &mut Lanes) {
            function.warp(sources, out, second);
        }
        // SAFETY: the processor has AVX2 and FMA.
        unsafe { warp(&self.0, sources, out, second) }
    }
}

// These two stand apart so that they are compiled for each length, and not for each meaning.
fn masks<const N: usize>(kinds: [Kind; N]) -> [u64; N] {
    kinds.map(|kind| low_mask(kind.bits()))
}

#[inline(always)]
fn first<'a, const N: usize>(sources: &[&'a Lanes]) -> [&'a Lanes; N] {
    *sources.first_chunk().expect("each source has a register")
}

impl Op {
    /// `meaning` gets zero-extended sources, and its result is cut to the destination's width.
    pub(super) fn new<const N: usize>(
        sources: [Kind; N],
        destination: Kind,
        meaning: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        let mask = low_mask(destination.bits());
        Self::build(sources, [destination], mask, move |operands| {
            [meaning(operands)]
        })
    }

    /// As [`Self::new`], for the instructions that kernels spend their time in. It costs a second copy
    /// of the loop, for wider vectors.
    pub(super) fn common<const N: usize>(
        sources: [Kind; N],
        destination: Kind,
        meaning: impl Fn([u64; N]) -> u64 + Copy + Send + Sync + 'static,
    ) -> Self {
        Self::common_with_results(sources, [destination], move |operands| [meaning(operands)])
    }

    pub(super) fn common_with_results<const N: usize, const RESULTS: usize>(
        sources: [Kind; N],
        destinations: [Kind; RESULTS],
        meaning: impl Fn([u64; N]) -> [u64; RESULTS] + Copy + Send + Sync + 'static,
    ) -> Self {
        let result_mask = low_mask(destinations[0].bits());
        let op = Self::build(sources, destinations, result_mask, meaning);
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
            let source_masks = masks(sources);
            let function = Arc::new(Avx2(Masked {
                meaning,
                source_masks,
                result_mask,
            }));
            return Self { function, ..op };
        }
        op
    }

    /// As [`Self::new`], but the result keeps all its 64 bits.
    pub(super) fn extending<const N: usize>(
        sources: [Kind; N],
        destination: Kind,
        meaning: impl Fn([u64; N]) -> u64 + Send + Sync + 'static,
    ) -> Self {
        Self::build(sources, [destination], u64::MAX, move |operands| {
            [meaning(operands)]
        })
    }

    /// As [`Self::new`], with a predicate as the second destination.
    pub(super) fn with_predicate<const N: usize>(
        sources: [Kind; N],
        destination: Kind,
        meaning: impl Fn([u64; N]) -> (u64, bool) + Send + Sync + 'static,
    ) -> Self {
        Self::build(
            sources,
            [destination, Kind::Pred],
            low_mask(destination.bits()),
            move |operands| {
                let (first, second) = meaning(operands);
                [first, second.into()]
            },
        )
    }

    fn build<const N: usize, const RESULTS: usize>(
        sources: [Kind; N],
        destinations: [Kind; RESULTS],
        result_mask: u64,
        meaning: impl Fn([u64; N]) -> [u64; RESULTS] + Send + Sync + 'static,
    ) -> Self {
        let function = Arc::new(Masked {
            source_masks: masks(sources),
            meaning,
            result_mask,
        });
        Self::of(&sources, &destinations, function)
    }

    fn of(sources: &[Kind], destinations: &[Kind], function: Arc<dyn Function>) -> Self {
        Self {
            sources: sources.into(),
            destinations: destinations.into(),
            reads_carry: false,
            writes_carry: false,
            function,
        }
    }

    /// Says that the last source, or the second destination, is the carry flag.
    pub(super) fn carrying(self, reads_carry: bool, writes_carry: bool) -> Self {
        Self {
            reads_carry,
            writes_carry,
            ..self
        }
    }

    /// The sources in PTX order, then the carry flag if it is read.
    pub fn sources(&self) -> &[Kind] {
        &self.sources
    }

    /// One destination, or two: the second is the `q` of `p|q`, or the carry flag.
    pub fn destinations(&self) -> &[Kind] {
        &self.destinations
    }

    /// Whether the last source is the carry flag.
    pub fn reads_carry(&self) -> bool {
        self.reads_carry
    }

    /// Whether the second destination is the carry flag.
    pub fn writes_carry(&self) -> bool {
        self.writes_carry
    }

    /// The results for one thread, from one value for each of [`Self::sources`].
    #[inline]
    pub fn apply(&self, sources: &[u64]) -> [u64; 2] {
        self.function.thread(sources)
    }

    /// The results for all 32 lanes. `second` is left alone unless there are two destinations.
    #[inline]
    pub fn apply_warp(&self, sources: &[&Lanes], out: &mut Lanes, second: &mut Lanes) {
        self.function.warp(sources, out, second);
    }
}

impl fmt::Debug for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Op({:?} -> {:?})", self.sources, self.destinations)
    }
}
