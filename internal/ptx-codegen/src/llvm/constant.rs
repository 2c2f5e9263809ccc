//! What is known of a pointer when the kernel is built.

// SAFETY, for every call here: each handle is live, and its kind is tested where it matters.

use llvm_sys::LLVMOpcode;

use super::library::{call, non_null};
use super::value::Value;

impl Value {
    /// The first operand of a constant expression of this kind.
    fn cast_from(self, cast: LLVMOpcode) -> Option<Value> {
        let expression = non_null(unsafe { call!(core::LLVMIsAConstantExpr(self.0)) })?;
        (unsafe { call!(core::LLVMGetConstOpcode(expression)) } == cast).then(|| self.operand(0))
    }

    fn without_space_cast(self) -> Value {
        self.cast_from(LLVMOpcode::LLVMAddrSpaceCast)
            .unwrap_or(self)
    }

    /// Whether it is a constant pointer into some state space, made generic.
    pub fn is_cast_from_a_space(self) -> bool {
        match self.cast_from(LLVMOpcode::LLVMGetElementPtr) {
            Some(base) => base.is_cast_from_a_space(),
            None => self.cast_from(LLVMOpcode::LLVMAddrSpaceCast).is_some(),
        }
    }

    /// The number that a constant pointer was made of.
    pub fn as_address(self) -> Option<u64> {
        self.cast_from(LLVMOpcode::LLVMIntToPtr)?.as_u64()
    }

    /// Whether it is the address of a local or a global variable.
    pub fn is_in_a_variable(self) -> bool {
        let is_local = self.as_instruction().map(|i| i.opcode()) == Some(LLVMOpcode::LLVMAlloca);
        is_local || self.without_space_cast().as_variable().is_some()
    }

    /// What it points to, if that is a whole array of bytes that never changes.
    pub fn constant_bytes(self) -> Option<Vec<u8>> {
        let variable = self.without_space_cast().as_variable()?;
        let Value(array) = variable.initializer()?;
        unsafe {
            non_null(call!(core::LLVMIsAConstantDataArray(array)))?;
            let is_fixed = call!(core::LLVMIsGlobalConstant(variable.raw())) != 0;
            (is_fixed && call!(core::LLVMIsConstantString(array)) != 0).then(|| {
                let mut length = 0;
                let start = call!(core::LLVMGetAsString(array, &mut length));
                std::slice::from_raw_parts(start.cast(), length).to_vec()
            })
        }
    }
}
