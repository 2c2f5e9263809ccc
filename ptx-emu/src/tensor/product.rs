//! D = A × B + C, with the arithmetic of each instruction that has its sums in registers.

use ptx_float::{Format, Overflow, Rounding};

use super::dot::{Adder, Term};
use super::element::Element;
use super::fragment::Matrix;
use super::scaled::Scaling;
use crate::alu::float::{fused, nearest_sum};
use crate::alu::modifiers::{Decoded, Modifiers};

/// Which instruction a product belongs to. They differ in what ptxas makes of them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    /// `mma` of 8-bit floats on a GPU that has no unit for them.
    WidenedMma,
    Mma,
    /// `mma.m8n8k4` in half precision.
    QuadMma,
    Wmma,
    Wgmma,
}

#[derive(Clone, Copy, Debug)]
enum Method {
    /// Fused dot products, one after another, each over an equal share of `k`.
    Fused {
        adder: Adder,
        passes: usize,
    },
    /// `mma` has no fp8 unit. It widens to half precision, makes one pass over the low half of each
    /// register and one over the high half, and then adds C with an ordinary addition.
    Widened(Adder),
    /// Ordinary single-precision instructions.
    Scalar,
    /// A chain of `fma.f64`.
    Double(Rounding),
    Integer {
        saturate: bool,
    },
    Population {
        xor: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Product {
    pub a: Element,
    pub b: Element,
    pub c: Element,
    pub d: Element,
    method: Method,
}

fn convert(bits: u64, from: Element, to: Format) -> u64 {
    match from {
        Element::Float(from) if from != to => {
            from.convert(bits, to, Rounding::NearestEven, Overflow::Ieee)
        }
        _ => bits,
    }
}

fn terms(matrix: &Matrix, element: Element, widen: bool) -> Vec<Term> {
    let elements = matrix.elements.iter();
    match element {
        Element::Float(Format::Bf16) => elements
            .map(|&bits| Term::new(Format::Bf16, bits))
            .collect(),
        _ if !widen && element != Element::F16 => {
            elements.map(|&bits| Term::of(element, bits)).collect()
        }
        _ => elements
            .map(|&bits| Term::new(Format::F16, convert(bits, element, Format::F16)))
            .collect(),
    }
}

impl Product {
    /// Claims the modifiers that choose the arithmetic. `types` are those of D, A, B and C.
    pub fn decode(m: &mut Modifiers, family: Family, types: [Element; 4]) -> Decoded<Self> {
        let [d, a, b, c] = types;
        if !a.multiplies(b, c) || !a.multiplies(b, d) {
            return Err(m.wrong_type());
        }
        let adder = Adder {
            half: c == Element::F16 && d == Element::F16,
            ..Adder::SINGLE
        };
        let method = match (a, family) {
            (Element::Bits, _) => {
                m.require(&[("popc", ())])?;
                Method::Population {
                    xor: m.require(&[("xor", true), ("and", false)])?,
                }
            }
            (Element::Int(_), _) => Method::Integer {
                saturate: m.flag("satfinite"),
            },
            (Element::Float(Format::F64), _) => {
                Method::Double(m.rounding().unwrap_or(Rounding::NearestEven))
            }
            (_, Family::QuadMma) => Method::Scalar,
            (_, Family::Wgmma) if a.is_fp8() => Method::Fused {
                adder: Adder {
                    kept_bits: 13,
                    ..adder
                },
                passes: 1,
            },
            (_, Family::WidenedMma) => Method::Widened(adder),
            (Element::Float(Format::Tf32), Family::Wmma) => Method::Fused { adder, passes: 2 },
            _ => Method::Fused { adder, passes: 1 },
        };
        Ok(Self { a, b, c, d, method })
    }

    /// Turns C into D. `places` is [`Sparsity::places`](super::Sparsity) for a sparse A.
    pub fn accumulate(&self, a: &Matrix, b: &Matrix, places: Option<&[usize]>, sums: &mut Matrix) {
        let walk = Walk {
            stored: a.length,
            k: b.length,
            places,
        };
        let narrow = |bits, from| match self.d {
            Element::Float(to) => convert(bits, Element::Float(from), to),
            _ => bits,
        };
        match self.method {
            Method::Fused { adder, passes } => {
                let (format, share) = (adder.format(), a.length / passes);
                walk.run(
                    &terms(a, self.a, false),
                    &terms(b, self.b, false),
                    sums,
                    |a, b, c| {
                        let mut sum = adder.dot(&a[..share], b, convert(c, self.c, format));
                        if passes == 2 {
                            sum = adder.dot(&a[share..], &b[share..], sum);
                        }
                        narrow(sum, format)
                    },
                );
            }
            Method::Widened(adder) => walk.run(
                &terms(a, self.a, true),
                &terms(b, self.b, true),
                sums,
                |a, b, c| {
                    let sum = [0, 2].into_iter().fold(0, |sum, first| {
                        let half = |line: &[Term]| -> Vec<Term> {
                            line.chunks(4)
                                .flat_map(|register| [register[first], register[first + 1]])
                                .collect()
                        };
                        adder.dot(&half(a), &half(b), sum)
                    });
                    narrow(
                        nearest_sum(adder.format(), convert(c, self.c, adder.format()), sum),
                        adder.format(),
                    )
                },
            ),
            Method::Scalar => walk.run(&a.elements, &b.elements, sums, |a, b, c| {
                narrow(self.scalar(a, b, c), Format::F32)
            }),
            Method::Double(rounding) => walk.run(&a.elements, &b.elements, sums, |a, b, c| {
                a.iter()
                    .zip(b)
                    .fold(c, |sum, (&a, &b)| fused(Format::F64, rounding, [a, b, sum]))
            }),
            Method::Integer { saturate } => walk.run(
                &integers(a, self.a),
                &integers(b, self.b),
                sums,
                |a, b, c| {
                    let dot = a
                        .iter()
                        .zip(b)
                        .fold(0i32, |sum, (a, b)| sum.wrapping_add(a.wrapping_mul(*b)));
                    u64::from(if saturate {
                        dot.saturating_add(c as i32)
                    } else {
                        dot.wrapping_add(c as i32)
                    } as u32)
                },
            ),
            Method::Population { xor } => walk.run(&a.elements, &b.elements, sums, |a, b, c| {
                let counts = a
                    .iter()
                    .zip(b)
                    .map(|(a, b)| if xor { a ^ b } else { a & b }.count_ones());
                counts.fold(c as u32, u32::wrapping_add).into()
            }),
        }
    }

    /// [`Self::accumulate`] with a scale for each block of each row of A and column of B.
    pub fn accumulate_scaled(
        &self,
        scaling: Scaling,
        factors: [(&Matrix, &[Term]); 2],
        places: Option<&[usize]>,
        sums: &mut Matrix,
    ) {
        let [(a, a_scales), (b, b_scales)] = factors;
        let (count, columns) = (a.length / scaling.block, sums.length);
        let walk = Walk {
            stored: a.length,
            k: b.length,
            places,
        };
        let mut at = 0;
        let (a, b) = (terms(a, self.a, false), terms(b, self.b, false));
        walk.run(&a, &b, sums, |a, b, c| {
            let (row, column) = (at / columns, at % columns);
            at += 1;
            let (a_scales, b_scales) = (&a_scales[row * count..], &b_scales[column * count..]);
            scaling.dot((a, a_scales), (b, b_scales), c)
        });
    }

    fn scalar(&self, a: &[u64], b: &[u64], c: u64) -> u64 {
        let widen = |bits| convert(bits, Element::F16, Format::F32);
        let chain = |range: std::ops::Range<usize>, start| {
            range.fold(start, |sum, k| {
                fused(
                    Format::F32,
                    Rounding::NearestEven,
                    [widen(a[k]), widen(b[k]), sum],
                )
            })
        };
        let add = |a, b| nearest_sum(Format::F32, a, b);
        let (c, minus_zero) = (convert(c, self.c, Format::F32), Format::F32.sign_mask());
        if self.d == Element::F16 {
            add(add(c, chain(0..2, minus_zero)), chain(2..4, minus_zero))
        } else {
            add(c, chain(0..4, 0))
        }
    }
}

fn integers(matrix: &Matrix, element: Element) -> Vec<i32> {
    let extend = |&bits: &u64| match element {
        Element::Int(int) => int.extend(bits) as i32,
        _ => bits as i32,
    };
    matrix.elements.iter().map(extend).collect()
}

/// Pairs each row of A with each column of B, in the order of D's elements.
struct Walk<'a> {
    stored: usize,
    k: usize,
    places: Option<&'a [usize]>,
}

impl Walk<'_> {
    #[inline]
    fn run<T: Copy>(
        &self,
        a: &[T],
        b: &[T],
        sums: &mut Matrix,
        mut dot: impl FnMut(&[T], &[T], u64) -> u64,
    ) {
        let n = sums.length;
        // More than one only for `m8n8k4`, whose warp makes four products at once.
        let products = b.len() / (self.k * n);
        let rows_each = a.len() / self.stored / products;
        let mut picked = Vec::new();
        for (row, (a, sums)) in a
            .chunks(self.stored)
            .zip(sums.elements.chunks_mut(n))
            .enumerate()
        {
            let columns = b[row / rows_each * n * self.k..].chunks(self.k);
            for (mut column, sum) in columns.zip(sums) {
                if let Some(places) = self.places {
                    picked.clear();
                    picked.extend(
                        places[row * self.stored..][..self.stored]
                            .iter()
                            .map(|&k| column[k]),
                    );
                    column = &picked;
                }
                *sum = dot(a, column, *sum);
            }
        }
    }
}
