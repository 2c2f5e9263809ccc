//! Each subject's status, and the checked-in files that show it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use ptx_cases::{Function, Subject};
use ptx_records::Records;
use ptx_schema::status::{Status, Statuses};
use ptx_toolchain::write_atomically;

use crate::job::Plan;

/// Where the generator reads the statuses, for rustdoc and `cargo ptx find`.
const STATUSES: &str = "generator/data/status.txt";
const PAGE: &str = "docs/reference/status.md";
const COLUMNS: [&str; 6] = [
    "Matches on hardware",
    "Within tolerance",
    "Emulated only",
    "Assembled only",
    "Stale",
    "Failing",
];

/// How many subjects have each kind of status.
#[derive(Clone, Copy, Default)]
pub struct Counts([usize; COLUMNS.len()]);

impl Counts {
    fn add(&mut self, status: &Status, count: usize) {
        self.0[match status {
            Status::Matches => 0,
            Status::Within(_) => 1,
            Status::EmulatedOnly => 2,
            Status::AssembledOnly(_) => 3,
            Status::Stale => 4,
            Status::Failing(_) => 5,
        }] += count;
    }

    fn row(&self, name: &str) -> String {
        let cells = self.0.map(|count| {
            if count == 0 {
                String::new()
            } else {
                grouped(count)
            }
        });
        format!("| {name} | {} |\n", cells.join(" | "))
    }
}

impl fmt::Display for Counts {
    /// Writes the totals as the README has them.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [
            "match on hardware",
            "within a tolerance",
            "emulated only",
            "assembled only",
            "stale",
            "failing",
        ];
        let counts = self.0.iter().zip(words).filter(|&(&count, _)| count > 0);
        let counts: Vec<_> = counts
            .map(|(&count, word)| format!("{} {word}", grouped(count)))
            .collect();
        f.write_str(&counts.join(", "))
    }
}

fn grouped(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

/// The subjects of a plan, each with the worst status of its jobs.
pub struct Summary<'a>(pub Vec<(&'a Subject, Status)>);

impl<'a> Summary<'a> {
    /// `statuses` has one for each job of `plan`.
    pub fn new(plan: &'a Plan, statuses: &[Status]) -> Self {
        let mut worst = BTreeMap::new();
        for (job, status) in plan.jobs.iter().zip(statuses) {
            let so_far = worst.entry(job.place.0).or_insert(status);
            *so_far = status.max(so_far);
        }
        let subjects = plan
            .subjects
            .iter()
            .map(|(number, subject)| match worst.get(number) {
                Some(&status) => (subject, status.clone()),
                None => (subject, Status::AssembledOnly("has no scenario".into())),
            });
        Summary(subjects.collect())
    }

    /// The totals over entries and functions.
    pub fn totals(&self) -> Counts {
        let mut totals = Counts::default();
        self.0.iter().for_each(|(_, status)| totals.add(status, 1));
        totals
    }

    /// A Markdown table with a row for each family, of what `count` gives for its subjects.
    fn table(&self, heading: &str, count: impl Fn(&Subject) -> usize) -> String {
        let (mut families, mut totals) = (BTreeMap::<_, Counts>::new(), Counts::default());
        for (subject, status) in self.0.iter().filter(|(subject, _)| count(subject) > 0) {
            families
                .entry(subject.family())
                .or_default()
                .add(status, count(subject));
            totals.add(status, count(subject));
        }
        let rows: String = families
            .iter()
            .map(|(name, counts)| counts.row(name))
            .collect();
        let rule = " ---: |".repeat(COLUMNS.len());
        format!(
            "| {heading} | {} |\n| --- |{rule}\n{rows}{}",
            COLUMNS.join(" | "),
            totals.row("**all**")
        )
    }

    fn page(&self, records: &[Records]) -> String {
        let machines = records
            .iter()
            .map(|each| format!("- {}: {} cases\n", each.machine, grouped(each.cases.len())));
        let of_entries = |count: fn(&ptx_schema::instruction::Entry) -> usize| {
            self.table("Family", |subject| match subject {
                Subject::Instruction { entry, .. } => count(entry),
                Subject::Function(_) => 0,
            })
        };
        let mut remarks = BTreeMap::<_, BTreeMap<_, usize>>::new();
        for (subject, status) in &self.0 {
            let name = match (status, subject) {
                (Status::Matches | Status::EmulatedOnly, _) => continue,
                (Status::AssembledOnly(_), _) => subject.family().to_owned(),
                _ => format!("`{}`", name(subject)),
            };
            *remarks.entry(status).or_default().entry(name).or_default() += 1;
        }
        let remarks = remarks.iter().map(|(status, names)| {
            let names = names.iter().map(|(name, &count)| {
                if count > 1 {
                    format!("{name} ({count})")
                } else {
                    name.clone()
                }
            });
            format!("| {status} | {} |\n", names.collect::<Vec<_>>().join(", "))
        });
        format!(
            "<!-- Written by `cargo xtask validate --write-status`. Do not edit. -->\n# Status\n\n\
             Of all entries and functions, {}. [Validation](../internals/validation.md) says what each status means. \
             The records come from:\n\n{}\n## Instruction entries\n\n\
             A function of `cuda_ptx` has the status of the entry that it emits.\n\n{}\n\
             ## Their variants\n\nA variant has the status of its entry. \
             Every variant that matches on hardware has run. \
             For an entry that is emulated only, a sample of variants has run, which covers each modifier.\n\n{}\n\
             ## Other functions\n\n{}\n## Reasons and tolerances\n\n| Status | Which |\n| --- | --- |\n{}",
            self.totals(),
            machines.collect::<String>(),
            of_entries(|_| 1),
            of_entries(|entry| entry.pattern().count()),
            self.table("Module", |subject| matches!(subject, Subject::Function(_))
                .into()),
            remarks.collect::<String>(),
        )
    }

    fn statuses(&self) -> Statuses {
        let mut statuses = Statuses::default();
        for (subject, status) in &self.0 {
            let functions = match subject {
                Subject::Instruction { entry, .. } => {
                    statuses.set_entry(entry, status.clone());
                    Function::wrappers(&entry.variant(0))
                }
                Subject::Function(function) => vec![*function],
            };
            functions
                .iter()
                .for_each(|each| statuses.set_function(each.module, each.model, status.clone()));
        }
        statuses
    }

    /// The path and content of each file that shows the statuses.
    pub fn files(&self, records: &[Records]) -> [(PathBuf, String); 2] {
        let files = [
            (STATUSES, self.statuses().to_string()),
            (PAGE, self.page(records)),
        ];
        files.map(|(path, content)| (ptx_harness::repository().join(path), content))
    }

    /// Writes those files.
    pub fn write(&self, records: &[Records]) -> Result<()> {
        self.files(records)
            .iter()
            .try_for_each(|(path, content)| Ok(write_atomically(path, content)?))
    }
}

fn name(subject: &Subject) -> String {
    match subject {
        Subject::Instruction { entry, .. } => entry.variant(0).mnemonic.to_string(),
        Subject::Function(function) => function.path(),
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut families = BTreeMap::<_, Counts>::new();
        for (subject, status) in &self.0 {
            families.entry(subject.family()).or_default().add(status, 1);
        }
        families
            .iter()
            .try_for_each(|(family, counts)| writeln!(f, "{family:>10}: {counts}"))?;
        writeln!(f, "{:>10}: {}", "all", self.totals())
    }
}
