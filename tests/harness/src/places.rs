//! Where the repository, its scratch folder and the tools are.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ptx_toolchain::Tools;

/// The tools that every test uses.
pub fn tools() -> &'static Tools {
    static TOOLS: LazyLock<Tools> = LazyLock::new(Tools::new);
    &TOOLS
}

/// The root of the repository.
pub fn repository() -> &'static Path {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    root.expect("this crate is the repository's `tests/harness`")
}

/// Where tests keep what the next run can use again.
pub fn scratch() -> PathBuf {
    let target = std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    repository().join(target).join("ptx-tests")
}
