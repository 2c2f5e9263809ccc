//! `multimem`, on a multicast object of three GPUs. Each variant has 16 bytes of its own in it.

use ptx_float::Format;
use ptx_schema::instruction::{Entry, Register};

use crate::input::{Input, Random};
use crate::kernel::{Kernel, bytes};
use crate::{Case, Form};

const GPUS: usize = 3;
const CELL: usize = 16;
const FORMATS: [(&str, Format); 6] = [
    ("f16", Format::F16),
    ("bf16", Format::Bf16),
    ("f32", Format::F32),
    ("f64", Format::F64),
    ("e4m3", Format::E4M3),
    ("e5m2", Format::E5M2),
];

/// The numbers that a form works on.
pub struct Numbers<'a> {
    form: &'a Form,
    format: Option<Format>,
    /// Of one number, and of the element that a register holds.
    pub bytes: usize,
    element_bytes: usize,
    is_signed: bool,
}

impl<'a> Numbers<'a> {
    pub fn of(form: &'a Form) -> Self {
        let ty = form
            .variant
            .mnemonic
            .modifiers()
            .filter(|&word| word != "sync")
            .last()
            .expect("its type comes last");
        let (name, count) = ty.split_once('x').unwrap_or((ty, "1"));
        let format = FORMATS.iter().find(|it| it.0 == name).map(|it| it.1);
        let bytes = match format {
            Some(format) => format.bits() as usize / 8,
            None => ty[1..].parse::<usize>().expect("it is an integer") / 8,
        };
        Self {
            form,
            format,
            bytes,
            element_bytes: bytes * count.parse::<usize>().expect("it is 1, 2 or 4"),
            is_signed: ty.starts_with('s'),
        }
    }

    /// A float is a whole number so small that any sum of three is exact.
    pub fn draw(&self, random: &mut Random) -> i128 {
        let unused = 64 - 8 * self.bytes;
        match self.format {
            Some(_) => random.within(2).into(),
            None if self.is_signed => (random.bits() as i64 >> unused).into(),
            None => (random.bits() >> unused).into(),
        }
    }

    pub fn combine(&self, a: i128, b: i128) -> i128 {
        let results = [("add", a + b), ("min", a.min(b)), ("max", a.max(b))];
        let logic = [("and", a & b), ("or", a | b), ("xor", a ^ b)];
        let found = results
            .into_iter()
            .chain(logic)
            .find(|it| self.form.has(it.0));
        // A store has no operator.
        found.map_or(b, |it| it.1)
    }

    pub fn encode(&self, values: &[i128]) -> Vec<u8> {
        let bits = |value: i128| {
            self.format
                .map_or(value as u64, |it| it.nearest(value as f64))
        };
        values
            .iter()
            .flat_map(|&value| bits(value).to_le_bytes().into_iter().take(self.bytes))
            .collect()
    }
}

pub fn cases(entry: &Entry) -> Vec<Case> {
    let mnemonic = entry.variant(0).mnemonic;
    if mnemonic.opcode() != "multimem" || mnemonic.as_str().starts_with("multimem.cp.") {
        return Vec::new();
    }
    let forms = Vec::from_iter(Form::variants(entry).iter().map(Form::new));
    let (mut kernel, random) = (Kernel::new(1, 1), &mut Random::new(&forms[0].name()));
    let object = kernel.input(Input::Multicast(Vec::new()));
    let (mut first, mut last) = (vec![Vec::new(); GPUS], vec![Vec::new(); GPUS]);
    for (number, form) in forms.iter().enumerate() {
        let (numbers, loads) = (Numbers::of(form), form.has("ld_reduce"));
        let (address, registers) = (form.register(loads.into()), form.registers((!loads).into()));
        let count = registers.len() * numbers.element_bytes / numbers.bytes;
        let mut draw = |count| Vec::from_iter((0..count).map(|_| numbers.draw(random)));
        let (mut held, operands) = ([(); GPUS].map(|()| draw(CELL / numbers.bytes)), draw(count));
        (first.iter_mut().zip(&held))
            .for_each(|(memory, held)| memory.extend(numbers.encode(held)));

        kernel.line(format_args!(
            "add.u64 {address}, {object}, {};",
            number * CELL
        ));
        let register = [Register::B8, Register::B16, Register::B32, Register::B64].into_iter();
        let register = register
            .rev()
            .find(|&it| bytes(it) == numbers.element_bytes)
            .expect("one fits");
        if loads {
            kernel.call(form);
            let reduced = |at| {
                held[1..]
                    .iter()
                    .fold(held[0][at], |sum, it| numbers.combine(sum, it[at]))
            };
            kernel.reserve(kernel.trial.output_bytes % 8);
            let offset = kernel.store(&registers, register);
            kernel.expect(
                form.name(),
                offset,
                numbers.encode(&Vec::from_iter((0..count).map(reduced))),
            );
        } else {
            let buffer = kernel.input(Input::Bytes(numbers.encode(&operands)));
            kernel.load(&registers, register, &buffer, &mut 0);
            kernel.call(form);
            let pairs = held
                .iter_mut()
                .flat_map(|held| held.iter_mut().zip(&operands));
            pairs.for_each(|(held, &operand)| *held = numbers.combine(*held, operand));
        }
        (last.iter_mut().zip(&held)).for_each(|(memory, held)| memory.extend(numbers.encode(held)));
    }
    kernel.trial.inputs[0] = Input::Multicast(first);
    kernel.expect(
        "the memory of each GPU",
        kernel.trial.output_bytes,
        last.concat(),
    );
    vec![kernel.finish("")]
}
