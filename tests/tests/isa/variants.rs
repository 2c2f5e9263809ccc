//! Every variant compiles from Rust, keeps its spelling, and assembles.

use std::collections::{BTreeMap, BTreeSet};

use ptx_generator::internal::{ptx_function, ptx_module};
use ptx_schema::Target;
use ptx_schema::instruction::{Entry, Variant, embedded};
use ptx_tests::source::{PRELUDE, statement};
use ptx_tests::{KernelCrate, assemble, build, target};
use rayon::prelude::*;

/// Between them these have every variant, and each target costs a build of `ptx-sys`.
const TARGETS: [&str; 4] = ["sm_90a", "sm_100a", "sm_120a", "sm_103a"];
const CALLS_PER_KERNEL: usize = 12;
const CALLS_PER_CRATE: usize = 3000;
const RANDOM_VARIANTS: usize = 1000;

/// All that the headers declare, each modifier of each opcode on each set of targets with each
/// kind of operand list, and a seeded sample of the rest.
#[test]
fn every_form_and_modifier_assembles_from_rust() {
    let entries: Vec<_> = embedded::entries().map(|(_, entry)| entry).collect();
    let mut seen = BTreeSet::new();
    let mut adds_something = |variant: &Variant| {
        let names: Vec<_> = variant.operands.iter().map(|o| o.name.clone()).collect();
        let form = (
            variant.mnemonic.opcode().to_owned(),
            variant.availability.targets,
            names,
        );
        let words = variant.spelling();
        let new = words
            .split('.')
            .filter(|&word| seen.insert((form.clone(), word.to_owned())));
        new.count() > 0 || !variant.source.ends_with(".isa")
    };
    let mut variants: Vec<_> = entries
        .iter()
        .flat_map(ptx_cases::Form::covering)
        .filter(|v| adds_something(v))
        .collect();
    let mut random = fastrand::Rng::with_seed(9);
    variants.extend((0..RANDOM_VARIANTS).map(|_| {
        let entry = &entries[random.usize(..entries.len())];
        entry.variant(random.usize(..entry.pattern().count()))
    }));
    assert_all_assemble(variants);
}

#[test]
#[ignore = "the full run, which takes minutes; the test above samples it"]
fn every_variant_assembles_from_rust() {
    let only = std::env::var("PTX_TEST_FAMILIES").ok();
    let is_chosen = |family| {
        only.as_ref()
            .is_none_or(|only| only.split(',').any(|name| name == family))
    };
    let entries: Vec<_> = embedded::entries()
        .filter(|(family, _)| is_chosen(*family))
        .collect();
    assert!(!entries.is_empty(), "no family is named so");
    assert_all_assemble(
        entries
            .iter()
            .flat_map(|(_, entry)| entry.variants())
            .collect(),
    );
}

/// The catalogue's targets come from ptxas's front end. This holds them against its back end.
#[test]
#[ignore = "the full run, which takes minutes"]
fn every_entry_assembles_on_all_of_its_targets() {
    let mut random = fastrand::Rng::with_seed(5);
    let any = |(_, entry): (_, Entry)| entry.variant(random.usize(..entry.pattern().count()));
    let variants: Vec<_> = embedded::entries().map(any).collect();
    let failures = Target::ALL.par_iter().flat_map_iter(|&target| {
        let available = variants
            .iter()
            .filter(|v| v.availability.targets.contains(target));
        let available: Vec<_> = available.collect();
        let failures: Vec<_> = available
            .chunks(200)
            .flat_map(|chunk| refused(chunk, target))
            .collect();
        failures
    });
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// What ptxas says of each of `variants` that it refuses, found by halving.
fn refused(variants: &[&Variant], target: Target) -> Vec<String> {
    let function =
        |(index, variant): (usize, &&Variant)| ptx_function(variant, &format!("f{index}"));
    let functions: String = variants.iter().enumerate().map(function).collect();
    match (
        ptx_tests::assemble_functions(&ptx_module(target, &functions)),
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

fn assert_all_assemble(variants: Vec<Variant>) {
    println!("{} variants", variants.len());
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
    let failures: Vec<_> = failures.collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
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
        source += &format!("#[kernel] pub unsafe fn k{index}(p: *mut u8) {{ unsafe {{\n");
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

#[test]
fn each_variant_is_found_under_its_own_spelling_and_no_other() {
    let mut random = fastrand::Rng::with_seed(3);
    for (_, entry) in embedded::entries() {
        let variant = entry.variant(random.usize(..entry.pattern().count()));
        let found = embedded::find(&variant.mnemonic);
        assert_eq!(
            found.iter().filter(|&other| *other == variant).count(),
            1,
            "{entry}"
        );
        let key = variant.mnemonic.canonical();
        assert!(
            found.iter().all(|other| other.mnemonic.canonical() == key),
            "{entry}"
        );
    }
}

#[test]
fn each_matrix_trait_emits_its_instruction() {
    let source = include_str!("kernels/traits.rs");
    let kernels =
        KernelCrate::new(source).manifest("[features]\ndefault = [\"ptx-sys/all-wgmma\"]");
    let expected = [
        (
            "sm_90a",
            "mma.sp::ordered_metadata.sync.aligned.m16n8k32.row.col.f32.bf16.bf16.f32",
        ),
        (
            "sm_90a",
            "wgmma.mma_async.sync.aligned.m64n16k32.satfinite.s32.u8.s8",
        ),
        (
            "sm_90a",
            "wgmma.mma_async.sp.sync.aligned.m64n8k32.f16.f16.f16",
        ),
        (
            "sm_120a",
            ".kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3",
        ),
        (
            "sm_120a",
            "m16n8k128.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0",
        ),
    ];
    for group in expected.chunk_by(|a, b| a.0 == b.0) {
        let ptx = kernels
            .ptx(target(group[0].0))
            .unwrap_or_else(|error| panic!("{error}"));
        assemble(&ptx).unwrap();
        for (_, instruction) in group {
            assert!(ptx.contains(instruction), "{instruction}");
        }
    }
}
