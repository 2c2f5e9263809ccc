//! The checked-in SASS data, compiled in.

use super::{Encoding, Measurement, read_encodings, read_measurements};

/// Every known encoding, corrected.
pub fn encodings() -> Vec<Encoding> {
    let text = include_str!("../../catalogue/sass/encodings.txt");
    read_encodings(text).expect("the catalogue is generated")
}

/// The opcodes of the instruction variants that were measured. A function has its own.
#[doc(hidden)]
pub fn instructions() -> Vec<Measurement> {
    let text = include_str!("../../catalogue/sass/instructions.txt");
    read_measurements(text).expect("the catalogue is generated")
}
