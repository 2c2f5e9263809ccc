//! `cargo ptx new`.

use std::path::{self, Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};

/// Each file of a project, and its text. Cargo would leave a folder with a real `Cargo.toml` out of
/// this crate's package, so those end in `.in`.
macro_rules! files {
    ($($file:literal: $source:literal,)*) => {
        &[(".gitignore", "/target\n"), $(($file, include_str!(concat!("../template/", $source)))),*]
    };
}

const DEPENDENCIES: [&str; 5] = [
    "ptx-build",
    "ptx-device",
    "ptx-host",
    "ptx-sys",
    "ptx-torch",
];

const PROFILE: &str = "\
[profile.dev.package]
# This shortens the first build.
'*' = { debug = false, incremental = false }
# The emulator is slow without optimisation.
ptx-emu = { opt-level = 1, debug-assertions = false, overflow-checks = false }
ptx-float.opt-level = 1";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Template {
    /// A program whose kernels, host code and tests stand in one file
    Program,
    /// A library of kernels, to publish
    Library,
    /// A Python package of PyTorch operators
    Pytorch,
    /// A program, and a crate of kernels within it
    TwoCrates,
}

impl Template {
    fn files(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Template::Program => files! {
                "Cargo.toml": "package/Cargo.toml.in",
                "build.rs": "package/build.rs",
                "src/main.rs": "package/main.rs",
            },
            Template::Library => files! {
                ".cargo/config.toml": "library/config.toml.in",
                "Cargo.toml": "library/Cargo.toml.in",
                "build.rs": "library/build.rs",
                "src/lib.rs": "library/lib.rs",
                "tests/kernels.rs": "library/test.rs.in",
            },
            Template::Pytorch => files! {
                "Cargo.toml": "pytorch/Cargo.toml.in",
                "build.rs": "package/build.rs",
                "pyproject.toml": "pytorch/pyproject.toml",
                "src/lib.rs": "pytorch/lib.rs.in",
                "test_operators.py": "pytorch/test_operators.py",
            },
            Template::TwoCrates => files! {
                "Cargo.toml": "two-crates/Cargo.toml.in",
                "build.rs": "two-crates/build.rs",
                "src/main.rs": "two-crates/main.rs",
                "kernels/Cargo.toml": "kernels/Cargo.toml.in",
                "kernels/src/lib.rs": "kernels/src/lib.rs",
            },
        }
    }

    fn first_steps(self) -> &'static str {
        match self {
            Template::Program | Template::TwoCrates => "`cargo run` and `cargo test`",
            Template::Library => "`cargo test`",
            Template::Pytorch => "`pip install .` and `python -m unittest`",
        }
    }
}

/// Where a project gets ptx-rs, which is in no registry.
enum Source {
    Git(String),
    Checkout(PathBuf),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The new project's folder, which must be empty or not exist
    dir: PathBuf,
    /// The kind of project
    #[arg(long, value_enum, default_value = "program")]
    template: Template,
    /// Take ptx-rs from this git repository
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
    /// Take ptx-rs from this checkout [default: where this program was installed from]
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let dir = self
            .dir
            .canonicalize()
            .or_else(|_| path::absolute(&self.dir))?;
        let shown = self.dir.display();
        if dir.exists() && fs::read_dir(&dir).map_or(true, |mut entries| entries.next().is_some()) {
            bail!("{shown} exists and is not an empty folder");
        }
        let (name, source) = (package_name(&dir)?, self.source()?);
        let mut values = vec![
            ("NAME", name.clone()),
            ("CRATE", name.replace('-', "_")),
            ("VERSION", env!("CARGO_PKG_VERSION").into()),
            ("PROFILE", PROFILE.into()),
        ];
        values.extend(DEPENDENCIES.map(|name| (name, source.keys(name))));

