//! Takes a cluster through the legs of the [relay](crate::machine::Baton).

use super::cluster::Cluster;
use super::turn::Turn;
use crate::error::{Error, Result};
use crate::machine::{Context, Leg, Legs, Pause, Place, WarpSplit};

/// Ends a run on several cores, which is then undone. No user sees it.
pub fn give_up() -> Box<Error> {
    Box::new(Error::Launch("the launch needs one core".into()))
}

impl Turn<'_, '_> {
    /// Says whether an op that needs the baton can run now. If not, the split tries again later.
    pub fn may_interact(&mut self, legs: &Legs, split: &mut WarpSplit) -> Result<bool> {
        if !matches!(self.cluster.leg, Leg::Holding(_)) {
            self.cluster.leg = Leg::Ready;
            return self.retry(split, Pause::Blocked).map(|()| false);
        }
        if !legs.leads_to_baton[split.pc as usize] {
            // The warp's further work can wait until the baton has been passed on.
            (self.fuel, self.cluster.progressed) = (0, true);
        }
        Ok(true)
    }

    /// Comes before any access to global memory.
    #[inline]
    pub fn prepare_access(&mut self, place: Place, len: usize, writes: bool) -> Result<()> {
        let (Place::Global(address), context) = (place, self.context) else {
            return Ok(());
        };
        let Some(baton) = &context.baton else {
            self.cluster.reductions.settle(context.memory, address, len);
            return Ok(());
        };
        if !matches!(self.cluster.leg, Leg::Holding(_)) && baton.is_contested(address) {
            baton.wait(self.cluster.index);
        }
        match writes {
            true => (baton.journal).keep(context.memory, &context.budget, address, len),
            false => Ok(()),
        }
    }

    /// Comes before a compare-and-swap.
    pub fn prepare_swap(&self, place: Place) -> Result<()> {
        match (place, &self.context.baton) {
            (Place::Global(address), Some(baton)) if !baton.is_contested(address) => {
                baton.contest(address);
                Err(give_up())
            }
            _ => Ok(()),
        }
    }
}

impl Cluster<'_> {
    /// Takes or gives up the baton, between two rounds.
    pub fn change_leg(&mut self, context: &Context, legs: &Legs) {
        let state = &mut self.state;
        let mut splits = self.warps.iter().flat_map(|warp| &warp.splits);
        match state.leg {
            // Warps that poll may be waiting for those that are ready.
            Leg::Ready if !state.progressed || state.polled => {
                context.baton.iter().for_each(|it| it.wait(state.index));
                (state.leg, state.progressed) = (Leg::Holding(state.steps), true);
            }
            Leg::Holding(since) if !splits.any(|it| legs.leads_to_baton[it.pc as usize]) => {
                context.baton.iter().for_each(|it| it.leave(state.index));
                state.leg = Leg::After(state.steps - since);
            }
            _ => {}
        }
    }
}
