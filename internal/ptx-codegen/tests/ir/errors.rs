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
    let error = run(job(&[&*with_lines(""); 2])).unwrap_err().to_string();
    assert_eq!(
        error,
        "/src/lib.rs:3: `k` is defined here, and again at /src/lib.rs:3"
    );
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

/// A kernel in `/src/lib.rs`, whose `!dbg !3` is line 3 and whose `!dbg !4` is line 4.
fn with_lines(body: &str) -> String {
    format!(
        r#"define ptx_kernel void @k(ptr %p) !dbg !2 {{
            %x = load float, ptr %p, !dbg !3
            {body}
            ret void
        }}
        !llvm.module.flags = !{{!9}}
        !llvm.dbg.cu = !{{!0}}
        !9 = !{{i32 2, !"Debug Info Version", i32 3}}
        !0 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !1, emissionKind: DebugDirectivesOnly)
        !1 = !DIFile(filename: "lib.rs", directory: "/src")
        !2 = distinct !DISubprogram(name: "k", file: !1, type: !DISubroutineType(types: !{{}}), unit: !0, spFlags: DISPFlagDefinition)
        !3 = !DILocation(line: 3, scope: !2)
        !4 = !DILocation(line: 4, scope: !2)"#
    )
}

#[test]
fn each_error_has_its_line() {
    for body in [
        "call void @llvm.nvvm.wgmma.fence.sync.aligned(), !dbg !4",
        "%y = call float @llvm.pow.f32(float %x, float %x), !dbg !4\n store float %y, ptr %p",
        "%y = fpext float %x to fp128, !dbg !4\n store fp128 %y, ptr %p",
        "%y = frem float %x, 7.0, !dbg !4\n store float %y, ptr %p",
        r#"call void asm sideeffect "", "{nowhere}"(float %x), !dbg !4"#,
        "atomicrmw add ptr %p, i128 1 monotonic, !dbg !4",
    ] {
        let error = run(job(&[&with_lines(body)])).unwrap_err().to_string();
        assert!(error.starts_with("/src/lib.rs:4: "), "{body}\n{error}");
    }
}
