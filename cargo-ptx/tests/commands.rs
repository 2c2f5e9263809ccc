//! `build`, `run`, `doctor` and `new`, as a user calls them.

use std::fs;
use std::path::Path;
use std::process::Command;

/// `to[i] += from[i] * scale` on `u32`s.
const PTX: &str = "
.version 9.0 .target sm_75 .address_size 64
.entry scale(.param .u64 to, .param .u64 from, .param .u32 factor) {
    .reg .u64 p, q, at; .reg .u32 x, y, k;
    ld.param.u64 p, [to]; ld.param.u64 q, [from]; ld.param.u32 k, [factor];
    mov.u32 x, %tid.x; mul.wide.u32 at, x, 4; add.u64 p, p, at; add.u64 q, q, at;
    ld.u32 x, [q]; ld.u32 y, [p]; mad.lo.u32 y, x, k, y; st.u32 [p], y;
    ret;
}";

/// Standard output if it succeeded, and otherwise standard error.
fn cargo_ptx(folder: &Path, line: &str, variables: &[(&str, &str)]) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-ptx"));
    command
        .arg("ptx")
        .args(line.split(' '))
        .envs(variables.iter().copied());
    let output = command.current_dir(folder).output().unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

fn folder_with_module() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a.ptx"), PTX).unwrap();
    fs::write(folder.path().join("x"), [1, 0, 0, 0, 2, 0, 0, 0]).unwrap();
    folder
}

#[test]
fn run_reads_and_writes_files() {
    let folder = folder_with_module();
    for (output, expected) in [
        ("out:8:y", [7, 14]),
        ("inout:y", [14, 28]),
        ("out:8:y", [7, 14]),
    ] {
        let line =
            format!("run a.ptx scale --grid 1 --block 2,1,1 --on emulator {output} in:x u32:7");
        cargo_ptx(folder.path(), &line, &[]).unwrap();
        let expected = expected.map(u32::to_le_bytes).concat();
        assert_eq!(fs::read(folder.path().join("y")).unwrap(), expected);
    }
}

#[test]
fn a_failed_run_says_why_and_writes_nothing() {
    let folder = folder_with_module();
    for (rest, cause) in [
        ("scale --block 3 out:12:y in:x u32:1", "out of bounds"),
        ("scale --block 2 inout:x in:x u64:1", "scale"),
        ("scale --block 2 out:8:y in:absent u32:1", "absent"),
        ("scale --block 2 out:8:no/y in:x u32:1", "no/y"),
        (
            "scale --block 2 out:8:y in:x u32:1 --step-limit 3",
            "step limit",
        ),
        ("scale --block 0", "no dimension can be 0"),
        ("other --block 1", "other"),
    ] {
        let line = format!("run a.ptx --grid 1 --on emulator {rest}");
        let error = cargo_ptx(folder.path(), &line, &[]).unwrap_err();
        assert!(
            error.replace('-', " ").contains(cause) && !error.contains("panicked"),
            "{rest}: {error}"
        );
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "{rest}");
    }
}

#[test]
fn run_on_a_gpu_never_falls_back() {
    let line = "run a.ptx scale --grid 1 --block 2 --on gpu out:8:y in:x u32:7";
    let error = cargo_ptx(
        folder_with_module().path(),
        line,
        &[("CUDA_VISIBLE_DEVICES", "")],
    );
    assert!(error.unwrap_err().contains("no GPU"));
}

#[test]
fn build_writes_its_file_only_if_it_succeeds() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let out = tempfile::tempdir().unwrap();
    let file = out.path().join("a.ptx");
    let build = |manifest: &str, arch: &str| {
        let line = format!(
            "build --manifest-path {manifest} --arch {arch} --out {}",
            file.display()
        );
        cargo_ptx(repository, &line, &[])
    };
    let staging = "examples/staging/kernels/Cargo.toml";
    assert!(build(staging, "sm_91").unwrap_err().contains("sm_90a"));
    assert!(
        build("absent/Cargo.toml", "sm_90a")
            .unwrap_err()
            .contains("absent/Cargo.toml")
    );
    assert!(!file.exists());
    build(staging, "sm_90a").unwrap();
    assert!(
        fs::read_to_string(&file)
            .unwrap()
            .contains(".entry with_wrappers(")
    );
}

#[test]
fn doctor_says_how_to_get_what_is_missing_and_downloads_nothing() {
    let cache = tempfile::tempdir().unwrap();
    let variables = [("PTX_CACHE_DIR", cache.path().to_str().unwrap())];
    let report = cargo_ptx(cache.path(), "doctor", &variables).unwrap();
    for tool in [
        "rustc",
        "LLVM",
        "rust-src",
        "nvcc and ptxas",
        "libclang",
        "GPU",
    ] {
        assert!(
            report
                .lines()
                .any(|line| line.starts_with(&format!("{tool}: "))),
            "{report}"
        );
    }
    assert_eq!(
        report.contains("nvcc and ptxas: not found"),
        report.contains("the CUDA toolkit")
    );
    assert_eq!(fs::read_dir(&cache).unwrap().count(), 0);
}

#[test]
fn new_names_its_dependencies_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    cargo_ptx(folder.path(), "new a/3d --git file:///ptx-rs", &[]).unwrap();
    let manifest = fs::read_to_string(folder.path().join("a/3d/Cargo.toml")).unwrap();
    assert!(manifest.contains("name = \"app-3d\""), "{manifest}");
    assert!(
        manifest.contains("ptx-sys = { git = \"file:///ptx-rs\" }"),
        "{manifest}"
    );
    for (template, file) in [
        ("library", "tests/kernels.rs"),
        ("pytorch", "test_operators.py"),
    ] {
        let command = format!("new a/my-{template} --template {template}");
        cargo_ptx(folder.path(), &command, &[]).unwrap();
        let text =
            fs::read_to_string(folder.path().join(format!("a/my-{template}/{file}"))).unwrap();
        assert!(text.contains(&format!("my_{template}")) && !text.contains('@'));
    }
    assert!(
        cargo_ptx(folder.path(), "new a", &[])
            .unwrap_err()
            .contains("not an empty folder")
    );
    assert!(
        cargo_ptx(folder.path(), "new b --path a", &[])
            .unwrap_err()
            .contains("no checkout")
    );
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn bind_writes_the_same_crate_however_a_listing_was_saved_and_keeps_other_files() {
    let folder = tempfile::tempdir().unwrap();
    let page = include_str!("../../generator/src/listing/fixtures/page.txt");
    let saved = format!("\u{FEFF}A title\r\n\r\n{}", page.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(saved.encode_utf16().flat_map(u16::to_le_bytes));
    let out = folder.path().join("0.out");
    let bind = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        let said = cargo_ptx(folder.path(), &format!("bind {name} --out 0.out"), &[]);
        (said, fs::read_to_string(out.join("src/lib.rs")).unwrap())
    };
    let (said, first) = bind("page", page.as_bytes());
    assert!(said.unwrap().contains("2 functions") && first.contains("pub fn bmsk_"));
    fs::write(out.join("src/mine.rs"), "").unwrap();
    assert_eq!(bind("saved.rst", &utf16).1, first);
    let (said, kept) = bind("empty.txt", b"");
    assert!(said.unwrap_err().contains("empty.txt: is empty"));
    assert!(kept == first && out.join("src/mine.rs").exists());
    let manifest = fs::read_to_string(out.join("Cargo.toml")).unwrap();
    assert!(manifest.contains("name = \"bindings-0-out\""), "{manifest}");
}
