//! Faulty uses of what PTX 9.1 and later add to copies and tensor memory, each beside its twin.

use crate::{assert_has, kernel, launch, run};

const SHARED: &str =
    ".shared .align 1024 .b8 tile[8192], other[8192]; .shared .b64 bar; .shared .b32 cell;";

/// Runs `body` in one warp as it is, and then with each fault put in.
#[track_caller]
fn assert_twins(body: &str, faults: &[(&str, &str, &str)]) {
    let outcome = |body: &str| {
        let ptx = kernel(SHARED, body).replace("sm_90a", "sm_107a");
        run(&ptx, launch(1, 32), |_| {})
    };
    outcome(body).unwrap();
    for (right, wrong, words) in faults {
        let error = outcome(&body.replace(right, wrong)).expect_err(words);
        assert_has(&error.to_string(), words);
    }
}

#[test]
fn the_bytes_that_a_copy_ignores_are_unwritten() {
    assert_twins(
        "setp.ne.u32 p, t, 0; @p exit;
         mbarrier.init.shared.b64 [bar], 1; mbarrier.arrive.expect_tx.shared.b64 _, [bar], 32;
         cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes.ignore_oob
             [tile], [out], 32, 4, 8, [bar];
         wait: mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra wait;
         ld.shared.u32 r0, [tile+4]; st.global.u32 [out], r0;",
        &[
            ("[tile+4]", "[tile]", "uninitialised"),
            ("[tile+4]", "[tile+24]", "uninitialised"),
            ("32, 4, 8", "32, 4, 16", "the most is 15"),
        ],
    );
}

#[test]
fn only_an_exclusive_allocation_has_any_multiple_of_32_columns() {
    assert_twins(
        "tcgen05.alloc.exclusive.cta_group::1.sync.aligned.shared::cta.b32 [cell], 576;
         bar.sync 0; ld.shared.u32 r0, [cell];
         tcgen05.dealloc.exclusive.cta_group::1.sync.aligned.b32 r0, 576;",
        &[
            ("576", "608", "a multiple of 32 up to 576"),
            (".exclusive", "", "32, 64, 128, 256 or 512"),
            ("dealloc.exclusive", "dealloc", "must have .exclusive"),
        ],
    );
}

#[test]
fn a_commit_of_the_reads_of_a_frees_only_a() {
    assert_twins(
        "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [cell], 32;
         bar.sync 0; ld.shared.u32 r0, [cell]; setp.ne.u32 q, t, 0; @q bra done;
         mbarrier.init.shared.b64 [bar], 1;
         mov.u32 r1, tile; shr.u32 r1, r1, 4; or.b32 r1, r1, 0x80000; mov.b64 w0, {r1, 0x4010};
         mov.u32 r1, other; shr.u32 r1, r1, 4; or.b32 r1, r1, 0x80000; mov.b64 w1, {r1, 0x4010};
         tcgen05.mma.cta_group::1.kind::f16 [r0], w0, w1, 0x8040010, q;
         tcgen05.commit.cta_group::1.mbarrier::arrive::one.sync_restrict::shared::read::mma::a.shared::cluster.b64 [bar];
         read: mbarrier.try_wait.parity.shared.b64 p, [bar], 0; @!p bra read;
         st.shared.u32 [tile], 0;
         tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [bar];
         summed: mbarrier.try_wait.parity.shared.b64 p, [bar], 1; @!p bra summed;
         done: bar.sync 0; tcgen05.dealloc.cta_group::1.sync.aligned.b32 r0, 32;",
        &[
            ("[tile], 0", "[other], 0", "race"),
            ("@!p bra read;", "", "race"),
        ],
    );
}
