//! Makes instructions.

// SAFETY, for every call here: the builder has a position, and its operands are live values.

use std::ffi::c_char;
use std::ptr;

use llvm_sys::prelude::LLVMBuilderRef;
use llvm_sys::{LLVMIntPredicate, LLVMOpcode};

use super::global::Function;
use super::instruction::{Call, Instruction};
use super::library::{call, context};
use super::types::Type;
use super::value::Value;

pub(crate) const UNNAMED: *const c_char = c"".as_ptr();

/// Inserts instructions at one place. It folds constants, so most methods give a plain value.
pub(crate) struct Builder(pub LLVMBuilderRef);

impl Builder {
    /// New instructions go before `next`, and take its source location.
    pub fn before(next: Instruction) -> Builder {
        let location = next
            .location()
            .map_or(ptr::null_mut(), |location| location.0);
        unsafe {
            let builder = call!(core::LLVMCreateBuilderInContext(context()));
            call!(core::LLVMPositionBuilderBefore(builder, next.raw()));
            call!(core::LLVMSetCurrentDebugLocation2(builder, location));
            Builder(builder)
        }
    }

    pub fn binary(&self, opcode: LLVMOpcode, a: Value, b: Value) -> Value {
        Value(unsafe { call!(core::LLVMBuildBinOp(self.0, opcode, a.0, b.0, UNNAMED)) })
    }

    pub fn cast(&self, opcode: LLVMOpcode, value: Value, ty: Type) -> Value {
        Value(unsafe { call!(core::LLVMBuildCast(self.0, opcode, value.0, ty.0, UNNAMED)) })
    }

    pub fn compare(&self, comparison: LLVMIntPredicate, a: Value, b: Value) -> Value {
        Value(unsafe { call!(core::LLVMBuildICmp(self.0, comparison, a.0, b.0, UNNAMED)) })
    }

    pub fn select(&self, condition: Value, yes: Value, no: Value) -> Value {
        Value(unsafe {
            call!(core::LLVMBuildSelect(
                self.0,
                condition.0,
                yes.0,
                no.0,
                UNNAMED
            ))
        })
    }

    pub fn call(&self, function: Function, arguments: &[Value]) -> Call {
        let types = function.parameters().into_iter().map(Value::ty);
        let fit = types.eq(arguments.iter().map(|argument| argument.ty()));
        assert!(fit, "wrong arguments for {}", function.name());
        self.call_value(function.value_type(), function.value(), arguments)
    }

    fn call_value(&self, Type(ty): Type, Value(callee): Value, arguments: &[Value]) -> Call {
        let (start, count) = (arguments.as_ptr().cast_mut().cast(), arguments.len() as u32);
        unsafe {
            Call::from_raw(call!(core::LLVMBuildCall2(
                self.0, ty, callee, start, count, UNNAMED
            )))
        }
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        unsafe { call!(core::LLVMDisposeBuilder(self.0)) }
    }
}
