//! What the code generator adds to LLVM's own pipeline.

use crate::{job, ptx, run};

#[test]
fn crates_are_merged_and_only_kernels_stay() {
    let kernel = "
        declare i32 @_RNvC1a6answer()
        define ptx_kernel void @k(ptr %out) {
            %x = call i32 @_RNvC1a6answer()
            store i32 %x, ptr %out
            ret void
        }";
    let library = "define i32 @_RNvC1a6answer() { ret i32 4242 }";
    let ptx = run(job(&[kernel, library])).unwrap();
    assert!(ptx.contains(".entry k(") && ptx.contains("4242"), "{ptx}");
    assert!(!ptx.contains("answer"), "{ptx}");
}

#[test]
fn a_constant_is_read_from_constant_memory_and_not_folded() {
    let ptx = ptx(r#"
        @RATE = global i32 7, section ".ptx.constant", align 4
        define ptx_kernel void @k(ptr %out) {
            %x = load i32, ptr @RATE
            store i32 %x, ptr %out
            ret void
        }"#);
    assert!(ptx.contains("ld.const"), "{ptx}");
}

#[test]
fn a_shared_address_keeps_its_state_space() {
    let ptx = ptx("
        declare ptr @__ptx_shared_to_generic(i64)
        define ptx_kernel void @k(i64 %address) {
            %p = call ptr @__ptx_shared_to_generic(i64 %address)
            store i32 1, ptr %p
            ret void
        }");
    assert!(ptx.contains("st.shared"), "{ptx}");
}

#[test]
fn only_a_kernel_that_asks_is_contracted() {
    let kernel = |section| {
        ptx(&format!(
            "define ptx_kernel void @k(ptr %out, float %a, float %b) {section} {{
                %product = fmul float %a, %b
                %sum = fadd float %product, %b
                store float %sum, ptr %out
                ret void
            }}"
        ))
    };
    assert!(kernel(r#"section ".ptx.contract""#).contains("fma.rn.f32"));
    assert!(!kernel("").contains("fma"));
}

#[test]
fn a_barrier_is_not_cloned() {
    let ptx = ptx(r#"
        define ptx_kernel void @k(ptr %out, i1 %first) {
            br i1 %first, label %before, label %barrier
        before:
            store volatile i32 1, ptr %out
            br label %barrier
        barrier:
            call void asm sideeffect "bar.sync 0;", "~{memory}"()
            br i1 %first, label %after, label %end
        after:
            store volatile i32 2, ptr %out
            br label %end
        end:
            ret void
        }"#);
    assert_eq!(ptx.matches("bar.sync").count(), 1, "{ptx}");
}

#[test]
fn a_remainder_comes_from_the_runtime() {
    let kernel = "
        define ptx_kernel void @k(ptr %out, float %a, float %b) {
            %r = frem float %a, %b
            store float %r, ptr %out
            ret void
        }";
    let runtime = r#"
        define float @__ptx_runtime_frem_float(float %a, float %b) {
            %r = call float asm "exact $0, $1, $2;", "=f,f,f"(float %a, float %b)
            ret float %r
        }"#;
    assert!(run(job(&[kernel, runtime])).unwrap().contains("exact"));
    let error = run(job(&[kernel])).unwrap_err().to_string();
    assert!(error.contains("the GPU has no `frem_float`"), "{error}");
}

/// A sum of `data[k * step]` over a range, in the form that rustc gives to `for`.
fn checked_sum(extra: &str) -> String {
    ptx(&format!(
        r#"
        declare void @fail(i64) noreturn
        define ptx_kernel void @k(ptr %data, i64 %length, i64 %step, i64 %count) {{
        start:
            br label %next
        next:
            %k = phi i64 [0, %start], [%rest, %load]
            %sum = phi float [0.0, %start], [%more, %load]
            %goes_on = icmp ult i64 %k, %count
            br i1 %goes_on, label %some, label %match
        some:
            %after = add nuw i64 %k, 1
            br label %match
        match:
            %rest = phi i64 [%after, %some], [%k, %next]
            %is_some = phi i1 [true, %some], [false, %next]
            br i1 %is_some, label %check, label %end
        check:
            %index = mul i64 %k, %step
            %fits = icmp ult i64 %index, %length
            br i1 %fits, label %load, label %panic
        load:
            %address = getelementptr float, ptr %data, i64 %index
            %value = load float, ptr %address
            %more = fadd float %sum, %value
            {extra}
            br label %next
        panic:
            call void @fail(i64 %index)
            unreachable
        end:
            store float %sum, ptr %data
            ret void
        }}"#
    ))
}

#[test]
fn a_counted_loop_runs_unrolled_without_its_bounds_checks() {
    let ptx = checked_sum("");
    let most_loads = ptx
        .split("bra")
        .map(|run| run.matches("ld.global").count())
        .max();
    assert!(most_loads >= Some(4), "{ptx}");
    assert!(ptx.contains("call"), "the checked loop is gone:\n{ptx}");
}

#[test]
fn a_loop_with_a_barrier_is_not_copied() {
    let ptx = checked_sum(r#"call void asm sideeffect "bar.sync 0;", "~{memory}"()"#);
    assert_eq!(ptx.matches("bar.sync").count(), 1, "{ptx}");
}

#[test]
fn a_run_of_bounds_checks_is_tested_at_once() {
    let tap = |k: u32| {
        format!(
            "%index{k} = add i64 %i, {k}
             %fits{k} = icmp ult i64 %index{k}, %length
             br i1 %fits{k}, label %load{k}, label %panic{k}
             panic{k}: call void @fail{k}(i64 %index{k})\n unreachable
             load{k}: %address{k} = getelementptr float, ptr %data, i64 %index{k}
             %value{k} = load float, ptr %address{k}
             %sum{} = fadd float %sum{k}, %value{k}\n",
            k + 1
        )
    };
    let failure = |k| format!("declare void @fail{k}(i64) noreturn\n");
    let ptx = ptx(&format!(
        "{} define ptx_kernel void @k(ptr %data, i64 %length, i64 %i, float %sum0) {{
            {} store float %sum9, ptr %data
            ret void
        }}",
        (0..9).map(failure).collect::<String>(),
        (0..9).map(tap).collect::<String>(),
    ));
    // The nine checks are still there, behind at most three more comparisons.
    assert!((10..=12).contains(&ptx.matches("setp").count()), "{ptx}");
}

#[test]
fn libm_gives_way_to_instructions_and_to_what_the_kernel_crate_supplies() {
    let libm = |name: &str| format!("@_RNvNtNtCs1_4libm4math4file{}{name}", name.len());
    let (sqrt, sin) = (libm("sqrtf"), libm("sinf"));
    let kernel = format!(
        "define float {sqrt}(float %x) {{ ret float 1.0 }}
         define float {sin}(float %x) {{ ret float 2.0 }}
         define ptx_kernel void @k(ptr %out, float %x) {{
            %root = call float {sqrt}(float %x)
            store volatile float %root, ptr %out
            %sine = call float {sin}(float %x)
            store volatile float %sine, ptr %out
            ret void
        }}"
    );
    let alone = ptx(&kernel);
    assert!(
        alone.contains("sqrt.rn.f32") && alone.contains(&2f32.to_bits().to_string()),
        "{alone}"
    );
    let supplied = "define float @__ptx_runtime_libm_sinf(float %x) { ret float 3.0 }";
    let with_cuda = run(job(&[&kernel, supplied])).unwrap();
    assert!(
        with_cuda.contains(&3f32.to_bits().to_string()),
        "{with_cuda}"
    );
}

#[test]
fn an_unused_atomic_is_a_reduction_unless_a_fence_may_acquire_through_it() {
    let kernel = |after| {
        ptx(&format!(
            r#"define ptx_kernel void @k(i64 %at) {{
                %old = call i32 asm sideeffect "atom.relaxed.gpu.global.add.u32 ${{0}}, [${{1}}], ${{2}};", "=&r,l,r,~{{memory}}"(i64 %at, i32 1)
                {after}
                ret void
            }}"#
        ))
    };
    assert!(kernel("").contains("red.relaxed.gpu.global.add.u32 ["));
    assert!(kernel("fence acquire").contains("atom."));
    assert!(
        kernel(r#"call void asm sideeffect "fence.acq_rel.gpu;", "~{memory}"()"#).contains("atom.")
    );
}
