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
