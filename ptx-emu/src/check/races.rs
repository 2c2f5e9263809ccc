//! Takes each access to the race detector, and finds missing proxy fences.

use super::global_shadow::{GlobalShadow, PAGE_BYTES};
use super::ordering::{Ordering, Releases};
use super::tensor_races::TensorRaces;
use crate::error::{Error, Result};
use crate::fault::{FaultKind, Site};
use crate::lanes::{first_lane, lanes};
use crate::machine::{Context, Piece, Place, Signal, Span, Transfer, WarpView, split_shared};
use crate::memory::slot_of;
use crate::observe::{Event, Observer, TensorEvent};
use crate::program::Action;
use crate::race::{
    AccessKind, Accessor, Agent, Conflict, Entry, LINE_BYTES, Line, Proxy, Record, Scope, Stream,
};
use std::sync::{Arc, Mutex};

const PURPOSE: &str = "finding races";

/// The histories of all the memory that a cluster can reach.
struct Shadows<'a> {
    /// By rank.
    shared: Vec<Vec<Line>>,
    global: &'a GlobalShadow,
}

impl Shadows<'_> {
    /// Visits the lines that hold `len` bytes, each with the offset in it of `place`, which may be
    /// negative. Local and read-only memory have none.
    #[inline]
    fn visit(
        &mut self,
        context: &Context,
        place: Place,
        len: usize,
        writes: bool,
        mut visit: impl FnMut(&mut Line, isize) -> Result<()>,
    ) -> Result<()> {
        let mut grown = 0;
        let mut each = |line: &mut Line, index: usize, start: usize, grown: &mut usize| {
            let before = line.footprint();
            visit(line, start as isize - (index * LINE_BYTES) as isize)?;
            *grown += line.footprint() - before;
            Ok::<_, Box<Error>>(())
        };
        let lines = |start: usize| start / LINE_BYTES..(start + len).div_ceil(LINE_BYTES);
        match place {
            Place::Local(_) => {}
            Place::Shared(address) => {
                let (rank, start) = split_shared(address);
                for index in lines(start) {
                    each(&mut self.shared[rank][index], index, start, &mut grown)?;
                }
            }
            Place::Global(address) => {
                let Some((allocation, start)) = context
                    .memory
                    .find(address, len)
                    .filter(|it| !it.0.is_read_only())
                else {
                    return Ok(());
                };
                let mut left = lines(start);
                while !left.is_empty() {
                    let number = left.start * LINE_BYTES / PAGE_BYTES;
                    let mut guard = self.global.lock(slot_of(address), allocation, number);
                    let lines = &mut self
                        .global
                        .prepare(&mut guard, allocation, number, writes, &mut grown)
                        .lines;
                    let first = left.start % lines.len();
                    for (line, index) in lines[first..].iter_mut().zip(&mut left) {
                        each(line, index, start, &mut grown)?;
                    }
                }
            }
        }
        if grown == 0 {
            Ok(())
        } else {
            context.budget.take(grown, PURPOSE)
        }
    }
}

pub struct Races<'a> {
    ordering: Ordering,
    shadows: Shadows<'a>,
    tensor: TensorRaces,
}

impl<'a> Races<'a> {
    pub fn new(
        context: &Context,
        global: &'a GlobalShadow,
        releases: Arc<Mutex<Releases>>,
    ) -> Result<Self> {
        let (ranks, lines) = (
            context.shape.ranks() as usize,
            context.shared_extent().div_ceil(LINE_BYTES),
        );
        context
            .budget
            .take(ranks * lines * size_of::<Line>(), PURPOSE)?;
        let shared = (0..ranks)
            .map(|_| (0..lines).map(|_| Line::Empty).collect())
            .collect();
        Ok(Races {
            ordering: Ordering::new(context, releases),
            shadows: Shadows { shared, global },
            tensor: TensorRaces::default(),
        })
    }

