//! Every variant compiles from Rust, keeps its spelling, and assembles.

use std::collections::BTreeSet;

use ptx_schema::instruction::{Variant, embedded};
use ptx_tests::variants::failures_from_rust;
use ptx_tests::{KernelCrate, assemble, target};

const RANDOM_VARIANTS: usize = 400;

/// Each modifier of each opcode on each set of targets with each kind of operand list, and a seeded
/// sample of the rest. The tests of `cuda_ptx` cover what the headers declare.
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
        new.count() > 0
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
    let failures = failures_from_rust(variants);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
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
