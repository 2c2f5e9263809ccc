//! A kernel's stack is worked out over its calls, and never overflows in silence.

use ptx_build::{ResourceCheck, Target};
use ptx_host::Launch;
use ptx_toolchain::Ptxas;

use crate::{assert_has, error, kernels, ptx};

const RECURSIVE: &str = "
    #[inline(never)] fn down(n: u32) -> u32 { if n == 0 { 1 } else { down(n - 1).rotate_left(n) ^ n } }";

const THROUGH_POINTERS: &str = "
    fn large(n: u32) -> u32 {
        let mut counts = [0; 3000];
        for i in 0..n { counts[(i * 7 % 3000) as usize] += i }
        counts[n as usize % 3000]
    }
    fn small(n: u32) -> u32 { n }
    #[kernel] pub unsafe fn k(p: *mut u32) { unsafe {
        let f: fn(u32) -> u32 = core::hint::black_box([large, small])[*p as usize % 2];
        *p = f(*p);
    } }";

fn recursive(options: &str) -> String {
    format!(
        "{RECURSIVE} #[kernel({options})] pub unsafe fn k(p: *mut u32) {{ unsafe {{ *p = down(*p) }} }}"
    )
}

fn down(n: u32) -> u32 {
    (1..=n).fold(1, |below: u32, n| below.rotate_left(n) ^ n)
}

fn run(ptx: &str, input: u32) -> ptx_host::Result<u32> {
    let device = ptx_tests::device();
    let (module, cell) = (device.load(ptx)?, device.upload(&[input])?);
    // SAFETY: the kernel takes one pointer to a `u32`.
    unsafe { module.launch("k", Launch::new(1, 1), &[&cell.address().to_le_bytes()])? };
    Ok(cell.to_vec()?[0])
}

/// A fault ends a GPU's context, so each of these needs a process of its own there.
mod on_any_device {
    use super::*;

    #[test]
    fn recursion_runs_until_it_overflows_and_then_fails() {
        let ptx = ptx(&recursive(""));
        assert_eq!(run(&ptx, 50).unwrap(), down(50));
        run(&ptx, 1000).expect_err("1,000 frames fit in the default stack");
    }

    #[test]
    fn a_kernel_that_states_its_stack_gets_it() {
        let ptx = ptx(&recursive("stack = 64 * 1024"));
        assert_eq!(run(&ptx, 1000).unwrap(), down(1000));
    }

    #[test]
    fn a_large_frame_behind_a_pointer_gets_its_stack() {
        assert_eq!(run(&ptx(THROUGH_POINTERS), 2100).unwrap(), 300);
    }
}

#[test]
fn recursion_and_a_callees_frame_count_as_local_memory() {
    for (source, warning) in [
        (&*recursive(""), "`k` recurses through `kernels::down`"),
        (THROUGH_POINTERS, "`k` uses 12"),
    ] {
        let build = kernels(source).build().target(Target::SM_90A);
        let refusal = build.resource_check(ResourceCheck::Deny).compile();
        assert_has(&refusal.unwrap_err().to_string(), &[warning]);
    }
}

#[test]
fn a_need_that_no_gpu_can_meet_is_refused() {
    let source = THROUGH_POINTERS.replace("3000", "200_000");
    assert_has(&error(&source), &["kernel `k`", "bytes of stack"]);
}

#[test]
fn no_frame_is_larger_than_its_estimate() {
    let prints =
        r#"#[kernel] pub fn prints(x: f64) { println!("{x:?} {x:.3} {:#?}", Some((1, "a"))) }"#;
    let ptx = ptx(&format!(
        "{THROUGH_POINTERS}{prints}{}",
        recursive("").replace("fn k", "fn r")
    ));
    let cuda = ptx_tests::tools().cuda().unwrap();
    // Compiled apart, each function keeps a frame of its own.
    let ptxas = Ptxas::new(&cuda, Target::SM_90A).verbose().relocatable();
    let frames = ptxas.run(&ptx).unwrap().frames();
    let module: ptx_text::Module = ptx.parse().unwrap();
    let called = module
        .functions()
        .filter(|f| !f.is_kernel && f.body.is_some());
    let called = Vec::from_iter(called.filter_map(|f| Some((f, *frames.get(&f.name)?))));
    assert!(called.len() > 20, "{frames:?}");
    for (function, frame) in called {
        let estimate = ptx_abi::stack::frame_bytes(function);
        assert!(
            estimate >= frame.into(),
            "{}: {estimate} < {frame}",
            function.name
        );
    }
}
