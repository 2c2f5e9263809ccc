//! The shape of a launch.

/// The extent of a grid, block or cluster. It is made from `x`, `[x, y]` or `[x, y, z]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dimensions(pub [u32; 3]);

impl From<u32> for Dimensions {
    fn from(x: u32) -> Self {
        Dimensions([x, 1, 1])
    }
}

impl From<[u32; 2]> for Dimensions {
    fn from([x, y]: [u32; 2]) -> Self {
        Dimensions([x, y, 1])
    }
}

impl From<[u32; 3]> for Dimensions {
    fn from(extent: [u32; 3]) -> Self {
        Dimensions(extent)
    }
}

/// How many threads run a kernel, and with what.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Launch {
    pub(crate) grid: [u32; 3],
    pub(crate) block: [u32; 3],
    pub(crate) shared_bytes: u32,
    pub(crate) cluster: Option<[u32; 3]>,
    pub(crate) cooperative: bool,
    pub(crate) early: bool,
}

impl Launch {
    /// A `grid` of blocks, each a `block` of threads.
    pub fn new(grid: impl Into<Dimensions>, block: impl Into<Dimensions>) -> Self {
        Launch {
            grid: grid.into().0,
            block: block.into().0,
            shared_bytes: 0,
            cluster: None,
            cooperative: false,
            early: false,
        }
    }

    /// Enough blocks of 256 threads to give each of `count` elements a thread.
    pub fn for_elements(count: usize) -> Self {
        const THREADS: u32 = 256;
        let blocks = count.div_ceil(THREADS as usize).max(1);
        // No device takes so many blocks, so the launch fails and no element is left out silently.
        Launch::new(u32::try_from(blocks).unwrap_or(u32::MAX), THREADS)
    }

    /// Sets the bytes of dynamic shared memory. More than 48 KiB needs nothing further.
    pub fn shared_bytes(self, shared_bytes: u32) -> Self {
        Launch {
            shared_bytes,
            ..self
        }
    }

    /// Groups the blocks into clusters. A kernel with `#[kernel(cluster = ..)]` does not need it.
    pub fn cluster(self, cluster: impl Into<Dimensions>) -> Self {
        let cluster = Some(cluster.into().0);
        Launch { cluster, ..self }
    }

    /// Has all blocks run at once, so that they can wait for each other.
    pub fn cooperative(self) -> Self {
        Launch {
            cooperative: true,
            ..self
        }
    }

    /// Lets the kernel start before the one ahead of it in the stream has ended, on `sm_90` and
    /// later. CUDA calls this programmatic dependent launch. The emulator never starts one early.
    ///
    /// # Safety
    ///
    /// Each access of the kernel to global memory comes after a `griddepcontrol.wait`, such as
    /// `ptx_device::grid::wait_for_previous`, unless no earlier work in the stream conflicts with it.
    /// Loads through a `&[T]` parameter may move above that wait, so earlier work that may still be
    /// running writes no buffer given as one.
    #[doc(alias = "programmatic_stream_serialization")]
    pub unsafe fn early(self) -> Self {
        Launch {
            early: true,
            ..self
        }
    }

    #[cfg(feature = "emulator")]
    pub(crate) fn emulated(self) -> ptx_emu::Launch {
        let mut launch =
            ptx_emu::Launch::new(self.grid, self.block).shared_bytes(self.shared_bytes);
        if self.cooperative {
            launch = launch.cooperative();
        }
        self.cluster
            .into_iter()
            .fold(launch, ptx_emu::Launch::cluster)
    }
}
