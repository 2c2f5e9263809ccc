//! What the code generator is asked to do.

use std::collections::BTreeMap;
use std::path::PathBuf;

/// The code of one crate.
#[derive(Clone, Debug)]
pub enum Input {
    /// An rlib that holds bitcode.
    Rlib(PathBuf),
    /// LLVM IR as text.
    Ir(String),
}

/// What a panic in a kernel does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Panic {
    /// Ends the launch, and `ptx-host` or the emulator shows its line and message. Numbers, strings
    /// and small arrays in the message are formatted on the host, and other values show as their type.
    #[default]
    Message,
    /// Formats the whole message on the GPU, and has the driver print it, whatever the host. That
    /// takes a stack, and up to a hundred registers in each kernel that can panic.
    Format,
    /// Only ends the launch, which takes no call and hardly any code.
    Trap,
}

/// One module to make.
#[derive(Clone, Debug)]
pub struct Job {
    /// The target, such as `sm_90a`.
    pub target: String,
    /// The major and minor PTX version. LLVM refuses one that is older than the target.
    pub version: (u32, u32),
    /// What a panic does.
    pub panic: Panic,
    /// Whether known faults of LLVM and ptxas are worked around. Only tests turn this off.
    pub workarounds: bool,
    /// Every crate but `core`.
    pub crates: Vec<Input>,
    /// The rlib of `core`, which is read only if the crates call into it.
    pub core: Option<PathBuf>,
    /// Folders of source whose lines mean nothing to the user.
    pub libraries: Vec<PathBuf>,
    /// The crates that have C++ shims.
    pub shims: Vec<ShimCrate>,
}

impl Job {
    /// The number in the target's name: 90 for `sm_90a`.
    pub(crate) fn generation(&self) -> u32 {
        let digits = self.target.trim_matches(|c: char| !c.is_ascii_digit());
        digits.parse().unwrap_or(0)
    }
}

/// A crate that has C++ shims.
#[derive(Clone, Debug, Default)]
pub struct ShimCrate {
    /// Its name for people.
    pub title: String,
    /// Its Rust files.
    pub sources: Vec<PathBuf>,
    /// Each shim's name, and the name to link it under, which differs if another crate has it too.
    pub symbols: BTreeMap<String, String>,
}
