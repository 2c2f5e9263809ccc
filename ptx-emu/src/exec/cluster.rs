//! A resident cluster, and its rounds.

use super::turn::Turn;
use crate::alu::Lanes;
use crate::error::Result;
use crate::fault::FaultKind;
use crate::machine::{Block, ClusterBarrier, ClusterState, Context, GARBAGE, Warp};
use crate::observe::{NewObserver, Observer};

/// Rounds after which a cluster that polls is treated as waiting, although it does other things.
const BUSY_ROUNDS: u32 = 64;

pub struct Cluster<'o> {
    pub state: ClusterState,
    pub observer: Option<Box<dyn Observer + 'o>>,
    pub warps: Vec<Warp>,
    order: Vec<usize>,
    random: fastrand::Rng,
}

pub enum Outcome {
    Done,
    Paused {
        progressed: bool,
        polls_global: bool,
    },
}

impl<'o> Cluster<'o> {
    pub fn new(context: &Context, new_observer: &NewObserver<'o>) -> Result<Self> {
        let (ranks, shared) = (context.shape.ranks() as usize, context.shared_extent());
        let count = ranks * context.shape.warps();
        let warp_bytes = size_of::<Warp>() + context.program.registers * size_of::<Lanes>();
        context.budget.take(
            ranks * shared + count * warp_bytes,
            "registers and shared memory",
        )?;
        let block = |_| Block {
            shared: vec![0; shared],
            ..Block::default()
        };
        Ok(Cluster {
            state: ClusterState {
                blocks: (0..ranks).map(block).collect(),
                ..ClusterState::default()
            },
            observer: new_observer()?,
            warps: (0..count)
                .map(|number| Warp::new(context, number))
                .collect(),
            order: Vec::new(),
            random: fastrand::Rng::with_seed(0),
        })
    }

    /// Makes this the cluster `index`, with nothing left of the one before.
    pub fn start(&mut self, context: &Context, index: u32) {
        let shape = &context.shape;
        let mut blocks = std::mem::take(&mut self.state.blocks);
        for block in &mut blocks {
            block.shared.fill(GARBAGE);
            block.barriers.clear();
            block.released.clear();
            block.registers = [None; 32];
            (block.live_warps, block.wgmma_groups) = (shape.warps() as u32, [0; 32]);
        }
        let barrier = ClusterBarrier {
            live: shape.threads() * shape.ranks(),
            ..ClusterBarrier::default()
        };
        self.state = ClusterState {
            index,
            blocks,
            barrier,
            ..ClusterState::default()
        };
        self.observer
            .iter_mut()
            .for_each(|observer| observer.start(index));
        for (first, rest) in self
            .warps
            .chunks_mut(shape.warps())
            .filter_map(<[_]>::split_first_mut)
        {
            first.start(context, index, None);
            rest.iter_mut()
                .for_each(|warp| warp.start(context, index, Some(first)));
        }
        self.order.clear();
        self.order.extend(0..self.warps.len());
        self.random
            .seed(context.options.seed.rotate_left(32) ^ u64::from(index));
    }

    /// Runs until every thread has exited, or other clusters should have a go.
    pub fn run(&mut self, context: &Context) -> Result<Outcome> {
        let outcome = self.rounds(context);
        let keeps_going = match &outcome {
            Ok(outcome) => matches!(
                outcome,
                Outcome::Paused {
                    progressed: true,
                    ..
                }
            ),
            Err(error) => error.is(FaultKind::Race),
        };
        self.state
            .deferred
            .take_if(|_| !keeps_going)
            .map_or(outcome, Err)
    }

    fn rounds(&mut self, context: &Context) -> Result<Outcome> {
        let interleaves = context.options.seed != 0 && context.program.blocks_interact;
        let (mut progressed, mut busy) = (false, 0);
        self.state.polled_global = false;
        for round in 1.. {
            (self.state.progressed, self.state.polled) = (false, false);
            self.round(context)?;
            if self.order.is_empty() {
                self.state.land_everything(context.memory);
                return Ok(Outcome::Done);
            }
            if let Some(legs) = context.legs {
                self.change_leg(context, legs);
            }
            progressed |= self.state.progressed;
            busy += u32::from(self.state.polled);
            if self.state.progressed && busy < BUSY_ROUNDS {
                // Pausing now and then also lets a core notice that another has found a fault.
                if round == 1024 || interleaves && self.random.bool() {
                    return Ok(Outcome::Paused {
                        progressed,
                        polls_global: false,
                    });
                }
                continue;
            }
            // Only now that threads seem to depend on it does anything happen earlier than it must.
            let mut freed = self.state.land_everything(context.memory);
            self.warps
                .iter_mut()
                .for_each(|warp| freed |= warp.release_held());
            if !freed || self.state.progressed {
                break;
            }
            progressed = true;
        }
        Ok(Outcome::Paused {
            progressed,
            polls_global: self.state.polled_global,
        })
    }

    fn round(&mut self, context: &Context) -> Result<()> {
        let seeded = context.options.seed != 0;
        if seeded {
            self.random.shuffle(&mut self.order);
        }
        for &number in &self.order {
            if seeded && self.state.progressed && self.random.u8(..4) == 0 {
                continue;
            }
            let mut turn = Turn {
                context,
                program: context.program,

                warp: &mut self.warps[number],
                cluster: &mut self.state,
                observer: self.observer.as_deref_mut(),
                pc: 0,
                fuel: if seeded { self.random.u32(4..64) } else { 256 },
            };
            turn.take()?;
        }
        self.order.retain(|&number| self.warps[number].live != 0);
        Ok(())
    }
}
