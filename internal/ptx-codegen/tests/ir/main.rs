//! From LLVM IR to PTX.

mod errors;
mod pipeline;
mod workarounds;

use std::process::Command;
use std::sync::LazyLock;

use ptx_codegen::{Input, Job, Llvm, Result};

static LLVM: LazyLock<Llvm> = LazyLock::new(|| {
    let rustc = |argument| {
        let output = Command::new("rustc").arg(argument).output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    Llvm::of_rustc(rustc("--print=sysroot").trim_end().as_ref(), &rustc("-vV")).unwrap()
});

const HEADER: &str = r#"
target datalayout = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
"#;

/// A job for sm_75, with one crate for each text.
fn job(crates: &[&str]) -> Job {
    let input = |ir| Input::Ir(format!("{HEADER}{ir}"));
    Job {
        target: "sm_75".into(),
        version: (8, 0),
        panic: Default::default(),
        workarounds: true,
        crates: crates.iter().map(input).collect(),
        core: None,
        libraries: Vec::new(),
        shims: Vec::new(),
    }
}

fn run(job: Job) -> Result<String> {
    ptx_codegen::emit_ptx(*LLVM, job).map(|output| output.ptx)
}

fn ptx(ir: &str) -> String {
    run(job(&[ir])).unwrap()
}
