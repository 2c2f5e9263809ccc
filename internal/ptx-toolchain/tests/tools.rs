//! Finding and installing tools, with shell scripts for clients. Nothing here uses the network.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, thread, time::Duration};

use ptx_toolchain::{Policy, Tools};

/// Defines `toolkit FOLDER VERSION`, and sets `$prefix` to where a client is told to install.
const PRELUDE: &str = r#"#!/bin/sh
PATH=/usr/bin:/bin
echo "${0##*/} $*" >> "$HOME/calls"
for argument; do
    case $previous in --prefix | --target) prefix=$argument ;; esac
    previous=$argument
done
toolkit() {
    mkdir -p "$1/bin" "$1/include/cccl/cuda"
    touch "$1/bin/ptxas" "$1/include/cuda_runtime.h" "$1/include/cccl/cuda/ptx"
    printf '#!/bin/sh\necho "release, V%s"\n' "$2" > "$1/bin/nvcc"
    chmod +x "$1/bin/nvcc"
}
"#;
const PIP: &str = r#"toolkit "$prefix/nvidia/cu13" 13.5.37"#;
const BROKEN: &str = r#"mkdir -p "$prefix/half"; echo "no route to the channel" >&2; exit 1"#;
const RUSTC: &str = r#"case $1 in -vV) echo "release: 1.95.0" ;; *) echo "$HOME/stable" ;; esac"#;

/// A home folder, with nothing on `PATH` but what a test puts in `bin`.
struct Machine(tempfile::TempDir);

fn tools_in(home: &Path, more: &[(&str, PathBuf)]) -> Tools {
    let own = [("HOME", home.to_owned()), ("PATH", home.join("bin"))];
    Tools::from_variables(own.iter().chain(more).cloned())
}

