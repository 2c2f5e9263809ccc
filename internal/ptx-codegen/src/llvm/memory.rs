//! Loads, stores and their addresses.

// SAFETY, for every call here: each handle is live, and its opcode has been checked.

use llvm_sys::LLVMOpcode::*;
use llvm_sys::LLVMTypeKind::*;

use super::instruction::Instruction;
use super::library::{call, context};
use super::types::Type;
use super::value::Value;

impl Instruction {
    /// Its address, if it is a load or a store, and neither volatile nor atomic.
    pub fn plain_address(self) -> Option<Value> {
        let index = [LLVMLoad, LLVMStore]
            .iter()
            .position(|&it| it == self.opcode())?;
        let is_special = unsafe {
            call!(core::LLVMGetVolatile(self.raw())) | call!(core::LLVMIsAtomic(self.raw()))
        };
        (is_special == 0).then(|| self.operand(index as u32))
    }

    /// That of a load or a store.
    pub fn alignment(self) -> u32 {
        assert!(matches!(self.opcode(), LLVMLoad | LLVMStore));
        unsafe { call!(core::LLVMGetAlignment(self.raw())) }
    }

    pub fn set_alignment(self, bytes: u32) {
        assert!(matches!(self.opcode(), LLVMLoad | LLVMStore));
        unsafe { call!(core::LLVMSetAlignment(self.raw(), bytes)) }
    }

    /// Says of a load that nothing ever changes what it reads.
    pub fn mark_invariant(self) {
        let nothing = unsafe {
            call!(core::LLVMMDNodeInContext2(
                context(),
                std::ptr::null_mut(),
                0
            ))
        };
        self.set_metadata("invariant.load", nothing);
    }

    /// If it offsets a pointer through arrays: each index, with the bytes of one step of it.
    pub fn strides(self) -> Option<Vec<(Value, u64)>> {
        if self.opcode() != LLVMGetElementPtr
            || !self.ty().is_pointer()
            || self.ty().lanes().is_some()
        {
            return None;
        }
        let mut ty = Some(Type(unsafe {
            call!(core::LLVMGetGEPSourceElementType(self.raw()))
        }));
        let stride = |index| {
            let Type(this) = ty?;
            let is_array = unsafe { call!(core::LLVMGetTypeKind(this)) } == LLVMArrayTypeKind;
            ty = is_array.then(|| Type(unsafe { call!(core::LLVMGetElementType(this)) }));
            Some((index, self.size_of(Type(this))))
        };
        self.operands().into_iter().skip(1).map(stride).collect()
    }

    /// The bytes of a sized type, in this instruction's module.
    pub fn size_of(self, Type(ty): Type) -> u64 {
        unsafe {
            let module = call!(core::LLVMGetGlobalParent(self.block().parent().raw()));
            call!(target::LLVMABISizeOfType(
                call!(target::LLVMGetModuleDataLayout(module)),
                ty
            ))
        }
    }
}
