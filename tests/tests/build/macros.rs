//! `#[kernel]`, `#[derive(KernelArg)]`, `shared!` and the statics.

use ptx_build::Target;
use ptx_tests::assemble;

use crate::{assert_has, count, error, kernels, ptx};

#[test]
fn options_become_directives_and_parameters_keep_their_alignment() {
    let ptx = ptx(r#"
        const SIDE: usize = 8;
        #[kernel(threads = (SIDE, 2 * SIDE), min_blocks = 3, cluster = (2, 1, 2))] pub fn a() {}
        #[kernel(max_threads = 96, max_registers = 40)] fn r#type() {}
        pub trait Wide: KernelArg { type Wider: KernelArg; }
        impl Wide for u16 { type Wider = u64; }
        #[kernel(instances(generic_u16 = <u16>))] pub fn generic<T>(_: T::Wider) where T: Wide {}
        #[constant] static TABLE: [u32; 2] = [1, 2];
        #[kernel] pub unsafe fn c(
            _: u8, _: float4, _: (), i: &[u32], #[grid_constant] map: &TensorMap, out: *mut usize,
        ) {
            unsafe { *out = core::ptr::from_ref(map) as usize + TABLE[i.len() & 1] as usize }
        }"#);
    assert_has(
        &ptx,
        &[".reqntid 8, 16\n.minnctapersm 3\n.reqnctapercluster 2, 1, 2\n"],
    );
    assert_has(
        &ptx,
        &[
            ".entry type()\n.maxntid 96\n.maxnreg 40\n",
            ".u64 generic_u16_param_0",
        ],
    );
    assert_has(
        &ptx,
        &[
            ".align 16 .b8 c_param_1[16]",
            ".align 128 .b8 c_param_4[128]",
        ],
    );
    assert_has(&ptx, &["cvta.param.u64", ", c_param_4;"]);
    assert_eq!(
        count(&ptx, "c", "ld.const") + ptx.matches(".local").count(),
        1,
        "{ptx}"
    );
    assemble(&ptx).unwrap();
}

/// Each item, on a line of its own, must draw an error at that line with these words.
fn assert_refused(cases: &[(&str, &str)]) {
    let items: Vec<_> = cases.iter().map(|(item, _)| *item).collect();
    let errors = error(&items.join("\n"));
    for (line, (item, words)) in (2..).zip(cases) {
        let place = format!("--> src/lib.rs:{line}:");
        let is_it = |error: &str| {
            error.contains(words) && error.lines().nth(1).is_some_and(|l| l.contains(&place))
        };
        assert!(errors.split("\nerror").any(is_it), "{item}\n{errors}");
    }
}

#[test]
fn malformed_items_are_refused_at_their_line() {
    assert_refused(&[
        ("#[kernel] fn a() -> u32 { 1 }", "returns nothing"),
        ("#[kernel] async fn b() {}", "cannot be `async`"),
        ("#[kernel] fn c<T>() {}", "instances"),
        (
            "#[kernel(instances(x = <u8>))] fn d() {}",
            "only a generic kernel",
        ),
        (
            "#[kernel(thread = 1)] fn e() {}",
            "the options are `threads`",
        ),
        ("#[kernel(min_blocks = 1)] fn f() {}", "needs `threads`"),
        ("#[kernel(cluster = (1, 1, 1, 1))] fn g() {}", "`(x, y, z)`"),
        ("#[kernel] fn h(_: &'static [u8]) {}", "last for one launch"),
        (
            "#[kernel] fn i(#[grid_constant] _: u32) {}",
            "taken as `&T`",
        ),
        (
            "#[derive(Clone, Copy, KernelArg)] struct A(u8);",
            "#[repr(C)]",
        ),
        (
            "#[derive(Clone, Copy, KernelArg)] enum B { X }",
            "fixed `repr`",
        ),
        (
            "#[derive(Clone, Copy, KernelArg)] #[repr(C)] struct C<'a>(&'a u8);",
            "cannot borrow",
        ),
        ("#[global] static mut D: u8 = 0;", "leave out `mut`"),
    ]);
}

