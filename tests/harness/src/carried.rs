//! What lets an ordinary test run on a GPU machine that has no compiler.
//!
//! `cargo xtask gpu --bundle` runs tests with [`WRITING`] set. Each that calls [`device`] notes its
//! name in the new bundle, and whatever is compiled is put there under a hash of its source. The
//! bundle's `run` starts those tests with [`READING`] set, and they take their PTX from it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::PathBuf;
use std::{env, thread};

use ptx_host::Device;
use ptx_records::{Digest, Outcome, Record};

use crate::bundle::Bundle;
use crate::places::repository;

/// The variable that names a bundle which tests are to fill.
pub const WRITING: &str = "PTX_BUNDLE_WRITE";
/// The variable that names the bundle which a test is run from.
pub const READING: &str = "PTX_BUNDLE_READ";
/// Starts the name of each file of a bundle that holds the name of a test.
const TEST_PREFIX: &str = "test-";
/// Starts each line on which a test prints a hardware record.
pub const RECORD_PREFIX: &str = "hardware record: ";

fn bundle(variable: &str) -> Option<Bundle> {
    env::var_os(variable).map(|folder| Bundle::open(folder.as_ref()).unwrap())
}

/// Only one build of a program ever has to agree on it.
pub(crate) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// A GPU if there is one, and else the emulator. It also marks the calling test as one to carry to
/// a GPU, so each test calls it for itself.
pub fn device() -> Device {
    if let (Some(bundle), Some(test)) = (bundle(WRITING), thread::current().name()) {
        let file = format!("{TEST_PREFIX}{:016x}", hash(test));
        bundle.put(&file, test.as_bytes()).unwrap();
    }
    Device::new().unwrap()
}

/// The tests that have called [`device`] since this was last asked.
pub fn take_tests(bundle: &Bundle) -> anyhow::Result<Vec<String>> {
    let mut tests = Vec::new();
    for file in bundle.files()? {
        if file.starts_with(TEST_PREFIX) {
            tests.push(bundle.text(&file)?);
            bundle.remove(&file)?;
        }
    }
    tests.sort();
    Ok(tests)
}

/// What `compile` gives for `source`, which must tell it from all else that the program compiles.
/// This is no cache: only a test that runs from a bundle skips the compiler.
pub fn carried(
    source: impl Hash,
    compile: impl FnOnce() -> Result<String, String>,
) -> Result<String, String> {
    let file = format!("ptx-{:016x}", hash(source));
    if let Some(bundle) = bundle(READING) {
        return bundle.text(&file).map_err(|error| format!("{error:#}"));
    }
    let ptx = compile()?;
    if let Some(bundle) = bundle(WRITING) {
        bundle.put(&file, ptx.as_bytes()).unwrap();
    }
    Ok(ptx)
}

/// Where `cargo xtask gpu --import` keeps what tests [`record`].
pub fn records_folder() -> PathBuf {
    repository().join("tests/gpu/records")
}

/// Hands the bundle's `run` a hardware record, if `device` is a GPU.
pub fn record(device: &Device, name: &str, tested: Digest, output: Digest) {
    let outcomes = vec![Outcome::Output(output)];
    let record = Record {
        tested,
        outcomes,
        differences: None,
    };
    if device.is_gpu() {
        print!("\n{RECORD_PREFIX}{}", record.line(name));
    }
}
