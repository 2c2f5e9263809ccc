//! Binds a user's own header, by the same steps as the toolkit's, or a listing.

mod bindings;
mod checks;
mod files;
mod header;
mod limits;
mod listing;
mod options;
mod paths;
mod source;
mod survey;
mod targets;

use std::path::PathBuf;

use ptx_schema::Target;

use super::rules::Action;
use crate::listing::Listing;
use crate::output::Result;
use options::{BLOCKED, Options};

pub use bindings::{Bindings, Dependency, Unbound};

/// Makes Rust bindings for a CUDA C++ header, or for what a listing lists.
///
/// A pattern is a qualified name such as `geo::dot`, in which `*` stands for any text and `{a,b}`
/// for either choice. `geo::dot(float2, *)` picks among overloads.
///
/// ```no_run
/// # fn main() -> ptx_generator::Result<()> {
/// // In build.rs; the crate then has `include!(concat!(env!("OUT_DIR"), "/geometry.rs"));`.
/// ptx_generator::Builder::new("cuda/geometry.cuh")
///     .allowlist("geo::*")
///     .instantiate("geo::clamp<{float,int}>")
///     .generate()?
///     .write_for_build_script("geometry")
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder(Options);

impl Builder {
    /// Binds the file `source`, or else the header that `#include <source>` finds, such as `mma.h`.
    ///
    /// Of a header, that is what it declares itself, with the types that this needs. A listing needs no
    /// tool, and heeds only the allowlist, the blocklist and [`Builder::pure`].
    pub fn new(source: impl Into<PathBuf>) -> Self {
        Builder(Options::new(source.into()))
    }

    /// Binds another header into the same module, so that both share their types.
    pub fn header(mut self, header: impl Into<PathBuf>) -> Self {
        self.0.more_headers.push(header.into());
        self
    }

    /// Reads the header as it is for `target`, not for `sm_90a`.
    pub fn target(self, target: Target) -> Self {
        Builder(Options { target, ..self.0 })
    }

    /// Leaves `namespace`, such as `nvcuda::wmma`, out of Rust names.
    pub fn namespace(mut self, namespace: &str) -> Self {
        self.0.namespaces.push(namespace.to_owned());
        self
    }

    /// Looks for included files in `folder` too, now and when the shims are compiled.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.includes.push(folder.into());
        self
    }

    /// Defines a macro, now and when the shims are compiled.
    pub fn define(mut self, name: &str, value: &str) -> Self {
        self.0.defines.push(format!("{name}={value}"));
        self
    }

    /// Passes `arguments` to libclang. `-I`, `-D`, `-U`, `-isystem`, `-include` and `-std=` also hold
    /// when the shims are compiled.
    pub fn clang_arguments(mut self, arguments: impl IntoIterator<Item: Into<String>>) -> Self {
        let mut arguments = arguments.into_iter().map(Into::<String>::into);
        while let Some(argument) = arguments.next() {
            let mut value = |option: &str| {
                Some(match argument.strip_prefix(option)? {
                    "" => arguments.next().unwrap_or_default(),
                    rest => rest.to_owned(),
                })
            };
            if let Some(folder) = value("-I") {
                self.0.includes.push(folder.into());
            } else if let Some(define) = value("-D") {
                self.0.defines.push(define);
            } else if let Some(name) = value("-U") {
                self.0
                    .defines
                    .retain(|define| define.split('=').next() != Some(&name));
            } else if let Some(folder) = value("-isystem") {
                self.0.system_includes.push(folder.into());
            } else if let Some(file) = value("-include") {
                self.0.preludes.push(file.into());
            } else {
                self.0.clang_arguments.push(argument);
            }
        }
        self
    }

    /// Binds only the functions that match one of the patterns given this way, and the listed
    /// instances. A pattern also reaches what the header includes.
    pub fn allowlist(mut self, pattern: &str) -> Self {
        self.0.allowed.push(pattern.to_owned());
        self
    }

    /// Leaves out what matches `pattern`, whatever the allowlist says.
    pub fn blocklist(self, pattern: &str) -> Self {
        self.rule(Action::Skip, pattern, BLOCKED)
    }

    /// Binds an instance of a template: `Pair<int>`, `clamp<float>`, or `clamp<{float,int}>` for two.
    ///
    /// A call's arguments, as types or values, choose an overload and deduce the rest:
    /// `clamp(float, float, float)`. The type `fn(int, int) -> int` stands for a Rust closure.
    /// `Name = ` in front gives the Rust name, which later instances may use for a class.
    pub fn instantiate(mut self, instance: &str) -> Self {
        self.0.instances.extend(super::pattern::expand(instance));
        self
    }

    /// Says that these functions only write through their pointers and references to non-`const`,
    /// one value each. Rust then returns those values.
    pub fn outputs(self, pattern: &str) -> Self {
        self.rule(Action::Outputs, pattern, "")
    }

    /// Vouches that these functions compute from their arguments alone, for any arguments. Those
    /// that take no pointer become safe.
    pub fn pure(self, pattern: &str) -> Self {
        self.rule(Action::Effect, pattern, "pure")
    }

    /// Keeps these classes where they were built, though C++ would copy them bit by bit. That is for
    /// one that points into itself.
    pub fn pinned(self, pattern: &str) -> Self {
        self.rule(Action::Pinned, pattern, "")
    }

    fn rule(mut self, action: Action, pattern: &str, value: &'static str) -> Self {
        self.0.rules.push((action, pattern.to_owned(), value));
        self
    }

    /// Reads the file. What cannot be bound is no error: see [`Bindings::unbound`].
    pub fn generate(&self) -> Result<Bindings> {
        match source::listing(&self.0.source)? {
            Some(path) => listing::bind(&self.0, path, &Listing::read(&self.0.source)?),
            None => header::bind(&self.0).map(Bindings::of_header),
        }
    }
}
