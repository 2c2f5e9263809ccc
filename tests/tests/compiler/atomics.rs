//! `core::sync::atomic` has Rust's meaning at every width, in every kind of memory.

use ptx_build::Target;
use ptx_host::Launch;

use crate::atomic_cells::{CELLS, KERNELS};
use crate::{EDGES, TARGETS, device, launch, load};

#[test]
fn each_operation_gives_the_hosts_result() {
    const BLOCKS: usize = 5;
    let device = device();
    let pair = |i: usize| [EDGES[i % 32], EDGES[i * 7 / 3 % 32]];
    let pairs: Vec<_> = (0..BLOCKS * CELLS).map(pair).collect();
    let inputs = device.upload(&pairs).unwrap();
    for target in TARGETS {
        let module = load(&device, target);
        for &((name, on_host), size) in KERNELS {
            let out = device.zeros::<[u64; 6]>(pairs.len()).unwrap();
            let cells = device.zeros::<u8>(pairs.len() * size).unwrap();
            let shape = Launch::new(BLOCKS as u32, CELLS as u32);
            launch(
                &module,
                name,
                shape,
                &[inputs.address(), out.address(), cells.address()],
            );
            for (&[a, b], got) in pairs.iter().zip(out.to_vec().unwrap()) {
                assert_eq!(got, [on_host(a, b); 6], "{target} {name}({a:#x}, {b:#x})");
            }
        }
    }
}

#[test]
fn a_lock_guards_plain_data() {
    let device = device();
    for target in TARGETS {
        let module = load(&device, target);
        for name in ["lock_bool", "lock_u8", "lock_u16", "lock_u32", "lock_u64"] {
            let (lock, out) = (
                device.zeros::<u64>(2).unwrap(),
                device.zeros::<u8>(2).unwrap(),
            );
            launch(
                &module,
                name,
                Launch::new(1, 64),
                &[lock.address(), out.address()],
            );
            assert_eq!(out.to_vec().unwrap(), [192; 2], "{target} {name}");
        }
    }
}

#[test]
fn a_byte_needs_no_word_around_it() {
    let device = device();
    let module = load(&device, Target::SM_75);
    let (bytes, winners) = (
        device.zeros::<u8>(3).unwrap(),
        device.zeros::<u32>(1).unwrap(),
    );
    launch(
        &module,
        "three_bytes",
        Launch::new(4, 96),
        &[bytes.address()],
    );
    assert_eq!(bytes.to_vec().unwrap(), [128; 3]);
    launch(
        &module,
        "first_to_come",
        Launch::new(4, 96),
        &[winners.address()],
    );
    assert_eq!(winners.to_vec().unwrap(), [1]);
}

#[test]
fn no_update_of_another_blocks_shared_memory_is_lost() {
    let device = device();
    let module = load(&device, Target::SM_90A);
    let out = device.zeros::<u64>(13).unwrap();
    launch(&module, "remote", Launch::new(2, 32), &[out.address()]);
    let wide = [!0, 0, !0, 63 << 40, 1 << 40, 64 << 40, !63];
    assert_eq!(
        out.to_vec().unwrap(),
        [&wide[..], &[64, 9600, 9600, 22, 21, 21]].concat()
    );
}
