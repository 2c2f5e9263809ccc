//! `cargo ptx find` and `cargo ptx coverage`, against the checked-in catalogue.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Standard output if the command succeeds, and standard error if it fails.
fn run(arguments: &[&str]) -> Result<String, String> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../generator/src/listing/fixtures");
    let output = Command::new(env!("CARGO_BIN_EXE_cargo-ptx"))
        .args(arguments)
        .current_dir(fixtures)
        .output()
        .unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in\n{text}");
    }
}

#[test]
fn a_mnemonic_shows_its_macro_wrapper_targets_and_sass() {
    let found = run(&["find", "--exact", "bmsk.wrap.b32"]).unwrap();
    assert_has(
        &found,
        &[
            "ptx!(\"bmsk.wrap.b32\", a_reg: u32, b_reg: u32) -> u32",
            "cuda_ptx::bmsk_wrap(",
            "sm_75+",
            "BMSK.W",
        ],
    );
    let respelt = run(&["find", "--exact", "mbarrier.try_wait.shared.b64"]).unwrap();
    assert_has(&respelt, &["suspendTimeHint", "sm_90+", "SYNCS"]);
    assert_has(
        &run(&["find", "--exact", "cp.async.bulk.wait_group"]).unwrap(),
        &["ptx! only"],
    );
    assert_has(
        &run(&["find", "tcgen05.wait"]).unwrap(),
        &["tcgen05.wait::ld", "not on sm_90"],
    );
}

#[test]
fn cuda_names_and_sass_opcodes_are_found() {
    for (query, part) in [
        ("__sinf", "MUFU.SIN"),
        ("cub::BFE", "cub::BFE_u64"),
        (
            "mbarrier_try_wait_parity",
            "ptx!(\"mbarrier.try_wait.parity.acquire.cta.shared::cta.b64\"",
        ),
        ("float4", "vector::float4"),
        ("%laneid", "get_sreg_laneid"),
        ("BMSK", "operand2:54..58"),
        ("BMSK", "bmsk.clamp.b32"),
        ("HGMMA", "wgmma.mma_async"),
    ] {
        assert_has(&run(&["find", "--exact", query]).unwrap(), &[part]);
    }
}

#[test]
fn each_hit_has_its_status() {
    for (query, status) in [
        ("bmsk.wrap.b32", "Status   matches on hardware"),
        ("cuda_ptx::bmsk_wrap", "Status   matches on hardware"),
        ("math::jnf", "Status   emulated within 6 ulp of hardware"),
        ("add.rn.f32x2", "Status   emulated only"),
        ("tcgen05.wait::ld.sync.aligned", "Status   emulated only"),
    ] {
        assert_has(&run(&["find", "--exact", query]).unwrap(), &[status]);
    }
}

#[test]
fn exact_refuses_a_part_of_a_name() {
    for query in ["bmsk.wrap", "funnelshift", "mbarrier.try", "add.sat.u64"] {
        assert_has(
            &run(&["find", "--exact", query]).unwrap_err(),
            &["nothing is bound exactly"],
        );
    }
    assert_has(&run(&["find", "funnelshift"]).unwrap(), &["funnelshift_lc"]);
    assert_has(
        &run(&["find", "bmsk.warp.b32"]).unwrap_err(),
        &["did you mean `bmsk.wrap.b32`?"],
    );
}

#[test]
fn coverage_maps_every_kind_of_listing() {
    let report = run(&[
        "coverage",
        "page.txt",
        "file.txt",
        "group.txt",
        "declarations.txt",
        "sass.txt",
    ])
    .unwrap();
    assert_has(
        &report,
        &[
            "ptx_sys::cuda_ptx::mbarrier_test_wait_relaxed_cluster",
            "file.txt:7: #define __SM_30_INTRINSICS_H__ -> not API",
            "__MAKE_SHUFFLES(__shfl_up, 0) -> ptx_sys::intrinsics::shfl_up_",
            "(the header wins: int __vibmax_s32(int, int, bool *))",
            "(nvdisasm wins: a uniform register has six bits",
            "sass.txt: SASS encoding table, 2 entries: 2 bound (1 differing from the listing), 0 not API, 0 missing",
        ],
    );
}

#[test]
fn coverage_fails_on_what_is_not_bound_and_names_it() {
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join("unbound-listing.txt");
    fs::write(&file, "__device__ float sinf(float);\n__device__ float sinf(int *);\n__device__ float nosuchf(float);\n").unwrap();
    let error = run(&["coverage", file.to_str().unwrap()]).unwrap_err();
    assert_has(
        &error,
        &[
            "2 entries have no Rust item",
            "txt:2: __device__ float sinf(int *)",
            "txt:3: __device__ float nosuchf",
        ],
    );
}
