//! On the device, the types give the host's bits, with the instruction if the target has one.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use fastrand::Rng;
use ptx_float::Format;
use ptx_host::{Device, Launch, Module};
use ptx_sys::param::Value;
use ptx_tests::{KernelCrate, assemble, target};
use rayon::prelude::*;

use crate::inputs::{float_edges, float_sample, floats_at_boundaries};
use crate::operations::{DOUBLES, HALVES, Inputs, ON_HOST, OnHost, RESULTS, SINGLES};

const BLOCK: usize = 128;

/// Between them, these take every path.
const TARGETS: [&str; 4] = ["sm_75", "sm_80", "sm_90a", "sm_100a"];

fn ptx(name: &str) -> &'static str {
    static BUILT: [OnceLock<String>; TARGETS.len()] = [const { OnceLock::new() }; _];
    let build = || {
        let kernels = KernelCrate::new("#![no_std]\nmod operations;");
        let kernels = kernels.file("src/operations.rs", include_str!("operations.rs"));
        kernels
            .ptx(target(name))
            .unwrap_or_else(|error| panic!("{error}"))
    };
    BUILT[TARGETS.iter().position(|each| *each == name).unwrap()].get_or_init(build)
}

/// The format and the number of lanes of the type that `kernel` tests.
fn shape(kernel: &str) -> (Format, usize) {
    let (name, lanes) = kernel.split_once('x').unwrap();
    let is_named =
        |format: &&Format| format!("{format:?}").to_lowercase().trim_start_matches('u') == name;
    (
        *Format::ALL.iter().find(is_named).unwrap(),
        lanes.parse().unwrap(),
    )
}

/// `count` rows. Operands begin with every pair of edge cases, or of all codes if those fit, and
/// the sources of conversions with the rounding boundaries.
fn rows(kernel: &str, count: usize) -> Vec<Inputs> {
    let (format, lanes) = shape(kernel);
    let (rng, stride) = (
        &mut Rng::with_seed(2),
        format.bits().next_power_of_two() as usize,
    );
    let codes = match stride <= 8 && 1 << (2 * format.bits()) <= count {
        true => (0..1 << format.bits()).collect(),
        false => float_edges(format),
    };
    let sources = [Format::F32, Format::F64].map(|wide| {
        // `f32` and `tf32` have too many boundaries to list. Those of half are some of tf32's.
        let mut near = floats_at_boundaries(wide, if stride > 16 { Format::F16 } else { format });
        rng.shuffle(&mut near);
        near.truncate(count * 3 / 4);
        (wide, [float_edges(wide), near].concat())
    });
    let halves = [float_edges(Format::F16), float_edges(Format::Bf16)].concat();
    let row = |row: usize| {
        let mut inputs = [0; 12];
        for lane in 0..lanes {
            let at = (row + lane * 37) % count;
            let mut operands = [(); 3].map(|()| rng.u64(..) >> (64 - stride));
            if at < codes.len() * codes.len() {
                operands[..2].copy_from_slice(&[codes[at / codes.len()], codes[at % codes.len()]]);
            } else if rng.bool() {
                operands = operands.map(|_| float_sample(format, rng));
            }
            for (word, operand) in inputs.iter_mut().zip(operands) {
                *word |= operand << (lane * stride);
            }
            for (first, (wide, listed)) in [SINGLES, DOUBLES].into_iter().zip(&sources) {
                let listed = listed.get(at).copied();
                inputs[first + lane] = listed.unwrap_or_else(|| float_sample(*wide, rng));
            }
        }
        let low = halves
            .get(row)
            .copied()
            .unwrap_or(row as u64 * 40503 % (1 << 16));
        inputs[HALVES] = rng.u64(..1 << 16) << 16 | low;
        inputs
    };
    (0..count).map(row).collect()
}

/// The GPU keeps part of a double's NaN, so there any NaN will do.
fn both_nan_from_double(kernel: &str, what: &str, host: u64, device: u64) -> bool {
    let (format, lanes) = shape(kernel);
    let width = format.bits();
    let lane_agrees = |lane: u32| {
        let [a, b] = [host, device].map(|word| word >> (lane * width) & u64::MAX >> (64 - width));
        a == b || (format.is_nan(a) && format.is_nan(b))
    };
    what.contains("from_f64") && width >= 16 && (0..lanes as u32).all(lane_agrees)
}

/// The host's results, [`RESULTS`] words for each row, and what each word of a row is.
fn expected(on_host: OnHost, rows: &[Inputs]) -> (Vec<u64>, Vec<&'static str>) {
    let (mut words, mut names) = (vec![0; rows.len() * RESULTS], Vec::new());
    for (inputs, results) in rows.iter().zip(words.chunks_mut(RESULTS)) {
        names.clear();
        on_host(inputs, &mut |name, word| {
            results[names.len()] = word;
            names.push(name);
        });
    }
    (words, names)
}

fn run(module: &Module, kernel: &str, rows: &[Inputs]) -> ptx_host::Result<Vec<u64>> {
    let inputs = module.device().upload(rows)?;
    let mut results = module.device().zeros::<u64>(rows.len() * RESULTS)?;
    let call = module
        .call(kernel)
        .argument::<Value<*const Inputs>>(&inputs);
    let call = call.argument::<Value<*mut u64>>(&mut results);
    // SAFETY: each thread reads one row and writes one.
    unsafe { call.launch(Launch::new((rows.len() / BLOCK) as u32, BLOCK as u32))? };
    results.to_vec()
}

