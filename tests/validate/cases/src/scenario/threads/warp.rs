//! Collectives of a warp, under full and partial masks.

use ptx_schema::instruction::Register;

use super::operation::Operation;
use crate::input::{Input, Random};
use crate::kernel::{Kernel, bytes};
use crate::{Case, Form};

/// The groups of a warp, which make the call together, each with its own mask. Other lanes skip it.
const PARTITIONS: [&[u32]; 6] = [
    &[u32::MAX],
    &[0x0000_FFFF, 0xFFFF_0000],
    &[0x8421_1248, 0x1248_8420, 0x0000_0001],
    &[0x7FFF_FFFE],
    &[0x00F0_3C14],
    &[0x8000_0000],
];

/// How the values of a group are related. A value is true if it is odd.
#[derive(Clone, Copy)]
enum Values {
    EqualAndFalse,
    EqualAndTrue,
    /// The last lane differs in the top bit, and as a predicate.
    OneDiffers,
    /// Four values, which differ in their top or bottom bit.
    Few,
    Any,
}

const VALUES: [Values; 5] = [
    Values::EqualAndFalse,
    Values::EqualAndTrue,
    Values::OneDiffers,
    Values::Few,
    Values::Any,
];

struct Lane {
    /// The number of its warp's first thread.
    first: usize,
    number: u32,
    /// Zero if it skips the call.
    members: u32,
    value: u64,
}

/// A kernel with a warp for each partition and kind of values.
struct Warps {
    kernel: Kernel,
    lanes: Vec<Lane>,
}

impl Warps {
    fn new(register: Register) -> Self {
        let random = &mut Random::new("warps");
        let top: u64 = match register {
            Register::Pred => 1,
            _ => 1 << (8 * bytes(register) - 1),
        };
        let mut lanes = Vec::new();
        for (groups, values) in PARTITIONS
            .iter()
            .flat_map(|groups| VALUES.map(|values| (groups, values)))
        {
            let (first, common) = (lanes.len(), random.bits() & !1);
            for number in 0..32 {
                let group = groups.iter().position(|group| group >> number & 1 != 0);
                let members = group.map_or(0, |group| groups[group]);
                // Neighbouring groups disagree, so that a mask that is too wide shows.
                let common = common ^ group.unwrap_or(1) as u64;
                let value = match values {
                    Values::EqualAndFalse => common,
                    Values::EqualAndTrue => common ^ 1,
                    Values::OneDiffers if members >> number == 1 => common ^ top,
                    Values::OneDiffers => common,
                    Values::Few => common ^ random.bits() & (top | 1),
                    Values::Any => random.bits(),
                };
                let value = value & (top | (top - 1));
                lanes.push(Lane {
                    first,
                    number,
                    members,
                    value,
                });
            }
        }
        let mut kernel = Kernel::new(PARTITIONS.len(), 32 * VALUES.len());
        kernel.declare(".reg .b32 members; .reg .pred present;");
        let mut warps = Warps { kernel, lanes };
        warps.give("members", Register::B32, |lane| lane.members.into());
        warps.kernel.line("setp.ne.u32 present, members, 0;");
        warps
    }

    /// Loads a value for each lane into the register `name`.
    fn give(&mut self, name: &str, register: Register, value: impl FnMut(&Lane) -> u64) {
        let column = column(self.lanes.iter().map(value), register);
        let buffer = self.kernel.input(Input::Bytes(column));
        self.kernel.load(&[name.into()], register, &buffer, &mut 0);
    }

    /// Stores the register `name` in the lanes that made the call.
    fn expect(&mut self, name: &str, register: Register, value: impl Fn(&Lane, &[&Lane]) -> u64) {
        let mut at = 0;
        self.kernel.when("present", |kernel| {
            at = kernel.store(&[name.into()], register)
        });
        let values = self.lanes.iter().map(|lane| {
            let warp = self.lanes[lane.first..][..32].iter();
            let group: Vec<_> = warp.filter(|other| other.members == lane.members).collect();
            match lane.members {
                0 => 0,
                _ => value(lane, &group),
            }
        });
        self.kernel.expect(name, at, column(values, register));
    }

