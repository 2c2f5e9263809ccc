//! Each fault is there without its workaround, and gone with it. When a newer LLVM fails the first
//! half, that workaround can go. `tests/tests/compiler` runs the same faults from Rust.

use crate::{job, ptx, run};

fn kernel(parameters: &str, body: &str) -> String {
    format!("define ptx_kernel void @k(ptr %out, {parameters}) {{\n{body}\nret void }}")
}

/// The PTX or the error, with the workarounds off.
fn unmended(ir: &str) -> String {
    let mut job = job(&[ir]);
    job.workarounds = false;
    run(job).unwrap_or_else(|error| error.to_string())
}

#[track_caller]
fn mends(ir: &str, is_faulty: impl Fn(&str) -> bool) {
    let (before, after) = (unmended(ir), ptx(ir));
    assert!(
        is_faulty(&before),
        "LLVM no longer has the fault:\n{before}"
    );
    assert!(!is_faulty(&after), "{after}");
}

fn guarded_shift(opcode: &str, ty: &str, amount: &str, bits: u32) -> String {
    let cast = if ty == amount { "bitcast" } else { "trunc" };
    let body = format!(
        "%fits = icmp ult {amount} %by, {bits}
         %low = {cast} {amount} %by to {ty}
         %shifted = {opcode} {ty} %x, %low
         %result = select i1 %fits, {ty} %shifted, {ty} 0
         store {ty} %result, ptr %out"
    );
    kernel(&format!("{ty} %x, {amount} %by"), &body)
}

#[test]
fn a_shift_keeps_its_guard() {
    for opcode in ["shl", "lshr"] {
        mends(&guarded_shift(opcode, "i64", "i64", 64), |ptx| {
            !ptx.contains("setp")
        });
        assert!(ptx(&guarded_shift(opcode, "i32", "i64", 32)).contains("setp"));
        // The instruction's own clamp is right for a narrow amount.
        assert!(!ptx(&guarded_shift(opcode, "i32", "i32", 32)).contains("setp"));
    }
}

#[test]
fn a_shift_into_the_sign_is_no_wide_product() {
    for (narrow, wide) in [(16, 32), (32, 64)] {
        let body = format!(
            "%top = shl nsw i{narrow} %x, {}
             %wide = sext i{narrow} %top to i{wide}
             store i{wide} %wide, ptr %out",
            narrow - 1
        );
        mends(&kernel(&format!("i{narrow} %x"), &body), |ptx| {
            ptx.contains("mul.wide")
        });
    }
}

/// Without the workaround this ends the process, so that half is not run.
#[test]
fn a_pointer_into_a_constant_can_be_chosen() {
    for base in ["@table", "null", "inttoptr (i64 8 to ptr)"] {
        for last in [
            "store i64 %x, ptr %out",
            "atomicrmw add ptr %out, i64 %x monotonic",
        ] {
            let body = format!(
                "%entry = getelementptr i64, ptr {base}, i64 %index
                 %other = getelementptr i64, ptr %out, i64 2
                 %chosen = select i1 %is_entry, ptr %entry, ptr %other
                 %x = load volatile i64, ptr %chosen
                 {last}"
            );
            let table = "@table = private constant [2 x i64] [i64 3, i64 5]";
            let ptx = ptx(&(kernel("i64 %index, i1 %is_entry", &body) + table));
            assert!(ptx.contains("ld.volatile.b64"), "{ptx}");
        }
    }
}

#[test]
fn a_signalling_nan_hides_no_bound() {
    for name in ["minnum", "maxnum"] {
        let body = format!(
            "%bounded = call float @llvm.{name}(float %x, float 2.0)
             %y = call float @llvm.{name}(float %bounded, float 0x7FF4000000000000)
             store float %y, ptr %out"
        );
        mends(&kernel("float %x", &body), |ptx| {
            !ptx.contains("0f40000000")
        });
    }
}

