//! What the build makes of a kernel crate, read off its PTX and its errors. `examples/tour` runs
//! kernels of the same kinds.

mod convergence;
mod drivers;
mod linking;
mod macros;
mod names;
mod optimising;
mod panics;
mod ptxas_faults;
mod recipes;
mod settings;
mod shared_script;
mod shims;
mod stack;
mod stale;

use ptx_build::Target;
use ptx_text::{Module, Statement};

const HEADER: &str = "#![no_std] #![allow(unused_imports)] use ptx_sys::*;\n";

/// A crate in which `items` start on line 2.
fn kernels(items: &str) -> ptx_tests::KernelCrate {
    ptx_tests::KernelCrate::new(&format!("{HEADER}{items}"))
}

fn ptx(items: &str) -> String {
    kernels(items)
        .ptx(Target::SM_90A)
        .unwrap_or_else(|error| panic!("{error}"))
}

fn error(items: &str) -> String {
    kernels(items).ptx(Target::SM_90A).expect_err("it built")
}

/// The mnemonics in the function whose name holds `name`.
fn mnemonics(ptx: &str, name: &str) -> Vec<String> {
    let module: Module = ptx.parse().unwrap();
    let function = module
        .functions()
        .find(|f| f.name.contains(name) && f.body.is_some());
    let mut found = Vec::new();
    for statement in function.expect(name).body.iter().flatten() {
        statement.walk(&mut |statement| {
            if let Statement::Instruction(instruction) = statement {
                found.push(instruction.mnemonic.clone());
            }
        });
    }
    found
}

fn count(ptx: &str, function: &str, prefix: &str) -> usize {
    let all = mnemonics(ptx, function);
    all.iter().filter(|m| m.starts_with(prefix)).count()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

/// Writes a shell script. A child does so: a file that this process had open might be busy when
/// another thread runs it.
fn write_program(path: &std::path::Path, script: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut shell = std::process::Command::new("sh");
    shell.args([
        "-c",
        r#"printf '#!/bin/sh\n%s\n' "$0" > "$1"; chmod +x "$1""#,
        script,
    ]);
    assert!(shell.arg(path).status().unwrap().success());
}
