use ptx_sys::*;

pub fn misspelt(x: u32) {
    ptx!("bmsk.clmp.b32", x, x);
    ptx!("shlf.sync.down.b32", x, 1, 31, x);
    ptx!("%lane_id");
}

pub fn refused_by_ptxas(x: u32, place: Shared<u32>) {
    ptx!("add.sat.u64", x, x);
    ptx!("ld.shared.nc.u32", place);
    ptx!("vadd.u32.u32.u32 a.b4", x, x);
}

fn main() {}
