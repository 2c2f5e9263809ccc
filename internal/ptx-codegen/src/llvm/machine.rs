//! Runs LLVM's passes and its NVPTX backend.

// SAFETY, for every call here: the machine and the module are live, and each message or buffer
// that LLVM hands over is freed once.

use std::ptr;

use llvm_sys::error::LLVMErrorRef;
use llvm_sys::target_machine::{
    LLVMCodeGenFileType, LLVMCodeGenOptLevel, LLVMCodeModel, LLVMRelocMode, LLVMTargetMachineRef,
};
use llvm_sys::transforms::pass_builder::LLVMPassBuilderOptionsRef;

use super::global::Function;
use super::library::{c_string, call, check_diagnostics, counted_text, non_null, owned_text, text};
use super::module::Module;
use crate::error::{Error, Result};

/// One GPU target.
pub(crate) struct Machine(LLVMTargetMachineRef);

impl Machine {
    pub fn new(cpu: &str, features: &str) -> Result<Machine> {
        let triple = c"nvptx64-nvidia-cuda".as_ptr();
        let (mut target, mut error) = (ptr::null_mut(), ptr::null_mut());
        unsafe {
            if call!(target_machine::LLVMGetTargetFromTriple(
                triple,
                &mut target,
                &mut error
            )) != 0
            {
                return Err(Error::Llvm(owned_text(error)));
            }
            Ok(Machine(call!(target_machine::LLVMCreateTargetMachine(
                target,
                triple,
                c_string(cpu).as_ptr(),
                c_string(features).as_ptr(),
                LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
                LLVMRelocMode::LLVMRelocDefault,
                LLVMCodeModel::LLVMCodeModelDefault,
            ))))
        }
    }

    /// Runs `passes`, spelt as for `opt -passes`, with this machine's costs.
    pub fn run_passes(&self, module: Module, passes: &str) -> Result<()> {
        run_passes(module, passes, self.0)
    }

    /// Afterwards the module is fit for nothing else.
    pub fn emit_ptx(&self, Module(module): Module) -> Result<String> {
        let (mut error, mut buffer) = (ptr::null_mut(), ptr::null_mut());
        let kind = LLVMCodeGenFileType::LLVMAssemblyFile;
        unsafe {
            let failed = call!(target_machine::LLVMTargetMachineEmitToMemoryBuffer(
                self.0,
                module,
                kind,
                &mut error,
                &mut buffer
            ));
            let start = call!(core::LLVMGetBufferStart(buffer));
            let ptx = counted_text(start, call!(core::LLVMGetBufferSize(buffer)));
            call!(core::LLVMDisposeMemoryBuffer(buffer));
            match failed {
                0 => check_diagnostics().map(|()| ptx),
                _ => Err(Error::Llvm(owned_text(error))),
            }
        }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        unsafe { call!(target_machine::LLVMDisposeTargetMachine(self.0)) }
    }
}

impl Module {
    /// Runs `passes`, spelt as for `opt -passes`, for no machine in particular.
    pub fn run_passes(self, passes: &str) -> Result<()> {
        run_passes(self, passes, ptr::null_mut())
    }
}

impl Function {
    /// Runs `passes` on this function alone.
    pub fn run_passes(self, passes: &str) -> Result<()> {
        let (passes, machine) = (c_string(passes), ptr::null_mut());
        with_options(|options| unsafe {
            call!(transforms::pass_builder::LLVMRunPassesOnFunction(
                self.raw(),
                passes.as_ptr(),
                machine,
                options
            ))
        })
    }
}

fn run_passes(Module(module): Module, passes: &str, machine: LLVMTargetMachineRef) -> Result<()> {
    let passes = c_string(passes);
    with_options(|options| unsafe {
        call!(transforms::pass_builder::LLVMRunPasses(
            module,
            passes.as_ptr(),
            machine,
            options
        ))
    })
}

fn with_options(run: impl FnOnce(LLVMPassBuilderOptionsRef) -> LLVMErrorRef) -> Result<()> {
    unsafe {
        let options = call!(transforms::pass_builder::LLVMCreatePassBuilderOptions());
        let error = run(options);
        call!(transforms::pass_builder::LLVMDisposePassBuilderOptions(
            options
        ));
        let Some(error) = non_null(error) else {
            return check_diagnostics();
        };
        let message = call!(error::LLVMGetErrorMessage(error));
        let error = Error::Llvm(text(message));
        call!(error::LLVMDisposeErrorMessage(message));
        Err(error)
    }
}
