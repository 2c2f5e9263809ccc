//! The storage of an allocation.

use std::ops::{Deref, Range};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

pub enum Words {
    Own(Box<[AtomicU32]>),
    /// With other emulators, in a multicast object.
    Shared(Arc<[AtomicU32]>),
    /// The host's own memory, which it keeps valid for as long as this exists.
    Lent(&'static [AtomicU32]),
}

impl Words {
    /// These bytes, for a copy that is faster than one of words, unless another emulator may be at them.
    pub fn bytes(&self, range: Range<usize>) -> Option<*mut u8> {
        let is_plain = cfg!(target_endian = "little") && !matches!(self, Words::Shared(_));
        let start = self.as_ptr().cast::<u8>().cast_mut();
        (is_plain && range.end <= 4 * self.len()).then(|| start.wrapping_add(range.start))
    }
}

impl Deref for Words {
    type Target = [AtomicU32];

    #[inline(always)]
    fn deref(&self) -> &[AtomicU32] {
        match self {
            Words::Own(words) => words,
            Words::Shared(words) => words,
            Words::Lent(words) => words,
        }
    }
}
