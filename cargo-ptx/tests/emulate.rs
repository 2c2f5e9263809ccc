//! `cargo ptx emulate`, on CUDA C++ programs and on `ptx-host`'s own path to a GPU.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use ptx_schema::Target;
use ptx_toolchain::{Nvcc, Tools, process};

const CARGO_PTX: &str = env!("CARGO_BIN_EXE_cargo-ptx");

/// The program that nvcc makes of a file in `programs`, with these flags.
fn compile(name: &str, output: &str, flags: &[&str]) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/programs/{name}.cu"));
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(output);
    let tools = Tools::pinned();
    let nvcc = Nvcc::new(
        &tools,
        &tools.cuda().unwrap(),
        "sm_90".parse::<Target>().unwrap(),
    )
    .unwrap();
    // NVIDIA's wheel has the runtime only under its versioned name.
    let libraries = tempfile::tempdir().unwrap();
    let runtime = tools.cuda().unwrap().root().join("lib/libcudart.so.13");
    std::fs::copy(runtime, libraries.path().join("libcudart.so")).unwrap();
    let command = nvcc
        .flags(["-L".as_ref(), libraries.path()])
        .flags(flags.iter().copied())
        .command("--link", &source, &program);
    process::stdout(&mut command.unwrap()).unwrap();
    program
}

const SHARED: &str = "-cudart=shared";
const WITH_PTX: &str = "-gencode=arch=compute_90,code=compute_90";

static WHOLE: LazyLock<PathBuf> = LazyLock::new(|| compile("whole", "whole", &[SHARED, WITH_PTX]));

static FEATURES: LazyLock<PathBuf> = LazyLock::new(|| {
    let child = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/child.cu");
    compile(
        "features",
        "features",
        &[SHARED, WITH_PTX, "-rdc=true", child],
    )
});

