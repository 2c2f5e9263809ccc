//! How kernels are run, and what a launch reports.

/// How kernels are run: `Options::default().seed(7).checks(false)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Whether to look for races and uninitialised memory. Other faults are always reported.
    pub checks: bool,
    /// 0 runs warps and blocks in order; any other value picks a repeatable interleaving.
    pub seed: u64,
    /// How many schedules each launch is tried under, with seeds from `seed` up. The first that fails
    /// is reported, with its seed. Otherwise the results are those of the first.
    pub schedules: u32,
    /// The most warp instructions that one block may run.
    pub step_limit: u64,
    /// The most bytes of the host's memory for allocations, threads and checks together.
    pub memory_limit: u64,
    /// How many cores run independent blocks; 0 for all.
    pub threads: usize,
    /// The bytes of each thread's stack. As on a GPU, a kernel gets more if it needs that without recursion.
    pub stack_limit: u32,
    /// Whether to record the [`Footprint`](crate::Footprint) of each launch.
    pub footprint: bool,
    /// Whether launches add to the [`Profile`](crate::Profile).
    pub profile: bool,
    /// A thread whose lines and accesses are listed in the output, after what the launch prints.
    pub trace: Option<ThreadId>,
}

/// One thread of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId {
    /// `%ctaid`.
    pub block: [u32; 3],
    /// `%tid`.
    pub thread: [u32; 3],
}

impl Default for Options {
    fn default() -> Self {
        Options {
            checks: true,
            seed: 0,
            step_limit: 200_000_000,
            memory_limit: 8 << 30,
            threads: 0,
            schedules: 1,
            stack_limit: ptx_abi::stack::DEFAULT_BYTES as u32,
            footprint: false,
            profile: false,
            trace: None,
        }
    }
}

macro_rules! setters {
    ($($field:ident: $ty:ty),*) => {
        impl Options {$(
            #[doc = concat!("Sets [`", stringify!($field), "`](#structfield.", stringify!($field), ").")]
            #[must_use]
            pub fn $field(self, $field: $ty) -> Self {
                Options { $field, ..self }
            }
        )*}
    };
}

setters!(checks: bool, seed: u64, step_limit: u64, memory_limit: u64, threads: usize);
setters!(schedules: u32, stack_limit: u32, footprint: bool);
setters!(profile: bool, trace: Option<ThreadId>);

/// What a launch did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The warp instructions that were run.
    pub steps: u64,
    /// The bytes that counted towards [`Options::memory_limit`].
    pub memory: u64,
}
