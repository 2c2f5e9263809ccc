//! What one thread starts on the tensor cores, and learns the end of through `tcgen05.commit`.

use super::copy::SharedCopy;
use super::memory::{Region, TensorMemory};
use super::product::Product;
use super::{ReadShared, Refusal};
use crate::tensor::dot::Term;

pub enum Work {
    Product(Box<Product>),
    Copy {
        copy: SharedCopy,
        to: Region,
        descriptor: u64,
    },
    Shift {
        column: usize,
    },
}

/// What an instruction does with some cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Input,
    /// It reads and writes them.
    Update,
    Output,
}

/// All that some work has read from shared memory.
#[derive(Default)]
pub struct Fetched {
    /// For each block, the elements of A or the words of a copy, row after row.
    pub(super) rows: [Vec<u64>; 2],
    /// B's columns, one after another.
    pub(super) b: Vec<Term>,
}

impl Work {
    /// The cells that it uses in one block.
    pub fn regions(&self, block: usize) -> Vec<(Region, Role)> {
        match self {
            Work::Product(product) => product.regions(block),
            Work::Copy { to, .. } => vec![(to.clone(), Role::Output)],
            Work::Shift { column } => vec![(TensorMemory::shifted(*column), Role::Update)],
        }
    }

    pub fn fetch<'m>(
        &self,
        blocks: usize,
        cells: &dyn Fn(usize) -> &'m TensorMemory,
        read: &mut ReadShared,
    ) -> Result<Fetched, Refusal> {
        let mut fetched = Fetched::default();
        for block in 0..blocks {
            let read = &mut |address, bytes| read(block, address, bytes);
            match self {
                Work::Product(product) => {
                    fetched.rows[block] = product.fetch_a(read);
                    product.fetch_b(read, cells(block), &mut fetched.b);
                }
                Work::Copy {
                    copy, descriptor, ..
                } => {
                    fetched.rows[block] = copy.fetch(*descriptor, read)?;
                }
                Work::Shift { .. } => {}
            }
        }
        Ok(fetched)
    }

    /// Updates one block's memory, within which all its [`Self::regions`] lie.
    pub fn apply(
        &self,
        memory: &mut TensorMemory,
        block: usize,
        fetched: &Fetched,
    ) -> Result<(), Refusal> {
        let rows = &fetched.rows[block];
        match self {
            Work::Product(product) => product.apply(memory, block, rows, &fetched.b)?,
            Work::Copy { copy, to, .. } => copy.apply(memory, to, rows),
            Work::Shift { column } => memory.shift(*column),
        }
        Ok(())
    }
}
