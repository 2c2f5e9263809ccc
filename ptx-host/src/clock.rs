//! The order of work on streams.

pub use ptx_streams::{Clock, Timeline, lock};
