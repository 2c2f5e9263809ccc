//! Which cluster computes which part of C, and when. A tile here is that of a whole cluster.

use ptx_device::cluster;
use ptx_sys::KernelArg;

use crate::{CLUSTER, TILE_M, TILE_N};

/// The height of a band, in tiles.
const BAND: u32 = 16 / CLUSTER;
/// Sharing a tile costs about as long as this many steps.
const SHARING_STEPS: u32 = 12;
/// The most clusters that there may be for each shared tile, as one of them adds up the rest's sums.
const MOST_SHARERS: u32 = 4;
/// For each multiprocessor, L2 holds fewer steps of a tile's B than this, which is half a MiB.
const STEPS_IN_L2: u32 = 16;

/// The order of the work.
///
/// C is cut into bands of rows, and each band is walked column by column, so that the tiles in
/// progress at one time form a rough square and find most of their A and B in L2. Every other band
/// runs backwards, to start on the B that the last one left there, and every other round runs
/// backwards through K, to start on the A.
///
/// The last round seldom has a tile for each cluster. Where it pays, its steps are shared out evenly
/// (stream-K), and a cluster that cannot finish a tile hands its sums on to the one that does.
#[derive(Clone, Copy, Debug, KernelArg)]
#[repr(C)]
pub struct Schedule {
    /// C's extent in tiles.
    rows: u32,
    columns: u32,
    /// The steps of a whole tile.
    steps: u32,
    clusters: u32,
    /// The rounds in which each cluster takes a whole tile.
    whole_rounds: u32,
    /// The steps that each takes of the tiles that are left then, at most `steps`.
    share: u32,
}

/// A run of the steps of one tile.
#[derive(Clone, Copy)]
pub struct Piece {
    pub tile: u32,
    first: u32,
    pub steps: u32,
    /// How many clusters, just before this one, have the steps before the first.
    pub helpers: u32,
}

impl Schedule {
    /// The schedule for a C of `m`×`n` and so many `steps`, on a GPU that runs `blocks` at once.
    /// None of them is zero, and `blocks` is at least a cluster.
    pub fn new(m: u32, n: u32, steps: u32, blocks: u32) -> Self {
        let rows = m.div_ceil(CLUSTER * TILE_M as u32);
        let columns = n.div_ceil(TILE_N as u32);
        let (tiles, most) = (rows * columns, blocks / CLUSTER);
        let left = tiles % most;
        let share = (left * steps)
            .div_ceil(most)
            .max(steps.div_ceil(MOST_SHARERS));
        let (clusters, share) = match left > 0 && share + SHARING_STEPS < steps {
            true => (most, share),
            // The fewest that take no more rounds, which saves power.
            false => (tiles.div_ceil(tiles.div_ceil(most)), steps),
        };
        Schedule {
            rows,
            columns,
            steps,
            clusters,
            whole_rounds: tiles / clusters,
            share,
        }
    }

    /// The size of the grid.
    #[inline(always)]
    pub fn blocks(self) -> u32 {
        self.clusters * CLUSTER
    }

    /// Whether any tile is shared. If none is, the [`Relay`](crate::Relay) may be empty.
    pub fn shares_tiles(self) -> bool {
        self.share < self.steps
    }

    /// Whether B comes from memory, and each part of it is wanted only for a moment.
    #[inline(always)]
    pub(crate) fn streams_b(self) -> bool {
        self.rows <= 2 && self.columns * self.steps > STEPS_IN_L2 * self.blocks()
    }

    /// The work of one cluster, in order.
    #[inline(always)]
    pub(crate) fn pieces(self, cluster: u32) -> impl Iterator<Item = Piece> {
        (0..).map_while(
            move |round: u32| match round.checked_sub(self.whole_rounds) {
                None => Some(Piece {
                    tile: cluster + round * self.clusters,
                    first: 0,
                    steps: self.steps,
                    helpers: 0,
                }),
                Some(index) => self.last_piece(cluster, index),
            },
        )
    }

