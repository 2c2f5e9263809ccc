//! Exact rounding and narrow float formats.
//!
//! A [`Format`] decodes bits to a [`Value`], and encodes a value with one rounding. Conversions and
//! arithmetic are built from those two steps, in integers alone, so they give the same bits on
//! every host and in `const` items. The crate knows nothing of PTX syntax or of any one
//! instruction's habits: every NaN result is the format's one [`Format::nan`].
//!
//! ```
//! use ptx_float::{Format, Overflow, Rounding};
//!
//! let bits = 500f32.to_bits().into();
//! let narrow = Format::F32.convert(bits, Format::E4M3, Rounding::NearestEven, Overflow::Saturate);
//! assert_eq!(Format::E4M3.to_f64(narrow), 448.0);
//! ```
#![no_std]

mod arithmetic;
mod format;
mod rounding;
mod value;

pub use format::Format;
pub use rounding::{Overflow, Rounding};
pub use value::Value;
