//! `tcgen05.mma.decompress::lut::b`, with 128 rows in each block and a K of 64.

use ptx_float::Format::{E4M3, E5M2, Ue8M0};

use super::factors::{Factor, Type, multiply};
use super::shared_matrix::SharedMatrix;
use super::tensor_memory::{LANES, TensorKernel, blocks, noise, shared_noise};
use super::tensor_product::has_a_in_tensor_memory;
use crate::input::Random;
use crate::{Case, Form};

const N: usize = 32;
const K: usize = 64;
/// The first column of each operand in tensor memory.
const A: usize = 0;
const TABLES: usize = 18;
const SCALES: [usize; 2] = [20, 24];
const D: usize = 32;

pub fn case(form: &Form) -> Case {
    let random = &mut Random::new(&form.name());
    let (blocks, is_scaled) = (blocks(form), form.has("block_scale"));
    let (columns, half) = (N / blocks, random.below(2) as usize);
    let mut a = Factor::new(form, Type::Float(E5M2), LANES * blocks, 8 * K, random);
    let mut b = Factor::new(form, Type::Float(E4M3), N, 8 * K, random);
    for scales in a
        .scales
        .iter_mut()
        .chain(&mut b.scales)
        .filter(|_| is_scaled)
    {
        scales.push(random.pick(&[0.5, 2.0]));
    }
    let a_matrix = SharedMatrix::of(0, (&a, LANES), false, random);
    let b_matrix = SharedMatrix::by_rows(a_matrix.end(), columns, 64, random);
    let mut shared = shared_noise(form, b_matrix.end(), random);
    let mut cells = noise(form, 64, random);

    // The noise in shared memory is the indices.
    for (column, line) in b.lines.iter_mut().enumerate() {
        let (block, row) = (column / columns, column % columns);
        let table: [f64; 8] = std::array::from_fn(|at| ((3 * at + column / 8) % 8) as f64 - 4.0);
        for (word, values) in table.as_chunks::<4>().0.iter().enumerate() {
            let bytes = values.map(|value| E4M3.nearest(value) as u8);
            cells[block][TABLES + word][row / 8] = u32::from_le_bytes(bytes);
        }
        let bit =
            |at: usize| usize::from(shared[block][b_matrix.offset(row, at / 8)] >> (at % 8) & 1);
        for (k, value) in (K * half..).zip(line) {
            *value = table[bit(3 * k) + 2 * bit(3 * k + 1) + 4 * bit(3 * k + 2)];
        }
    }
    for (block, (cells, shared)) in cells.iter_mut().zip(&mut shared).enumerate() {
        a_matrix.write(&a, &a.lines[block * LANES..][..LANES], shared);
        for lane in 0..LANES {
            let row = block * LANES + lane;
            (0..K / 4).for_each(|word| cells[A + word][lane] = a.word(row, word));
            cells[SCALES[0] + lane / 32][lane] = a.with_scales(0, row, 0, Ue8M0);
            cells[SCALES[1]][lane] = b.with_scales(0, lane % N, 0, Ue8M0);
        }
    }

    let mut kernel = TensorKernel::new(form, &cells, &shared);
    let tensor = |column: usize| format!("add.u32 $, tensor, {column};");
    let matrix = |bits: u64| format!("add.u64 $, origin, {bits:#x};");
    let kind = if is_scaled {
        1 << 31 | 1 << 23
    } else {
        1 << 29 | 1 << 4
    };
    let descriptor = kind | (LANES * blocks / 16) << 24 | (N / 8) << 17 | 1 << 7;
    let mut values = vec![
        tensor(D),
        if has_a_in_tensor_memory(form) {
            tensor(A)
        } else {
            matrix(a_matrix.descriptor())
        },
        matrix(b_matrix.descriptor() | (half as u64) << 53),
        tensor(TABLES),
        format!("mov.b32 $, {descriptor:#x};"),
    ];
    values.extend(SCALES.map(tensor).into_iter().filter(|_| is_scaled));
    let registers =
        Vec::from_iter((0..form.variant.operands.len()).flat_map(|at| form.registers(at)));
    // No lane is disabled, and the old D is dropped.
    values.resize(registers.len() - 1, "mov.b32 $, 0;".into());
    values.push("setp.ne.u32 $, 0, 0;".into());
    for (register, value) in registers.iter().zip(values) {
        kernel.kernel.line(value.replace('$', register));
    }
    let fill = form
        .bare()
        .replace("::lastuse", "::fill")
        .replace("::use", "::fill");
    if fill != form.bare() {
        kernel.kernel.line(format_args!("@issues {fill}"));
    }
    kernel.issue("mma", &[]);
    kernel.commit();
    for (row, products) in multiply(&a, None, &b).iter().enumerate() {
        for (column, &product) in products.iter().enumerate() {
            cells[row / LANES][D + column][row % LANES] = (product as f32).to_bits();
        }
    }
    kernel.finish(&cells)
}
