//! The storage of an allocation.

use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

pub enum Words {
    Own(Box<[AtomicU32]>),
    /// With other emulators, in a multicast object.
    Shared(Arc<[AtomicU32]>),
    /// The host's own memory, which it keeps valid for as long as this exists.
    Lent(&'static [AtomicU32]),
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
