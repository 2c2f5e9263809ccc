//! What the code generator is asked to do.

use std::path::PathBuf;

/// The code of one crate.
#[derive(Clone, Debug)]
pub enum Input {
    /// An rlib that holds bitcode.
    Rlib(PathBuf),
    /// LLVM IR as text.
    Ir(String),
}

/// One module to make.
#[derive(Clone, Debug)]
pub struct Job {
    /// The target, such as `sm_90a`.
    pub target: String,
    /// The major and minor PTX version. LLVM refuses one that is older than the target.
    pub version: (u32, u32),
    /// Whether a panic only traps.
    pub panics_trap: bool,
    /// Whether known faults of LLVM and ptxas are worked around. Only tests turn this off.
    pub workarounds: bool,
    /// Every crate but `core`.
    pub crates: Vec<Input>,
    /// The rlib of `core`, which is read only if the crates call into it.
    pub core: Option<PathBuf>,
    /// Folders of source whose lines mean nothing to the user.
    pub libraries: Vec<PathBuf>,
}
