//! `wmma`. Its fragments are opaque, so the exact block loads, multiplies and stores, with the call
//! under test as one of those steps.

use ptx_schema::instruction::{Kind, Space};

use super::exact::{Matrix, Part, Place, Product, position, row_major};
use super::trials::{IMAGE_BYTES, Trials, store_destination};
use super::warp::TRIALS;
use crate::kernel::Kernel;
use crate::{Case, Form};

/// One of the four matrices, in memory and in registers.
struct Operand {
    /// `a`, `b`, `c` or `d`.
    letter: &'static str,
    part: Part,
    /// Its rows and columns.
    size: Place,
    by_rows: bool,
    /// The elements from one row or column to the next, if the instruction says.
    stride: Option<usize>,
    registers: Vec<String>,
}

impl Operand {
    /// The matrix `letter`, in registers that the scaffolding declares.
    fn new(letter: &'static str, part: Part, size: Place) -> Self {
        let count = match (letter, part.name) {
            ("a" | "b", "f16") => 8,
            _ => size.0 * size.1 / 32 / part.packed(),
        };
        Self {
            letter,
            part,
            size,
            by_rows: letter != "b",
            stride: None,
            registers: (0..count).map(|at| format!("{letter}{at}")).collect(),
        }
    }

    fn layout(&self) -> &'static str {
        if self.by_rows { "row" } else { "col" }
    }

    fn vector(&self) -> String {
        format!("{{{}}}", self.registers.join(", "))
    }

    fn declare(&self, kernel: &mut Kernel) {
        let (bits, names) = (self.part.bits().max(32), self.registers.join(", "));
        kernel.declare(format_args!(".reg .b{bits} {names};"));
    }

    fn index(&self, (row, column): Place) -> usize {
        match self.by_rows {
            true => row * self.stride.unwrap_or(self.size.1) + column,
            false => column * self.stride.unwrap_or(self.size.0) + row,
        }
    }

    fn read(&self) -> Matrix {
        self.part.read(self.size, |place| self.index(place))
    }
}

/// `D = A * B + C`, from memory to memory.
struct Chain {
    product: Product,
    operands: [Operand; 4],
}

impl Chain {
    fn new(product: Product) -> Self {
        let Product { m, n, k, .. } = product;
        let operands = [
            Operand::new("a", product.a, (m, k)),
            Operand::new("b", product.b, (k, n)),
            Operand::new("c", product.c, (m, n)),
            Operand::new("d", product.d, (m, n)),
        ];
        Self { product, operands }
    }

    fn shape(&self) -> String {
        let Product { m, n, k, .. } = self.product;
        format!("m{m}n{n}k{k}")
    }

    fn modifiers(&self, operand: &Operand) -> String {
        let (letter, layout, ty) = (operand.letter, operand.layout(), operand.part.name);
        format!(
            "{letter}.sync.aligned.{layout}.{}.global.{ty}",
            self.shape()
        )
    }

    /// Loads A, B and C, but for the one called `but`.
    fn load(&self, kernel: &mut Kernel, but: &str) {
        let sources = self.operands[..3].iter();
        for operand in sources.filter(|operand| operand.letter != but) {
            let image = Trials::of_warps(0).images(kernel, operand.part.content);
            let (modifiers, vector) = (self.modifiers(operand), operand.vector());
            kernel.line(format_args!("wmma.load.{modifiers} {vector}, [{image}];"));
        }
    }

    fn multiply(&self, kernel: &mut Kernel) {
        let [a, b, c, d] = &self.operands;
        let types = match a.part.name {
            "f16" => [d, c].map(|each| each.part.name).join("."),
            _ => [d, a, b, c].map(|each| each.part.name).join("."),
        };
        kernel.line(format_args!(
            "wmma.mma{}.sync.aligned.{}.{}.{}.{types} {};",
            if a.part.name == "b1" { ".and.popc" } else { "" },
            a.layout(),
            b.layout(),
            self.shape(),
            [d, a, b, c].map(Operand::vector).join(", ")
        ));
    }

    /// Stores D in a new part of the output, and expects it there.
    fn store(&self, kernel: &mut Kernel) {
        let d = &self.operands[3];
        let size = d.size.0 * d.size.1 * d.part.bits() / 8;
        let offset = kernel.reserve(size);
        let (modifiers, vector) = (self.modifiers(d), d.vector());
        kernel.line(format_args!(
            "add.u64 at, out, {offset}; wmma.store.{modifiers} [at], {vector};"
        ));
        kernel.expect("D", offset, self.image(size));
    }

