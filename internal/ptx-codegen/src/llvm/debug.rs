//! Source locations.

// SAFETY, for every call here: a `Location` is a live `DILocation`, and a `File` is a `DIFile`.

use std::path::{Path, PathBuf};

use llvm_sys::prelude::LLVMMetadataRef;

use super::library::{call, context, counted_text, list, non_null};

/// `DW_TAG_subprogram`
const SUBPROGRAM_TAG: u16 = 0x2E;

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

    /// Another line of the same function, which is taken not to be inlined.
    pub fn with_line(self, line: u32) -> Location {
        unsafe {
            let (scope, caller) = (
                call!(debuginfo::LLVMDILocationGetScope(self.0)),
                std::ptr::null_mut(),
            );
            Location(call!(debuginfo::LLVMDIBuilderCreateDebugLocation(
                context(),
                line,
                0,
                scope,
                caller
            )))
        }
    }

    /// The name of the function that holds the line, as the source has it.
    pub fn function_name(self) -> String {
        // A block's parent is its operand 1, and a function's name its operand 2.
        let operand = |node, index: usize| unsafe {
            let node = call!(core::LLVMMetadataAsValue(context(), node));
            let mut operands =
                vec![std::ptr::null_mut(); call!(core::LLVMGetMDNodeNumOperands(node)) as usize];
            call!(core::LLVMGetMDNodeOperands(node, operands.as_mut_ptr()));
            operands.get(index).copied().and_then(non_null)
        };
        let name = || unsafe {
            let mut scope = call!(debuginfo::LLVMDILocationGetScope(self.0));
            while call!(debuginfo::LLVMGetDINodeTag(scope)) != SUBPROGRAM_TAG {
                scope = call!(core::LLVMValueAsMetadata(operand(scope, 1)?));
            }
            let mut length = 0;
            let start = call!(core::LLVMGetMDString(operand(scope, 2)?, &mut length));
            Some(counted_text(start, length as usize))
        };
        name().unwrap_or_default()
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
