//! The exact matrices tell a product from its neighbours.

use crate::departure;

#[test]
fn a_wrong_product_is_caught() {
    let subjects = ptx_cases::Subject::all()
        .into_iter()
        .filter(|subject| subject.matches("n8k16."));
    let cases = subjects.flat_map(|subject| subject.cases());
    let cases: Vec<_> = cases.collect();
    for (name, right, wrong) in [
        (
            "mma.sync.aligned.m16n8k16.row.col.s32.s8.u8",
            ".s8.u8",
            ".u8.s8",
        ),
        (
            "mma.sync.aligned.m16n8k16.row.col.f32.e4m3.e5m2",
            ".e4m3.e5m2",
            ".e5m2.e4m3",
        ),
        (
            "mma.sp.sync.aligned.m16n8k16.row.col.f32.bf16",
            "_0, 0;",
            "_0, 1;",
        ),
        (
            "wmma.load.a.sync.aligned.row.m32n8k16.global.f16",
            ".row.m32n8k16.global.f16",
            ".col.m32n8k16.global.f16",
        ),
        (
            "wmma.store.d.sync.aligned.col.m32n8k16.shared.f32",
            ".col.m32n8k16.shared",
            ".row.m32n8k16.shared",
        ),
        (
            "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 d,a_",
            "o1_b64_0, o2_b64_0",
            "o2_b64_0, o1_b64_0",
        ),
    ] {
        let case = cases.iter().find(|case| case.name.starts_with(name));
        let case = case.expect(name);
        assert_eq!(departure(case, &case.module()), None);
        let report = departure(case, &case.module().replace(right, wrong));
        let report = report.expect(name);
        assert!(report.contains("the manual gives"), "{name}: {report}");
    }
}