    /// Makes the call, with the lane's mask as its last operand, and `after` it more PTX.
    fn call(&mut self, form: &Form, after: &str) {
        self.kernel.when("present", |kernel| {
            if let Some((at, _)) = form.sources().last() {
                kernel.line(format_args!("mov.u32 {}, members;", form.register(at)));
            }
            kernel.call(form);
            kernel.line(after);
        });
    }
}

fn column(values: impl Iterator<Item = u64>, register: Register) -> Vec<u8> {
    let values = values.flat_map(|value| value.to_le_bytes().into_iter().take(bytes(register)));
    values.collect()
}

fn mask<'a>(lanes: impl IntoIterator<Item = &'a &'a Lane>) -> u64 {
    lanes.into_iter().map(|lane| 1 << lane.number).sum()
}

pub fn case(form: &Form) -> Case {
    let register_of = |at: usize| {
        form.variant.operands[at]
            .registers()
            .map(|(register, _)| register)
    };
    let sources: Vec<_> = form.sources().map(|(at, _)| at).collect();
    // The value comes first, and the mask last.
    let value = sources.first().filter(|_| sources.len() > 1);
    let register = value
        .and_then(|&at| register_of(at))
        .unwrap_or(Register::B32);
    let mut warps = Warps::new(register);
    if let Some(&at) = value {
        warps.give(&form.register(at), register, |lane| lane.value);
    }
    let scenario = match form.variant.mnemonic.opcode() {
        "shfl" => shuffle,
        "vote" => vote,
        "match" => matching,
        "redux" => reduction,
        "elect" => election,
        "activemask" => active_mask,
        _ => synchronisation,
    };
    scenario(&mut warps, form);
    warps.kernel.finish("in groups")
}

/// The lane that a shuffle reads from, unless that is out of range.
fn shuffle_source(form: &Form, lane: u32, b: u32, c: u32) -> Option<u32> {
    let (segment, clamp) = (c >> 8, c & 31);
    let bound = lane & segment | clamp & !segment;
    if form.has("up") {
        return lane.checked_sub(b).filter(|&source| source >= bound);
    }
    let source = match (form.has("down"), form.has("bfly")) {
        (true, _) => lane + b,
        (_, true) => lane ^ b,
        _ => lane & segment | b & !segment,
    };
    (source <= bound).then_some(source)
}

fn shuffle(warps: &mut Warps, form: &Form) {
    let random = &mut Random::new("shuffles");
    let whole = if form.has("up") { 0 } else { 31 };
    // Reading from outside the group is undefined, so such operands are drawn again.
    let draw = |lane: &Lane| loop {
        let reach = random.pick(&[4, 32]);
        let (b, clamp) = (random.below(reach) as u32, random.below(32) as u32);
        let c = random.pick(&[0, 0, 16, 24, 30]) << 8 | random.pick(&[whole, whole, clamp]);
        let source = shuffle_source(form, lane.number, b, c);
        if lane.members == 0 || source.is_none_or(|source| lane.members >> source & 1 != 0) {
            break (b, c, source);
        }
    };
    let drawn: Vec<_> = warps.lanes.iter().map(draw).collect();
    let of = |lane: &Lane| drawn[lane.first + lane.number as usize];
    let last = form.variant.operands.len() - 1;
    warps.give(&form.register(last - 2), Register::B32, |lane| {
        of(lane).0.into()
    });
    warps.give(&form.register(last - 1), Register::B32, |lane| {
        of(lane).1.into()
    });
    warps.call(form, "");
    warps.expect(&form.register(0), Register::B32, |lane, group| {
        let source = group.iter().find(|other| Some(other.number) == of(lane).2);
        source.unwrap_or(&lane).value
    });
    if form.destinations().count() == 2 {
        warps.expect(&form.register(1), Register::Pred, |lane, _| {
            of(lane).2.is_some().into()
        });
    }
}

