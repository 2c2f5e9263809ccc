//! Streams, events, and the capture of their work into a graph.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use ptx_streams::{Clock, Timeline};

use crate::context::{Gpu, current_gpu};
use crate::error::{Code, Result};
use crate::graph::Graph;
use crate::handle::{Handle, Table};
use crate::work::Work;

/// CUDA's names for the default stream, beside null.
const LEGACY: Handle = Handle(1);
const PER_THREAD: Handle = Handle(2);

#[derive(Default)]
pub struct Stream {
    timeline: Arc<Timeline>,
    gpu: Gpu,
    is_default: bool,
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

pub struct Capture {
    pub id: Handle,
    pub graph: Handle,
    /// Whether the program gave the graph.
    is_lent: bool,
    /// Zeros, for a program that asks what kind each edge is.
    pub plain_edges: Vec<u64>,
    is_spoiled: bool,
}

#[derive(Default)]
pub struct Event {
    pub is_timed: bool,
    /// Whether other processes can record it and wait for it.
    pub is_shared: bool,
    recorded: Option<(Clock, Instant)>,
    captured: Option<Place>,
}

#[derive(Default)]
pub struct Streams {
    pub streams: Table<Stream>,
    pub events: Table<Event>,
    pub graphs: Table<Graph>,
    /// Each GPU's default streams, under `LEGACY` or a handle that stands for a thread.
    defaults: BTreeMap<(Gpu, Handle), Handle>,
    /// Under the stream that began each.
    captures: Table<Capture>,
    /// What destroyed streams had queued.
    destroyed: BTreeMap<Gpu, Timeline>,
}

impl Streams {
    /// The stream's own handle. The default streams are made when first named.
    pub fn resolve(&mut self, stream: Handle) -> Result<Handle> {
        thread_local!(static OWN: Handle = Handle::new());
        match stream {
            Handle::NULL | LEGACY => Ok(self.default_of(current_gpu(), LEGACY)),
            PER_THREAD => Ok(self.default_of(current_gpu(), OWN.with(|own| *own))),
            other => self.streams.get(other).map(|_| other),
        }
    }

    fn default_of(&mut self, gpu: Gpu, name: Handle) -> Handle {
        let is_default = name == LEGACY;
        let new = || {
            self.streams.add(Stream {
                gpu,
                is_default,
                ..Stream::default()
            })
        };
        *self.defaults.entry((gpu, name)).or_insert_with(new)
    }

    pub fn gpu_of(&mut self, stream: Handle) -> Result<Gpu> {
        let stream = self.resolve(stream)?;
        Ok(self.streams.get(stream)?.gpu)
    }

    pub fn add(&mut self, is_independent: bool, priority: i32) -> Handle {
        self.streams.add(Stream {
            gpu: current_gpu(),
            is_independent,
            priority,
            ..Stream::default()
        })
    }

    pub fn destroy(&mut self, stream: Handle) -> Result {
        Code::InvalidHandle.unless(stream > PER_THREAD)?;
        let Stream {
            timeline,
            gpu,
            is_independent,
            ..
        } = self.streams.remove(stream)?;
        self.destroyed
            .entry(gpu)
            .or_default()
            .merge(&timeline.tick());
        if !is_independent {
            let legacy = self.default_of(gpu, LEGACY);
            self.streams.get(legacy)?.timeline.merge(&timeline.tick());
        }
        Ok(())
    }

