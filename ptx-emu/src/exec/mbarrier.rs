//! mbarriers: phases, arrivals and transaction counts.

use super::copy::in_rank;
use super::deadlock::describe_mbarrier;
use super::turn::Turn;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::lanes::{first_lane, groups, lanes};
use crate::machine::{ClusterState, Mbarrier, Need, Place, Signal, Span};
use crate::memory::Memory;
use crate::observe::Event;
use crate::program::{MbarrierOp, Pointer, Reg, Space};
use crate::race::{AccessKind, Scope, Stream};

/// Counts of arrivals and of bytes have 20 bits.
const COUNT_LIMIT: u32 = 1 << 20;
/// In `.layout::v1`, counts of arrivals have 9.
const SHORT_COUNT_LIMIT: u32 = 1 << 9;
/// Beyond this many copies in flight, the oldest lands.
const QUEUE_LIMIT: usize = 1 << 14;

impl ClusterState {
    fn mbarrier(&mut self, address: u32) -> &mut Mbarrier {
        self.mbarriers
            .get_mut(&address)
            .expect("checked before use")
    }

    /// Lands the oldest thing in flight to an mbarrier, and says whether there was one.
    pub fn land_signal(&mut self, memory: &Memory, address: u32) -> bool {
        let Some(signal) = self.mbarrier(address).queue.pop_front() else {
            return false;
        };
        let (bytes, arrivals) = match signal {
            Signal::Bytes(transfer, bytes) => {
                let is_invalid = self.land(memory, transfer);
                self.mbarrier(address).is_reported |= is_invalid;
                (bytes, 0)
            }
            Signal::Arrival { warp, lane, time } => {
                self.land_group(memory, warp, lane, Stream::CP_ASYNC, time);
                (0, 1)
            }
        };
        let mbarrier = self.mbarrier(address);
        mbarrier.bytes -= i64::from(bytes);
        mbarrier.pending = mbarrier.pending.saturating_sub(arrivals);
        mbarrier.progress.signals += 1;
        mbarrier.complete_phase();
        self.progressed = true;
        true
    }

    /// Lands what the present phase needs, if nothing else stands in its way.
    fn land_phase(&mut self, memory: &Memory, address: u32) {
        let mbarrier = self.mbarrier(address);
        let arrivals = mbarrier
            .queue
            .iter()
            .filter(|signal| matches!(signal, Signal::Arrival { .. }));
        if mbarrier.pending as usize <= arrivals.count() {
            let phase = mbarrier.phase;
            while self.mbarrier(address).phase == phase && self.land_signal(memory, address) {}
        }
    }
}

impl Turn<'_, '_> {
    /// The shared address of an initialised mbarrier that `mask`'s lanes are about to use.
    pub fn find_mbarrier(
        &mut self,
        space: Space,
        address: u64,
        mask: u32,
        is_tracked: bool,
    ) -> Result<u32> {
        let address =
            self.view()
                .locate_shared(space, address, Need::write(8, 8), first_lane(mask))?;
        let (place, is_valid) = (
            Place::Shared(address),
            self.cluster
                .mbarriers
                .get(&address)
                .is_some_and(|found| found.is_valid),
        );
        if is_tracked || !is_valid {
            let (span, kind) = (
                Span::common(place, mask, 8),
                AccessKind::StrongRead(Scope::Grid),
            );
            self.notify(Event::Access {
                span,
                kind,
                stored: &[],
            })?;
        }
        if !is_valid {
            let message = format!("there is no mbarrier at {}", self.context.describe(place));
            return Err(self.fault(FaultKind::Uninitialised, first_lane(mask), message));
        }
        Ok(address)
    }

    /// Fails unless the mbarrier at `address` can hold the report of `what`.
    pub fn require_report(&self, address: u32, what: &str, lane: usize) -> Result<()> {
        if self.cluster.mbarriers[&address].has_report {
            return Ok(());
        }
        let place = self.context.describe(Place::Shared(address));
        let message =
            format!("{what} needs an mbarrier with .layout::v1, and there is none at {place}");
        Err(self.fault(FaultKind::Misuse, lane, message))
    }

    pub fn multicast_mbarrier(
        &mut self,
        kind: MbarrierOp,
        at: Pointer,
        operand: Reg,
        blocks: Reg,
        mask: u32,
    ) -> Result<()> {
        for lane in lanes(mask) {
            let (address, operand) = (self.cluster_address(at, lane), self.get(operand)[lane]);
            let ranks = lanes(self.multicast_blocks(Some(blocks), lane)?.unwrap_or(0));
            let calls = ranks.map(|rank| (1 << lane, (in_rank(address, rank).into(), operand)));
            self.use_mbarriers(kind, Space::Cluster, None, calls)?;
        }
        Ok(())
    }

