//! The state of the decoder, and the ways to add ops, registers and labels.

use super::scope::Scope;
use crate::alu::DecodeError;
use crate::error::Error;
use crate::loaded::Loaded;
use crate::program::{Action, Op, Origin, Program, Reg, Slot, Special, Variable};
use std::collections::HashMap;

pub(super) type Result<T> = std::result::Result<T, Error>;

/// The state of the function being decoded.
#[derive(Default)]
pub(super) struct Local<'a> {
    pub index: usize,
    pub scopes: Vec<Scope<'a>>,
    /// For each virtual register, the bytes that a GPU needs to save it.
    pub widths: Vec<u8>,
    pub labels: Vec<u32>,
    pub frame_used: u32,
    /// The end of the last `.local` variable, below which no room is used again.
    pub frame_floor: u32,
    pub frame_size: u32,
    pub frame_align: u32,
    pub variables: Vec<Variable>,
    pub gaps: Vec<Slot>,
    /// The size of the `.local` variables without gaps.
    pub declared_bytes: u32,
    pub carry: Option<Reg>,
    /// The registers that hold the address of a variable.
    pub roots: Vec<(Reg, Origin)>,
    /// The variable that the present instruction names in brackets.
    pub named_origin: Option<Origin>,
    /// What a `.pragma "used_bytes_mask"` says of the next instruction.
    pub used_bytes: Option<u32>,
}

pub(super) struct Builder<'a> {
    pub module: &'a Loaded,
    pub program: Program,
    pub local: Local<'a>,
    /// The items of the functions found so far, in the order of `program.functions`.
    pub reached: Vec<usize>,
    /// The places in `reached` of the functions that a pointer may lead to.
    pub address_taken: Vec<usize>,
    pub line: u32,
    /// The guard of the present instruction.
    pub guard: Option<(Reg, bool)>,
    pub constants: HashMap<u64, Reg>,
    pub shared: HashMap<*const ptx_text::Variable, Slot>,
    pub dynamic_align: u32,
}

/// The register that holds the frame's address.
pub(super) const FRAME: Reg = Reg::new_virtual(0);
/// The label at a function's end.
pub(super) const END: u32 = 0;

impl<'a> Builder<'a> {
    pub fn invalid(&self, message: impl Into<String>) -> Error {
        Error::invalid(self.line, message)
    }

    pub fn not_emulated(&self, instruction: &str) -> Error {
        let (line, instruction) = (self.line, instruction.to_owned());
        Error::NotEmulated { line, instruction }
    }

    /// Gives a decoder's error its line.
    pub fn decoded<T>(&self, result: std::result::Result<T, DecodeError>) -> Result<T> {
        result.map_err(|error| match error {
            DecodeError::NotEmulated(mnemonic) => self.not_emulated(&mnemonic),
            other => self.invalid(other.to_string()),
        })
    }

    pub fn temporary(&mut self) -> Reg {
        self.local.widths.push(0);
        Reg::new_virtual(self.local.widths.len() - 1)
    }

    pub fn constant(&mut self, value: u64) -> Reg {
        let known = self.constants.get(&value).copied();
        let reg = known.unwrap_or_else(|| self.new_constant(value));
        self.constants.insert(value, reg);
        reg
    }

    /// A constant that no other operand shares.
    pub fn new_constant(&mut self, value: u64) -> Reg {
        self.program.constants.push(value);
        Reg::constant(self.program.constants.len() - 1)
    }

    pub fn special(&mut self, special: Special) -> Reg {
        if let Special::Fixed(value) = special {
            return self.constant(value);
        }
        let program = &mut self.program;
        if let Some(&(_, reg)) = program.specials.iter().find(|known| known.0 == special) {
            return reg;
        }
        let reg = Reg::slot(program.registers);
        program.registers += 1;
        program.specials.push((special, reg));
        reg
    }

    pub fn new_label(&mut self) -> u32 {
        self.local.labels.push(0);
        self.local.labels.len() as u32 - 1
    }

    pub fn place_label(&mut self, label: u32) {
        self.local.labels[label as usize] = self.program.ops.len() as u32;
    }

    /// Adds an op under the present guard.
    pub fn emit(&mut self, action: Action) {
        if let Action::Load(_) | Action::Store(_) | Action::Atomic(_) = action
            && let Some(origin) = self.local.named_origin
        {
            let pc = self.program.ops.len() as u32;
            self.program.provenance.accesses.push((pc, origin));
        }
        self.program.sources.note_op(self.line);
        self.program.ops.push(Op::new(action, self.guard));
    }
}
