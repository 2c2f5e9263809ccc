//! Joins the observers that the options ask for into one.

use crate::check::{Bounds, Definedness, GlobalShadow, InFlight, ProvenanceCheck, Races, Releases};
use crate::error::Result;
use crate::footprint::{Footprint, FootprintRecorder};
use crate::machine::{Context, WarpView};
use crate::observe::{Event, NewObserver, Observer};
use crate::profile::{OpProfile, Recorder};
use crate::trace::Tracer;
use std::sync::{Arc, Mutex};

/// What the observers of all cores share.
pub struct Shared {
    bounds: Bounds,
    /// Set if the clusters of different cores can acquire from each other.
    releases: Option<Arc<Mutex<Releases>>>,
    pub shadow: GlobalShadow,
    pub footprint: Mutex<Footprint>,
    pub profile: Mutex<Vec<OpProfile>>,
    pub trace: Mutex<String>,
}

impl Shared {
    /// With `can_undo`, the checks keep what global memory held before.
    pub fn new(context: &Context, can_undo: bool) -> Self {
        Shared {
            bounds: Bounds::new(context),
            releases: context.baton.as_ref().map(|_| Arc::default()),
            shadow: GlobalShadow::new(context.memory, can_undo),
            footprint: Mutex::default(),
            profile: Mutex::default(),
            trace: Mutex::default(),
        }
    }

    pub fn for_core<'a>(&'a self, context: &'a Context) -> NewObserver<'a> {
        let (options, releases) = (context.options, self.releases.clone().unwrap_or_default());
        Box::new(move || {
            let checks = || -> Result<_> {
                Ok(Checks {
                    provenance: ProvenanceCheck::new(context, &self.bounds),
                    in_flight: InFlight::new(context),
                    races: Races::new(context, &self.shadow, releases.clone())?,
                    definedness: Definedness::new(context)?,
                })
            };
            let checks = options.checks.then(checks).transpose()?;
            let all = Observers {
                tracer: options
                    .trace
                    .map(|thread| Tracer::new(context, thread, &self.trace)),
                profile: options
                    .profile
                    .then(|| Recorder::new(context, &self.profile))
                    .transpose()?,
                footprint: options
                    .footprint
                    .then(|| FootprintRecorder::new(&self.footprint)),
                checks,
            };
            Ok(match all {
                Observers {
                    tracer: None,
                    profile: None,
                    footprint: None,
                    checks,
                } => checks.map(|checks| Box::new(checks) as Box<dyn Observer>),
                all => Some(Box::new(all)),
            })
        })
    }
}

/// The checks are always wanted together, so an event costs them one indirect call.
struct Checks<'a> {
    provenance: ProvenanceCheck<'a>,
    in_flight: InFlight,
    races: Races<'a>,
    definedness: Definedness,
}

impl Observer for Checks<'_> {
    fn start(&mut self, cluster: u32) {
        self.provenance.start(cluster);
        self.in_flight.start(cluster);
        self.races.start(cluster);
        self.definedness.start(cluster);
    }

    #[inline]
    fn wants_steps(&self, warp: usize) -> bool {
        self.provenance.wants_steps(warp)
            || self.in_flight.wants_steps(warp)
            || self.definedness.wants_steps(warp)
    }

    #[inline(never)]
    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        self.provenance.observe(view, event)?;
        self.in_flight.observe(view, event)?;
        self.races.observe(view, event)?;
        self.definedness.observe(view, event)
    }
}

struct Observers<'a> {
    tracer: Option<Tracer<'a>>,
    profile: Option<Recorder<'a>>,
    footprint: Option<FootprintRecorder<'a>>,
    checks: Option<Checks<'a>>,
}

/// Runs `$body` for each observer that there is. The checks come last, so that a trace shows the line
/// that faults.
macro_rules! each {
    ($all:expr, |$one:ident| $body:expr) => {
        each!($all, $one, $body, tracer profile footprint checks)
    };
    ($all:expr, $one:ident, $body:expr, $($field:ident)*) => {
        $(if let Observers { $field: Some($one), .. } = $all { $body })*
    };
}

impl Observer for Observers<'_> {
    fn start(&mut self, cluster: u32) {
        each!(self, |observer| observer.start(cluster));
    }

    fn wants_steps(&self, warp: usize) -> bool {
        let mut any = false;
        each!(self, |observer| any |= observer.wants_steps(warp));
        any
    }

    fn wants_each_step(&self, warp: usize) -> bool {
        let mut any = false;
        each!(self, |observer| any |= observer.wants_each_step(warp));
        any
    }

    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        let is_step = matches!(event, Event::Step { .. } | Event::Stretch { .. });
        each!(
            self,
            |observer| if !is_step || observer.wants_steps(view.warp.number) {
                observer.observe(view, event)?;
            }
        );
        Ok(())
    }

    fn finish(&mut self) {
        each!(self, |observer| observer.finish());
    }
}
