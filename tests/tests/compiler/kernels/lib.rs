#![no_std]

#[macro_use]
mod cases;
mod atomic_cells;
mod contention;
mod counted_loops;
mod data;
mod floats;
mod integers;

macro_rules! special {
    ($name:ident, $register:literal) => {
        fn $name() -> usize {
            let value: u32;
            unsafe { core::arch::asm!(concat!("mov.u32 {}, ", $register, ";"), out(reg32) value, options(pure, nomem)) };
            value as usize
        }
    };
}

special!(thread, "%tid.x");
special!(block, "%ctaid.x");
special!(threads, "%ntid.x");

fn index() -> usize {
    block() * threads() + thread()
}

fn barrier() {
    unsafe { core::arch::asm!("bar.sync 0;") }
}