#[test]
fn unsound_types_are_refused_at_their_line() {
    let not_data = "cannot be shared between host and device";
    assert_refused(&[
        ("#[kernel] pub fn a(_: &mut [u8]) {}", not_data),
        ("#[kernel] pub fn b(_: &u32) {}", not_data),
        ("#[kernel] pub fn c(_: Shared<u32>) {}", not_data),
        (
            "#[derive(Clone, Copy, KernelArg)] #[repr(C)] pub struct A(&'static u8);",
            not_data,
        ),
        (
            "#[derive(Clone, Copy, KernelArg)] #[repr(C)] pub struct B(fn());",
            not_data,
        ),
        (
            "#[derive(Clone, Copy, KernelArg)] #[repr(C)] pub struct C((u8, u32));",
            not_data,
        ),
        ("#[constant] static D: char = 'a';", not_data),
        ("#[kernel] pub fn e(_: &[(u8, u32)]) {}", not_data),
        ("#[kernel] pub fn f(_: Option<&[(u8, u32)]>) {}", not_data),
        (
            "#[derive(KernelParam)] pub struct G<'a> { g: &'a [(u8, u32)] }",
            not_data,
        ),
        (
            "#[derive(KernelParam)] pub struct H<'a, T: DeviceCopy> { h: &'a [T] } \
          #[kernel] pub fn h(_: H<'_, (u8, u32)>) {}",
            not_data,
        ),
        (
            "#[derive(Clone, Copy, KernelArg)] #[repr(u8)] pub enum I { A = 1 }",
            "the discriminant 0",
        ),
    ]);
}

#[test]
fn no_parameter_outlives_its_launch() {
    let one_launch = "last for one launch";
    assert_refused(&[
        (
            "type A = &'static [u32]; #[kernel] fn a(_: A) {}",
            one_launch,
        ),
        (
            "type B<'a> = &'static [u32]; #[kernel] fn b(_: B<'_>) {}",
            one_launch,
        ),
        ("#[kernel] fn c(_: Option<A>) {}", one_launch),
        (
            "#[kernel(instances(<A>))] fn d<T: 'static>(_: T) {}",
            one_launch,
        ),
        (
            "trait E { type T<'a>; } impl E for () { type T<'a> = A; } #[kernel] fn e(_: <() as E>::T<'_>) {}",
            one_launch,
        ),
        (
            "#[derive(KernelParam)] struct F<'a> { a: &'a [u8] } type G = F<'static>; #[kernel] fn g(_: G) {}",
            one_launch,
        ),
        (
            "#[derive(KernelParam)] struct H<'a> { a: &'a [u8], b: A } #[kernel] fn h(_: H<'_>) {}",
            one_launch,
        ),
    ]);
    // A bound on the type would let the kernel assume that its elided lifetime is `'static`.
    let implied = "#[derive(KernelParam)] pub struct W<'a: 'static> { a: &'a [u8] } #[kernel] fn w(_: W<'_>) {}";
    assert_has(&error(implied), &["'static"]);
}

#[test]
fn kernels_of_one_name_are_told_apart_by_their_modules() {
    let ptx = ptx("#[kernel] fn forward() {} mod a { #[ptx_sys::kernel] fn forward() {} }");
    assert_has(&ptx, &[".entry forward(", ".entry a__forward("]);
    let manifest = format!(
        "[package]\nname = \"other\"\nedition = \"2024\"\n[dependencies]\nptx-sys.path = {:?}",
        ptx_tests::repository().join("ptx-sys")
    );
    let clash = kernels("use other as _; #[kernel] fn forward() {}")
        .file("other/Cargo.toml", &manifest)
        .file(
            "other/src/lib.rs",
            "#![no_std] #[ptx_sys::kernel] fn forward() {}",
        )
        .manifest("other.path = \"other\"");
    assert_has(
        &clash.ptx(Target::SM_90A).unwrap_err(),
        &["`kernels`", "`other`", "`forward`"],
    );
}

#[test]
fn impossible_options_are_refused() {
    let too_many = error("#[kernel(threads = (64, 32))] pub fn k() {}");
    assert_has(&too_many, &["kernel `k`: `threads` comes to 2048"]);
    let too_old = kernels("#[kernel(cluster = 2)] pub fn k() {}").ptx(Target::ALL[0]);
    assert_has(&too_old.unwrap_err(), &["`cluster` needs sm_90"]);
    let odd = error("#[kernel] pub fn k() { shared!(u8, align = 3); }");
    assert_has(&odd, &["must be a power of two", "src/lib.rs:2"]);
}

#[test]
fn the_manuals_kernels_build() {
    let manual = include_str!("../../../docs/guide/kernels.md")
        .split("```rust\n")
        .skip(1);
    let blocks = manual.map(|rest| rest.split("```").next().unwrap().replace("#![no_std]", ""));
    let modules = blocks
        .enumerate()
        .map(|(index, code)| format!("pub mod m{index} {{ {code} }}"));
    let device = ptx_tests::repository().join("ptx-device");
    let kernels =
        kernels(&modules.collect::<String>()).manifest(&format!("ptx-device.path = {device:?}"));
    let ptx = kernels.ptx(Target::SM_90A).unwrap();
    assert_has(&ptx, &["saxpy", "fill_u8", "memories"]);
    assemble(&ptx).unwrap();
}
