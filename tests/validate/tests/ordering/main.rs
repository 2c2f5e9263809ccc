//! Orderings and scopes, which no value shows, are checked in the PTX and the SASS of calls in Rust.

mod demand;
mod sass;
mod subjects;

use std::collections::{BTreeSet, HashMap};

use ptx_schema::instruction::Mnemonic;

use crate::demand::{Demand, Ordering};
use crate::subjects::{Subject, TARGET};

/// Operands come and go by weak accesses, which leave no trace of an ordering. Each thread has its
/// own, or ptxas would merge a warp's atomics.
const PRELUDE: &str = r#"#![no_std]
#![allow(unused_unsafe, deprecated)]
use ptx_sys::*;
#[inline(always)] unsafe fn own<T>(p: *mut u8) -> *mut T {
    unsafe { p.add(64 * ptx!("%tid.x") as usize).cast() }
}
#[inline(always)] unsafe fn get<T>(p: *mut u8) -> T { unsafe { own::<T>(p).read() } }
#[inline(always)] unsafe fn put<T>(p: *mut u8, v: T) { unsafe { own::<T>(p).write(v) } }
"#;

/// A subject's kernel.
struct Compiled {
    /// The mnemonics of its PTX.
    text: Vec<Mnemonic>,
    sass: Vec<String>,
}

fn compile(subjects: &[Subject]) -> Vec<Compiled> {
    let kernels = subjects.iter().enumerate().map(|(at, subject)| {
        let body = &subject.statement;
        format!("#[kernel] pub unsafe fn k{at}(p: *mut u8) {{ unsafe {{ {body} }} }}\n")
    });
    let source = PRELUDE.to_owned() + &kernels.collect::<String>();
    let ptx = ptx_harness::build(&source, TARGET).unwrap_or_else(|error| panic!("{error}"));
    let mut sass = ptx_harness::sass(&ptx).unwrap_or_else(|error| panic!("{error}"));
    let bodies = ptx.split(".entry ").filter_map(|text| text.split_once('('));
    let bodies: HashMap<_, _> = bodies.collect();
    let compiled = (0..subjects.len()).map(|at| {
        let name = format!("k{at}");
        let words = bodies[&*name].split([' ', '\t', '\n', ';', '{']);
        Compiled {
            text: words.map(Mnemonic::new).collect(),
            sass: sass.remove(&name).expect("each kernel has code"),
        }
    });
    compiled.collect()
}

/// The PTX must ask for the subject's ordering and scope, and for no other.
fn fault_in_text(subject: &Subject, compiled: &Compiled) -> Option<String> {
    let is_ordered = |demand: &Demand| demand.ordering != Ordering::Weak;
    let found = compiled.text.iter().filter_map(Demand::of);
    let found: BTreeSet<_> = found.filter(is_ordered).collect();
    let expected = Some(subject.demand).filter(is_ordered);
    if !found.iter().eq(&expected) {
        return Some(format!("the PTX has {found:?}, not {expected:?}"));
    }
    let is_lost = subject.statement.contains("ptx!") && !compiled.text.contains(&subject.mnemonic);
    is_lost.then(|| format!("the PTX lacks `{}`", subject.mnemonic))
}

fn fault_in_sass(subject: &Subject, compiled: &Compiled) -> Option<String> {
    let expected = sass::expected(&subject.mnemonic, subject.demand);
    let found = sass::found(&compiled.sass);
    (found != expected).then(|| format!("the SASS has {found:?}, not {expected:?}"))
}

fn assert_all_hold(subjects: &[Subject], at_least: usize) {
    assert!(subjects.len() >= at_least, "only {} calls", subjects.len());
    let mut faults = String::new();
    for (subject, compiled) in subjects.iter().zip(compile(subjects)) {
        let found = [fault_in_text, fault_in_sass].map(|check| check(subject, &compiled));
        for fault in found.into_iter().flatten() {
            faults += &format!("{}\n    {fault}\n", subject.statement);
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn each_ordering_scope_and_space_of_each_instruction_holds() {
    assert_all_hold(&subjects::instructions(), 400);
}

#[test]
fn each_wrapper_has_the_ordering_and_scope_of_its_tags() {
    assert_all_hold(&subjects::wrappers(), 400);
}

#[test]
fn each_atomic_and_fence_of_cuda_has_the_scope_of_its_name() {
    assert_all_hold(&subjects::intrinsics(), 100);
}

#[test]
fn a_wrong_scope_or_ordering_is_caught() {
    // The last says whether SASS can show it.
    let plants = [
        ("\"fence.acq_rel.cta", "\"fence.acq_rel.gpu", true),
        ("\"fence.sc.sys", "\"fence.acq_rel.sys", true),
        ("\"ld.acquire.gpu.global", "\"ld.acquire.cta.global", true),
        ("\"ld.acquire.gpu.global", "\"ld.relaxed.gpu.global", true),
        ("\"st.release.sys.shared.", "\"st.release.gpu.shared.", true),
        ("\"st.release.cta.global", "\"st.relaxed.cta.global", true),
        (
            "\"atom.relaxed.gpu.global",
            "\"atom.acq_rel.gpu.global",
            true,
        ),
        (
            "\"red.relaxed.gpu.global",
            "\"red.relaxed.cluster.global",
            false,
        ),
        ("atomicAdd_system_u32", "atomicAdd_u32", true),
        ("threadfence_block", "threadfence", true),
        (
            "arrive_release_cluster_shared",
            "arrive_relaxed_cluster_shared",
            true,
        ),
    ];
    let sound = [
        subjects::instructions,
        subjects::wrappers,
        subjects::intrinsics,
    ];
    let sound = sound.map(|subjects| subjects()).concat();
    let planted = plants.map(|(right, wrong, _)| {
        let subject = sound.iter().find(|each| each.statement.contains(right));
        let mut subject = subject.expect(right).clone();
        subject.statement = subject.statement.replace(right, wrong);
        subject
    });
    for ((subject, compiled), (_, wrong, shows)) in
        planted.iter().zip(compile(&planted)).zip(plants)
    {
        let fault = fault_in_text(subject, &compiled).expect(wrong);
        assert!(fault.starts_with("the PTX has"), "{wrong}: {fault}");
        assert_eq!(
            fault_in_sass(subject, &compiled).is_some(),
            shows,
            "{wrong}"
        );
    }
}
