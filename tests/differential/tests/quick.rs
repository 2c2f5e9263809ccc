//! A seeded share of the long run, and proof that the run can fail.

use std::path::Path;
use std::process::Command;

use ptx_build::tools::Tools;
use ptx_differential::{Case, Checker, MODULE_FUNCTIONS, Name};
use ptx_harness::Bundle;

const PROGRAM: &str = env!("CARGO_BIN_EXE_ptx-differential");

fn cases(seeds: impl IntoIterator<Item = u64>) -> Vec<Case> {
    seeds.into_iter().map(Case::generate).collect()
}

#[test]
fn the_emulator_agrees_with_the_host() {
    let checker = Checker::new(Tools::new()).unwrap();
    // One module for each target.
    for first in [0, MODULE_FUNCTIONS] {
        let failures = checker.check(&cases(first..first + 200)).unwrap().failures;
        let failures: Vec<_> = failures.iter().map(ToString::to_string).collect();
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}

/// A run with `PTX_NO_WORKAROUNDS=1` and `--no-atomics` reports these seeds. After a change to the
/// generator, such a run gives new ones.
#[test]
fn without_the_workarounds_it_finds_llvms_faults_and_shrinks_them() {
    let off = [("PTX_NO_WORKAROUNDS".into(), "1".into())];
    let checker = Checker::new(Tools::from_variables(std::env::vars_os().chain(off))).unwrap();
    for (seed, statements, parts) in [(5874, 3, &["< 64u64", ">>"][..]), (2409, 1, &["-v"])] {
        let mut failures = checker.check(&cases([seed])).unwrap().failures;
        let (case, failure) = checker.shrink(failures.pop().expect("it fails")).unwrap();
        let text = case.to_string();
        assert!(case.statements() <= statements, "{text}");
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
        assert!(
            failure.report.starts_with("on the emulator, f("),
            "{failure}"
        );
    }
}

/// Whether it succeeded, and all that it printed.
fn start(program: &Path, folder: &Path, arguments: &str) -> (bool, String) {
    let mut command = Command::new(program);
    command
        .args(arguments.split_whitespace())
        .current_dir(folder);
    let output = command.env("PTX_DEVICE", "emulator").output().unwrap();
    let printed = [output.stdout, output.stderr].concat();
    (output.status.success(), String::from_utf8(printed).unwrap())
}

/// The emulator stands in for the GPU, and an edit to the bundled PTX for a fault in its driver.
#[test]
fn a_failure_that_only_a_gpu_shows_is_shrunk_in_one_more_run() {
    let folder = tempfile::tempdir().unwrap();
    let xtask = |arguments| start(PROGRAM.as_ref(), folder.path(), arguments);
    let run = |right: &str, wrong: &str| {
        let bundle = Bundle::open(&folder.path().join("bundle")).unwrap();
        for file in bundle.files().unwrap() {
            let text = bundle.text(&file).unwrap().replace(right, wrong);
            bundle.put(&file, text.as_bytes()).unwrap();
        }
        start(&bundle.program(), folder.path(), "")
    };
    assert!(xtask("--count 60 --bundle bundle").0);
    let (passed, printed) = run("", "");
    assert!(
        passed && printed.starts_with("60 functions ran"),
        "{printed}"
    );
    // The module has passed, so it is not compiled again.
    let (passed, printed) = xtask("--count 60 --bundle bundle --resume");
    assert!(passed && !printed.contains("0 to 59"), "{printed}");

    assert!(!run("min.", "max.").0);
    assert!(xtask("--import results.txt --shrink 1 --bundle bundle").0);
    assert!(!run("min.", "max.").0);
    let (_, printed) = xtask("--import results.txt");
    let name = printed.lines().find_map(|line| line.strip_prefix("// "));
    let name: Name = name.unwrap().parse().unwrap();
    assert_eq!(Case::named(&name).unwrap().statements(), 1, "{printed}");

    // A fault ends a whole module's run, and is then traced to single functions.
    assert!(xtask("--count 12 --bundle bundle").0);
    let (passed, printed) = run("%tid.x;", "%tid.x; trap;");
    assert!(!passed && printed.contains("and 12 failed"), "{printed}");
}

#[test]
fn a_bundle_never_replaces_other_files() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("run"), "mine").unwrap();
    let (passed, printed) = start(PROGRAM.as_ref(), folder.path(), "--bundle .");
    assert!(
        !passed && printed.contains("holds other files"),
        "{printed}"
    );
    assert_eq!(std::fs::read(folder.path().join("run")).unwrap(), b"mine");
}
