//! An mbarrier is opaque, so its counts are read off from how it answers further arrivals.

use ptx_schema::instruction::{Kind, Placement};

use super::memory::Place;
use super::route::Route;
use super::stage::Argument::{At, Number, Register};
use super::stage::Stage;
use crate::Form;

/// What an mbarrier should hold.
#[derive(Clone, Copy)]
struct Counts {
    parity: u32,
    expected: u32,
    pending: u32,
    bytes: u32,
}

impl Counts {
    fn fresh(count: u32) -> Self {
        Self {
            parity: 0,
            expected: count,
            pending: count,
            bytes: 0,
        }
    }

    /// Scaffolding that ends the present phase, and outputs each count on the way.
    fn check(self, stage: &mut Stage, barrier: Place) -> String {
        let has_ended = |stage: &mut Stage, answer| {
            let parity = self.parity;
            format!(" mbarrier.test_wait.parity.shared.b64 more, [{barrier}], {parity};")
                + &stage.truth("more", answer)
        };
        let arrive_once = |stage: &mut Stage, pending| {
            format!("\nmbarrier.arrive.noComplete.shared.b64 wide, [{barrier}], 1;")
                + " mbarrier.pending_count.b64 word, wide;"
                + &stage.fact("word", pending)
        };
        let (rest, bytes) = (self.pending - 1, self.bytes);
        let mut text = arrive_once(stage, self.pending) + &has_ended(stage, false);
        text += &format!("\nmbarrier.arrive.shared.b64 _, [{barrier}], {rest};");
        if bytes > 0 {
            text += &has_ended(stage, false);
            text += &format!("\nmbarrier.complete_tx.shared.b64 [{barrier}], {bytes};");
        }
        text + &has_ended(stage, true) + &arrive_once(stage, self.expected)
    }
}

fn initialised(stage: &mut Stage, count: u32) -> Place {
    let barrier = stage.barrier();
    stage.prepare(format_args!(
        "mbarrier.init.shared.b64 [{barrier}], {count};"
    ));
    barrier
}

pub fn init(stage: &mut Stage, form: &Form) {
    for count in [2, 37, (1 << 20) - 1] {
        let barrier = stage.barrier();
        stage.call(form, [At(barrier), Number(count.into())]);
        let check = Counts::fresh(count).check(stage, barrier);
        stage.line(check);
    }
}

/// `mbarrier.init` with a layout. In `.layout::v1` the count has nine bits, and cannot be asked for.
pub fn init_with_report(stage: &mut Stage, form: &Form) {
    for count in [2, 511] {
        let barrier = stage.barrier();
        stage.call(form, [At(barrier), Number(count)]);
        let layout = stage.truth("more", form.has("layout::v1"));
        stage.line(format_args!(
            "mbarrier.check_layout.layout::v1.shared::cta.b64 more, [{barrier}];{layout}"
        ));
        for (arrivals, has_ended) in [(count - 1, false), (1, true)] {
            let answer = stage.truth("more", has_ended);
            stage.line(format_args!(
                "mbarrier.arrive.shared.b64 _, [{barrier}], {arrivals}; \
                 mbarrier.test_wait.parity.shared.b64 more, [{barrier}], 0;{answer}"
            ));
        }
    }
}

pub fn check_layout(stage: &mut Stage, form: &Form) {
    for layout in ["layout::v0", "layout::v1"] {
        let barrier = stage.barrier();
        stage.prepare(format_args!(
            "mbarrier.init.{layout}.shared.b64 [{barrier}], 3;"
        ));
        stage.call(form, [At(barrier)]);
        let answer = stage.truth(&form.register(0), form.has(layout));
        stage.line(answer);
    }
}

/// All that a kernel can see of `inval` is that the memory can be used again.
pub fn invalidate(stage: &mut Stage, form: &Form) {
    let barrier = initialised(stage, 3);
    stage.call(form, [At(barrier)]);
    let data = stage.fact("word", 1234);
    let check = Counts::fresh(5).check(stage, barrier);
    stage.line(format_args!(
        "st.shared.b32 [{barrier}], 1234; ld.shared.b32 word, [{barrier}];{data}
mbarrier.init.shared.b64 [{barrier}], 5;{check}"
    ));
}

