//! The bindings of a header or a listing, as a crate or as a build script's output.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use proc_macro2::TokenStream;
use ptx_schema::function::{self, Module};
use quote::quote;

use super::files::Files;
use super::header::{Header, WHOLE_PROGRAM};
use super::options::{BLOCKED, NOT_ALLOWED};
use super::paths::{relative, resolve};
use crate::api::emit::names::identifier;
use crate::api::emit::{docs, report};
use crate::output::{Error, Output, Result};

/// Where a crate of bindings gets `ptx-sys`. It must be the one that the kernel crate uses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Dependency {
    /// The release of this generator's version.
    Released,
    /// The folder of the `ptx-sys` crate.
    Path(PathBuf),
    /// A Git repository.
    Git(String),
}

/// What [`Builder::generate`](super::Builder::generate) made of a header or a listing.
#[derive(Clone, Debug)]
pub struct Bindings {
    pub(super) content: Content,
    pub(super) function_count: usize,
    pub(super) unbound: Vec<function::Unbound>,
    /// The files that were named, and the user's that those include.
    pub(super) inputs: BTreeSet<PathBuf>,
    pub(super) idle_patterns: Vec<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Content {
    Header(Box<Header>),
    /// The Rust items, which need no shims of their own.
    Listing(TokenStream),
}

/// A declaration that has no binding. It prints as ``file:line: `declaration` is not bound: reason``.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Unbound {
    /// The listing, or the header as an `#include` names it.
    pub file: String,
    /// Its line there.
    pub line: u32,
    /// Its qualified name, and a function's types.
    pub declaration: String,
    /// Why it has no binding.
    pub reason: String,
}

impl fmt::Display for Unbound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: `{}` ", self.file, self.line, self.declaration)?;
        write!(f, "is not bound: {}", self.reason)
    }
}

impl Bindings {
    pub(super) fn of_header(header: Header) -> Self {
        // With none, Cargo would run a build script again after every edit in its package.
        let named = header.files.named.iter().map(|it| &**it);
        let inputs = header.files.users().into_iter().chain(named);
        Bindings {
            function_count: header.module.functions.len(),
            unbound: header.module.unbound.clone(),
            inputs: inputs.map(Path::to_owned).collect(),
            idle_patterns: header.idle_patterns.clone(),
            content: Content::Header(Box::new(header)),
        }
    }

    /// How many Rust functions there are.
    pub fn function_count(&self) -> usize {
        self.function_count
    }

    /// What has no binding, by file and line.
    pub fn unbound(&self) -> Vec<Unbound> {
        let all = self.unbound.iter().map(|each| Unbound {
            file: each.declaration.header.clone(),
            line: each.line,
            declaration: each.declaration.to_string(),
            reason: each.reason.clone(),
        });
        let mut all = Vec::from_iter(all);
        all.sort();
        all
    }

    /// A line for each pattern that matched nothing, and for each declaration that is unbound
    /// though the user may want it.
    pub fn warnings(&self) -> Vec<String> {
        let idle = self.idle_patterns.iter();
        let idle = idle.map(|text| format!("`{text}` matches nothing"));
        let unbound = self.unbound().into_iter();
        let unbound = unbound.filter(|each| !is_expected(&each.reason));
        idle.chain(unbound.map(|each| each.to_string())).collect()
    }

    /// The [warnings](Self::warnings) in at most 10 lines. If there are more, declarations are counted
    /// by their reasons.
    pub fn summary(&self) -> Vec<String> {
        const LINES: usize = 10;
        let mut lines = self.warnings();
        if lines.len() > LINES {
            let mut reasons = BTreeMap::<_, Vec<_>>::new();
            for each in self
                .unbound()
                .into_iter()
                .filter(|it| !is_expected(&it.reason))
            {
                // What follows a colon or a quote is about the one declaration.
                let kind = each.reason.split([':', '`']).next().unwrap_or_default();
                reasons.entry(kind.to_owned()).or_default().push(each);
            }
            let mut reasons = Vec::from_iter(reasons.into_values());
            reasons.sort_by_key(|all| std::cmp::Reverse(all.len()));
            lines.truncate(self.idle_patterns.len());
            lines.extend(reasons.iter().map(|all| {
                let Unbound {
                    file, line, reason, ..
                } = &all[0];
                match all.len() - 1 {
                    0 => format!("{file}:{line}: not bound: {reason}"),
                    more => format!("{file}:{line} and {more} like it: not bound: {reason}"),
                }
            }));
        }
        if lines.len() > LINES {
            let more = lines.split_off(LINES - 1).len();
            lines.push(format!("and {more} more"));
        }
        lines
    }

    /// The user's headers whose edits a crate in `folder` would not see. It has copies of all, but can
    /// name an original only by a relative path.
    pub fn detached_headers(&self, folder: impl AsRef<Path>) -> Result<Vec<&Path>> {
        let root = resolve(folder.as_ref())?;
        let Content::Header(header) = &self.content else {
            return Ok(Vec::new());
        };
        let headers = header.files.users().into_iter();
        Ok(headers.filter(|it| !Files::is_near(it, &root)).collect())
    }