    /// Queues `signal`, which stands for `lane`'s copies in `stream` up to `time`.
    pub fn signal(
        &mut self,
        address: u32,
        signal: Signal,
        lane: usize,
        stream: Stream,
        time: u32,
    ) -> Result<()> {
        let queue = &mut self.cluster.mbarrier(address).queue;
        queue.push_back(signal);
        if queue.len() > QUEUE_LIMIT {
            self.cluster.land_signal(self.context.memory, address);
        }
        self.acted();
        self.notify(Event::MbarrierSignal {
            address,
            lane,
            stream,
            time,
        })
    }

    pub fn mbarrier(
        &mut self,
        kind: MbarrierOp,
        at: Pointer,
        operand: Reg,
        result: Option<Reg>,
        mask: u32,
    ) -> Result<()> {
        let (space, addresses, operands) = (at.space, *self.get(at.address), *self.get(operand));
        let calls = groups(mask, |lane| (addresses[lane], operands[lane]));
        self.use_mbarriers(kind, space, result, calls)
    }

    /// Each call has some lanes, with their address and their operand.
    fn use_mbarriers(
        &mut self,
        kind: MbarrierOp,
        space: Space,
        result: Option<Reg>,
        calls: impl Iterator<Item = (u32, (u64, u64))>,
    ) -> Result<()> {
        for (group, (address, operand)) in calls {
            let (first, count) = (first_lane(group), operand as u32);
            let least = matches!(
                kind,
                MbarrierOp::Init { .. } | MbarrierOp::Arrive { expects: false, .. }
            )
            .into();
            let limit = match kind {
                MbarrierOp::Init { has_report: true } => SHORT_COUNT_LIMIT,
                _ => COUNT_LIMIT,
            };
            let has_count = !matches!(kind, MbarrierOp::Test { .. } | MbarrierOp::WasReported);
            if has_count && !(least..limit).contains(&count) {
                let message = format!(
                    "an mbarrier is given the count {count}, which must be from {least} to 2^{} - 1",
                    limit.ilog2()
                );
                return Err(self.fault(FaultKind::Misuse, first, message));
            }
            if let MbarrierOp::Init { has_report } = kind {
                self.initialise_mbarrier(space, address, count, has_report, group)?;
                continue;
            }
            // No one learns of these accesses, so recording them would only bring false reports.
            let is_silent = matches!(
                kind,
                MbarrierOp::Arrive { release: false, .. }
                    | MbarrierOp::ExpectBytes
                    | MbarrierOp::CompleteBytes
                    | MbarrierOp::WasReported
            );
            let address = self.find_mbarrier(space, address, group, !is_silent)?;
            let total = i64::from(count) * i64::from(group.count_ones());
            match kind {
                MbarrierOp::HasLayout { .. } | MbarrierOp::WasReported => {
                    let mbarrier = self.cluster.mbarrier(address);
                    let answer = match kind {
                        MbarrierOp::HasLayout { has_report } => has_report == mbarrier.has_report,
                        _ => mbarrier.was_reported,
                    };
                    (result.into_iter()).for_each(|reg| self.set(reg, group, &[answer.into(); 32]));
                    continue;
                }
                MbarrierOp::Test {
                    parity,
                    conditional,
                    acquire,
                } => {
                    let state = if parity { operand } else { operand >> 32 };
                    let is_complete =
                        self.test_mbarrier(address, state as u32, conditional, acquire, group)?;
                    result
                        .into_iter()
                        .for_each(|reg| self.set(reg, group, &[is_complete.into(); 32]));
                    continue;
                }
                MbarrierOp::Init { .. } | MbarrierOp::Invalidate => {
                    let span = Span::common(Place::Shared(address), group, 8);
                    self.notify(Event::Access {
                        span,
                        kind: AccessKind::Write,
                        stored: &[],
                    })?;
                    self.cluster.mbarrier(address).is_valid = false;
                }
                MbarrierOp::ExpectBytes | MbarrierOp::CompleteBytes => {
                    let mbarrier = self.cluster.mbarrier(address);
                    mbarrier.bytes += if let MbarrierOp::ExpectBytes = kind {
                        total
                    } else {
                        -total
                    };
                    mbarrier.complete_phase();
                }
                MbarrierOp::Arrive {
                    drops,
                    expects,
                    may_complete,
                    release,
                } => {
                    let mbarrier = self.cluster.mbarrier(address);
                    mbarrier.progress.arrivals += 1;
                    let completed = mbarrier.completed;
                    self.notify(Event::MbarrierArrive {
                        address,
                        lanes: group,
                        release,
                        completed,
                    })?;
                    let (count, bytes) = if expects { (1, count) } else { (count, 0) };
                    for lane in lanes(group) {
                        let state =
                            self.arrive(address, count, bytes, drops, may_complete, lane)?;
                        result
                            .into_iter()
                            .for_each(|reg| self.set_lane(reg, lane, state));
                    }
                }
                MbarrierOp::ArriveAfterCopies { increments } => {
                    let (warp, time) = (self.warp.number, self.cluster.sequence);
                    for lane in lanes(group) {
                        self.cluster.mbarrier(address).pending += u32::from(increments);
                        self.signal(
                            address,
                            Signal::Arrival { warp, lane, time },
                            lane,
                            Stream::CP_ASYNC,
                            time,
                        )?;
                    }
                }
            }
            self.acted();
        }
        Ok(())
    }

