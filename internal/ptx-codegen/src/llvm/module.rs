//! Modules.

// SAFETY, for every call here: a `Module` is a live module of the session's context.

use std::{fmt, ptr};

use llvm_sys::prelude::{LLVMMemoryBufferRef, LLVMModuleRef};

use super::global::{Function, Global, Variable};
use super::instruction::Instruction;
use super::library::{c_string, call, check_diagnostics, context, list, non_null, owned_text};
use super::types::{Space, Type};
use super::value::Value;
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct Module(pub LLVMModuleRef);

fn buffer(bytes: &[u8]) -> LLVMMemoryBufferRef {
    let (start, name) = (bytes.as_ptr().cast(), c"".as_ptr());
    unsafe {
        call!(core::LLVMCreateMemoryBufferWithMemoryRangeCopy(
            start,
            bytes.len(),
            name
        ))
    }
}

impl Module {
    pub fn from_bitcode(bytes: &[u8]) -> Result<Module> {
        let (buffer, mut module) = (buffer(bytes), ptr::null_mut());
        unsafe {
            call!(bit_reader::LLVMParseBitcodeInContext2(
                context(),
                buffer,
                &mut module
            ));
            call!(core::LLVMDisposeMemoryBuffer(buffer));
        }
        check_diagnostics().map(|()| Module(module))
    }

    /// Reads each function's body only when linking needs it.
    pub fn from_bitcode_lazily(bytes: &[u8]) -> Result<Module> {
        let (buffer, mut module) = (buffer(bytes), ptr::null_mut());
        unsafe {
            call!(bit_reader::LLVMGetBitcodeModuleInContext2(
                context(),
                buffer,
                &mut module
            ))
        };
        check_diagnostics().map(|()| Module(module))
    }

    pub fn from_ir(text: &str) -> Result<Module> {
        let (buffer, mut module) = (buffer(text.as_bytes()), ptr::null_mut());
        let mut error = ptr::null_mut();
        unsafe {
            let failed = call!(ir_reader::LLVMParseIRInContext2(
                context(),
                buffer,
                &mut module,
                &mut error
            ));
            call!(core::LLVMDisposeMemoryBuffer(buffer));
            match failed {
                0 => Ok(Module(module)),
                _ => Err(Error::Llvm(owned_text(error))),
            }
        }
    }

    /// A new module for the same target.
    pub fn empty_like(self) -> Module {
        unsafe {
            let new = call!(core::LLVMModuleCreateWithNameInContext(
                c"".as_ptr(),
                context()
            ));
            call!(core::LLVMSetTarget(new, call!(core::LLVMGetTarget(self.0))));
            Module(new)
        }
    }

    pub fn duplicate(self) -> Module {
        Module(unsafe { call!(core::LLVMCloneModule(self.0)) })
    }

    /// Moves everything in `other` into this module, and erases `other`.
    pub fn link(self, other: Module) -> Result<()> {
        unsafe { call!(linker::LLVMLinkModules2(self.0, other.0)) };
        check_diagnostics()
    }

    pub fn functions(self) -> Vec<Function> {
        list(
            unsafe { call!(core::LLVMGetFirstFunction(self.0)) },
            |raw| unsafe { call!(core::LLVMGetNextFunction(raw)) },
            |raw| unsafe { Function::from_raw(raw) },
        )
    }

    pub fn variables(self) -> Vec<Variable> {
        list(
            unsafe { call!(core::LLVMGetFirstGlobal(self.0)) },
            |raw| unsafe { call!(core::LLVMGetNextGlobal(raw)) },
            |raw| unsafe { Variable::from_raw(raw) },
        )
    }

    pub fn globals(self) -> impl Iterator<Item = Global> {
        let functions = self.functions().into_iter().map(|function| *function);
        functions.chain(self.variables().into_iter().map(|variable| *variable))
    }

    pub fn instructions(self) -> impl Iterator<Item = Instruction> {
        self.functions()
            .into_iter()
            .flat_map(Function::instructions)
    }

    pub fn function(self, name: &str) -> Option<Function> {
        let found = unsafe { call!(core::LLVMGetNamedFunction(self.0, c_string(name).as_ptr())) };
        Some(unsafe { Function::from_raw(non_null(found)?) })
    }

    /// The function `name`, which is declared if the module lacks it.
    pub fn declare(self, name: &str, signature: Type) -> Function {
        self.function(name).unwrap_or_else(|| unsafe {
            let name = c_string(name);
            Function::from_raw(call!(core::LLVMAddFunction(
                self.0,
                name.as_ptr(),
                signature.0
            )))
        })
    }

    /// A new variable, with no name and no initializer.
    pub fn add_variable(self, Type(ty): Type, space: Space) -> Variable {
        let (name, space) = (c"".as_ptr(), space as u32);
        unsafe {
            Variable::from_raw(call!(core::LLVMAddGlobalInAddressSpace(
                self.0, ty, name, space
            )))
        }
    }

    /// Drops what `global_asm!` wrote.
    pub fn clear_assembly(self) {
        unsafe { call!(core::LLVMSetModuleInlineAsm2(self.0, c"".as_ptr(), 0)) }
    }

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

/// As LLVM IR.
impl fmt::Display for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&unsafe { owned_text(call!(core::LLVMPrintModuleToString(self.0))) })
    }
}
