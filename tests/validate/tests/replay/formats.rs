//! The stored formats, in their first version.

use std::fs;

use ptx_records::{Outcome, Records};
use ptx_schema::instruction::embedded;
use ptx_schema::status::{InvalidLine, Status, Statuses};

const RECORDS: &str = "\
ptx-rs hardware records, version 1. Only a GPU run of `cargo xtask validate` writes this file.
card Some Card
driver 580.1
ptxas 13.0
nvcc 13.0.88
00000000000a 00000000000b,= math::sinf\t2 8:3f800001 0:0
00000000000c fault,=,lost trap (reached)
end
";

#[test]
fn records_are_read_whole_and_merged_without_loss() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("results");
    fs::write(&file, RECORDS.replace('\n', "\r\n")).unwrap();
    let read = Records::read(&file).unwrap();
    assert_eq!(
        read.cases["trap (reached)"].outcomes,
        [Outcome::Fault, Outcome::Fault, Outcome::Lost]
    );
    assert_eq!(
        read.cases["math::sinf"]
            .differences
            .as_ref()
            .unwrap()
            .samples[0],
        (8, 0x3F80_0001)
    );
    let merged = read.cases.keys().map(|name| {
        let mut part = read.clone();
        part.cases.retain(|other, _| other == name);
        part.merge_into(folder.path(), |_, _| true).unwrap()
    });
    assert_eq!(
        fs::read_to_string(&merged.collect::<Vec<_>>()[1]).unwrap(),
        RECORDS.replace(" of `cargo xtask validate`", "")
    );
}

#[test]
fn damaged_records_are_refused_with_their_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (right, wrong, line) in [
        ("version 1", "version 2", ":1"),
        ("driver", "diver", ":3"),
        ("8:3f", "8;3f", ":6"),
        ("lost", "last", ":7"),
        ("end\n", "", ":7"),
    ] {
        fs::write(&file, RECORDS.replace(right, wrong)).unwrap();
        let error = Records::read(file.path()).unwrap_err().to_string();
        assert!(error.contains(line), "{error}");
    }
}

#[test]
fn statuses_are_read_back_and_a_changed_entry_is_stale() {
    let all = [
        Status::Matches,
        Status::Within(3),
        Status::EmulatedOnly,
        Status::AssembledOnly("needs: more".into()),
        Status::Failing("it differs".into()),
    ];
    let mut entries: Vec<_> = embedded::entries()
        .take(all.len())
        .map(|(_, entry)| entry)
        .collect();
    let mut statuses = Statuses::default();
    entries
        .iter()
        .zip(&all)
        .for_each(|(entry, status)| statuses.set_entry(entry, status.clone()));
    let text = statuses.to_string();
    assert_eq!(text.parse(), Ok(statuses.clone()));
    assert_eq!(
        text.replace("3 ulp", "three").parse::<Statuses>(),
        Err(InvalidLine(4))
    );
    assert_eq!(statuses.of_entry(&entries[0]), &Status::Matches);
    entries[0].effects.convergent ^= true;
    assert_eq!(statuses.of_entry(&entries[0]), &Status::Stale);
}
