//! One block's tensor memory, and what it has allocated of it.

use crate::tensor::tcgen05::{Collector, MatrixA, TensorMemory};
use std::ops::Range;

/// What a cell holds until it is written: a NaN in single and in half precision.
const UNWRITTEN: u32 = 0x7FDE_7FAD;

/// The columns that can be allocated without `.exclusive`.
pub const SHARED_COLUMNS: usize = 512;

pub struct TensorAllocation {
    pub columns: Range<usize>,
    pub is_exclusive: bool,
    /// The thread and the op that made it.
    pub origin: (u32, u32),
}

pub struct TensorCore {
    pub memory: TensorMemory,
    pub allocations: Vec<TensorAllocation>,
    pub has_relinquished: bool,
    /// How many allocations and freeings it has made together with its peer.
    pub paired_ops: u32,
    /// The operand that each collector buffer was filled with.
    pub collectors: [Option<MatrixA>; Collector::A + 1],
}

impl Default for TensorCore {
    fn default() -> Self {
        TensorCore {
            memory: TensorMemory::filled(UNWRITTEN),
            allocations: Vec::new(),
            has_relinquished: false,
            paired_ops: 0,
            collectors: Default::default(),
        }
    }
}

impl TensorCore {
    fn is_allocated(&self, column: usize) -> bool {
        self.allocations
            .iter()
            .any(|it| it.columns.contains(&column))
    }

    pub fn first_unallocated(&self, mut columns: Range<usize>) -> Option<usize> {
        columns.find(|&column| !self.is_allocated(column))
    }

    /// Takes the first `count` free columns that start at a multiple of `count`, as a B200 does.
    pub fn allocate(
        &mut self,
        count: usize,
        is_exclusive: bool,
        origin: (u32, u32),
    ) -> Option<Range<usize>> {
        if self
            .allocations
            .iter()
            .any(|it| is_exclusive || it.is_exclusive)
        {
            return None;
        }
        let mut runs = (0..SHARED_COLUMNS)
            .step_by(count)
            .map(|first| first..first + count);
        let columns = runs.find(|run| !run.clone().any(|column| self.is_allocated(column)))?;
        self.memory.fill(columns.clone(), UNWRITTEN);
        self.allocations.push(TensorAllocation {
            columns: columns.clone(),
            is_exclusive,
            origin,
        });
        Some(columns)
    }

    /// What is allocated, in words that follow "the block has".
    pub fn describe_allocations(&self) -> String {
        let runs = Vec::from_iter(
            self.allocations
                .iter()
                .map(|it| format!("{:?}", it.columns)),
        );
        match runs.is_empty() {
            true => "none allocated".into(),
            false => format!("allocated columns {}", runs.join(" and ")),
        }
    }
}
