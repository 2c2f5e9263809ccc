//! Each function of `cub` gives the bytes that the CUB from before CCCL 3 does.

use fastrand::Rng;
use ptx_generator::internal::twin::{self, MEMORY_BYTES};
use ptx_host::{Device, Launch};
use ptx_schema::Target;
use ptx_schema::function::{Function, Module};
use ptx_tests::carried;

use crate::inputs::{frames, is_repeatable};
use crate::twins::{Batch, LAYOUTS, module};

/// Runs the kernels of both `modules` for `function`, and says how they differ.
fn difference(
    batch: &Batch,
    function: &Function,
    modules: &[ptx_host::Module; 2],
    threads: u32,
    rounds: u64,
) -> ptx_host::Result<Option<String>> {
    let device = modules[0].device();
    let kernel = twin::kernel_name(batch.module, function);
    for seed in 0..rounds {
        let mut rng = Rng::with_seed(seed);
        let arguments = frames(function, threads, &mut rng);
        let start: Vec<_> = (0..MEMORY_BYTES * threads as usize)
            .map(|_| rng.u8(..))
            .collect();
        // Both use the same buffers, since some functions return addresses.
        let input = device.upload(&arguments)?;
        let (mut output, mut memory) = (device.zeros(arguments.len())?, device.upload(&start)?);
        let mut results = Vec::new();
        for module in modules {
            output.copy_from(&vec![0u8; arguments.len()])?;
            memory.copy_from(&start)?;
            let addresses =
                [input.address(), output.address(), memory.address()].map(u64::to_le_bytes);
            // SAFETY: the buffers hold each thread's part, and the arguments keep the contract.
            unsafe {
                module.launch(
                    &kernel,
                    Launch::new(1, threads),
                    &addresses.each_ref().map(|a| &a[..]),
                )?
            };
            results.push((output.to_vec()?, memory.to_vec()?));
        }
        let (ours, theirs) = (&results[0], &results[1]);
        let size = arguments.len() / threads as usize;
        let mut frames = arguments
            .chunks(size)
            .zip(ours.0.chunks(size).zip(theirs.0.chunks(size)));
        if let Some((given, (ours, theirs))) = frames.find(|(_, (ours, theirs))| ours != theirs) {
            return Ok(Some(format!(
                "{given:02x?} gives {ours:02x?}, not {theirs:02x?}"
            )));
        } else if ours.1 != theirs.1 {
            return Ok(Some("it leaves other bytes in memory".to_owned()));
        }
    }
    Ok(None)
}

/// How many functions of `batch` were compared, and a line for each that differs.
fn compare(
    device: &Device,
    batch: &Batch,
    ptx: [String; 2],
    threads: u32,
    rounds: u64,
) -> (usize, Vec<String>) {
    let modules = ptx.map(|ptx| batch.unwrap(device.load(&ptx)));
    let functions: Vec<_> = batch
        .functions
        .iter()
        .filter(|f| is_repeatable(f))
        .collect();
    let failures = functions.iter().filter_map(|function| {
        let difference = difference(batch, function, &modules, threads, rounds);
        let difference = difference.unwrap_or_else(|error| Some(error.to_string()))?;
        Some(format!("{}: {difference}", batch.path(function)))
    });
    (functions.len(), failures.collect())
}

/// Twins of `batch` that call the CUB from before CCCL 3, not our stand-ins.
fn old_cub_ptx(batch: &Batch) -> String {
    let functions = batch.functions.iter().map(|&function| {
        let names: Vec<_> = function
            .parameters
            .iter()
            .map(|each| each.name.as_str())
            .collect();
        let call = match function.call.starts_with("::cub::") {
            true => function.call.clone(),
            false => format!("::{}({})", function.declarations[0].name, names.join(", ")),
        };
        Function {
            call,
            ..function.clone()
        }
    });
    let old = Module {
        name: "cub".to_owned(),
        prelude: vec![
            "#include <cub/util_ptx.cuh>\nstatic_assert(CUB_MAJOR_VERSION == 2);".to_owned(),
        ],
        functions: functions.collect(),
        ..Module::default()
    };
    let source = twin::source(&old, &old.functions, &LAYOUTS);
    let compile = || {
        let nvcc =
            ptx_tests::compiler(Target::SM_90A).include(ptx_tests::tools().old_cub().unwrap());
        nvcc.ptx(&source).map_err(|error| error.to_string())
    };
    carried(&source, compile).unwrap()
}

fn compare_with_old_cub(device: &Device, threads: u32, rounds: u64) {
    let batch = Batch {
        module: module("cub"),
        functions: module("cub").functions.iter().collect(),
        target: Target::SM_90A,
    };
    let ptx = [batch.rust_ptx(), old_cub_ptx(&batch)];
    let (count, failures) = compare(device, &batch, ptx, threads, rounds);
    println!(
        "{count} functions against the old CUB, on {device}: {} differ",
        failures.len()
    );
    assert!(
        count > 100 && failures.is_empty(),
        "{}",
        failures.join("\n")
    );
}

#[test]
fn cub_agrees_with_the_old_cub() {
    match ptx_tests::device() {
        gpu if gpu.is_gpu() => compare_with_old_cub(&gpu, 256, 8),
        emulator => compare_with_old_cub(&emulator, 64, 2),
    }
}
