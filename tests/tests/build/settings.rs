//! Targets, resources, diagnostics and line directives.

use ptx_build::{ResourceCheck, Target};
use ptx_tests::{KernelCrate, target};

use crate::{assert_has, count, error, kernels, ptx};

#[test]
fn each_target_sees_its_own_cfg_and_assembles() {
    let source = r#"
        #[cfg(ptx_target = "sm_103a")] #[kernel] pub fn exactly() {}
        #[cfg(ptx_supports = "sm_100f")] #[kernel] pub fn family() {}
        #[cfg(ptx_supports = "sm_90a")] #[kernel] pub fn hopper() {}
        #[kernel] pub fn always() {}"#;
    let build = kernels(source)
        .build()
        .target(target("sm_103a"))
        .target(Target::SM_90A);
    let builds = build
        .resource_check(ResourceCheck::Deny)
        .compile_all()
        .unwrap();
    let names = |index: usize| Vec::from_iter(builds[index].resources().iter().map(|r| &r.kernel));
    assert_eq!(names(0), ["always", "exactly", "family"]);
    assert_eq!(names(1), ["always", "hopper"]);
    assert_eq!(builds[0].warnings(), "");
}

#[test]
fn rustcs_errors_and_warnings_come_through_with_their_lines() {
    assert_has(
        &error("\nfn f() -> u8 { \"\" }"),
        &["mismatched types", "src/lib.rs:3:16"],
    );
    let compiled = kernels("#[kernel] pub fn k(idle: u8) {}")
        .build()
        .target(Target::SM_90A)
        .compile();
    assert_has(
        compiled.unwrap().warnings(),
        &["unused variable: `idle`", "src/lib.rs:2"],
    );
}

#[test]
fn a_crate_that_wants_std_is_told_what_to_do() {
    let error = KernelCrate::new("").ptx(Target::SM_90A).unwrap_err();
    assert_has(&error, &["every device crate needs `#![no_std]`"]);
}

#[test]
fn bad_assembly_is_blamed_on_its_rust_line() {
    let source = |text| {
        format!("#[kernel] pub unsafe fn k() {{\nunsafe {{ core::arch::asm!({text:?}) }} }}")
    };
    assert_has(
        &error(&source("add.u32 ,,;")),
        &["src/lib.rs:3: cannot read `add.u32 ,,;`"],
    );
    let build = kernels(&source("bar.snyc 0;"))
        .build()
        .target(Target::SM_90A);
    let refusal = build
        .resource_check(ResourceCheck::Deny)
        .compile()
        .unwrap_err();
    assert_has(&refusal.to_string(), &["src/lib.rs:3: ", "bar.snyc 0;"]);
}

#[test]
fn a_crate_may_turn_the_same_features_on_itself() {
    let source = r#"#![no_std]
        // #![feature(abi_ptx)]
        #![cfg_attr(target_arch = "nvptx64", feature(never_type,
            asm_experimental_arch))]
        #[ptx_sys::kernel] pub unsafe fn k() { unsafe { core::arch::asm!("nanosleep.u32 1;") } }"#;
    let ptx = KernelCrate::new(source).ptx(Target::SM_90A).unwrap();
    assert_eq!(count(&ptx, "k", "nanosleep"), 1);
}

#[test]
fn inlined_library_code_has_the_users_line() {
    let ptx = ptx(
        "#[kernel] pub unsafe fn k(p: Global<u32>, n: u32) {\n\nunsafe { p.write(n.count_ones()) }\n}",
    );
    assert_eq!(ptx.matches(".file").count(), 1, "{ptx}");
    let before = ptx.split("popc").next().unwrap();
    assert!(
        before
            .rsplit(".loc")
            .next()
            .unwrap()
            .trim_start()
            .starts_with("1 4 "),
        "{ptx}"
    );
}

#[test]
fn local_memory_and_serialised_wgmma_are_warnings_or_errors() {
    let source = r#"
        #[kernel] pub unsafe fn indexed(p: *mut u32, i: usize) { unsafe {
            let mut counts = [0u32; 200];
            for k in 0..i { counts[*p.add(k) as usize % 200] += 1 }
            *p = counts[i % 200];
        } }
        #[kernel] pub unsafe fn checked(x: &[u32], i: usize, p: *mut u32) {
            unsafe { shared!([u32; 5]).element(0).write(x[i]); *p = shared!(u32).read() }
        }
        #[kernel] pub unsafe fn serial(p: *mut f32, a: u64, n: u32) { unsafe {
            let mut d = [0f32; 4];
            core::arch::asm!("wgmma.fence.sync.aligned;");
            for _ in 0..n {
                core::arch::asm!(
                    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {{{},{},{},{}}}, {a}, {a}, 1, 1, 1, 0, 0;",
                    inout(reg32) d[0], inout(reg32) d[1], inout(reg32) d[2], inout(reg32) d[3], a = in(reg64) a);
                p.write_volatile(d[0]);
            }
            core::arch::asm!("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;");
        } }"#;
    let build = kernels(source)
        .build()
        .target(Target::SM_90A)
        .report_resources(true);
    let compiled = build
        .clone()
        .resource_check(ResourceCheck::Warn)
        .compile()
        .unwrap();
    let expected = [
        "`indexed` uses 800 bytes of local memory",
        "`serial` has its wgmma serialised",
    ];
    assert_has(compiled.warnings(), &expected);
    assert!(
        !compiled.warnings().contains("checked"),
        "{}",
        compiled.warnings()
    );
    let checked = &compiled.resources()[0];
    assert!(
        checked.registers > 0 && checked.shared_bytes >= 20,
        "{checked}"
    );
    let refusal = build
        .resource_check(ResourceCheck::Deny)
        .compile()
        .unwrap_err();
    assert_has(&refusal.to_string(), &expected);
}

#[test]
fn flags_for_the_hosts_processor_are_dropped_and_another_gpu_is_refused() {
    // With no dependency, new flags compile nothing else again.
    let folder = tempfile::tempdir().unwrap();
    let manifest = "[package]\nname = 'kernels'\nedition = '2024'\n[lib]\npath = 'lib.rs'";
    let source = r#"#![no_std] #[unsafe(no_mangle)] pub extern "ptx-kernel" fn k() {}"#;
    std::fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    std::fs::write(folder.path().join("lib.rs"), source).unwrap();
    let compile = |flags: &str| {
        let setting = (
            "CARGO_TARGET_NVPTX64_NVIDIA_CUDA_RUSTFLAGS".into(),
            flags.into(),
        );
        let tools = ptx_build::tools::Tools::from_variables(std::env::vars_os().chain([setting]));
        let build = ptx_build::Build::new(folder.path()).tools(tools);
        build.target_dir(folder.path().join("target")).compile()
    };
    let compiled = compile("-C target-cpu=native -Ctarget-feature=+avx2 -Ctarget-cpu=sm_75");
    assert_eq!(compiled.unwrap().warnings(), "");
    let error = compile("-C target-cpu=sm_86").unwrap_err().to_string();
    assert_has(&error, &["remove `-Ctarget-cpu=sm_86` from rustflags"]);
}