        // Written beside its place and then moved, so that a failure leaves nothing behind.
        let parent = dir.parent().unwrap_or(&dir);
        fs::create_dir_all(parent).with_context(|| shown.to_string())?;
        let scratch = tempfile::tempdir_in(parent).with_context(|| shown.to_string())?;
        let draft = scratch.path().join("project");
        for (file, text) in self.template.files() {
            let path = draft.join(file);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(path, fill_in(text, &values))?;
        }
        if dir.exists() {
            // It may be the folder that the user's shell is in, so it stays.
            for entry in fs::read_dir(&draft)? {
                let entry = entry?;
                fs::rename(entry.path(), dir.join(entry.file_name()))?;
            }
        } else {
            fs::rename(&draft, &dir).with_context(|| shown.to_string())?;
        }
        let steps = self.template.first_steps();
        eprintln!("Created `{name}` in {shown}. There, try {steps}.");
        Ok(())
    }

    fn source(&self) -> Result<Source> {
        let own = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");
        match (&self.git, &self.path) {
            (Some(url), _) => Ok(Source::Git(url.clone())),
            (_, Some(path)) if is_checkout(path) => Ok(Source::Checkout(path.canonicalize()?)),
            (_, Some(path)) => bail!("{} is no checkout of ptx-rs", path.display()),
            _ if is_checkout(&own) && !own.join(".cargo-ok").exists() => Ok(Source::Checkout(own)),
            // Cargo marks the checkouts in its cache so, and may delete them at any time.
            _ => installed_from().map(Source::Git).context(
                "cannot tell where this program came from: give `--git URL` or `--path DIR` of ptx-rs",
            ),
        }
    }
}

impl Source {
    /// What stands between the braces of the dependency `name`.
    fn keys(&self, name: &str) -> String {
        // JSON's strings are also TOML's.
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        match self {
            Source::Git(url) => match url.split_once('#') {
                Some((url, rev)) => format!("git = {}, rev = {}", quoted(url), quoted(rev)),
                None => format!("git = {}", quoted(url)),
            },
            Source::Checkout(root) => {
                format!("path = {}", quoted(&root.join(name).to_string_lossy()))
            }
        }
    }
}

fn is_checkout(folder: &Path) -> bool {
    (DEPENDENCIES.iter()).all(|name| folder.join(name).join("Cargo.toml").exists())
}

/// `URL#COMMIT`, if `cargo install --git` put this program where it is.
fn installed_from() -> Option<String> {
    let root = env::current_exe()
        .ok()?
        .parent()?
        .with_file_name(".crates2.json");
    let record: serde_json::Value = serde_json::from_slice(&fs::read(root).ok()?).ok()?;
    let mut packages = record["installs"].as_object()?.keys();
    let package = packages.find(|package| package.starts_with("cargo-ptx "))?;
    let (url, commit) = package
        .split_once(" (git+")?
        .1
        .strip_suffix(')')?
        .rsplit_once('#')?;
    Some(format!("{}#{commit}", url.split('?').next()?))
}

/// `text` with its value in place of each `@KEY@`. A value's own `@` stays as it is.
fn fill_in(text: &str, values: &[(&str, String)]) -> String {
    let pieces = text.split('@').map(|piece| {
        let found = values.iter().find(|(key, _)| *key == piece);
        found.map_or(piece, |(_, value)| value.as_str())
    });
    pieces.collect()
}

/// The folder's name, made into one that Cargo takes and no dependency has.
fn package_name(dir: &Path) -> Result<String> {
    let folder = dir
        .file_name()
        .context("the project's folder needs a name")?
        .to_string_lossy();
    let name = folder.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let name = name.trim_matches('-');
    let is_taken = name.starts_with("ptx-")
        || [
            "kernels",
            "build",
            "deps",
            "examples",
            "incremental",
            "test",
        ]
        .contains(&name);
    Ok(
        match name.starts_with(|c: char| c.is_ascii_alphabetic()) && !is_taken {
            true => name.to_owned(),
            false => format!("app-{name}"),
        },
    )
}
