//! The profile's counts, beside those of Nsight Compute and on Rust kernels.

use ptx_host::emulator::{Emulator, Launch, Options};
use ptx_schema::Target;

/// `nsight/record.py` wrote these on a GPU, from the kernels of `nsight/patterns.cu`.
#[test]
fn counts_are_those_of_nsight_compute() {
    let ptx = ptx_tests::nvcc(include_str!("nsight/patterns.cu"), Target::SM_90A).unwrap();
    // The patterns race, and read what nothing wrote.
    let mut emulator = Emulator::new(Options::default().checks(false).profile(true));
    let (module, buffer) = (
        emulator.load(&ptx).unwrap(),
        emulator.allocate(16384).unwrap(),
    );
    let mut records = include_str!("nsight/counts.txt").lines();
    assert_eq!(
        records.next(),
        Some("ptx-emu Nsight Compute counts, version 1")
    );
    let mut replayed = 0;
    for record in records.skip(1) {
        let [kernel, sectors, wavefronts, conflicts, offsets] =
            Vec::from_iter(record.split(' '))[..]
        else {
            panic!("{record}");
        };
        let offsets = offsets
            .split(',')
            .flat_map(|offset| offset.parse::<i32>().unwrap().to_le_bytes());
        let arguments = [&Vec::from_iter(offsets)[..], &buffer.to_le_bytes()];
        emulator
            .launch(
                &module,
                kernel,
                &Launch::new([1; 3], [32, 1, 1]),
                &arguments,
            )
            .unwrap();
        let totals = emulator.take_profile().totals;
        let counted = [
            totals.global_sectors,
            totals.shared_wavefronts,
            totals.bank_conflicts,
        ];
        assert_eq!(
            counted.map(|count| count.to_string()),
            [sectors, wavefronts, conflicts],
            "{record}"
        );
        replayed += 1;
    }
    assert_eq!(replayed, 384);
}
