//! Which memory a GPU may touch. The emulator has one address space and knows nothing of this, so
//! it is checked on what work has touched, once that has run.

use std::ops::Range;

use crate::context::Gpu;
use crate::error::{Code, Result};
use crate::memory::{Allocation, Kind, Memory, Source};
use crate::reservation::Access;

impl Memory {
    /// Why `gpu` cannot access `range`. A copy has no GPU, and reaches the memory of any.
    pub fn obstacle(&self, gpu: Option<Gpu>, range: &Range<u64>, wanted: Access) -> Option<String> {
        let (_, allocation) = self.find(range.start)?;
        let owner = allocation.gpu;
        let foreign = gpu.filter(|&gpu| gpu != owner && allocation.kind == Kind::Device);
        match &allocation.source {
            Source::Graph { is_live: false, .. } => {
                Some("which its graph has not allocated yet, or which has been freed".into())
            }
            Source::Reserved(reservation) => {
                let allows = |gpu| reservation.access(range, gpu).map(|it| it >= wanted);
                match gpu.map_or_else(|| allows(owner).map(|_| true), allows) {
                    None => Some("where nothing is mapped".into()),
                    Some(false) => Some("which `cuMemSetAccess` has not allowed".into()),
                    Some(true) => None,
                }
            }
            _ => foreign
                .filter(|&gpu| !self.is_open_to(allocation, gpu))
                .map(|gpu| {
                    format!(
                        "which is on GPU {}, and GPU {} has been given no access to it",
                        owner.0, gpu.0
                    )
                }),
        }
    }

    fn is_open_to(&self, allocation: &Allocation, gpu: Gpu) -> bool {
        match &allocation.source {
            Source::Pool(pool) => {
                (self.pools.all.get(*pool)).is_ok_and(|it| it.peers.contains(&gpu))
            }
            Source::Graph { peers, .. } => peers.contains(&gpu),
            _ => self.peers.contains(&(gpu, allocation.gpu)),
        }
    }

    /// `ranges` are what `work` read, wrote and atomically updated.
    pub fn check_reach(
        &self,
        work: &str,
        gpu: Option<Gpu>,
        ranges: &[Vec<Range<u64>>; 3],
    ) -> Result {
        let kinds = [
            (Access::Read, "reads"),
            (Access::ReadWrite, "writes"),
            (Access::ReadWrite, "updates"),
        ];
        for (ranges, (wanted, verb)) in ranges.iter().zip(kinds) {
            for range in ranges {
                if let Some(why) = self.obstacle(gpu, range, wanted) {
                    let (start, bytes) = (range.start, range.end - range.start);
                    let message =
                        format!("out of bounds: {work} {verb} {bytes} bytes at {start:#x}, {why}");
                    return Err(Code::IllegalAddress.because(message));
                }
            }
        }
        Ok(())
    }
}
