//! A build script whose run for the host serves the device build too.
//!
//! Cargo runs the script of a package with `links` before those of its dependents, and tells them its
//! metadata. That is how the generator, in the one, speaks to `ptx-build` in the other.

use std::path::PathBuf;

use crate::tools::Tools;

/// How the value of `links` starts in a package that asks for this.
const PREFIX: &str = "ptx-bindings";
const KEY: &str = "PTX_SHARED_SCRIPT";

/// One such script, which has run.
#[derive(Debug)]
pub struct SharedScript {
    /// Its package's `links`.
    pub links: String,
    /// Its package's `Cargo.toml`.
    pub manifest: PathBuf,
    /// Its `OUT_DIR`.
    pub out_dir: PathBuf,
}

impl SharedScript {
    /// Offers the running script to its package's dependents, if the package asks for that.
    pub fn announce() {
        let values = ["CARGO_MANIFEST_LINKS", "CARGO_MANIFEST_PATH", "OUT_DIR"]
            .map(|name| std::env::var(name).unwrap_or_default());
        if values[0].starts_with(PREFIX) {
            println!("cargo::metadata={KEY}={}", values.join("\x1f"));
        }
    }

    /// Those that the dependencies of the running script's package have offered.
    pub fn all(tools: &Tools) -> Vec<Self> {
        let variables = tools.variables.iter();
        let offers = variables.filter_map(|(name, value)| {
            let is_offer = name.to_str()?.strip_prefix("DEP_")?.ends_with(KEY);
            let mut parts = value.to_str().filter(|_| is_offer)?.split('\x1f');
            Some(SharedScript {
                links: parts.next()?.into(),
                manifest: parts.next()?.into(),
                out_dir: parts.next()?.into(),
            })
        });
        offers.collect()
    }
}
