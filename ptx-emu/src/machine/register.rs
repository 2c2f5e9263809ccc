//! The storage of one register.

use crate::alu::Lanes;
use std::ops::{Deref, DerefMut};

/// Its alignment keeps the host's vector loads and stores within cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Register(pub Lanes);

impl Deref for Register {
    type Target = Lanes;

    #[inline(always)]
    fn deref(&self) -> &Lanes {
        &self.0
    }
}

impl DerefMut for Register {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Lanes {
        &mut self.0
    }
}
