//! What only Blackwell has: tensor memory, narrow and scaled products, and cluster launch control.
//!
//! No GPU has run these cases. Each starts from plain matrices of small numbers, lays them out as
//! the manual or CUTLASS has it, and expects their exact product.

mod factors;
mod launch_control;
mod moves;
mod shared_matrix;
mod tensor_memory;
mod tensor_product;
mod transfers;
mod warp_product;

use ptx_schema::instruction::Entry;

use crate::{Case, Form, HARDWARE};

/// The cases of an entry that Hopper lacks: a few variants that between them have each modifier.
pub fn cases(entry: &Entry) -> Vec<Case> {
    let first = Form::new(&entry.variant(0));
    let case = match first.variant.mnemonic.opcode() {
        _ if entry.availability.targets.contains(HARDWARE) => return Vec::new(),
        "tcgen05" if first.has("mma") => tensor_product::case,
        "tcgen05" if first.has("ld") => transfers::load,
        "tcgen05" if first.has("st") => transfers::store,
        "tcgen05" if first.has("cp") => transfers::copy,
        // The rest are steps of the scaffolding around any instruction, and stand in for their own.
        "tcgen05" => transfers::shift,
        "mma" => warp_product::case,
        "ldmatrix" => moves::load,
        "stmatrix" => moves::store,
        "clusterlaunchcontrol" => launch_control::case,
        _ => return Vec::new(),
    };
    let forms = Form::covering(entry).into_iter();
    forms.map(|variant| case(&Form::new(&variant))).collect()
}
