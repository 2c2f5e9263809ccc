//! `tcgen05.mma`. Each form draws its own shape, types, layouts and options.

use ptx_float::Format::{self, Bf16, E2M1, E2M3, E3M2, E4M3, E5M2, F16, F32, Tf32};
use ptx_schema::instruction::{Kind, Register};

use super::factors::{Factor, Metadata, Type, multiply, scale_count};
use super::shared_matrix::SharedMatrix;
use super::tensor_memory::{Cells, LANES, TensorKernel, blocks, noise, shared_noise};
use super::transfers::shift_down;
use crate::input::Random;
use crate::{Case, Form};

/// The first column of each operand in tensor memory.
const A: usize = 8;
const METADATA: usize = 16;
const SCALES: [usize; 2] = [20, 24];
const D: usize = 32;

/// By their codes.
const SCALE_TYPES: [Format; 3] = [Format::Ue4M3, Format::Ue8M0, Format::Ue5M3];

/// The spans of a zero-column mask: 4 columns are used, and then 3 are not.
const USED: usize = 4;
const SKIPPED: usize = 3;

/// What is drawn for one form, apart from the matrices.
struct Choices {
    m: usize,
    n: usize,
    /// The rows of each block.
    rows: usize,
    /// The first lane, where only half of each warp's are used.
    half: Option<usize>,
    /// Each with its code.
    types: [(Type, u32); 2],
    /// `None` for `s32`.
    sum: Option<Format>,
    transposed: [bool; 2],
    negated: [bool; 2],
    selector: usize,
    scale: Format,
    first_scales: [usize; 2],
}

impl Choices {
    fn new(form: &Form, random: &mut Random) -> Self {
        let (blocks, scales, is_sparse) = (blocks(form), scale_count(form), form.has("sp"));
        let float = |format, code| (Type::Float(format), code);
        let kinds: &[_] = match () {
            _ if form.has("kind::f16") => &[random.pick(&[float(F16, 0), float(Bf16, 1)])],
            _ if form.has("kind::tf32") => &[float(Tf32, 2)],
            _ if form.has("kind::i8") => {
                &[0, 1].map(|code| (Type::Byte { signed: code == 1 }, code))
            }
            _ if form.has("kind::ti16") => &[(Type::S1Z4M11, 3)],
            _ if scales > 1 => &[float(E2M1, 1)],
            _ => &[
                float(E4M3, 0),
                float(E5M2, 1),
                float(E2M3, 3),
                float(E3M2, 4),
                float(E2M1, 5),
            ],
        };
        let types = [random.pick(kinds), random.pick(kinds)];
        let sum = match types[0].0 {
            Type::Byte { .. } | Type::S1Z4M11 => None,
            Type::Float(format) if scales > 0 || matches!(format, Bf16 | Tf32) => Some(F32),
            _ => Some(random.pick(&[F16, F32])),
        };
        let rows = match () {
            _ if form.has("ws") => random.pick(&[32, 64, 128]),
            _ if (blocks == 1 || is_sparse) && scales > 0 => 128,
            _ if blocks == 1 && form.has("ashift") => 128,
            _ => random.pick(&[64, 128]),
        };
        let uses_half = rows == 64 && !form.has("ws") && (blocks == 1 || is_sparse);
        let mut flags = |allowed: [bool; 2]| allowed.map(|allowed| allowed && random.below(2) == 1);
        let mut transposed = flags(types.map(|(ty, _)| ty.bits() >= 8 && !form.has("kind::ti16")));
        transposed[0] &= !has_a_in_tensor_memory(form);
        let negated = flags([!form.has("kind::i8"); 2]);
        Self {
            m: rows * blocks,
            n: if form.has("ws") || scales > 0 { 64 } else { 32 },
            rows,
            half: uses_half.then(|| random.pick(&[0, 16])),
            types,
            sum,
            transposed,
            negated,
            selector: usize::from(is_sparse && types[0].0.bits() > 8) * random.below(2) as usize,
            scale: random.pick(match form.has("kind::mxf4nvf4") && form.needs_sm_107() {
                true => &SCALE_TYPES[..],
                false => &[Format::Ue8M0, Format::Ue4M3][..1 + scales / 4],
            }),
            first_scales: [0; 2].map(|_| scales * random.below(4 / scales.max(1) as u64) as usize),
        }
    }

