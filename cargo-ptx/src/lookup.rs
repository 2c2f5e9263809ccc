//! `cargo ptx find` and `cargo ptx coverage`.

use std::fmt::Write as _;
use std::io::{self, Write as _};
use std::path::PathBuf;

use anyhow::{Result, bail};
use ptx_generator::internal::{Catalogue, Listing};

/// How many items are shown in full; those after them get one line each.
const DETAILED: usize = 40;

/// The commands that read the catalogue.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Looks up a PTX mnemonic, a CUDA or Rust name, or a SASS opcode.
    Find {
        /// Fails unless exactly this is bound.
        #[arg(long)]
        exact: bool,
        /// Such as `bmsk.wrap.b32`, `__shfl_sync` or `HGMMA`.
        query: String,
    },
    /// Maps each entry of a listing to its Rust item, and fails if one has none.
    Coverage {
        /// A `cuda::ptx` page, a Doxygen page, a list of declarations or a SASS table.
        #[arg(required = true, value_name = "LISTING")]
        listings: Vec<PathBuf>,
    },
}

impl Command {
    pub fn run(self) -> Result<()> {
        let catalogue = Catalogue::embedded();
        match self {
            Command::Find { exact, query } => find(&catalogue, &query, exact),
            Command::Coverage { listings } => coverage(&catalogue, &listings),
        }
    }
}

fn find(catalogue: &Catalogue, query: &str, exact: bool) -> Result<()> {
    let search = catalogue.find(query, exact);
    if search.exact.is_empty() && search.partial.is_empty() {
        let hints: String = search
            .hints
            .iter()
            .map(|hint| format!("\n  {hint}"))
            .collect();
        bail!(
            "nothing is bound {}as `{query}`{hints}",
            if exact { "exactly " } else { "" }
        );
    }
    let hits: Vec<_> = search.exact.iter().chain(&search.partial).collect();
    let detailed = if search.exact.is_empty() {
        hits.len()
    } else {
        search.exact.len()
    };
    let (detailed, brief) = hits.split_at(detailed.min(DETAILED));
    let mut report = detailed
        .iter()
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join("\n");
    if !brief.is_empty() {
        writeln!(report, "\nSee also:")?;
    }
    for hit in brief {
        writeln!(report, "  {}", hit.title.trim_end_matches(", such as:"))?;
    }
    print(&report)
}

fn coverage(catalogue: &Catalogue, files: &[PathBuf]) -> Result<()> {
    let listings = files.iter().map(|file| Listing::read(file));
    let listings: Vec<_> = listings.collect::<Result<_, _>>()?;
    let (mut report, mut summaries, mut missing) = (String::new(), String::new(), Vec::new());
    for (file, listing) in files.iter().zip(&listings) {
        let (file, coverage) = (file.display(), catalogue.coverage(listing));
        for finding in &coverage.findings {
            writeln!(report, "{file}:{}: {finding}", finding.line)?;
        }
        writeln!(summaries, "{file}: {}", coverage.summary())?;
        missing.extend(
            coverage
                .missing()
                .map(|each| format!("{file}:{}: {each}", each.line)),
        );
    }
    print(&format!("{report}\n{summaries}"))?;
    match missing.len() {
        0 => Ok(()),
        1 => bail!("1 entry has no Rust item:\n{}", missing[0]),
        count => bail!("{count} entries have no Rust item:\n{}", missing.join("\n")),
    }
}

/// A reader that has seen enough, such as `head`, is no failure.
fn print(report: &str) -> Result<()> {
    match io::stdout().write_all(report.as_bytes()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(cause.into()),
        _ => Ok(()),
    }
}
