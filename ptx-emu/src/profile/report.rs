//! A finished profile.

use super::counts::{Access, Counts};
use crate::shape::{MOST_WARPS, Shape};
use miniserde::Serialize;

/// Of the JSON.
const VERSION: u32 = 1;

/// What some launches have done. `Display` gives the totals and the few worst lines.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Profile {
    /// Over all kernels.
    pub totals: Counts,
    /// In the order of their first launches.
    pub kernels: Vec<KernelProfile>,
}

/// What all launches of one kernel have done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelProfile {
    /// As its author wrote it.
    pub name: String,
    /// As the PTX has it.
    pub symbol: String,
    /// How often it ran.
    pub launches: u64,
    /// For each thread, if ptxas has been asked.
    pub registers: Option<u32>,
    /// With that, the share of a multiprocessor's warps that the last launch's blocks can fill.
    pub occupancy: Option<f64>,
    /// Over all its lines.
    pub totals: Counts,
    /// The lines that ran, in order.
    pub lines: Vec<LineProfile>,

    shape: Shape,
}

/// What one line has done. Code that was inlined from a library counts towards its caller's line.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LineProfile {
    /// `None` where the PTX has no `.loc`, and then the line is of the PTX.
    pub file: Option<String>,
    /// From 1.
    pub line: u32,
    /// What it has done.
    pub counts: Counts,
    /// The request that was furthest from the ideal, if any fell short.
    pub worst_access: Option<Access>,
}

impl KernelProfile {
    pub(super) fn new(symbol: &str, name: String, shape: Shape) -> Self {
        let (symbol, totals, lines) = (symbol.into(), Counts::default(), Vec::new());
        let mut kernel = KernelProfile {
            name,
            symbol,
            launches: 1,
            registers: None,
            occupancy: None,
            totals,
            lines,
            shape,
        };
        shape
            .registers
            .into_iter()
            .for_each(|count| kernel.set_registers(count));
        kernel
    }

    /// Says how many registers ptxas gives each thread, and works out the occupancy.
    pub fn set_registers(&mut self, count: u32) {
        self.shape.registers = Some(count);
        let warps = self.shape.resident_blocks() * self.shape.warps() as u32;
        (self.registers, self.occupancy) =
            (Some(count), Some(f64::from(warps) / f64::from(MOST_WARPS)));
    }

    pub(super) fn add_lines(&mut self, lines: impl Iterator<Item = LineProfile>) {
        self.lines
            .extend(lines.inspect(|line| self.totals += line.counts));
        self.lines
            .sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        self.lines.dedup_by(|next, kept| {
            let is_same = (&next.file, next.line) == (&kept.file, kept.line);
            if is_same {
                kept.counts += next.counts;
                kept.worst_access = kept.worst_access.take().max(next.worst_access.take());
            }
            is_same
        });
    }
}

impl Profile {
    pub(crate) fn add(&mut self, mut kernel: KernelProfile) {
        self.totals += kernel.totals;
        let Some(known) = self
            .kernels
            .iter_mut()
            .find(|known| known.symbol == kernel.symbol)
        else {
            return self.kernels.push(kernel);
        };
        kernel.launches += known.launches;
        kernel.add_lines(known.lines.drain(..));
        *known = kernel;
    }

    /// All of it as JSON, with a `version` first.
    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Document<'a> {
            version: u32,
            totals: Counts,
            kernels: Vec<Kernel<'a>>,
        }
        #[derive(Serialize)]
        struct Kernel<'a> {
            name: &'a str,
            symbol: &'a str,
            launches: u64,
            registers: Option<u32>,
            occupancy: Option<f64>,
            totals: Counts,
            lines: &'a [LineProfile],
        }
        let kernels = self.kernels.iter().map(|kernel| Kernel {
            name: &kernel.name,
            symbol: &kernel.symbol,
            launches: kernel.launches,
            registers: kernel.registers,
            occupancy: kernel.occupancy,
            totals: kernel.totals,
            lines: &kernel.lines,
        });
        miniserde::json::to_string(&Document {
            version: VERSION,
            totals: self.totals,
            kernels: kernels.collect(),
        }) + "\n"
    }
}
