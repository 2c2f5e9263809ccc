//! `spcompress` and `spdecompress`, on seeded elements whose result is worked out here.

use ptx_schema::instruction::{Entry, Register};

use crate::input::{Input, Random};
use crate::kernel::Kernel;
use crate::{Case, Form};

/// Elements of one width, packed from the low end of the first register.
struct Vector {
    elements: Vec<u32>,
    bits: usize,
}

impl Vector {
    fn word(&self, number: usize) -> u32 {
        let elements = self.elements.iter().skip(number * 32 / self.bits);
        let placed = elements.zip((0..32).step_by(self.bits));
        placed.map(|(element, shift)| element << shift).sum()
    }
}

pub fn cases(entry: &Entry) -> Vec<Case> {
    if !matches!(&*entry.pattern().opcode, "spcompress" | "spdecompress") {
        return Vec::new();
    }
    let forms = entry.variants().flat_map(|variant| Form::all(&variant));
    forms.map(|form| case(&form)).collect()
}

fn case(form: &Form) -> Case {
    let numbers = |prefix: &str| -> Vec<usize> {
        let modifiers = form.variant.mnemonic.modifiers();
        let texts = modifiers.filter_map(|modifier| modifier.strip_prefix(prefix));
        texts
            .flat_map(|it| it.split(':'))
            .flat_map(str::parse)
            .collect()
    };
    let (&[bits, index_bits], &[kept, group], &[repeats]) =
        (&numbers("b")[..], &numbers("sp::")[..], &numbers("x")[..])
    else {
        panic!("`{}` has other modifiers than its kin", form.name());
    };
    let compresses = form.variant.mnemonic.opcode() == "spcompress";
    let groups = if compresses {
        repeats * 16 / bits
    } else {
        repeats
    };
    let mut random = Random::new(&form.name());
    let criterion = random.below(4) as u32;
    let (mut dense, mut indices, mut chosen) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..groups {
        // Magnitudes differ, so no tie is left to the GPU. As bytes or as halves they sort alike.
        let mut numbers = Vec::from_iter((1..=group as i32).map(|it| 7 * it));
        numbers.sort_by_cached_key(|_| random.bits());
        numbers
            .iter_mut()
            .for_each(|it| *it *= random.pick(&[1, -1]));
        let mut places = Vec::from_iter(0..group);
        places.sort_by_key(|&at| {
            [
                -numbers[at],
                -numbers[at].abs(),
                numbers[at],
                numbers[at].abs(),
            ][criterion as usize]
        });
        places.truncate(kept);
        places.sort();
        let element = |at: usize| match bits {
            8 => u32::from(numbers[at] as u8),
            _ => (numbers[at] as f32).to_bits() >> 16,
        };
        let is_there = |at| compresses || places.contains(&at);
        dense.extend((0..group).map(|at| if is_there(at) { element(at) } else { 0 }));
        indices.extend(places.iter().map(|&at| at as u32));
        chosen.extend(places.iter().map(|&at| element(at)));
    }
    // Type 1 is `.s8` or `.bf16`.
    let descriptor = vec![1 << 2 | criterion];
    let vectors = [
        ("dense", dense, bits),
        ("kept", chosen, bits),
        ("indices", indices, index_bits),
        ("descriptor", descriptor, 32),
    ];
    let vectors = vectors.map(|(name, elements, bits)| (name, Vector { elements, bits }));
    let words = |at: usize| {
        let name = &form.variant.operands[at].name;
        let (_, vector) = vectors
            .iter()
            .find(|it| it.0 == name)
            .expect("each operand has one");
        (0..form.registers(at).len()).flat_map(|number| vector.word(number).to_le_bytes())
    };
    let mut kernel = Kernel::new(1, 1);
    let sources = form.sources().flat_map(|(at, _)| words(at));
    let (buffer, mut offset) = (kernel.input(Input::Bytes(sources.collect())), 0);
    for (at, _) in form.sources() {
        kernel.load(&form.registers(at), Register::B32, &buffer, &mut offset);
    }
    kernel.call(form);
    for (at, operand) in form.destinations() {
        let start = kernel.store(&form.registers(at), Register::B32);
        kernel.expect(
            format_args!("`{}`", operand.name),
            start,
            words(at).collect(),
        );
    }
    kernel.finish("")
}