    /// Checks an access against what the span's lanes know, and records it as `agent`'s at `time`.
    #[inline]
    fn track(
        &mut self,
        view: &WarpView,
        (agent, time): (Agent, u32),
        span: Span,
        kind: AccessKind,
        stored: &[u8],
    ) -> Result<()> {
        let views = &self.ordering.warps[view.warp.number];
        let mut track = |span: Span, known, stored: &[u8]| {
            let record = Record {
                block: views.block,
                time,
                lanes: span.lanes,
                pc: view.pc,
                agent,
                kind,
            };
            let (program, is_global) =
                (view.context.program, matches!(span.place, Place::Global(_)));
            let accessor = Accessor {
                views,
                known,
                ranks: view.cluster.blocks.len() as u32,
                clusters_are_independent: is_global
                    && !(program.releases_to_grid && program.blocks_interact),
                atomics_are_blind: is_global && !program.blocks_interact,
            };
            let len = span.len();
            self.shadows.visit(
                view.context,
                span.place,
                len,
                kind.writes(),
                |line, start| {
                    let is_unchanged = |bytes: u128| {
                        let offsets = (0..LINE_BYTES as isize).filter(|at| bytes >> at & 1 == 1);
                        offsets.map(|at| (at - start) as usize).all(|at| {
                            let mut old = [0];
                            view.cluster
                                .read(view.context.memory, span.place.after(at), &mut old);
                            stored.get(at) == Some(&old[0])
                        })
                    };
                    let outcome = line.access(
                        Entry::new(record, start, len, span.stride),
                        &accessor,
                        &is_unchanged,
                    );
                    outcome.map_err(|conflict| {
                        let place = span
                            .place
                            .after((conflict.offset as isize - start) as usize);
                        race(view, &record, &conflict, place)
                    })
                },
            )
        };
        for (group, own) in &views.groups {
            match group & span.lanes {
                0 => {}
                part if part == span.lanes || span.stride == 0 => track(
                    Span {
                        lanes: part,
                        ..span
                    },
                    &own.known,
                    stored,
                )?,
                part => lanes(part).try_for_each(|lane| {
                    let stored = stored.get((lane - first_lane(span.lanes)) * span.stride..);
                    track(
                        Span::common(span.place_of(lane), 1 << lane, span.size),
                        &own.known,
                        stored.unwrap_or_default(),
                    )
                })?,
            }
        }
        Ok(())
    }

    /// Fails if `span`, which `reader` is about to read through the async proxy, holds a store by the
    /// generic proxy, and the reading lane does not know of a proxy fence after that store.
    fn require_proxy_fence(&mut self, view: &WarpView, reader: &str, span: Span) -> Result<()> {
        let lane = first_lane(span.lanes);
        let known = &self.ordering.warps[view.warp.number].of(lane).known;
        let proxy = if let Place::Global(_) = span.place {
            Proxy::Global
        } else {
            Proxy::Shared
        };
        self.shadows.visit(view.context, span.place, span.size, false, |line, start| {
            let is_generic = |store: &&Entry| matches!(store.record.agent.stream(), Stream::THREADS | Stream::CP_ASYNC);
            for store in line.writes().iter().filter(is_generic) {
                let (record, overlap) = (store.record, store.bytes & Entry::new(store.record, start, span.size, 0).bytes);
                if overlap == 0 {
                    continue;
                }
                let fenced = known.lanes_fenced(proxy, record.block, record.agent, record.time);
                let mut parts = store.parts(if record.lanes & !fenced == 0 { 0 } else { overlap });
                if let Some((lanes, bytes)) = parts.find(|part| part.0 & fenced == 0) {
                    let place = view.context.describe(span.place.after((bytes.trailing_zeros() as isize - start) as usize));
                    let message = format!("{reader} reads {place}, and no fence.proxy.async follows the store to it and precedes this");
                    return Err(view.fault_with(FaultKind::Race, lane, message, site_of(view, &Record { lanes, ..record })));
                }
            }
            Ok(())
        })
    }

