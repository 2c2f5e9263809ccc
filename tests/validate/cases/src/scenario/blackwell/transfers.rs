//! `tcgen05.ld`, `.st`, `.cp` and `.shift`.

use ptx_schema::instruction::{Kind, Register};

use super::shared_matrix::SharedMatrix;
use super::tensor_memory::{LANES, TensorKernel, blocks, noise, shared_noise};
use crate::input::{Input, Random};
use crate::{Case, Form};

/// The column at which each instruction starts.
const FIRST: usize = 4;

/// A load or a store, in which every warp takes part.
struct Transfer {
    form: Form,
    /// For each thread and register, its lane and its first column.
    cells: Vec<Vec<(usize, usize)>>,
    is_packed: bool,
}

impl Transfer {
    /// Where the registers are operand number `at`. Shapes of 16 lanes take each warp's last.
    fn new(form: &Form, at: usize) -> Self {
        let count = form.registers(at).len();
        let is_packed = form.has("pack::16b") || form.has("unpack::16b");
        let stretch = 1 + usize::from(is_packed);
        let split = count * stretch + 2;
        let cell = |thread: usize, register: usize| {
            let (warp, t) = (thread / 32 * 32, thread % 32);
            let (lane, column) = if form.has("32x32b") {
                (t, register)
            } else if form.has("16x32bx2") {
                return (
                    warp + 16 + t % 16,
                    FIRST + t / 16 * split + register * stretch,
                );
            } else if form.has("16x64b") {
                (
                    16 + (t >> 2) + ((t & 1) << 3),
                    (t >> 1 & 1) + (register << 1),
                )
            } else if form.has("16x128b") {
                (
                    16 + (t >> 2) + ((register & 1) << 3),
                    (t & 3) + (register >> 1 << 2),
                )
            } else {
                let column = (register & 1) + ((t & 3) << 1) + (register >> 2 << 3);
                (16 + (t >> 2) + ((register & 2) << 2), column)
            };
            (warp + lane, FIRST + column * stretch)
        };
        let thread = |thread| (0..count).map(|register| cell(thread, register)).collect();
        let mut operands = form.variant.operands.iter();
        let immediate = operands.position(|it| matches!(it.kind, Kind::Immediate(_)));
        Self {
            form: immediate.map_or_else(|| form.clone(), |at| form.clone().with(at, split)),
            cells: (0..LANES).map(thread).collect(),
            is_packed,
        }
    }

    /// The same from an earlier column, if it would not fit in tensor memory.
    fn fitted(mut self) -> (Self, usize, usize) {
        let end = self.cells.iter().flatten().map(|cell| cell.1 + 2).max();
        let end = end.expect("it has cells");
        if end <= 512 {
            return (self, FIRST, end.next_power_of_two().max(32));
        }
        // The widest packed shapes fill it exactly.
        let split = self
            .form
            .choices
            .iter()
            .position(|choice| !choice.is_empty());
        for (thread, cells) in self.cells.iter_mut().enumerate() {
            let gap = split.map_or(0, |_| thread % 32 / 16 * 2);
            cells.iter_mut().for_each(|cell| cell.1 -= FIRST + gap);
        }
        if let Some(at) = split {
            self.form = self.form.with(at, 256);
        }
        (self, 0, 512)
    }

    fn point(&self, kernel: &mut TensorKernel, first: usize) {
        let mut operands = self.form.variant.operands.iter();
        let at = operands.position(|it| matches!(it.kind, Kind::Address(_)));
        let address = self.form.register(at.expect("it has an address"));
        let offset = first + if self.form.has("32x32b") { 0 } else { 16 << 16 };
        kernel
            .kernel
            .line(format_args!("add.u32 {address}, own, {offset};"));
    }
}

pub fn load(form: &Form) -> Case {
    let (transfer, first, columns) = Transfer::new(form, 0).fitted();
    let mut cells = noise(form, columns, &mut Random::new(&form.name()));
    if form.has("f32") {
        // No NaN but in one lane, and that away from the first column.
        cells[0]
            .as_flattened_mut()
            .iter_mut()
            .for_each(|cell| *cell &= !(1 << 23));
        cells[0][first + 1][19] = 0x7FC0_0000;
    }
    let value = |&(lane, column): &(usize, usize)| match transfer.is_packed {
        true => cells[0][column][lane] & 0xFFFF | cells[0][column + 1][lane] << 16,
        false => cells[0][column][lane],
    };
    let mut kernel = TensorKernel::new(form, &cells, &[]);
    transfer.point(&mut kernel, first);
    kernel.kernel.call(&transfer.form);
    kernel.kernel.line("tcgen05.wait::ld.sync.aligned;");
    for (at, register) in form.registers(0).iter().enumerate() {
        let word = |thread: u32| value(&transfer.cells[thread as usize][at]);
        kernel
            .kernel
            .expect_column(register, &format!("register {at}"), word);
    }
    if form.has("red") {
        let word = |thread: u32| reduce(form, transfer.cells[thread as usize].iter().map(value));
        kernel
            .kernel
            .expect_column(&form.register(1), "the reduction", word);
    }
    kernel.finish(&cells)
}

