//! The literal cases cover the catalogue, hold on the emulator, and would show swapped operands.

use ptx_cases::{Case, Form, Literal, literal_cases};
use ptx_schema::instruction::{Entry, embedded};
use rayon::prelude::*;

use crate::departure;

const FAMILIES: [&str; 6] = ["integer", "bits", "float", "compare", "convert", "video"];

/// Opcodes whose first two sources may change places.
const COMMUTATIVE: [&str; 15] = [
    "add", "addc", "mul", "mul24", "mad", "madc", "mad24", "fma", "sad", "min", "max", "and", "or",
    "xor", "clmad",
];

/// Each entry that computes a value, with its case.
fn entries() -> Vec<(Entry, Case)> {
    let entries = embedded::entries().filter(|(family, _)| FAMILIES.contains(family));
    let with_case = |(_, entry)| match literal_cases(&entry).pop() {
        Some(case) => (entry, case),
        None => panic!("literals/ has no line for {entry}"),
    };
    entries.map(with_case).collect()
}

#[test]
fn every_entry_that_computes_a_value_has_literals_that_hold() {
    let entries = entries().into_par_iter();
    let departures = entries.filter_map(|(_, case)| departure(&case, &case.module()));
    assert_eq!(departures.collect::<Vec<_>>(), [""; 0]);
}

/// Whether no values can tell sources `one` and `other` of `form` apart.
fn commute(form: &Form, one: usize, other: usize) -> bool {
    let mnemonic = &form.variant.mnemonic;
    let are_first = form.sources().map(|(at, _)| at).take(2).eq([one, other]);
    let is_equality = mnemonic.opcode().starts_with("set") && (form.has("eq") || form.has("ne"));
    let is_commutative = match mnemonic.opcode() {
        "min" | "max" => return true,
        "vmad" => true,
        "dp4a" => !(form.has("u32") && form.has("s32")),
        opcode => COMMUTATIVE.contains(&opcode),
    };
    are_first && (is_commutative || is_equality)
}

/// The pairs of sources whose exchange `case` would not notice, but should.
fn unseen_swaps(entry: &Entry, case: &Case) -> Vec<String> {
    let (calls, module) = (case.program.calls(), case.module());
    let sources: Vec<_> = calls[0].sources().map(|(at, _)| at).collect();
    let pairs = sources.iter().flat_map(|&one| {
        let later = sources.iter().filter(move |&&other| other > one);
        later.map(move |&other| (one, other))
    });
    let is_unseen = |&(one, other): &(usize, usize)| {
        let mut swapped = module.clone();
        for form in calls.iter().filter(|form| !commute(form, one, other)) {
            let held = |at: usize| form.variant.operands[at].registers();
            if held(one).is_some() && held(one) == held(other) {
                let (a, b) = (&form.registers(one)[0], &form.registers(other)[0]);
                let text = form.assembly();
                let wrong = text.replace(a, "\0").replace(b, a).replace('\0', b);
                swapped = swapped.replace(&text, &wrong);
            }
        }
        swapped != module && departure(case, &swapped).is_none()
    };
    let unseen = pairs.filter(is_unseen);
    unseen.map(|pair| format!("{pair:?} of {entry}")).collect()
}

#[test]
fn swapping_any_two_sources_of_any_entry_is_caught() {
    let entries = entries().into_par_iter();
    let unseen = entries.flat_map_iter(|(entry, case)| unseen_swaps(&entry, &case));
    let unseen: Vec<_> = unseen.collect();
    assert!(unseen.is_empty(), "{}", unseen.join("\n"));
}

#[test]
fn a_wrong_modifier_is_caught_and_the_line_is_named() {
    let entries = entries();
    for (right, wrong) in [
        ("add.rz.f32 ", "add.rn.f32 "),
        ("cvt.rni.s32.f32 ", "cvt.rpi.s32.f32 "),
        ("max.u32 ", "max.s32 "),
        ("sub.sat.s32 ", "sub.s32 "),
        ("mul.ftz.f32 ", "mul.f32 "),
    ] {
        let mut cases = entries.iter().map(|(_, case)| case);
        let case = cases.find(|case| case.module().contains(right)).unwrap();
        let report = departure(case, &case.module().replace(right, wrong));
        assert!(report.expect(wrong).starts_with("`d` of literals/"));
    }
}

#[test]
fn a_bad_line_is_refused_with_its_place() {
    let error = |text: &str| Literal::read("a.txt", text).unwrap_err().to_string();
    assert_eq!(
        error("# new\nformat literals 2"),
        "a.txt:2: expected `format literals 1`"
    );
    for (line, problem) in [
        ("add.u32 a=1 b=2", "expected `mnemonic sources -> results`"),
        ("add.u32 a=1 2 -> d=3", "expected `name=value`, found `2`"),
        ("ad.u32 a=1 -> d=3", "the catalogue has no `ad.u32`"),
        (
            "not.b32 x=1 -> d=3",
            "the operands fit none of `not.b32 d,a`",
        ),
        ("not.b32 a=1 a=2 -> d=3", "the operands fit none of"),
        ("not.b32 a.b1=1 -> d=3", "the operands fit none of"),
        ("not.b16 a=0x10000 -> d=3", "`0x10000` is no exact value"),
        (
            "abs.s16 a=2^15 -> d=3",
            "`2^15` is no exact value of `.s16`",
        ),
        ("abs.s16 a=2^999 -> d=3", "`2^999` is no exact value"),
        ("abs.s16 a= -> d=3", "`` is no exact value"),
        ("abs.f32 a=0.1 -> d=3", "`0.1` is no exact value of `.f32`"),
        ("abs.f64 a=1+2^-53 -> d=1", "`1+2^-53` is no exact value"),
        (
            "abs.f16x2 a=1 -> d=1",
            "`1` has the wrong number of elements",
        ),
        (
            "lop3.b32 a=1 b=2 c=3 table=256 -> d=1",
            "`table` must be 0 to 255",
        ),
        ("ld.u32 a=8 -> d=1", "`a` is an address"),
        (
            "abs.s32 a=1 -> d=1 manual d=0x1",
            "the manual's result is the same",
        ),
    ] {
        let error = error(&format!("format literals 1\n\n{line}"));
        assert!(error.starts_with(&format!("a.txt:3: {problem}")), "{error}");
    }
}
