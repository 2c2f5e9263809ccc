//! Times contenders in turn. It does not know what they do, nor by which clock.

use anyhow::{Context, Result, ensure};

use crate::results::Spread;

/// Does its work so many times, and gives the seconds that all of them took.
pub type Contender<'a> = Box<dyn FnMut(u32) -> Result<f64> + 'a>;

/// How long a race is.
#[derive(Clone, Copy)]
pub struct Race {
    /// The measurements of each contender, after one more to warm up.
    pub rounds: usize,
    /// How often the work is done in one measurement.
    pub repeats: u32,
}

impl Race {
    /// Each contender's seconds for doing its work once. The order turns round after each round,
    /// so that none always inherits another's heat.
    pub fn run(self, contenders: &mut [Contender]) -> Result<Vec<Spread>> {
        let mut samples = vec![Vec::new(); contenders.len()];
        let mut order: Vec<_> = contenders.iter_mut().zip(&mut samples).collect();
        for round in 0..=self.rounds {
            for (contender, samples) in &mut order {
                let seconds = contender(self.repeats)?;
                ensure!(seconds > 0.0, "a measurement gave {seconds} seconds");
                if round > 0 {
                    samples.push(seconds / f64::from(self.repeats));
                }
            }
            order.reverse();
        }
        Ok(samples.into_iter().map(Spread::of).collect())
    }

    /// The seconds of our contender and of its peer.
    pub fn duel<'a>(self, ours: Contender<'a>, peer: Contender<'a>) -> Result<[Spread; 2]> {
        let seconds = self.run(&mut [ours, peer])?;
        Ok([seconds[0], seconds[1]])
    }

    /// The contender with the least median, and its index.
    pub fn fastest(self, mut contenders: Vec<Contender<'_>>) -> Result<(usize, Contender<'_>)> {
        let seconds = self.run(&mut contenders)?;
        let index = (0..seconds.len())
            .min_by(|&a, &b| seconds[a].median.total_cmp(&seconds[b].median))
            .context("there is nothing to choose from")?;
        Ok((index, contenders.swap_remove(index)))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    const RACE: Race = Race {
        rounds: 5,
        repeats: 2,
    };

    #[test]
    fn the_order_alternates_and_the_warm_up_does_not_count() -> Result<()> {
        let log = &RefCell::new(String::new());
        let contender = |name, seconds: [f64; 6]| -> Contender {
            let mut seconds = seconds.into_iter();
            Box::new(move |repeats| {
                log.borrow_mut().push(name);
                Ok(seconds.next().unwrap() * f64::from(repeats))
            })
        };
        let ours = contender('a', [99.0, 5.0, 1.0, 4.0, 2.0, 3.0]);
        let [ours, peer] = RACE.duel(ours, contender('b', [7.0; 6]))?;
        assert_eq!(*log.borrow(), "abbaabbaabba");
        assert_eq!([ours.low, ours.median, ours.high], [2.0, 3.0, 4.0]);
        assert_eq!(peer.median, 7.0);
        Ok(())
    }

    #[test]
    fn the_fastest_is_chosen_and_a_stopped_clock_is_an_error() {
        let constant = |seconds| Box::new(move |_| Ok(seconds)) as Contender;
        let fastest = |seconds: [f64; 3]| RACE.fastest(seconds.map(constant).into());
        assert_eq!(fastest([3.0, 1.0, 2.0]).unwrap().0, 1);
        assert!(fastest([3.0, 0.0, 2.0]).is_err());
    }
}