    /// The timeline on which the next work of a stream runs, after what CUDA has it wait for: the
    /// default stream takes turns with every stream that is not independent.
    pub fn timeline(&mut self, stream: Handle) -> Result<Arc<Timeline>> {
        let stream = self.resolve(stream)?;
        let &Stream {
            gpu, is_default, ..
        } = self.streams.get(stream)?;
        let is_partner = |(_, it): &(&Handle, &Stream)| {
            !it.is_independent && it.gpu == gpu && it.is_default != is_default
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
        Ok(own.timeline.clone())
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
        self.synchronize_where(|_| true)
    }

    pub fn synchronize_gpu(&mut self, gpu: Gpu) -> Result {
        self.synchronize_where(|other| other == gpu)
    }

    fn synchronize_where(&mut self, is_meant: impl Fn(Gpu) -> bool) -> Result {
        let streams = || self.streams.0.values().filter(|it| is_meant(it.gpu));
        if let Some(origin) = streams().find_map(|it| Some(it.capturing.as_ref()?.origin)) {
            return Err(self.spoil(origin, Code::CaptureUnsupported).into());
        }
        let destroyed = self
            .destroyed
            .iter()
            .filter(|it| is_meant(*it.0))
            .map(|it| it.1);
        let all = streams().map(|it| &*it.timeline).chain(destroyed);
        Ok(all.for_each(|timeline| timeline.tick().finish()))
    }

    /// Ends a GPU's streams, and all their work.
    pub fn reset(&mut self, gpu: Gpu) {
        let ended = self.streams.0.extract_if(.., |_, it| it.gpu == gpu);
        ended.for_each(|(_, it)| it.timeline.tick().finish());
        self.destroyed.remove(&gpu).inspect(|it| it.tick().finish());
        self.defaults.retain(|key, _| key.0 != gpu);
        self.captures
            .0
            .retain(|origin, _| self.streams.0.contains_key(origin));
    }

    /// Adds `work` to the stream's capture, or gives it back if there is none.
    pub fn capture(&mut self, stream: Handle, work: Work) -> Result<Option<Work>> {
        let stream = self.resolve(stream)?;
        let Some(place) = &mut self.streams.get_mut(stream)?.capturing else {
            return Ok(Some(work));
        };
        let capture = self.captures.get_mut(place.origin)?;
        Code::CaptureInvalidated.unless(!capture.is_spoiled)?;
        place.after = vec![
            self.graphs
                .get_mut(capture.graph)?
                .add(work, &place.after)?,
        ];
        Ok(None)
    }

    /// If the stream is capturing, whether an error has spoiled that.
    pub fn capture_status(&mut self, stream: Handle) -> Result<Option<bool>> {
        let stream = self.resolve(stream)?;
        let place = self.streams.get(stream)?.capturing.as_ref();
        (place.map(|place| Ok(self.captures.get(place.origin)?.is_spoiled))).transpose()
    }

    /// If the stream is capturing: that capture, and the nodes that the stream's next one follows.
    pub fn capture_of(
        &mut self,
        stream: Handle,
    ) -> Result<Option<(&mut Capture, &mut Vec<Handle>)>> {
        let stream = self.resolve(stream)?;
        let place = self.streams.get_mut(stream)?.capturing.as_mut();
        (place.map(|place| Ok((self.captures.get_mut(place.origin)?, &mut place.after))))
            .transpose()
    }

    /// Captures into `graph` after those of its nodes, or else into a new one.
    pub fn begin_capture(
        &mut self,
        stream: Handle,
        graph: Option<Handle>,
        after: &[Handle],
    ) -> Result {
        let origin = self.resolve(stream)?;
        graph.map(|graph| self.graphs.get(graph)).transpose()?;
        let stream = self.streams.get_mut(origin)?;
        Code::CaptureUnsupported.unless(!stream.is_default)?;
        Code::IllegalState.unless(stream.capturing.is_none())?;
        let after = after.to_vec();
        stream.capturing = Some(Place { origin, after });
        let capture = Capture {
            id: Handle::new(),
            graph: graph.unwrap_or_else(|| self.graphs.add(Graph::default())),
            is_lent: graph.is_some(),
            plain_edges: Vec::new(),
            is_spoiled: false,
        };
        self.captures.0.insert(origin, capture);
        Ok(())
    }

    pub fn end_capture(&mut self, stream: Handle) -> Result<Handle> {
        let origin = self.resolve(stream)?;
        let end = self
            .streams
            .get(origin)?
            .capturing
            .clone()
            .ok_or(Code::IllegalState)?;
        Code::CaptureUnmatched.unless(end.origin == origin)?;
        let capture = self.captures.remove(origin)?;
        let graph = self.graphs.get(capture.graph)?;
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
        let outcome = Code::CaptureInvalidated
            .unless(!capture.is_spoiled)
            .and(Code::CaptureUnjoined.unless(is_joined));
        if outcome.is_err() && !capture.is_lent {
            self.graphs.destroy(capture.graph)?;
        }
        outcome.map(|()| capture.graph)
    }

    pub fn record(&mut self, event: Handle, stream: Handle) -> Result {
        let stream = self.resolve(stream)?;
        let captured = self.streams.get(stream)?.capturing.clone();
        let recorded = match captured {
            Some(_) => None,
            None => Some((self.timeline(stream)?.tick(), Instant::now())),
        };
        let event = self.events.get_mut(event)?;
        // Another process may pass the order on to any of this one's streams, unseen.
        if let Some((clock, _)) = recorded.as_ref().filter(|_| event.is_shared) {
            clock.finish();
        }
        (event.recorded, event.captured) = (recorded, captured);
        Ok(())
    }

    pub fn wait(&mut self, stream: Handle, event: Handle) -> Result {
        let stream = self.resolve(stream)?;
        let event = self.events.get(event)?;
        let own = self.streams.get_mut(stream)?;
        let refusal = match (&mut own.capturing, &event.captured, &event.recorded) {
            (None, Some(theirs), _) if own.is_default => (theirs.origin, Code::CaptureImplicit),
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
    pub fn new(is_timed: bool, is_shared: bool) -> Self {
        Event {
            is_timed,
            is_shared,
            ..Event::default()
        }
    }
}
