//! Parameters with a shape: inputs that every thread reads, and outputs that are divided among the
//! threads by their type.
//!
//! | Parameter | The host gives | Each part belongs to |
//! | --- | --- | --- |
//! | [`Matrix`], [`Volume`] | `(&buffer, shape)` | |
//! | [`Rows`] | `(&mut buffer, [rows, columns])` | a block, a warp, some lanes or a thread |
//! | [`Chunks`] | `&mut buffer` | likewise |
//! | [`Tiles`], [`Tiles3`] | `(&mut buffer, shape)` | a block |
//!
//! A launcher refuses a launch that would leave a part without an owner or give it two, and
//! `Launch::auto` has it work out the grid.

mod group;
mod input;
mod rows;
mod tiles;

pub use group::{Group, PerBlock, PerLanes, PerThread, PerWarp};
pub use input::{Matrix, View, Volume};
pub use rows::{Chunks, Part, PartElements, Rows, Run};
pub use tiles::{Patch, Region, RegionElements, Tiles, Tiles3};

pub use crate::share::{Indices, Positions, Stretched, Values, Wide};
