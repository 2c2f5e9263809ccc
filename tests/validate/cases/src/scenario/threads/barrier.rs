//! Barriers of a block and of a cluster. Threads pass tokens through shared memory, and those who
//! write them are late.

use ptx_schema::instruction::Register;

use super::memory::{self, BLOCKS};
use super::{CLUSTER_SYNC, Token, words};
use crate::input::Input;
use crate::kernel::Kernel;
use crate::{Case, Form};

const THREADS: usize = 128;
/// The threads at a barrier that is given a count. The block has two such teams.
const TEAM: usize = 64;

/// For each round of a reduction, the threads whose predicate is true.
const ROUNDS: [fn(usize) -> bool; 5] = [
    |_| true,
    |_| false,
    |thread| thread != 37,
    |thread| thread == 101,
    |thread| thread % 3 == 0 && thread > 20,
];

/// Leaves each thread's `token` in its word of the shared memory `name`. A warp does so late if the
/// PTX `is_late` sets `word` to anything but zero.
fn leave(kernel: &mut Kernel, name: &str, token: Token, is_late: &str) {
    kernel.shared(name, 4 * THREADS);
    kernel.line(format_args!(
        "{is_late} setp.ne.u32 more, word, 0; @more nanosleep.u32 20000; bar.warp.sync -1;
{{ .reg .b32 token; {} mad.lo.u32 word, thread, 4, {name}; st.shared.u32 [word], token; }}",
        token.make("token")
    ));
}

/// Stores the word that the thread in the team's other warp left in `name`, and returns where.
fn collect(kernel: &mut Kernel, name: &str) -> usize {
    kernel.line(format_args!(
        "xor.b32 word, thread, 32; mad.lo.u32 word, word, 4, {name}; ld.shared.u32 word, [word];"
    ));
    kernel.store(&["word".into()], Register::B32)
}

/// Sets the barrier's number, which `teams` do not share, and any count of threads.
fn choose(kernel: &mut Kernel, form: &Form, first: usize, teams: bool) {
    let number = form.register(first);
    kernel.line(match teams {
        true => format!(
            "div.u32 word, thread, {TEAM}; mad.lo.u32 {number}, word, 12, 3; mov.u32 {}, {TEAM};",
            form.register(first + 1)
        ),
        false => format!("mov.u32 {number}, 5;"),
    });
}

/// `sync` and `red`, in which every thread waits.
pub fn meeting(form: &Form) -> Case {
    let mut kernel = Kernel::new(1, THREADS);
    let reduces = form.has("red");
    let teams = form.sources().count() - usize::from(reduces) == 2;
    let size = if teams { TEAM } else { THREADS };
    for (round, is_true) in ROUNDS
        .iter()
        .take(if reduces { ROUNDS.len() } else { 2 })
        .enumerate()
    {
        let (name, token) = (format!("round{round}"), Token(round as u32 + 1));
        let is_late = format!(
            "add.u32 word, thread, {}; and.b32 word, word, 32;",
            32 * round
        );
        leave(&mut kernel, &name, token, &is_late);
        if reduces {
            let votes = (0..THREADS).map(|thread| is_true(thread).into());
            let buffer = kernel.input(Input::Bytes(votes.collect()));
            let predicate = form.registers(form.variant.operands.len() - 1);
            kernel.load(&predicate, Register::Pred, &buffer, &mut 0);
        }
        choose(&mut kernel, form, reduces.into(), teams);
        kernel.call(form);
        let at = collect(&mut kernel, &name);
        let tokens = (0..THREADS).map(|thread| token.of(thread ^ 32));
        kernel.expect("the other warp's token", at, words(tokens));
        if reduces {
            let team = |thread: usize| (thread / size * size..).take(size);
            let counts = (0..THREADS).map(|thread| team(thread).filter(|&t| is_true(t)).count());
            let (register, expected) = match (form.has("popc"), form.has("and")) {
                (true, _) => (Register::B32, words(counts.map(|count| count as u32))),
                (_, true) => (
                    Register::Pred,
                    counts.map(|count| (count == size).into()).collect(),
                ),
                _ => (
                    Register::Pred,
                    counts.map(|count| (count > 0).into()).collect(),
                ),
            };
            let at = kernel.store(&form.registers(0), register);
            kernel.expect("the reduction", at, expected);
        }
    }
    kernel.finish("")
}

/// `arrive`. In each team one warp arrives, and then lets the other go on to wait for that: an
/// arrival that waited, or that did not count, would hang.
pub fn arrival(form: &Form) -> Case {
    let (mut kernel, token) = (Kernel::new(1, THREADS), Token(7));
    kernel.declare(".reg .pred produces, consumes;");
    leave(&mut kernel, "cells", token, "and.b32 word, thread, 32;");
    kernel.line("and.b32 word, thread, 32; setp.ne.u32 produces|consumes, word, 0;");
    choose(&mut kernel, form, 0, true);
    let number = form.register(0);
    kernel.when("produces", |kernel| {
        kernel.call(form);
        kernel.line(format_args!(
            "sub.u32 word, {number}, 1; barrier.arrive word, {TEAM};"
        ));
    });
    kernel.when("consumes", |kernel| {
        kernel.line(format_args!(
            "sub.u32 word, {number}, 1; barrier.sync word, {TEAM}; barrier.sync {number}, {TEAM};"
        ));
        let at = collect(kernel, "cells");
        let tokens = (0..THREADS).map(|thread| match thread & 32 {
            0 => token.of(thread ^ 32),
            _ => 0,
        });
        kernel.expect("the producer's token", at, words(tokens));
    });
    kernel.finish("")
}

/// Either half of a cluster's barrier, with the other in plain PTX.
pub fn cluster(form: &Form) -> Case {
    let (mut kernel, token) = (memory::cluster(THREADS), Token(9));
    leave(&mut kernel, "cells", token, "and.b32 word, block, 1;");
    let aligned = if form.has("aligned") { ".aligned" } else { "" };
    if form.has("relaxed") {
        kernel.line("fence.acq_rel.cluster;");
    }
    if form.has("wait") {
        kernel.line(format_args!("barrier.cluster.arrive{aligned};"));
    }
    kernel.call(form);
    if form.has("arrive") {
        kernel.line(format_args!("barrier.cluster.wait{aligned};"));
    }
    kernel.line(format_args!(
        "{{ .reg .b32 next; add.u32 next, block, 1; rem.u32 next, next, {BLOCKS};
mad.lo.u32 word, thread, 4, cells; mapa.shared::cluster.u32 word, word, next;
ld.shared::cluster.u32 word, [word]; }}"
    ));
    let at = kernel.store(&["word".into()], Register::B32);
    let tokens =
        (0..BLOCKS * THREADS).map(|index| token.of((index + THREADS) % (BLOCKS * THREADS)));
    kernel.expect("the next block's token", at, words(tokens));
    kernel.line(CLUSTER_SYNC);
    kernel.finish("")
}