    /// `size` bytes of zeros, after D has been stored in them.
    fn image(&self, size: usize) -> Vec<u8> {
        let [a, b, c, d] = &self.operands;
        let columns = (b.size.1, b.size.0);
        let b = b.part.read(columns, |(column, k)| b.index((k, column)));
        let (ab, c) = (self.product.multiply(&a.read(), &b, |(_, k)| k), c.read());
        let (mut image, width) = (vec![0; size], d.part.bits() / 8);
        for row in 0..d.size.0 {
            for column in 0..d.size.1 {
                let bits = d.part.element().encode(ab[row][column] + c[row][column]);
                let at = d.index((row, column)) * width;
                image[at..at + width].copy_from_slice(&bits.to_le_bytes()[..width]);
            }
        }
        image
    }
}

/// `wmma.mma`.
pub fn product(form: &Form) -> Case {
    let (trials, mut chain) = (Trials::of_warps(TRIALS), Chain::new(Product::of(form)));
    for operand in &mut chain.operands {
        let at = position(form, operand.letter).expect("a product has all four matrices");
        operand.registers = form.registers(at);
    }
    for (operand, by_rows) in chain.operands.iter_mut().zip(row_major(form)) {
        operand.by_rows = by_rows;
    }
    let mut kernel = trials.kernel();
    trials.load_fragments(&mut kernel, form, &chain.product);
    kernel.when(Trials::IS_EXACT, |kernel| chain.load(kernel, ""));
    kernel.call(form);
    store_destination(&mut kernel, form);
    kernel.when(Trials::IS_EXACT, |kernel| chain.store(kernel));
    kernel.finish("")
}

/// A product that takes or gives the matrix `letter` of `form`.
fn product_around(form: &Form, letter: &str) -> Product {
    let ty = form.variant.mnemonic.types().last().unwrap_or_default();
    let [_, _, k] = Product::shape(form);
    let (factor, sum) = match (letter, ty, k) {
        (_, "f64", _) => (ty, ty),
        ("a" | "b", "f16" | "bf16" | "tf32", _) => (ty, "f32"),
        ("a" | "b", ..) => (ty, "s32"),
        (_, "s32", 16) => ("s8", ty),
        (_, "s32", 32) => ("s4", ty),
        (_, "s32", _) => ("b1", ty),
        (_, _, 8) => ("tf32", ty),
        _ => ("f16", ty),
    };
    Product::with_types(form, [sum, factor, factor, sum])
}

/// `wmma.load` or `wmma.store`.
pub fn transfer(form: &Form) -> Case {
    let letter = form.variant.mnemonic.modifiers().nth(1).unwrap_or_default();
    let (trials, mut chain) = (
        Trials::of_warps(1),
        Chain::new(product_around(form, letter)),
    );
    let mut kernel = trials.kernel();
    let fragment = position(form, "r").expect("a transfer has a fragment");
    let address = position(form, "p").expect("a transfer has an address");
    let is_shared = form.variant.operands[address].kind == Kind::Address(Space::Shared);
    let mut content = chain.product.d.content;
    for operand in &mut chain.operands {
        if operand.letter != letter {
            operand.declare(&mut kernel);
            continue;
        }
        content = operand.part.content;
        operand.registers = form.registers(fragment);
        operand.by_rows = row_major(form)[0];
        if let Some(at) = position(form, "stride") {
            let stride = if form.has("b1") { 384 } else { 96 };
            kernel.line(format_args!("mov.u32 {}, {stride};", form.register(at)));
            operand.stride = Some(stride);
        }
    }
    let (stores, address) = (form.has("store"), form.register(address));
    let images = match stores {
        true => "out".to_owned(),
        false => trials.images(&mut kernel, content),
    };
    if is_shared {
        kernel.shared("image", IMAGE_BYTES);
        kernel.copy(&images, "image", IMAGE_BYTES, true);
        kernel.line(format_args!("mov.u32 {address}, image; bar.sync 0;"));
    } else {
        kernel.line(format_args!(
            "mad.wide.u32 {address}, block, {IMAGE_BYTES}, {images};"
        ));
    }
    let compute = |kernel: &mut Kernel| {
        chain.load(kernel, letter);
        chain.multiply(kernel);
    };
    if stores {
        kernel.reserve(2 * IMAGE_BYTES);
        trials.load(&mut kernel, form, fragment, content);
        kernel.when(Trials::IS_EXACT, compute);
        kernel.call(form);
        if is_shared {
            kernel.line("bar.sync 0;");
            kernel.copy("out", "image", IMAGE_BYTES, false);
        }
        kernel.expect("D", IMAGE_BYTES, chain.image(IMAGE_BYTES));
    } else {
        kernel.call(form);
        store_destination(&mut kernel, form);
        kernel.when(Trials::IS_EXACT, |kernel| {
            compute(kernel);
            chain.store(kernel);
        });
    }
    kernel.finish("")
}
