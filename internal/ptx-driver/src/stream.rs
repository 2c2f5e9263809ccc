//! Streams, events, and the capture of their work into a graph.

use std::time::Instant;

use ptx_streams::{Clock, Timeline};

use crate::error::{Code, Result};
use crate::graph::Graph;
use crate::handle::{Handle, Table};
use crate::work::Work;

/// CUDA's names for the default stream, beside null.
const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);

#[derive(Default)]
pub struct Stream {
    timeline: Timeline,
    /// Whether it runs beside the default stream, and not in turn with it.
    pub is_independent: bool,
    pub priority: i32,
    capturing: Option<Place>,
}

/// A point of a capture: the stream that began it, and the nodes that the next one follows.
#[derive(Clone)]
struct Place {
    origin: Handle,
    after: Vec<Handle>,
}

struct Capture {
    graph: Graph,
    is_spoiled: bool,
}

#[derive(Default)]
pub struct Event {
    pub is_timed: bool,
    recorded: Option<(Clock, Instant)>,
    captured: Option<Place>,
}

#[derive(Default)]
pub struct Streams {
    pub streams: Table<Stream>,
    pub events: Table<Event>,
    /// Under the stream that began each.
    captures: Table<Capture>,
    /// What destroyed streams had queued.
    destroyed: Timeline,
}

impl Streams {
    /// The stream's own handle. The default streams are made when first named.
    pub fn resolve(&mut self, stream: Handle) -> Result<Handle> {
        thread_local!(static OWN: Handle = Handle::new());
        let stream = match stream {
            Handle::NULL | LEGACY => LEGACY,
            PER_THREAD => OWN.with(|own| *own),
            other => return self.streams.get(other).map(|_| other),
        };
        self.streams.0.entry(stream).or_default();
        Ok(stream)
    }

    pub fn add(&mut self, is_independent: bool, priority: i32) -> Handle {
        self.streams.add(Stream {
            is_independent,
            priority,
            ..Stream::default()
        })
    }

    pub fn destroy(&mut self, stream: Handle) -> Result {
        Code::InvalidHandle.unless(stream > PER_THREAD)?;
        let Stream {
            timeline,
            is_independent,
            ..
        } = self.streams.remove(stream)?;
        self.destroyed.merge(&timeline.tick());
        if !is_independent {
            let legacy = self.resolve(LEGACY)?;
            self.streams.get(legacy)?.timeline.merge(&timeline.tick());
        }
        Ok(())
    }

    /// The timeline on which the next work of a stream runs, after what CUDA has it wait for: the
    /// default stream takes turns with every stream that is not independent.
    pub fn timeline(&mut self, stream: Handle) -> Result<&Timeline> {
        let stream = self.resolve(stream)?;
        let is_partner = |&(&other, it): &(&Handle, &Stream)| {
            !it.is_independent && (other == LEGACY) != (stream == LEGACY)
        };
        let captures = self.streams.0.iter().filter(is_partner);
        if let Some(place) = captures.filter_map(|(_, it)| it.capturing.clone()).next() {
            return Err(self.spoil(place.origin, Code::CaptureImplicit).into());
        }
        if let Some(place) = self.streams.get(stream)?.capturing.clone() {
            return Err(self.spoil(place.origin, Code::CaptureUnsupported).into());
        }
        let own = self.streams.get(stream)?;
        for (_, other) in self
            .streams
            .0
            .iter()
            .filter(is_partner)
            .filter(|_| !own.is_independent)
        {
            own.timeline.merge(&other.timeline.tick());
        }
        Ok(&own.timeline)
    }

    fn spoil(&mut self, origin: Handle, code: Code) -> Code {
        (self.captures.get_mut(origin).into_iter()).for_each(|capture| capture.is_spoiled = true);
        code
    }

    pub fn synchronize(&mut self, stream: Handle) -> Result {
        self.timeline(stream)
            .map(|timeline| timeline.tick().finish())
    }

    pub fn synchronize_all(&mut self) -> Result {
        if let Some(&origin) = self.captures.0.keys().next() {
            return Err(self.spoil(origin, Code::CaptureUnsupported).into());
        }
        self.destroyed.tick().finish();
        (self.streams.0.values()).for_each(|stream| stream.timeline.tick().finish());
        Ok(())
    }

    /// Adds `work` to the stream's capture, or gives it back if there is none.
    pub fn capture(&mut self, stream: Handle, work: Work) -> Result<Option<Work>> {
        let stream = self.resolve(stream)?;
        let Some(place) = &mut self.streams.get_mut(stream)?.capturing else {
            return Ok(Some(work));
        };
        let capture = self.captures.get_mut(place.origin)?;
        Code::CaptureInvalidated.unless(!capture.is_spoiled)?;
        place.after = vec![capture.graph.add(work, &place.after)?];
        Ok(None)
    }

