//! `atom` and `red`, with threads of two warps and, where scope and space allow, of three blocks
//! contending for each cell.
//!
//! No result depends on who wins. The threads of a `red` bring different operands to an operation
//! that commutes. Those of an `atom` bring the same, so that the cell goes through a known series
//! of values, each of which one thread must get back: their sum is observed.

use ptx_schema::instruction::Space;

use super::memory::{BLOCKS, Data, Memory, address, cluster, give_policy, point};
use super::operation::{Number, Operation, Operator};
use super::words;
use crate::input::{Input, Random};
use crate::kernel::Kernel;
use crate::{Case, Form};

/// Each warp sends several lanes to a cell. A single one that went first would hide a lost update.
const THREADS: usize = 44;
/// The cells of a call in each region. A thread's is its number modulo this.
const CELLS: usize = 4;
/// The bytes from one cell, or operand, to the next.
const CELL: usize = 16;
/// The bytes of a call in each region.
const SLOT: usize = CELLS * CELL;
/// The bytes of one operand for every thread.
const COLUMN: usize = BLOCKS * THREADS * CELL;

/// For `inc` and `dec`, a cell's start and limit: within it, above it, at zero, and far from both.
const COUNTERS: [(u128, u128); CELLS] = [(3, 6), (20, 4), (0, 12), (0x7FFF_FFFC, 0xF000_0000)];

/// What decides the numbers of a call. Many variants share one.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Contest {
    operation: Operation,
    /// The numbers in a cell.
    lanes: usize,
    returns: bool,
    /// Whether all blocks work on the first region.
    is_common: bool,
}

/// The bytes of a [`Contest`].
struct Script {
    /// The slot of each region.
    before: Vec<u8>,
    after: Vec<u8>,
    /// For each cell, the sums of each word of what is returned.
    sums: Vec<u32>,
    /// A column for `b`, and for `cas` one for `c`.
    operands: Vec<u8>,
}

impl Contest {
    fn of(form: &Form, space: Space) -> Self {
        let operation = Operation::of(form);
        Contest {
            operation,
            lanes: Data::of(form).size() * 8 / operation.bits as usize,
            returns: form.variant.mnemonic.opcode() == "atom",
            is_common: space != Space::Shared && !form.has("cta"),
        }
    }

    /// Any number, negative if asked. Floats are integers up to `reach`, so that sums are exact.
    fn number(self, random: &mut Random, reach: u64, is_negative: bool) -> u128 {
        let top = self.operation.top_bit();
        let magnitude = match self.operation.number {
            Number::Float(format) => format.nearest((1 + random.below(reach)) as f64).into(),
            _ => (u128::from(random.bits()) << 64 | u128::from(random.bits())) & (top - 1),
        };
        magnitude | if is_negative { top } else { 0 }
    }

    fn start(self, random: &mut Random, cell: usize) -> u128 {
        match self.operation.operator {
            Operator::Inc | Operator::Dec => COUNTERS[cell].0,
            _ => self.number(random, 40, cell & 1 != 0),
        }
    }

    fn operands(self, random: &mut Random, cell: usize, start: u128) -> [u128; 2] {
        let (operation, any) = (self.operation, self.number(random, 6, cell & 2 != 0));
        // Dense masks from many threads would leave no trace of any one of them.
        let bit = 1 << random.below(operation.bits.into());
        let b = match operation.operator {
            Operator::Inc | Operator::Dec => COUNTERS[cell].1,
            Operator::CompareAndSwap => start ^ [0, 1, 0, operation.top_bit()][cell],
            Operator::Or if !self.returns => bit,
            Operator::And if !self.returns => operation.mask() ^ bit,
            _ => any,
        };
        [b, any]
    }

    fn script(self, space: Space) -> Script {
        let Operation { operator, bits, .. } = self.operation;
        let random = &mut Random::new(&format!("contest of {bits} bits"));
        let width = bits as usize / 8;
        let put = |bytes: &mut [u8], cell: usize, lane: usize, value: u128| {
            bytes[cell * CELL + lane * width..][..width]
                .copy_from_slice(&value.to_le_bytes()[..width]);
        };
        let columns = 1 + usize::from(operator == Operator::CompareAndSwap);
        let mut script = Script {
            before: vec![0xA5; BLOCKS * SLOT],
            after: vec![0xA5; BLOCKS * SLOT],
            sums: vec![0; BLOCKS * SLOT / 4],
            operands: vec![0; columns * COLUMN],
        };
        for cell in 0..BLOCKS * CELLS {
            let (region, kind) = (cell / CELLS, cell % CELLS);
            let is_here = |block: &usize| match self.is_common {
                true => region == 0,
                false => region == (block + usize::from(space == Space::Cluster)) % BLOCKS,
            };
            for lane in 0..self.lanes {
                let start = self.start(random, kind);
                let (mut value, mut operands) = (start, self.operands(random, kind, start));
                for block in (0..BLOCKS).filter(is_here) {
                    for thread in (kind..THREADS).step_by(CELLS) {
                        if !self.returns {
                            operands = self.operands(random, kind, start);
                        }
                        for (column, operand) in script.operands.chunks_mut(COLUMN).zip(operands) {
                            put(column, block * THREADS + thread, lane, operand);
                        }
                        let returned = value << (lane * bits as usize);
                        for (word, sum) in script.sums[4 * cell..][..4].iter_mut().enumerate() {
                            *sum = sum.wrapping_add((returned >> (32 * word)) as u32);
                        }
                        value = self.operation.apply(value, operands[0], operands[1]);
                    }
                }
                put(&mut script.before, cell, lane, start);
                put(&mut script.after, cell, lane, value);
            }
        }
        script
    }
}

