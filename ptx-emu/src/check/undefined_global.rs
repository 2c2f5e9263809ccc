//! Decides which undefined bits may go to global memory, and keeps those that do.

use super::padding::UNWRITTEN;
use crate::error::Result;
use crate::machine::WarpView;
use crate::memory::{Contents, UndefinedBits, slot_of};

/// Notes the undefined `bits` of bytes that are stored at `address`, or else returns the first byte
/// that must not go there. `is_part` says that they are only copied, as padding or along with
/// written bytes.
pub fn store(view: &WarpView, address: u64, bits: &[u8], is_part: bool) -> Result<Option<usize>> {
    let memory = view.context.memory;
    let is_refused = |&byte: &u8| match memory.slots()[slot_of(address)].contents {
        Contents::Numbers => byte == UNWRITTEN || byte != 0 && !is_part,
        Contents::Values => byte != 0 && !is_part,
        Contents::Anything => false,
    };
    let refused = bits.iter().position(is_refused);
    if refused.is_none() {
        let bytes = memory.undefined.set(address, bits) * UndefinedBits::CHUNK_COST;
        (view.context.budget).take(bytes, "finding uninitialised memory")?;
    }
    Ok(refused)
}
