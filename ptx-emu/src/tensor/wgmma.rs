//! `wgmma.mma_async`, dense and sparse.

use super::descriptor::Descriptor;
use super::element::{Element, Shape, take_sparse, take_sync_aligned};
use super::fragment::{Fragment, Matrix};
use super::product::{Family, Product};
use super::sparse::Sparsity;
use crate::alu::modifiers::Modifiers;
use crate::alu::{DecodeError, Lanes};

/// The rows of D that one warp computes.
const WARP_ROWS: usize = 16;
/// The stored bits of one row of A, in every variant.
const ROW_BITS: usize = 256;

/// Where A comes from.
#[derive(Clone, Copy, Debug)]
pub enum MatrixA<'a> {
    /// Shared memory.
    Descriptor(u64),
    /// The warp's four registers.
    Registers(&'a [Lanes]),
}

/// One warp's operands, but for the accumulators. Those that a variant lacks are ignored.
#[derive(Clone, Copy, Debug)]
pub struct WgmmaOperands<'a> {
    /// The warp's place in its warpgroup, 0 to 3.
    pub warp: usize,
    /// A, or where it lies.
    pub a: MatrixA<'a>,
    /// B's descriptor.
    pub b: u64,
    /// Given just for a sparse variant.
    pub sparsity: Option<Sparsity<'a>>,
    /// Whether the accumulators are added to, not replaced.
    pub scale_d: bool,
    /// Whether `imm-scale-a` is −1.
    pub negate_a: bool,
    /// Whether `imm-scale-b` is −1.
    pub negate_b: bool,
    /// Whether A is contiguous along `m`.
    pub transpose_a: bool,
    /// Whether B is contiguous along `n`.
    pub transpose_b: bool,
}

/// A warpgroup's matrix product, computed one warp at a time.
#[derive(Clone, Debug)]
pub struct Wgmma {
    product: Product,
    shape: Shape,
    a: Fragment,
    d: Fragment,
}

impl Wgmma {
    /// Decodes a whole mnemonic.
    pub fn decode(mnemonic: &str) -> Result<Self, DecodeError> {
        let m = &mut Modifiers::new(mnemonic);
        if m.opcode != "wgmma" || !m.flag("mma_async") {
            return Err(DecodeError::NotArithmetic);
        }
        take_sync_aligned(m);
        let (sparse, shape) = (take_sparse(m), Shape::require(m)?);
        let (d, a, b) = (
            Element::require(m)?,
            Element::require(m)?,
            Element::require(m)?,
        );
        let product = Product::decode(m, Family::Wgmma, [d, a, b, d])?;
        m.finish()?;
        if !(8..=32).contains(&a.bits()) || sparse && a == Element::Bits {
            return Err(m.wrong_type());
        }
        let (shape, stored) = (shape.for_element(a), ROW_BITS / a.bits());
        let has_width = (8..=256).contains(&shape.n) && shape.n % 8 == 0;
        if shape.m != 64 || !has_width || shape.k != stored << u32::from(sparse) {
            return Err(m.invalid("does not exist in that shape"));
        }
        let warp = Shape {
            m: WARP_ROWS,
            k: stored,
            ..shape
        };
        Ok(Self {
            product,
            shape,
            a: Fragment::a(warp, a),
            d: Fragment::sum(warp, d),
        })
    }

    /// How many registers D has.
    pub fn accumulator_registers(&self) -> usize {
        self.d.registers()
    }

    /// Whether metadata and a selector follow B's descriptor.
    pub fn is_sparse(&self) -> bool {
        self.shape.k != self.a.length
    }

    /// Whether `imm-scale-a` and `imm-scale-b` follow `scale-d`.
    pub fn has_scales(&self) -> bool {
        matches!(self.product.a, Element::Float(_))
    }

    /// Whether `imm-trans-a` (for an A in shared memory) and `imm-trans-b` come last.
    pub fn has_transposes(&self) -> bool {
        self.product.a.bits() == 16
    }

    /// Updates one warp's accumulators `d`. `read` gives the 16 bytes at a shared address, and is
    /// called once for each aligned chunk that the warp needs.
    pub fn apply(
        &self,
        operands: WgmmaOperands,
        read: &mut dyn FnMut(u32) -> [u8; 16],
        d: &mut [Lanes],
    ) {
        let read = &mut |address, _| u128::from_le_bytes(read(address));
        let (product, transposes) = (&self.product, self.has_transposes());
        let mut a = match operands.a {
            MatrixA::Registers(registers) => self.a.gather(registers),
            MatrixA::Descriptor(bits) => {
                let rows = operands.warp * WARP_ROWS..(operands.warp + 1) * WARP_ROWS;
                Descriptor::new(bits).load(
                    product.a,
                    rows,
                    self.a.length,
                    transposes && operands.transpose_a,
                    read,
                )
            }
        };
        if let (Element::Float(format), true) = (product.a, operands.negate_a != operands.negate_b)
        {
            a.elements
                .iter_mut()
                .for_each(|bits| *bits ^= format.sign_mask());
        }
        let Shape { n, k, .. } = self.shape;
        let b = Descriptor::new(operands.b).load(
            product.b,
            0..n,
            k,
            transposes && operands.transpose_b,
            read,
        );
        let sparsity = operands.sparsity.filter(|_| self.is_sparse());
        let places = sparsity.map(|sparsity| sparsity.places(product.a, self.a.length));
        let mut sums = if operands.scale_d {
            self.d.gather(d)
        } else {
            Matrix::zeros(WARP_ROWS, n)
        };
        product.accumulate(&a, &b, places.as_deref(), &mut sums);
        self.d.scatter(&sums, d);
    }
}
