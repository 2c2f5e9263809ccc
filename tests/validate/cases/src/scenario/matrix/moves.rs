//! `ldmatrix`, `stmatrix` and `movmatrix`, on 8 × 8 matrices of 16-bit elements that all differ.

use ptx_schema::instruction::{Entry, Kind, Register, Space};

use super::exact::Place;
use super::fragment::Fragment;
use crate::input::Input;
use crate::kernel::Kernel;
use crate::{Case, Form};

/// The elements of four matrices.
const ELEMENTS: usize = 4 * 64;
const BYTES: usize = 2 * ELEMENTS;

/// The bytes of element number `index` of the input.
fn element(index: usize) -> [u8; 2] {
    [index as u8, !(3 * index) as u8]
}

/// Where element `index` of a warp's registers belongs in its matrix, which is number `index / 64`.
fn place(index: usize, transposed: bool) -> Place {
    let (row, column) = Fragment::Sum.place(index / 2 % 32, index % 2);
    if transposed {
        (column, row)
    } else {
        (row, column)
    }
}

/// Where that element is in memory. Lane `n` points to row number `5 * n + 3` of 32.
fn in_memory(form: &Form, index: usize) -> usize {
    let (row, column) = place(index, form.has("trans"));
    (5 * (index / 64 * 8 + row) + 3) % 32 * 8 + column
}

fn point(kernel: &mut Kernel, form: &Form) {
    let at = usize::from(form.variant.mnemonic.opcode() == "ldmatrix");
    let address = form.register(at);
    kernel.line("mad.lo.u32 word, thread, 5, 3; and.b32 word, word, 31;");
    kernel.line("mad.lo.u32 word, word, 16, image;");
    kernel.line(match form.variant.operands[at].kind {
        Kind::Address(Space::Shared) => format!("mov.u32 {address}, word;"),
        _ => format!("cvt.u64.u32 at, word; cvta.shared.u64 {address}, at;"),
    });
}

/// One kernel that calls every variant of `entry`.
pub fn case(entry: &Entry) -> Case {
    let mut kernel = Kernel::new(1, 32);
    let input = kernel.input(Input::Bytes((0..ELEMENTS).flat_map(element).collect()));
    kernel.shared("image", BYTES);
    kernel.copy(&input, "image", BYTES, true);
    kernel.line("bar.sync 0;");
    for variant in entry.variants() {
        let form = &Form::new(&variant);
        let (offset, bytes) = match variant.mnemonic.opcode() {
            "ldmatrix" => load(&mut kernel, form),
            "stmatrix" => store(&mut kernel, form, &input),
            _ => transpose(&mut kernel, form, &input),
        };
        kernel.expect(form.name(), offset, bytes);
    }
    kernel.finish("")
}

fn load(kernel: &mut Kernel, form: &Form) -> (usize, Vec<u8>) {
    point(kernel, form);
    kernel.call(form);
    let registers = form.registers(0);
    let loaded = (0..64 * registers.len()).flat_map(|index| element(in_memory(form, index)));
    (kernel.store(&registers, Register::B32), loaded.collect())
}

fn store(kernel: &mut Kernel, form: &Form, input: &str) -> (usize, Vec<u8>) {
    let (registers, offset) = (form.registers(1), kernel.reserve(BYTES));
    let own_row = "mad.lo.u32 word, thread, 16, image;";
    kernel.line(format_args!(
        "{own_row} st.shared.v4.b32 [word], {{0, 0, 0, 0}}; bar.sync 0;"
    ));
    kernel.load(&registers, Register::B32, input, &mut 0);
    point(kernel, form);
    kernel.call(form);
    kernel.line(format_args!(
        "bar.sync 0; {{ .reg .b64 low, high; {own_row} ld.shared.v2.b64 {{low, high}}, [word];"
    ));
    kernel.line(format_args!(
        "mad.wide.u32 at, thread, 16, out; st.global.v2.b64 [at+{offset}], {{low, high}}; }}"
    ));
    let mut image = [[0; 2]; ELEMENTS];
    for index in 0..64 * registers.len() {
        image[in_memory(form, index)] = element(index);
    }
    (offset, image.concat())
}

fn transpose(kernel: &mut Kernel, form: &Form, input: &str) -> (usize, Vec<u8>) {
    kernel.load(&form.registers(1), Register::B32, input, &mut 0);
    kernel.call(form);
    let sources = (0..64).map(|index| place(index, true));
    let moved = sources.flat_map(|(row, column)| element(row * 8 + column));
    (
        kernel.store(&form.registers(0), Register::B32),
        moved.collect(),
    )
}
