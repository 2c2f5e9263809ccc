//! The list of a bundle's kernels.

use anyhow::{Context, Result};
use ptx_harness::Bundle;
use ptx_records::Digest;

const FILE: &str = "index";

/// One kernel of a bundle. Those of one module stand together.
pub struct Item {
    /// The bundle's file that holds its module.
    pub file: String,
    /// Its name there.
    pub kernel: String,
    /// Its job's [place](crate::Job::place).
    pub place: (usize, usize),
    /// The number of its binding in that job.
    pub binding: usize,
    pub fingerprint: Digest,
    /// Its case's name.
    pub name: String,
}

pub fn write(bundle: &Bundle, items: impl Iterator<Item = Item>) -> Result<()> {
    let lines = items.map(|item| {
        let Item {
            file,
            kernel,
            place: (subject, case),
            binding,
            fingerprint,
            name,
        } = item;
        format!("{file} {kernel} {subject} {case} {binding} {fingerprint} {name}\n")
    });
    bundle.put(FILE, lines.collect::<String>().as_bytes())
}

pub fn read(bundle: &Bundle) -> Result<Vec<Item>> {
    let item = |line: &str| {
        let mut words = line.splitn(7, ' ');
        Some(Item {
            file: words.next()?.to_owned(),
            kernel: words.next()?.to_owned(),
            place: (words.next()?.parse().ok()?, words.next()?.parse().ok()?),
            binding: words.next()?.parse().ok()?,
            fingerprint: words.next()?.parse().ok()?,
            name: words.next()?.to_owned(),
        })
    };
    let items = bundle.text(FILE)?.lines().map(item).collect::<Option<_>>();
    items.context("the bundle's index is damaged")
}
