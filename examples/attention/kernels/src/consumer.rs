//! What the attending warpgroups do.

use ptx_device::wgmma::{Product, Sums};
use ptx_device::{Fragment, Half, SharedTile, Stage, TileMap, tma, warp};

use crate::softmax::{self, Softmax};
use crate::{KEYS, Mask, Queries, Results, Rings, Step, Task, Turns};

/// The whole warpgroup runs each call, once the rings are set up.
pub struct Consumer<'a, T, const D: usize, const CONSUMERS: usize, const STAGES: usize> {
    pub rings: Rings<T, D, CONSUMERS, STAGES>,
    pub turns: Turns<CONSUMERS>,
    pub group: u32,
    /// The warp's number in its group.
    pub warp: u32,
    pub mask: Mask,
    pub o: &'a TileMap<Results<T, D>, 3>,
    /// Where this warp's rows of O wait for TMA.
    pub results: SharedTile<Results<T, D>>,
}

/// A task in progress.
struct Current<T, const D: usize, const CONSUMERS: usize> {
    task: Task,
    steps: u32,
    /// Whether the task's first step lies wholly beyond this consumer's mask.
    skips: bool,
    queries: Stage<[Queries<T, D>; CONSUMERS]>,
}

impl<
    T: Half + Product<KEYS> + Product<D>,
    const D: usize,
    const CONSUMERS: usize,
    const STAGES: usize,
> Consumer<'_, T, D, CONSUMERS, STAGES>
{
    /// Each pass starts two groups: this step's Q × Kᵀ, and the last step's P × V. The softmax needs
    /// only the first, and starts while the tensor cores work on the second. That goes on from one
    /// task into the next, so they never wait for a task to start or end.
    #[inline(always)]
    pub unsafe fn run(mut self, mut tasks: impl Iterator<Item = Task>, scale: f32) {
        let (mut scores, mut output) = (Sums::<KEYS>::zero(), Sums::<D>::zero());
        let mut softmax = Softmax::new(scale);
        unsafe {
            let Some(task) = tasks.next() else {
                return self.turns.finish();
            };
            let mut current = self.begin(task);
            let key = self.rings.keys.wait();
            scores.start(self.queries(&current), key.tile().transposed(), false);
            let first = scores.wait::<0>();
            release(key);
            self.hide(first, &current);
            softmax.weigh(first);
            let mut weights = first.narrow::<T>();

            loop {
                if current.skips {
                    release(self.rings.values.wait());
                    // Without this, ptxas takes the lanes' places in the ring to differ.
                    warp::sync();
                }
                for _ in 1..current.steps {
                    let [key, value] = self.start(&mut scores, &current, &mut output, &mut weights);
                    let next = scores.wait::<1>();
                    release(key);
                    let shrink = softmax.weigh(next);

                    let sums = output.wait_with::<0>(&mut weights);
                    release(value);
                    sums.for_each_by_row(shrink, |sum, shrink| *sum *= *shrink);
                    weights = next.narrow();
                }
                release(current.queries);
                let (done, normalisers) = (current.task, softmax.normalisers());
                let Some(task) = tasks.next() else {
                    self.turns.finish();
                    output.start(&mut weights, self.rings.values.wait().tile(), true);
                    self.write(output.wait_with::<0>(&mut weights), normalisers, done);
                    return tma::wait_read::<0>();
                };

                (current, softmax) = (self.begin(task), Softmax::new(scale));
                let [key, value] = self.start(&mut scores, &current, &mut output, &mut weights);
                let next = scores.wait::<1>();
                release(key);
                self.hide(next, &current);
                softmax.weigh(next);

                let sums = output.wait_with::<0>(&mut weights);
                release(value);
                self.write(sums, normalisers, done);
                *sums = Fragment::zero();
                weights = next.narrow();
            }
        }
    }

    /// Waits for the task's queries, and passes over the keys of a step that it skips.
    #[inline(always)]
    unsafe fn begin(&mut self, task: Task) -> Current<T, D, CONSUMERS> {
        let steps = task.steps(self.group, self.mask);
        let skips = steps < task.steps(CONSUMERS as u32 - 1, self.mask);
        unsafe {
            let queries = self.rings.queries.wait();
            if skips {
                release(self.rings.keys.wait());
                self.turns.take();
                self.turns.pass();
            }
            Current {
                task,
                steps,
                skips,
                queries,
            }
        }
    }

    #[inline(always)]
    fn queries(&self, current: &Current<T, D, CONSUMERS>) -> SharedTile<Queries<T, D>> {
        SharedTile::new(current.queries.buffer().element(self.group as usize))
    }

    /// Starts a pass's two groups, and gives the stages of keys and values that they read.
    #[inline(always)]
    unsafe fn start(
        &mut self,
        scores: &mut Sums<KEYS>,
        current: &Current<T, D, CONSUMERS>,
        output: &mut Sums<D>,
        weights: &mut Fragment<T, KEYS>,
    ) -> [Stage<Step<T, D>>; 2] {
        unsafe {
            let key = self.rings.keys.wait();
            self.turns.take();
            scores.start(self.queries(current), key.tile().transposed(), false);
            let value = self.rings.values.wait();
            output.start(weights, value.tile(), true);
            self.turns.pass();
            [key, value]
        }
    }

    /// Applies the mask to the scores of a task's first step.
    #[inline(always)]
    fn hide(&self, scores: &mut Fragment<f32, KEYS>, current: &Current<T, D, CONSUMERS>) {
        let first = current.task.first_query(self.group).max(0) as u32 + self.warp * 16;
        let passed = (current.steps - 1) * KEYS as u32;
        softmax::mask(scores, |row| self.mask.keys(first + row) - passed);
    }

    /// Sends this warp's rows of a finished task to O.
    #[inline(always)]
    unsafe fn write(&self, sums: &mut Fragment<f32, D>, normalisers: [f32; 2], task: Task) {
        sums.for_each_by_row(normalisers, |sum, normaliser| *sum *= *normaliser);
        let row = task.first_query(self.group) + self.warp as i32 * 16;
        unsafe {
            tma::wait_read::<0>();
            warp::sync();
            sums.narrow::<T>().store(self.results, [0, 0]);
            tma::fence();
            warp::sync();
            if warp::elect() & (row >= 0) {
                self.o.store(self.results, [task.head, row, 0]);
                tma::commit();
            }
            warp::sync();
        }
    }
}

/// Tells the producer that this warp has read the stage.
#[inline(always)]
unsafe fn release<T>(stage: Stage<T>) {
    unsafe {
        if warp::elect() {
            stage.release();
        }
    }
}
