//! What only Blackwell has: tensor memory, narrow and scaled products, and cluster launch control.
//!
//! No GPU has run these cases. Each starts from plain matrices of small numbers, lays them out as
//! the manual or CUTLASS has it, and expects their exact product.

mod factors;
mod launch_control;
mod moves;
mod shared_matrix;
mod sparse_load;
mod table_product;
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
        // Hopper has this one too.
        "ldmatrix" if first.has("s4") => moves::load,
        _ if entry.availability.targets.contains(HARDWARE) => return Vec::new(),
        "tcgen05" if first.has("decompress::lut::b") => table_product::case,
        "tcgen05" if first.has("spcompress") => sparse_load::case,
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
    let forms = Vec::from_iter(Form::variants(entry).iter().map(Form::new));
    forms.iter().map(case).collect()
}
