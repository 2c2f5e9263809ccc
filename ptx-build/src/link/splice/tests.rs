use super::copies::Tell;
use super::*;

const REGISTERS: &str = ".reg .b64 %SP, %SPL; .reg .b64 %rd<9>; .reg .b32 %r<9>; .reg .pred %p<2>;";

/// A kernel whose frame has the objects `%rd1` and `%rd2`, of 8 bytes each. It runs `before`, calls a
/// shim with `%rd3`, and stores the first object. The shim runs `shim` on its argument `%rd1`.
fn module(before: &str, shim: &str) -> Module {
    let text = format!(
        ".version 8.8 .target sm_90 .address_size 64
        .func (.param .b32 r) twice(.param .b32 x) {{
            .reg .b32 %r<3>; ld.param.b32 %r1, [x]; shl.b32 %r2, %r1, 1; st.param.b32 [r], %r2; ret;
        }}
        .func shim(.param .b64 p) {{ {REGISTERS} ld.param.b64 %rd1, [p]; {shim} ret; }}
        .entry k(.param .u64 .ptr .align 1 out) {{
            .local .align 8 .b8 __local_depot0[16]; {REGISTERS}
            mov.b64 %SPL, __local_depot0; cvta.local.u64 %SP, %SPL;
            add.u64 %rd1, %SP, 0; add.u64 %rd2, %SP, 8; ld.param.b64 %rd4, [out];
            {before}
            {{ .param .b64 param0; st.param.b64 [param0], %rd3; call.uni shim, (param0); }}
            ld.b32 %r1, [%SP]; st.global.b32 [%rd4], %r1; ret;
        }}"
    );
    text.parse().unwrap()
}

fn spliced(before: &str, shim: &str) -> Result<String, CopyError> {
    let mut module = module(before, shim);
    splice(&mut module, &["shim".to_owned()].into())?;
    Ok(module.functions().last().unwrap().to_string())
}

const FIRST: &str = "mov.b64 %rd3, %rd1;";

#[test]
fn an_object_leaves_memory_only_if_nobody_can_tell() {
    let stays = |shim| spliced(FIRST, shim).unwrap().contains("__local_depot0");
    assert!(!stays("ld.u32 %r1, [%rd1+4]; st.u32 [%rd1], %r1;"));
    assert!(!stays(
        "mov.b32 %r1, 1; mul.wide.s32 %rd2, %r1, 4; add.s64 %rd3, %rd1, %rd2; st.u32 [%rd3], 1;"
    ));
    assert!(!stays("isspacep.shared %p1, %rd1; @%p1 st.u8 [%rd1+1], 1;"));
    for shim in [
        "st.u64 [%rd1], %rd1;",
        "st.volatile.u32 [%rd1], 1;",
        "atom.add.u32 %r1, [%rd1], 1;",
        "mov.u32 %r1, %tid.x; mul.wide.u32 %rd2, %r1, 4; add.s64 %rd3, %rd1, %rd2; st.u32 [%rd3], 1;",
        "again: st.u32 [%rd1], 1; add.s64 %rd1, %rd1, 4; @%p1 bra again;",
        "setp.eq.s64 %p1, %rd1, %rd5;",
        "st.u32 [%rd1+1], 1;",
    ] {
        assert!(stays(shim), "{shim}");
    }
}

#[test]
fn one_of_a_few_offsets_is_a_choice_among_registers() {
    let shim = "add.s64 %rd2, %rd1, 4; selp.b64 %rd3, %rd1, %rd2, %p1; st.u32 [%rd3], 1;";
    let ptx = spliced(FIRST, shim).unwrap();
    assert!(!ptx.contains("__local_depot0"), "{ptx}");
    assert_eq!(ptx.matches("setp.eq.s64").count(), 2);
}