struct Outcome {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

fn emulate(program: impl AsRef<Path>, arguments: &[&str]) -> Outcome {
    emulate_with(&[], program, arguments)
}

fn emulate_with(options: &[&str], program: impl AsRef<Path>, arguments: &[&str]) -> Outcome {
    // Cargo has built it for this test, as a dependency.
    let library = std::env::current_exe()
        .unwrap()
        .with_file_name("libptx_driver.so");
    let mut command = Command::new(CARGO_PTX);
    command
        .args(["emulate", "--library"])
        .arg(library)
        .args(options)
        .arg("--");
    let output = process::output(command.arg(program.as_ref()).args(arguments)).unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let succeeded = output.status.success();
    Outcome {
        succeeded,
        stdout,
        stderr,
    }
}

#[test]
fn a_program_prints_what_it_printed_on_a_gpu() {
    let recorded = include_str!("programs/whole.txt").split("== ").skip(1);
    let recorded = Vec::from_iter(recorded.map(|part| part.split_once('\n').unwrap()));
    assert_eq!(recorded.len(), 7);
    for (part, printed) in recorded {
        let outcome = emulate(&*WHOLE, &[part]);
        assert_eq!(outcome.stdout, printed, "{part}: {}", outcome.stderr);
        // A fault fails the command even though the program takes no notice of it.
        let is_fault = ["null", "misaligned", "trap"].contains(&part);
        assert_eq!(outcome.succeeded, !is_fault, "{part}: {}", outcome.stderr);
    }
}

#[test]
fn textures_and_surfaces_give_what_they_gave_on_a_gpu() {
    let program = compile("textures", "textures", &[SHARED, WITH_PTX]);
    let recorded = Vec::from_iter(include_str!("programs/textures.txt").split("== ").skip(1));
    assert_eq!(recorded.len(), 4);
    for (part, printed) in recorded.iter().map(|part| part.split_once('\n').unwrap()) {
        let outcome = emulate(&program, &[part]);
        assert_eq!(outcome.stdout, printed, "{part}: {}", outcome.stderr);
    }
    let refused = emulate(&program, &["srgb"]);
    assert_eq!(refused.stdout, "sRGB: 801\n");
    assert!(refused.stderr.contains("an sRGB texture is not supported"));
}

#[test]
fn linked_objects_and_later_features_give_what_they_gave_on_a_gpu() {
    let recorded = Vec::from_iter(include_str!("programs/features.txt").split("== ").skip(1));
    assert_eq!(recorded.len(), 10);
    for (part, printed) in recorded.iter().map(|part| part.split_once('\n').unwrap()) {
        let outcome = emulate(&*FEATURES, &[part]);
        assert_eq!(outcome.stdout, printed, "{part}: {}", outcome.stderr);
        let is_fault = ["unmapped", "no-access"].contains(&part);
        assert_eq!(outcome.succeeded, !is_fault, "{part}: {}", outcome.stderr);
    }
}

#[test]
fn faults_that_only_the_driver_can_see_say_why() {
    for (part, code, words) in [
        ("bad-child", 719, "`too_wide` queues work that cannot run: "),
        ("freed", 700, "or which has been freed"),
        (
            "peers",
            700,
            "which is on GPU 0, and GPU 1 has been given no access",
        ),
    ] {
        let Outcome {
            succeeded,
            stdout,
            stderr,
        } = emulate_with(&["--gpus=2"], &*FEATURES, &[part]);
        assert!(!succeeded && stderr.contains(words), "{part}: {stderr}");
        let last = format!("cudaDeviceSynchronize(): {code}\n");
        assert!(stdout.ends_with(&last), "{part}: {stdout}");
    }
}

#[test]
fn a_missing_event_or_edge_is_a_race() {
    for part in ["race", "graph-race"] {
        let outcome = emulate(&*WHOLE, &[part]);
        assert!(
            !outcome.succeeded && outcome.stderr.contains("race: the kernel"),
            "{}",
            outcome.stderr
        );
        assert!(
            outcome.stdout.contains("cudaErrorLaunchFailure"),
            "{}",
            outcome.stdout
        );
    }
}

#[test]
fn new_device_memory_is_unwritten() {
    assert!(emulate(&*WHOLE, &["cleared"]).succeeded);
    let Outcome {
        succeeded, stderr, ..
    } = emulate(&*WHOLE, &["not-cleared"]);
    let is_reported = stderr.contains("uninitialised") && stderr.contains("thread (31,0,0)");
    assert!(!succeeded && is_reported, "{stderr}");
}

#[test]
fn a_call_that_is_not_supported_fails_and_is_named() {
    let outcome = emulate(&*WHOLE, &["unsupported"]);
    assert!(
        outcome.stdout.contains("(nullptr): 801\n"),
        "{}",
        outcome.stdout
    );
    assert_eq!(
        outcome.stderr,
        "ptx-emu: cudaDestroyExternalMemory: this call is not supported on the emulator\n"
    );
    let looked_up = emulate(&*FEATURES, &["looked-up"]);
    assert!(looked_up.stdout.contains("(nullptr): 801\n"));
    assert!(
        looked_up
            .stderr
            .starts_with("ptx-emu: cuDestroyExternalMemory: this call is not")
    );
}

#[test]
fn a_program_that_was_built_otherwise_is_told_how_to_build() {
    for (name, flags, advice) in [
        ("no-ptx", [SHARED], "no PTX"),
        ("static", [WITH_PTX], "`nvcc -cudart shared`"),
    ] {
        let outcome = emulate(compile("smallest", name, &flags), &[]);
        assert!(
            !outcome.succeeded && outcome.stderr.contains(advice),
            "{}",
            outcome.stderr
        );
        assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
    }
}

#[test]
fn thrust_sorts_scans_and_reduces() {
    let flags = [SHARED, WITH_PTX, "--compress-mode=speed"];
    let outcome = emulate(compile("thrust", "thrust", &flags), &[]);
    assert_eq!(
        outcome.stdout, "12345 199990000 50005000\n",
        "{}",
        outcome.stderr
    );
}

#[test]
fn ptx_hosts_path_to_a_gpu_runs_with_the_emulators_checks() {
    let folder = tempfile::tempdir().unwrap();
    let [module, out] = ["k.ptx", "out"].map(|name| folder.path().join(name).display().to_string());
    let ptx = ".version 8.0 .target sm_75 .address_size 64 .entry k(.param .u64 out) {
        .reg .b64 a; .reg .b32 t; ld.param.u64 a, [out]; mov.u32 t, %tid.x; add.u32 t, t, 7; st.global.u8 [a], t; }";
    std::fs::write(&module, ptx).unwrap();
    let run = |threads| {
        let buffer = format!("out:1:{out}");
        emulate(
            CARGO_PTX,
            &[
                "run", &module, "k", "--on=gpu", "--grid=1", "--block", threads, &buffer,
            ],
        )
    };
    let alone = run("1");
    assert!(alone.succeeded, "{}", alone.stderr);
    assert_eq!(std::fs::read(&out).unwrap(), [7]);
    let racing = run("64");
    assert!(
        !racing.succeeded && racing.stderr.contains("ptx-emu: race"),
        "{}",
        racing.stderr
    );
}