#[test]
fn a_narrowed_choice_of_zeros_is_no_maximum() {
    let body = "%is_negative = fcmp olt double %x, 0.0
        %narrow = fptrunc double %x to float
        %y = select i1 %is_negative, float 0.0, float %narrow
        store float %y, ptr %out";
    mends(&kernel("double %x", body), |ptx| {
        !ptx.contains("setp.lt.f64") || ptx.contains("max.")
    });
}

#[test]
fn a_value_that_two_paths_compute_is_set_on_all() {
    let body = "entry: br i1 %first, label %set, label %join
        set: %part = udiv i64 %x, %y
          store volatile i64 1, ptr %out
          br label %join
        join: %spare = phi i64 [ %part, %set ], [ undef, %entry ]
          store volatile i64 %spare, ptr %out
          store volatile i64 %x, ptr %out";
    let ir = kernel("i64 %x, i64 %y, i1 %first", body);
    let is_zeroing = |line: &str| line.contains("mov.b64") && line.ends_with(", 0;");
    mends(&ir, |ptx| !ptx.lines().any(is_zeroing));
}

fn has_sign_instruction(ptx: &str) -> bool {
    ptx.contains("neg.f") || ptx.contains("abs.f")
}

#[test]
fn a_sign_that_can_be_seen_is_changed_bitwise() {
    for ty in ["float", "double", "<2 x float>"] {
        for operation in [
            format!("fneg {ty} %x"),
            format!("call {ty} @llvm.fabs({ty} %x)"),
            format!("call {ty} @llvm.copysign({ty} %x, {ty} zeroinitializer)"),
        ] {
            let body = format!("%y = {operation}\n store {ty} %y, ptr %out");
            mends(&kernel(&format!("{ty} %x"), &body), has_sign_instruction);
        }
    }
}

#[test]
fn a_sign_that_only_feeds_arithmetic_stays_free() {
    for arithmetic in [
        "fdiv float 3.0, %y",
        "call float @llvm.sqrt(float %y)",
        "call float @ptx_math_expf(float %y)",
        r#"call float asm "ex2.approx.f32 $0, $1;", "=f,f"(float %y)"#,
    ] {
        let body = format!(
            "%negated = fneg float %x
             %y = select i1 %flip, float %negated, float 2.0
             %z = {arithmetic}
             store float %z, ptr %out"
        );
        let ir = kernel("float %x, i1 %flip", &body) + "declare float @ptx_math_expf(float)";
        assert_eq!(ptx(&ir), unmended(&ir));
    }
}

#[test]
fn a_choice_does_not_look_like_a_maximum() {
    let clamp = |x: &str| {
        let body = format!(
            "%x = {x}
             %low = fcmp olt float %x, 1.0
             %y = select i1 %low, float 1.0, float %x
             store float %y, ptr %out"
        );
        kernel("float %a", &body)
    };
    mends(&clamp("load float, ptr %out"), |ptx| {
        ptx.matches("0f3F800000").count() == 2
    });
    let computed = clamp("fmul float %a, %a");
    assert_eq!(ptx(&computed), unmended(&computed));
}

#[test]
fn an_update_keeps_its_ordering() {
    let ir = kernel("i32 %x", "atomicrmw add ptr %out, i32 %x acq_rel");
    mends(&ir, |ptx| !ptx.contains("atom.acq_rel.sys.global.add"));
    assert!(!ptx(&ir).contains("isspacep"));
}

#[test]
fn the_stack_gets_no_atom() {
    let body = "%cell = alloca i64
        store i64 0, ptr %cell
        %pair = cmpxchg ptr %cell, i64 %x, i64 1 monotonic monotonic
        %old = load i64, ptr %cell
        store i64 %old, ptr %out";
    mends(&kernel("i64 %x", body), |ptx| ptx.contains("atom."));
}

#[test]
fn a_byte_is_not_loaded_as_a_word() {
    let ir = kernel("i8 %x", "atomicrmw add ptr %out, i8 %x monotonic");
    mends(&ir, |ptx| ptx.contains("ld.global.b32"));
}

