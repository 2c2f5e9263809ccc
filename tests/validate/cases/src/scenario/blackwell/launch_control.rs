//! `clusterlaunchcontrol`: clusters take over the work of those that have not started.
//!
//! Which cluster does what depends on the schedule. The output counts how often each block's work
//! was done, and says whether any cluster was cancelled.

use ptx_schema::instruction::{Kind, Space};

use crate::kernel::Kernel;
use crate::{Case, Form};

/// More blocks than a GPU runs at once, as each has most of a multiprocessor's shared memory.
const GRID: [u32; 3] = [10, 7, 3];
const SHARED_BYTES: u32 = 160 << 10;
const AXES: [&str; 3] = ["x", "y", "z"];
const SYNC: &str = "barrier.cluster.arrive; barrier.cluster.wait;";
const REQUEST: &str =
    "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes";
const QUERY: &str = "clusterlaunchcontrol.query_cancel";
/// A kernel has no loop around its calls, so each cluster takes over from this many at the most.
const ROUNDS: usize = 2;

pub fn case(form: &Form) -> Case {
    let blocks = GRID.iter().product::<u32>() as usize;
    let multicasts = form.has("multicast::cluster::all");
    let mut kernel = Kernel::new(blocks, 1);
    kernel.trial.shape.grid = GRID;
    kernel.trial.shape.cluster = Some([1 + u32::from(multicasts), 1, 1]);
    kernel.trial.shape.shared_bytes = SHARED_BYTES;
    kernel.shared("response", 32);
    kernel.declare(".reg .b32 x, y, z, rank; .reg .b128 answer; .reg .pred goes_on, asks;");
    kernel.line("mov.u32 x, %ctaid.x; mov.u32 y, %ctaid.y; mov.u32 z, %ctaid.z;");
    kernel.line("mov.u32 rank, %cluster_ctaid.x; sub.u32 x, x, rank; setp.eq.u32 asks, rank, 0;");
    kernel.line("mbarrier.init.shared.b64 [response+16], 1; setp.eq.u32 goes_on, 0, 0;");
    work(&mut kernel);
    for round in 0..ROUNDS {
        kernel.when("goes_on", |kernel| {
            kernel.line("mbarrier.arrive.expect_tx.shared.b64 _, [response+16], 16;");
            kernel.line(format_args!("fence.proxy.async; {SYNC}"));
            kernel.when("asks", |kernel| request(kernel, form));
            kernel.line(format_args!(
                "{{ poll: mbarrier.try_wait.parity.acquire.cluster.shared.b64 more, [response+16], {};
@!more bra poll; }} ld.shared.b128 answer, [response];",
                round % 2
            ));
            query(kernel, form, "is_canceled", "pred", &["goes_on"]);
            kernel.when("goes_on", |kernel| {
                if form.has("v4") {
                    query(kernel, form, "get_first_ctaid", "b32", &AXES);
                } else {
                    for axis in AXES {
                        query(kernel, form, &format!("get_first_ctaid::{axis}"), "b32", &[axis]);
                    }
                }
                kernel.line(format_args!("red.global.max.u32 [out+{}], 1;", 4 * blocks));
                work(kernel);
            });
        });
    }
    kernel.line(SYNC);
    let offset = kernel.reserve(4 * blocks + 4);
    let once = 1u32.to_le_bytes();
    kernel.expect(
        "the count of each block's work",
        offset,
        once.repeat(blocks),
    );
    kernel.expect(
        "the sign of a cancellation",
        offset + 4 * blocks,
        once.into(),
    );
    kernel.finish("")
}

/// Does the work of this block's counterpart in the cluster that starts at `x`, `y` and `z`.
fn work(kernel: &mut Kernel) {
    let [width, height, _] = GRID;
    kernel.line(format_args!(
        "mad.lo.u32 word, z, {height}, y; mad.lo.u32 word, word, {width}, x; add.u32 word, word, rank;
mad.wide.u32 at, word, 4, out; red.global.add.u32 [at], 1;"
    ));
}

fn request(kernel: &mut Kernel, form: &Form) {
    if !form.has("try_cancel") {
        return kernel.line(format_args!("{REQUEST}.b128 [response], [response+16];"));
    }
    for (at, operand) in form.sources() {
        let to = form.register(at);
        kernel.line(format_args!("add.u32 word, response, {};", 16 * at));
        kernel.line(match operand.kind {
            Kind::Address(Space::Generic) => {
                format!("cvt.u64.u32 {to}, word; cvta.shared.u64 {to}, {to};")
            }
            _ => format!("mov.b32 {to}, word;"),
        });
    }
    kernel.call(form);
}

/// Asks `question` of the answer, through `form` if it is that.
fn query(kernel: &mut Kernel, form: &Form, question: &str, ty: &str, results: &[&str]) {
    if !form.has(question) {
        return kernel.line(format_args!(
            "{QUERY}.{question}.{ty}.b128 {}, answer;",
            results[0]
        ));
    }
    kernel.line(format_args!("mov.b128 {}, answer;", form.register(1)));
    kernel.call(form);
    for (result, register) in results.iter().zip(form.registers(0)) {
        kernel.line(format_args!("mov.{ty} {result}, {register};"));
    }
}
