//! One `tcgen05.mma`, with its operands' values.

use ptx_float::Format;

use super::Refusal;
use super::instruction::{Instruction, Kind, Mma};
use super::layout::{Layout, ScaleLayout, ZeroColumns, metadata_columns, sparse_places};
use super::memory::{Address, LANES, Region, TensorMemory};
use super::work::Role;
use crate::tensor::descriptor::Descriptor;
use crate::tensor::dot::{Adder, Term};
use crate::tensor::element::{Element, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixA {
    Descriptor(u64),
    Tensor(Address),
}

/// The issuing thread's operands. Those that the instruction lacks are zero.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    pub d: Address,
    pub a: MatrixA,
    pub b: u64,
    /// That of a sparse A, or the tables of a compressed B.
    pub metadata: Address,
    pub instruction: u32,
    pub scale_a: Address,
    pub scale_b: Address,
    /// For each block, the lanes of D that stay as they are.
    pub disabled_lanes: [u128; 2],
    pub accumulates: bool,
    /// D is divided by 2 to this power before it is added.
    pub d_shift: u32,
    pub zero_columns: u64,
}

pub struct Product {
    mma: Mma,
    operands: Operands,
    it: Instruction,
    layout: Layout,
    a: Option<Descriptor>,
    b: Descriptor,
}

impl Product {
    pub fn new(mma: Mma, operands: Operands) -> Result<Self, Refusal> {
        let it = mma.instruction(operands.instruction)?;
        let layout = Layout::new(&mma, it.shape, operands.d)?;
        let descriptor = |bits, name, element: Element, transposes| {
            let descriptor = Descriptor::of_tcgen05(bits, name)?;
            match transposes && descriptor.has_wide_atoms() != (element.bits() == 32) {
                true => Err(format!(
                    "transposes {name}, for which `tf32`, and no other type, needs the 128-byte \
                     swizzle with 32-byte atoms"
                )),
                false => Ok(descriptor),
            }
        };
        let beside_d = |address: Address, name: &str| match address.lane == operands.d.lane {
            true => Ok(()),
            false => Err(format!(
                "has {name} start at lane {} and D at lane {}, which must be the same",
                address.lane, operands.d.lane
            )),
        };
        let a = match operands.a {
            MatrixA::Descriptor(bits) => Some(descriptor(bits, "A", it.a, it.transposes_a)?),
            MatrixA::Tensor(_) if it.transposes_a => {
                return Err("cannot transpose an A in tensor memory".into());
            }
            MatrixA::Tensor(address) => beside_d(address, "A").map(|()| None)?,
        };
        if mma.is_sparse {
            beside_d(operands.metadata, "its metadata")?;
        }
        let tables = it.shape.n / mma.blocks / 8;
        if mma.has_tables
            && (!operands.metadata.column.is_multiple_of(2)
                || operands.metadata.lane + tables > LANES)
        {
            return Err("has tables that start in an odd column, or end past the last lane".into());
        }
        if operands.d_shift != 0 && !matches!(mma.kind, Kind::F16 | Kind::Tf32) {
            return Err("scales D, which only `.kind::f16` and `.kind::tf32` can".into());
        }
        let shift = ZeroColumns(operands.zero_columns).shift();
        if shift > if it.shape.m == 32 { 16 } else { 32 } {
            return Err(format!("cannot shift B by {shift} columns"));
        }
        let b = descriptor(operands.b, "B", it.b, it.transposes_b)?;
        Ok(Self {
            mma,
            operands,
            it,
            layout,
            a,
            b,
        })
    }

    fn scales(&self) -> Option<[ScaleLayout; 2]> {
        let count = self.it.shape.k / self.mma.scaling()?.block;
        let scales = |address: Address, lines, first_byte| ScaleLayout {
            column: address.column,
            lines,
            first_byte,
            count,
        };
        Some([
            scales(
                self.operands.scale_a,
                self.layout.rows,
                self.it.first_scales[0],
            ),
            scales(
                self.operands.scale_b,
                self.layout.width,
                self.it.first_scales[1],
            ),
        ])
    }

