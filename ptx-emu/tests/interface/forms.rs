//! What compilers rarely emit.

use crate::{RARE_FORMS, kernel, launch, run};

#[test]
fn tables_vectors_and_register_parameters_work_and_lanes_reconverge() {
    let out = run(&kernel(RARE_FORMS.0, RARE_FORMS.1), launch(1, 32), |_| {}).unwrap();
    // The carry is 1 only if `activemask` saw the whole warp.
    let expected: Vec<_> = (0..32).map(|t| [3 * t, 3, 7][t as usize % 3] + 1).collect();
    assert_eq!(out[..32], expected);
}

#[test]
fn a_function_has_constants_and_globals_of_its_own() {
    let body = ".const .u32 value[2] = {5, 6}; ld.const.u32 r0, [value+4];
        { .global .u32 value = 70; ld.global.u32 r1, [value]; }
        ld.const.u32 r2, [value]; st.global.v4.u32 [out], {r0, r1, r2, 0};";
    let out = run(
        &kernel(".const .u32 value = 9;", body),
        launch(1, 1),
        |_| {},
    )
    .unwrap();
    assert_eq!(out[..3], [6, 70, 5]);
}