    /// Makes `folder` a crate named after it, wholly or not at all. Files there that an earlier
    /// call did not write are never replaced or removed.
    pub fn write_crate(&self, folder: impl AsRef<Path>, ptx_sys: &Dependency) -> Result<()> {
        let root = resolve(folder.as_ref())?;
        let name = &crate_name(&root);
        let mut output = Output::new("cargo ptx bind");
        output.own("");
        let (summary, items, settings) = match &self.content {
            Content::Listing(items) => {
                let items = quote!(#![cfg_attr(rustfmt, rustfmt::skip)] #items);
                ("what a listing lists".into(), items, String::new())
            }
            Content::Header(header) => {
                let reach = header.files.copy_into(&root, &mut output)?;
                let module = header.emit(name, &reach, "src".as_ref(), &mut output)?;
                let flags = Vec::from_iter(header.nvcc_flags(&reach).map(toml)).join(", ");
                let module = identifier(&module);
                (
                    docs::code(
                        header.files.named[0]
                            .file_name()
                            .unwrap_or_default()
                            .display(),
                    ),
                    quote!(#[rustfmt::skip] mod #module; pub use #module::*;),
                    format!(
                        "[package.metadata.ptx]\nshims = \"shims\"\nnvcc-flags = [{flags}]\n\n"
                    ),
                )
            }
        };
        let summary = format!(" Bindings of {summary}, for kernels to call.");
        output.rust("src/lib.rs", quote!(#![doc = #summary] #![no_std] #items))?;
        let listed = Module {
            name: name.to_owned(),
            unbound: self.unbound.clone(),
            ..Module::default()
        };
        output.text("UNBOUND.md", report::unbound(&[listed]))?;

        // Cargo publishes a crate with the version, and without the path or the repository.
        let version = toml(env!("CARGO_PKG_VERSION"));
        let source = match ptx_sys {
            Dependency::Released => String::new(),
            Dependency::Path(path) => format!(
                ", path = {}",
                toml(relative(&resolve(path)?, &root).display())
            ),
            Dependency::Git(url) => format!(", git = {}", toml(url)),
        };
        output.text(
            "Cargo.toml",
            format!(
                "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n\
                 {settings}[dependencies]\nptx-sys = {{ version = {version}{source} }}\n"
            ),
        )?;
        output.write(&root).map(drop)
    }

    /// For a build script: writes `$OUT_DIR/<name>.rs` for the crate to `include!`, tells the
    /// kernel's build where the shims are, and has Cargo watch the headers.
    pub fn write_for_build_script(&self, name: &str) -> Result<()> {
        let root = std::env::var_os("OUT_DIR").map(PathBuf::from);
        let root =
            root.ok_or_else(|| Error::new("`OUT_DIR` is not set: is this a build script?"))?;
        let mut output = Output::new("build.rs");
        let items = match &self.content {
            Content::Listing(items) => items.clone(),
            Content::Header(header) => {
                let reach = header.files.in_place();
                let module = header.emit(name, &reach, "".as_ref(), &mut output)?;
                let path = root.join(&module).join("mod.rs").display().to_string();
                let module = identifier(&module);
                announce_shims(&root.join("shims"), header.nvcc_flags(&reach));
                quote!(#[path = #path] mod #module; pub use #module::*;)
            }
        };
        output.rust(format!("{name}.rs"), items)?;
        output.write(&root)?;

        ptx_toolchain::SharedScript::announce();
        for input in &self.inputs {
            println!("cargo::rerun-if-changed={}", input.display());
        }
        for warning in self.summary() {
            println!("cargo::warning={}", warning.replace('\n', " "));
        }
        Ok(())
    }
}

/// Whether the user does not want what is unbound for `reason`.
fn is_expected(reason: &str) -> bool {
    reason.starts_with(function::Unbound::NOT_API) || [NOT_ALLOWED, BLOCKED].contains(&reason)
}

/// The folder's name, made into one that Cargo takes.
fn crate_name(folder: &Path) -> String {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    match name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        true => name,
        false => format!("bindings-{}", name.trim_start_matches('-')),
    }
}

/// Tells the kernel's build how to compile the shims. Cargo keeps only the last value of a variable,
/// so the flags of a script's earlier headers are given again.
fn announce_shims(folder: &Path, flags: impl Iterator<Item = String>) {
    static HEADERS: Mutex<Vec<Vec<String>>> = Mutex::new(Vec::new());
    let mut headers = HEADERS.lock().unwrap_or_else(PoisonError::into_inner);
    headers.push(flags.collect());
    let mut all = Vec::new();
    for flag in headers.iter().flatten() {
        let suits_all =
            !WHOLE_PROGRAM.contains(&&**flag) || headers.iter().all(|it| it.contains(flag));
        if suits_all && !all.contains(flag) {
            all.push(flag.clone());
        }
    }
    println!("cargo::rustc-env=PTX_SHIMS={}", folder.display());
    println!("cargo::rustc-env=PTX_NVCC_FLAGS={}", all.join("\x1f"));
}

/// `text` as a TOML string.
fn toml(text: impl ToString) -> String {
    let escape = |c: char| match c {
        _ if c.is_control() || c == '"' || c == '\\' => format!("\\u{:04X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!(
        "\"{}\"",
        text.to_string().chars().map(escape).collect::<String>()
    )
}
