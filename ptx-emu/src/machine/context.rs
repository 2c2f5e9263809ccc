//! What all the clusters of a launch share.

use super::place::{FOREIGN, Place, split_shared};
use super::reductions::Sequencer;
use super::register::Register;
use super::relay::{Baton, Legs};
use super::stretches::Stretches;
use crate::fault::Site;
use crate::lanes::{extend, from_bytes};
use crate::memory::{Budget, Memory, Owner, SHARED_START, slot_of};
use crate::options::Options;
use crate::program::{Program, Slot, Special, Variable};
use crate::shape::Shape;
use std::sync::atomic::AtomicU64;

pub struct Context<'a> {
    pub program: &'a Program,
    pub shape: Shape,
    pub memory: &'a Memory,
    pub options: &'a Options,
    pub parameters: &'a [u8],
    pub budget: Budget,
    pub constants: Vec<Register>,
    pub stretches: Stretches<'a>,
    /// The shared memory that exists, in order.
    pub shared: Vec<Variable>,
    /// The most that a thread's stack may hold.
    pub stack_limit: u32,
    /// The first cluster that has neither started nor been cancelled.
    pub next_cluster: AtomicU64,
    /// Set if reductions of global memory are put off.
    pub sequencer: Option<Sequencer>,
    /// Set if clusters that talk run as a relay, and if they do so on several cores.
    pub legs: Option<&'a Legs>,
    pub baton: Option<Baton>,
}

impl<'a> Context<'a> {
    pub fn new(
        program: &'a Program,
        shape: Shape,
        memory: &'a Memory,
        options: &'a Options,
        parameters: &'a [u8],
    ) -> Self {
        let part = |description: &str, offset, size| Variable {
            description: description.into(),
            slot: Slot { offset, size },
            align: 16,
        };
        let (layout, mut shared) = (&program.shared, Vec::new());
        if program.uses(Special::Reserved) {
            shared.push(part(
                "the shared memory that the system reserves",
                0,
                SHARED_START,
            ));
        }
        shared.extend_from_slice(&layout.variables);
        if shape.dynamic_shared > 0 || program.uses(Special::DynamicShared) {
            shared.push(part(
                "dynamic shared memory",
                layout.dynamic,
                shape.dynamic_shared,
            ));
        }
        let mut constants: Vec<_> = program
            .constants
            .iter()
            .map(|&value| Register([value; 32]))
            .collect();
        for constant in &program.parameter_constants {
            let bytes = &parameters[constant.slot.offset as usize..constant.slot.end() as usize];
            *constants[constant.reg.index()] = [extend(bytes, constant.signed); 32];
        }
        Context {
            program,
            shape,
            memory,
            options,
            parameters,
            budget: Budget::new(memory.used(), options.memory_limit),
            constants,
            stretches: Stretches::new(program),
            shared,
            next_cluster: 0.into(),
            sequencer: None,
            legs: None,
            baton: None,
            stack_limit: options.stack_limit.max(program.stack_bytes),
        }
    }

    /// The size of a block's shared memory, with its gaps.
    pub fn shared_extent(&self) -> usize {
        self.shared
            .last()
            .map_or(0, |last| last.slot.end() as usize)
    }

    /// The shared variable that holds all these bytes.
    #[inline]
    pub fn shared_variable(&self, offset: usize, len: usize) -> Option<&Variable> {
        let index = self
            .shared
            .partition_point(|known| known.slot.end() as usize <= offset);
        self.shared
            .get(index)
            .filter(|found| found.slot.contains(offset as u32, len))
    }

    /// The eight bytes at an offset of the kernel's parameters.
    pub fn parameter(&self, offset: u32) -> u64 {
        from_bytes(&self.parameters[offset as usize..][..8])
    }

    /// `pcs` are an op and then the calls that led to it.
    pub fn site(&self, block: u32, thread: u32, pcs: &[u32]) -> Site {
        let sources = &self.program.sources;
        Site {
            block: self.shape.block_id(block),
            thread: self.shape.thread_id(thread),
            ptx_line: sources.ptx_line(pcs[0]),
            source: sources.lines(pcs),
            seed: self.options.seed,
        }
    }

    /// A place in words that follow "at".
    pub fn describe(&self, place: Place) -> String {
        match place {
            Place::Global(address) => self.memory.describe(address) + &self.argument_note(address),
            Place::Shared(address) => self.describe_shared(address),
            Place::Local(address) => format!("local address {address:#x}"),
        }
    }

    /// Which argument points to the allocation around `address`, if it has no name.
    fn argument_note(&self, address: u64) -> String {
        let slot = slot_of(address);
        let is_unnamed = self
            .memory
            .slots()
            .get(slot)
            .is_some_and(|found| found.owner == Owner::Host(None));
        let points_there = |parameter: &Slot| {
            let mut words = (parameter.offset..parameter.end().saturating_sub(7)).step_by(8);
            is_unnamed && words.any(|offset| slot_of(self.parameter(offset)) == slot)
        };
        let index = self.program.parameters.iter().position(points_there);
        index.map_or(String::new(), |index| format!(" (argument {})", index + 1))
    }

    fn describe_shared(&self, address: u32) -> String {
        let ((rank, offset), ranks) = (split_shared(address), self.shape.ranks());
        let nearest = self
            .shared
            .iter()
            .min_by_key(|known| known.slot.distance(offset as u32));
        let place = match nearest {
            Some(variable) => variable.describe(offset as u32),
            None => format!("address {offset:#x} of shared memory, of which the launch has none"),
        };
        match ranks == 1 && rank == 0 {
            true => place,
            false if rank == FOREIGN as usize => {
                place + ", in another block, which this instruction cannot reach"
            }
            false => format!("{place}, in rank {rank} of a cluster of {ranks}"),
        }
    }
}
