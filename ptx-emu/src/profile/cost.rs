//! What one request costs on an H100. Recorded counts of Nsight Compute hold both models.

use crate::alu::Lanes;
use crate::lanes::lanes;

pub const SECTOR_BYTES: u64 = 32;
pub const BANKS: usize = 32;
pub const BANK_BYTES: u64 = 4;

/// The lanes of `mask` access `size` bytes each, which are aligned to that.
pub struct Request<'a> {
    pub addresses: &'a Lanes,
    pub mask: u32,
    pub size: usize,
    /// Whether it is a load that lanes may share, which `ldmatrix` is not.
    pub broadcasts: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub actual: u32,
    pub ideal: u32,
}

/// Puts the different addresses of `mask`'s lanes, in units of `1 << shift` bytes, in order.
#[inline]
fn distinct<'a>(
    addresses: &Lanes,
    mask: u32,
    shift: u32,
    room: &'a mut Lanes,
) -> impl Iterator<Item = u64> + 'a {
    let room = &mut room[..mask.count_ones() as usize];
    room.iter_mut()
        .zip(lanes(mask))
        .for_each(|(to, lane)| *to = addresses[lane] >> shift);
    if !room.is_sorted() {
        room.sort_unstable();
    }
    room.chunk_by(|a, b| a == b).map(|same| same[0])
}

impl Request<'_> {
    pub fn distinct_addresses(&self) -> u32 {
        distinct(self.addresses, self.mask, 0, &mut [0; 32]).count() as u32
    }

    pub fn sectors(&self) -> Cost {
        let (mut elements, mut actual, mut last) = (0, 0, None);
        for address in distinct(self.addresses, self.mask, 0, &mut [0; 32]) {
            elements += 1;
            actual += u32::from(last.replace(address / SECTOR_BYTES) != last);
        }
        Cost {
            actual,
            ideal: (elements * self.size as u32).div_ceil(SECTOR_BYTES as u32),
        }
    }

    /// A wavefront serves at most 128 bytes' worth of neighbouring lanes, and one word of each bank.
    /// A load serves twice as many lanes if they pair up, each with its neighbour or the next but one.
    pub fn wavefronts(&self) -> Cost {
        let pairs_up = |distance: usize| {
            let is_alone = |lane: usize| self.mask >> (lane ^ distance) & 1 == 0;
            lanes(self.mask).all(|lane| {
                is_alone(lane) || self.addresses[lane] == self.addresses[lane ^ distance]
            })
        };
        let words = self.size.div_ceil(BANK_BYTES as usize);
        let is_doubled = words > 1 && self.broadcasts && (pairs_up(1) || pairs_up(2));
        let width = (BANKS / words) << u32::from(is_doubled);
        let mut cost = Cost::default();
        for first in (0..32).step_by(width) {
            let (group, mut depths) = (self.mask & u32::MAX >> (32 - width) << first, [0; BANKS]);
            // An aligned element's other words conflict just where its first does.
            distinct(self.addresses, group, 2, &mut [0; 32])
                .for_each(|word| depths[word as usize % BANKS] += 1);
            cost.actual += depths.into_iter().max().unwrap_or(0);
            cost.ideal += u32::from(group != 0);
        }
        cost
    }
}
