//! The ops of a kernel and of the functions that it calls.

use super::action::Action;
use super::layout::{Provenance, SharedLayout, Slot, Variable};
use super::operands::Use;
use super::reg::{Reg, Regs};
use super::source::Sources;
use super::special::Special;
use crate::error::Error;
use crate::target::Gpu;
use std::ops::Range;

/// One step of a warp. A PTX instruction becomes one of these, or a few.
pub struct Op {
    pub action: Action,
    /// The predicate, and whether it is negated.
    pub guard: Option<(Reg, bool)>,
    /// All that the action reads, for analyses that treat every op alike.
    pub reads: Regs,
    /// All that it writes.
    pub writes: Regs,
    /// Whether control can arrive other than from the op before.
    pub is_leader: bool,
}

impl Op {
    pub fn new(action: Action, guard: Option<(Reg, bool)>) -> Self {
        let (reads, writes) = Default::default();
        let mut op = Op {
            action,
            guard,
            reads,
            writes,
            is_leader: false,
        };
        op.rename(|reg| reg);
        op
    }

    /// Replaces every register.
    pub fn rename(&mut self, new: impl Fn(Reg) -> Reg) {
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        self.action.visit_registers(&mut |reg, usage| {
            *reg = new(*reg);
            reads.extend((usage != Use::Write).then_some(*reg));
            writes.extend((usage != Use::Read).then_some(*reg));
        });
        self.guard = self
            .guard
            .map(|(predicate, negated)| (new(predicate), negated));
        (self.reads, self.writes) = (reads.into(), writes.into());
    }

    /// The guard's predicate, and all that the action reads.
    pub fn inputs(&self) -> impl Iterator<Item = Reg> {
        self.guard
            .iter()
            .map(|guard| guard.0)
            .chain(self.reads.iter().copied())
    }
}

/// Each function has registers of its own, which only a recursive call has to save.
pub struct Function {
    pub name: String,
    /// What a pointer to it holds.
    pub address: u64,
    pub entry: u32,
    pub registers: Range<usize>,
    /// Holds the local address of the frame: parameters, results and `.local` variables.
    pub frame: Reg,
    pub frame_size: u32,
    pub frame_align: u32,
    /// The `.local` variables, in order.
    pub variables: Vec<Variable>,
    /// The parts of the frame that are left free to catch overruns.
    pub gaps: Vec<Slot>,
    /// What a call takes of a GPU's stack.
    pub stack_bytes: u32,
    pub parameters: Vec<Slot>,
    pub results: Vec<Slot>,
}

/// A constant that a launch fills from the kernel's parameters.
#[derive(Clone, Copy)]
pub struct ParameterConstant {
    pub reg: Reg,
    pub slot: Slot,
    pub signed: bool,
}

#[derive(Default)]
pub struct Program {
    pub ops: Vec<Op>,
    /// The kernel comes first.
    pub functions: Vec<Function>,
    pub constants: Vec<u64>,
    pub parameter_constants: Vec<ParameterConstant>,
    /// Registers that are set before a warp starts, and never written.
    pub specials: Vec<(Special, Reg)>,
    pub registers: usize,
    /// The registers that may be read before they are written, and so start as zero.
    pub zeroed: Vec<Reg>,
    /// The registers that outlive a basic block and can decide what a thread does next.
    pub deciding: Vec<Reg>,
    pub parameters: Vec<Slot>,
    pub directives: Vec<ptx_text::Directive>,
    pub shared: SharedLayout,
    /// The generic address of constant address 0.
    pub constant_bank: u64,
    pub sources: Sources,
    pub provenance: Provenance,
    /// The stack that a driver provides whatever the limit, or that the module asks for.
    pub stack_bytes: u32,
    /// The texts of a Rust module's panics.
    pub messages: Option<ptx_abi::panic::Table>,
    /// Whether blocks may talk through global memory, so that their order matters.
    pub blocks_interact: bool,
    /// Whether it has relaxed atomics that may reach global memory, and whose results it does not use.
    pub has_reductions: bool,
    /// Whether anything releases at the scope of the grid, as it must to order two clusters.
    pub releases_to_grid: bool,
    pub has_barriers: bool,
    pub reads_clock: bool,
    /// Whether any thread has local memory, or makes a call.
    pub has_stack: bool,
    /// The GPU that the module's target stands for.
    pub gpu: Gpu,
    /// The `.cta_group` of its `tcgen05` instructions.
    pub tensor_blocks: Option<usize>,
    /// Whether a `tcgen05.commit` waits only for the reads of A.
    pub commits_reads_of_a: bool,
}

impl Program {
    pub fn uses(&self, special: Special) -> bool {
        self.specials.iter().any(|known| known.0 == special)
    }

    /// The numbers of one of the kernel's directives, padded with ones.
    pub fn directive(&self, name: &str) -> Option<[u32; 3]> {
        let found = self
            .directives
            .iter()
            .find(|directive| directive.name == name)?;
        Some(std::array::from_fn(|axis| {
            found.values.get(axis).copied().unwrap_or(1)
        }))
    }

    /// The registers that a thread starts with, if the directives fix that. Otherwise ptxas
    /// ignores `setmaxnreg`.
    pub fn entry_registers(&self) -> Option<u32> {
        if let Some([most, ..]) = self.directive("maxnreg") {
            return Some(most.min(256).next_multiple_of(8));
        }
        let block = self.directive("reqntid").or(self.directive("maxntid"))?;
        let factors = block.into_iter().chain(self.directive("minnctapersm")?);
        let threads = factors.fold(1, u32::saturating_mul);
        Some(65_536u32.checked_div(threads)?.min(256) / 8 * 8)
    }

    /// The bytes of global memory that each block has to itself, if the kernel asks for any.
    pub fn block_memory(&self) -> Option<u32> {
        let least = self.directive("minperctamemory")?[0];
        Some(least.div_ceil(1024).max(1).saturating_mul(1024))
    }

    /// Lays the arguments out as the kernel's parameters.
    pub fn pack(&self, arguments: &[&[u8]]) -> Result<Vec<u8>, Error> {
        let name = &self.functions[0].name;
        let (wanted, given) = (self.parameters.len(), arguments.len());
        if wanted != given {
            let message = format!("`{name}` takes {wanted} arguments, but {given} were given");
            return Err(Error::Launch(message));
        }
        let mut bytes = Vec::new();
        for (number, (slot, argument)) in (1..).zip(self.parameters.iter().zip(arguments)) {
            let (wanted, given) = (slot.size as usize, argument.len());
            if wanted != given {
                return Err(Error::Launch(format!(
                    "argument {number} of `{name}` must have {wanted} bytes, but has {given}"
                )));
            }
            bytes.resize(slot.offset as usize, 0);
            bytes.extend_from_slice(argument);
        }
        Ok(bytes)
    }
}
