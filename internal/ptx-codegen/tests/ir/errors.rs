//! Whatever goes wrong is an error, and the process goes on.

use std::fs;

use ptx_codegen::{Error, Input, Llvm};

use crate::{job, ptx, run};

const EMPTY_KERNEL: &str = "define ptx_kernel void @k() { ret void }";

#[test]
fn a_fatal_error_is_returned() {
    let for_later_gpus = "
        declare void @llvm.nvvm.wgmma.fence.sync.aligned()
        define ptx_kernel void @k() {
            call void @llvm.nvvm.wgmma.fence.sync.aligned()
            ret void
        }";
    let error = run(job(&[for_later_gpus])).unwrap_err().to_string();
    assert!(error.contains("Cannot select"), "{error}");
    assert!(ptx(EMPTY_KERNEL).contains(".entry k("));
}

#[test]
fn a_kernel_in_two_crates_is_named() {
    let error = run(job(&[EMPTY_KERNEL; 2])).unwrap_err().to_string();
    assert!(error.contains("'k'"), "{error}");
}

#[test]
fn a_damaged_rlib_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damaged.rlib");
    let archive = |size: u32| {
        let header = format!("!<arch>\n{:<48}{size:<10}`\n", "code.o/");
        [header.as_bytes(), b"BC\xc0\xde1234"].concat()
    };
    for content in [b"text".to_vec(), archive(8), archive(800)] {
        fs::write(&path, content).unwrap();
        let mut job = job(&[]);
        job.crates.push(Input::Rlib(path.clone()));
        let error = run(job).unwrap_err().to_string();
        assert!(error.contains("damaged.rlib: "), "{error}");
    }
}

#[test]
fn a_missing_library_is_named() {
    let error = Llvm::of_rustc("nowhere".as_ref(), "LLVM version: 1.2.3").unwrap_err();
    assert!(
        matches!(&error, Error::Library(why) if why.contains("libLLVM.so.1.2")),
        "{error}"
    );
}
