//! What a kernel did wrong, and where.

use std::fmt::{self, Display, Formatter};

/// Something that a kernel did wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The kind.
    pub kind: FaultKind,
    /// What happened, in words.
    pub message: String,
    /// Where it was noticed.
    pub site: Site,
    /// The earlier access of a race, the load of an uninitialised value, or where the rest of a
    /// divergent warp is.
    pub other: Option<Site>,
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// An access outside any allocation or variable.
    OutOfBounds,
    /// An address that is not a multiple of what the access needs.
    Misaligned,
    /// Shared or local memory that nothing wrote decides a branch, an address or a result.
    Uninitialised,
    /// Two accesses, one of them a write, that nothing orders.
    Race,
    /// Every thread waits.
    Deadlock,
    /// A barrier or collective that only some of its threads reach.
    Divergence,
    /// A Rust panic or a failed C++ `assert`.
    Panic,
    /// `trap` or `brkpt`.
    Trap,
    /// An operand that the instruction does not allow.
    Misuse,
}

/// A thread and a place in its code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Site {
    /// `%ctaid`.
    pub block: [u32; 3],
    /// `%tid`.
    pub thread: [u32; 3],
    /// The innermost line first, then its callers. Lines of `core`, the bindings and CUDA's headers
    /// are left out if there are others. Empty if the PTX has no `.loc`.
    pub source: Vec<SourceLine>,
    /// The line of the PTX, from 1.
    pub ptx_line: u32,
    /// The [seed](crate::Options::seed) of the schedule that led here.
    pub seed: u64,
}

/// A line of Rust or C++.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceLine {
    /// The path that the compiler recorded.
    pub file: String,
    /// From 1.
    pub line: u32,
}

impl Display for FaultKind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            FaultKind::OutOfBounds => "out of bounds",
            FaultKind::Misaligned => "misaligned",
            FaultKind::Uninitialised => "uninitialised",
            FaultKind::Race => "race",
            FaultKind::Deadlock => "deadlock",
            FaultKind::Divergence => "divergence",
            FaultKind::Panic => "panic",
            FaultKind::Trap => "trap",
            FaultKind::Misuse => "misuse",
        })
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (headline, details) = self.message.split_once('\n').unwrap_or((&self.message, ""));
        write!(f, "{}: {headline}\n  at {}", self.kind, self.site)?;
        if let Some(other) = &self.other {
            let role = match self.kind {
                FaultKind::Uninitialised => "loaded",
                _ => "the other",
            };
            write!(f, "\n  {role} at {other}")?;
        }
        details
            .lines()
            .try_for_each(|line| write!(f, "\n  {line}"))?;
        match self.site.seed {
            0 => Ok(()),
            seed => write!(f, "\n  with seed {seed}"),
        }
    }
}

impl Site {
    /// The place in the code, without the thread.
    pub(crate) fn place(&self) -> String {
        let lines: Vec<_> = self.source.iter().map(SourceLine::to_string).collect();
        match lines.is_empty() {
            true => format!("PTX line {}", self.ptx_line),
            false => format!("{} (PTX line {})", lines.join(", from "), self.ptx_line),
        }
    }
}

impl Display for Site {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ([bx, by, bz], [tx, ty, tz]) = (self.block, self.thread);
        let place = self.place();
        write!(
            f,
            "{place}, block ({bx},{by},{bz}), thread ({tx},{ty},{tz})"
        )
    }
}

impl Display for SourceLine {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
