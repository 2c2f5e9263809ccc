//! Each header of `snapshots` beside all that is written for it. `PTX_BLESS=1` renews those files.

use std::fs;

use ptx_generator::{Builder, Dependency};

const SHOWN: [&str; 6] = [
    "Cargo.toml",
    "UNBOUND.md",
    "src/out_bindings/mod.rs",
    "src/out_bindings/all_fns.rs",
    "src/out_bindings/ffi.rs",
    "shims/out_bindings.cu",
];

#[test]
fn each_header_gives_the_text_beside_it() {
    let snapshots = ptx_tests::repository().join("tests/tests/api/snapshots");
    let files = fs::read_dir(snapshots)
        .unwrap()
        .map(|it| it.unwrap().path());
    let headers = Vec::from_iter(files.filter(|it| it.extension().is_some_and(|it| it == "cuh")));
    assert!(!headers.is_empty());
    for header in headers {
        let (folder, text) = (
            tempfile::tempdir().unwrap(),
            fs::read_to_string(&header).unwrap(),
        );
        let (copy, out) = (folder.path().join("in.cuh"), folder.path().join("out"));
        fs::write(&copy, &text).unwrap();
        let instances = text
            .lines()
            .filter_map(|it| it.strip_prefix("// instantiate "));
        let bindings = instances
            .fold(Builder::new(copy), Builder::instantiate)
            .generate();
        bindings
            .unwrap()
            .write_crate(&out, &Dependency::Released)
            .unwrap();
        let shown = SHOWN.map(|name| {
            format!(
                "==> {name}\n{}",
                fs::read_to_string(out.join(name)).unwrap()
            )
        });
        let (got, file) = (shown.join("\n"), header.with_extension("expected"));
        if std::env::var_os("PTX_BLESS").is_some() {
            fs::write(&file, &got).unwrap();
        }
        let expected = fs::read_to_string(&file).unwrap();
        for (number, (got, expected)) in (1..).zip(got.lines().zip(expected.lines())) {
            assert_eq!(
                got,
                expected,
                "{}:{number}; PTX_BLESS=1 renews it",
                file.display()
            );
        }
        assert_eq!(
            got.lines().count(),
            expected.lines().count(),
            "{}",
            file.display()
        );
    }
}
