//! Where an operand's values are kept.

/// A slot in a warp's register file, or in the launch's table of constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(u32);

/// The parts of a vector or fragment.
pub type Regs = Box<[Reg]>;

impl Reg {
    const CONSTANT: u32 = 1 << 31;
    const VIRTUAL: u32 = 1 << 30;

    pub const fn slot(index: usize) -> Self {
        Reg(index as u32)
    }

    pub const fn constant(index: usize) -> Self {
        Reg(Self::CONSTANT | index as u32)
    }

    /// A register of the function being decoded, which has no slot yet.
    pub const fn new_virtual(index: usize) -> Self {
        Reg(Self::VIRTUAL | index as u32)
    }

    #[inline]
    pub fn index(self) -> usize {
        (self.0 & (Self::VIRTUAL - 1)) as usize
    }

    #[inline]
    pub fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    pub fn virtual_index(self) -> Option<usize> {
        (self.0 & Self::VIRTUAL != 0).then(|| self.index())
    }
}
