//! The kernels of each kind of instruction.

mod blackwell;
mod copies;
pub mod functions;
pub mod literals;
mod matrix;
mod multimem;
mod scalar;
mod sparsity;
mod textures;
mod threads;

use ptx_schema::instruction::Entry;

use crate::Case;

/// Every case of `entry`. A scenario gives none for an entry that is not of its kind.
pub fn cases(entry: &Entry) -> Vec<Case> {
    let scenarios = [
        scalar::cases,
        sparsity::cases,
        matrix::cases,
        literals::cases,
        threads::cases,
        copies::cases,
        blackwell::cases,
        multimem::cases,
        textures::cases,
    ];
    scenarios.iter().flat_map(|cases| cases(entry)).collect()
}