impl Machine {
    fn with(programs: &[(&str, &str)]) -> Self {
        let machine = Machine(
            tempfile::Builder::new()
                .prefix("a home ")
                .tempdir()
                .unwrap(),
        );
        fs::create_dir(machine.path("bin")).unwrap();
        programs
            .iter()
            .for_each(|(name, body)| machine.program(name, body));
        machine
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn program(&self, name: &str, body: &str) {
        // A child writes it: a file that this process had open might be busy when another thread
        // runs it.
        let path = self.path("bin").join(name);
        let script = format!("{PRELUDE}{body}\n");
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"rm -f "$1"; printf %s "$0" > "$1""#, &script]);
        assert!(shell.arg(&path).status().unwrap().success());
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn install_toolkit(&self, version: &str) -> PathBuf {
        self.program(
            "installer",
            &format!(r#"toolkit "$HOME/cuda" {version}; rm "$HOME/calls""#),
        );
        let status = Command::new(self.path("bin/installer"))
            .env("HOME", self.0.path())
            .status();
        assert!(status.unwrap().success());
        self.path("cuda")
    }

    fn tools(&self, more: &[(&str, PathBuf)]) -> Tools {
        tools_in(self.0.path(), more)
    }

    fn calls(&self) -> String {
        fs::read_to_string(self.path("calls")).unwrap_or_default()
    }

    fn callers(&self) -> Vec<String> {
        let calls = self.calls();
        let names = calls.lines().filter_map(|line| line.split(' ').next());
        names
            .filter(|name| *name != "rustc")
            .map(String::from)
            .collect()
    }
}

#[test]
fn an_installed_toolkit_that_fits_is_used() {
    let machine = Machine::with(&[("pip", PIP)]);
    let folder = machine.install_toolkit("13.2.51");
    for variable in [("CUDA_HOME", folder.clone()), ("PATH", folder.join("bin"))] {
        let cuda = machine.tools(&[variable]).cuda().unwrap();
        assert_eq!(cuda.version().to_string(), "13.2.51");
    }
    assert_eq!(machine.calls(), "");
}

#[test]
fn the_pinned_toolkit_replaces_an_old_one_and_under_its_policy_any() {
    for (version, policy) in [("12.4.1", Policy::Compatible), ("13.2.51", Policy::Pinned)] {
        let machine = Machine::with(&[("pip", PIP)]);
        let tools = machine.tools(&[("CUDA_HOME", machine.install_toolkit(version))]);
        let cuda = tools.policy(policy).cuda().unwrap();
        assert_eq!(cuda.version().to_string(), "13.5.37");
        assert!(machine.calls().contains("nvidia-cuda-nvcc==13.5.37"));
    }
}

#[test]
fn each_client_is_tried_in_turn_and_only_once() {
    let clients = [
        ("micromamba", BROKEN),
        ("mamba", "true"),
        ("conda", BROKEN),
        ("pip", PIP),
    ];
    let machine = Machine::with(&clients);
    for _ in 0..2 {
        let cccl = machine.tools(&[]).old_cccl().unwrap();
        assert!(cccl.ends_with("nvidia/cu13/include/cccl"));
        assert!(!cccl.join("../../../../half").exists());
    }
    assert_eq!(machine.callers(), ["micromamba", "mamba", "conda", "pip"]);
    assert!(
        machine
            .calls()
            .contains("--override-channels --channel conda-forge")
    );
}

#[test]
fn a_machine_with_only_conda_gets_pip_from_it() {
    let conda = r#"mkdir -p "$prefix/bin"; cp "$HOME/bin/spare" "$prefix/bin/pip""#;
    let machine = Machine::with(&[("conda", conda), ("spare", PIP)]);
    let cuda = machine.tools(&[]).cuda().unwrap();
    assert_eq!(cuda.version().to_string(), "13.5.37");
    assert_eq!(machine.callers(), ["conda", "pip"]);
}

#[test]
fn when_no_way_works_the_error_says_why_and_what_to_install() {
    let machine = Machine::with(&[("pip", BROKEN)]);
    let tools = machine.tools(&[("CUDA_HOME", machine.install_toolkit("12.4.1"))]);
    let error = tools.cuda().unwrap_err().to_string();
    for part in ["is CUDA 12.4.1", "no route to the channel", "set CUDA_HOME"] {
        assert!(error.contains(part), "{error}");
    }
    let error = Machine::with(&[])
        .tools(&[])
        .clang()
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("none of micromamba, mamba, conda is on PATH"),
        "{error}"
    );
}

#[test]
fn downloads_can_be_turned_off_and_the_cache_still_serves() {
    let machine = Machine::with(&[("pip", PIP), ("rustup", "true"), ("rustc", RUSTC)]);
    let offline = machine.tools(&[("PTX_NO_DOWNLOAD", "1".into())]);
    assert!(
        offline
            .cuda()
            .unwrap_err()
            .to_string()
            .contains("downloads are off")
    );
    assert!(offline.rust_src(&offline.rustc().unwrap()).is_err());
    assert_eq!(machine.callers(), [""; 0]);
    machine.tools(&[]).cuda().unwrap();
    offline.cuda().unwrap();
}

#[test]
fn rust_src_comes_from_rustup_when_conda_cannot_give_it() {
    let rustup = r#"core="$HOME/stable/lib/rustlib/src/rust/library/core/src"
                    mkdir -p "$core"; touch "$core/lib.rs""#;
    let machine = Machine::with(&[("micromamba", BROKEN), ("rustup", rustup), ("rustc", RUSTC)]);
    let tools = machine.tools(&[]);
    for _ in 0..2 {
        let library = tools.rust_src(&tools.rustc().unwrap()).unwrap();
        assert!(library.starts_with(machine.path("stable")));
    }
    assert_eq!(machine.callers(), ["micromamba", "rustup"]);
    assert!(machine.calls().contains("--no-deps rust-src=1.95.0"));
}

#[test]
fn builds_at_once_install_once() {
    let machine = Machine::with(&[("pip", &format!("sleep 0.3; {PIP}"))]);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(machine.tools(&[]).cuda().unwrap().ptxas().exists()));
        }
    });
    assert_eq!(machine.callers(), ["pip"]);
}

/// The test runs itself again, to have a process to kill in the middle of an installation.
#[test]
fn an_interrupted_installation_was_announced_and_is_never_used() {
    if let Some(home) = env::var_os("INTERRUPTED_HOME") {
        tools_in(home.as_ref(), &[]).cuda().unwrap();
        return;
    }
    let stalls = r#"toolkit "$prefix" 13.9.9; touch "$HOME/started"
                    while [ -e "$HOME/started" ]; do sleep 0.05; done"#;
    let machine = Machine::with(&[("pip", stalls)]);
    let mut build = Command::new(env::current_exe().unwrap())
        .arg("an_interrupted_installation")
        .env("INTERRUPTED_HOME", machine.0.path())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    while !machine.path("started").exists() {
        assert!(build.try_wait().unwrap().is_none());
        thread::sleep(Duration::from_millis(10));
    }
    build.kill().unwrap();
    let said = String::from_utf8(build.wait_with_output().unwrap().stderr).unwrap();
    assert!(said.contains("downloading the CUDA toolkit") && said.contains("PTX_NO_DOWNLOAD"));

    // The orphaned installer runs on until the home folder goes.
    machine.program("pip", PIP);
    assert_eq!(
        machine.tools(&[]).cuda().unwrap().version().to_string(),
        "13.5.37"
    );
}
