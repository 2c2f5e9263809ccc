//! Planted faults, each of which must be caught.

use ptx_cases::{Ending, HARDWARE, Step};
use ptx_host::Device;
use ptx_records::Outcome;
use ptx_schema::instruction::Mnemonic;
use ptx_schema::status::Status;
use ptx_validate::compile::{check_spelling, compile};
use ptx_validate::report::{judge, replay};
use ptx_validate::{Binding, Job, source};

use crate::{RECORDS, job};

#[track_caller]
fn assert_fails(status: Status, reason: &str) {
    assert!(
        matches!(&status, Status::Failing(why) if why.contains(reason)),
        "{status}"
    );
}

#[track_caller]
fn planted(text: &str, right: &str, wrong: &str) -> String {
    assert!(text.contains(right), "`{right}` is not in\n{text}");
    text.replace(right, wrong)
}

/// Rust that calls the wrong thing stands for a macro or a wrapper that emits it.
#[test]
fn a_wrong_binding_differs_from_the_hardware() {
    let faults = [
        ("sub.u32 ", "\"sub.u32\", w1, w2", "\"sub.u32\", w2, w1"),
        ("fma.rn.f32 ", "\"fma.rn.f32", "\"fma.rz.f32"),
        ("mul.rn.ftz.f32 ", "\"mul.rn.ftz", "\"mul.rn"),
        (
            "mul.hi.u32 ",
            "ptx!(\"mul.hi.u32\", w1, w2)",
            "ptx!(\"mul.hi.s32\", w1 as i32, w2 as i32) as u32",
        ),
        ("intrinsics::fadd_rn", "fadd_rn(", "fadd_ru("),
        ("simd::vmaxu4", "vmaxu4(", "vmaxs4("),
        ("math::expf", "math::expf(", "intrinsics::expf("),
    ];
    let mut text = source::prelude(&Binding::Macro);
    for (at, (name, right, wrong)) in faults.into_iter().enumerate() {
        let kernel =
            |kernel: String| source::kernel(&job(name).case, &job(name).bindings[0], &kernel);
        text += &kernel(format!("right{at}"));
        text += &planted(&kernel(format!("wrong{at}")), right, wrong);
    }
    let ptx = ptx_harness::build(&text, HARDWARE).unwrap_or_else(|printed| panic!("{printed}"));
    for (at, (name, ..)) in faults.into_iter().enumerate() {
        let status = |kernel: String| replay(job(name), &ptx, &kernel, &RECORDS);
        assert!(
            status(format!("right{at}")) < Status::EmulatedOnly,
            "{name}"
        );
        assert_fails(status(format!("wrong{at}")), "the emulator's");
    }
}

/// A GPU would run the swapped template faithfully, so no record can catch it.
#[test]
fn a_template_with_swapped_operands_departs_from_the_manual() {
    let mut literal = crate::PLAN
        .jobs
        .iter()
        .filter(|job| !job.case.trial.expected.is_empty());
    let job = literal
        .find(|job| job.case.name.starts_with("bfi.b32"))
        .unwrap();
    let swapped = planted(
        &job.case.module(),
        "o1_b32_0, o2_b32_0,",
        "o2_b32_0, o1_b32_0,",
    );
    assert_eq!(replay(job, &job.case.module(), "case", &[]), Status::Stale);
    assert_fails(replay(job, &swapped, "case", &[]), "the manual gives");
}

#[test]
fn a_wrong_scope_shows_in_the_text() {
    let job = job("fence.sc.cta");
    let modules = compile(&[job], |binding| matches!(binding, Binding::Macro)).unwrap();
    let wider = planted(&modules[0].ptx, "fence.sc.cta", "fence.sc.gpu");
    assert_eq!(
        replay(job, &wider, &modules[0].runs[0].1, &RECORDS),
        Status::Matches
    );
    let error = check_spelling(job, &wider).unwrap_err().to_string();
    assert!(error.contains("did not emit `fence.sc.cta`"), "{error}");
}

fn output(job: &Job) -> Vec<u8> {
    let modules = compile(&[job], Binding::is_rust).unwrap();
    let module = Device::emulator().load(&modules[0].ptx).unwrap();
    match job.case.trial.run(&module, &modules[0].runs[0].1) {
        Ending::Output(bytes) => bytes,
        other => panic!("{other:?}"),
    }
}

#[test]
fn one_wrong_bit_from_the_emulator_is_caught() {
    let job = job("rcp.approx.ftz.f32 ");
    let mut bytes = output(job);
    assert_eq!(
        judge(job, Some(&Ending::Output(bytes.clone())), &RECORDS),
        Status::Matches
    );
    bytes[4 * 1000] ^= 1;
    assert_fails(
        judge(job, Some(&Ending::Output(bytes)), &RECORDS),
        "not the emulator's",
    );
}

#[test]
fn a_tolerance_holds_the_emulator_to_the_samples() {
    let is_approximate = |job: &&Job| {
        !job.has_text() && matches!(judge(job, None, &RECORDS), Status::Within(1..100))
    };
    let job = crate::PLAN.jobs.iter().find(is_approximate).unwrap();
    let mut bytes = output(job);
    assert!(matches!(
        judge(job, Some(&Ending::Output(bytes.clone())), &RECORDS),
        Status::Within(_)
    ));
    let mut records = RECORDS
        .iter()
        .filter_map(|records| records.cases.get(&job.case.name));
    let (offset, _) = records
        .find_map(|record| record.differences.as_ref())
        .unwrap()
        .samples[0];
    bytes[offset + 1] ^= 1;
    assert_fails(judge(job, Some(&Ending::Output(bytes)), &RECORDS), " ulp");
}

#[test]
fn a_twin_that_disagrees_or_hangs_on_the_gpu_fails() {
    let job = job("bmsk.clamp.b32");
    let other = Outcome::from(&Ending::Output(vec![1]));
    for (outcome, reason) in [
        (other, "and C++ differ"),
        (Outcome::Lost, "C++ hangs"),
        (Outcome::Fault, "C++ faults"),
    ] {
        let mut records = RECORDS.clone();
        for record in records
            .iter_mut()
            .filter_map(|records| records.cases.get_mut(&job.case.name))
        {
            *record.outcomes.last_mut().unwrap() = outcome;
        }
        assert_fails(judge(job, None, &records), reason);
    }
}

#[test]
fn changed_code_or_inputs_make_a_record_stale() {
    let original = job("fma.rn.f32 ");
    let (mut other_code, mut other_inputs) = (original.case.clone(), original.case.clone());
    for step in &mut other_code.program.steps {
        if let Step::Call(form) = step {
            form.variant.mnemonic = Mnemonic::new("fma.rz.f32");
        }
    }
    other_inputs.trial.inputs = job("mad.lo.u32 ").case.trial.inputs.clone();
    let status = |case| judge(&Job::new(original.place, case), None, &RECORDS);
    assert_eq!(status(original.case.clone()), Status::Matches);
    assert_eq!(
        [other_code, other_inputs].map(status),
        [Status::Stale, Status::Stale]
    );
}
