//! What is known of a pointer when the kernel is built, and constants in memory.

// SAFETY, for every call here: each handle is live, and its kind is tested where it matters.

use llvm_sys::LLVMOpcode;

use super::builder::{Builder, UNNAMED};
use super::debug::Location;
use super::global::{Attribute, Function, Variable};
use super::instruction::Call;
use super::library::{c_string, call, check_diagnostics, non_null};
use super::module::Module;
use super::types::{Space, Type};
use super::value::Value;
use crate::error::Result;

impl Value {
    /// The operand of a constant cast of this kind.
    fn cast_from(self, cast: LLVMOpcode) -> Option<Value> {
        let expression = non_null(unsafe { call!(core::LLVMIsAConstantExpr(self.0)) })?;
        (unsafe { call!(core::LLVMGetConstOpcode(expression)) } == cast).then(|| self.operand(0))
    }

    fn without_space_cast(self) -> Value {
        self.cast_from(LLVMOpcode::LLVMAddrSpaceCast)
            .unwrap_or(self)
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

impl Module {
    /// A new variable in global memory that holds `bytes`. It has no name yet.
    pub fn add_bytes(self, bytes: &[u8]) -> Variable {
        let array = Value::bytes(bytes);
        let variable = self.add_variable(array.ty(), Space::Global);
        variable.set_initializer(array);
        variable
    }

    /// Adds text to the module, as `global_asm!` does.
    pub fn append_assembly(self, text: &str) {
        let (start, length) = (text.as_ptr().cast(), text.len());
        unsafe { call!(core::LLVMAppendModuleInlineAsm(self.0, start, length)) }
    }
}

impl Builder {
    /// Loads from `offset` bytes after `address`.
    pub fn load_at(&self, Type(ty): Type, Value(address): Value, offset: u64) -> Value {
        let (Type(byte), Value(mut offset)) = (
            Type::integer(8),
            Value::integer(Type::integer(64), offset as i64),
        );
        unsafe {
            let address = call!(core::LLVMBuildGEP2(
                self.0,
                byte,
                address,
                &mut offset,
                1,
                UNNAMED
            ));
            Value(call!(core::LLVMBuildLoad2(self.0, ty, address, UNNAMED)))
        }
    }

    /// Assembly with no input and no effect, whose result is in a 32-bit register.
    pub fn pure_asm(&self, template: &str, result: Type) -> Value {
        let (ty, constraints) = (Type::function(result, &[]), "=r");
        let dialect = llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT;
        let call = unsafe {
            let asm = call!(core::LLVMGetInlineAsm(
                ty.0,
                template.as_ptr().cast(),
                template.len(),
                constraints.as_ptr().cast(),
                constraints.len(),
                0,
                0,
                dialect,
                0
            ));
            Call::from_raw(call!(core::LLVMBuildCall2(
                self.0,
                ty.0,
                asm,
                std::ptr::null_mut(),
                0,
                UNNAMED
            )))
        };
        call.add(Attribute::Memory);
        call.add(Attribute::WillReturn);
        call.value()
    }
}

impl Location {
    pub fn column(self) -> u32 {
        unsafe { call!(debuginfo::LLVMDILocationGetColumn(self.0)) }
    }
}

impl Function {
    pub fn run_passes(self, passes: &str) -> Result<()> {
        let passes = c_string(passes);
        unsafe {
            let options = call!(transforms::pass_builder::LLVMCreatePassBuilderOptions());
            let error = call!(transforms::pass_builder::LLVMRunPassesOnFunction(
                self.raw(),
                passes.as_ptr(),
                std::ptr::null_mut(),
                options
            ));
            call!(transforms::pass_builder::LLVMDisposePassBuilderOptions(
                options
            ));
            assert!(error.is_null(), "LLVM does not know the passes {passes:?}");
        }
        check_diagnostics()
    }
}