    fn metadata_column(&self) -> usize {
        self.operands.metadata.column + self.it.sparsity_selector
    }

    fn enabled_lanes(&self, block: usize) -> u128 {
        self.layout.lanes() & !self.operands.disabled_lanes[block]
    }

    /// The cells that it uses in one block.
    pub(super) fn regions(&self, block: usize) -> Vec<(Region, Role)> {
        let (lanes, it) = (self.enabled_lanes(block), &self.it);
        let mut regions = Vec::new();
        if let MatrixA::Tensor(a) = self.operands.a {
            let columns = it.shape.k * it.a.bits() / 32;
            regions.push((Region::new(lanes, a.column, columns), Role::Input));
            if self.mma.shifts_a {
                regions.push((TensorMemory::shifted(a.column), Role::Update));
            }
        }
        if self.mma.is_sparse {
            let region = Region::new(lanes, self.metadata_column(), metadata_columns(it));
            regions.push((region, Role::Input));
        }
        if self.mma.has_tables {
            let Address { lane, column } = self.operands.metadata;
            let lanes = ((1 << (it.shape.n / self.mma.blocks / 8)) - 1) << lane;
            regions.push((Region::new(lanes, column, 2), Role::Input));
        }
        for scales in self.scales().into_iter().flatten() {
            regions.extend(scales.regions().map(|region| (region, Role::Input)));
        }
        let d = Region::new(lanes, self.operands.d.column, self.layout.width);
        regions.push(match self.operands.accumulates {
            true => (d, Role::Update),
            false => (d, Role::Output),
        });
        regions
    }

    /// One block's rows of A, if they are in shared memory.
    pub fn fetch_a(&self, read: &mut dyn FnMut(u32, usize) -> u128) -> Vec<u64> {
        let (it, rows) = (&self.it, 0..self.layout.rows);
        let load = |a: Descriptor| {
            a.load(it.a, rows, it.shape.k, it.transposes_a, read)
                .elements
        };
        self.a.map(load).unwrap_or_default()
    }

    #[inline]
    fn term(&self, element: Element, bits: u64) -> Term {
        match self.mma.kind {
            Kind::Ti16 => Term::of(element, bits & 0x7FF).negated_if(bits >> 15 == 1),
            _ => Term::of(element, bits),
        }
    }

    /// A compressed column has 48 bytes, of which bit 53 of the descriptor picks a half. Each eight
    /// columns have a table of eight bytes, in a lane of their own.
    fn decompress_b(
        &self,
        read: &mut dyn FnMut(u32, usize) -> u128,
        cells: &TensorMemory,
        b: &mut Vec<Term>,
    ) {
        let (half, tables) = ((self.operands.b >> 53 & 1) as usize, self.operands.metadata);
        for column in 0..self.it.shape.n / self.mma.blocks {
            let chunks = [0, 16, 32].map(|byte| read(self.b.address(column, byte, false), 16));
            let table = [0, 1].map(|word| {
                cells
                    .get(tables.lane + column / 8, tables.column + word)
                    .to_le_bytes()
            });
            let bit = |at: usize| (chunks[at / 128] >> (at % 128) & 1) as usize;
            let index = |k: usize| bit(3 * k) | bit(3 * k + 1) << 1 | bit(3 * k + 2) << 2;
            let bytes = (64 * half..)
                .take(64)
                .map(|k| table.as_flattened()[index(k)]);
            b.extend(bytes.map(|byte| Term::of(self.it.b, byte.into())));
        }
    }

