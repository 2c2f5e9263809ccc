//! Finds each tool when it is first needed, or installs it into the per-user cache.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `PTX_CACHE_DIR` | The cache. By default `ptx-rs` in `XDG_CACHE_HOME` or in `~/.cache`. |
//! | `PTX_NO_DOWNLOAD` | Unless empty or `0`, a missing tool is an error. |
//! | `PTX_CCCL_DIR` | A folder that holds `cuda/ptx` and `cub`, in place of the toolkit's own. |
//! | `CUDA_HOME`, `CUDA_PATH`, `LIBCLANG_PATH`, `RUST_SRC_PATH`, `PATH` | Where to look first. |

pub use ptx_toolchain::{Cuda, CudaVersion, Error, Policy, Tools};
