//! Events, which order one stream after another and measure time.

use std::time::Duration;

use crate::device::Device;
use crate::error::{Error, Result};
use crate::stream::Marker;

/// A point in a stream: the end of the work that was queued before it.
#[doc(alias = "CudaEvent")]
pub struct Event {
    marker: Marker,
    device: Device,
    /// The capture in which it was recorded.
    capture: Option<u64>,
}

impl Device {
    /// An event at the end of this stream's work so far.
    pub fn record_event(&self) -> Result<Event> {
        self.record(true)
    }

    fn record(&self, is_timed: bool) -> Result<Event> {
        let state = self.context.lock();
        let capture = state.capture_of(&self.stream);
        Ok(Event {
            marker: self.stream.mark(is_timed && capture.is_none())?,
            device: self.clone(),
            capture: capture.map(|index| state.captures[index].id),
        })
    }

    /// Has this stream's later work wait for `event`, which may be of another device. If the event
    /// is part of a capture, so is this stream from now on.
    pub fn wait(&self, event: &Event) -> Result<()> {
        let mut state = self.context.lock();
        let own = state.capture_of(&self.stream);
        let theirs = state
            .captures
            .iter()
            .position(|c| Some(c.id) == event.capture);
        match (own, theirs) {
            (None, None) if event.capture.is_none() => {}
            (None, Some(capture)) => state.captures[capture].add_member(&self.stream)?,
            (Some(own), Some(theirs)) if own == theirs => {}
            _ => {
                let message =
                    "a stream and the event that it waits for must be of one capture, or of none";
                return Err(Error::Invalid(message.into()));
            }
        }
        self.stream.wait(&event.marker)
    }

    /// Has this stream's later work wait for `other`'s work so far.
    pub fn join(&self, other: &Device) -> Result<()> {
        self.wait(&other.record(false)?)
    }

    /// A new stream that waits for this one's work so far.
    pub fn fork(&self) -> Result<Device> {
        let stream = self.new_stream()?;
        stream.join(self)?;
        Ok(stream)
    }
}

impl Event {
    fn marker(&self) -> Result<&Marker> {
        let message = "an event of a capture only orders the graph's own work";
        match self.capture {
            Some(_) => Err(Error::Invalid(message.into())),
            None => Ok(&self.marker),
        }
    }

    /// Waits for it.
    pub fn synchronize(&self) -> Result<()> {
        self.marker()?.synchronize()
    }

    /// Whether it has been reached.
    pub fn is_complete(&self) -> Result<bool> {
        self.marker()?.is_complete()
    }

    /// Waits for both events, and gives the time from this to `end`, or zero if that came first.
    /// On the emulator it is the time that emulating took.
    #[doc(alias = "elapsed_ms")]
    pub fn elapsed(&self, end: &Event) -> Result<Duration> {
        if !self.device.shares_memory_with(&end.device) {
            return Err(Error::Invalid(
                "the two events are of different devices".into(),
            ));
        }
        self.synchronize()?;
        end.synchronize()?;
        self.marker.elapsed(&end.marker)
    }
}