    /// If the stream is capturing, whether an error has spoiled that.
    pub fn capture_status(&mut self, stream: Handle) -> Result<Option<bool>> {
        let stream = self.resolve(stream)?;
        let place = self.streams.get(stream)?.capturing.as_ref();
        (place.map(|place| Ok(self.captures.get(place.origin)?.is_spoiled))).transpose()
    }

    pub fn begin_capture(&mut self, stream: Handle) -> Result {
        let origin = self.resolve(stream)?;
        Code::CaptureUnsupported.unless(origin != LEGACY)?;
        let capturing = &mut self.streams.get_mut(origin)?.capturing;
        Code::IllegalState.unless(capturing.is_none())?;
        *capturing = Some(Place {
            origin,
            after: Vec::new(),
        });
        let (graph, is_spoiled) = (Graph::default(), false);
        self.captures
            .0
            .insert(origin, Capture { graph, is_spoiled });
        Ok(())
    }

    pub fn end_capture(&mut self, stream: Handle) -> Result<Graph> {
        let origin = self.resolve(stream)?;
        let end = self
            .streams
            .get(origin)?
            .capturing
            .clone()
            .ok_or(Code::IllegalState)?;
        Code::CaptureUnmatched.unless(end.origin == origin)?;
        let Capture { graph, is_spoiled } = self.captures.remove(origin)?;
        let mut is_joined = true;
        for stream in self.streams.0.values_mut() {
            if let Some(place) = stream.capturing.take_if(|place| place.origin == origin) {
                is_joined &= place
                    .after
                    .iter()
                    .all(|&node| graph.leads_to(node, &end.after));
            }
        }
        for event in self.events.0.values_mut() {
            event.captured.take_if(|place| place.origin == origin);
        }
        Code::CaptureInvalidated.unless(!is_spoiled)?;
        Code::CaptureUnjoined.unless(is_joined).map(|()| graph)
    }

    pub fn record(&mut self, event: Handle, stream: Handle) -> Result {
        let stream = self.resolve(stream)?;
        let captured = self.streams.get(stream)?.capturing.clone();
        let recorded = match captured {
            Some(_) => None,
            None => Some((self.timeline(stream)?.tick(), Instant::now())),
        };
        let event = self.events.get_mut(event)?;
        (event.recorded, event.captured) = (recorded, captured);
        Ok(())
    }

    pub fn wait(&mut self, stream: Handle, event: Handle) -> Result {
        let stream = self.resolve(stream)?;
        let event = self.events.get(event)?;
        let own = self.streams.get_mut(stream)?;
        let refusal = match (&mut own.capturing, &event.captured, &event.recorded) {
            (None, Some(theirs), _) if stream == LEGACY => (theirs.origin, Code::CaptureImplicit),
            (None, Some(theirs), _) => return Ok(own.capturing = Some(theirs.clone())),
            (None, None, Some((clock, _))) => return Ok(own.timeline.merge(clock)),
            (_, None, None) => return Ok(()),
            (Some(place), Some(theirs), _) if place.origin == theirs.origin => {
                place.after.retain(|node| !theirs.after.contains(node));
                return Ok(place.after.extend(&theirs.after));
            }
            (Some(place), Some(_), _) => (place.origin, Code::CaptureMerge),
            (Some(place), None, Some(_)) => (place.origin, Code::CaptureIsolation),
        };
        Err(self.spoil(refusal.0, refusal.1).into())
    }

    /// Has the host wait for the event, and gives its time if it has been recorded.
    pub fn finish(&mut self, event: Handle) -> Result<Option<Instant>> {
        if let Some(place) = self.events.get(event)?.captured.clone() {
            return Err(self.spoil(place.origin, Code::CapturedEvent).into());
        }
        let recorded = self.events.get(event)?.recorded.as_ref();
        recorded.inspect(|(clock, _)| clock.finish());
        Ok(recorded.map(|&(_, time)| time))
    }

    /// The time that emulating took between two events.
    pub fn milliseconds(&mut self, events: [Handle; 2]) -> Result<f32> {
        let [start, end] = events.map(|event| -> Result<Instant> {
            Code::InvalidHandle.unless(self.events.get(event)?.is_timed)?;
            Ok(self.finish(event)?.ok_or(Code::InvalidHandle)?)
        });
        let (start, end) = (start?, end?);
        Ok(((end - start).as_secs_f32() - (start - end).as_secs_f32()) * 1e3)
    }
}

impl Event {
    pub fn new(is_timed: bool) -> Self {
        Event {
            is_timed,
            ..Event::default()
        }
    }
}
