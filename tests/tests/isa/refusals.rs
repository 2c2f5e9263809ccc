//! What only a build for a GPU target can refuse. The rest is in `ui`.

use std::collections::BTreeSet;

use ptx_generator::internal::{ptx_function, ptx_module};
use ptx_schema::instruction::{Variant, embedded};
use ptx_tests::source::{PRELUDE, statement};
use ptx_tests::{assemble, assemble_functions, build, target};

fn error(body: &str, name: &str) -> String {
    build(
        &format!("#![no_std]\nuse ptx_sys::*;\n{body}"),
        target(name),
    )
    .unwrap_err()
}

/// Each opcode, with each set of targets that its variants have, on targets outside that set.
#[test]
fn rustc_refuses_what_ptxas_would_at_the_line_of_the_call() {
    for target in ["sm_75", "sm_90a", "sm_120a"].map(target) {
        let mut seen = BTreeSet::new();
        let lacks = |variant: &Variant| {
            let twins = embedded::find(&variant.mnemonic);
            twins
                .iter()
                .all(|twin| !twin.availability.targets.contains(target))
        };
        let lacking: Vec<_> = (embedded::entries().map(|(_, entry)| entry.variant(0)))
            .filter(|v| {
                lacks(v) && seen.insert((v.mnemonic.opcode().to_owned(), v.availability.targets))
            })
            .collect();
        assert!(lacking.len() > 5);

        let calls: String = lacking
            .iter()
            .map(|variant| statement(variant, 0) + "\n")
            .collect();
        let source =
            format!("{PRELUDE}#[kernel] pub unsafe fn k(p: *mut u8) {{ unsafe {{\n{calls}}} }}");
        let report = build(&source, target).unwrap_err();
        for (line, variant) in (PRELUDE.lines().count() + 2..).zip(&lacking) {
            let (name, targets) = (&variant.mnemonic, variant.availability.targets.names());
            let message = format!("`{name}` does not exist on {target}; it does on {targets}\n");
            let mut places = report
                .split(&message)
                .skip(1)
                .filter_map(|rest| rest.lines().next());
            assert!(
                places.any(|place| place.contains(&format!("src/lib.rs:{line}:"))),
                "{message}{report}"
            );
            let module = ptx_module(target, &ptx_function(variant, "f"));
            assert!(
                assemble_functions(&module).is_err(),
                "ptxas takes {name} on {target}"
            );
        }
    }
}

#[test]
fn targets_are_no_scale() {
    let body = "#[kernel] pub unsafe fn k(x: *mut f32) {
        unsafe { *x = ptx!(\"redux.sync.max.f32\", *x, u32::MAX) }
    }";
    let source = format!("#![no_std]\nuse ptx_sys::*;\n{body}");
    assemble(&build(&source, target("sm_100a")).unwrap()).unwrap();
    assert!(
        error(body, "sm_120a")
            .contains("it does on sm_100f, sm_100a, sm_103f, sm_103a, sm_107f, sm_107a")
    );
}

#[test]
fn code_that_is_not_used_may_need_a_newer_target() {
    let source = "#![no_std]
        use ptx_sys::*;
        #[inline] pub fn rank() -> u32 { ptx!(\"%cluster_ctarank\") }
        pub unsafe fn generic<T>() { unsafe { ptx!(\"barrier.cluster.wait\") } }
        #[inline] pub unsafe fn wrapped() { unsafe { cuda_ptx::barrier_cluster_wait() } }
        #[cfg(ptx_supports = \"sm_90\")] fn blocks() -> u32 { ptx!(\"%cluster_nctarank\") }
        #[cfg(not(ptx_supports = \"sm_90\"))] fn blocks() -> u32 { 1 }
        #[kernel] pub unsafe fn k(out: *mut u32) {
            let rank = select! { target_supports!(\"sm_90\") => rank(), _ => 0 };
            unsafe { *out = rank + blocks() }
        }";
    for (name, has_clusters) in [("sm_75", false), ("sm_90a", true)] {
        let ptx = build(source, target(name)).unwrap();
        assemble(&ptx).unwrap();
        assert_eq!(ptx.contains("%cluster_ctarank"), has_clusters);
        assert_eq!(ptx.contains("%cluster_nctarank"), has_clusters);
    }
}

#[test]
fn checks_fire_in_a_branch_not_taken_but_not_in_an_arm_not_selected() {
    let kernel = |body: &str| {
        format!(
            "unsafe fn drain<const STAGES: i32>() {{ unsafe {{\n{body}\n}} }}
            #[kernel] pub unsafe fn k() {{ unsafe {{ drain::<1>(); drain::<5>() }} }}"
        )
    };
    let wait = "ptx!(\"cp.async.wait_group\", STAGES - 2)";
    let report = error(&kernel(&format!("if STAGES >= 2 {{ {wait} }}")), "sm_90a");
    assert!(
        report.contains("`pending` of `cp.async.wait_group` must be 0 to"),
        "{report}"
    );
    assert!(report.contains("src/lib.rs:4:"), "{report}");

    let selected = kernel(&format!("select! {{ STAGES >= 2 => {wait}, _ => () }}"));
    let ptx = build(
        &format!("#![no_std]\nuse ptx_sys::*;\n{selected}"),
        target("sm_90a"),
    )
    .unwrap();
    assert_eq!(ptx.matches("cp.async.wait_group").count(), 1);
    assert!(
        ptx.contains("cp.async.wait_group 3;") && !ptx.contains("call"),
        "{ptx}"
    );
}

#[test]
fn an_immediate_may_have_values_that_only_later_targets_allow() {
    let body = "#[kernel] pub unsafe fn k(map: *mut u8) {
        unsafe { ptx!(\"tensormap.replace.tile.elemtype.b1024.b32\", map, 15) }
    }";
    assert!(error(body, "sm_90a").contains("must be 0 to 12, not 15"));
    let source = format!("#![no_std]\nuse ptx_sys::*;\n{body}");
    assemble(&build(&source, target("sm_100a")).unwrap()).unwrap();
}

#[test]
fn a_flag_that_the_product_lacks_is_refused() {
    let body = "use ptx_sys::matrix::*;
        #[kernel] pub unsafe fn k(a: u64) {
            type Product = Shape<64, 8, 32>;
            let mut d = Accumulator::zero();
            unsafe { <Product as Wgmma<f32, E4M3, E4M3>>::wgmma::<Transposed<true, false>>(&mut d, a, a, true) }
        }";
    assert!(error(body, "sm_90a").contains("cannot negate or transpose"));
}

#[test]
fn what_is_undefined_for_some_operands_needs_unsafe() {
    let calls = [
        "ptx!(\"fns.b32\", 1, 32, 1)",
        "intrinsics::fns(1, 32, 1)",
        "ptx!(\"mbarrier.pending_count.b64\", 0)",
        "ptx!(\"clusterlaunchcontrol.query_cancel.get_first_ctaid::y.b32.b128\", 0)",
        "ptx!(\"clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128\", 0)",
        "cuda_ptx::clusterlaunchcontrol_query_cancel_get_first_ctaid_x(0)",
    ];
    let body = format!("#[kernel] pub fn k() {{\n{}; }}", calls.join(";\n"));
    let report = error(&body, "sm_100a");
    for (line, call) in (4..).zip(calls) {
        let place = format!("src/lib.rs:{line}:");
        let mut errors = report.split("error[E0133]").skip(1);
        assert!(
            errors.any(|error| error.contains(&place)),
            "{call}\n{report}"
        );
    }
}