    /// The texture cache does not follow writes within a launch, so no order makes such a fetch right.
    fn refuse_written_texels(&mut self, view: &WarpView, span: Span) -> Result<()> {
        let check = |line: &mut Line, start| {
            let meets =
                |it: &&Entry| it.bytes & Entry::new(it.record, start, span.size, 0).bytes != 0;
            let Some(store) = line.writes().iter().find(meets) else {
                return Ok(());
            };
            let place = view.context.describe(span.place);
            let message = format!(
                "a texture fetch reads {place}, which this launch has written, and may give the old value"
            );
            let (lane, site) = (first_lane(span.lanes), site_of(view, &store.record));
            Err(view.fault_with(FaultKind::Race, lane, message, site))
        };
        (self.shadows).visit(view.context, span.place, span.size, false, check)
    }

    /// A copy is checked when it starts, and counts as going on until a thread has learnt of its end.
    fn copy(
        &mut self,
        view: &WarpView,
        lane: usize,
        transfer: &Transfer,
        [reads, writes]: [Stream; 2],
        time: u32,
    ) -> Result<()> {
        let by = |stream| (Agent::new(stream, view.warp.index), time);
        let strong = transfer.scope.or(transfer.reduction.map(|_| Scope::Grid));
        // Other GPUs use an endpoint's memory too, and nothing is known of them.
        let is_tracked = |place: &Place| !(transfer.is_fabric && matches!(place, Place::Global(_)));
        for &Piece { from, to, len } in &transfer.pieces {
            // Of a load, only the reads are strong, and of any other copy the writes.
            let is_load = from.is_none_or(|from| matches!(from, Place::Global(_)));
            if let Some(from) = from.filter(is_tracked) {
                let source = Span::common(from, 1 << lane, if transfer.packs { 16 } else { len });
                let scope = transfer.scope.filter(|_| is_load);
                let kind = scope.map_or(AccessKind::Read, AccessKind::StrongRead);
                self.track(view, by(reads), source, kind, &[])?;
                if reads != Stream::CP_ASYNC && scope.is_none() {
                    self.require_proxy_fence(view, "a bulk copy", source)?;
                }
            }
            if is_tracked(&to) {
                let scope = strong.filter(|_| !is_load || transfer.reduction.is_some());
                let kind = scope.map_or(AccessKind::Write, AccessKind::StrongWrite);
                self.track(
                    view,
                    by(writes),
                    Span::common(to, 1 << lane, len),
                    kind,
                    &[],
                )?;
            }
        }
        Ok(())
    }

    /// Records that the tensor cores read `chunks` for `reader`, an instruction of `lane`.
    fn read_chunks(
        &mut self,
        view: &WarpView,
        (reader, lane): (&str, usize),
        by: (Agent, u32),
        chunks: &[Place],
    ) -> Result<()> {
        let mut chunks = chunks.to_vec();
        chunks.sort_unstable_by_key(|chunk| chunk.generic());
        chunks.dedup();
        for run in chunks.chunk_by(|a, &b| a.after(16) == b) {
            let span = Span::common(run[0], 1 << lane, 16 * run.len());
            self.track(view, by, span, AccessKind::Read, &[])?;
            self.require_proxy_fence(view, reader, span)?;
        }
        Ok(())
    }
}

