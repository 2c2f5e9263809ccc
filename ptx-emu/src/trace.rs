//! Lists the lines that one thread runs, and its accesses to memory.

use crate::error::Result;
use crate::fault::SourceLine;
use crate::machine::{Context, Span, WarpView};
use crate::observe::{Event, Observer};
use crate::options::ThreadId;
use crate::program::{Action, Reg, Space};
use crate::snippet::SourceFiles;
use std::sync::{Mutex, PoisonError};

pub struct Tracer<'a> {
    context: &'a Context<'a>,
    thread: ThreadId,
    /// Its warp in the present cluster, if it is there, and its lane.
    place: Option<(usize, usize)>,
    /// The line that was listed last.
    line: String,
    files: SourceFiles,
    text: &'a Mutex<String>,
}

impl<'a> Tracer<'a> {
    pub fn new(context: &'a Context, thread: ThreadId, text: &'a Mutex<String>) -> Self {
        Tracer {
            context,
            thread,
            place: None,
            line: String::new(),
            files: SourceFiles::default(),
            text,
        }
    }

    fn say(&self, text: &str) -> Result<()> {
        let line = format!("trace: {text}\n");
        self.context.budget.take(line.len(), "the trace")?;
        *self.text.lock().unwrap_or_else(PoisonError::into_inner) += &line;
        Ok(())
    }

    fn step(&mut self, view: &WarpView) -> Result<()> {
        let sources = &view.context.program.sources;
        let source = sources.lines(&[view.pc]).into_iter().next();
        let line = source.as_ref().map_or(
            format!("PTX line {}", sources.ptx_line(view.pc)),
            SourceLine::to_string,
        );
        if line == self.line {
            return Ok(());
        }
        let text = source.and_then(|source| {
            Some(
                self.files
                    .line(&source.file, source.line)?
                    .trim()
                    .replace(char::is_control, " "),
            )
        });
        self.say(&text.map_or(line.clone(), |text| format!("{line}: {text}")))?;
        self.line = line;
        Ok(())
    }

    fn access(
        &self,
        view: &WarpView,
        verb: &str,
        span: Span,
        values: &[Reg],
        element: usize,
        lane: usize,
    ) -> Result<()> {
        let is_argument = view
            .op()
            .action
            .access()
            .is_some_and(|access| access.space == Space::Param);
        if span.lanes >> lane & 1 == 0 || is_argument {
            return Ok(());
        }
        let value = |&reg| {
            format!(
                "{:#x}",
                view.get(reg)[lane] & u64::MAX >> (64 - 8 * element)
            )
        };
        let values = Vec::from_iter(values.iter().map(value)).join(", ");
        self.say(&format!(
            "  {verb} {values} ({} bytes) at {}",
            span.size,
            view.describe(span.place_of(lane), lane)
        ))
    }
}

impl Observer for Tracer<'_> {
    fn start(&mut self, cluster: u32) {
        let shape = &self.context.shape;
        let rank = (0..shape.ranks())
            .position(|rank| shape.block_id(cluster * shape.ranks() + rank) == self.thread.block);
        self.place = rank.and_then(|rank| {
            let thread = (0..shape.threads())
                .position(|thread| shape.thread_id(thread) == self.thread.thread)?;
            Some((rank * shape.warps() + thread / 32, thread % 32))
        });
    }

    fn wants_steps(&self, warp: usize) -> bool {
        self.place.is_some_and(|place| place.0 == warp)
    }

    #[inline(never)]
    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        let Some((_, lane)) = self.place.filter(|place| place.0 == view.warp.number) else {
            return Ok(());
        };
        match (event, &view.op().action) {
            (&Event::Step { present, .. }, _) if present >> lane & 1 == 1 => self.step(view),
            (
                &Event::Loaded {
                    span,
                    values,
                    element,
                },
                _,
            ) => self.access(view, "reads", span, values, element, lane),
            (
                &Event::Stored {
                    span,
                    values,
                    element,
                },
                _,
            ) => self.access(view, "writes", span, values, element, lane),
            (&Event::Access { span, .. }, Action::Atomic(op)) => self.access(
                view,
                "applies an atomic with",
                span,
                &op.values,
                op.access.element.into(),
                lane,
            ),
            (
                &Event::Copy {
                    lane: starter,
                    transfer,
                    ..
                },
                _,
            ) if starter == lane && !transfer.pieces.is_empty() => {
                let bytes: usize = transfer.pieces.iter().map(|piece| piece.len).sum();
                self.say(&format!(
                    "  starts a copy of {bytes} bytes to {}",
                    view.describe(transfer.pieces[0].to, lane)
                ))
            }
            _ => Ok(()),
        }
    }
}
