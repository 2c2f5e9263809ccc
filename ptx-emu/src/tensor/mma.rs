//! `mma`, `mma.sp` and `wmma.mma`.

use ptx_float::Format;

use super::element::{Element, Shape, take_row_major, take_sparse, take_sync_aligned};
use super::fragment::Fragment;
use super::product::{Family, Product};
use super::scaled::{ScaledKind, Scales, Scaling};
use super::sparse::Sparsity;
use super::wmma;
use crate::alu::modifiers::Modifiers;
use crate::alu::{DecodeError, Lanes};

/// How many registers each operand of an [`Mma`] has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Registers {
    pub a: usize,
    pub b: usize,
    pub c: usize,
    pub d: usize,
}

/// How a GPU's `mma` multiplies 8-bit floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fp8Unit {
    /// It widens them to half precision, as an H100 and a B200 do.
    Widened,
    /// In one fused sum, as the sm_120 family does.
    Native,
}

/// A warp's matrix product, with every operand in registers.
#[derive(Clone, Debug)]
pub struct Mma {
    product: Product,
    a: Fragment,
    b: Fragment,
    c: Fragment,
    d: Fragment,
    sparse: bool,
    is_wmma: bool,
    scaling: Option<(Scaling, Format)>,
}

/// Whether `mma` has this shape, where `k` counts the elements of A that are stored.
fn has_shape(Shape { m, n, k }: Shape, element: Element, sparse: bool) -> bool {
    let is_double = element == Element::Float(Format::F64);
    let tile = 4 * element.per_register();
    match (m, n) {
        (8, 8) => !sparse && k == tile && (is_double || !matches!(element, Element::Float(_))),
        (16, 8) if sparse => !is_double && element != Element::Bits && (k == tile || k == 2 * tile),
        (16, 8) => k == tile || k == 2 * tile || is_double && k == 4 * tile,
        _ => false,
    }
}

impl Mma {
    /// Decodes a whole mnemonic.
    pub fn decode(mnemonic: &str, fp8: Fp8Unit) -> Result<Self, DecodeError> {
        let m = &mut Modifiers::new(mnemonic);
        let is_wmma = m.opcode == "wmma" && m.flag("mma");
        if !is_wmma && m.opcode != "mma" {
            return Err(DecodeError::NotArithmetic);
        }
        let scaling = match Scaling::take(m)? {
            Some(scaling) => {
                match m.require(&[("ue8m0", Format::Ue8M0), ("ue4m3", Format::Ue4M3)])? {
                    scale if scaling.allows(scale) => Some((scaling, scale)),
                    _ => return Err(m.wrong_type()),
                }
            }
            None => None,
        };
        let is_padded =
            m.flag("kind::f8f6f4") || scaling.is_some_and(|it| it.0.kind == ScaledKind::Bytes);
        take_sync_aligned(m);
        let (sparse, shape) = (!is_wmma && take_sparse(m), Shape::require(m)?);
        let (a_by_rows, b_by_rows) = (take_row_major(m)?, take_row_major(m)?);
        let (d, second) = (Element::require(m)?, Element::require(m)?);
        let types = match Element::take(m) {
            Some(b) => [d, second, b, Element::require(m)?],
            None => [d, Element::F16, Element::F16, second],
        };
        let types = types.map(|it| if is_padded { it.padded() } else { it });
        let [_, a, b, c] = types;
        let has_nibbles = scaling.is_some() && !is_padded;
        if has_nibbles != (a == Element::Float(Format::E2M1))
            || is_padded && a.bits() != 8
            || scaling.is_some() && [c, d] != [Element::F32; 2]
        {
            return Err(m.wrong_type());
        }
        let family = match (shape.m, shape.n, shape.k) {
            _ if is_wmma => Family::Wmma,
            (8, 8, 4) if a == Element::F16 && !sparse => Family::QuadMma,
            _ if fp8 == Fp8Unit::Widened && a.is_fp8() && b.is_fp8() => Family::WidenedMma,
            _ => Family::Mma,
        };
        let product = Product::decode(m, family, types)?;
        m.finish()?;
        let shape = shape.for_element(a);
        let stored = Shape {
            k: shape.k >> u32::from(sparse),
            ..shape
        };
        let exists = match family {
            Family::Wmma => wmma::has_shape(shape, a),
            Family::QuadMma => true,
            _ if scaling.is_some() && stored.k * a.bits() != 256 => false,
            _ => a_by_rows && !b_by_rows && shape.k % 2 == 0 && has_shape(stored, a, sparse),
        };
        if !exists {
            return Err(m.invalid("does not exist in that shape and layout"));
        }
        let [a, b, c, d] = if family == Family::QuadMma {
            let factor = Fragment::quad_factor;
            [
                factor(!a_by_rows),
                factor(b_by_rows),
                Fragment::quad_sum(c),
                Fragment::quad_sum(d),
            ]
        } else {
            [
                Fragment::a(stored, a),
                Fragment::b(shape, b),
                Fragment::sum(shape, c),
                Fragment::sum(shape, d),
            ]
        };
        Ok(Self {
            product,
            a,
            b,
            c,
            d,
            sparse,
            is_wmma,
            scaling,
        })
    }

    /// How many registers each operand has.
    pub fn registers(&self) -> Registers {
        let factor = |fragment| {
            if self.is_wmma {
                wmma::factor_registers(fragment)
            } else {
                fragment.registers()
            }
        };
        Registers {
            a: factor(&self.a),
            b: factor(&self.b),
            c: self.c.registers(),
            d: self.d.registers(),
        }
    }

    /// Whether metadata and a selector follow C.
    pub fn is_sparse(&self) -> bool {
        self.sparse
    }

    /// Whether the scales of A and B come last, each with its two selectors.
    pub fn is_scaled(&self) -> bool {
        self.scaling.is_some()
    }

    /// Whether it has these selectors for the scales of A and B.
    pub fn allows(&self, [a, b]: [Scales; 2]) -> bool {
        self.scaling.is_some_and(|(scaling, _)| {
            let count = self.a.length / scaling.block;
            a.is_valid(self.a.lines, count) && b.is_valid(self.b.lines, count)
        })
    }

    /// Computes `d`. Each operand has its [`Self::registers`], `sparsity` is given just when
    /// [`Self::is_sparse`], and `scales` just when it [`Self::allows`] them.
    pub fn apply(
        &self,
        a: &[Lanes],
        b: &[Lanes],
        c: &[Lanes],
        sparsity: Option<Sparsity>,
        scales: Option<[Scales; 2]>,
        d: &mut [Lanes],
    ) {
        let places = sparsity
            .filter(|_| self.sparse)
            .map(|sparsity| sparsity.places(self.a.element, self.a.length));
        let mut sums = self.c.gather(c);
        let (a, b, places) = (self.a.gather(a), self.b.gather(b), places.as_deref());
        match self.scaling.zip(scales) {
            Some(((scaling, format), [of_a, of_b])) => {
                let count = a.length / scaling.block;
                let of_a = of_a.gather(format, self.a.lines, count);
                let of_b = of_b.gather(format, self.b.lines, count);
                let factors = [(&a, &of_a[..]), (&b, &of_b[..])];
                self.product
                    .accumulate_scaled(scaling, factors, places, &mut sums);
            }
            None => self.product.accumulate(&a, &b, places, &mut sums),
        }
        self.d.scatter(&sums, d);
    }
}
