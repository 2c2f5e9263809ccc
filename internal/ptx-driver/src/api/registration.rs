//! What nvcc's own code calls: to name a program's kernels and variables, and for `<<< >>>`.

use std::cell::RefCell;
use std::ffi::c_char;

use cudarc::runtime::sys::dim3;

use super::{Out, Parts, give, string};
use crate::device::call;
use crate::error::Code;
use crate::handle::Handle;

thread_local! {
    /// An argument of a launch may itself launch a kernel.
    static CONFIGURATIONS: RefCell<Vec<(dim3, dim3, usize, Handle)>> = const { RefCell::new(Vec::new()) };
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn __cudaRegisterFatBinary(image: *const u8) -> Handle {
    let mut module = Handle::NULL;
    // SAFETY: the image is a constant of the program.
    call("__cudaRegisterFatBinary", |d| {
        Ok(module = unsafe { d.programs.add_module(image) })
    });
    module
}

/// Called before the host first touches a `__managed__` variable. Says whether that worked.
#[unsafe(no_mangle)]
pub extern "C" fn __cudaInitModule(module: Handle) -> bool {
    let code = call("__cudaInitModule", |d| {
        let Parts {
            mut emulator,
            programs,
            ..
        } = d.parts()?;
        programs.load(&mut emulator, module).map(drop)
    });
    code == 0
}

// SAFETY, for each block: nvcc passes C strings as names.
api! { d;
    fn __cudaRegisterFatBinaryEnd (module: Handle) { Ok(()) }
    fn __cudaUnregisterFatBinary (module: Handle) { d.programs.modules.remove(module).map(drop) }
    fn __cudaRegisterFunction (module: Handle, launcher: Handle, unused: usize, name: *const c_char) {
        Ok(d.programs.add_kernel(launcher, module, unsafe { string(name)? }))
    }
    fn __cudaRegisterVar (module: Handle, double: Handle, unused: usize, name: *const c_char) {
        d.programs.variables.insert(double, (module, unsafe { string(name)? }));
        Ok(())
    }
    fn __cudaRegisterManagedVar (module: Handle, pointer: usize, unused: usize, name: *const c_char) {
        Ok(d.programs.modules.get_mut(module)?.managed.push((pointer, unsafe { string(name)? })))
    }
    fn __cudaGetKernel | cudaGetKernel | cudaGetFuncBySymbol (out: Out<Handle>, launcher: Handle) {
        Code::InvalidHandle.unless(d.programs.kernels.get(launcher).is_ok())?;
        give(out, launcher)
    }
    fn __cudaPushCallConfiguration (grid: dim3, block: dim3, shared: usize, stream: Handle) {
        Ok(CONFIGURATIONS.with_borrow_mut(|all| all.push((grid, block, shared, stream))))
    }
    fn __cudaPopCallConfiguration (grid: Out<dim3>, block: Out<dim3>, shared: Out<usize>, stream: Out<Handle>) {
        let last = CONFIGURATIONS.with_borrow_mut(Vec::pop).ok_or(Code::InvalidValue)?;
        give(grid, last.0).and(give(block, last.1)).and(give(shared, last.2)).and(give(stream, last.3))
    }
}