pub fn contention(forms: &[Form], space: Space) -> Case {
    let (mut contests, mut scripts, mut operands) = (Vec::new(), Vec::new(), Vec::new());
    let mut calls = Vec::new();
    for form in forms {
        let contest = Contest::of(form, space);
        let known = contests.iter().position(|&other| other == contest);
        calls.push((form, known.unwrap_or(contests.len())));
        if known.is_none() {
            let script = contest.script(space);
            let offset = operands.len();
            operands.extend_from_slice(&script.operands);
            contests.push(contest);
            scripts.push((script, offset));
        }
    }
    let slots = (0..BLOCKS).flat_map(|region| calls.iter().map(move |call| (region, call)));
    let before = (slots.clone())
        .map(|(region, &(_, script))| &scripts[script].0.before[region * SLOT..][..SLOT]);
    let mut kernel = cluster(THREADS);
    let memory = Memory::new(&mut kernel, space, before.collect::<Vec<_>>().concat());
    let operands = kernel.input(Input::Bytes(operands));
    let sums = contests[0]
        .returns
        .then(|| kernel.reserve(memory.contents.len()));
    find_cells(&mut kernel, &memory, space);
    give_policy(&mut kernel, forms);
    kernel.line(format_args!("mad.wide.u32 at, index, {CELL}, {operands};"));
    for (number, &(form, script)) in calls.iter().enumerate() {
        let (data, (at, kind)) = (Data::of(form), address(form).expect("it takes an address"));
        let (Script { operands, .. }, offset) = &scripts[script];
        for column in 0..operands.len() / COLUMN {
            let registers = form.registers(at + 1 + column);
            data.load(&mut kernel, &registers, "at", offset + column * COLUMN);
        }
        let cell = match contests[script].is_common {
            true => "common",
            false => "near",
        };
        let base = match kind {
            Space::Generic => &format!("{cell}_generic"),
            _ => cell,
        };
        point(&mut kernel, form, at, base, number * SLOT);
        kernel.call(form);
        if let Some(sums) = sums {
            add_up(
                &mut kernel,
                form,
                &format!("{cell}_sum"),
                sums + number * SLOT,
            );
        }
    }
    let cells = memory.publish(&mut kernel);
    for (number, (region, &(form, script))) in slots.enumerate() {
        let (mnemonic, script) = (&form.variant.mnemonic, &scripts[script].0);
        let after = script.after[region * SLOT..][..SLOT].to_vec();
        kernel.expect(mnemonic, cells + number * SLOT, after);
        if let Some(sums) = sums {
            let expected = words(script.sums[region * SLOT / 4..][..SLOT / 4].to_vec());
            let what = format_args!("the sum of what {mnemonic} returns");
            kernel.expect(what, sums + number * SLOT, expected);
        }
    }
    kernel.finish("contended")
}

/// Points `near` at the thread's first cell in its block's region, and `common` at that in the
/// first region. Each has a generic twin, and one for the same place in the output.
fn find_cells(kernel: &mut Kernel, memory: &Memory, space: Space) {
    let (base, len, name) = (memory.base(space), memory.len, space.name());
    kernel.declare(".reg .b64 near, near_generic, near_sum, common, common_generic, common_sum;");
    kernel.line(format_args!(
        "rem.u32 word, thread, {CELLS}; mad.wide.u32 near, word, {CELL}, {base};
mad.wide.u32 common_sum, word, {CELL}, out;
add.u32 word, block, {}; rem.u32 word, word, {BLOCKS};
mad.wide.u32 near_sum, word, {len}, common_sum;",
        memory.start(0) / len
    ));
    kernel.line(match space {
        Space::Global => format!("mad.wide.s32 common, block, -{len}, near;"),
        _ => "mapa.shared::cluster.u64 common, near, 0;".to_owned(),
    });
    kernel.line(format_args!(
        "cvta.{name}.u64 near_generic, near; cvta.{name}.u64 common_generic, common;"
    ));
}

/// Adds each word of what `form` returned to the output at `offset` from `base`.
fn add_up(kernel: &mut Kernel, form: &Form, base: &str, offset: usize) {
    let (data, registers) = (Data::of(form), form.registers(0));
    let mut text = "{ .reg .b32 w<4>; .reg .b64 low, high;".to_owned();
    match (data.width, &registers[..]) {
        (2, [only]) => text += &format!(" cvt.u32.u16 w0, {only};"),
        (2 | 4, _) => {
            for (word, parts) in registers.chunks(4 / data.width).enumerate() {
                text += &match parts {
                    [low, high] => format!(" mov.b32 w{word}, {{{low}, {high}}};"),
                    _ => format!(" mov.b32 w{word}, {};", parts[0]),
                };
            }
        }
        (8, _) => text += &format!(" mov.b64 {{w0, w1}}, {};", registers[0]),
        _ => {
            text += &format!(" mov.b128 {{low, high}}, {};", registers[0]);
            text += " mov.b64 {w0, w1}, low; mov.b64 {w2, w3}, high;";
        }
    }
    for word in 0..data.size().div_ceil(4) {
        text += &format!(
            " red.global.add.u32 [{base}+{}], w{word};",
            offset + 4 * word
        );
    }
    kernel.line(text + " }");
}
