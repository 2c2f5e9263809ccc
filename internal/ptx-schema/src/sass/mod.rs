//! SASS, the GPU's machine code: how some instructions are encoded, and which opcodes each entry
//! of the catalogue becomes.

#[cfg(feature = "embedded")]
pub mod embedded;
mod encoding;
mod field;
mod file;

pub use encoding::{Correction, EncodeError, Encoding, Values};
pub use field::Field;
#[doc(hidden)]
pub use file::{
    FORMAT_VERSION, Measurement, ParseError, read_encodings, read_measurements, write_encodings,
    write_measurements,
};