/// The least or the greatest of `words`.
fn reduce(form: &Form, words: impl Iterator<Item = u32>) -> u32 {
    let mut words: Vec<_> = words.collect();
    if form.has("f32") {
        let is_nan = |word: &u32| f32::from_bits(*word).is_nan();
        if form.has("NaN") && words.iter().any(is_nan) {
            return 0x7FFF_FFFF;
        }
        words.retain(|word| !is_nan(word));
        words
            .iter_mut()
            .for_each(|word| *word &= u32::MAX >> u32::from(form.has("abs")));
        words.sort_by(|a, b| f32::from_bits(*a).total_cmp(&f32::from_bits(*b)));
    } else {
        words.sort_by_key(|word| word ^ u32::from(form.has("s32")) << 31);
    }
    words[if form.has("max") { words.len() - 1 } else { 0 }]
}

pub fn store(form: &Form) -> Case {
    let (at, random) = (
        form.variant.operands.len() - 1,
        &mut Random::new(&form.name()),
    );
    let (transfer, first, columns) = Transfer::new(form, at).fitted();
    let (mut cells, registers) = (noise(form, columns, random), form.registers(at));
    let mut kernel = TensorKernel::new(form, &cells, &[]);
    let values = noise(form, registers.len(), random).swap_remove(0);
    let bytes = values
        .as_flattened()
        .iter()
        .flat_map(|word| word.to_le_bytes());
    let buffer = kernel.kernel.input(Input::Bytes(bytes.collect()));
    kernel
        .kernel
        .load(&registers, Register::B32, &buffer, &mut 0);
    transfer.point(&mut kernel, first);
    kernel.kernel.call(&transfer.form);
    kernel.kernel.line("tcgen05.wait::st.sync.aligned;");
    for (thread, places) in transfer.cells.iter().enumerate() {
        for (values, &(lane, column)) in values.iter().zip(places) {
            cells[0][column][lane] = values[thread];
            if transfer.is_packed {
                cells[0][column][lane] &= 0xFFFF;
                cells[0][column + 1][lane] = values[thread] >> 16;
            }
        }
    }
    kernel.finish(&cells)
}

pub fn copy(form: &Form) -> Case {
    let random = &mut Random::new(&form.name());
    let shape = form.variant.mnemonic.modifiers().find_map(|word| {
        let (rows, bits) = word.strip_suffix('b')?.split_once('x')?;
        Some((rows.parse::<usize>().ok()?, bits.parse::<usize>().ok()?))
    });
    let (rows, bits) = shape.expect("it has a shape");
    let source = SharedMatrix::by_rows(1024, rows, bits / 8, random);
    let (shared, mut cells) = (
        shared_noise(form, source.end(), random),
        noise(form, 32, random),
    );
    let mut kernel = TensorKernel::new(form, &cells, &shared);
    let (to, from) = (form.register(0), form.register(1));
    kernel.kernel.line(format_args!(
        "add.u32 {to}, tensor, {FIRST}; add.u64 {from}, origin, {:#x};",
        source.descriptor()
    ));
    kernel.issue("cp", &[]);
    kernel.commit();

    let lanes = |row: usize| match rows {
        4 => vec![32 * row],
        32 => vec![row, row + 32, row + 64, row + 96],
        64 if form.has("warpx2::02_13") => vec![row, row + 64],
        64 => vec![row + row / 32 * 32, row + row / 32 * 32 + 32],
        _ => vec![row],
    };
    let (width, padding) = match (form.has("b6x16_p32"), form.has("b4x16_p64")) {
        (true, _) => (6, 0),
        (_, true) => (4, 2),
        _ => (8, 0),
    };
    for (cells, shared) in cells.iter_mut().zip(&shared) {
        for (row, word) in (0..rows).flat_map(|row| (0..bits / 32).map(move |word| (row, word))) {
            let chunk = shared[source.offset(row, word / 4 * 16)..].first_chunk();
            let chunk = u128::from_le_bytes(*chunk.expect("it has room"));
            let byte = |at| (chunk >> ((word % 4 * 4 + at) * width)) as u8 & u8::MAX >> (8 - width);
            let value = u32::from_le_bytes(std::array::from_fn(byte)) << padding;
            lanes(row)
                .into_iter()
                .for_each(|lane| cells[FIRST + word][lane] = value);
        }
    }
    kernel.finish(&cells)
}

/// Also the case of each instruction that [`TensorKernel`] has in its scaffolding.
pub fn shift(form: &Form) -> Case {
    let mut cells = noise(
        form,
        if form.has("exclusive") { 96 } else { 64 },
        &mut Random::new(&form.name()),
    );
    let mut kernel = TensorKernel::new(form, &cells, &[]);
    kernel.kernel.line("add.u32 word, tensor, 8;");
    kernel.issue(
        &format!("shift.cta_group::{}.down [word]", blocks(form)),
        &["word"],
    );
    kernel.commit();
    cells
        .iter_mut()
        .for_each(|cells| shift_down(&mut cells[8..16]));
    kernel.finish(&cells)
}

pub fn shift_down(columns: &mut [[u32; LANES]]) {
    let warps = columns.iter_mut().flat_map(|column| column.chunks_mut(32));
    warps.for_each(|lanes| lanes.copy_within(1.., 0));
}
