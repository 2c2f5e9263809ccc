//! Reduce, scan, select, histogram and sort over a whole buffer, for your own element type and
//! operator.
//!
//! Each algorithm is a kernel's parameter. Your kernel takes it and runs it with an operator, and so
//! gets a typed, safe launcher like any other. On the host, a `Workspace` makes the argument.
//!
//! ```no_run
//! use ptx_algorithms::Scan;
//!
//! #[ptx_sys::kernel(threads = 256)]
//! pub fn running_sums(scan: Scan<'_, u32>) {
//!     scan.inclusive(0, u32::wrapping_add);
//! }
//! ```
#![no_std]
#![forbid(unsafe_code)]

mod chain;
mod histogram;
mod input;
mod reduce;
mod scan;
mod select;
mod sort;
mod tally;
#[cfg(all(feature = "host", not(target_arch = "nvptx64")))]
mod workspace;

pub use histogram::{Histogram, HistogramArgs};
pub use reduce::{Reduce, ReduceArgs};
pub use scan::{Scan, ScanArgs, SegmentedScan, SegmentedScanArgs};
pub use select::{Select, SelectArgs};
pub use sort::{Key, Sort, SortArgs, SortPairs, SortPairsArgs};
#[cfg(all(feature = "host", not(target_arch = "nvptx64")))]
pub use workspace::{SortPairsStep, SortStep, Workspace};
