//! Single calls whose results were worked out from the manual. A GPU and the emulator would agree
//! on a form whose operands are in the wrong order; these would not.

mod file;
mod number;

use std::collections::HashMap;
use std::sync::LazyLock;

use ptx_schema::instruction::{Entry, Register, Type};

use self::file::held;
pub use self::file::{Literal, LiteralError};
use crate::Case;
use crate::input::Input;
use crate::kernel::Kernel;

macro_rules! files {
    ($($name:literal),*) => {
        [$((concat!("literals/", $name), include_str!(concat!("../../../literals/", $name)))),*]
    };
}

const FILES: [(&str, &str); 7] = files![
    "integer.txt",
    "bits.txt",
    "float.txt",
    "compare.txt",
    "convert.txt",
    "video.txt",
    "departures.txt"
];

/// The room for each value in a buffer, which keeps the widest aligned.
const SLOT: usize = 16;

static BY_OPCODE: LazyLock<HashMap<String, Vec<Literal>>> = LazyLock::new(|| {
    let mut by_opcode = HashMap::<_, Vec<_>>::new();
    for (file, text) in FILES {
        // The files are compiled in, so an error in one is this crate's own.
        for literal in Literal::read(file, text).unwrap_or_else(|error| panic!("{error}")) {
            let opcode = literal.form.variant.mnemonic.opcode().to_owned();
            by_opcode.entry(opcode).or_default().push(literal);
        }
    }
    by_opcode
});

/// One kernel with all the literal cases of `entry`, if it has any.
pub fn cases(entry: &Entry) -> Vec<Case> {
    let is_of_entry = |literal: &&Literal| {
        let variant = &literal.form.variant;
        entry.find(&variant.mnemonic).as_ref() == Some(variant)
    };
    let of_opcode = BY_OPCODE.get(entry.variant(0).mnemonic.opcode());
    let literals: Vec<_> = of_opcode
        .into_iter()
        .flatten()
        .filter(is_of_entry)
        .collect();
    if literals.is_empty() {
        return Vec::new();
    }
    // Sources come from memory, as ptxas would work out the result of constants by itself.
    let sources = literals.iter().flat_map(|literal| {
        let sources = literal.form.sources();
        sources.flat_map(|(at, _)| &literal.values[at])
    });
    let mut kernel = Kernel::new(1, 1);
    let input = Input::Bytes(sources.flat_map(|bits| bits.to_le_bytes()).collect());
    let (buffer, mut slots) = (kernel.input(input), (0..).step_by(SLOT));
    for literal in literals {
        load(&mut kernel, literal, &buffer, &mut slots);
        call(&mut kernel, literal);
        store(&mut kernel, literal);
    }
    vec![kernel.finish("literals")]
}

fn load(
    kernel: &mut Kernel,
    Literal { form, .. }: &Literal,
    buffer: &str,
    slots: &mut impl Iterator<Item = usize>,
) {
    for (at, operand) in form.sources() {
        let Some((ty, _)) = held(operand) else {
            continue;
        };
        for (name, mut offset) in form.registers(at).into_iter().zip(&mut *slots) {
            kernel.load(&[name], ty.register(), buffer, &mut offset);
        }
    }
}

fn call(kernel: &mut Kernel, Literal { form, then, .. }: &Literal) {
    let Some(then) = then else {
        return kernel.call(form);
    };
    // `ptx!` lets nothing pass between two calls unseen, so such a pair is scaffolding.
    let name = format!(" {},", form.variant.operands[0].name);
    let then = then.replace(&name, &format!(" {},", form.register(0)));
    kernel.line(format_args!("{} {then};", form.bare()));
}

fn store(kernel: &mut Kernel, literal: &Literal) {
    for (at, operand) in literal.form.destinations() {
        let Some((ty, _)) = held(operand) else {
            continue;
        };
        let register = match ty {
            Type::U8 | Type::S8 => Register::B8,
            _ => ty.register(),
        };
        let size = ty.bits().div_ceil(8) as usize;
        for (name, bits) in (literal.form.registers(at).into_iter()).zip(&literal.values[at]) {
            let offset = kernel.store(&[name], register);
            kernel.reserve(SLOT - size);
            let what = format_args!("`{}` of {}", operand.name, literal.place);
            kernel.expect(what, offset, bits.to_le_bytes()[..size].to_vec());
        }
    }
}
