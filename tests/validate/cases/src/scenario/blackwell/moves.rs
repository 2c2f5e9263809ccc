//! `ldmatrix` and `stmatrix` of bytes, and of narrower elements that become bytes.

use ptx_schema::instruction::{Kind, Space};

use super::warp_product;
use crate::input::{Input, Random};
use crate::kernel::Kernel;
use crate::{Case, Form};

/// A row of 16 bytes for each lane.
const BYTES: usize = 32 * 16;

/// The row that `lane` points at. Their order in memory is not that of the lanes.
fn row(lane: usize) -> usize {
    lane * 5 % 32 * 16
}

/// A warp with random rows in shared memory, at which operand number `at` points.
fn start(form: &Form, at: usize, random: &mut Random) -> (Kernel, Vec<u8>) {
    let (mut kernel, address) = (Kernel::new(1, 32), form.register(at));
    let rows = Vec::from_iter((0..BYTES).map(|_| random.bits() as u8));
    let buffer = kernel.input(Input::Bytes(rows.clone()));
    kernel.shared("rows", BYTES);
    kernel.copy(&buffer, "rows", BYTES, true);
    kernel.line("barrier.sync 0; mul.lo.u32 word, thread, 5; and.b32 word, word, 31;");
    kernel.line("mad.lo.u32 word, word, 16, rows;");
    kernel.line(match form.variant.operands[at].kind {
        Kind::Address(Space::Generic) => {
            format!("cvt.u64.u32 {address}, word; cvta.shared.u64 {address}, {address};")
        }
        _ => format!("mov.b32 {address}, word;"),
    });
    (kernel, rows)
}

pub fn load(form: &Form) -> Case {
    let (mut kernel, rows) = start(form, 1, &mut Random::new(&form.name()));
    kernel.call(form);
    let bits = match (
        form.has("b6x16_p32"),
        form.has("b4x16_p64") || form.has("s4"),
    ) {
        (true, _) => 6,
        (_, true) => 4,
        _ => 8,
    };
    let element = |lane: usize, column: usize| {
        let packed = u128::from_le_bytes(*rows[row(lane)..].first_chunk().expect("it is a row"));
        let on_top = ((packed >> (column * bits)) as u8) << (8 - bits);
        match form.has("s4") {
            true => (on_top as i8 >> (8 - bits)) as u8,
            false => on_top >> (8 - bits),
        }
    };
    for (at, register) in form.registers(0).iter().enumerate() {
        kernel.expect_column(register, &format!("register {at}"), |lane| {
            let (quad, member) = (lane as usize / 4, lane as usize % 4);
            u32::from_le_bytes(std::array::from_fn(|byte| match form.has("trans") {
                true => element(at / 2 * 16 + 4 * member + byte, at % 2 * 8 + quad),
                false => element(8 * at + quad, 4 * member + byte),
            }))
        });
    }
    kernel.finish("")
}

pub fn store(form: &Form) -> Case {
    let random = &mut Random::new(&form.name());
    let (mut kernel, mut rows) = start(form, 0, random);
    warp_product::load(&mut kernel, form, 1, |matrix, quad, member| {
        let word = random.bits() as u32;
        for (at, byte) in word.to_le_bytes().into_iter().enumerate() {
            rows[row(8 * matrix + 2 * member + at % 2) + quad + at / 2 * 8] = byte;
        }
        word
    });
    kernel.call(form);
    kernel.line("barrier.sync 0;");
    kernel.copy("out", "rows", BYTES, false);
    let offset = kernel.reserve(BYTES);
    kernel.expect("shared memory", offset, rows);
    kernel.finish("")
}