    fn initialise_mbarrier(
        &mut self,
        space: Space,
        address: u64,
        count: u32,
        has_report: bool,
        mask: u32,
    ) -> Result<()> {
        let address =
            self.view()
                .locate_shared(space, address, Need::write(8, 8), first_lane(mask))?;
        self.fill(
            Place::Shared(address),
            first_lane(mask),
            &u64::from(count).to_le_bytes(),
        )?;
        let mbarriers = &mut self.cluster.mbarriers;
        let unused = Stream::mbarrier(mbarriers.len());
        let old = mbarriers
            .remove(&address)
            .map(|old| (old.stream, old.queue, old.progress));
        let (stream, queue, progress) =
            old.unwrap_or((unused, Default::default(), Default::default()));
        let fresh = Mbarrier {
            is_valid: true,
            stream,
            phase: 0,
            conditional_phase: 0,
            has_report,
            is_reported: false,
            was_reported: false,
            expected: count,
            pending: count,
            bytes: 0,
            progress,
            completed: progress,
            queue,
        };
        mbarriers.insert(address, fresh);
        self.notify(Event::MbarrierInit { address, progress })
    }

    /// Returns the state: the phase, above the pending count before the arrival.
    fn arrive(
        &mut self,
        address: u32,
        count: u32,
        bytes: u32,
        drops: bool,
        may_complete: bool,
        lane: usize,
    ) -> Result<u64> {
        if self.cluster.mbarrier(address).pending < count {
            self.cluster.land_phase(self.context.memory, address);
        }
        let mbarrier = self.cluster.mbarrier(address);
        let Mbarrier { phase, pending, .. } = *mbarrier;
        if pending < count || pending == count && !may_complete && mbarrier.bytes == 0 {
            let what = if pending < count {
                "too many"
            } else {
                "enough to complete it, despite .noComplete"
            };
            let message = format!(
                "{count} arrivals are {what}: {}",
                describe_mbarrier(self.view(), address)
            );
            return Err(self.fault(FaultKind::Misuse, lane, message));
        }
        mbarrier.expected = mbarrier
            .expected
            .saturating_sub(if drops { count } else { 0 });
        mbarrier.bytes += i64::from(bytes);
        mbarrier.pending -= count;
        mbarrier.complete_phase();
        Ok(u64::from(phase) << 32 | u64::from(pending))
    }

    /// Copies land only after a test has failed for want of them, so that a lone test shows.
    fn test_mbarrier(
        &mut self,
        address: u32,
        phase: u32,
        conditional: bool,
        acquire: bool,
        mask: u32,
    ) -> Result<bool> {
        let Mbarrier {
            phase: primary,
            conditional_phase,
            completed,
            ..
        } = *self.cluster.mbarrier(address);
        let present = if conditional {
            conditional_phase
        } else {
            primary
        };
        let is_complete = (present ^ phase) & 1 == 1;
        if is_complete {
            self.notify(Event::MbarrierPassed {
                address,
                lanes: mask,
                acquire,
                completed,
            })?;
        } else {
            self.poll(Place::Shared(address), &[]);
            self.cluster.land_phase(self.context.memory, address);
        }
        Ok(is_complete)
    }
}