    fn descriptor(&self, form: &Form) -> u32 {
        let flags = |[a, b]: [bool; 2]| u32::from(a) | u32::from(b) << 1;
        let own = match (scale_count(form), self.first_scales.map(|id| id as u32)) {
            (0, _) => self.sum.map_or(2, |sum| u32::from(sum == F32)) << 4 | self.selector as u32,
            (_, [a, b]) => {
                let code = SCALE_TYPES
                    .iter()
                    .take_while(|&&it| it != self.scale)
                    .count();
                a << 29 | (code as u32) << 23 | b << 4
            }
        };
        let shape = (self.m as u32 >> 4) << 24 | (self.n as u32 >> 3) << 17;
        let types = self.types[0].1 << 7 | self.types[1].1 << 10;
        let options = flags(self.negated) << 13 | flags(self.transposed) << 15;
        let sparsity = u32::from(form.has("sp")) << 2 | u32::from(has_index_per_nibble(form)) << 12;
        own | shape | types | options | sparsity
    }

    /// The lanes that have a block's `row`, each with an equal share of its columns.
    fn lanes(&self, row: usize) -> Vec<usize> {
        match self.half {
            Some(first) => vec![row / 16 * 32 + first + row % 16],
            None => (row..LANES).step_by(self.rows).collect(),
        }
    }

    fn encode(&self, value: f64) -> u32 {
        self.sum.map_or(value as i32 as u32, |format| {
            format.nearest(value + 0.0) as u32
        })
    }
}

/// Whether it has the sparsity of `sm_107`, where each 4-bit float has an index, and not each pair.
fn has_index_per_nibble(form: &Form) -> bool {
    form.has("sp") && scale_count(form) > 1 && form.needs_sm_107()
}

pub fn has_a_in_tensor_memory(form: &Form) -> bool {
    matches!(form.variant.operands[1].kind, Kind::Address(_))
}

/// Puts one row's part of A, of the metadata and of both scales in one of its lanes.
fn place_row(
    it: &Choices,
    cells: &mut Cells,
    (row, lane): (usize, usize),
    (a, metadata): (&Factor, Option<&Metadata>),
) {
    (0..8).for_each(|word| cells[A + word][lane] = a.word(row, word));
    match metadata {
        Some(metadata) if a.width > 8 => {
            for half in 0..2 {
                let cell = &mut cells[METADATA + it.selector][lane / 16 * 16 + lane % 8 + 8 * half];
                let shift = 16 * (lane / 8 % 2);
                *cell = *cell & !(0xFFFF << shift) | metadata.bits(row, 4 * half, 4) << shift;
            }
        }
        Some(metadata) => {
            for word in 0..metadata.0[row].len() / 8 {
                cells[METADATA + word][lane] = metadata.bits(row, 8 * word, 8);
            }
        }
        None => {}
    }
    let cell = &mut cells[SCALES[0] + row % it.rows / 32][lane];
    *cell = a.with_scales(*cell, row, it.first_scales[0], it.scale);
}

