//! Fences, each in the pattern that needs it. A GPU seldom shows that one is missing, but the
//! emulator's race check does, except between proxies.

use ptx_schema::instruction::Register;

use super::memory::{BLOCKS, cluster};
use super::{CLUSTER_SYNC, Token, words};
use crate::input::Input;
use crate::kernel::Kernel;
use crate::{Case, Form};

const WARP: usize = 32;

/// PTX that runs `attempt` until it sets `more`, or for about a second.
fn poll(attempt: &str) -> String {
    format!(
        "{{ .reg .b32 tries; mov.u32 tries, 0;
again: {attempt} @more bra done; nanosleep.u32 1000;
add.u32 tries, tries, 1; setp.lt.u32 more, tries, 1000000; @more bra again;
done: }}"
    )
}

/// One warp writes data, fences and raises flags; another, as far away as the scope allows, sees
/// the flags, fences and reads the data.
pub fn message(form: &Form) -> Case {
    let scope = match form.variant.mnemonic.modifiers().last() {
        Some("gl") | None => "gpu",
        Some(scope) => scope,
    };
    let mut kernel = match scope {
        "cta" => Kernel::new(1, 2 * WARP),
        _ => Kernel::new(2, WARP),
    };
    kernel.trial.shape.cluster = (scope == "cluster").then_some([2, 1, 1]);
    let (token, buffer) = (Token(11), kernel.input(Input::Bytes(vec![0; 8 * WARP])));
    kernel.declare(".reg .b64 signal, data; .reg .pred writes, reads;");
    kernel.line(format_args!(
        "setp.lt.u32 writes|reads, index, {WARP}; rem.u32 word, index, {WARP};
mad.wide.u32 signal, word, 4, {buffer}; add.u64 data, signal, {};",
        4 * WARP
    ));
    // These order only the writer's own shared memory.
    let is_restricted = form.variant.mnemonic.as_str().contains("sync_restrict");
    if is_restricted {
        kernel.shared("cells", 4 * WARP);
        kernel.line("mad.lo.u32 word, word, 4, cells; cvt.u64.u32 data, word;");
        kernel.line("cvta.shared.u64 data, data; mapa.u64 data, data, 0;");
    }
    let fence = |kernel: &mut Kernel, other_half: &str| match form.has(other_half) {
        true => kernel.line(format_args!("fence.acq_rel.{scope};")),
        false => kernel.call(form),
    };
    kernel.when("writes", |kernel| {
        kernel.line(format_args!(
            "nanosleep.u32 5000; {} st.u32 [data], word;",
            token.make("word")
        ));
        fence(kernel, "acquire");
        kernel.line(format_args!("st.relaxed.{scope}.global.u32 [signal], 1;"));
    });
    kernel.when("reads", |kernel| {
        kernel.line(poll(&format!(
            "ld.relaxed.{scope}.global.u32 word, [signal]; setp.ne.u32 more, word, 0;"
        )));
        fence(kernel, "release");
        kernel.line("ld.u32 word, [data];");
        let at = kernel.store(&["word".into()], Register::B32);
        let tokens = (0..WARP).map(|index| token.of(index));
        kernel.expect("the message", at + 4 * WARP, words(tokens));
    });
    if is_restricted {
        kernel.line(CLUSTER_SYNC);
    }
    kernel.finish("")
}

/// Each block arrives at the next one's new mbarrier, after a barrier that orders nothing itself.
pub fn mbarrier(form: &Form) -> Case {
    let mut kernel = cluster(1);
    kernel.shared("phase", 8);
    kernel.declare(".reg .pred complete;");
    kernel.line("mbarrier.init.shared.b64 [phase], 1;");
    kernel.call(form);
    kernel.line(format_args!(
        "barrier.cluster.arrive.relaxed; barrier.cluster.wait;
add.u32 word, block, 1; rem.u32 word, word, {BLOCKS}; mapa.shared::cluster.u32 word, phase, word;
mbarrier.arrive.release.cluster.shared::cluster.b64 _, [word];
{CLUSTER_SYNC}
mbarrier.test_wait.parity.shared.b64 complete, [phase], 0;"
    ));
    let at = kernel.store(&["complete".into()], Register::Pred);
    kernel.expect("whether the phase is complete", at, vec![1; BLOCKS]);
    kernel.finish("")
}

/// A bulk reduction adds shared to global memory, both of which plain stores have just written.
pub fn proxy(form: &Form) -> Case {
    let (mut kernel, tokens) = (cluster(1), [Token(13), Token(0x5000_0000)]);
    let at = kernel.reserve(16 * BLOCKS);
    kernel.shared("cells", 16);
    kernel.line(format_args!(
        "mad.wide.u32 at, block, 16, out;
{} st.shared.v4.u32 [cells], {{word, 1, 2, 3}};
{} st.global.v4.u32 [at], {{word, 10, 20, 30}};",
        tokens[0].make("word"),
        tokens[1].make("word")
    ));
    // Plain PTX orders whatever the fence under test leaves out.
    let restricted = |half| format!("fence.proxy.async::generic.{half}.cluster;");
    if form.has("acquire") {
        kernel.line(restricted("release.sync_restrict::shared::cta"));
    }
    kernel.call(form);
    if form.has("release") {
        kernel.line(restricted("acquire.sync_restrict::shared::cluster"));
    }
    if form.has("global") {
        kernel.line("fence.proxy.async.shared::cta;");
    } else if form.variant.mnemonic.as_str().contains("shared") {
        kernel.line("fence.proxy.async.global;");
    }
    kernel.line(
        "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [at], [cells], 16;
cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
    );
    let sums =
        (0..BLOCKS).flat_map(|block| [tokens[0].of(block) + tokens[1].of(block), 11, 22, 33]);
    kernel.expect("the sums", at, words(sums));
    kernel.finish("")
}
