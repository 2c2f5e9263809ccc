//! The manual's rules for which thread holds which element of a matrix.

use super::exact::{Matrix, Part, Place, Product, immediate};
use crate::Form;
use crate::input::Content;

/// How a matrix is spread over threads. Each warp of a warpgroup has 16 rows of A and D.
#[derive(Clone, Copy)]
pub enum Fragment {
    /// A, with this many elements in a register. A sparse A counts only the columns that it stores.
    A(usize),
    /// B, likewise.
    B(usize),
    /// C or D.
    Sum,
    /// `m8n8k4` in `f16` makes four products, which stand here along the diagonal of one. This is a
    /// factor of which a thread holds all of `k`, or else one `k` of four lines.
    QuarterFactor { along_k: bool },
    /// Their C or D, in `f16` or else in `f32`.
    QuarterSum { is_half: bool },
}

impl Fragment {
    /// Where element number `i` of `thread` belongs.
    pub fn place(self, thread: usize, i: usize) -> Place {
        let (top, group, member) = (thread / 32 * 16, thread % 32 / 4, thread % 4);
        let (quarter, upper) = (group % 4 * 8, thread / 16 * 4);
        match self {
            Self::A(packed) => (
                top + group + i / packed % 2 * 8,
                (i / packed / 2 * 4 + member) * packed + i % packed,
            ),
            Self::B(packed) => (group, (i / packed * 4 + member) * packed + i % packed),
            Self::Sum => (top + group + i / 2 % 2 * 8, i / 4 * 8 + member * 2 + i % 2),
            Self::QuarterFactor { along_k: true } => (quarter + upper + member, i),
            Self::QuarterFactor { along_k: false } => (quarter + upper + i, member),
            Self::QuarterSum { is_half: true } => (quarter + upper + member, quarter + i),
            Self::QuarterSum { is_half: false } => (
                quarter + upper + (thread & 1) + (i & 2),
                quarter + (i & 4) + (thread & 2) + (i & 1),
            ),
        }
    }

    /// The matrix that `threads` hold when each has loaded `registers` from `part`'s exact input.
    pub fn gather(self, part: Part, registers: usize, threads: usize) -> Matrix {
        let (mut matrix, packed) = (Matrix::new(), part.packed());
        for index in 0..registers * threads * packed {
            let (register, thread) = (index / packed / threads, index / packed % threads);
            let (row, column) = self.place(thread, register * packed + index % packed);
            matrix.resize(matrix.len().max(row + 1), Vec::new());
            let row = &mut matrix[row];
            row.resize(row.len().max(column + 1), 0);
            row[column] = part.value(index);
        }
        matrix
    }

    /// The bytes of register number `register` in each of `threads`, if they hold `matrix`.
    pub fn scatter(
        self,
        part: Part,
        register: usize,
        threads: usize,
        matrix: impl Fn(Place) -> i32,
    ) -> Vec<u8> {
        let (element, packed, size) = (part.element(), part.packed(), part.bits() / 8);
        let mut bytes = Vec::with_capacity(threads * packed * size);
        for index in 0..threads * packed {
            let place = self.place(index / packed, register * packed + index % packed);
            bytes.extend_from_slice(&element.encode(matrix(place)).to_le_bytes()[..size]);
        }
        bytes
    }
}

/// The metadata of a sparse A, and which threads give it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Sparsity {
    metadata: Content,
    selector: usize,
}

impl Sparsity {
    /// That of `form`, unless it is dense.
    pub fn of(form: &Form, product: &Product) -> Option<Self> {
        Some(Self {
            selector: immediate(form, "selector")? as usize,
            metadata: product.metadata(form),
        })
    }

    /// The true column of a stored element of A. Each four bits say which half of a chunk is kept.
    pub fn column(self, product: &Product, (row, stored): Place) -> usize {
        let bits = product.a.bits();
        let width = match bits {
            32 => 2,
            4 => 8,
            _ => 4,
        };
        let (chunk, within) = (stored / (width / 2), stored % (width / 2));
        // A thread has four chunks of both of its rows, or for narrow types eight of one.
        let lower = row / 8 % 2;
        let (member, nibble) = match bits {
            16.. => (chunk / 4, lower * 4 + chunk % 4),
            _ => (chunk / 8 * 2 + lower, chunk % 8),
        };
        let givers = product.k / width / 4;
        let thread = row / 16 * 32 + row % 8 * 4 + self.selector * givers + member;
        let nibble = self.metadata.exact(thread * 8 + nibble) as usize;
        let index = |which: usize| nibble >> (2 * which) & 3;
        chunk * width
            + match bits {
                32 => index(0) / 2,
                4 => index(within / 2) * 2 + within % 2,
                _ => index(within),
            }
    }
}

/// `a * b`, where `a` holds only the stored elements if it is sparse.
pub fn multiply(product: &Product, sparsity: Option<Sparsity>, a: &Matrix, b: &Matrix) -> Matrix {
    product.multiply(a, b, |place| {
        sparsity.map_or(place.1, |sparsity| sparsity.column(product, place))
    })
}
