//! Any Rust name can be a kernel's or a static's, and each `shared!` is an allocation of its own.

use ptx_host::{Device, Launch};

use crate::{assert_has, ptx};

const SOURCE: &str = r#"
    #[global] pub static WARP_SZ: u32 = 1;
    #[global] pub static _RATE: u32 = 2;
    #[global] pub static _ZN: u32 = 4;
    #[global] pub static GRÖSSE: u32 = 8;
    #[allow(non_upper_case_globals)] #[constant] pub static param0: u32 = 16;
    #[allow(non_upper_case_globals)] #[global] pub static func_retval0: u32 = 32;
    #[inline(never)] fn später(a: *const u32, b: *const u32) -> u32 { unsafe { *a + *b + *func_retval0.as_ptr() } }
    #[kernel] pub unsafe fn größe(out: *mut u32) { unsafe {
        *out = später(&*param0, WARP_SZ.as_ptr()) + später(_RATE.as_ptr(), _ZN.as_ptr()) + *GRÖSSE.as_ptr();
    } }
    #[allow(non_snake_case)] #[kernel] pub unsafe fn A7(out: *mut u32) { unsafe { *out = 7 } }

    fn table(f: impl Fn(u32) -> u32) -> u32 { f(shared!([u32; 4]).addr()) }
    fn of<T>(_: T) -> u32 { shared!(u32).addr() }
    #[inline(always)] fn one() -> u32 { shared!(u32).addr() }
    macro_rules! two { () => { [shared!(u32).addr(), shared!(u32).addr()] } }
    #[kernel] pub unsafe fn allocations(out: *mut [u32; 10]) {
        let [a, b] = two!();
        let (c, d) = ({ struct Twin; of(Twin) }, { struct Twin; of(Twin) });
        let local = 0;
        unsafe { *out = [table(|a| a), table(|a| a), a, b, c, d, of(&local), one(), one(), of(&1)] }
    }
    #[kernel] pub unsafe fn races() {
        let größe: Shared<u32> = shared!(u32);
        unsafe { größe.write(ptx!("%tid.x")) }
    }"#;

mod on_any_device {
    use super::*;

    #[test]
    fn names_that_ptx_does_not_allow_work() {
        let (device, ptx) = (ptx_tests::device(), ptx(SOURCE));
        assert_eq!(ptx_tests::run::<u32>(&device, &ptx, "größe", 1, 1), [95]);
        assert_eq!(ptx_tests::run::<u32>(&device, &ptx, "A7", 1, 1), [7]);
        let module = device.load(&ptx).unwrap();
        let names = [
            "WARP_SZ",
            "_RATE",
            "_ZN",
            "GRÖSSE",
            "param0",
            "func_retval0",
        ];
        // SAFETY: each is a `u32`.
        let values = names.map(|name| unsafe { module.get::<u32>(name) }.unwrap());
        assert_eq!(values, [1, 2, 4, 8, 16, 32]);
    }
}

#[test]
fn ptxas_accepts_the_names() {
    ptx_tests::assemble(&ptx(SOURCE)).unwrap();
}

#[test]
fn each_instance_of_a_shared_has_its_own_memory() {
    let addresses = ptx_tests::emulate::<u32>(&ptx(SOURCE), "allocations", 1, 10);
    let distinct = std::collections::BTreeSet::from_iter(&addresses[..8]);
    assert_eq!(distinct.len(), 8, "{addresses:?}");
    assert_eq!(addresses[8..], [addresses[7], addresses[6]]);
}

#[test]
fn a_report_names_a_shared_as_its_variable_is_named() {
    let module = Device::emulator().load(&ptx(SOURCE)).unwrap();
    // SAFETY: the emulator stops the race.
    let race = unsafe { module.launch("races", Launch::new(1, 64), &[]) }.unwrap_err();
    assert_has(&race.to_string(), &["race", "`größe`"]);
}
