//! Cancels clusters that have yet to start.

use super::copy::in_rank;
use super::turn::Turn;
use crate::error::Result;
use crate::machine::{GARBAGE, Need, Piece, Place, Transfer};
use crate::program::Pointer;
use std::sync::atomic::Ordering::Relaxed;

impl Turn<'_, '_> {
    pub fn try_cancel(
        &mut self,
        response: Pointer,
        mbarrier: Pointer,
        multicast: bool,
        lane: usize,
    ) -> Result<()> {
        let response = self.locate_shared(response, Need::write(16, 16), lane)?;
        let mbarrier = self.locate_shared(mbarrier, Need::write(8, 8), lane)?;
        let (shape, own) = (&self.context.shape, self.warp.rank);
        let words = match self.context.next_cluster.fetch_add(1, Relaxed) {
            index if index < shape.clusters().into() => {
                let [x, y, z] = shape.block_id(index as u32 * shape.ranks());
                [x, y, z, 1]
            }
            _ => [GARBAGE, GARBAGE, GARBAGE, 0].map(|byte| u32::from_le_bytes([byte; 4])),
        };
        for rank in if multicast {
            0..self.cluster.blocks.len()
        } else {
            own..own + 1
        } {
            let to = self.view().check(
                Place::Shared(in_rank(response, rank)),
                Need::write(16, 16),
                lane,
            )?;
            let transfer = Transfer {
                pieces: vec![Piece {
                    from: None,
                    to,
                    len: 16,
                }],
                data: Some(words.map(u32::to_le_bytes).concat()),
                ..Transfer::default()
            };
            self.start_signalling(transfer, in_rank(mbarrier, rank), lane)?;
        }
        Ok(())
    }
}
