//! Keeps the host's C library and g++ from deciding whether device code compiles.
//!
//! nvcc has g++ preprocess each file, so the host's headers are read even for PTX, and those newer
//! than the toolkit contradict it. Two small headers, found before the host's own, mend that.

use std::path::PathBuf;

use crate::cache::key;
use crate::error::Result;
use crate::file::write_atomically;
use crate::tools::Tools;

/// nvcc's check of g++'s version guards host code, which g++ would compile.
pub const FLAGS: [&str; 2] = [
    "-allow-unsupported-compiler",
    // g++ answers `__has_builtin` for itself, but nvcc's own front end reads the result.
    "-D_GLIBCXX_DO_NOT_USE_BUILTIN_TRAITS",
];

const HEADERS: [(&str, &str); 2] = [
    ("bits/mathcalls.h", include_str!("glibc.h")),
    ("bits/c++config.h", include_str!("libstdc++.h")),
];

/// The folder of the headers.
pub fn headers(tools: &Tools) -> Result<PathBuf> {
    let name = format!("nvcc-headers-{}", key(HEADERS.map(|(_, text)| text)));
    tools.cache()?.folder_or_fill(&name, |folder| {
        let write = |&(name, text)| write_atomically(folder.join::<&str>(name), text);
        Ok(HEADERS.iter().try_for_each(write)?)
    })
}
