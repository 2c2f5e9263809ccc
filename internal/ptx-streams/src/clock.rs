//! Vector clocks, which say what work is known to come before what.
//!
//! A stream's work is divided into epochs, and a new one starts at each event and each wait of the
//! host. Work is stamped with the epoch once it is queued, so an event covers all lower stamps.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Locks a mutex whose data stays whole if a thread panics.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How far one stream has got.
#[derive(Default)]
pub struct Progress {
    epoch: AtomicU64,
    /// The host has waited for every epoch below this.
    finished: AtomicU64,
}

impl Progress {
    /// The stamp for work that has just been queued.
    #[inline]
    pub fn epoch(&self) -> u64 {
        self.epoch.load(SeqCst)
    }

    pub fn has_finished(&self, epoch: u64) -> bool {
        epoch < self.finished.load(SeqCst)
    }
}

/// For each stream, the first epoch that is not covered.
#[derive(Clone, Default)]
pub struct Clock(Vec<(Arc<Progress>, u64)>);

impl Clock {
    pub fn covers(&self, stream: &Arc<Progress>, epoch: u64) -> bool {
        (self.0.iter()).any(|(other, end)| Arc::ptr_eq(other, stream) && epoch < *end)
    }

    pub fn includes(&self, other: &Clock) -> bool {
        (other.0.iter())
            .all(|(stream, end)| stream.has_finished(end - 1) || self.covers(stream, end - 1))
    }

    fn add(&mut self, stream: &Arc<Progress>, end: u64) {
        match self.0.iter_mut().find(|(own, _)| Arc::ptr_eq(own, stream)) {
            Some((_, own)) => *own = end.max(*own),
            None => self.0.push((stream.clone(), end)),
        }
    }

    /// Notes that the host has waited for all that this covers.
    pub fn finish(&self) {
        for (stream, end) in &self.0 {
            stream.finished.fetch_max(*end, SeqCst);
        }
    }
}

/// One stream's own progress, and what it has waited for.
#[derive(Default)]
pub struct Timeline {
    pub progress: Arc<Progress>,
    waited: Mutex<Clock>,
}

impl Timeline {
    /// Starts a new epoch, and gives the clock of an event that is recorded next.
    pub fn tick(&self) -> Clock {
        let mut clock = lock(&self.waited).clone();
        clock.add(&self.progress, self.progress.epoch.fetch_add(1, SeqCst) + 1);
        clock
    }

    /// Notes that the stream waits for an event.
    pub fn merge(&self, event: &Clock) {
        let mut waited = lock(&self.waited);
        (event.0.iter()).for_each(|(stream, end)| waited.add(stream, *end));
        (waited.0).retain(|(stream, end)| !stream.has_finished(end - 1));
    }

    /// Forgets each wait since `clock` was taken.
    pub fn rewind(&self, clock: Clock) {
        *lock(&self.waited) = clock;
    }

    /// Whether work that is queued here now runs after that epoch of `stream`.
    pub fn is_after(&self, stream: &Arc<Progress>, epoch: u64) -> bool {
        Arc::ptr_eq(&self.progress, stream)
            || stream.has_finished(epoch)
            || lock(&self.waited).covers(stream, epoch)
    }
}
