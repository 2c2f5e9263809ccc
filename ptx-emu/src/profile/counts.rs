//! What is counted.

use miniserde::Serialize;

macro_rules! counts {
    ($($(#[$doc:meta])* $field:ident,)*) => {
        /// What a line, a kernel or a whole profile has done. A request is one warp's access.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
        #[non_exhaustive]
        pub struct Counts {$(
            $(#[$doc])*
            pub $field: u64,
        )*}

        impl std::ops::AddAssign for Counts {
            fn add_assign(&mut self, other: Self) {
                $(self.$field += other.$field;)*
            }
        }
    };
}

counts! {
    /// PTX instructions, each counted once for a warp.
    warp_instructions,
    /// The same, counted for each lane that reached them.
    active_lanes,
    /// Loads and stores of global memory.
    global_requests,
    /// The 32-byte sectors that those touched.
    global_sectors,
    /// The fewest sectors that would hold the same bytes.
    ideal_global_sectors,
    /// Loads and stores of shared memory.
    shared_requests,
    /// The passes through the banks that those took.
    shared_wavefronts,
    /// The wavefronts that bank conflicts added.
    bank_conflicts,
    /// Bytes loaded from and stored to local memory.
    local_bytes,
    /// Atomic operations, counted for each lane.
    atomics,
    /// Those that waited for another lane of the same request, at the same address.
    contended_atomics,
    /// Arrivals of warps at barriers of a block or cluster, and at mbarriers.
    barriers,
}

impl Counts {
    /// The sectors that were touched beyond the ideal.
    pub fn wasted_sectors(&self) -> u64 {
        self.global_sectors - self.ideal_global_sectors
    }

    /// The lanes in the average instruction.
    pub fn mean_lanes(&self) -> f64 {
        self.active_lanes as f64 / self.warp_instructions.max(1) as f64
    }
}

/// The memories whose accesses have a cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Memory {
    /// Costs are sectors.
    #[serde(rename = "global")]
    Global,
    /// Costs are wavefronts.
    #[serde(rename = "shared")]
    Shared,
}

/// One request.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Access {
    /// The sectors or wavefronts that it took beyond the ideal.
    pub excess: u32,
    /// The ideal.
    pub ideal: u32,
    /// Which memory it went to.
    pub memory: Memory,
    /// The bytes of each lane.
    pub size: u32,
    /// The address of each lane that took part, from the start of the lowest 128-byte line.
    pub offsets: [Option<u64>; 32],
}
