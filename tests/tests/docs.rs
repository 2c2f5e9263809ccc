//! The Rust of the README, the tutorial and the table from CUDA C++ compiles, and the tutorial's
//! race is reported as it says. Their host code is compiled, and run, in `examples/gallery`.

use std::fs;

use ptx_host::{Device, Launch};
use ptx_schema::Target;
use ptx_tests::{KernelCrate, assemble, repository};

const HOST_CODE: &str = "examples/gallery/tests/manual.rs";

fn read(path: &str) -> String {
    fs::read_to_string(repository().join(path)).unwrap()
}

/// The fenced blocks whose language is exactly `language`.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

/// Each piece of code in the last column of the table under `heading`.
fn rust_column<'a>(page: &'a str, heading: &str) -> Vec<&'a str> {
    let section = page.split("\n## ").find(|text| text.starts_with(heading));
    let rows = section.unwrap().lines().filter(|row| row.starts_with('|'));
    let code = rows.skip(2).flat_map(|row| {
        let (_, cell) = row.rsplit_once(" | ").unwrap();
        assert!(cell.starts_with('`'), "no Rust in {row}");
        cell.split('`').skip(1).step_by(2)
    });
    let code = Vec::from_iter(code);
    assert!(!code.is_empty(), "no table under {heading}");
    code
}

/// A crate in which every row is compiled to PTX, and not just type-checked.
fn tables(page: &str) -> String {
    let [imports, body] = blocks(page, "rust")[..] else {
        panic!("expected the imports, and then the function");
    };
    let mut source = format!("#![no_std]\n#![allow(unused, unsafe_op_in_unsafe_fn)]\n{imports}");
    for (index, item) in rust_column(page, "Declarations").iter().enumerate() {
        // Kernels' names are global.
        let item = item.replace("fn k(", &format!("fn k{index}("));
        source += &format!("pub mod row{index} {{ use super::*; {item} }}\n");
    }
    let rows = rust_column(page, "In a kernel").into_iter();
    let rows: String = rows
        .map(|code| format!("core::hint::black_box({code});\n"))
        .collect();
    let (before, after) = body.split_once("// Any row of the table.").unwrap();
    let call = "#[kernel] pub unsafe fn table(p: *const u8) {
        unsafe fn any<T>(p: *const u8) -> T { p.cast::<T>().read_volatile() }
        body(any(p), any(p), any(p), any(p), any(p))
    }";
    format!("{source}{before}{rows}{after}{call}")
}

/// The PTX of a kernel crate with this `lib.rs`, once ptxas has accepted it.
fn build(source: &str) -> String {
    let layer = repository().join("ptx-device");
    let kernels = KernelCrate::new(source).manifest(&format!("ptx-device.path = {layer:?}"));
    let ptx = kernels
        .ptx(Target::SM_90A)
        .unwrap_or_else(|error| panic!("{error}"));
    assemble(&ptx).unwrap();
    ptx
}

#[test]
fn the_readmes_kernels_build() {
    let readme = read("README.md");
    let crates = blocks(&readme, "rust");
    assert!(!crates.is_empty());
    for source in crates {
        assert!(build(source).contains(".entry"));
    }
}

#[test]
fn the_tables_build() {
    let ptx = build(&tables(&read("docs/guide/from-cuda.md")));
    assert!(ptx.contains("bfind.u32"), "the table was optimised away");
}

#[test]
fn the_tutorials_race_is_reported() {
    let tutorial = read("docs/guide/tutorial.md");
    let template = read("cargo-ptx/template/kernels/src/lib.rs");
    let ptx = build(&format!(
        "{template}\n{}",
        blocks(&tutorial, "rust").concat()
    ));

    let device = Device::emulator();
    let (module, values) = (
        device.load(&ptx).unwrap(),
        device.zeros::<u32>(128).unwrap(),
    );
    let [address, length] = [values.address(), 128].map(u64::to_le_bytes);
    // SAFETY: the emulator checks every access.
    let launched = unsafe { module.launch("reverse", Launch::new(2, 64), &[&address, &length]) };
    let report = launched.unwrap_err().to_string();
    let mut rest = report.as_str();
    for piece in blocks(&tutorial, "text")[0].trim_end().split('…') {
        let found = rest.split_once(piece);
        rest = found
            .unwrap_or_else(|| panic!("no `{piece}` in:\n{report}"))
            .1;
    }
}

#[test]
fn the_rest_is_in_the_gallery() {
    let (tutorial, table) = (
        read("docs/guide/tutorial.md"),
        read("docs/guide/from-cuda.md"),
    );
    let gallery = read(HOST_CODE) + &read("examples/gallery/kernels/src/reverse.rs");
    let excerpts = blocks(&tutorial, "rust,ignore");
    assert!(!excerpts.is_empty());
    // The lines before the README's test name another crate.
    let readme = read("README.md");
    let tests = blocks(&readme, "rust,ignore").into_iter();
    let tests = tests.map(|code| &code[code.find("#[test]").unwrap()..]);
    for code in tests
        .chain(excerpts)
        .chain(rust_column(&table, "On the host"))
    {
        assert!(
            gallery.contains(code),
            "{HOST_CODE} and the gallery's kernel lack:\n{code}"
        );
    }
}
