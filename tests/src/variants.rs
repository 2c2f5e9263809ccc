//! Checks that variants compile from Rust, keep their spelling, and assemble.

use std::collections::{BTreeMap, BTreeSet};

use ptx_generator::internal::{ptx_function, ptx_module};
use ptx_schema::Target;
use ptx_schema::instruction::Variant;
use rayon::prelude::*;

use crate::source::{PRELUDE, statement};
use crate::{assemble, assemble_functions, build, target};

/// Between them these have every variant, and each target costs a build of `ptx-sys`.
const TARGETS: [&str; 5] = ["sm_90a", "sm_100a", "sm_120a", "sm_103a", "sm_107a"];
const CALLS_PER_KERNEL: usize = 12;
const CALLS_PER_CRATE: usize = 3000;

/// What ptxas refuses of `variants` on any of their targets.
///
/// The catalogue's targets come from ptxas's front end. This holds them against its back end.
pub fn failures_on_all_targets(variants: &[Variant]) -> Vec<String> {
    let failures = Target::ALL.par_iter().flat_map_iter(|&target| {
        let is_available = |variant: &&Variant| variant.availability.targets.contains(target);
        let available = Vec::from_iter(variants.iter().filter(is_available));
        Vec::from_iter(
            available
                .chunks(200)
                .flat_map(|chunk| refused(chunk, target)),
        )
    });
    failures.collect()
}

/// What ptxas says of each of `variants` that it refuses, found by halving.
fn refused(variants: &[&Variant], target: Target) -> Vec<String> {
    let function =
        |(index, variant): (usize, &&Variant)| ptx_function(variant, &format!("f{index}"));
    let functions: String = variants.iter().enumerate().map(function).collect();
    match (
        assemble_functions(&ptx_module(target, &functions)),
        variants,
    ) {
        (Ok(_), _) => Vec::new(),
        (Err(error), [variant]) => vec![format!("{target} {}: {error}", variant.signature())],
        (Err(_), _) => variants
            .chunks(variants.len().div_ceil(2))
            .flat_map(|half| refused(half, target))
            .collect(),
    }
}

/// What goes wrong when `variants` are called from Rust, and the PTX is assembled.
pub fn failures_from_rust(variants: Vec<Variant>) -> Vec<String> {
    let mut by_target = BTreeMap::<_, Vec<_>>::new();
    for variant in variants {
        let mut targets = TARGETS.into_iter().map(target);
        let found = targets.find(|&target| variant.availability.targets.contains(target));
        let found = found.unwrap_or_else(|| panic!("no tested target has {}", variant.mnemonic));
        by_target.entry(found).or_default().push(variant);
    }
    let crates = by_target.iter().flat_map(|(&target, variants)| {
        variants
            .chunks(CALLS_PER_CRATE)
            .map(move |chunk| (target, chunk))
    });
    let crates: Vec<_> = crates.collect();
    let failures = crates
        .par_iter()
        .filter_map(|&(target, chunk)| check(chunk, target).err());
    failures.collect()
}

fn check(variants: &[Variant], target: Target) -> Result<(), String> {
    // ptxas wants one `.cta_group` in a kernel.
    let group = |variant: &Variant| variant.mnemonic.as_str().contains("cta_group::2");
    let runs = variants.chunk_by(|a, b| group(a) == group(b));
    let mut source = PRELUDE.to_owned();
    for (index, calls) in runs
        .flat_map(|run| run.chunks(CALLS_PER_KERNEL))
        .enumerate()
    {
        let options = match calls.iter().any(|it| it.mnemonic.needs_block_memory()) {
            true => "(block_memory = 16)",
            false => "",
        };
        source += &format!("#[kernel{options}] pub unsafe fn k{index}(p: *mut u8) {{ unsafe {{\n");
        for (position, variant) in calls.iter().enumerate() {
            // ptxas holds a register count against the whole kernel's, so it must go the right way.
            let end = match variant.mnemonic.as_str().strip_prefix("setmaxnreg.") {
                Some(action) => usize::from(action.starts_with("inc")),
                None => position % 2,
            };
            // The condition keeps an `exit` from hiding what follows it.
            source += &format!("if get(p) {{ {} }}\n", statement(variant, end));
        }
        source += "} }\n";
    }
    let ptx = build(&source, target)?;
    let words: BTreeSet<_> = ptx.split([' ', '\t', '\n', ';']).collect();
    let is_there = |mnemonic: &str| {
        // The build widens the 16-bit arithmetic that ptxas miscompiles.
        let widened = mnemonic
            .strip_suffix("16")
            .filter(|_| mnemonic.len() == "neg.s16".len());
        words.contains(mnemonic)
            || widened.is_some_and(|stem| words.contains(&*format!("{stem}32")))
    };
    if let Some(lost) = variants
        .iter()
        .find(|variant| !is_there(variant.mnemonic.as_str()))
    {
        return Err(format!("`{}` is not in the PTX", lost.mnemonic));
    }
    assemble(&ptx)
        .map(drop)
        .map_err(|error| quoting_lines(&error, &ptx))
}

/// ptxas's errors, each with the line that it names.
fn quoting_lines(report: &str, ptx: &str) -> String {
    let quoted = report
        .lines()
        .filter(|line| !line.contains("ptxas info"))
        .map(|message| {
            let number = message
                .split_once(", line ")
                .and_then(|(_, rest)| rest.split(';').next());
            let line = number.and_then(|number| ptx.lines().nth(number.parse::<usize>().ok()? - 1));
            format!("{message} {}\n", line.unwrap_or_default().trim())
        });
    quoted.take(40).collect()
}
