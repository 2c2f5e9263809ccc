//! A module asks for no newer driver than it needs.

use ptx_abi::driver::{DriverVersion, too_old, version_of, with_version};
use ptx_build::{Compiled, ResourceCheck, Target};
use ptx_tests::{assemble, tools};
use ptx_toolchain::Ptxas;

use crate::linking::shim;
use crate::{assert_has, kernels};

fn compile(source: &str, target: Target, check: ResourceCheck) -> Compiled {
    let build = kernels(source).build().target(target).resource_check(check);
    build.compile().unwrap_or_else(|error| panic!("{error}"))
}

const ORDINARY: &str = r#"
    use core::sync::atomic::{AtomicU8, AtomicU64, Ordering::*, fence};
    #[kernel] pub unsafe fn ordinary(x: &[f32], out: *mut f32, wide: *mut u128, i: usize) { unsafe {
        let tile = shared!([f32; 32]);
        tile.element(i % 32).write(math::erff(x[i]) % math::sinf(x[0]));
        ptx!("bar.sync", 0);
        *out = tile.element(0).read().abs() + (*wide / i as u128) as f32;
        AtomicU8::from_ptr(out.cast()).fetch_add(1, AcqRel);
        let _ = AtomicU64::from_ptr(wide.cast()).compare_exchange(1, 2, SeqCst, Acquire);
        fence(Release);
        println!("{i}");
        assert_eq!(i, 3);
    } }"#;

#[test]
fn the_ptxas_of_cuda_12_2_takes_ordinary_kernels_and_their_shims() {
    let old = tools().old_ptxas().unwrap();
    for (target, check) in [
        (Target::SM_75, ResourceCheck::Warn),
        (Target::SM_90A, ResourceCheck::Warn),
        (Target::SM_90A, ResourceCheck::Off),
    ] {
        let compiled = compile(ORDINARY, target, check);
        Ptxas::at(old.clone(), target)
            .assemble(compiled.ptx())
            .unwrap();
        assert_eq!(compiled.cubin().is_some(), check == ResourceCheck::Warn);
        if let Some(cubin) = compiled.cubin() {
            let ((major, minor), _) = version_of(compiled.ptx()).unwrap();
            let before = minor
                .checked_sub(1)
                .map_or((major - 1, 5), |minor| (major, minor));
            assert!(assemble(&with_version(compiled.ptx(), before, None)).is_err());
            assert!(cubin.starts_with(b"\x7fELF"));
        }
    }
}

/// Cooperative groups have such variables, for which nvcc 13.5 writes an instruction of PTX 9.1.
#[test]
fn a_shim_with_a_volatile_local_needs_no_newer_driver() {
    let cpp = "unsigned f(unsigned i) { volatile unsigned a[4] = {5, 6, 7, 8}; return a[i % 4]; }";
    let rust = r#"unsafe extern "C" { fn f(i: u32) -> u32; }
        #[kernel] pub unsafe fn k(p: *mut u32) { unsafe { *p = f(*p + 2) } }"#;
    let build = kernels(rust).shims(&shim("f", cpp)).build();
    let compiled = build.target(Target::SM_75).compile().unwrap();
    let old = Ptxas::at(tools().old_ptxas().unwrap(), Target::SM_75);
    old.assemble(compiled.ptx()).unwrap();
    assert_has(compiled.ptx(), &["st.local"]);
    assert_eq!(ptx_tests::emulate::<u32>(compiled.ptx(), "k", 1, 1), [7]);
}

#[test]
fn a_newer_instruction_raises_the_version_and_is_named() {
    let mnemonic = "fence.acquire.sync_restrict::shared::cluster.cluster";
    let kernel = |call: String| format!("#[kernel] pub unsafe fn k() {{\nunsafe {{ {call} }} }}");
    let typed = kernel(format!("ptx!({mnemonic:?})"));
    let raw = kernel(format!("core::arch::asm!(\"{mnemonic};\")"));
    for (source, check) in [
        (&typed, ResourceCheck::Off),
        (&typed, ResourceCheck::Warn),
        (&raw, ResourceCheck::Warn),
    ] {
        let compiled = compile(source, Target::SM_90A, check);
        let error = too_old(compiled.ptx(), DriverVersion(12020)).unwrap();
        let cause = format!("PTX 8.6 for `{mnemonic}` at ");
        assert_has(&error, &[&cause, "src/lib.rs:3, which needs driver 565"]);
    }
    // Only ptxas can tell what an `asm!` needs.
    assemble(compile(&raw, Target::SM_90A, ResourceCheck::Off).ptx()).unwrap();
}
