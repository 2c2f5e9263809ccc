//! What a mnemonic says of a product, and that product on whole numbers.

use ptx_float::Format;

use crate::Form;
use crate::input::{Content, Element};

/// Rows of numbers. B is held transposed, so that `k` runs along the rows of both factors.
pub type Matrix = Vec<Vec<i32>>;

/// A row and a column.
pub type Place = (usize, usize);

/// One of the four matrices of `D = A * B + C`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Part {
    /// Its type's name.
    pub name: &'static str,
    pub content: Content,
}

impl Part {
    fn new(name: &str, role: fn(Element) -> Content) -> Self {
        const NAMES: [&str; 13] = [
            "f16", "bf16", "tf32", "f32", "f64", "e4m3", "e5m2", "s32", "s8", "u8", "s4", "u4",
            "b1",
        ];
        let known = NAMES.into_iter().find(|known| *known == name);
        Self {
            name: known.unwrap_or_else(|| panic!("Hopper has no matrices of `{name}`")),
            content: role(Element::named(name)),
        }
    }

    pub fn element(self) -> Element {
        self.content.word().element
    }

    pub fn bits(self) -> usize {
        self.element().bits() as usize
    }

    /// The elements in a register.
    pub fn packed(self) -> usize {
        self.content.word().count as usize
    }

    /// The number that is element `index` of its exact input.
    pub fn value(self, index: usize) -> i32 {
        let bits = self.content.exact(index);
        match self.name {
            "s8" => (bits as i8).into(),
            "s4" => bits << 28 >> 28,
            _ => bits,
        }
    }

    /// Its exact input as a matrix, given the index of the element at each place.
    pub fn read(self, (rows, columns): Place, index: impl Fn(Place) -> usize) -> Matrix {
        let row = |row| {
            (0..columns)
                .map(|at| self.value(index((row, at))))
                .collect()
        };
        (0..rows).map(row).collect()
    }
}

/// The shape and types of a product.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Product {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub a: Part,
    pub b: Part,
    pub c: Part,
    pub d: Part,
    /// Whether single bits are combined by `xor`, not multiplied.
    pub is_xor: bool,
}

impl Product {
    /// The product that `form` computes.
    pub fn of(form: &Form) -> Self {
        let types: Vec<_> = form.variant.mnemonic.types().collect();
        let types = match types[..] {
            [d, c] => [d, "f16", "f16", c],
            [d, a, b] => [d, a, b, d],
            [d, a, b, c] => [d, a, b, c],
            _ => panic!("`{}` is no product", form.name()),
        };
        Self::with_types(form, types)
    }

    /// A product of `form`'s shape.
    pub fn with_types(form: &Form, [d, a, b, c]: [&str; 4]) -> Self {
        let [m, n, k] = Self::shape(form);
        Self {
            m,
            n,
            k,
            a: Part::new(a, Content::A),
            b: Part::new(b, Content::B),
            c: Part::new(c, Content::Sum),
            d: Part::new(d, Content::Sum),
            is_xor: form.has("xor"),
        }
    }

    /// The numbers of `form`'s `m16n8k8`.
    pub fn shape(form: &Form) -> [usize; 3] {
        let shape = form.variant.mnemonic.modifiers().find_map(|modifier| {
            let sizes = modifier.strip_prefix('m')?.split(['n', 'k']);
            let sizes: Option<Vec<_>> = sizes.map(|size| size.parse().ok()).collect();
            sizes?.try_into().ok()
        });
        shape.unwrap_or_else(|| panic!("`{}` names no shape", form.name()))
    }

    /// What `form`'s metadata may hold.
    pub fn metadata(&self, form: &Form) -> Content {
        Content::Metadata(match self.a.element() {
            Element::Float(Format::Tf32) => &[4, 14],
            _ if form.has("sp") => &[1, 2, 3, 4, 6, 7, 8, 9, 11, 12, 13, 14],
            _ => &[4, 8, 9, 12, 13, 14],
        })
    }

    /// `a * b`, where `k` gives the true column of each element that `a` stores.
    pub fn multiply(&self, a: &Matrix, b: &Matrix, k: impl Fn(Place) -> usize) -> Matrix {
        let row = |(row, a): (usize, &Vec<i32>)| {
            let columns: Vec<_> = (0..a.len()).map(|stored| k((row, stored))).collect();
            let (a, columns) = (&a[..], &columns[..]);
            let dot = |b: &[i32]| {
                // Unoptimised, an iterator here would be most of the time that making cases takes.
                let (mut sum, mut at) = (0, a.len());
                while at > 0 {
                    at -= 1;
                    let (a, b) = (a[at], b[columns[at]]);
                    sum += if self.is_xor { a ^ b } else { a * b };
                }
                sum
            };
            b.iter().map(|b| dot(b)).collect()
        };
        a.iter().enumerate().map(row).collect()
    }
}

/// The value of `form`'s immediate `name`, if it has one.
pub fn immediate(form: &Form, name: &str) -> Option<i32> {
    form.choices[position(form, name)?].parse().ok()
}

/// The number of `form`'s operand `name`, if it has one.
pub fn position(form: &Form, name: &str) -> Option<usize> {
    let mut operands = form.variant.operands.iter();
    operands.position(|operand| operand.name == name)
}

/// For each `.row` or `.col` of `form`, whether it is `.row`.
pub fn row_major(form: &Form) -> Vec<bool> {
    let modifiers = form.variant.mnemonic.modifiers();
    let layouts = modifiers.filter(|modifier| matches!(*modifier, "row" | "col"));
    layouts.map(|layout| layout == "row").collect()
}