impl Observer for Races<'_> {
    fn start(&mut self, cluster: u32) {
        self.ordering.start(cluster);
        self.tensor = TensorRaces::default();
        self.shadows
            .shared
            .iter_mut()
            .flatten()
            .for_each(Line::clear);
    }

    #[inline]
    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        self.ordering.observe(view, event);
        match *event {
            Event::Access {
                span:
                    Span {
                        place: Place::Local(_),
                        ..
                    },
                ..
            } => Ok(()),
            Event::Access { span, kind, stored } => {
                let views = &mut self.ordering.warps[view.warp.number];
                views.readers |= if kind == AccessKind::Read {
                    span.lanes
                } else {
                    0
                };
                let by = (Agent::new(Stream::THREADS, views.warp), views.now);
                self.track(view, by, span, kind, stored)?;
                match view.op().action {
                    Action::TextureFetch(_) => self.refuse_written_texels(view, span),
                    _ => Ok(()),
                }
            }
            Event::Copy {
                lane,
                transfer,
                reads,
                writes,
                time,
            } => self.copy(view, lane, transfer, [reads, writes], time),
            Event::Wgmma { group, chunks, .. } => self.read_chunks(
                view,
                ("a wgmma", 0),
                (Agent::new(Stream::WGMMA, view.warp.index & !3), group),
                chunks,
            ),
            Event::Tensor(ref event) => {
                if let TensorEvent::Started {
                    name,
                    lane,
                    time,
                    chunks,
                    chunks_of_a,
                    ..
                } = *event
                {
                    let by = |stream| (Agent::new(stream, view.warp.index), time);
                    let mut others = chunks.to_vec();
                    others.retain(|chunk| !chunks_of_a.contains(chunk));
                    self.read_chunks(view, (name, lane), by(Stream::TCGEN05_A), chunks_of_a)?;
                    self.read_chunks(view, (name, lane), by(Stream::TCGEN05), &others)?;
                }
                self.tensor.observe(view, &self.ordering.warps, event)
            }
            Event::Exit { lanes } if view.cluster.blocks[view.warp.rank].live_warps == 0 => {
                refuse_unread_copies(view, first_lane(lanes))
            }
            _ => Ok(()),
        }
    }
}

/// Fails if a copy has yet to read the shared memory of this block, whose last lane exits.
fn refuse_unread_copies(view: &WarpView, lane: usize) -> Result<()> {
    let queues = view.cluster.queues.iter().flatten();
    let grouped = queues
        .flat_map(|[_, bulk]| &bulk.copies)
        .map(|copy| &copy.1);
    let signals = view
        .cluster
        .mbarriers
        .values()
        .flat_map(|mbarrier| &mbarrier.queue);
    let signalling = signals.filter_map(|signal| match signal {
        Signal::Bytes(transfer, _) => Some(transfer),
        Signal::Arrival { .. } => None,
    });
    let is_ours = |piece: &Piece| matches!(piece.from, Some(Place::Shared(at)) if split_shared(at).0 == view.warp.rank);
    let mut unread = grouped
        .chain(signalling)
        .filter(|transfer| transfer.data.is_none());
    let Some(transfer) = unread.find(|transfer| transfer.pieces.iter().any(is_ours)) else {
        return Ok(());
    };
    let (block, thread, pc) = transfer.origin;
    let message = "the block exits while a bulk copy that reads its shared memory is in flight";
    Err(view.fault_with(
        FaultKind::Race,
        lane,
        message,
        view.context.site(block, thread, &[pc]),
    ))
}

fn site_of(view: &WarpView, record: &Record) -> Site {
    let thread = record.agent.warp() * 32 + first_lane(record.lanes);
    view.context.site(record.block, thread as u32, &[record.pc])
}

fn describe_access(record: &Record) -> String {
    let access = match record.kind {
        AccessKind::Read => "read",
        AccessKind::Write => "write",
        AccessKind::StrongRead(_) => "atomic read",
        AccessKind::StrongWrite(_) | AccessKind::CompareAndSwap(_) => "atomic write",
    };
    match record.agent.stream() {
        Stream::THREADS => access.into(),
        Stream::WGMMA => format!("{access} by a wgmma"),
        Stream::TCGEN05 | Stream::TCGEN05_A => format!("{access} by the tensor cores"),
        _ => format!("{access} by an asynchronous copy"),
    }
}

#[cold]
fn race(view: &WarpView, new: &Record, conflict: &Conflict, place: Place) -> Box<Error> {
    let Conflict { earlier, lane, .. } = conflict;
    let state = match earlier.agent.stream() {
        Stream::THREADS => "",
        _ => ", which may still be in flight",
    };
    let (new, old, place) = (
        describe_access(new),
        describe_access(earlier),
        view.context.describe(place),
    );
    let message = format!("nothing orders this {new} after an earlier {old}{state}, at {place}");
    view.fault_with(FaultKind::Race, *lane, message, site_of(view, earlier))
}
