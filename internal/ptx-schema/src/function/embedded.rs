//! The checked-in modules, compiled in.

use std::sync::LazyLock;

use super::Module;

macro_rules! catalogue {
    ($($name:literal)*) => {
        [$(include_str!(concat!("../../catalogue/functions/", $name, ".txt"))),*]
    };
}

/// The modules of `ptx-sys`, parsed on first use.
pub fn embedded() -> &'static [Module] {
    static MODULES: LazyLock<Vec<Module>> = LazyLock::new(|| {
        let files = catalogue!(
            "vector" "math" "intrinsics" "simd" "fp16" "bf16" "fp8" "fp6" "fp4" "texture" "cub" "cuda_ptx"
        );
        let parse = |text: &str| text.parse().expect("the catalogue is generated");
        files.into_iter().map(parse).collect()
    });
    &MODULES
}
