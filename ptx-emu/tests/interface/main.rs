//! The emulator on PTX written by hand: what compilers rarely emit, limits, and bad input.

mod checks;
mod fabric;
mod forms;
mod later_gpus;
mod limits;
mod refusals;
mod schedules;

use ptx_emu::{Emulator, Error, Launch, Options};

const HEADER: &str = ".version 9.0 .target sm_90a .address_size 64\n";
const WORDS: usize = 4096;

/// The body starts on line 3. `out` is the buffer, `t` the thread and `own` its word.
fn kernel(before: &str, body: &str) -> String {
    format!(
        "{HEADER}{before} .entry k(.param .u64 buffer) {{ .reg .b64 out, own, w<4>; \
         .reg .b32 t, r<8>; .reg .pred p, q; ld.param.u64 out, [buffer]; mov.u32 t, %tid.x; \
         mad.wide.u32 own, t, 4, out;\n{body} }}"
    )
}

fn launch(blocks: u32, threads: u32) -> Launch {
    Launch::new([blocks, 1, 1], [threads, 1, 1])
}

fn run(ptx: &str, launch: Launch, configure: impl Fn(&mut Options)) -> Result<Vec<u32>, Error> {
    let mut emulator = Emulator::default();
    configure(emulator.options_mut());
    let (module, out) = (emulator.load(ptx)?, emulator.allocate(4 * WORDS)?);
    emulator.launch(&module, "k", &launch, &[&out.to_le_bytes()])?;
    let mut words = vec![[0; 4]; WORDS];
    emulator.read(out, words.as_flattened_mut())?;
    Ok(words.into_iter().map(u32::from_le_bytes).collect())
}

fn refusal(ptx: &str, launch: Launch) -> String {
    run(ptx, launch, |_| {}).unwrap_err().to_string()
}

#[track_caller]
fn assert_has(message: &str, words: &str) {
    assert!(message.contains(words), "no `{words}` in: {message}");
}

const RARE_FORMS: (&str, &str) = (
    ".func (.reg .b32 y) triple(.reg .b32 x) { mul.lo.u32 y, x, 3; }
     .global .u32 grid[][2] = {{1, 2}, {3}}; .const .f32 half = 0.5;
     .shared .align 16 .b8 tile[512]; .shared .b64 bar;",
    ".reg .v2 .b32 pair; .reg .b128 wide;
     rem.u32 r0, t, 3;
     jumps: .branchtargets first, second, third;
     brx.idx r0, jumps;
     first: call (r1), triple, (t); bra done;
     second: ld.global.v2.u32 pair, [grid+8]; add.u32 r1, pair.x, pair.y; bra done;
     third: { .reg .b32 t; ld.const.f32 t, [half]; mul.f32 t, t, 14.0; cvt.rni.u32.f32 r1, t; }
     done: activemask.b32 r2;
     mov.b128 wide, {r1, r2, t, 9}; mov.b128 {w0, w1}, wide; mov.b64 {r3, r4}, w0;
     add.cc.u32 r5, r4, 1; addc.u32 r3, r3, 0;
     setp.eq.u32 p, t, 0;
     @p mbarrier.init.shared.b64 [bar], 1;
     @p mbarrier.arrive.expect_tx.shared.b64 _, [bar], 512;
     @p cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [out+512], 512, [bar];
     bar.sync 0;
     wait: mbarrier.try_wait.parity.shared.b64 q, [bar], 0; @!q bra wait;
     ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r6}, [tile];
     shfl.sync.bfly.b32 r6|q, r6, 1, 31, -1;
     atom.global.add.u32 r7, [out+2048], r6;
     st.global.u32 [own], r3;",
);
