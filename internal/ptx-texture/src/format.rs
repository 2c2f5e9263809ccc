//! What one texel holds.

/// The type of each channel of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each is the Rust type of that name")]
pub enum Channel {
    U8,
    U16,
    U32,
    I8,
    I16,
    I32,
    F16,
    F32,
}

impl Channel {
    /// Every one.
    pub const ALL: [Channel; 8] = {
        use Channel::*;
        [U8, U16, U32, I8, I16, I32, F16, F32]
    };

    /// Its size.
    pub const fn bytes(self) -> usize {
        match self {
            Channel::U8 | Channel::I8 => 1,
            Channel::U16 | Channel::I16 | Channel::F16 => 2,
            Channel::U32 | Channel::I32 | Channel::F32 => 4,
        }
    }

    /// Whether it is `F16` or `F32`.
    pub const fn is_float(self) -> bool {
        matches!(self, Channel::F16 | Channel::F32)
    }

    /// Whether it is a signed integer.
    pub const fn is_signed(self) -> bool {
        matches!(self, Channel::I8 | Channel::I16 | Channel::I32)
    }

    /// Whether it can be read as a fraction of its largest value.
    pub const fn is_normalizable(self) -> bool {
        !self.is_float() && self.bytes() < 4
    }
}

/// One, two or four channels of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// Their type.
    pub channel: Channel,
    /// Their number.
    pub channels: usize,
}

impl Format {
    /// So many channels of this type.
    pub const fn new(channel: Channel, channels: usize) -> Self {
        Format { channel, channels }
    }

    /// The size of a texel.
    pub const fn bytes(self) -> usize {
        self.channel.bytes() * self.channels
    }

    /// Says why the driver would refuse it.
    pub fn check(self) -> Result<(), String> {
        match self.channels {
            1 | 2 | 4 => Ok(()),
            other => Err(format!("a texel has 1, 2 or 4 channels, not {other}")),
        }
    }
}
