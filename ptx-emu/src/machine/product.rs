//! Hands operands to the tensor cores. The caller supplies their values, so that a check can ask
//! what other values would give.

use super::place::{Need, Place};
use super::view::WarpView;
use crate::alu::Lanes;
use crate::program::{Mma, Reg, Space, Wgmma};
use crate::tensor::{MatrixA, Scales, Sparsity, WgmmaOperands};

/// Which lane holds an element of an 8×8 matrix, and at which bit.
pub fn holder(row: usize, column: usize, transpose: bool) -> (usize, usize) {
    let (row, column) = if transpose {
        (column, row)
    } else {
        (row, column)
    };
    (row * 4 + column / 2, column % 2 * 16)
}

/// `movmatrix`
pub fn transposed(from: &Lanes) -> Lanes {
    let mut to = [0; 32];
    for (row, column) in (0..64).map(|index| (index / 8, index % 8)) {
        let ((lane, bit), (target, target_bit)) =
            (holder(row, column, false), holder(row, column, true));
        to[target] |= (from[lane] >> bit & 0xFFFF) << target_bit;
    }
    to
}

fn gather(regs: &[Reg], value: &impl Fn(Reg) -> Lanes) -> Vec<Lanes> {
    regs.iter().map(|&reg| value(reg)).collect()
}

/// The scales of A and B, from the values of [`Mma::scales`].
pub fn scales_of(values: &[Lanes]) -> Option<[Scales<'_>; 2]> {
    let selector = |lanes: &Lanes| u32::from(lanes[0] as u16);
    let scales = |at: usize| Scales {
        words: &values[at],
        byte: selector(&values[at + 1]),
        thread: selector(&values[at + 2]),
    };
    (!values.is_empty()).then(|| [0, 3].map(scales))
}

pub fn mma_product(op: &Mma, value: impl Fn(Reg) -> Lanes) -> Vec<Lanes> {
    let [a, b, c] = [&op.a, &op.b, &op.c].map(|regs| gather(regs, &value));
    let sparse = op
        .sparsity
        .map(|it| (value(it.metadata), value(it.selector)[0] as u32));
    let sparsity = sparse.as_ref().map(|(metadata, selector)| Sparsity {
        metadata,
        selector: *selector,
    });
    let mut d = vec![[0; 32]; op.d.len()];
    let values = gather(&op.scales, &value);
    let scales = scales_of(&values).filter(|&scales| op.product.allows(scales));
    op.product.apply(&a, &b, &c, sparsity, scales, &mut d);
    d
}

impl WarpView<'_> {
    /// `on_read` sees each 16 bytes of shared memory, and may change them. Bad ones read as zeros.
    pub fn wgmma_product(
        &self,
        op: &Wgmma,
        value: impl Fn(Reg) -> Lanes,
        mut on_read: impl FnMut(Place, &mut [u8; 16]),
    ) -> Vec<Lanes> {
        let (mut d, a) = (gather(&op.d, &value), gather(&op.a, &value));
        let uniform = |reg| self.get(reg)[0];
        let operands = WgmmaOperands {
            warp: self.warp.index % 4,
            a: match &a[..] {
                [descriptor] => MatrixA::Descriptor(descriptor[0]),
                fragment => MatrixA::Registers(fragment),
            },
            b: uniform(op.b_descriptor),
            sparsity: op.sparsity.map(|it| Sparsity {
                metadata: self.get(it.metadata),
                selector: uniform(it.selector) as u32,
            }),
            scale_d: uniform(op.scale_d) & 1 == 1,
            negate_a: (uniform(op.scale_a) as i32) < 0,
            negate_b: (uniform(op.scale_b) as i32) < 0,
            transpose_a: uniform(op.transpose_a) & 1 == 1,
            transpose_b: uniform(op.transpose_b) & 1 == 1,
        };
        let mut read = |address: u32| {
            let (place, mut bytes) = (self.place(Space::Shared, address.into()), [0; 16]);
            if self.is_good(place, Need::read(16, 16), 0) {
                self.cluster.read(self.context.memory, place, &mut bytes);
            }
            on_read(place, &mut bytes);
            bytes
        };
        op.product.apply(operands, &mut read, &mut d);
        d
    }
}
