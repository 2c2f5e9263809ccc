//! Where variables lie, and which one an address was computed from.

/// Some bytes of a frame, of shared memory or of the kernel's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub offset: u32,
    pub size: u32,
}

impl Slot {
    pub fn end(self) -> u32 {
        self.offset + self.size
    }

    pub fn moved(self, by: u32) -> Self {
        Slot {
            offset: self.offset + by,
            ..self
        }
    }

    pub fn contains(self, offset: u32, len: usize) -> bool {
        self.offset <= offset && offset as usize + len <= self.end() as usize
    }

    /// How many bytes `offset` lies outside.
    pub fn distance(self, offset: u32) -> u32 {
        self.offset
            .saturating_sub(offset)
            .max(offset.saturating_add(1).saturating_sub(self.end()))
    }
}

/// A shared or local variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// What reports call it.
    pub description: String,
    pub slot: Slot,
    pub align: u32,
}

impl Variable {
    /// A place in or near it, in words that follow "at".
    pub fn describe(&self, offset: u32) -> String {
        let Slot {
            offset: start,
            size,
        } = self.slot;
        let offset = offset.wrapping_sub(start) as i32;
        format!(
            "offset {offset} of {}, which has {size} bytes",
            self.description
        )
    }
}

#[derive(Default)]
pub struct SharedLayout {
    /// The static variables, in order.
    pub variables: Vec<Variable>,
    /// The size that the GPU would count, without the gaps that catch overruns.
    pub declared: u32,
    /// Where the dynamic part starts.
    pub dynamic: u32,
}

/// Something that pointers are derived from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The eight bytes at this offset of the kernel's parameters, which may be a mere integer.
    Parameter(u32),
    /// The `.global` or `.const` variable at this generic address.
    Static(u64),
    Shared(Slot),
    DynamicShared,
    /// In the frame of the function that makes the access.
    Local(Slot),
}

/// The origins that flow into the address of one op.
pub struct Provenance {
    pub pc: u32,
    /// Those that are added in just once, on every path.
    pub bases: Vec<Origin>,
    /// Those that take part in any other way, as in a difference of pointers.
    pub others: Vec<Origin>,
}
