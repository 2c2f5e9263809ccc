//! The host's side: scratch memory, and the arguments of each algorithm.

extern crate std;

use std::format;

use ptx_host::{Buffer, Device, Error, KernelArg, Result, ViewMut};

use crate::chain::words;
use crate::reduce::{ReduceArgs, STEP};
use crate::scan::{ROUND, ScanArgs, Segment, SegmentedScanArgs};

/// A reduction's last block gathers the others' totals, so there should not be too many.
const MOST_BLOCKS: usize = 4096;

/// The device counts launches in 31 bits. Starting afresh after so many keeps that from wrapping.
const MOST_USES: u32 = 1 << 30;

/// Scratch memory for any number of launches, one after another, of any algorithm and type.
///
/// Each method gives the argument for a kernel, to be launched with `Launch::auto()`. The memory
/// grows as needed, to about a 500th of the largest input.
pub struct Workspace {
    words: Buffer<u64>,
    /// Nothing reads or writes it: a part of it tells a launcher how many blocks a reduction has.
    blocks: Buffer<u8>,
    uses: u32,
    /// How far ahead a scan prefetches. From a quarter of L2 on, lines leave before they are used.
    ahead_bytes: usize,
}

impl Workspace {
    /// An empty one, on `device`.
    pub fn new(device: &Device) -> Result<Self> {
        Ok(Workspace {
            words: device.zeros(0)?,
            blocks: device.zeros(MOST_BLOCKS)?,
            uses: 0,
            ahead_bytes: device.properties()?.l2_bytes as usize / 8,
        })
    }

    /// The argument for a [`Reduce`](crate::Reduce) of `input` into `total`, which has one element.
    #[allow(clippy::type_complexity)]
    pub fn reduce<'a, T: KernelArg>(
        &'a mut self,
        input: &'a Buffer<T>,
        total: impl Into<ViewMut<'a, T>>,
    ) -> Result<ReduceArgs<&'a Buffer<T>, ViewMut<'a, T>, ViewMut<'a, u8>, &'a mut Buffer<u64>>>
    {
        let (total, blocks) = (
            total.into(),
            input.len().div_ceil(STEP).clamp(1, MOST_BLOCKS),
        );
        expect_length("total", &total, 1)?;
        self.reserve(words::<T>(blocks))?;
        let (blocks, workspace) = (self.blocks.slice_mut(..blocks), &mut self.words);
        Ok(ReduceArgs {
            input,
            total,
            blocks,
            workspace,
        })
    }

    /// The argument for a [`Scan`](crate::Scan) of `input` into `output`, which is as long.
    #[allow(clippy::type_complexity)]
    pub fn scan<'a, T: KernelArg>(
        &'a mut self,
        input: &'a Buffer<T>,
        output: impl Into<ViewMut<'a, T>>,
    ) -> Result<ScanArgs<&'a Buffer<T>, ViewMut<'a, T>, &'a mut Buffer<u64>, usize>> {
        let (output, ahead) = (output.into(), self.ahead_bytes / size_of::<T>().max(1));
        expect_length("output", &output, input.len())?;
        let workspace = self.reserve(words::<T>(input.len().div_ceil(ROUND)))?;
        Ok(ScanArgs {
            input,
            output,
            workspace,
            ahead,
        })
    }

    /// The argument for a [`SegmentedScan`](crate::SegmentedScan). All three buffers are as long.
    #[allow(clippy::type_complexity)]
    pub fn segmented_scan<'a, T: KernelArg>(
        &'a mut self,
        input: &'a Buffer<T>,
        heads: &'a Buffer<bool>,
        output: impl Into<ViewMut<'a, T>>,
    ) -> Result<
        SegmentedScanArgs<
            &'a Buffer<T>,
            &'a Buffer<bool>,
            ViewMut<'a, T>,
            &'a mut Buffer<u64>,
            usize,
        >,
    > {
        let (output, ahead) = (output.into(), self.ahead_bytes / size_of::<T>().max(1));
        expect_length("heads", heads, input.len())?;
        expect_length("output", &output, input.len())?;
        let workspace = self.reserve(words::<Segment<T>>(input.len().div_ceil(ROUND)))?;
        Ok(SegmentedScanArgs {
            input,
            heads,
            output,
            workspace,
            ahead,
        })
    }

    fn reserve(&mut self, length: usize) -> Result<&mut Buffer<u64>> {
        if length > self.words.len() || self.uses == MOST_USES {
            (self.words, self.uses) = (self.words.device().zeros(length)?, 0);
        }
        self.uses += 1;
        Ok(&mut self.words)
    }
}

fn expect_length<T>(name: &str, buffer: &Buffer<T>, length: usize) -> Result<()> {
    match buffer.len() {
        found if found == length => Ok(()),
        found => Err(Error::Invalid(format!(
            "`{name}` has {found} elements, and must have {length}"
        ))),
    }
}
