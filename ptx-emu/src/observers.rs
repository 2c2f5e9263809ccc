//! Joins the observers that the options ask for into one.

use crate::check::{Bounds, Definedness, GlobalShadow, InFlight, ProvenanceCheck, Races, Releases};
use crate::error::Result;
use crate::footprint::{Footprint, FootprintRecorder};
use crate::machine::{Context, WarpView};
use crate::observe::{Event, NewObserver, Observer};
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Mutex;

/// What the observers of all cores share.
pub struct Shared {
    bounds: Bounds,
    pub shadow: GlobalShadow,
    pub footprint: Mutex<Footprint>,
}

impl Shared {
    /// With `can_undo`, the checks keep what global memory held before.
    pub fn new(context: &Context, can_undo: bool) -> Self {
        Shared {
            bounds: Bounds::new(context),
            shadow: GlobalShadow::new(context.memory, can_undo),
            footprint: Mutex::default(),
        }
    }

    pub fn for_core<'a>(&'a self, context: &'a Context) -> NewObserver<'a> {
        let (options, releases) = (context.options, Rc::<RefCell<Releases>>::default());
        Box::new(move || {
            let checks = || -> Result<_> {
                Ok(Checks {
                    provenance: ProvenanceCheck(&self.bounds),
                    in_flight: InFlight::new(context),
                    races: Races::new(context, &self.shadow, releases.clone())?,
                    definedness: Definedness::new(context)?,
                })
            };
            let mut all: Vec<Box<dyn Observer>> = Vec::new();
            if options.footprint {
                all.push(Box::new(FootprintRecorder::new(&self.footprint)));
            }
            if options.checks {
                all.push(Box::new(checks()?));
            }
            Ok(if all.len() > 1 {
                Some(Box::new(all))
            } else {
                all.pop()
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
        self.in_flight.start(cluster);
        self.races.start(cluster);
        self.definedness.start(cluster);
    }

    fn wants_steps(&self, warp: usize) -> bool {
        self.in_flight.wants_steps(warp) || self.definedness.wants_steps(warp)
    }

    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        self.provenance.observe(view, event)?;
        self.in_flight.observe(view, event)?;
        self.races.observe(view, event)?;
        self.definedness.observe(view, event)
    }
}

impl Observer for Vec<Box<dyn Observer + '_>> {
    fn start(&mut self, cluster: u32) {
        self.iter_mut().for_each(|observer| observer.start(cluster));
    }

    fn wants_steps(&self, warp: usize) -> bool {
        self.iter().any(|observer| observer.wants_steps(warp))
    }

    fn observe(&mut self, view: &WarpView, event: &Event) -> Result<()> {
        self.iter_mut()
            .try_for_each(|observer| observer.observe(view, event))
    }

    fn finish(&mut self) {
        self.iter_mut().for_each(|observer| observer.finish());
    }
}
