//! What a panic says, and what it costs.

use std::sync::LazyLock;

use ptx_build::{Panic, ResourceCheck, Target};
use ptx_host::{Device, Launch};

use crate::{assert_has, count, kernels};

/// Each case is a line of one crate, and also runs here, for the message that Rust itself gives.
macro_rules! cases {
    ($n:ident; $($name:ident: $body:expr;)*) => {
        const SOURCE: &str = concat!($(
            "#[allow(unused)] #[kernel] pub fn ", stringify!($name), "(", stringify!($n), ": u32) {",
            "core::hint::black_box({", stringify!($body), "}); }\u{1e}",
        )*);

        #[allow(unused_variables, clippy::all)]
        const CASES: &[(&str, fn(u32))] = &[$((stringify!($name), |$n| {
            std::hint::black_box($body);
        }),)*];
    };
}

cases! { n;
    fixed: assert!(n != 7, "größe {{100%}}");
    condition: assert!(n < 3);
    index: [1, 2, 3][n as usize];
    range_end: [1, 2, 3][..n as usize].len();
    range_start: [1, 2, 3][n as usize..].len();
    range_order: [0; 9][n as usize..n as usize - 2].len();
    range_both: [0; 3][n as usize - 5..n as usize].len();
    division: 1 / (n - 7);
    unwrap: n.checked_sub(8).unwrap();
    expect: n.checked_sub(8).expect(["even", "odd"][n as usize % 2]);
    equal: assert_eq!(n, 8);
    unequal: assert_ne!(n as i8 - 9, -2, "at {:#06x} of {}", n, u64::MAX - n as u64);
    arrays: assert_eq!([n as f32, 0.5], [1e20, -0.0]);
    clamp_float: 1f32.clamp(n as f32, 0.5);
    clamp_integer: 1.clamp(n as i64, -1);
    options: assert!(n == 0, "{:*^9.2}|{:<4}|{:+}|{:e}|{:08.3}|{:X?}", n as f64 / 3.0, n, n as i16, n * 100, -(n as f32), n * 30);
    others: assert!(n == 0, "{} {:?} {:>3} {}", n > 1, char::from(n as u8), &"abcdefghi"[n as usize..], i128::MIN + n as i128);
    reordered: assert!(n == 0, "{1} {0} {1} {n}", n + 1, &&(n + 2));
    nested: assert!(n == 0, "{}!", format_args!("<{}>", format_args!("{n}")));
    lengths: [0; 3].copy_from_slice(&[0; 9][..n as usize]);
    caller: { #[track_caller] #[inline(never)] fn check(n: u32) { assert!(n < 7, "{n} is big") } check(n - 1); check(n) };
    passed: { fn check(ok: bool, text: core::fmt::Arguments) { assert!(ok, "{text}") } check(n == 0, format_args!("got {n}")) };
}

/// The cases stand on the lines from 2 on.
static PTX: LazyLock<String> = LazyLock::new(|| {
    let source = SOURCE.replace('\n', " ").replace('\u{1e}', "\n");
    crate::ptx(&format!("{source}{OWN_TYPE}"))
});

const OWN_TYPE: &str = r#"
    #[derive(Debug, PartialEq)] pub struct Point { x: u32 }
    #[kernel] pub fn own_type(n: u32) { assert_eq!(Point { x: n }, Point { x: 0 }, "n is {n}") }"#;

fn failure(device: &Device, ptx: &str, kernel: &str) -> String {
    let module = device.load(ptx).unwrap();
    // SAFETY: each kernel takes a `u32`, and is safe.
    let launched = unsafe { module.launch(kernel, Launch::new(300, 256), &[&7u32.to_le_bytes()]) };
    let outcome = launched.and_then(|()| device.synchronize());
    outcome.expect_err(kernel).to_string()
}

fn check(device: &Device, index: usize) {
    let (name, on_the_host) = CASES[index];
    let payload = std::panic::catch_unwind(|| on_the_host(7)).expect_err(name);
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted
        .or(payload.downcast_ref::<&str>().copied())
        .unwrap();
    let failure = failure(device, &PTX, name);
    // `clamp` has no `#[track_caller]`.
    let message = match name.starts_with("clamp") {
        true => format!(": {message}"),
        false => format!("src/lib.rs:{}: {message}", index + 2),
    };
    // The emulator's report has lines of its own between those of the message.
    assert_has(&failure, &Vec::from_iter(message.lines()));
}

#[test]
fn a_message_is_the_one_that_rust_gives_on_the_host() {
    (0..CASES.len()).for_each(|index| check(&Device::emulator(), index));
}

/// A panic ends a GPU's context, so each of these needs a process of its own there.
mod on_any_device {
    fn check(name: &str) {
        let index = super::CASES.iter().position(|case| case.0 == name).unwrap();
        super::check(&ptx_tests::device(), index);
    }

    #[test]
    fn numbers_reach_the_host() {
        check("unequal");
    }

    #[test]
    fn strings_reach_the_host() {
        check("others");
    }

    #[test]
    fn a_callers_line_reaches_the_host() {
        check("caller");
    }
}

#[test]
fn a_value_of_another_type_shows_as_its_type_unless_the_gpu_formats() {
    let message = failure(&Device::emulator(), &PTX, "own_type");
    assert_has(&message, &["failed: n is 7", "left: <kernels::Point>"]);
    let build = kernels(OWN_TYPE).build().target(Target::SM_90A);
    let formats = build.panic(Panic::Format).compile().unwrap();
    let message = failure(&Device::emulator(), formats.ptx(), "own_type");
    assert_has(
        &message,
        &["src/lib.rs:4: ", "n is 7", "left: Point { x: 7 }"],
    );
}

#[test]
fn a_panic_adds_at_most_8_registers_and_no_stack() {
    let source = r#"
        #[kernel] pub unsafe fn calm(p: *mut u32) { unsafe { *p += 1 } }
        #[kernel] pub unsafe fn clamp(p: *mut f32, a: f32, b: f32) { unsafe { *p = (*p).clamp(a, b) } }
        #[kernel] pub unsafe fn equal(p: *mut u64) { unsafe { assert_eq!(*p, *p.add(1)); *p += 1 } }
        #[kernel] pub unsafe fn index(p: *mut u32, x: &[u32]) { unsafe { *p = x[*p as usize] } }
        #[kernel] pub unsafe fn range(p: *mut usize, x: &[u8]) { unsafe { *p = x[*p..*p.add(1)].len() } }
        #[kernel] pub unsafe fn result(p: *mut u64) { unsafe { *p = u8::try_from(*p).unwrap().into() } }
        #[kernel] pub unsafe fn sine(p: *mut f32, x: &[f32]) { unsafe { *p = math::sinf(x[3]) } }
        #[kernel] pub unsafe fn sine64(p: *mut f64, x: &[f64]) { unsafe { *p = math::sin(x[3]) } }"#;
    for target in [Target::ALL[0], Target::SM_90A] {
        let build = kernels(source).build().target(target);
        let build = build.resource_check(ResourceCheck::Deny);
        let loud = build.clone().compile().unwrap();
        let bare = build.panic(Panic::Trap).compile().unwrap();
        for (loud, bare) in loud.resources().iter().zip(bare.resources()) {
            let allowed = if loud.kernel == "calm" { 0 } else { 8 };
            assert!(loud.registers <= bare.registers + allowed, "{loud}\n{bare}");
            assert_eq!(loud.stack_bytes, bare.stack_bytes, "{loud}");
        }
        assert!(count(bare.ptx(), "equal", "trap") > 0);
        assert_eq!(count(bare.ptx(), "equal", "call"), 0);
    }
}
