//! Stretches of plain arithmetic, laid out so that a whole warp runs them with no further decisions.

use super::register::Register;
use crate::alu::{self, Lanes};
use crate::program::{Action, Op, Program, Reg};

const MOST_SOURCES: usize = 3;

/// Where a source is.
#[derive(Clone, Copy)]
enum Bank {
    Registers,
    Constants,
    /// It is also the result, so it is copied first.
    Spare,
}

struct Step<'a> {
    /// Absent for a move.
    function: Option<&'a alu::Op>,
    /// Those that it lacks repeat the first.
    sources: [(Bank, u32); MOST_SOURCES],
    count: u8,
    needs_spare: bool,
    result: u32,
}

/// The steps from some op on, and the op after them.
#[derive(Clone, Copy)]
struct Stretch {
    first: u32,
    end: u32,
    next: u32,
}

pub struct Stretches<'a> {
    steps: Vec<Step<'a>>,
    /// For each op.
    from: Vec<Stretch>,
    /// No step names more than these.
    registers: usize,
    constants: usize,
}

impl<'a> Step<'a> {
    fn of(op: &'a Op, program: &Program) -> Option<Self> {
        let (function, sources, result) = match &op.action {
            _ if op.guard.is_some() => return None,
            Action::Alu(alu) if alu.second.is_none() => {
                (Some(&alu.function), &alu.sources, alu.result)
            }
            Action::Move { to, from } if to.len() == 1 && from.len() == 1 => (None, from, to[0]),
            _ => return None,
        };
        let exists = |reg: &Reg| {
            reg.index()
                < if reg.is_constant() {
                    program.constants.len()
                } else {
                    program.registers
                }
        };
        let is_sound = sources.iter().all(exists) && result.index() < program.registers;
        let locate = |reg: Reg| match reg.index() {
            index if reg.is_constant() => (Bank::Constants, index as u32),
            index if index == result.index() => (Bank::Spare, 0),
            index => (Bank::Registers, index as u32),
        };
        if !is_sound || !(1..=MOST_SOURCES).contains(&sources.len()) {
            return None;
        }
        let located = std::array::from_fn(|at| locate(*sources.get(at).unwrap_or(&sources[0])));
        Some(Step {
            function,
            sources: located,
            count: sources.len() as u8,
            needs_spare: located.iter().any(|it| matches!(it.0, Bank::Spare)),
            result: result.index() as u32,
        })
    }
}

impl<'a> Stretches<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (mut steps, mut from, mut open) = (Vec::new(), Vec::<Stretch>::new(), 0);
        for (pc, op) in (0..).zip(&program.ops) {
            let first = steps.len() as u32;
            from.push(Stretch {
                first,
                end: first,
                next: pc,
            });
            match Step::of(op, program) {
                Some(step) => steps.push(step),
                None if matches!(op.action, Action::Nothing) => {}
                None => {
                    from[open..]
                        .iter_mut()
                        .for_each(|it| (it.end, it.next) = (first, pc));
                    open = from.len();
                }
            }
        }
        Stretches {
            steps,
            from,
            registers: program.registers,
            constants: program.constants.len(),
        }
    }

    /// Runs the stretch from `pc` on for all lanes, and gives the op after it.
    #[inline(always)]
    pub fn run(
        &self,
        pc: u32,
        registers: &mut [Register],
        constants: &[Register],
        [spare, unused]: &mut [Register; 2],
    ) -> u32 {
        let Stretch { first, end, next } = self.from[pc as usize];
        assert!(registers.len() >= self.registers && constants.len() >= self.constants);
        let (registers, spare) = (registers.as_mut_ptr(), &raw mut *spare);
        let banks = [
            registers.cast_const(),
            constants.as_ptr(),
            spare.cast_const(),
        ];
        for step in &self.steps[first as usize..end as usize] {
            // SAFETY: `Step::of` has held each index to the lengths above, and no source is the result.
            unsafe {
                let result = registers.add(step.result as usize);
                if step.needs_spare {
                    *spare = *result;
                }
                let source = |(bank, index): (Bank, u32)| -> &Lanes {
                    &(*banks[bank as usize].add(index as usize)).0
                };
                let [a, b, c] = step.sources;
                let sources = [source(a), source(b), source(c)];
                match step.function {
                    Some(function) => {
                        function.apply_warp(&sources[..step.count.into()], &mut *result, unused)
                    }
                    None => (*result).0 = *sources[0],
                }
            }
        }
        next
    }
}
