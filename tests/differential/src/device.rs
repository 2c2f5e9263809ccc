//! Runs compiled cases on the emulator or a GPU.

use ptx_host::{Launch, Module, Result};

use crate::case::{Case, ROWS, SLOTS, Slots};
use crate::failure::Failure;
use crate::program;

/// Runs some of the `cases` that `module` was made of, with one copy each way for them all.
pub fn run(module: &Module, cases: &[Case], numbers: &[usize]) -> Result<Vec<Failure>> {
    let cases = || numbers.iter().map(|&number| &cases[number]);
    let before: Vec<_> = cases().flat_map(Case::before).collect();
    let after = launch(module, numbers, &before, ROWS)?;
    Ok(compare(cases(), &after, &module.device().to_string()))
}

/// The cases whose memory `after` their run in some `place` is wrong.
pub fn compare<'a>(
    cases: impl Iterator<Item = &'a Case>,
    after: &[Slots],
    place: &str,
) -> Vec<Failure> {
    let failures = cases.zip(after.chunks(ROWS)).map(|(case, after)| {
        let (row, how) = case.compare(after)?;
        Some(Failure::new(case, row, format!("on {place}, {how}")))
    });
    failures.flatten().collect()
}

/// Checks that the case panics where it must. A GPU would lose its context, so this is for the
/// emulator.
pub fn run_to_panic(module: &Module, case: &Case, number: usize) -> Option<Failure> {
    let before = case.before_panic()?;
    let report = match launch(module, &[number], &[before], 1) {
        Err(error) if error.to_string().starts_with("panic") => return None,
        Err(error) => format!("in place of a panic: {error}"),
        Ok(_) => format!("it does not panic on {before:x?}"),
    };
    Some(Failure::new(case, 0, report))
}

fn launch(
    module: &Module,
    numbers: &[usize],
    before: &[Slots],
    threads: usize,
) -> Result<Vec<Slots>> {
    let memory = module.device().upload(before.as_flattened())?;
    for (at, &number) in numbers.iter().enumerate() {
        let (kernel, which) = program::entry(number);
        let address = memory.address() + (at * threads * size_of::<Slots>()) as u64;
        let arguments = [&address.to_le_bytes()[..], &which.to_le_bytes()];
        // SAFETY: each thread keeps to its own slots, which the buffer holds.
        unsafe { module.launch(&kernel, Launch::new(1, threads as u32), &arguments)? };
    }
    Ok(memory.to_vec()?.as_chunks::<SLOTS>().0.to_vec())
}
