//! Handles. The program sees them as pointers, but they are numbers that are never used twice, so
//! a stale one is an error and no more.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::error::{Code, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Handle = Handle(0);

    pub fn new() -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(0x100);
        Handle(NEXT.fetch_add(0x10, Relaxed))
    }
}

/// The live objects of one kind, oldest first.
#[derive(Clone)]
pub struct Table<T>(pub BTreeMap<Handle, T>);

impl<T> Default for Table<T> {
    fn default() -> Self {
        Table(BTreeMap::new())
    }
}

impl<T> Table<T> {
    pub fn add(&mut self, object: T) -> Handle {
        let handle = Handle::new();
        self.0.insert(handle, object);
        handle
    }

    pub fn get(&self, handle: Handle) -> Result<&T> {
        Ok(self.0.get(&handle).ok_or(Code::InvalidHandle)?)
    }

    pub fn get_mut(&mut self, handle: Handle) -> Result<&mut T> {
        Ok(self.0.get_mut(&handle).ok_or(Code::InvalidHandle)?)
    }

    pub fn remove(&mut self, handle: Handle) -> Result<T> {
        Ok(self.0.remove(&handle).ok_or(Code::InvalidHandle)?)
    }
}
