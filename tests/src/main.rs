//! `cargo xtask assemble`.

use anyhow::{Result, ensure};
use clap::Parser;
use ptx_schema::instruction::{Entry, embedded};
use ptx_tests::variants::{failures_from_rust, failures_on_all_targets};

/// Builds every variant from Rust and assembles it, and one of each entry on all of its targets.
#[derive(Parser)]
#[command(bin_name = "cargo xtask assemble")]
struct Arguments {
    /// Only these families of instructions
    families: Vec<String>,
}

fn main() -> Result<()> {
    let Arguments { families } = Arguments::parse();
    for name in &families {
        let is_known = embedded::entries().any(|(family, _)| family == name);
        ensure!(is_known, "no family is named `{name}`");
    }
    let is_chosen = |family| families.is_empty() || families.iter().any(|name| name == family);
    let chosen = embedded::entries().filter(|(family, _)| is_chosen(*family));
    let entries = Vec::from_iter(chosen.map(|(_, entry)| entry));

    let mut random = fastrand::Rng::with_seed(5);
    let any = |entry: &Entry| entry.variant(random.usize(..entry.pattern().count()));
    let mut failures = failures_on_all_targets(&Vec::from_iter(entries.iter().map(any)));
    let variants = Vec::from_iter(entries.iter().flat_map(|entry| entry.variants()));
    let count = variants.len();
    failures.extend(failures_from_rust(variants));
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    println!("{count} variants of {} entries assemble", entries.len());
    Ok(())
}
