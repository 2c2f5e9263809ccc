//! Instructions that the driver's ptxas miscompiles give the right values through `ptx!`, the
//! wrappers and plain `asm!`. The emulator refuses the remote atomics that a GPU would lose, but
//! only a GPU, or the machine code, shows the faults in 16-bit arithmetic.

use ptx_host::Launch;

use crate::ptx;

const NARROW: &str = r#"
    #[kernel] pub unsafe fn narrow(p: *mut i32) { unsafe {
        let [least, zero, three] = [0, 1, 2].map(|i| p.add(i).cast::<i16>().read_volatile());
        let mut difference = least;
        core::arch::asm!("{{ .reg .b16 z; mov.b16 z, 0; sub.s16 {0}, z, {0}; }}", inout(reg16) difference);
        let smaller: i16 = ptx!("min.s16", zero, three);
        let results: [i16; 5] = [
            ptx!("neg.s16", least), ptx!("abs.s16", least), difference,
            ptx!("sub.s16", 0i16, least), ptx!("max.s16", least, three),
        ];
        for (i, result) in results.into_iter().enumerate() { *p.add(i) = result.into() }
        *p.add(5) = i32::from(smaller == zero) + 2 * i32::from(smaller == three);
    } }"#;

const REMOTE: &str = r#"
    #[kernel(cluster = 2)] pub unsafe fn remote(out: *mut [u64; 9]) { unsafe {
        let (rank, thread): (u32, u32) = (ptx!("%cluster_ctarank"), ptx!("%tid.x"));
        let cells = shared!([u64; 9]);
        if thread == 0 { cells.write([0, !0, 0, 0, 0, 0, 0, 0, 0]) }
        let sync = || { ptx!("barrier.cluster.arrive"); ptx!("barrier.cluster.wait") };
        sync();
        // Both blocks update the first one's cells.
        let cell = |i| -> Cluster<u64> { ptx!("mapa.shared::cluster.u32", cells.element(i), 0u32) };
        let generic = |i| -> *mut u64 { ptx!("mapa.u64", cells.element(i).to_generic(), 0u32) };
        let index = rank * 32 + thread;
        let bit = 1u64 << index;
        let old: u64 = ptx!("atom.cluster.shared::cluster.or.b64", cell(0), bit);
        assert!(old & bit == 0);
        ptx!("red.release.cluster.shared::cluster.and.b64", cell(1), !bit);
        let _: u64 = ptx!("atom.xor.b64", generic(2), bit);
        ptx!("red.shared::cluster.min.s64", cell(3), -i64::from(index));
        intrinsics::atomicMax_u64(generic(4), bit);
        ptx!("red.shared::cluster.add.noftz.f16x2", cell(5), F16x2::from_bits(0x4000_3c00));
        let _: Bf16x2 = ptx!("atom.add.noftz.bf16x2", generic(6).cast::<Bf16x2>(), Bf16x2::from_bits(0x4000_3f80));
        core::arch::asm!(
            "{{ .reg .pred odd; setp.ne.u32 odd, {}, 0; @odd red.or.b64 [{}+8], {}; }}",
            in(reg32) thread & 1, in(reg64) generic(6), in(reg64) bit);
        core::sync::atomic::AtomicU64::from_ptr(generic(8)).fetch_or(bit, core::sync::atomic::Ordering::AcqRel);
        sync();
        if index == 0 { *out = cells.read() }
    } }"#;

fn run<T: ptx_host::KernelArg>(kernel: &str, launch: Launch, input: &[T]) -> Vec<T> {
    let device = ptx_tests::device();
    let module = device.load(&ptx(&format!("{NARROW}{REMOTE}"))).unwrap();
    let cells = device.upload(input).unwrap();
    // SAFETY: each kernel takes a pointer to as many cells as its test gives.
    unsafe { module.launch(kernel, launch, &[&cells.address().to_le_bytes()]) }.unwrap();
    cells.to_vec().unwrap()
}

mod on_any_device {
    use super::*;

    #[test]
    fn sixteen_bits_wrap_and_compare() {
        let results = run("narrow", Launch::new(1, 1), &[0x8000, 0, 3, 0, 0, 0]);
        assert_eq!(results, [-32768, -32768, -32768, -32768, 3, 1]);
    }

    #[test]
    fn atomics_on_another_blocks_memory_lose_no_update() {
        let cells = run("remote", Launch::new(2, 32), &[0u64; 9]);
        let odd = 0xaaaa_aaaa_aaaa_aaaa;
        let sums = [0x5800_5400, 0x4300_4280];
        assert_eq!(
            cells,
            [!0, 0, !0, -63i64 as u64, 1 << 63, sums[0], sums[1], odd, !0]
        );
    }
}

#[test]
fn no_16_bit_form_that_ptxas_miscompiles_is_left() {
    let ptx = ptx(&format!("{NARROW}{REMOTE}"));
    let mnemonics = crate::mnemonics(&ptx, "narrow");
    assert!(mnemonics.iter().any(|mnemonic| mnemonic == "abs.s32"));
    for narrow in ["neg.s16", "abs.s16", "sub.s16", "min.s16", "max.s16"] {
        assert!(
            !mnemonics.iter().any(|mnemonic| mnemonic == narrow),
            "{narrow}"
        );
    }
}
