use super::super::{Agent, Stream, View, Views};
use super::*;
use AccessKind::{Read, StrongWrite, Write};

/// Two warps in each of several blocks, and one line.
struct Machine {
    warps: Vec<Views>,
    line: Line,
    independent: bool,
}

impl Machine {
    fn new(blocks: u32, independent: bool) -> Self {
        let warps = (0..2 * blocks).map(|number| Views::new(number / 2, number as usize % 2));
        Machine {
            warps: warps.collect(),
            line: Line::Empty,
            independent,
        }
    }

    /// `count` lanes from `lane` on access `size` bytes each, `stride` apart.
    fn access(
        &mut self,
        warp: usize,
        kind: AccessKind,
        [lane, count, start, size, stride]: [usize; 5],
        rewrites: bool,
    ) -> Result<(), Conflict> {
        let views = &self.warps[warp];
        let (agent, lanes) = (
            Agent::new(Stream::THREADS, views.warp),
            u32::MAX >> (32 - count) << lane,
        );
        let record = Record {
            block: views.block,
            time: views.now,
            lanes,
            pc: 0,
            agent,
            kind,
        };
        let accessor = Accessor {
            views,
            known: &views.of(lane).known,
            ranks: 1,
            clusters_are_independent: self.independent,
            atomics_are_blind: false,
        };
        let entry = Entry::new(record, start as isize, size + stride * (count - 1), stride);
        self.line.access(entry, &accessor, &|_| rewrites)
    }

    fn barrier(&mut self, warps: &[usize]) {
        let mut all = View::default();
        warps
            .iter()
            .for_each(|&warp| all.join(&self.warps[warp].snapshot(u32::MAX)));
        warps
            .iter()
            .for_each(|&warp| self.warps[warp].replace(u32::MAX, all.clone()));
    }
}

const FIRST_WORD: [usize; 5] = [0, 1, 0, 4, 0];

#[test]
fn a_lane_may_reuse_its_own_word_but_not_its_neighbours() {
    let mut machine = Machine::new(1, false);
    machine.access(0, Write, [0, 32, 0, 4, 4], false).unwrap();
    machine.access(0, Read, [0, 32, 0, 4, 4], false).unwrap();
    let conflict = machine
        .access(0, Read, [0, 31, 4, 4, 4], false)
        .unwrap_err();
    assert_eq!(
        (conflict.lane, conflict.earlier.lanes, conflict.offset),
        (0, 0b10, 4)
    );
}

#[test]
fn a_write_finds_the_one_reader_in_hundreds_that_it_does_not_follow() {
    for missing in [0, 1, 77, 198] {
        let mut machine = Machine::new(100, false);
        (0..200).for_each(|warp| machine.access(warp, Read, FIRST_WORD, false).unwrap());
        machine.barrier(&Vec::from_iter((0..200).filter(|&warp| warp != missing)));
        let earlier = machine
            .access(199, Write, FIRST_WORD, false)
            .unwrap_err()
            .earlier;
        assert_eq!(2 * earlier.block as usize + earlier.agent.warp(), missing);
    }
}

#[test]
fn independent_clusters_leave_few_readers() {
    let mut machine = Machine::new(500, true);
    (0..1000).for_each(|warp| machine.access(warp, Read, FIRST_WORD, false).unwrap());
    assert!(machine.line.footprint() < 2048);
    machine.barrier(&[0, 1]);
    assert!(machine.access(0, Write, FIRST_WORD, false).is_err());
}

#[test]
fn one_value_and_atomics_in_scope_do_not_race() {
    let mut machine = Machine::new(2, false);
    machine.access(0, Write, FIRST_WORD, false).unwrap();
    machine.access(2, Write, FIRST_WORD, true).unwrap();
    let second_word = [0, 1, 4, 4, 0];
    machine
        .access(0, StrongWrite(Scope::Block), second_word, false)
        .unwrap();
    machine
        .access(1, StrongWrite(Scope::Block), second_word, false)
        .unwrap();
    assert!(
        machine
            .access(2, StrongWrite(Scope::Grid), second_word, false)
            .is_err()
    );
}

/// The model keeps every byte that every lane has accessed, and a set of what each warp follows.
#[test]
fn reports_agree_with_a_model_that_forgets_nothing() {
    let (mut random, mut races) = (fastrand::Rng::with_seed(3), 0);
    for round in 0..300 {
        let independent = round % 2 == 0;
        let mut machine = Machine::new(3, independent);
        let mut past: Vec<(usize, usize, std::ops::Range<usize>, bool)> = Vec::new();
        let mut known = vec![std::collections::BTreeSet::new(); 6];
        for _ in 0..150 {
            let warp = random.usize(..6);
            if random.u8(..3) == 0 {
                let group = match independent || random.u8(..4) == 0 {
                    true => vec![warp, warp ^ 1],
                    false => (0..6).collect(),
                };
                let own = (0..past.len()).filter(|&index| group.contains(&past[index].0));
                let all = own.chain(group.iter().flat_map(|&warp| known[warp].clone()));
                let all = std::collections::BTreeSet::from_iter(all);
                group.iter().for_each(|&warp| known[warp] = all.clone());
                machine.barrier(&group);
                continue;
            }
            let (writes, size, count) = (
                random.u8(..25) == 0,
                1 << random.u8(..4),
                random.usize(1..4),
            );
            let stride = if writes || random.bool() { size } else { 0 };
            let (first, start) = (random.usize(..3), size * random.usize(..4));
            let new = (0..count).map(|n| {
                (
                    warp,
                    first + n,
                    start + n * stride..start + n * stride + size,
                    writes,
                )
            });
            let expected = new.clone().any(|new| {
                past.iter().enumerate().any(|(index, old)| {
                    let overlaps = old.2.start < new.2.end && new.2.start < old.2.end;
                    overlaps
                        && (old.3 || writes)
                        && (old.0, old.1) != (warp, new.1)
                        && !known[warp].contains(&index)
                })
            });
            let kind = if writes { Write } else { Read };
            let found = machine.access(warp, kind, [first, count, start, size, stride], false);
            assert_eq!(found.is_err(), expected, "round {round}");
            if expected {
                races += 1;
                break;
            }
            past.extend(new);
        }
    }
    assert!((100..300).contains(&races), "{races}");
}