fn vote(warps: &mut Warps, form: &Form) {
    warps.call(form, "");
    let ballot = |group: &[&Lane]| mask(group.iter().filter(|lane| lane.value == 1));
    if form.has("ballot") {
        return warps.expect(&form.register(0), Register::B32, |_, group| ballot(group));
    }
    let (wants_all, wants_any) = (form.has("all"), form.has("any"));
    warps.expect(&form.register(0), Register::Pred, |lane, group| {
        let (all, any) = (ballot(group) == lane.members.into(), ballot(group) != 0);
        u64::from(match (wants_all, wants_any) {
            (true, _) => all,
            (_, true) => any,
            _ => all || !any,
        })
    });
}

fn matching(warps: &mut Warps, form: &Form) {
    warps.call(form, "");
    let wants_all = form.has("all");
    let result = |lane: &Lane, group: &[&Lane]| match mask(
        group.iter().filter(|other| other.value == lane.value),
    ) {
        equal if wants_all && equal != lane.members.into() => 0,
        equal => equal,
    };
    warps.expect(&form.register(0), Register::B32, result);
    if form.destinations().count() == 2 {
        warps.expect(&form.register(1), Register::Pred, |lane, group| {
            (result(lane, group) != 0).into()
        });
    }
}

fn reduction(warps: &mut Warps, form: &Form) {
    warps.call(form, "");
    let (operation, is_float) = (Operation::of(form), form.has("f32"));
    let (kept, spreads_nan) = (
        u64::from(u32::MAX >> u32::from(form.has("abs"))),
        form.has("NaN"),
    );
    let is_nan = |value: &u64| is_float && f32::from_bits(*value as u32).is_nan();
    warps.expect(&form.register(0), Register::B32, |_, group| {
        let values = group.iter().map(|lane| lane.value & kept);
        let numbers = values.clone().filter(|value| !is_nan(value));
        let result = numbers.reduce(|a, b| operation.apply(a.into(), b.into(), 0) as u64);
        let is_spoilt = spreads_nan && values.clone().any(|value| is_nan(&value));
        result.filter(|_| !is_spoilt).unwrap_or(0x7FFF_FFFF)
    });
}

/// The manual leaves open who is elected.
fn election(warps: &mut Warps, form: &Form) {
    warps
        .kernel
        .declare(".reg .b32 elected, leaders; .reg .pred is_named;");
    let mut after = format!(
        "vote.sync.ballot.b32 elected, {}, members; popc.b32 leaders, elected;",
        form.register(1)
    );
    let lane = form.registers(0).pop();
    after.extend(lane.iter().map(|lane| {
        format!(" bfind.u32 elected, elected; setp.eq.u32 is_named, elected, {lane};")
    }));
    warps.call(form, &after);
    warps.expect("leaders", Register::B32, |_, _| 1);
    if lane.is_some() {
        warps.expect("is_named", Register::Pred, |_, _| 1);
    }
}

fn active_mask(warps: &mut Warps, form: &Form) {
    warps.kernel.line("bar.warp.sync -1;");
    warps.call(form, "");
    warps.expect(&form.register(0), Register::B32, |lane, _| {
        let groups = PARTITIONS[lane.first / 32 / VALUES.len()];
        groups.iter().sum::<u32>().into()
    });
}

/// `bar.warp.sync`: each lane reads what the last of its group left in shared memory.
fn synchronisation(warps: &mut Warps, form: &Form) {
    warps.kernel.declare(".reg .b32 value;");
    warps.give("value", Register::B32, |lane| lane.value);
    warps.kernel.shared("cells", 4 * 32 * VALUES.len());
    warps
        .kernel
        .line("mad.lo.u32 word, thread, 4, cells; st.shared.u32 [word], value;");
    let read = "bfind.u32 value, members; and.b32 word, thread, -32; add.u32 word, word, value;
mad.lo.u32 word, word, 4, cells; ld.shared.u32 value, [word];";
    warps.call(form, read);
    warps.expect("value", Register::B32, |_, group| {
        group[group.len() - 1].value
    });
}