#[test]
fn an_indexed_object_is_stored_only_where_an_indexed_load_can_follow() {
    let (indexed, store) = (
        "add.s64 %rd2, %rd1, %rd5; ld.u32 %r1, [%rd2];",
        "st.u32 [%rd1], 1;",
    );
    let stores = |shim: String| spliced(FIRST, &shim).unwrap().matches("st.local").count();
    assert_eq!(stores(format!("{store} {indexed} {store}")), 1);
    assert_eq!(
        stores(format!("{store} again: {indexed} {store} @%p1 bra again;")),
        2
    );
}

#[test]
fn an_escape_keeps_its_whole_object_in_memory_and_no_other() {
    let escape = "st.global.u64 [%rd5], %rd1;";
    let loads_first = |before| spliced(before, escape).unwrap().contains("[%SP]");
    assert!(loads_first("add.s64 %rd3, %rd1, 4;"));
    assert!(loads_first("selp.b64 %rd3, %rd1, %rd2, %p1;"));
    assert!(!loads_first("mov.b64 %rd3, %rd2;"));
}

#[test]
fn an_address_is_followed_through_an_object() {
    let through = "ld.u64 %rd2, [%rd1]; st.u32 [%rd2], 7;";
    let held = |address: &str| spliced(&format!("{address} mov.b64 %rd3, %rd2;"), through).unwrap();
    assert!(!held("st.b64 [%rd2], %rd1;").contains("__local_depot0"));
    let shared = "cvta.shared.u64 %rd5, %rd6; st.b64 [%rd2], %rd5;";
    assert!(held(shared).contains("st.shared.u32"));
    // The slot's earlier use does not count, unless a path leads from it.
    assert!(
        held(&format!("st.b32 [%rd2], 1; st.b64 [%rd2], %rd4; {shared}")).contains("st.shared.u32")
    );
    let either = held(&format!(
        "st.b64 [%rd2], %rd4; @%p1 bra over; {shared} over:"
    ));
    assert!(either.contains("st.u32"), "{either}");
}

#[test]
fn a_closure_is_inlined_where_its_address_is_known() {
    let shim = "{ .param .b32 param0; st.param.b32 [param0], 3; .param .b32 retval0;
        prototype: .callprototype (.param .b32 _) _ (.param .b32 _);
        call (retval0), %rd1, (param0), prototype; ld.param.b32 %r1, [retval0]; }
        st.global.u32 [%rd5], %r1;";
    let known = spliced("mov.b64 %rd3, twice;", shim).unwrap();
    assert!(
        known.contains("shl.b32") && !known.contains("call") && !known.contains("twice"),
        "{known}"
    );
    let unknown = spliced("mov.b64 %rd3, twice; @%p1 mov.b64 %rd3, %rd4;", shim).unwrap();
    assert!(unknown.contains("call"), "{unknown}");
}

#[test]
fn a_copy_may_only_be_used_as_its_licence_says() {
    let tell =
        |licence: u32, shim| match spliced(&format!("copy.b64 %rd3, %rd1, 8, {licence};"), shim) {
            Ok(ptx) => {
                assert!(!ptx.contains("copy"));
                None
            }
            Err(CopyError::Argument { tell, .. }) => Some(tell),
            Err(other) => panic!("{other}"),
        };
    let indexed = "add.s64 %rd2, %rd1, %rd5; ld.u32 %r1, [%rd2];";
    assert_eq!(tell(0, "ld.u32 %r1, [%rd1+4];"), None);
    assert_eq!(tell(0, "ld.u32 %r1, [%rd1+8];"), Some(Tell::Beside));
    assert_eq!(tell(0, indexed), Some(Tell::Beside));
    assert_eq!(tell(1, indexed), None);
    assert_eq!(tell(1, "st.u32 [%rd1], 1;"), Some(Tell::Writes));
    assert_eq!(tell(2, "st.u32 [%rd1], 1;"), None);
    assert_eq!(tell(2, "st.u64 [%rd5], %rd1;"), Some(Tell::Keeps));
    assert_eq!(tell(2, "setp.eq.s64 %p1, %rd1, %rd5;"), Some(Tell::Depends));
}
