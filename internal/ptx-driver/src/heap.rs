//! The heap of kernels that call `malloc`. The allocator is `heap.ptx`.

use ptx_emu::Emulator;

use crate::error::Result;

const ALLOCATOR: &str = include_str!("heap.ptx");

/// The variable that holds the heap's address.
const VARIABLE: &str = "__ptx_heap";

/// The allocator's own words, at the start of the heap.
const HEADER_BYTES: u64 = 512;

/// Adds the allocator to a module that calls it.
pub fn link(ptx: &mut String) {
    let mentions = ptx.contains("malloc") || ptx.contains("free");
    let Some(mut module) = mentions
        .then(|| ptx.parse::<ptx_text::Module>().ok())
        .flatten()
    else {
        return;
    };
    let allocator: ptx_text::Module = ALLOCATOR.parse().expect("the allocator is PTX");
    let is_import =
        |f: &ptx_text::Function| f.body.is_none() && ["malloc", "free"].contains(&&*f.name);
    if module.functions().any(is_import) {
        // At the end, so that the lines of the program's own PTX stay as they are.
        module.items = allocator.items;
        let text = module.to_string();
        let items = text
            .find(".global")
            .expect("the allocator starts with its variable");
        *ptx += &format!("\n{}", &text[items..]);
    }
}

/// Points a module's allocator, if it has one, to the `heap`, which is made if need be.
pub fn attach(
    emulator: &mut Emulator,
    module: &ptx_emu::Module,
    heap: &mut Option<u64>,
    bytes: usize,
) -> Result {
    let Some((variable, _)) = module.global(VARIABLE) else {
        return Ok(());
    };
    let address = match *heap {
        Some(address) => address,
        None => {
            // Blocks are powers of two, so they may take twice what was asked for.
            let size = HEADER_BYTES + 2 * bytes as u64;
            let address = emulator.allocate(size as usize)?;
            emulator.name_allocation(address, "the heap");
            emulator.write(
                address,
                [HEADER_BYTES, size].map(u64::to_le_bytes).as_flattened(),
            )?;
            *heap.insert(address)
        }
    };
    Ok(emulator.write(variable, &address.to_le_bytes())?)
}
