//! The `mma` variants for 8-bit, 6-bit and 4-bit floats that came after Hopper.

use ptx_float::Format;
use ptx_schema::instruction::Register;

use super::factors::{Factor, Metadata, Type, multiply, scale_count};
use crate::input::{Input, Random};
use crate::kernel::Kernel;
use crate::{Case, Form};

const FORMATS: [(&str, Format); 9] = [
    ("f16", Format::F16),
    ("f32", Format::F32),
    ("e4m3", Format::E4M3),
    ("e5m2", Format::E5M2),
    ("e3m2", Format::E3M2),
    ("e2m3", Format::E2M3),
    ("e2m1", Format::E2M1),
    ("ue8m0", Format::Ue8M0),
    ("ue4m3", Format::Ue4M3),
];

/// Gives each register of operand `at` its `word(register, quad, lane in the quad)`.
pub fn load(
    kernel: &mut Kernel,
    form: &Form,
    at: usize,
    mut word: impl FnMut(usize, usize, usize) -> u32,
) {
    let (registers, mut bytes) = (form.registers(at), Vec::new());
    for register in 0..registers.len() {
        bytes.extend((0..32).flat_map(|lane| word(register, lane / 4, lane % 4).to_le_bytes()));
    }
    let buffer = kernel.input(Input::Bytes(bytes));
    kernel.load(&registers, Register::B32, &buffer, &mut 0);
}

/// A register of C or D.
fn sums(format: Format, matrix: &[Vec<f64>], register: usize, quad: usize, member: usize) -> u32 {
    let element = |at: usize| format.nearest(matrix[quad + at / 2 * 8][2 * member + at % 2]) as u32;
    match format {
        Format::F16 => element(2 * register) | element(2 * register + 1) << 16,
        _ => element(register),
    }
}

pub fn case(form: &Form) -> Case {
    let random = &mut Random::new(&form.name());
    let format = |word: &str| Some(FORMATS.iter().find(|it| it.0 == word)?.1);
    let formats = Vec::from_iter(form.variant.mnemonic.modifiers().filter_map(format));
    let is_sparse = form.registers(2).len() == 4;
    let a = Factor::new(form, Type::Float(formats[1]), 16, 256, random);
    let b = Factor::new(
        form,
        Type::Float(formats[2]),
        8,
        256 << u32::from(is_sparse),
        random,
    );
    let metadata = is_sparse.then(|| Metadata::new(&a, random));
    let row = |_| Vec::from_iter((0..8).map(|_| random.within(8) as f64));
    let c = Vec::from_iter((0..16).map(row));

    let mut kernel = Kernel::new(1, 32);
    load(&mut kernel, form, 1, |at, quad, member| {
        a.word(quad + at % 2 * 8, at / 2 * 4 + member)
    });
    load(&mut kernel, form, 2, |at, quad, member| {
        b.word(quad, at * 4 + member)
    });
    load(&mut kernel, form, 3, |at, quad, member| {
        sums(formats[3], &c, at, quad, member)
    });
    if let Some(metadata) = &metadata {
        let word = |_, quad, member: usize| metadata.bits(quad + member % 2 * 8, member / 2 * 8, 8);
        load(&mut kernel, form, 4, word);
    }
    if let count @ 1.. = scale_count(form) {
        let first = form.variant.operands.len() - 4;
        for (at, factor) in [(first, &a), (first + 2, &b)] {
            // Two lanes of each quad have A's scales, and one has B's.
            let suppliers = factor.lines.len() / 8;
            let byte = count * random.below(4 / count as u64) as usize;
            let thread = random.below(4 / suppliers as u64) as usize;
            load(&mut kernel, form, at, |_, quad, member| {
                match random.bits() as u32 {
                    noise if member / suppliers != thread => noise,
                    noise => {
                        factor.with_scales(noise, quad + member % suppliers * 8, byte, formats[4])
                    }
                }
            });
            for (register, value) in form.registers(at + 1).iter().zip([byte, thread]) {
                kernel.line(format_args!("mov.b16 {register}, {value};"));
            }
        }
    }
    kernel.call(form);

    let mut d = multiply(&a, metadata.as_ref(), &b);
    (d.iter_mut().flatten().zip(c.iter().flatten())).for_each(|(d, c)| *d += c);
    for (at, register) in form.registers(0).iter().enumerate() {
        let word = |lane: u32| sums(formats[0], &d, at, lane as usize / 4, lane as usize % 4);
        kernel.expect_column(register, &format!("register {at} of D"), word);
    }
    kernel.finish("")
}