/// An arrival, or a change to the count of bytes. It is the second phase, so that a state of zero is wrong.
pub fn update(stage: &mut Stage, form: &Form) {
    const COUNT: u32 = 11;
    let barrier = initialised(stage, COUNT);
    stage.prepare(format_args!(
        "mbarrier.arrive.shared.b64 _, [{barrier}], {COUNT};"
    ));
    let mut counts = Counts {
        parity: 1,
        ..Counts::fresh(COUNT)
    };
    let (operand, arrivals) = if form.has("complete_tx") {
        stage.prepare(format_args!(
            "mbarrier.expect_tx.shared.b64 [{barrier}], 70000;"
        ));
        counts.bytes = 70000 - 66000;
        (66000, 0)
    } else if form.has("expect_tx") {
        counts.bytes = 66000;
        (
            66000,
            u32::from(form.has("arrive") || form.has("arrive_drop")),
        )
    } else {
        let operands = form.sources().count() - usize::from(form.has_prefix("multicast::"));
        (3, if operands == 2 { 3 } else { 1 })
    };
    counts.pending -= arrivals;
    counts.expected -= if form.has("arrive_drop") { arrivals } else { 0 };
    stage.call(form, [At(barrier), Number(operand)]);
    let check = counts.check(stage, barrier);
    match form.variant.operands[0].kind {
        Kind::Value { .. } => check_state(stage, form, barrier, COUNT, &check),
        _ if stage.route == Route::Local => stage.line(check),
        _ => stage.inspect(check),
    }
}

/// An arrival's state must name the phase that `ending` ends, and may tell what was `pending`.
fn check_state(stage: &mut Stage, form: &Form, barrier: Place, pending: u32, ending: &str) {
    let state = form.register(0);
    if form.has("noComplete") {
        let fact = stage.fact("word", pending);
        stage.line(format_args!(
            "mbarrier.pending_count.b64 word, {state};{fact}"
        ));
    }
    let test = format!("mbarrier.test_wait.shared.b64 more, [{barrier}], {state};");
    let [before, after] = [false, true].map(|answer| stage.truth("more", answer));
    stage.line(format_args!("{test}{before}{ending}\n{test}{after}"));
}

/// Asks about each of two phases, before its last arrival and after it.
pub fn test(stage: &mut Stage, form: &Form) {
    const NANOSECONDS: u64 = 1000;
    let barrier = initialised(stage, 2);
    for parity in [0, 1] {
        for has_ended in [false, true] {
            stage.line(format_args!(
                "mbarrier.arrive.shared.b64 state, [{barrier}];"
            ));
            let phase = match form.has("parity") {
                true => Number(parity),
                false => Register("state"),
            };
            stage.call(form, [At(barrier), phase, Number(NANOSECONDS)]);
            let answer = stage.truth(&form.register(0), has_ended);
            stage.line(answer);
            // Nothing has left a report.
            for (at, operand) in form.destinations().skip(1) {
                let register = form.register(at);
                let report = match operand.placement {
                    _ if !has_ended => continue,
                    Placement::Piped => stage.truth(&register, false),
                    _ => format!("cvt.u32.u8 word, {register};") + &stage.fact("word", 0),
                };
                stage.line(report);
            }
        }
    }
}

pub fn pending_count(stage: &mut Stage, form: &Form) {
    let mut pending = (1 << 20) - 1;
    let barrier = initialised(stage, pending);
    for count in [1, 1_000_000, 48_572, 1] {
        stage.line(format_args!(
            "mbarrier.arrive.noComplete.shared.b64 state, [{barrier}], {count};"
        ));
        stage.call(form, [Register("state")]);
        let fact = stage.fact(&form.register(0), pending);
        stage.line(fact);
        pending -= count;
    }
}