pub fn case(form: &Form) -> Case {
    let random = &mut Random::new(&form.name());
    let (it, blocks, is_sparse) = (Choices::new(form, random), blocks(form), form.has("sp"));
    let operands = &form.variant.operands;
    let find = |register, count| {
        (3..operands.len()).find(|&at| operands[at].registers() == Some((register, count)))
    };
    let (mask_at, zeros_at) = (find(Register::B32, 4 * blocks), find(Register::B64, 1));
    let shift_at = (operands.iter()).position(|it| matches!(it.kind, Kind::Immediate(_)));
    // ptxas takes this operand for `.kind::i8` too, but the manual gives it no meaning there.
    let d_shift = shift_at
        .filter(|_| it.sum.is_some())
        .map_or(0, |_| 1 + random.below(4) as i32);
    let b_shift = zeros_at.map_or(0, |_| 1 + random.below(16) as usize);
    let disabled = [0; 8].map(|_| mask_at.map_or(0, |_| (random.bits() & random.bits()) as u32));
    let starts = [0; 4].map(|_| (random.below(2) == 1, random.below(3) as usize));
    // Only a sum with the old D shows how that was scaled.
    let accumulates = shift_at.is_some() || random.below(4) > 0;
    let form = &shift_at.map_or_else(|| form.clone(), |at| form.clone().with(at, d_shift));

    let a = Factor::new(form, it.types[0].0, it.m, 256, random);
    let b_bits = 256 << u32::from(is_sparse);
    let b = Factor::new(form, it.types[1].0, it.n + b_shift, b_bits, random);
    let metadata = is_sparse.then(|| match has_index_per_nibble(form) {
        true => Metadata::of_groups(&a, 32, random),
        false => Metadata::new(&a, random),
    });
    let b_lines = b.lines.len() / blocks;
    let a_matrix = SharedMatrix::of(0, (&a, it.rows), it.transposed[0], random);
    let b_matrix = SharedMatrix::of(a_matrix.end(), (&b, b_lines), it.transposed[1], random);
    let mut shared = shared_noise(form, b_matrix.end(), random);
    let width = it.n / it.lanes(0).len();
    let mut cells = noise(form, (D + width).next_power_of_two(), random);
    for (block, shared) in shared.iter_mut().enumerate() {
        if !has_a_in_tensor_memory(form) {
            a_matrix.write(&a, &a.lines[block * it.rows..][..it.rows], shared);
        }
        b_matrix.write(&b, &b.lines[block * b_lines..][..b_lines], shared);
    }

    // A buffer that is to be used is first filled by the same product.
    let is_reuse = |word: &str| word.starts_with("collector") && word.ends_with("use");
    let reuses = form.variant.mnemonic.modifiers().any(is_reuse);
    let is_zero = |column: usize| {
        let (starts_skipped, count) = starts[column / width];
        let spans = [(false, USED), (true, SKIPPED)].into_iter().cycle();
        let spans = spans.skip(starts_skipped.into());
        let mut mask = spans.flat_map(|(bit, length)| std::iter::repeat_n(bit, length));
        zeros_at.is_some() && mask.nth(count + column % width) == Some(true)
    };
    let sign = if it.negated[0] == it.negated[1] {
        1.0
    } else {
        -1.0
    };
    let signs = Vec::from_iter((0..it.n).map(|column| if is_zero(column) { 0.0 } else { sign }));
    let mut results = Vec::new();
    for (row, products) in multiply(&a, metadata.as_ref(), &b).iter().enumerate() {
        let (block, lanes) = (row / it.rows, it.lanes(row % it.rows));
        for (share, lane) in lanes.into_iter().enumerate() {
            let cells = &mut cells[block];
            place_row(&it, cells, (row, lane), (&a, metadata.as_ref()));
            for (at, column) in (share * width..).take(width).enumerate() {
                if at % 32 == lane % 32 {
                    let cell = &mut cells[SCALES[1] + at / 32][lane];
                    *cell = b.with_scales(*cell, column, it.first_scales[1], it.scale);
                }
                let mut sum = random.within(8) as f64;
                cells[D + at][lane] = it.encode(sum);
                for _ in 0..=usize::from(reuses) {
                    let old = if accumulates {
                        sum / 2f64.powi(d_shift)
                    } else {
                        0.0
                    };
                    sum = old + signs[column] * products[column + b_shift];
                }
                if disabled[4 * block + lane / 32] >> (lane % 32) & 1 == 0 {
                    results.push((block, lane, D + at, it.encode(sum)));
                }
            }
        }
    }

    let mut kernel = TensorKernel::new(form, &cells, &shared);
    let tensor = |column: usize| {
        format!(
            "add.u32 $, tensor, {};",
            it.half.unwrap_or(0) << 16 | column
        )
    };
    let matrix = |matrix: SharedMatrix| format!("add.u64 $, origin, {:#x};", matrix.descriptor());
    let word = |word: u32| format!("mov.b32 $, {word:#x};");
    let mut values = vec![tensor(D)];
    values.push(if has_a_in_tensor_memory(form) {
        tensor(A)
    } else {
        matrix(a_matrix)
    });
    values.push(matrix(b_matrix));
    values.extend(is_sparse.then(|| tensor(METADATA)));
    values.push(word(it.descriptor(form)));
    values.extend(
        SCALES
            .map(tensor)
            .into_iter()
            .filter(|_| scale_count(form) > 0),
    );
    values.extend(
        disabled[..mask_at.map_or(0, |_| 4 * blocks)]
            .iter()
            .map(|&lanes| word(lanes)),
    );
    values.push(format!("setp.ne.u32 $, {}, 0;", u32::from(accumulates)));
    let mask = |(at, (first, count)): (usize, _)| {
        u64::from(first) << (32 + at) | (count as u64) << (8 * at)
    };
    let masks: u64 = starts.into_iter().enumerate().map(mask).sum();
    let spans = (b_shift << 16 | (USED - 1) << 8 | (SKIPPED - 1)) as u64;
    values.extend(zeros_at.map(|_| format!("mov.b64 $, {:#x};", spans << 40 | 1 << 39 | masks)));
    let registers = Vec::from_iter((0..operands.len()).flat_map(|at| form.registers(at)));
    assert_eq!(registers.len(), values.len(), "operands of {}", form.name());
    for (register, value) in registers.iter().zip(values) {
        kernel.kernel.line(value.replace('$', register));
    }
    if reuses {
        let fill = form
            .bare()
            .replace("::lastuse", "::fill")
            .replace("::use", "::fill");
        kernel
            .kernel
            .line(format_args!("@issues {}", fill.replace(".ashift", "")));
    }
    kernel.issue("mma", &[]);
    kernel.commit();

    for (block, lane, column, value) in results {
        cells[block][column][lane] = value;
    }
    if form.has("ashift") {
        cells
            .iter_mut()
            .for_each(|cells| shift_down(&mut cells[A..A + 8]));
    }
    kernel.finish(&cells)
}
