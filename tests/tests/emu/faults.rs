//! Each fault is reported with its lines, and its corrected twin is not.

use ptx_host::emulator::{Emulator, Launch};

use crate::kernels::{BLACKWELL_FAULTS, FAULTS, File, MEMORY_FAULTS, emulator, run};

#[test]
fn bugs_are_reported_and_their_twins_are_not() {
    check_twins(&FAULTS);
}

#[test]
fn memory_bugs_are_reported_and_their_twins_are_not() {
    check_twins(&MEMORY_FAULTS);
}

#[test]
fn blackwell_bugs_are_reported_and_their_twins_are_not() {
    check_twins(&BLACKWELL_FAULTS);
}

fn check_twins(file: &File) {
    let (kernels, mut wrong) = (file.kernels(), Vec::new());
    assert!(kernels.len() > 20);
    for seed in 0..3 {
        let module = emulator(seed, true).load(file.ptx()).unwrap();
        for kernel in &kernels {
            let name = &kernel.name;
            let report = run(&module, name, kernel.launch).err();
            let report = report.map_or("no report".into(), |error| error.to_string());
            let names_line = |line| {
                [' ', ',']
                    .iter()
                    .any(|end| report.contains(&format!("{}:{line}{end}", file.name)))
            };
            // Which of two accesses comes first depends on the seed.
            let is_right = report.starts_with(&format!("{}: ", kernel.notes[0]))
                && (seed != 0 || report.contains(kernel.notes[1]))
                && kernel.marked.iter().all(names_line);
            if !is_right {
                wrong.push(format!("{name}, seed {seed}: {report}"));
            }
            if let Err(error) = run(&module, &format!("{name}_fixed"), kernel.launch) {
                wrong.push(format!("{name}_fixed, seed {seed}: {error}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn a_copy_that_is_not_awaited_has_not_landed() {
    let module = emulator(0, false).load(FAULTS.ptx()).unwrap();
    let [early, awaited] = ["wrong_group_awaited", "wrong_group_awaited_fixed"]
        .map(|name| run(&module, name, ptx_host::Launch::new(1, 32)).unwrap());
    assert_eq!(awaited[..32], crate::kernels::input()[..32]);
    assert_eq!(early[..32], [0xA5A5_A5A5; 32]);
}

#[test]
fn printf_comes_out_in_the_order_of_the_blocks() {
    let mut emulator = Emulator::default();
    let module = emulator.load(FAULTS.ptx()).unwrap();
    let launch = Launch::new([40, 1, 1], [32, 1, 1]);
    emulator
        .launch(&module, "greet", &launch, &[&[0; 8], &[0; 8]])
        .unwrap();
    let lines = |block| {
        format!("even {block}.0  0.50 -1099511627776\nodd {block}.1  1.50 -1099511627776\n")
    };
    assert_eq!(
        emulator.take_output(),
        (0..40).map(lines).collect::<String>()
    );
}
