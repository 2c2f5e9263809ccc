//! What can go wrong.

use std::path::PathBuf;

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no PTX.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// rustc's LLVM library cannot be loaded.
    #[error("{0}")]
    Library(String),
    /// An rlib cannot be read.
    #[error("{}: {cause}", path.display())]
    Rlib {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The code does something that a GPU cannot.
    #[error("{place}: {what}")]
    Unsupported {
        /// The Rust file and line, or else the function.
        place: String,
        /// What it does.
        what: String,
    },
    /// LLVM refused the code.
    #[error("LLVM: {0}")]
    Llvm(String),
}
