//! The tensor cores. Each block of a kernel gives one set of random matrices to the instruction.
//! The last block's are small whole numbers, whose product is worked out here.

mod exact;
mod fragment;
mod moves;
mod tile;
mod trials;
mod warp;
mod warpgroup;
mod wmma;

use ptx_schema::instruction::Entry;

use crate::{Case, Form, HARDWARE};

/// The cases of an entry of Hopper's tensor cores.
pub fn cases(entry: &Entry) -> Vec<Case> {
    let first = Form::new(&entry.variant(0));
    let case = match first.variant.mnemonic.opcode() {
        _ if first.target() != HARDWARE => return Vec::new(),
        // It widens elements, as Blackwell's forms do, and is among those.
        "ldmatrix" if first.has("s4") => return Vec::new(),
        "ldmatrix" | "stmatrix" | "movmatrix" => return vec![moves::case(entry)],
        "mma" => warp::product,
        "wmma" if first.has("mma") => wmma::product,
        "wmma" => wmma::transfer,
        "wgmma" if first.is_warpgroup_product() => warpgroup::product,
        "wgmma" => return warpgroup::on_ones(&first),
        _ => return Vec::new(),
    };
    let forms = entry.variants().flat_map(|variant| Form::all(&variant));
    let mut cases: Vec<_> = forms.map(|form| case(&form)).collect();
    cases.extend(warpgroup::on_ones(&first));
    cases
}
