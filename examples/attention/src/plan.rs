//! Deals the tasks out among the blocks.

use attention_kernels::{Mask, QUERIES, Task};

/// What a task costs beside its steps, in quarters of a step.
const OVERHEAD: u32 = 2;

/// The tasks in the order that the kernel reads them, for a grid of so many `blocks`.
///
/// Under a causal mask tasks differ in length. Each goes to the block that is free first, and the
/// longest go first, so that the blocks end together. That holds within each `section` of heads,
/// whose keys and values are to fit in L2.
pub fn plan(
    heads: usize,
    section: usize,
    mask: Mask,
    consumers: usize,
    blocks: usize,
) -> Vec<Task> {
    let (end, span) = (
        (mask.sequence as usize).next_multiple_of(QUERIES),
        consumers * QUERIES,
    );
    let (mut queues, sections) = (vec![(0, Vec::new()); blocks], heads.div_ceil(section));
    for section in 0..sections {
        for tile in 1..=end.div_ceil(span) {
            for head in section * heads / sections..(section + 1) * heads / sections {
                let task = Task {
                    head: head as i32,
                    start: end as i32 - (tile * span) as i32,
                };
                let first = queues.iter_mut().min_by_key(|(cost, _)| *cost);
                let (cost, queue) = first.expect("there is a block");
                *cost += 4 * task.steps(consumers as u32 - 1, mask) + OVERHEAD;
                queue.push(task);
            }
        }
    }
    let rounds = queues.iter().map(|(_, queue)| queue.len()).max();
    let round =
        |round| (queues.iter()).map(move |(_, queue)| *queue.get(round).unwrap_or(&Task::NONE));
    (0..rounds.unwrap_or(0)).flat_map(round).collect()
}

#[test]
fn each_task_comes_once_and_the_blocks_end_together() {
    let mask = Mask {
        sequence: 8190,
        is_causal: true,
    };
    let (mut seen, mut steps) = (std::collections::HashSet::new(), [0; 132]);
    for (index, task) in plan(61, 12, mask, 3, 132).into_iter().enumerate() {
        if task != Task::NONE {
            assert!(seen.insert((task.head, task.start)) && (-192..8190).contains(&task.start));
            steps[index % 132] += task.steps(2, mask);
        }
    }
    assert_eq!(seen.len(), 61 * 43);
    assert!(steps.iter().max().unwrap() * 132 * 100 < steps.iter().sum::<u32>() * 102);
}
