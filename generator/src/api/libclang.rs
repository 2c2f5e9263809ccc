//! Points `bindgen` and the `clang` crate at the libclang that `ptx-build` found.

use std::sync::Once;

use ptx_toolchain::Clang;

/// Makes later loads of libclang take `clang`. The first choice in a process stands.
pub(super) fn select(clang: &Clang) {
    static SELECTED: Once = Once::new();
    // SAFETY: variables are the only way to tell `clang-sys` and libclang. Rust's own reads of the
    // environment take a lock, and the one C library that reads it is not loaded before this.
    SELECTED.call_once(|| unsafe {
        std::env::set_var("LIBCLANG_PATH", clang.library());
        // It then parses on the caller's stack, which can be larger than that of its own thread.
        std::env::set_var("LIBCLANG_NOTHREADS", "1");
    });
}
