//! Block scaling: each run of a row of A, and of a column of B, has a factor of its own.
//!
//! The arithmetic is that of Xie et al., "MMA-Sim" (arXiv 2511.10909).

use ptx_float::Format;

use super::dot::{Adder, Term};
use crate::alu::Lanes;
use crate::alu::modifiers::{Decoded, Modifiers};

/// How many products of 4-bit elements are summed exactly, before their scales apply.
const GROUP: usize = 16;
/// The most groups in one instruction: K is 96.
const MOST_GROUPS: usize = 6;

/// The `.kind` of a product with `.block_scale`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScaledKind {
    /// `mxf8f6f4`
    Bytes,
    /// `mxf4`
    Nibbles,
    /// `mxf4nvf4`, which also has shorter blocks and `ue4m3` scales.
    NvNibbles,
}

/// The kind, and how many stored elements share a scale.
#[derive(Clone, Copy, Debug)]
pub struct Scaling {
    pub kind: ScaledKind,
    pub block: usize,
}

impl Scaling {
    /// Claims the kind, `.block_scale` and the size of a block.
    pub(super) fn take(m: &mut Modifiers) -> Decoded<Option<Self>> {
        use ScaledKind::*;
        let Some(kind) = m.choice(&[
            ("kind::mxf8f6f4", Bytes),
            ("kind::mxf4", Nibbles),
            ("kind::mxf4nvf4", NvNibbles),
        ]) else {
            return Ok(None);
        };
        m.require(&[("block_scale", ())])?;
        let block = match kind {
            Bytes => m.choice(&[("scale_vec::1X", 32), ("block32", 32)]),
            Nibbles => m.choice(&[("scale_vec::2X", 32), ("block32", 32)]),
            NvNibbles => Some(m.require(&[
                ("scale_vec::2X", 32),
                ("block32", 32),
                ("scale_vec::4X", 16),
                ("block16", 16),
            ])?),
        };
        let block = block.unwrap_or(32);
        Ok(Some(Self { kind, block }))
    }

    pub(super) fn allows(self, scale: Format) -> bool {
        scale == Format::Ue8M0 || self.block == 16
    }

    /// `a · b + addend` in single precision. Each line has a scale for every block of `a`.
    pub(super) fn dot(self, (a, a_scales): Line, (b, b_scales): Line, addend: u64) -> u64 {
        if self.kind == ScaledKind::Bytes {
            let blocks = a
                .chunks(32)
                .zip(b.chunks(32))
                .zip(a_scales.iter().zip(b_scales));
            return blocks.fold(addend, |sum, ((a, b), (of_a, &of_b))| {
                let scale = of_a.times(of_b);
                let scaled: [Term; 32] = std::array::from_fn(|k| a[k].times(scale));
                Adder::SINGLE.dot(&scaled, b, sum)
            });
        }
        let (mut sums, mut scales) = ([Term::ZERO; MOST_GROUPS], [Term::ZERO; MOST_GROUPS]);
        for (group, (a, b)) in a.chunks(GROUP).zip(b.chunks(GROUP)).enumerate() {
            let block = group * GROUP / self.block;
            sums[group] = Term::exact_dot(a, b);
            scales[group] = a_scales[block].times(b_scales[block]);
        }
        Adder::NIBBLES.dot(&sums, &scales, addend)
    }
}

/// A row or a column, and its scales.
pub(super) type Line<'a> = (&'a [Term], &'a [Term]);

/// The scales of one factor of a warp's `mma`.
#[derive(Clone, Copy, Debug)]
pub struct Scales<'a> {
    /// Each lane's register of four scales.
    pub words: &'a Lanes,
    /// The first byte of it that counts.
    pub byte: u32,
    /// Which pair of each quad supplies A's scales, or which lane supplies B's.
    pub thread: u32,
}

impl Scales<'_> {
    /// Whether the selectors are among those allowed with `count` scales for each of `lines`.
    pub(super) fn is_valid(self, lines: usize, count: usize) -> bool {
        self.byte < 4 && self.byte.is_multiple_of(count as u32) && self.thread < 32 / lines as u32
    }

    /// `count` scales for each of `lines`, which is 16 for A and 8 for B.
    pub(super) fn gather(self, format: Format, lines: usize, count: usize) -> Vec<Term> {
        let scale = |at: usize| {
            let (line, block) = (at / count, at % count);
            let lane = line % 8 * 4 + self.thread as usize * (lines / 8) + line / 8;
            let word = self.words[lane] >> (8 * (self.byte as usize + block));
            Term::new(format, word & 0xFF)
        };
        (0..lines * count).map(scale).collect()
    }
}