    /// Adds one block's columns of B to `b`. A pair has half of them in each block.
    pub(super) fn fetch_b(
        &self,
        read: &mut dyn FnMut(u32, usize) -> u128,
        cells: &TensorMemory,
        b: &mut Vec<Term>,
    ) {
        if self.mma.has_tables {
            return self.decompress_b(read, cells, b);
        }
        let (it, zeros) = (&self.it, ZeroColumns(self.operands.zero_columns));
        let k = it.shape.k << u32::from(self.mma.is_sparse);
        let lines = zeros.shift()..zeros.shift() + it.shape.n / self.mma.blocks;
        let matrix = self.b.load(it.b, lines, k, it.transposes_b, read);
        for (column, elements) in matrix.elements.chunks(k).enumerate() {
            let kept = if zeros.has(column, self.layout.width) {
                0
            } else {
                u64::MAX
            };
            b.extend(elements.iter().map(|&bits| self.term(it.b, bits & kept)));
        }
    }

    /// Updates one block's part of D.
    pub(super) fn apply(
        &self,
        memory: &mut TensorMemory,
        block: usize,
        shared_a: &[u64],
        b: &[Term],
    ) -> Result<(), Refusal> {
        let (it, operands, width) = (&self.it, &self.operands, self.layout.width);
        let Shape { n, k: stored, .. } = it.shape;
        let (lanes, scales) = (self.enabled_lanes(block), self.scales());
        let (mut b_scales, mut quarter) = (Vec::new(), None);
        let mut picked = Vec::new();
        for lane in (0..LANES).filter(|lane| lanes >> lane & 1 == 1) {
            let (row, first) = self.layout.place(lane);
            let bits = |k: usize| match operands.a {
                MatrixA::Descriptor(_) => shared_a[row * stored + k],
                MatrixA::Tensor(a) => {
                    let (at, mask) = (k * it.a.bits(), u32::MAX >> (32 - it.a.bits()));
                    u64::from(memory.get(lane, a.column + at / 32) >> (at % 32) & mask)
                }
            };
            let term = |k| self.term(it.a, bits(k)).negated_if(it.negates);
            let a: Vec<_> = (0..stored).map(term).collect();
            let places = match self.mma.is_sparse {
                true => sparse_places(memory, (lane, self.metadata_column()), it)?,
                false => Vec::new(),
            };
            let mut a_scales = Vec::new();
            if let Some([of_a, of_b]) = scales {
                let term = |byte: u8| Term::new(it.scale, byte.into());
                a_scales.extend(of_a.read(memory, lane, row).map(term));
                if quarter.replace(lane / 32) != Some(lane / 32) {
                    let bytes = (0..width).flat_map(|line| of_b.read(memory, lane, line));
                    b_scales = bytes.map(term).collect();
                }
            }
            let columns = b.chunks(b.len() / n).skip(first).take(width);
            for (at, mut column) in columns.enumerate() {
                if self.mma.is_sparse {
                    picked.clear();
                    picked.extend(places.iter().map(|&k| column[k]));
                    column = &picked;
                }
                let cell = operands.d.column + at;
                let old = if operands.accumulates {
                    memory.get(lane, cell)
                } else {
                    0
                };
                let sum = match self.mma.scaling() {
                    Some(scaling) => {
                        let b_scales = &b_scales[at * a_scales.len()..];
                        scaling.dot((&a, &a_scales), (column, b_scales), old.into()) as u32
                    }
                    None => self.dot(&a, column, old),
                };
                memory.set(lane, cell, sum);
            }
        }
        if let (MatrixA::Tensor(a), true) = (operands.a, self.mma.shifts_a) {
            memory.shift(a.column);
        }
        Ok(())
    }

    #[inline]
    fn dot(&self, a: &[Term], b: &[Term], old: u32) -> u32 {
        let Element::Float(format) = self.it.d else {
            let (dot, old) = (Term::exact_dot(a, b).value() as i32, old as i32);
            return match self.it.saturates {
                true => dot.saturating_add(old),
                false => dot.wrapping_add(old),
            } as u32;
        };
        let adder = Adder {
            half: format == Format::F16,
            ..Adder::SINGLE
        };
        let addend = adder.addend(old.into()).halved(self.operands.d_shift);
        adder.dot_onto(a, b, addend) as u32
    }
}
