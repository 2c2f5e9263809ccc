//! Functions that stop, wait, count time or copy in the background.

use ptx_schema::instruction::Register;

use crate::input::Input;
use crate::kernel::Kernel;
use crate::{Case, Form, Function, Outcome};

const THREADS: usize = 64;

pub fn case(function: Function, form: &Form) -> Option<Case> {
    let name = &*function.model.name;
    let kernel = match name {
        "trap" | "brkpt" | "ThreadTrap" => faulting(form),
        "ThreadExit" => exiting(form),
        "clock" | "clock64" | "pm0" | "pm1" | "pm2" | "pm3" => counting(form),
        "WarpId" => below_the_warp_count(form),
        _ if name.starts_with("cluster_barrier") => cluster_barrier(form, name),
        _ => copying(
            form,
            name.strip_prefix("nv_memcpy_async_shared_global_")?
                .parse()
                .ok()?,
        ),
    };
    Some(kernel.finish(""))
}

fn faulting(form: &Form) -> Kernel {
    let mut kernel = Kernel::new(1, THREADS);
    kernel.trial.outcome = Outcome::Fault;
    kernel.call(form);
    kernel.store(&["index".into()], Register::B32);
    kernel
}

fn exiting(form: &Form) -> Kernel {
    let mut kernel = Kernel::new(1, THREADS);
    kernel.line("rem.u32 word, thread, 3; setp.eq.u32 more, word, 0;");
    kernel.when("more", |kernel| kernel.call(form));
    kernel.line("mov.u32 word, 7;");
    kernel.expect_column("word", "what the other threads store", |thread| {
        if thread % 3 == 0 { 0 } else { 7 }
    });
    kernel
}

/// A counter does not run backwards.
fn counting(form: &Form) -> Kernel {
    let mut kernel = Kernel::new(1, THREADS);
    let (now, ty) = (
        form.register(0),
        form.variant.operands[0]
            .registers()
            .map_or("", |(register, _)| register.name()),
    );
    kernel.declare(format_args!(".reg .{ty} before;"));
    kernel.call(form);
    kernel.line(format_args!("mov.{ty} before, {now};"));
    kernel.call(form);
    let signed = ty.replace('b', "s");
    kernel.line(format_args!(
        "sub.{signed} before, {now}, before; setp.ge.{signed} more, before, 0;"
    ));
    kernel.line("selp.u32 word, 1, 0, more;");
    kernel.expect_column("word", "whether it went forwards", |_| 1);
    kernel
}

fn below_the_warp_count(form: &Form) -> Kernel {
    let mut kernel = Kernel::new(1, THREADS);
    kernel.call(form);
    let id = form.register(0);
    kernel.line(format_args!(
        "mov.u32 word, %nwarpid; setp.lt.u32 more, {id}, word;"
    ));
    kernel.line(format_args!(
        "match.all.sync.b32 word, {id}, -1; selp.u32 word, word, 0, more;"
    ));
    kernel.expect_column("word", "the lanes that share a valid number", |_| u32::MAX);
    kernel
}

/// Each block reads what the other wrote before the barrier, of which `name` is one half.
fn cluster_barrier(form: &Form, name: &str) -> Kernel {
    let mut kernel = Kernel::new(2, THREADS);
    kernel.trial.shape.cluster = Some([2, 1, 1]);
    kernel.shared("cells", 4 * THREADS);
    kernel.line("mad.lo.u32 cells, thread, 4, cells; st.shared.u32 [cells], index;");
    if name.ends_with("wait") {
        kernel.line("barrier.cluster.arrive;");
        kernel.call(form);
    } else {
        kernel.line(if name.ends_with("relaxed") {
            "fence.acq_rel.cluster;"
        } else {
            ""
        });
        kernel.call(form);
        kernel.line("barrier.cluster.wait;");
    }
    kernel.line("xor.b32 word, block, 1; mapa.shared::cluster.u32 word, cells, word;");
    kernel
        .line("ld.shared::cluster.u32 word, [word]; barrier.cluster.arrive; barrier.cluster.wait;");
    kernel.expect_column("word", "the other block's value", |index| {
        index ^ THREADS as u32
    });
    kernel
}

/// Each thread copies `size` bytes, of which the source gives fewer and the rest are zeros.
fn copying(form: &Form, size: usize) -> Kernel {
    let mut kernel = Kernel::new(1, THREADS);
    let source: Vec<_> = (0..THREADS * size).map(|at| (at % 251) as u8 + 1).collect();
    let is_given = |at: usize| at % size < at / size % (size + 1);
    let copied = source
        .iter()
        .enumerate()
        .map(|(at, &byte)| if is_given(at) { byte } else { 0 });
    let offset = kernel.reserve(source.len());
    kernel.expect("the copy", offset, copied.collect());
    let source = kernel.input(Input::Bytes(source));
    kernel.shared("cells", THREADS * size);
    let [to, from, given] = [0, 1, 2].map(|at| form.register(at));
    kernel.line(format_args!(
        "mad.lo.u32 cells, thread, {size}, cells; cvt.u64.u32 at, cells;"
    ));
    for at in (0..size).step_by(4) {
        kernel.line(format_args!("st.shared.u32 [cells+{at}], -1;"));
    }
    kernel.line(format_args!(
        "cvta.shared.u64 {to}, at; mad.wide.u32 {from}, thread, {size}, {source};"
    ));
    kernel.line(format_args!("rem.u32 {given}, thread, {};", size + 1));
    kernel.call(form);
    kernel.line(format_args!(
        "cp.async.wait_all; mad.wide.u32 at, thread, {size}, out;"
    ));
    for at in (0..size).step_by(4) {
        kernel.line(format_args!(
            "ld.shared.u32 word, [cells+{at}]; st.global.u32 [at+{at}], word;"
        ));
    }
    kernel
}
