//! Nothing that Hopper can run is left out.

use std::collections::{HashMap, HashSet};

use ptx_cases::{Function, HARDWARE, Subject};
use ptx_validate::Job;

use crate::PLAN;

#[test]
fn each_variant_is_called_and_each_entry_has_values_from_the_manual() {
    let by_subject = PLAN
        .jobs
        .chunk_by(|one, other| one.place.0 == other.place.0);
    let by_subject: HashMap<_, &[Job]> = by_subject.map(|jobs| (jobs[0].place.0, jobs)).collect();
    for (number, subject) in &PLAN.subjects {
        assert!(by_subject.contains_key(number), "{subject:?} has no case");
        let Subject::Instruction { entry, .. } = subject else {
            continue;
        };
        let cases = || by_subject[number].iter().map(|job| &job.case);
        let is_worked_out = |trial: &ptx_cases::Trial| {
            !trial.expected.is_empty() || trial.outcome == ptx_cases::Outcome::Fault
        };
        assert!(
            cases().any(|case| is_worked_out(&case.trial)),
            "nothing is expected of {entry}"
        );
        let calls = cases().flat_map(|case| case.program.calls());
        let called: HashSet<_> = calls.map(|form| &form.variant.mnemonic).collect();
        for variant in entry
            .variants()
            .filter(|each| each.availability.targets.contains(HARDWARE))
        {
            assert!(
                called.contains(&variant.mnemonic),
                "no case calls `{}`",
                variant.mnemonic
            );
        }
    }
}

#[test]
fn each_function_belongs_to_a_subject() {
    let functions = PLAN.subjects.iter().flat_map(|(_, subject)| match subject {
        Subject::Instruction { entry, .. } => Function::wrappers(&entry.variant(0)),
        Subject::Function(function) => vec![*function],
    });
    let paths: HashSet<_> = functions.map(|function| function.path()).collect();
    for module in ptx_schema::function::embedded() {
        for model in &module.functions {
            let path = Function { module, model }.path();
            assert!(paths.contains(&path), "{path}");
        }
    }
}

#[test]
fn no_two_cases_share_a_name_and_no_two_variants_a_template() {
    let mut names = HashSet::new();
    let all = PLAN.jobs.iter().map(|job| &job.case.name);
    let repeated = Vec::from_iter(all.filter(|&name| !names.insert(name)));
    assert!(repeated.is_empty(), "{repeated:#?}");
    let mut templates = HashMap::new();
    for (_, entry) in ptx_schema::instruction::embedded::entries() {
        for variant in entry.variants() {
            let text = variant.example(|at, _| format!("{:?}", variant.operands[at].registers()));
            let earlier =
                templates.insert((text, variant.availability.targets), variant.spelling());
            assert_eq!(earlier, None, "{}", variant.spelling());
        }
    }
}
