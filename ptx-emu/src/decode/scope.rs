//! What the names in a function mean.

use crate::loaded::Symbol;
use crate::program::{Reg, Slot};
use ptx_text::{Type, Variable};
use std::collections::HashMap;

/// What a name means within a function.
#[derive(Clone, Copy)]
pub(super) enum Binding<'a> {
    Register(Register),
    Frame(Slot),
    KernelParameter(Slot),
    Shared(&'a Variable),
    /// A `.global` or `.const` variable of the function's own.
    Static(Symbol),
    Label(u32),
    Targets(&'a [String]),
}

/// A declared register takes consecutive virtual ones: two for 128 bits, times its vector length.
#[derive(Clone, Copy)]
pub(super) struct Register {
    pub first: u32,
    pub ty: Type,
    pub length: u32,
}

impl Register {
    pub fn parts(self) -> impl Iterator<Item = Reg> {
        let count = self.length * self.ty.size().div_ceil(8) as u32;
        (self.first..self.first + count).map(|index| Reg::new_virtual(index as usize))
    }
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub names: HashMap<&'a str, Binding<'a>>,
    /// The declarations such as `%r<8>`. A register of one enters `names` when first used.
    pub ranges: HashMap<&'a str, &'a Variable>,
    /// For each variable in the scope's depot: where it starts there, and its place in the frame.
    pub depot: Option<Vec<(u32, Slot)>>,
}