    /// A share touches at most two tiles. The later comes first, as another cluster waits for it.
    #[inline(always)]
    fn last_piece(self, cluster: u32, index: u32) -> Option<Piece> {
        // No divisor is zero, and `max` shows the compiler so.
        let (steps, share) = (self.steps.max(1), self.share.max(1));
        let done = self.whole_rounds * self.clusters;
        let start = cluster * share;
        let end = (start + share).min((self.rows * self.columns - done) * steps);
        let tile = end.div_ceil(steps).checked_sub(index + 1)?;
        let first = start.saturating_sub(tile * steps);
        let last = steps.min(end - tile * steps);
        (first < last).then(|| Piece {
            tile: done + tile,
            first,
            steps: last - first,
            helpers: first.div_ceil(share),
        })
    }

    /// Whether no tile is left for the round after this piece's.
    #[inline(always)]
    pub(crate) fn is_among_last(self, piece: Piece) -> bool {
        piece.tile + self.clusters >= self.rows * self.columns
    }

    /// Whether the piece has its tile's last step.
    #[inline(always)]
    pub(crate) fn ends_tile(self, piece: Piece) -> bool {
        piece.first + piece.steps == self.steps
    }

    /// Where in K, counted in steps, each step of the piece lies.
    #[inline(always)]
    pub(crate) fn steps_of(self, piece: Piece) -> impl Iterator<Item = u32> {
        let backwards = piece.tile / self.clusters.max(1) % 2 == 1;
        (piece.first..piece.first + piece.steps).map(move |step| match backwards {
            true => self.steps - 1 - step,
            false => step,
        })
    }

    /// The first row and column of the calling block's part of a tile.
    #[inline(always)]
    pub(crate) fn corner(self, tile: u32) -> [i32; 2] {
        let [row, column] = self.position(tile);
        let row = row * CLUSTER + cluster::block_rank();
        [row as i32 * TILE_M as i32, column as i32 * TILE_N as i32]
    }

    #[inline(always)]
    fn position(self, tile: u32) -> [u32; 2] {
        let band_tiles = (BAND * self.columns).max(1);
        let (band, within) = (tile / band_tiles, tile % band_tiles);
        let top = band * BAND;
        let height = BAND.min(self.rows - top).max(1);
        let (row, column) = (top + within % height, within / height);
        match band % 2 {
            0 => [row, column],
            _ => [row, self.columns - 1 - column],
        }
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec;

    use super::*;

    #[test]
    fn each_step_comes_once_and_each_part_is_collected() {
        let sizes = [(1, 1), (2048, 700), (2049, 256), (5000, 1000), (8192, 8192)];
        let machines = [(1, 2), (7, 6), (40, 6), (64, 132), (128, 132), (301, 114)];
        for ((m, n), (steps, blocks)) in sizes.into_iter().flat_map(|s| machines.map(|m| (s, m))) {
            let schedule = Schedule::new(m, n, steps, blocks);
            assert!(schedule.blocks() <= blocks);
            let mut counts = vec![0; (m.div_ceil(256) * n.div_ceil(256) * steps) as usize];
            let mut handed_on = vec![None; schedule.clusters as usize];
            for cluster in 0..schedule.clusters {
                for piece in schedule.pieces(cluster) {
                    let [row, column] = schedule.position(piece.tile);
                    for step in schedule.steps_of(piece) {
                        counts[((row * n.div_ceil(256) + column) * steps + step) as usize] += 1;
                    }
                    if schedule.ends_tile(piece) {
                        for helper in cluster - piece.helpers..cluster {
                            assert_eq!(handed_on[helper as usize].take(), Some(piece.tile));
                        }
                    } else {
                        assert!(schedule.shares_tiles());
                        assert_eq!(handed_on[cluster as usize].replace(piece.tile), None);
                    }
                }
            }
            assert!(counts.iter().all(|&count| count == 1), "{schedule:?}");
            assert!(handed_on.iter().all(Option::is_none), "{schedule:?}");
        }
    }

    #[test]
    fn b_is_streamed_only_if_it_is_large_and_a_is_short() {
        let streams = |m, n, k: u32| Schedule::new(m, n, k / 64, 132).streams_b();
        assert!(streams(512, 8192, 8192) && Schedule::new(129, 260, 50, 6).streams_b());
        assert!(!streams(512, 4096, 4096) && !streams(1024, 8192, 8192));
    }

    #[test]
    fn tiles_are_shared_only_where_it_pays() {
        let cube = |side| Schedule::new(side, side, side / 64, 132);
        assert!(cube(8192).shares_tiles() && cube(8192).blocks() == 132);
        assert!(!cube(4096).shares_tiles() && cube(4096).blocks() == 128);
    }
}
