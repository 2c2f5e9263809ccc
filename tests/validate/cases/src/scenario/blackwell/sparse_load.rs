//! `tcgen05.ld.spcompress`, on floats of which no two in a row have the same magnitude.

use super::tensor_memory::{LANES, TensorKernel, noise};
use crate::input::Random;
use crate::{Case, Form};

/// The lane that has a NaN, in its third column.
const NAN_LANE: usize = 19;

pub fn case(form: &Form) -> Case {
    let (count, random) = (2 * form.registers(1).len(), &mut Random::new(&form.name()));
    let mut cells = noise(form, count.max(32), random);
    for (column, lanes) in cells[0].iter_mut().enumerate() {
        for cell in lanes {
            *cell = *cell & 0xBF7F_FF00 | column as u32;
        }
    }
    cells[0][2][NAN_LANE] = 0x7FC0_0000;
    let value = |lane: usize, column: usize| {
        let value = f32::from_bits(cells[0][column][lane]);
        if form.has("abs") { value.abs() } else { value }
    };
    // Lower is better, and a NaN is best.
    let cost = |lane, column| match value(lane, column) {
        nan if nan.is_nan() => f32::NEG_INFINITY,
        value if form.has("max") => -value,
        value => value,
    };
    let kept = Vec::from_iter((0..LANES).map(|lane| {
        let is_kept = |&column: &usize| {
            let group = column / 4 * 4..column / 4 * 4 + 4;
            group
                .filter(|&other| cost(lane, other) < cost(lane, column))
                .count()
                < 2
        };
        Vec::from_iter((0..count).filter(is_kept))
    }));

    let mut kernel = TensorKernel::new(form, &cells, &[]);
    let (inner, address) = (&mut kernel.kernel, form.variant.operands.len() - 1);
    inner.line(format_args!("mov.b32 {}, own;", form.register(address)));
    inner.call(form);
    inner.line("tcgen05.wait::ld.sync.aligned;");
    for (at, register) in form.registers(0).iter().enumerate() {
        inner.expect_column(register, "the indices", |lane| {
            let columns = kept[lane as usize].iter().skip(16 * at).take(16);
            columns.rfold(0, |word, &column| word << 2 | (column as u32 % 4))
        });
    }
    for (at, register) in form.registers(1).iter().enumerate() {
        let word = |lane: u32| cells[0][kept[lane as usize][at]][lane as usize];
        inner.expect_column(register, "a kept value", word);
    }
    if form.has("red") {
        inner.expect_column(&form.register(2), "the reduction", |lane| {
            let values = (0..count).map(|column| value(lane as usize, column));
            match lane as usize == NAN_LANE && form.has("NaN") {
                true => 0x7FFF_FFFF,
                false if form.has("max") => values.fold(f32::MIN, f32::max).to_bits(),
                false => values.fold(f32::MAX, f32::min).to_bits(),
            }
        });
    }
    kernel.finish(&cells)
}
