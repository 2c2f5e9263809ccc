//! Source locations.

// SAFETY, for every call here: a `Location` is a live `DILocation`, and a `File` is a `DIFile`.

use std::path::{Path, PathBuf};

use llvm_sys::prelude::LLVMMetadataRef;

use super::library::{call, counted_text, list, non_null};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Location(pub LLVMMetadataRef);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct File(LLVMMetadataRef);

impl Location {
    /// This location, then each call that it was inlined into.
    pub fn frames(self) -> Vec<Location> {
        let caller = |frame| unsafe { call!(debuginfo::LLVMDILocationGetInlinedAt(frame)) };
        list(self.0, caller, Location)
    }

    pub fn line(self) -> u32 {
        unsafe { call!(debuginfo::LLVMDILocationGetLine(self.0)) }
    }

    pub fn column(self) -> u32 {
        unsafe { call!(debuginfo::LLVMDILocationGetColumn(self.0)) }
    }

    pub fn file(self) -> Option<File> {
        let scope = unsafe { call!(debuginfo::LLVMDILocationGetScope(self.0)) };
        non_null(unsafe { call!(debuginfo::LLVMDIScopeGetFile(scope)) }).map(File)
    }
}

impl File {
    pub fn path(self) -> PathBuf {
        let mut length = 0;
        unsafe {
            let start = call!(debuginfo::LLVMDIFileGetDirectory(self.0, &mut length));
            let folder = counted_text(start, length as usize);
            let start = call!(debuginfo::LLVMDIFileGetFilename(self.0, &mut length));
            Path::new(&folder).join(counted_text(start, length as usize))
        }
    }
}
