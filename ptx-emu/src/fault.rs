//! What a kernel did wrong, and where.

use crate::snippet::{self, Mark};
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
    /// From 1, or 0 where the compiler knows none.
    pub column: u32,
    /// The function that holds the line, which may have been inlined.
    pub function: String,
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

/// The kind and message, the threads, the source where its files can be read, and the call stacks.
impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (headline, details) = self.message.split_once('\n').unwrap_or((&self.message, ""));
        write!(f, "{}: {headline}\n  at {}", self.kind, self.site)?;
        let role = match self.kind {
            FaultKind::Uninitialised => "loaded",
            _ => "the other",
        };
        if let Some(other) = &self.other {
            write!(f, "\n  {role} at {other}")?;
        }
        details
            .lines()
            .try_for_each(|line| write!(f, "\n  {line}"))?;
        if self.site.seed != 0 {
            write!(f, "\n  with seed {}", self.site.seed)?;
        }
        let sites = [
            (Some(&self.site), self.kind.to_string()),
            (self.other.as_ref(), role.into()),
        ];
        let sites = sites
            .iter()
            .filter_map(|(site, role)| Some(((*site)?, role)));
        let marks = Vec::from_iter(sites.clone().filter_map(|(site, role)| site.mark(role)));
        snippet::render(&marks)
            .lines()
            .try_for_each(|line| write!(f, "\n  {line}"))?;
        for (index, (site, role)) in sites
            .enumerate()
            .filter(|(_, (site, _))| site.source.len() > 1)
        {
            match index {
                0 => write!(f, "\n  call stack:"),
                _ => write!(f, "\n  call stack ({role}):"),
            }?;
            for (depth, line) in site.source.iter().enumerate() {
                write!(
                    f,
                    "\n    {depth}: `{}` at {line}:{}",
                    line.function, line.column
                )?;
            }
        }
        Ok(())
    }
}

impl Site {
    fn mark(&self, role: &str) -> Option<Mark<'_>> {
        let (
            SourceLine {
                file, line, column, ..
            },
            [x, y, z],
        ) = (self.source.first()?, self.thread);
        Some(Mark {
            file,
            line: *line,
            column: *column,
            label: format!("{role}, in thread ({x},{y},{z})"),
        })
    }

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
