//! The launches of a sort, and the buffers between its passes.

extern crate std;

use std::any::{Any, TypeId};
use std::boxed::Box;
use std::collections::hash_map::{Entry, HashMap};
use std::format;

use ptx_host::{Buffer, Device, Error, KernelArg, Result, ViewMut};

use super::{Scratch, Workspace, expect_length, grow};
use crate::chain::{THREADS, words};
use crate::sort::{DIGITS, FEW_ITEMS, SortArgs, SortPairsArgs, items, statuses};
use crate::tally::TABLE;

/// The argument for one launch of a [`Sort`](crate::Sort).
pub type SortStep<'a, T> = SortArgs<
    &'a Buffer<T>,
    ViewMut<'a, T>,
    usize,
    usize,
    ViewMut<'a, u8>,
    &'a mut Buffer<u64>,
    &'a mut Buffer<u64>,
    ViewMut<'a, u64>,
    u32,
    u32,
    usize,
>;

/// The argument for one launch of a [`SortPairs`](crate::SortPairs).
pub type SortPairsStep<'a, T, V> =
    SortPairsArgs<SortStep<'a, T>, &'a Buffer<V>, ViewMut<'a, V>, usize>;

/// The bits of the widest key.
const MOST_BITS: u32 = 64;

/// What a pass needs of shared memory beside its tile, at the most.
const OTHER_SHARED_BYTES: usize = 12 << 10;

impl Workspace {
    /// Sorts `input` into `output`, which is as long, by the low `bits` of each key.
    ///
    /// `launch` launches a kernel that takes a [`Sort`](crate::Sort). It is called once, and once
    /// more for each 8 bits. Signed, float and reversed keys need all their bits.
    pub fn sort<'a, T: KernelArg + Send + Sync>(
        &mut self,
        input: &'a Buffer<T>,
        output: impl Into<ViewMut<'a, T>>,
        bits: u32,
        mut launch: impl FnMut(SortStep<'_, T>) -> Result<()>,
    ) -> Result<()> {
        let (output, passes) = (output.into(), passes(bits)?);
        expect_length("output", &output, input.len())?;
        let device = self.scratch.words.device();
        let mut keys = self.spare_keys.route(device, input, output, passes)?;
        (0..=passes).try_for_each(|step| {
            launch(self.scratch.sort_step::<T, ()>(keys.at(step), step, bits)?)
        })
    }

    /// As [`sort`](Self::sort), for a [`SortPairs`](crate::SortPairs). All four buffers are as long.
    pub fn sort_pairs<'a, T: KernelArg + Send + Sync, V: KernelArg + Send + Sync>(
        &mut self,
        (keys, values): (&'a Buffer<T>, &'a Buffer<V>),
        (sorted_keys, sorted_values): (impl Into<ViewMut<'a, T>>, impl Into<ViewMut<'a, V>>),
        bits: u32,
        mut launch: impl FnMut(SortPairsStep<'_, T, V>) -> Result<()>,
    ) -> Result<()> {
        let (sorted_keys, sorted_values) = (sorted_keys.into(), sorted_values.into());
        expect_length("values", values, keys.len())?;
        expect_length("sorted_keys", &sorted_keys, keys.len())?;
        expect_length("sorted_values", &sorted_values, keys.len())?;
        let (device, passes) = (self.scratch.words.device(), passes(bits)?);
        let mut keys = self.spare_keys.route(device, keys, sorted_keys, passes)?;
        let mut values = (self.spare_values).route(device, values, sorted_values, passes)?;
        (0..=passes).try_for_each(|step| {
            let keys = self.scratch.sort_step::<T, V>(keys.at(step), step, bits)?;
            let ((input, output), tile) = (values.at(step), keys.tile);
            launch(SortPairsArgs {
                keys,
                input,
                output,
                tile,
            })
        })
    }
}

/// With no bits, one pass copies the input.
fn passes(bits: u32) -> Result<u32> {
    match bits {
        ..=MOST_BITS => Ok(bits.div_ceil(8).max(1)),
        _ => Err(Error::Invalid(format!(
            "`bits` is {bits}, and no key has more than {MOST_BITS}"
        ))),
    }
}

impl Scratch {
    /// The elements of a tile: short if there are few, or if shared memory is small.
    fn sort_tile<T, V>(&self, length: usize) -> usize {
        let [long, short] = [items::<T, V>(), items::<T, V>().min(FEW_ITEMS)].map(|n| n * THREADS);
        let fits =
            long * (size_of::<T>() + size_of::<V>()) + OTHER_SHARED_BYTES <= self.shared_bytes;
        // Of larger elements a multiprocessor holds only two long tiles, so a last wave counts for more.
        let least = if size_of::<T>() + size_of::<V>() > 4 {
            4 * long
        } else {
            2 * short
        };
        if fits && length > self.multiprocessors * least {
            long
        } else {
            short
        }
    }

    fn sort_step<'a, T: KernelArg, V>(
        &'a mut self,
        (input, output): (&'a Buffer<T>, ViewMut<'a, T>),
        step: u32,
        bits: u32,
    ) -> Result<SortStep<'a, T>> {
        let tile = self.sort_tile::<T, V>(input.len());
        let (tiles, ahead) = (input.len().div_ceil(tile), self.ahead::<(T, V)>());
        let (tile, counters, blocks) = match step {
            0 => (0, TABLE, self.tally_blocks(input)),
            _ => (tile, THREADS / 32 * DIGITS, tiles),
        };
        self.reserve(words::<u32>(self.tally_blocks(input)))?;
        Ok(SortArgs {
            input,
            output,
            tile,
            counters,
            blocks: grow(&mut self.blocks, blocks)?,
            workspace: &mut self.words,
            counts: &mut self.counts,
            statuses: grow(&mut self.statuses, statuses(tiles))?,
            step,
            bits,
            ahead,
        })
    }
}

/// The length of a sort's counts.
pub(super) const COUNTS: usize = DIGITS * MOST_BITS as usize / 8;

/// A buffer for each type of element that has been sorted.
#[derive(Default)]
pub(super) struct Spares(HashMap<TypeId, Box<dyn Any + Send + Sync>>);

impl Spares {
    fn route<'a, T: KernelArg + Send + Sync>(
        &'a mut self,
        device: &Device,
        input: &'a Buffer<T>,
        output: ViewMut<'a, T>,
        passes: u32,
    ) -> Result<Route<'a, T>> {
        let spare = match self.0.entry(TypeId::of::<T>()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Box::new(device.zeros::<T>(0)?)),
        };
        let spare = spare.downcast_mut().expect("it is filed under its type");
        Ok(Route {
            input,
            output,
            spare: grow(spare, if passes > 1 { input.len() } else { 0 })?,
            passes,
        })
    }
}

/// Passes write the output and the spare in turn, so that the last writes the output.
struct Route<'a, T> {
    input: &'a Buffer<T>,
    output: ViewMut<'a, T>,
    spare: ViewMut<'a, T>,
    passes: u32,
}

impl<T> Route<'_, T> {
    /// What the launch of this number reads, and what it writes.
    fn at(&mut self, step: u32) -> (&Buffer<T>, ViewMut<'_, T>) {
        let (other, to) = match (self.passes - step) % 2 {
            0 => (&self.spare, &mut self.output),
            _ => (&self.output, &mut self.spare),
        };
        (if step <= 1 { self.input } else { other }, to.into())
    }
}
