//! The readers of the catalogue's files, on damaged copies of them.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use ptx_schema::function::Module;
use ptx_schema::instruction::{read_entries, write_entries};
use ptx_schema::sass::{read_encodings, write_encodings};

const INSTRUCTIONS: &str = include_str!("../catalogue/instructions/warp.txt");
const FUNCTIONS: &str = include_str!("../catalogue/functions/fp4.txt");
const ENCODINGS: &str = include_str!("../catalogue/sass/encodings.txt");

/// `text`, which is ASCII, with a few bytes replaced.
fn damaged(text: &'static str) -> impl Strategy<Value = String> {
    (any::<Index>(), 0..4usize, "[ -~\t\n]{0,2}").prop_map(|(at, removed, inserted)| {
        let at = at.index(text.len());
        [
            &text[..at],
            &inserted,
            &text[text.len().min(at + removed)..],
        ]
        .concat()
    })
}

/// The properties below hold of a reader that refuses everything, and of one that ignores damage.
#[test]
fn whole_files_are_read_and_damage_is_both_refused_and_read() {
    fn check<T: PartialEq>(text: &'static str, read: impl Fn(&str) -> Option<T>) {
        let whole = read(text).expect("the whole file is read");
        let mut runner = TestRunner::deterministic();
        let copies = (0..200).map(|_| damaged(text).new_tree(&mut runner).unwrap().current());
        let results = Vec::from_iter(copies.map(|copy| read(&copy)));
        assert!(results.iter().any(Option::is_none));
        assert!(results.iter().flatten().any(|other| *other != whole));
    }
    check(INSTRUCTIONS, |text| read_entries(text).ok());
    check(FUNCTIONS, |text| text.parse::<Module>().ok());
    check(ENCODINGS, |text| read_encodings(text).ok());
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn instructions_are_refused_or_survive_printing(text in damaged(INSTRUCTIONS)) {
        if let Ok(entries) = read_entries(&text) {
            prop_assert_eq!(read_entries(&write_entries(&entries)).unwrap(), entries);
        }
    }

    #[test]
    fn functions_are_refused_or_survive_printing(text in damaged(FUNCTIONS)) {
        if let Ok(module) = text.parse::<Module>() {
            prop_assert_eq!(module.to_string().parse::<Module>().unwrap(), module);
        }
    }

    #[test]
    fn encodings_are_refused_or_survive_printing(text in damaged(ENCODINGS)) {
        if let Ok(forms) = read_encodings(&text) {
            prop_assert_eq!(read_encodings(&write_encodings(&forms)).unwrap(), forms);
        }
    }
}
