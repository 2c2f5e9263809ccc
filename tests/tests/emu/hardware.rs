//! Holds the emulator to the bytes that a GPU gave for the same kernels.
//!
//! The records are in `tests/gpu/records`, and `cargo xtask gpu` renews them.

use std::sync::LazyLock;

use ptx_harness::carried::records_folder;
use ptx_host::Module;
use ptx_records::{Digest, Outcome, Records};

use crate::kernels::{BLOCKS, File, GROUPS, HOPPER, LANGUAGE, TENSORS, emulator, run};
use crate::tensors;

static RECORDS: LazyLock<Vec<Records>> =
    LazyLock::new(|| Records::read_all(&records_folder()).unwrap());
static FILES: [&File; 5] = [&LANGUAGE, &BLOCKS, &GROUPS, &HOPPER, &TENSORS];

type Runner = Box<dyn Fn(&Module) -> ptx_host::Result<Vec<u32>>>;

struct Case {
    name: String,
    /// A digest of its code and its settings.
    tested: Digest,
    run: Runner,
}

impl Case {
    /// What each GPU gave with this nvcc, since the case last changed. Each has its own libdevice.
    fn recorded(&self) -> Vec<Outcome> {
        let nvcc = ptx_tests::tools().cuda().unwrap().version().to_string();
        let records = RECORDS.iter().filter(|it| it.machine.nvcc == nvcc);
        let records = records.filter_map(|it| it.cases.get(&self.name));
        let current = records.filter(|record| record.tested == self.tested);
        current.map(|record| record.outcomes[0]).collect()
    }
}

fn digest(words: &[u32]) -> Digest {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    Digest::of([&bytes[..]])
}

fn cases(file: &File) -> Vec<Case> {
    let case = |name: String, settings: String, run: Runner| {
        let tested = Digest::of([(file.source() + &settings).as_bytes()]);
        Case { name, tested, run }
    };
    let mut cases = Vec::new();
    for kernel in file.kernels() {
        let name = kernel.name.clone();
        cases.push(case(
            name,
            String::new(),
            Box::new(move |module| run(module, &kernel.name, kernel.launch)),
        ));
    }
    if file.name == TENSORS.name {
        cases.push(case(
            "gemm".into(),
            String::new(),
            Box::new(|module| tensors::gemm(module, 256)),
        ));
        for (name, copy) in tensors::copies() {
            cases.push(case(
                format!("copy_{name}"),
                format!("{copy:?}"),
                Box::new(move |module| copy.run(module)),
            ));
        }
    }
    cases
}

/// How the emulator departs from the records, under any of four seeds.
fn departure(file: &File, case: &Case) -> Option<String> {
    let (name, recorded) = (&case.name, case.recorded());
    for (seed, checks) in [(0, true), (1, true), (2, true), (3, false)] {
        let outcome = match (case.run)(&emulator(seed, checks).load(file.ptx()).unwrap()) {
            Ok(output) => Outcome::Output(digest(&output)),
            Err(error) => return Some(format!("{name}, seed {seed}: {error}")),
        };
        if recorded.iter().any(|&theirs| theirs != outcome) {
            return Some(format!("{name}, seed {seed}: differs from the GPU"));
        }
    }
    (recorded.is_empty()).then(|| format!("{name} has changed since it last ran on a GPU"))
}

fn replay(file: &File) {
    let cases = cases(file);
    let wrong: Vec<_> = cases.iter().filter_map(|it| departure(file, it)).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn ordinary_cpp_gives_the_gpus_bytes() {
    replay(&LANGUAGE);
}

#[test]
fn cub_gives_the_gpus_bytes() {
    replay(&BLOCKS);
}

#[test]
fn cooperative_groups_and_libcudacxx_give_the_gpus_bytes() {
    replay(&GROUPS);
}

#[test]
fn copies_and_matrices_give_the_gpus_bytes() {
    replay(&HOPPER);
}

#[test]
fn tensor_copies_give_the_gpus_bytes() {
    replay(&TENSORS);
}

/// On a GPU this also makes the records, and shows the first word where the emulator differs.
#[test]
fn a_device_gives_the_same_bytes_as_another_schedule() {
    let (device, mut wrong) = (ptx_tests::device(), Vec::new());
    for file in FILES {
        let modules = [&device, &emulator(4, false)].map(|it| it.load(file.ptx()).unwrap());
        for case in cases(file) {
            let (name, run) = (&case.name, &case.run);
            let [theirs, ours] = (modules.each_ref())
                .map(|module| run(module).unwrap_or_else(|error| panic!("{name}: {error}")));
            ptx_tests::record(&device, name, case.tested, digest(&theirs));
            let at = (0..ours.len()).find(|&at| ours[at] != theirs[at]);
            wrong.extend(at.map(|at| {
                format!(
                    "{name}, word {at}: {:08x}, not {:08x}",
                    ours[at], theirs[at]
                )
            }));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