fn gives_the_hosts_bits(device: &Device, targets: &[&str], count: usize) {
    let modules: Vec<_> = targets
        .iter()
        .map(|name| device.load(ptx(name)).unwrap())
        .collect();
    let outcomes = ON_HOST.par_iter().map(|&(kernel, on_host)| {
        let rows = rows(kernel, count);
        let (expected, names) = expected(on_host, &rows);
        let mut failures = BTreeMap::new();
        for (target, module) in targets.iter().zip(&modules) {
            let found = run(module, kernel, &rows).unwrap();
            let sides = expected
                .chunks(RESULTS)
                .zip(found.chunks(RESULTS))
                .zip(&rows);
            for ((expected, found), row) in sides.filter(|((a, b), _)| a != b) {
                for ((&host, &found), what) in expected.iter().zip(found).zip(&names) {
                    if host != found && !both_nan_from_double(kernel, what, host, found) {
                        failures.entry((target, what)).or_insert_with(|| {
                            format!(
                                "{target} {kernel}: {what} of {row:x?} is {found:x}, not {host:x}\n"
                            )
                        });
                    }
                }
            }
        }
        (
            targets.len() * count * names.len(),
            failures.into_values().collect(),
        )
    });
    let (compared, failures): (Vec<usize>, Vec<String>) = outcomes.unzip();
    assert!(failures.concat().is_empty(), "{}", failures.concat());
    println!(
        "{} results on {device} are the host's",
        compared.iter().sum::<usize>()
    );
}

#[test]
fn a_device_gives_the_hosts_bits() {
    // A Hopper GPU runs all but the last target, and has time for more rows.
    match ptx_tests::device() {
        gpu if gpu.is_gpu() => gives_the_hosts_bits(&gpu, &TARGETS[..3], 1 << 17),
        emulator => gives_the_hosts_bits(&emulator, &TARGETS, 2048),
    }
}

/// A kernel, the first of [`TARGETS`] that has these instructions, and the instructions.
const NATIVE: &str = "
    f16x1 sm_75 add.rn.f16 sub.rn.f16 mul.rn.f16 fma.rn.f16 neg.f16 abs.f16 setp.eq.f16 setp.lt.f16
    f16x1 sm_75 setp.le.f16 cvt.f32.f16 cvt.rn.f16.f32 cvt.rn.f16.f64
    f16x1 sm_80 min.f16 max.f16
    f16x2 sm_75 add.rn.f16x2 sub.rn.f16x2 mul.rn.f16x2 fma.rn.f16x2 neg.f16x2 abs.f16x2 setp.lt.f16x2
    f16x2 sm_80 min.f16x2 max.f16x2 cvt.rn.f16x2.f32
    bf16x1 sm_80 fma.rn.bf16 neg.bf16 abs.bf16 min.bf16 max.bf16 cvt.rn.bf16.f32
    bf16x1 sm_90a add.rn.bf16 sub.rn.bf16 mul.rn.bf16 setp.eq.bf16 setp.lt.bf16 cvt.rn.bf16.f64
    bf16x2 sm_80 fma.rn.bf16x2 neg.bf16x2 abs.bf16x2 min.bf16x2 max.bf16x2 cvt.rn.bf16x2.f32
    bf16x2 sm_90a add.rn.bf16x2 sub.rn.bf16x2 mul.rn.bf16x2 setp.lt.bf16x2
    tf32x1 sm_90a cvt.rn.tf32.f32
    f32x2 sm_100a add.rn.f32x2 sub.rn.f32x2 mul.rn.f32x2 fma.rn.f32x2
    e4m3x1 sm_90a cvt.rn.satfinite.e4m3x2.f32 cvt.rn.satfinite.e4m3x2.f16x2 cvt.rn.f16x2.e4m3x2
    e4m3x2 sm_90a cvt.rn.satfinite.e4m3x2.f32 cvt.rn.satfinite.e4m3x2.f16x2 cvt.rn.f16x2.e4m3x2
    e4m3x4 sm_90a cvt.rn.satfinite.e4m3x2.f32 cvt.rn.f16x2.e4m3x2
    e5m2x2 sm_90a cvt.rn.satfinite.e5m2x2.f32 cvt.rn.satfinite.e5m2x2.f16x2 cvt.rn.f16x2.e5m2x2
    e8m0x2 sm_100a cvt.rp.satfinite.ue8m0x2.f32 cvt.rn.bf16x2.ue8m0x2
    e2m3x2 sm_100a cvt.rn.satfinite.e2m3x2.f32 cvt.rn.f16x2.e2m3x2
    e3m2x1 sm_100a cvt.rn.satfinite.e3m2x2.f32 cvt.rn.f16x2.e3m2x2
    e2m1x4 sm_100a cvt.rn.satfinite.e2m1x2.f32 cvt.rn.f16x2.e2m1x2";

#[test]
fn each_target_uses_the_instructions_that_it_has() {
    for line in NATIVE.trim().lines() {
        let [kernel, first, opcodes @ ..] = &line.split_whitespace().collect::<Vec<_>>()[..] else {
            unreachable!()
        };
        let first = TARGETS.iter().position(|name| name == first).unwrap();
        for (index, name) in TARGETS.iter().enumerate() {
            let mut entries = ptx(name).split(".entry ");
            let body = entries.find(|entry| entry.starts_with(kernel)).unwrap();
            for opcode in opcodes {
                let is_used = body.split_whitespace().any(|word| word == *opcode);
                assert_eq!(is_used, index >= first, "{opcode} in {kernel} on {name}");
            }
        }
    }
}

#[test]
fn every_path_assembles_without_calls_or_local_memory() {
    for name in TARGETS {
        for unwanted in ["\tcall", ".local"] {
            assert!(!ptx(name).contains(unwanted), "{unwanted} on {name}");
        }
        assemble(ptx(name)).unwrap();
    }
}