#[test]
fn a_compiler_fence_is_no_instruction() {
    let ir = kernel("i8 %x", r#"fence syncscope("singlethread") release"#);
    mends(&ir, |text| {
        !text.contains(".entry") || text.contains("fence")
    });
}

/// The opcodes of `body` once ptxas's faults are worked around.
fn for_ptxas(body: &str) -> Vec<String> {
    let text = format!(".version 8.0 .target sm_75 .address_size 64 .entry k() {{ {body} }}");
    let mut module: ptx_text::Module = text.parse().unwrap();
    ptx_codegen::work_around_ptxas(&mut module);
    let instructions = module.functions().flat_map(|f| f.instructions());
    instructions.map(|i| i.opcode().to_owned()).collect()
}

#[test]
fn ptxas_is_not_left_to_guess_a_sign() {
    let tested = "abs.s32 a, x; mov.b32 b, a; setp.lt.s32 p, b, 0;";
    assert_eq!(for_ptxas(tested), ["neg", "max", "mov", "setp"]);
    assert_eq!(
        for_ptxas("abs.s32 a, x; setp.lt.s32 p, a, 9;"),
        ["abs", "setp"]
    );
    let subtracted = "abs.s32 a, x; sub.cc.s32 b, x, a;";
    assert_eq!(for_ptxas(subtracted), ["neg", "max", "sub"]);
    assert_eq!(
        for_ptxas("or.b32 a, x, -8; shr.s32 b, a, 3;"),
        ["or", "bfe"]
    );
    assert_eq!(for_ptxas("or.b32 a, x, 8; shr.s32 b, a, 3;"), ["or", "shr"]);
}

#[test]
fn ptxas_sees_no_complement_of_a_compared_number() {
    assert_eq!(
        for_ptxas("not.b32 a, x; setp.ne.b32 p, x, 20;"),
        ["sub", "setp"]
    );
    assert_eq!(
        for_ptxas("not.b32 a, x; setp.ne.b32 p, y, 20;"),
        ["not", "setp"]
    );
}

#[test]
fn ptxas_sees_a_pair_compared_in_one_way_only() {
    let both = for_ptxas("setp.le.s32 p, x, y; setp.ge.u32 q, y, x;");
    assert_eq!(both, ["setp", "xor", "xor", "setp"]);
    assert_eq!(
        for_ptxas("setp.le.s32 p, x, y; setp.ge.u32 q, z, x;"),
        ["setp", "setp"]
    );
}

#[test]
fn a_choice_of_zeros_is_no_minimum() {
    let choice = |relation| {
        let body = format!(
            "%test = fcmp {relation} double %x, 0.0
             %y = select i1 %test, double %x, double 0.0
             store double %y, ptr %out"
        );
        kernel("double %x", &body)
    };
    mends(&choice("olt"), |ptx| ptx.contains("min.f64"));
    assert!(ptx(&choice("ogt")).contains("max.f64"));
}

#[test]
fn a_shift_of_128_bits_is_not_rotated() {
    let body = "%bit = shl i128 1, %by
        %mask = xor i128 %bit, -1
        store i128 %mask, ptr %out";
    mends(&kernel("i128 %by", body), |ptx| ptx.contains("and.b32"));
}

#[test]
fn no_parameter_is_loaded_from_a_chosen_address() {
    let pick = "define float @pick(i1 %first, float %a, float %b) noinline {
        %chosen = select i1 %first, float %a, float %b
        ret float %chosen
    }";
    let body = "%x = call float @pick(i1 %first, float %a, float %b)\n store float %x, ptr %out";
    let ir = kernel("i1 %first, float %a, float %b", body) + pick;
    mends(&ir, |ptx| ptx.contains("selp.b64"));
}

#[test]
fn a_magnitude_is_not_compared_with_a_negative_number() {
    let body = "%magnitude = call float @llvm.fabs(float %x)
        %test = fcmp oge float %magnitude, -2.0
        store i1 %test, ptr %out";
    mends(&kernel("float %x", body), |ptx| ptx.contains("setp.ge"));
}
