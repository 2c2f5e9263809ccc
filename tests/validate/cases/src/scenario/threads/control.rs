//! Instructions that end a thread or a kernel, or that change only how it runs.

use ptx_schema::instruction::{Kind, Register};

use super::{Token, words};
use crate::kernel::Kernel;
use crate::{Case, Form, Outcome};

const THREADS: usize = 64;
const WARPGROUP: usize = 128;
const TOKEN: Token = Token(17);

/// Stores each thread's token, and expects it of those that get this far.
fn sign(kernel: &mut Kernel, gets_here: impl Fn(usize) -> bool) {
    kernel.line(TOKEN.make("word"));
    let at = kernel.store(&["word".into()], Register::B32);
    let tokens = (0..kernel.column_bytes(1)).map(|index| match gets_here(index) {
        true => TOKEN.of(index),
        false => 0,
    });
    kernel.expect("the tokens", at, words(tokens));
}

/// Threads go on, with memory as it was. The manual promises no more of a sleep, whose length may be
/// zero, or of an event. Nor does a case have a dependent grid, or two mappings of one allocation.
pub fn harmless(form: &Form) -> Case {
    let mut kernel = Kernel::new(2, THREADS);
    sign(&mut kernel, |_| true);
    match form.variant.operands.first().map(|operand| &operand.kind) {
        Some(Kind::Immediate(allowed)) => {
            for value in allowed.ends() {
                kernel.call(&form.clone().with(0, value));
            }
        }
        Some(_) => {
            kernel.line(format_args!(
                "mul.lo.u32 {}, thread, 100;",
                form.register(0)
            ));
            kernel.call(form);
        }
        None => kernel.call(form),
    }
    sign(&mut kernel, |_| true);
    kernel.finish("")
}

pub fn exit(form: &Form) -> Case {
    let mut kernel = Kernel::new(1, THREADS);
    sign(&mut kernel, |_| true);
    kernel.line("rem.u32 word, thread, 3; setp.eq.u32 more, word, 1;");
    kernel.when("more", |kernel| kernel.call(form));
    sign(&mut kernel, |thread| thread % 3 != 1);
    kernel.finish("")
}

/// One kernel, launched with the thread that stops it and without.
pub fn trap(form: &Form) -> Vec<Case> {
    let kernel = |threads| {
        let mut kernel = Kernel::new(1, threads);
        kernel.line(format_args!("setp.eq.u32 more, thread, {THREADS};"));
        kernel.when("more", |kernel| kernel.call(form));
        sign(&mut kernel, |_| true);
        kernel
    };
    let mut reached = kernel(THREADS + 1);
    reached.trial.outcome = Outcome::Fault;
    reached.trial.expected.clear();
    vec![
        reached.finish("reached"),
        kernel(THREADS).finish("not reached"),
    ]
}

/// `setmaxnreg`: one warpgroup waits for the registers that the other gives up.
pub fn registers(form: &Form) -> Case {
    let mut kernel = Kernel::new(1, 2 * WARPGROUP);
    kernel.program.max_registers = Some(64);
    sign(&mut kernel, |_| true);
    kernel.line(format_args!("setp.ge.u32 more, thread, {WARPGROUP};"));
    let count = if form.has("inc") { 88 } else { 40 };
    if form.has("inc") {
        kernel.line("@!more setmaxnreg.dec.sync.aligned.u32 40;");
    }
    kernel.when("more", |kernel| kernel.call(&form.clone().with(0, count)));
    kernel.line("bar.sync 0;");
    sign(&mut kernel, |_| true);
    kernel.finish("")
}
