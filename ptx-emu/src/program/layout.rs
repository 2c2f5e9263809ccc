//! Where variables lie, and which one an address was computed from.

/// Some bytes of a frame, of shared memory or of the kernel's parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

/// A variable that pointers are derived from. Buffers and statics lie too far apart to need this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// At this generic address.
    Constant(u64),
    Shared(Slot),
    DynamicShared,
    /// In the frame of the function that names it.
    Local(Slot),
}

/// Where a program takes the address of a variable.
#[derive(Clone, Copy)]
pub enum Root {
    /// The constant with this index holds it.
    Constant(usize),
    /// The op at this place computes it.
    Result(u32),
}

/// What the decoder knows of the variables that addresses are computed from.
#[derive(Default)]
pub struct Provenance {
    pub roots: Vec<(Root, Origin)>,
    /// The ops whose address has the same origin on every path.
    pub accesses: Vec<(u32, Origin)>,
    /// The origins that only a run can follow, as when a pointer goes through memory or a call.
    pub escaping: Vec<Origin>,
}
