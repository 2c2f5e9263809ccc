//! The driver's linker. What it gives as a cubin is PTX.

use std::ffi::{CString, c_char};

use cudarc::driver::sys::CUjit_option::*;

use super::{Out, give, list, string};
use crate::device::Device;
use crate::error::{Code, Result, unsupported};
use crate::handle::Handle;
use crate::{fatbin, link};

/// The last of the kinds of input that `fatbin` reads: a cubin, PTX and a fat binary.
const FAT_BINARY: u32 = 2;
const LIBRARY: u32 = 4;

/// Leaves the logs that the options ask for empty.
///
/// # Safety
///
/// Both lists have `count` entries, and each log has the size that is given for it.
pub(super) unsafe fn clear_logs(count: u32, options: *const u32, values: *mut usize) {
    let count = if values.is_null() { 0 } else { count as usize };
    // SAFETY: the contract.
    unsafe {
        let options = list(options, count);
        let value = |wanted| Some(values.add(options.iter().position(|&it| it == wanted as u32)?));
        for (log, size) in [
            (CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES),
            (CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES),
        ] {
            if let Some((log, size)) = value(log).zip(value(size))
                && *log != 0
                && size.replace(0) as u32 > 0
            {
                *(*log as *mut u8) = 0;
            }
        }
    }
}

impl Device {
    fn add_input(&mut self, link: Handle, kind: u32, bytes: &[u8]) -> Result {
        if kind > FAT_BINARY {
            return Err(unsupported("linking an object, a library or LTO IR"));
        }
        // SAFETY: the image ends in a zero byte, and the program vouches for the rest.
        let ptx = unsafe { fatbin::ptx_at([bytes, &[0]].concat().as_ptr())? };
        Ok(self.programs.links.get_mut(link)?.inputs.push(ptx))
    }
}

// SAFETY, for each block: CUDA's contract for that function.
api! { d;
    fn cuLinkCreate_v2 (count: u32, options: *const u32, values: *mut usize, out: Out<Handle>) {
        unsafe { clear_logs(count, options, values) };
        give(out, d.programs.links.add(Default::default()))
    }
    fn cuLinkAddData_v2 (link: Handle, kind: u32, data: *const u8, bytes: usize) { d.add_input(link, kind, unsafe { list(data, bytes) }) }
    fn cuLinkAddFile_v2 (link: Handle, kind: u32, path: *const c_char) {
        let path = unsafe { string(path)? };
        // Its functions are added to each module that calls them.
        if kind == LIBRARY && path.ends_with("libcudadevrt.a") {
            return d.programs.links.get(link).map(drop);
        }
        d.add_input(link, kind, &std::fs::read(path).map_err(|_| Code::FileNotFound)?)
    }
    fn cuLinkComplete (link: Handle, image: Out<*const c_char>, bytes: Out<usize>) {
        let link = d.programs.links.get_mut(link)?;
        link.output = CString::new(link::link(link.inputs.clone())?).map_err(|_| Code::InvalidPtx)?;
        let _may_be_null = give(bytes, link.output.count_bytes() + 1);
        give(image, link.output.as_ptr())
    }
    fn cuLinkDestroy (link: Handle) { d.programs.links.remove(link).map(drop) }
}
